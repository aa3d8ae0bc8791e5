"""A Markov chain of the sparse factor model, whose factors can be added and removed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alois.core.errors import require_finite
from alois.prepare.scaled_view import ScaledView
from alois.sparse_fa.gibbs import ScoreState, sweep
from alois.sparse_fa.graphs import Graphs
from alois.sparse_fa.neighbour_prior import NeighbourPrior
from alois.sparse_fa.spike_slab import log_bayes_factors, with_raised_odds
from alois.sparse_fa.view_chain import ViewChain

# The Wishart prior's degrees of freedom, beyond the rank: scores are taken for uncorrelated as
# firmly as if so many people, or half of the cohort, had shown it.
WISHART_DF = 100


class Posterior(NamedTuple):
    """Means over draws. The first four are factors by the features of all views."""

    loadings: np.ndarray
    squares: np.ndarray  # of the loadings
    positive: np.ndarray  # the probability of a positive loading
    negative: np.ndarray
    noise: np.ndarray
    intercept: np.ndarray
    precision: np.ndarray  # of the scores
    scores: np.ndarray
    score_squares: np.ndarray

    @property
    def probability(self) -> np.ndarray:
        """The probability that each loading is not zero and has its likelier sign."""
        return np.maximum(self.positive, self.negative).clip(0, 1)


class Chain:
    """`scores` is the current draw, factors by people. Totals run from the last `restart`.

    With `own_terms` (see `ViewState`), the scores stay as they are given, and the chain is a
    Bayesian regression on them.
    """

    def __init__(
        self,
        views: Sequence[ScaledView],
        start: np.ndarray,
        rng: np.random.Generator,
        graphs: Graphs | None = None,
        own_terms: Sequence[np.ndarray] | None = None,
    ) -> None:
        self.rng, self.deviances, self._fixed_scores = rng, list[float](), own_terms is not None
        self.views = [ViewChain(view) for view in views]
        for view, term in zip(self.views, own_terms or (), strict=False):
            view.own_term = np.array(term, np.float32, order="C")
        self._neighbours = NeighbourPrior(graphs) if graphs else None
        present = np.column_stack([view.present for view in views])
        patterns, pattern_of = np.unique(present, axis=0, return_inverse=True)
        bounds = np.append(0, np.bincount(pattern_of).cumsum())
        self._patterns = np.array(patterns, order="C"), pattern_of.argsort(kind="stable"), bounds
        self.scores, self.precision = np.zeros((0, len(present)), np.float32), np.eye(0)
        self.replace_factors(np.zeros(0, int), start)
        # Until the factors have formed, a slab that learned from them would close.
        self.run(5, fixed_slabs=True)

    @property
    def rank(self) -> int:
        """The number of factors."""
        return len(self.scores)

    @property
    def wishart_df(self) -> float:
        """The degrees of freedom of the prior on the scores' precision."""
        return min(WISHART_DF, self.scores.shape[1] / 2) + float(self.rank)

    def transform(self, matrix: np.ndarray) -> None:
        """Multiply the scores by `matrix`, and keep the fitted values as they are."""
        inverse = np.linalg.inv(matrix)
        self.scores[:] = matrix @ self.scores
        self.precision = inverse.T @ self.precision @ inverse
        for view in self.views:
            view.loadings[:] = np.float32(inverse.T) @ view.loadings

    def replace_factors(self, kept: np.ndarray, added: np.ndarray) -> None:
        """Go on with the factors at `kept`, and with new ones from the scores `added`."""
        added = standardised(added)
        self.scores = np.ascontiguousarray(np.vstack([self.scores[kept], added]))
        for view in self.views:
            view.replace_factors(kept, added)
        self.precision = np.eye(self.rank)
        self.restart()
        self.run(3, fixed_scores=True, fixed_slabs=not len(kept))

    def restart(self) -> None:
        """Standardise the scores, whose scale only the priors fix, and clear the totals."""
        means, deviations = self.scores.mean(axis=1), self.scores.std(axis=1).clip(1e-6)
        self.scores[:] = (self.scores - means[:, None]) / deviations[:, None]
        self.precision *= np.outer(deviations, deviations)
        for view in self.views:
            view.rescale(means, deviations)
            view.clear_totals()
        self.draws, self._precision_total = 0, np.zeros_like(self.precision)
        self._totals = np.zeros((2, *self.scores.shape), np.float32)

    def run(self, sweeps: int, fixed_scores: bool = False, fixed_slabs: bool = False) -> None:
        """Make Gibbs sweeps, and nothing else."""
        self.draws += sweeps
        if not self.rank:
            return
        state = ScoreState(
            self.scores,
            self.precision,
            self.wishart_df,
            *self._patterns,
            self._totals,
            self._precision_total,
        )
        views, fixed_scores = [v.state() for v in self.views], fixed_scores or self._fixed_scores
        deviances = sweep(
            views, state, sweeps, self.rng, fixed_scores=fixed_scores, fixed_slabs=fixed_slabs
        )
        require_finite("The fit of the modules", deviances, self.scores)
        self.deviances += deviances.tolist()

    def burn_in(self, sweeps: int) -> None:
        """Restart and sweep. Only here are the prior odds from the user's graphs learned."""
        self.restart()
        for count in [1] * sweeps if self._neighbours else [sweeps]:
            if self._neighbours:
                self._neighbours.update(self.views)
            self.run(count)

    def posterior(self) -> Posterior:
        """The means of the draws since the last restart."""
        loadings = np.concatenate([view.totals for view in self.views], axis=2)
        features = np.hstack([view.feature_totals for view in self.views])
        totals = *loadings, *features, self._precision_total, *self._totals
        return Posterior(*(total / self.draws for total in totals))

    def evidence(self) -> np.ndarray:
        """Each factor's log posterior odds against its absence, given the other factors' draws.

        It is the variational lower bound on the Bayes factor, with normal scores and the loadings
        summed out, plus log prior odds of one in the number of features: among many
        features, some always correlate by chance.
        """
        precision = np.float32(self._precision_total / self.draws)
        prior_precision = np.diag(precision)[:, None]
        prior_mean = self.scores - precision @ self.scores / prior_precision
        mean, information = prior_precision * prior_mean, prior_precision + 0 * prior_mean
        for view in self.views:
            loadings, squares = view.totals[:2] / self.draws
            noise = view.feature_totals[0] / self.draws
            weights = view.view.weights(loadings, noise)
            mean[:, view.rows] += (
                weights @ view.values.T
                - (weights @ view.intercept)[:, None]
                - _off_diagonal(weights @ view.loadings.T) @ self.scores[:, view.rows]
            )
            uncertainty = (squares - loadings**2) @ (1 / noise)
            information[:, view.rows] += (np.vecdot(weights, loadings) + uncertainty)[:, None]
        mean, variance = mean / information, 1 / information
        ratio = prior_precision * variance
        divergence = ratio - np.log(ratio) - 1 + prior_precision * (mean - prior_mean) ** 2
        gain = sum(self._log_bayes_factor(view, mean, variance) for view in self.views)
        features = sum(view.features for view in self.views)
        return gain - divergence.sum(axis=1, dtype=float) / 2 - np.log(features)

    def _log_bayes_factor(
        self, view: ViewChain, mean: np.ndarray, variance: np.ndarray
    ) -> np.ndarray:
        """What scores of this mean and variance add to one view's expected log likelihood."""
        mean, scores, loadings = mean[:, view.rows], self.scores[:, view.rows], view.loadings
        both = np.vstack([mean, scores])
        products = both @ view.values - np.outer(both.sum(axis=1), view.intercept)
        residual_products = products - both @ scores.T @ loadings
        with_mean, with_draw = np.split(residual_products, 2)
        squares = (mean**2 + variance[:, view.rows]).sum(axis=1, keepdims=True) + np.float32(1e-6)
        slopes = (with_mean + np.vecdot(mean, scores)[:, None] * loadings) / squares
        # Each feature's noise is estimated anew, with and without the factor.
        total = view.moments[1] + view.intercept * (
            view.people * view.intercept - 2 * view.moments[0]
        )
        residual = np.float32(total) - (loadings * (products[self.rank :] + with_draw)).sum(axis=0)
        without = loadings * (2 * with_draw + np.vecdot(scores, scores)[:, None] * loadings)
        without += residual + 2 * view.noise_scale
        explained = (slopes**2 * squares / without).clip(1e-12, 0.999)
        errors = explained * without / squares / (-2 * view.noise_shape * np.log1p(-explained))
        slab = view.slab[..., None]
        if self._neighbours:
            slab = with_raised_odds(slab, view.log_odds_offset)
        return log_bayes_factors(slab, slopes, errors).sum(axis=1, dtype=float)


def standardised(scores: np.ndarray) -> np.ndarray:
    """Each row with mean 0 and variance 1. A constant row becomes zeros."""
    # Rounding in a mean would leave such a row a tiny constant, which the division would blow up.
    centred = scores - scores[:, :1]
    centred = centred - centred.mean(axis=1, keepdims=True)
    return (centred / np.maximum(centred.std(axis=1, keepdims=True), 1e-12)).astype(np.float32)


def _off_diagonal(matrix: np.ndarray) -> np.ndarray:
    np.fill_diagonal(matrix, 0)
    return matrix
