"""A user's graphs as a prior on which features share a module."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from alois.sparse_fa.graphs import Graphs
from alois.sparse_fa.spike_slab import DOWN, UP
from alois.sparse_fa.view_chain import ViewChain

MAX_STRENGTH = 8.0  # in log odds, for a feature whose neighbours are all members


class NeighbourPrior:
    """Raises a feature's prior log odds in proportion to the share of its neighbours that load.

    Each graph's strength is fitted by logistic regression, one Newton step a sweep, so a graph that
    says nothing of modules changes nothing. It raises no prior probability above a half.
    """

    def __init__(self, graphs: Graphs) -> None:
        self.arrows = [(u, v, g.weights, g.column_sums) for (u, v), g in graphs.items()]
        self.arrows += [(v, u, g.weights.T, g.row_sums) for (u, v), g in graphs.items() if u != v]
        self.strengths = np.zeros(len(self.arrows))

    def update(self, views: Sequence[ViewChain]) -> None:
        """Set each view's `log_odds_offset` from the current loadings."""
        members = [(view.loadings != 0).astype(np.float32) for view in views]
        offsets = [np.zeros_like(view.log_odds_offset) for view in views]
        for index, (source, target, weights, sums) in enumerate(self.arrows):
            centred = members[source] - members[source].mean(axis=1, keepdims=True)
            neighbours = centred @ weights / np.maximum(sums, 1e-20)
            prior = _inclusion(views[target], views[target].log_odds_offset)
            gradient = np.vdot(members[target] - prior, neighbours)
            curvature = np.vdot(prior * (1 - prior), neighbours * neighbours) + 0.1
            step = np.clip(gradient / curvature, -1, 1)
            self.strengths[index] = np.clip(self.strengths[index] + step, 0, MAX_STRENGTH)
            offsets[target] += np.float32(self.strengths[index]) * neighbours
        for view, offset in zip(views, offsets, strict=True):
            # The graph says which features load. How many do is the slab's to say.
            for _ in range(3):
                raised = _inclusion(view, offset).mean(axis=1) / (view.slab[UP] + view.slab[DOWN])
                offset -= np.log(raised)[:, None]
            # A pathway that holds many members would otherwise draw in all its genes.
            to_even_odds = -special.logit(view.slab[UP] + view.slab[DOWN]).clip(max=0)
            view.log_odds_offset = np.minimum(offset, to_even_odds[:, None], dtype=np.float32)


def _inclusion(view: ViewChain, offset: np.ndarray) -> np.ndarray:
    return special.expit(special.logit(view.slab[UP] + view.slab[DOWN])[:, None] + offset)
