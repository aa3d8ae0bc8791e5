"""A Gibbs sampler for views that share correlated normal scores, with sparse signed loadings.

Every step is a draw from a conditional posterior. So nothing can diverge, whatever the numbers of
people and features, and a module that only fits chance correlations does not last.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from alois.core.errors import require_finite
from alois.prepare.scaled_view import ScaledView
from alois.sparse_fa.graphs import Graphs
from alois.sparse_fa.sampler.neighbour_prior import NeighbourPrior
from alois.sparse_fa.sampler.sweeps import ScoreState, sweep
from alois.sparse_fa.sampler.view_sampler import ViewSampler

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
        panels: Sequence[ScaledView],
        start: np.ndarray,
        rng: np.random.Generator,
        graphs: Graphs | None = None,
        own_terms: Sequence[np.ndarray] | None = None,
        tight: np.ndarray | None = None,
    ) -> None:
        """With `own_terms` (see `ViewState`), the scores stay as they are given.

        `tight` marks the modules that must stay small.
        """
        self.rng, self.costs, self._fixed = rng, list[float](), own_terms is not None
        self.views = [ViewSampler(panel, rng) for panel in panels]
        for view, term in zip(self.views, own_terms or (), strict=False):
            view.own_term = np.array(term, np.float32, order="C")
        self._neighbours = NeighbourPrior(graphs) if graphs else None
        present = np.column_stack([panel.present for panel in panels])
        patterns, pattern_of = np.unique(present, axis=0, return_inverse=True)
        bounds = np.append(0, np.bincount(pattern_of).cumsum())
        self._patterns = np.array(patterns, order="C"), pattern_of.argsort(kind="stable"), bounds
        self.scores = np.zeros((0, len(present)), np.float32)
        self.tight = np.zeros(0, bool)
        self.keep(np.zeros(0, int), start, tight)

    def keep(self, modules: np.ndarray, fresh: np.ndarray, tight: np.ndarray | None = None) -> None:
        """Go on with these modules, and with new ones that have the scores `fresh`."""
        self.scores = np.ascontiguousarray(np.vstack([self.scores[modules], standardised(fresh)]))
        added = np.zeros(len(fresh), bool) if tight is None else tight
        self.tight = np.append(self.tight[modules], added)
        for view in self.views:
            view.keep(modules, len(fresh))
        self._start_totals()
        self._draw(3, draw_scores=False, warm_up=True)

    def warm_up(self, sweeps: int) -> None:
        self._sweep(sweeps, warm_up=True)

    def settle(self, most_sweeps: int) -> bool:
        """Sweep until the cost falls by less in a block than it varies inside one."""
        for block in range(most_sweeps // BLOCK):
            self._sweep(BLOCK)
            before, now = self.costs[-2 * BLOCK : -BLOCK], self.costs[-BLOCK:]
            if block and np.mean(before) - np.mean(now) < np.std(now):
                return True
        return False

    def average(self, sweeps: int) -> Posterior:
        leading = [np.sort(np.abs(view.loadings))[:, -3:].mean(axis=1) for view in self.views]
        for view, own in zip(self.views, leading, strict=True):
            view.start_totals(np.maximum(SIZE_IN_VIEW * own, SIZE_IN_MODULE * np.max(leading, 0)))
        self._start_totals()
        gains = []
        for done in range(0, sweeps, EVIDENCE_EVERY):
            self._sweep(1)
            gains.append(np.sum([view.gain(self.scores) for view in self.views], axis=0))
            self._sweep(min(EVIDENCE_EVERY, sweeps - done) - 1)
        totals = np.concatenate([view.totals for view in self.views], axis=2) / sweeps
        noise, intercept = np.hstack([view.feature_totals for view in self.views]) / sweeps
        correlation = self._correlation_total / sweeps
        # A module's evidence is what its score gains in likelihood, less the cost of describing it.
        people, prior = self.scores.shape[1], np.diag(np.linalg.inv(correlation))
        known = sum(v.people * ((v.totals[0] / sweeps) ** 2 / v.noise).sum(1) for v in self.views)
        evidence = np.mean(gains, axis=0) - people / 2 * np.log1p(known / people / prior)
        return Posterior(*totals, noise, intercept, correlation, evidence)  # type: ignore[call-arg]

    def _start_totals(self) -> None:
        self.draws, self._correlation_total = 0, np.zeros((len(self.scores), len(self.scores)))

    def _sweep(self, count: int, warm_up: bool = False) -> None:
        for part in [1] * count if self._neighbours else [count]:
            if self._neighbours:
                self._neighbours.update(self.views)
            self.costs += self._draw(part, not self._fixed, warm_up).tolist()

    def _draw(self, count: int, draw_scores: bool, warm_up: bool) -> np.ndarray:
        state = ScoreState(self.scores, self.tight, *self._patterns, self._correlation_total)
        views = [view.state() for view in self.views]
        costs = sweep(views, state, count, draw_scores, warm_up, self.rng)
        self.draws += count
        require_finite("The fit of the modules", costs, self.scores, *(v.intercept for v in views))
        return costs


def standardised(scores: np.ndarray) -> np.ndarray:
    """A constant row becomes zeros."""
    # Rounding in a mean would leave such a row a tiny constant, which the division would blow up.
    centred = scores - scores[:, :1]
    centred = centred - centred.mean(axis=1, keepdims=True)
    return (centred / np.maximum(centred.std(axis=1, keepdims=True), 1e-12)).astype(np.float32)
