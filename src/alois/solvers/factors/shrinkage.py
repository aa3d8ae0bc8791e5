"""Signed, sparse loadings for given scores, and scores for those loadings, in turn.

Plain alternation is overconfident: a feature's own noise enters the scores, and comes back as
evidence for that feature. Each half-step here takes that echo out (the Onsager term of approximate
message passing). That calibrates the probabilities, and lets a module made of noise fade away.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alois.solvers.factors.neighbour_prior import NeighbourPrior
from alois.solvers.factors.panel import Panel
from alois.solvers.factors.view_posterior import Evidence, ViewPosterior, ViewProjection
from alois.solvers.graphs import Graphs

HOPEFUL_ROUNDS = 15
MOST_ROUNDS = 60
SETTLED = 2e-5  # mean squared change of a module's scores in a round
FIRST_RELIABILITY = 0.64  # the share of the starting scores' variance that is taken for signal


class Shrunk(NamedTuple):
    scores: np.ndarray  # modules by people
    probability: np.ndarray  # of membership, modules by the features of all views
    views: list[ViewProjection]


def shrink(panels: Sequence[Panel], start: np.ndarray, graphs: Graphs | None = None) -> Shrunk:
    """Refine scores (modules by people). `graphs` may tell which features share modules."""
    views = [ViewPosterior(panel, len(start)) for panel in panels]
    scores = _ScorePosterior(start, np.array([view.person_coverage for view in views]).T)
    neighbours = NeighbourPrior(graphs) if graphs else None
    for round_ in range(MOST_ROUNDS):
        if neighbours and round_ > 2:
            neighbours.tilt(views)
        for view, uncertainty in zip(views, scores.uncertainty_by_view(), strict=True):
            view.update(scores.mean, uncertainty, hopeful=round_ < HOPEFUL_ROUNDS)
        before = scores.mean
        spread = scores.update([view.evidence(before) for view in views])
        for view in views:
            view.rescale(spread)
        change = np.square(scores.mean - before).mean(axis=1).max()
        if round_ > HOPEFUL_ROUNDS + 3 and change < SETTLED:
            break
    probability = np.hstack([view.probability for view in views])
    return Shrunk(scores.mean, probability, [view.projection(scores.mean) for view in views])


def posterior_scores(views: Sequence[ViewProjection], panels: Sequence[Panel]) -> np.ndarray:
    """Each person's scores, from whichever cells that person has. Modules by people."""
    pairs = list(zip(views, panels, strict=True))
    rank, people = len(views[0].loadings), len(panels[0].values)
    fields = sum(view.weights @ panel.values.T for view, panel in pairs) + np.zeros((rank, people))
    wholes = [view.weights @ view.loadings.T for view, _ in pairs]
    scores = np.empty((rank, people))
    for person in range(people):
        precision = np.eye(rank)
        for (view, panel), whole in zip(pairs, wholes, strict=True):
            if panel.present[person]:
                gaps = np.flatnonzero(panel.missing[person])
                information = whole - view.weights[:, gaps] @ view.loadings[:, gaps].T
                precision += information + np.diag(
                    view.doubt * (1 - len(gaps) / panel.values.shape[1])
                )
                fields[:, person] += information @ view.centre
        scores[:, person] = np.linalg.solve(precision, fields[:, person])
    return scores


class _ScorePosterior:
    """People with about the same coverage of each view form a group, with one covariance."""

    def __init__(self, start: np.ndarray, coverage: np.ndarray) -> None:
        centred = start - start.mean(axis=1, keepdims=True)
        unit = centred / np.maximum(centred.std(axis=1, keepdims=True), 1e-12)
        self.mean = (FIRST_RELIABILITY**0.5 * unit).astype(np.float32)
        self._coverage, self._group_of, sizes = np.unique(
            np.ceil(20 * coverage) / 20, axis=0, return_inverse=True, return_counts=True
        )
        self._groups = [np.flatnonzero(self._group_of == index) for index in range(len(sizes))]
        self._counts = (self._coverage > 0).T * sizes
        self._covariances = np.tile(
            (1 - FIRST_RELIABILITY) * np.eye(len(start)), (len(sizes), 1, 1)
        )
        # With gaps, a group's precision may understate a person's, but never below this.
        least = np.where(self._coverage > 0, self._coverage, 1).min(axis=1)
        self._steps = np.minimum(0.9, 1.5 * least)

    def uncertainty_by_view(self) -> np.ndarray:
        """The covariance of the scores, summed over the people who have each view."""
        return np.tensordot(self._counts, self._covariances, 1).astype(np.float32)

    def update(self, evidence: Sequence[Evidence]) -> np.ndarray:
        """Take a Newton step, then divide the scores by the spread that is returned."""
        slopes, information, doubts = map(np.array, zip(*evidence, strict=True))
        identity = np.eye(len(self.mean))
        precisions = np.tensordot(self._coverage, information, 1) + identity
        doubt = self._coverage @ doubts
        slope = slopes.sum(axis=0) - (1 + doubt[self._group_of].T) * self.mean
        curvatures = precisions + doubt[:, None] * identity
        mean = self.mean.copy()
        for group, gain, step in zip(
            self._groups, np.linalg.inv(curvatures), self._steps, strict=True
        ):
            mean[:, group] += step * gain @ slope[:, group]
        mean -= mean.mean(axis=1, keepdims=True)
        # The prior gives scores a variance of one. Holding them to it speeds the learning of sizes.
        covariances = np.linalg.inv(precisions)
        unsure = np.einsum("gcc->gc", covariances)[self._group_of].mean(axis=0)
        spread = np.sqrt(mean.var(axis=1) + unsure).astype(np.float32)
        self.mean, self._covariances = (
            mean / spread[:, None],
            covariances / np.outer(spread, spread),
        )
        return spread
