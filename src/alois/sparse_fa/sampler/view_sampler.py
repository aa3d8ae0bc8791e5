"""One view's side of the Gibbs sampler: its loadings, noise and missing cells, given the scores."""

from typing import Any

import numpy as np

from alois.prepare.scaled_view import ScaledView
from alois.sparse_fa.sampler.spike_slab import Slab
from alois.sparse_fa.sampler.sweeps import RANDOMS, ViewState


class ViewSampler:
    """Holds the current draw, which `sweeps` changes in place. `ViewState` names its parts."""

    def __init__(self, panel: ScaledView, rng: np.random.Generator) -> None:
        self.panel = panel
        self.rows = np.flatnonzero(panel.present)
        complete = panel.present.all() and not len(panel.gaps[0])
        values = panel.values if complete else panel.values[self.rows]
        self.values = np.require(values, np.float32, ["C", "W"])
        self.people, self.features = max(len(self.rows), 1), self.values.shape[1]
        self.noise = np.ones(self.features, np.float32)
        self.intercept = np.zeros(self.features, np.float32)
        self.loadings = self.own_term = np.zeros((0, self.features), np.float32)
        self._slab = np.zeros((4, 0))
        self._randoms = np.array(
            [rng.random(RANDOMS, np.float32), rng.standard_normal(RANDOMS, np.float32)]
        )
        self._moments = np.array(
            [self.values.sum(axis=0), np.einsum("ij,ij->j", self.values, self.values)], float
        )

    @property
    def slab(self) -> Slab:
        return Slab(*self._slab)

    def keep(self, modules: np.ndarray, fresh: int) -> None:
        """Go on with these modules, and so many empty ones."""
        empty = np.zeros((fresh, self.features), np.float32)
        self.loadings = np.vstack([self.loadings[modules], empty])
        added = Slab.first_guess(fresh, self.people**-0.5)
        self._slab = np.ascontiguousarray(np.hstack([self._slab[:, modules], added]))
        self.prior_shift = np.zeros_like(self.loadings)
        self.exposure = np.full(len(self.loadings), float(self.features))
        self.start_totals(np.zeros(len(self.loadings)))

    def start_totals(self, least_size: np.ndarray) -> None:
        self.totals = np.zeros((4, *self.loadings.shape), np.float32)
        self.feature_totals = np.zeros((2, self.features), np.float32)
        self._least_size = least_size.astype(np.float32)

    def state(self) -> ViewState:
        panel = self.panel
        return ViewState(
            self.values,
            self.rows,
            *panel.gaps,
            self._moments,
            np.array(panel.clipped, np.float32),
            max(self.people - panel.design_df, 1),
            panel.linkage,
            self.own_term,
            self.loadings,
            self.noise,
            self.intercept,
            self._slab,
            self.prior_shift,
            self.exposure,
            self._least_size,
            self._randoms,
            self.totals,
            self.feature_totals,
        )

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

    def residuals(self, scores: np.ndarray, columns: Any = slice(None)) -> np.ndarray:
        """In units of the noise, for everyone, with zeros in the gaps and for totals."""
        left = self.panel.values[:, columns] - scores.T @ self.loadings[:, columns]
        left -= self.intercept[columns]
        left *= (self.noise**-0.5 * self.panel.linkage.counted)[columns]
        left[self.panel.missing[:, columns]] = 0
        return left
