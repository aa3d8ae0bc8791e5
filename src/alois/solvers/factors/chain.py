"""A Gibbs sampler for views that share correlated normal scores, with sparse signed loadings.

Every step is a draw from a conditional posterior. So nothing can diverge, whatever the numbers of
people and features, and a module that only fits chance correlations does not last.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from alois.errors import require_finite
from alois.solvers.factors.neighbour_prior import NeighbourPrior
from alois.solvers.factors.panel import Panel
from alois.solvers.factors.view_sampler import ViewSampler
from alois.solvers.graphs import Graphs

UNCORRELATED_PEOPLE = 30  # the weight of the prior belief that scores are uncorrelated
OVERRELAXATION = 0.5  # Adler's: each draw of the scores leans away from the last, and mixes faster
BLOCK = 10  # sweeps over which a trend is judged
EVIDENCE_EVERY = 5  # sweeps
SIZE_IN_VIEW, SIZE_IN_MODULE = 0.2, 0.1  # of the leading loadings, which a member must exceed


class Posterior(NamedTuple):
    """Means over draws. The first four are modules by the features of all views."""

    loadings: np.ndarray
    squares: np.ndarray  # of the loadings
    above: np.ndarray  # the chance of exceeding the least size of a member
    below: np.ndarray
    noise: np.ndarray
    intercept: np.ndarray
    correlation: np.ndarray  # between the scores
    evidence: np.ndarray  # each module's log Bayes factor against its absence

    @property
    def probability(self) -> np.ndarray:
        """Of being a member, in the likelier direction.

        Among many features some always correlate by chance, and a spare module that finds them may
        stay. So each probability is weighed by that of the module itself, whose prior odds are
        one in the number of triples of features.
        """
        belief = special.expit(self.evidence - 3 * np.log(len(self.noise))).astype(np.float32)
        return np.minimum(np.maximum(self.above, self.below), 1) * belief[:, None]


class Chain:
    """`scores` is the current draw, modules by people, each with mean 0 and variance 1."""

    def __init__(
        self,
        panels: Sequence[Panel],
        start: np.ndarray,
        rng: np.random.Generator,
        graphs: Graphs | None = None,
        own_terms: Sequence[np.ndarray] | None = None,
        tight: np.ndarray | None = None,
    ) -> None:
        """With `own_terms` (see `ViewSampler.draw`), the scores stay as they are given.

        `tight` marks the modules that must stay small.
        """
        self.rng, self.costs, self._own_terms = rng, list[float](), own_terms
        self.views = [ViewSampler(panel, 0, rng) for panel in panels]
        self._neighbours = NeighbourPrior(graphs) if graphs else None
        present = np.column_stack([panel.present for panel in panels])
        self._patterns, pattern_of = np.unique(present, axis=0, return_inverse=True)
        self._groups = [np.flatnonzero(pattern_of == i) for i in range(len(self._patterns))]
        self.scores = np.zeros((0, len(present)), np.float32)
        self.tight = np.zeros(0, bool)
        self.keep(np.zeros(0, int), start, tight)

    def keep(self, modules: np.ndarray, fresh: np.ndarray, tight: np.ndarray | None = None) -> None:
        """Go on with these modules, and with new ones that have the scores `fresh`."""
        self.scores = np.vstack([self.scores[modules], standardised(fresh)])
        added = np.zeros(len(fresh), bool) if tight is None else tight
        self.tight = np.append(self.tight[modules], added)
        for view in self.views:
            view.keep(modules, len(fresh))
        for _ in range(3):
            self._draw_loadings(warm_up=True)

    def warm_up(self, sweeps: int) -> None:
        for _ in range(sweeps):
            self._sweep(warm_up=True)

    def settle(self, most_sweeps: int) -> bool:
        """Sweep until the cost falls by less in a block than it varies inside one."""
        for block in range(most_sweeps // BLOCK):
            for _ in range(BLOCK):
                self._sweep()
            before, now = self.costs[-2 * BLOCK : -BLOCK], self.costs[-BLOCK:]
            if block and np.mean(before) - np.mean(now) < np.std(now):
                return True
        return False

    def average(self, sweeps: int) -> Posterior:
        leading = [np.sort(np.abs(view.loadings))[:, -3:].mean(axis=1) for view in self.views]
        for view, own in zip(self.views, leading, strict=True):
            view.start_totals(np.maximum(SIZE_IN_VIEW * own, SIZE_IN_MODULE * np.max(leading, 0)))
        noise, intercept, correlation, gains = [], [], [], []
        for sweep in range(sweeps):
            self._sweep()
            if sweep % EVIDENCE_EVERY == 0:
                gains.append(np.sum([view.gain(self.scores) for view in self.views], axis=0))
            noise.append(np.concatenate([view.noise for view in self.views]))
            intercept.append(np.concatenate([view.intercept for view in self.views]))
            correlation.append(self._correlation())
        totals = np.concatenate([view.totals for view in self.views], axis=2) / sweeps
        means = [np.mean(draws, axis=0) for draws in (noise, intercept, correlation)]
        # A module's evidence is what its score gains in likelihood, less the cost of describing it.
        people, prior = self.scores.shape[1], np.diag(np.linalg.inv(means[2]))
        known = sum(v.people * ((v.totals[0] / sweeps) ** 2 / v.noise).sum(1) for v in self.views)
        cost = people / 2 * np.log1p(known / people / prior)
        return Posterior(*totals, *means, np.mean(gains, axis=0) - cost)  # type: ignore[call-arg]

    def _sweep(self, warm_up: bool = False) -> None:
        if self._own_terms is None:
            self._draw_scores()
        if self._neighbours:
            self._neighbours.update(self.views)
        self._draw_loadings(warm_up)
        self.costs.append(sum(view.cost() for view in self.views))
        require_finite("The fit of the modules", self.costs[-1])

    def _draw_loadings(self, warm_up: bool) -> None:
        for index, view in enumerate(self.views):
            view.draw(self.scores, warm_up, self._own_terms[index] if self._own_terms else None)
            if self.tight.any():
                view.slab = view.slab.held_tight(self.tight, view.features)

    def _correlation(self) -> np.ndarray:
        rank, people = self.scores.shape
        weight = UNCORRELATED_PEOPLE + rank
        return (self.scores @ self.scores.T + weight * np.eye(rank)) / (people + weight)

    def _draw_scores(self) -> None:
        pulls, information = np.zeros_like(self.scores), []
        for view in self.views:
            pull, matrix = view.pull()
            pulls[:, view.rows] += pull
            information.append(matrix)
        precisions = np.tensordot(self._patterns, information, 1)
        precisions = precisions + np.linalg.inv(self._correlation())
        roots = np.linalg.inv(np.linalg.cholesky(precisions)).astype(np.float32)
        normals = self.rng.standard_normal(pulls.shape, np.float32)
        fields = normals * np.float32(np.sqrt(1 - OVERRELAXATION**2))
        for root, group in zip(roots, self._groups, strict=True):
            pull = np.float32(1 + OVERRELAXATION) * root @ pulls[:, group]
            fields[:, group] = root.T @ (pull + fields[:, group])
        scores = fields - np.float32(OVERRELAXATION) * self.scores
        # The likelihood leaves each score's scale free, and draws alone would only creep along it.
        spread = scores.std(axis=1)
        self.scores = standardised(scores)
        for view in self.views:
            view.rescale(spread)


def standardised(scores: np.ndarray) -> np.ndarray:
    centred = scores - scores.mean(axis=1, keepdims=True)
    return (centred / np.maximum(centred.std(axis=1, keepdims=True), 1e-12)).astype(np.float32)
