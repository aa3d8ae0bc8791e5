"""A user's graphs as a prior on which features share a module."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from alois.solvers.factors.view_posterior import ViewPosterior
from alois.solvers.graphs import Graphs


class NeighbourPrior:
    """Raises a feature's prior odds with the share of its neighbours that are members.

    Each graph's strength is learned, so a graph that says nothing of modules changes nothing.
    """

    STRONGEST = 8.0

    def __init__(self, graphs: Graphs) -> None:
        self.arrows = [(u, v, g.weights, g.column_sums) for (u, v), g in graphs.items()]
        self.arrows += [(v, u, g.weights.T, g.row_sums) for (u, v), g in graphs.items() if u != v]
        self.strengths = np.zeros(len(self.arrows))

    def tilt(self, views: Sequence[ViewPosterior]) -> None:
        tilts = [np.zeros_like(view.tilt) for view in views]
        for index, (source, target, weights, sums) in enumerate(self.arrows):
            members, view = views[source].probability, views[target]
            near = (
                (members - members.mean(axis=1, keepdims=True)) @ weights / np.maximum(sums, 1e-20)
            )
            prior = _prior(view, view.tilt)
            slope = np.vdot(view.probability - prior, near)
            curvature = np.vdot(prior * (1 - prior), near * near) + 0.1
            step = np.clip(slope / curvature, -1, 1)
            self.strengths[index] = np.clip(self.strengths[index] + step, 0, self.STRONGEST)
            tilts[target] += np.float32(self.strengths[index]) * near
        for view, tilt in zip(views, tilts, strict=True):
            view.tilt = tilt
            view.exposure = _prior(view, tilt).sum(axis=1) / (view.slab.up + view.slab.down)


def _prior(view: ViewPosterior, tilt: np.ndarray) -> np.ndarray:
    return special.expit(special.logit(view.slab.up + view.slab.down)[:, None] + tilt)
