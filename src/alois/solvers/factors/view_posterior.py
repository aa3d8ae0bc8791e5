"""One view's side of the shrinkage: its loadings given the scores, and what it says of them."""

from typing import NamedTuple

import numpy as np

from alois.solvers.factors.panel import Panel, spread_gaps
from alois.solvers.factors.spike_slab import Slab, update_posterior

LEAST_NOISE = 0.05  # of a feature's variance; copies of one feature would otherwise take a module


class ViewProjection(NamedTuple):
    """What one view adds to a person's scores. The first two arrays are modules by features."""

    loadings: np.ndarray
    weights: np.ndarray  # the loadings times the inverse covariance of the noise
    doubt: np.ndarray  # what the uncertainty of the loadings adds to each score's precision
    centre: np.ndarray  # the mean score of the people who have the view


class Evidence(NamedTuple):
    slope: np.ndarray  # the view's pull on each score, modules by people
    information: np.ndarray  # on the scores of a person with no gaps
    doubt: np.ndarray


class ViewPosterior:
    """The posterior of one view's loadings, and its features' noise."""

    def __init__(self, panel: Panel, rank: int) -> None:
        self.panel = panel
        features, people = panel.values.shape[1], max(int(panel.present.sum()), 1)
        counts = len(panel.values) - panel.missing.sum(axis=0)
        self.coverage = (counts / people).astype(np.float32)
        self.person_coverage = 1 - panel.missing.mean(axis=1)
        self.freedom = np.maximum(counts - panel.spent, 1).astype(np.float32)
        self.squares = np.einsum("ij,ij->j", panel.values, panel.values)
        self.slab = Slab.first_guess(rank, people)
        self.mean, self.variance, self.probability, self.tilt = (
            np.zeros((rank, features), np.float32) for _ in range(4)
        )
        self.noise = np.ones(features, np.float32)
        self.exposure: np.ndarray | int = features

    def update(self, scores: np.ndarray, uncertainty: np.ndarray, hopeful: bool) -> None:
        """`uncertainty` is the scores' posterior covariance, summed over the view's people."""
        centred = self._centred(scores)
        gram = centred @ centred.T
        product, squares = centred @ self.panel.values, self.squares
        if len(self.panel.gaps[0]):
            by_person, by_feature = centred.T.copy(), self.mean.T.copy()
            filled, extra = spread_gaps(*self.panel.gaps, by_person, by_feature, by_person)
            product, squares = product + filled.T, squares + extra
        slope = product - gram @ self.mean
        echo = uncertainty @ self.mean
        echo *= self.coverage
        product += slope - 2 * echo
        residual = squares - np.einsum("cj,cj->j", self.mean, product)
        residual += self.coverage * (np.diag(gram) @ self.variance)
        self.noise = np.maximum(residual / self.freedom + self.panel.clipped, LEAST_NOISE)
        slope -= echo
        posterior = self.mean, self.variance, self.probability
        sums = update_posterior(
            slope,
            gram,
            np.diag(uncertainty).copy(),
            self.coverage,
            self.noise,
            self.slab.as_array(),
            self.tilt,
            *posterior,
        )
        self.slab.learn(sums, self.exposure, hopeful)

    def evidence(self, scores: np.ndarray) -> Evidence:
        centred, weights = self._centred(scores), self._weights()
        information = weights @ self.mean.T
        slope = weights @ self.panel.values.T - information @ centred
        if len(self.panel.gaps[0]):
            factors = self.mean.T.copy(), centred.T.copy(), weights.T.copy()
            slope += spread_gaps(*self.panel.gaps[::-1], *factors)[0].T
        return Evidence(slope, information, self._doubt())

    def rescale(self, factors: np.ndarray) -> None:
        self.mean *= factors[:, None]
        self.slab.rescale(factors)

    def projection(self, scores: np.ndarray) -> ViewProjection:
        return ViewProjection(self.mean, self._weights(), self._doubt(), self._centre(scores))

    def _centre(self, scores: np.ndarray) -> np.ndarray:
        return (
            scores @ self.panel.present.astype(np.float32) / max(int(self.panel.present.sum()), 1)
        )

    def _centred(self, scores: np.ndarray) -> np.ndarray:
        return (scores - self._centre(scores)[:, None]) * self.panel.present

    def _doubt(self) -> np.ndarray:
        return self.variance @ (1 / self.noise)

    def _weights(self) -> np.ndarray:
        if self.panel.whitener is None:
            return self.mean / self.noise
        scale, whitener = self.noise**-0.5, self.panel.whitener
        return (whitener @ (whitener @ (self.mean * scale).T)).T * scale
