"""One view's side of the Gibbs sampler: its loadings, noise and missing cells, given the scores."""

from typing import Any

import numba
import numpy as np

from alois.solvers.factors.panel import Panel
from alois.solvers.factors.spike_slab import TILE, Slab, draw_loadings

LEAST_NOISE = 0.02  # of a feature's variance; copies of one feature would otherwise take a module
PRIOR_NOISE, PRIOR_PEOPLE = 0.25, 2  # the inverse-gamma prior on each feature's noise
RANDOMS = 1 << 15


class ViewSampler:
    """Holds the current draw. `totals` adds up what `draw_loadings` says of each draw."""

    def __init__(self, panel: Panel, rank: int, rng: np.random.Generator) -> None:
        self.panel, self.rng = panel, rng
        self.rows = np.flatnonzero(panel.present)
        complete = panel.present.all() and not len(panel.gaps[0])
        self.values = panel.values if complete else panel.values[self.rows]
        self.people, self.features = max(len(self.rows), 1), self.values.shape[1]
        self.standard_error = self.people**-0.5
        self.noise = np.ones(self.features, np.float32)
        self.intercept = np.zeros(self.features, np.float32)
        self.loadings = np.zeros((0, self.features), np.float32)
        self.slab = Slab.first_guess(0, self.standard_error)
        self._randoms = np.array(
            [rng.random(RANDOMS, np.float32), rng.standard_normal(RANDOMS, np.float32)]
        )
        self._sum_columns()
        self.keep(np.zeros(0, int), rank)

    def keep(self, modules: np.ndarray, fresh: int) -> None:
        """Go on with these modules, and so many empty ones."""
        self.loadings = np.pad(self.loadings[modules], ((0, fresh), (0, 0)))
        added = Slab.first_guess(fresh, self.standard_error)
        self.slab = Slab(*np.hstack([np.array(self.slab)[:, modules], added]))
        self.prior_shift = np.zeros_like(self.loadings)
        self.exposure: np.ndarray | int = self.features
        self.start_totals(np.zeros(len(self.loadings)))

    def start_totals(self, least_size: np.ndarray) -> None:
        self.totals = np.zeros((4, *self.loadings.shape), np.float32)
        self.draws = 0
        self._least_size = least_size.astype(np.float32)

    def draw(self, scores: np.ndarray, warm_up: bool, own_term: np.ndarray | None = None) -> None:
        """`own_term` is what each feature's own noise adds to its product with fixed scores."""
        scores = scores[:, self.rows]
        centre = scores.sum(axis=1) / self.people
        centred = scores - centre[:, None]
        gram, product = centred @ centred.T, centred @ self.values
        if own_term is not None:
            product -= own_term
        slope = product - gram @ self.loadings
        product += slope
        residual_squares = self._squares - np.einsum("cj,cj->j", self.loadings, product)
        sums = draw_loadings(
            slope,
            gram,
            1 / self.noise,
            self.slab.as_array(),
            self.prior_shift,
            self._least_size,
            self._randoms,
            self.rng.integers(RANDOMS - TILE, size=(2, -(-self.features // TILE), len(gram))),
            self.loadings,
            residual_squares,
            self.totals,
        )
        self.draws += 1
        self.slab = Slab.learn(sums, self.exposure, self.standard_error, warm_up)
        freedom = max(self.people - self.panel.design_columns, 1) + PRIOR_PEOPLE
        chi_square = 2 * self.rng.standard_gamma(freedom / 2, self.features, np.float32)
        noise = (residual_squares + PRIOR_NOISE * PRIOR_PEOPLE) / chi_square
        self.noise = np.maximum(noise + self.panel.clipped, LEAST_NOISE)
        self.intercept = self._means - centre @ self.loadings
        if count := len(self.panel.gaps[0]):
            _fill_gaps(
                self.values,
                *self.panel.gaps,
                scores.T.copy(),
                self.loadings.T.copy(),
                self.intercept,
                np.sqrt(self.noise),
                self.rng.standard_normal(count, np.float32),
            )
            self._sum_columns()

    def pull(self) -> tuple[np.ndarray, np.ndarray]:
        """The view's pull on the scores of the people who have it, and its information."""
        weights = self.panel.weights(self.loadings, self.noise)
        pull = (self.values @ weights.T - weights @ self.intercept).T
        return pull, weights @ self.loadings.T

    def gain(self, scores: np.ndarray) -> np.ndarray:
        """The log likelihood that each score adds to the others, with its loadings summed out."""
        centred = scores[:, self.rows] - scores[:, self.rows].mean(axis=1, keepdims=True)
        gram = centred @ centred.T
        energy = np.diag(gram)[:, None] + np.float32(1e-6)
        slopes = self.loadings + (centred @ self.values - gram @ self.loadings) / energy
        # Without the module, a feature's noise would be larger by what the module explains.
        ratio = slopes**2 / self.noise + np.float32(1e-12)
        error = self.noise * ratio / np.log1p(ratio) / energy
        return self.slab.log_bayes_factors(slopes, error).sum(axis=1)

    def rescale(self, factors: np.ndarray) -> None:
        self.loadings *= factors[:, None]
        slab = self.slab
        self.slab = slab._replace(size=slab.size * factors, spread=slab.spread * factors**2)

    def residuals(self, scores: np.ndarray, columns: Any = slice(None)) -> np.ndarray:
        """In units of the noise, for everyone, with zeros in the gaps and for totals."""
        left = self.panel.values[:, columns] - scores.T @ self.loadings[:, columns]
        left -= self.intercept[columns]
        left *= (self.noise**-0.5 * ~np.isin(np.arange(self.features), self.panel.totals))[columns]
        left[self.panel.missing[:, columns]] = 0
        return left

    def cost(self) -> float:
        """The view's description length in nats, up to a constant."""
        misfit = self.people / 2 * np.log(self.noise).sum(dtype=float)
        return float(misfit + self.features * self.slab.entropy())

    def _sum_columns(self) -> None:
        self._means = self.values.sum(axis=0) / self.people
        squares = np.einsum("ij,ij->j", self.values, self.values)
        self._squares = squares - self.people * self._means**2


@numba.njit(cache=True, nogil=True, fastmath=True)
def _fill_gaps(
    values: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    scores: np.ndarray,
    loadings: np.ndarray,
    intercept: np.ndarray,
    spread: np.ndarray,
    normals: np.ndarray,
) -> None:
    for cell in range(len(rows)):
        row, column = rows[cell], columns[cell]
        value = intercept[column] + spread[column] * normals[cell]
        for c in range(scores.shape[1]):
            value += scores[row, c] * loadings[column, c]
        values[row, column] = value
