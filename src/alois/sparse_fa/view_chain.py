"""One view's part of a Markov chain: its priors, and its current loadings, noise and gaps."""

import numpy as np

from alois.prepare.scaled_view import ScaledView
from alois.sparse_fa.gibbs import ViewState
from alois.sparse_fa.spike_slab import MEAN, VARIANCE, SlabPrior

# Added to each feature's noise variance through its prior. Copies of a feature would otherwise be
# measured without error, and decide a score by themselves.
NOISE_FLOOR = 0.01
START_SHARE = 0.02  # of the features, in each direction, that a new factor expects to load


class ViewChain:
    """The arrays that `gibbs.sweep` changes in place. `ViewState` says what each holds."""

    def __init__(self, view: ScaledView) -> None:
        self.view = view
        self.rows = np.flatnonzero(view.present)
        is_complete = view.present.all() and not len(view.gaps[0])
        values = view.values if is_complete else view.values[self.rows]
        self.values = np.require(values, np.float32, ["C", "W"])
        self.people, self.features = max(len(self.rows), 1), self.values.shape[1]
        self.moments = np.array(
            [self.values.sum(axis=0), np.einsum("ij,ij->j", self.values, self.values)], float
        )
        self.slab_prior = SlabPrior.for_people(self.people)
        # The prior is worth two people with a noise variance of a quarter. The variance that was
        # cut with a feature's outliers counts as noise, and covariates took degrees of freedom.
        self.noise_shape = 1 + max(self.people - view.design_df + 1, 1) / 2
        self.noise_scale = np.float32(0.25 + self.people * (view.clipped + NOISE_FLOOR) / 2)
        self.noise = np.ones(self.features, np.float32)
        self.intercept = np.zeros(self.features, np.float32)
        self.loadings = self.own_term = np.zeros((0, self.features), np.float32)
        self.slab = np.zeros((4, 0))

    def replace_factors(self, kept: np.ndarray, added: np.ndarray) -> None:
        """Go on with the factors at `kept`, and with empty ones for the standardised `added`.

        A new slab starts at half the largest slope on the new score, and no nearer zero than its
        prior mean. A narrower one would hold back strong loadings, and spare factors would take
        up the rest.
        """
        largest = np.abs(added[:, self.rows] @ self.values).max(axis=1) / self.people
        shares, prior = np.full(len(added), START_SHARE), self.slab_prior
        slab = [shares, shares, np.maximum(prior.mean, largest / 2), prior.scale + largest**2 / 16]
        self.slab = np.ascontiguousarray(np.hstack([self.slab[:, kept], slab]))
        empty = np.zeros((len(added), self.features), np.float32)
        self.loadings = np.vstack([self.loadings[kept], empty])
        self.log_odds_offset = np.zeros_like(self.loadings)

    def rescale(self, means: np.ndarray, deviations: np.ndarray) -> None:
        """Keep the fitted values as they are, where the scores lose these means and deviations."""
        self.intercept += means @ self.loadings
        self.loadings *= deviations[:, None]
        self.slab[MEAN] = np.maximum(self.slab[MEAN] * deviations, self.slab_prior.least_mean)
        self.slab[VARIANCE] *= deviations**2

    def clear_totals(self) -> None:
        """Start the sums over sweeps afresh."""
        self.totals = np.zeros((4, *self.loadings.shape), np.float32)
        self.feature_totals = np.zeros((2, self.features), np.float32)

    def state(self) -> ViewState:
        """The arrays as the kernel takes them."""
        gap_rows, gap_columns = self.view.gaps
        shared = {"gap_rows": gap_rows, "gap_columns": gap_columns, "linkage": self.view.linkage}
        return ViewState(*({**vars(self), **shared}[name] for name in ViewState._fields))

    def residuals(self, scores: np.ndarray) -> np.ndarray:
        """Everyone's residuals over the noise's standard deviation, with zeros in the gaps."""
        residuals = scores.T @ self.loadings
        np.subtract(self.view.values, residuals, out=residuals)
        residuals -= self.intercept
        residuals *= self.noise**-0.5
        residuals[self.view.missing] = 0
        return residuals
