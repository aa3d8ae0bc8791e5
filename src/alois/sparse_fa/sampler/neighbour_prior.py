"""A user's graphs as a prior on which features share a module."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from alois.sparse_fa.graphs import Graphs
from alois.sparse_fa.sampler.view_sampler import ViewSampler


class NeighbourPrior:
    """Raises a feature's prior odds with the share of its neighbours that are members.

    Each graph's strength is learned, so a graph that says nothing of modules changes nothing.
    """

    STRONGEST = 8.0

    def __init__(self, graphs: Graphs) -> None:
        self.arrows = [(u, v, g.weights, g.column_sums) for (u, v), g in graphs.items()]
        self.arrows += [(v, u, g.weights.T, g.row_sums) for (u, v), g in graphs.items() if u != v]
        self.strengths = np.zeros(len(self.arrows))

    def update(self, views: Sequence[ViewSampler]) -> None:
        members = [(view.loadings != 0).astype(np.float32) for view in views]
        shifts = [np.zeros_like(view.prior_shift) for view in views]
        for index, (source, target, weights, sums) in enumerate(self.arrows):
            centred = members[source] - members[source].mean(axis=1, keepdims=True)
            near = centred @ weights / np.maximum(sums, 1e-20)
            prior = _prior(views[target])
            slope = np.vdot(members[target] - prior, near)
            curvature = np.vdot(prior * (1 - prior), near * near) + 0.1
            step = np.clip(slope / curvature, -1, 1)
            self.strengths[index] = np.clip(self.strengths[index] + step, 0, self.STRONGEST)
            shifts[target] += np.float32(self.strengths[index]) * near
        for view, shift in zip(views, shifts, strict=True):
            view.prior_shift = shift
            view.exposure = _prior(view).sum(axis=1) / (view.slab.up + view.slab.down)


def _prior(view: ViewSampler) -> np.ndarray:
    return special.expit(special.logit(view.slab.up + view.slab.down)[:, None] + view.prior_shift)
