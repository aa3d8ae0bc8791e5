"""Elastic-net regression by coordinate descent, for several weightings of the rows at once.

A target of one row is a number, under squared error. One of several rows holds the indicators of
classes, under the multinomial log loss; of two classes, the first keeps a logit of zero.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import eigh
from scipy.special import softmax

from alois.core.parallel.kernels import kernel

_TOLERANCE = 1e-6  # of the fall in loss that one more step could bring
_MAX_NEWTON_STEPS, _MAX_SWEEPS = 40, 8  # few sweeps, as the next Newton step changes the weights
_MIN_CURVATURE = 0.01  # keeps Newton's step short where a probability is near 0 or 1
_SCREENING_FRACTION = 0.85  # a feature whose gradient is this near its penalty may enter
_BLOCK_FEATURES = 4096  # held in memory at once


def response(scores: np.ndarray, axis: int = -1) -> np.ndarray:
    """Linear scores as probabilities of classes or, if there is one output, as they are."""
    return softmax(scores.astype(float), axis) if scores.shape[axis] > 1 else scores.astype(float)


@dataclass(frozen=True)
class ElasticNets:
    """One fit for each row of `shares`. Each solve starts from the last, so a path is cheap.

    A row with no share is held out of that fit, which still keeps its scores.
    """

    columns: np.ndarray  # features x rows
    target: np.ndarray  # outputs x rows
    shares: np.ndarray  # fits x rows
    coefficients: np.ndarray  # fits x outputs x features
    intercepts: np.ndarray  # fits x outputs
    scores: np.ndarray  # fits x outputs x rows

    @classmethod
    def start(cls, features: np.ndarray, target: np.ndarray, weights: np.ndarray) -> Self:
        """The fits with intercepts only.

        `features` and `target` have a row a sample. Fortran order saves a copy of the first.
        """
        shape = len(weights), target.shape[1]
        nets = cls(
            np.ascontiguousarray(features.T, np.float32),
            np.ascontiguousarray(target.T, np.float32),
            np.ascontiguousarray(weights / weights.sum(axis=1, keepdims=True), np.float32),
            np.zeros((*shape, features.shape[1]), np.float32),
            np.zeros(shape),
            np.zeros((*shape, len(features)), np.float32),
        )
        nets.solve_on(np.False_, 0, 0)
        return nets

    def gradient(self) -> np.ndarray:
        """The size of the loss's gradient, in the shape of the coefficients."""
        errors = (self.target - response(self.scores, 1)) * self.shares[:, None]
        flat = errors.reshape(-1, errors.shape[-1]).astype(np.float32)
        return np.abs(self.columns @ flat.T).T.reshape(self.coefficients.shape)

    def solve(self, l1: float, l2: float, gradient: np.ndarray) -> np.ndarray:
        """Minimise the mean loss + l1 |W|_1 + l2 |W|^2 / 2. Takes and returns the `gradient`."""
        active = self.coefficients != 0
        while True:
            active |= gradient > _SCREENING_FRACTION * l1
            self.solve_on(active, l1, l2)
            gradient = self.gradient()
            if not ((gradient > l1) & ~active).any():
                return gradient

    def solve_on(self, active: np.ndarray | np.bool_, l1: float, l2: float) -> None:
        """Minimise the loss of `solve` over only the coefficients that `active` marks."""
        for fit, mask in enumerate(np.broadcast_to(active, self.coefficients.shape)):
            state = self.coefficients[fit], self.intercepts[fit], self.scores[fit]
            penalties = float(l1), float(l2)
            _descend(self.columns, self.target, self.shares[fit], mask.copy(), *penalties, *state)


@dataclass(frozen=True)
class PrincipalAxes:
    """The rows' principal component scores, on which a ridge has the same solution.

    `variance` is each coefficient's relative prior variance.
    """

    rows: np.ndarray
    largest: float  # the variance along the first axis
    _features: np.ndarray
    _variance: np.ndarray
    _basis: np.ndarray

    @classmethod
    def of(cls, features: np.ndarray, variance: np.ndarray) -> Self:
        """Decompose the smaller of the two Gram matrices of the weighted features."""
        n, width = features.shape
        root = np.sqrt(variance, dtype=np.float32)
        if width > n:
            gram = np.zeros((n, n))
            for start in range(0, width, _BLOCK_FEATURES):
                columns = slice(start, start + _BLOCK_FEATURES)
                block = features[:, columns] * root[columns]
                gram += block @ block.T
        else:
            scaled = features * root
            gram = (scaled.T @ scaled).astype(float)
        values, vectors = eigh(gram, driver="evd")
        kept = values > 1e-6 * values[-1]
        values, vectors = values[kept], vectors[:, kept]
        if width > n:
            rows, basis = vectors * np.sqrt(values), vectors / np.sqrt(values)
        else:
            rows, basis = scaled @ vectors, vectors
        return cls(rows, values.max(initial=0) / n, features, variance, basis)

    def on_features(self, coefficients: np.ndarray) -> np.ndarray:
        """Coefficients of the axes, as those of the features."""
        rotated = (coefficients @ self._basis.T).astype(np.float32)
        if self._features.shape[1] > len(self._features):
            return rotated @ self._features * self._variance
        return rotated * np.sqrt(self._variance)


@kernel
def _descend(
    columns: np.ndarray,
    target: np.ndarray,
    share: np.ndarray,
    active: np.ndarray,
    l1: float,
    l2: float,
    coefficients: np.ndarray,
    intercepts: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Newton steps for one output after another, each solved by sweeps (Friedman et al. 2010)."""
    outputs, n = target.shape
    weight, error = np.empty(n, np.float32), np.empty(n, np.float32)
    odds, total = np.ones((outputs, n)), np.zeros(n)
    for k in range(outputs if outputs > 1 else 0):
        for i in range(n):
            odds[k, i] = np.exp(np.float64(scores[k, i]))
            total[i] += odds[k, i]
    for _ in range(_MAX_NEWTON_STEPS):
        gain = 0.0
        for k in range(1 if outputs == 2 else 0, outputs):
            for i in range(n):
                mean = odds[k, i] / total[i] if outputs > 1 else scores[k, i]
                curvature = max(mean * (1 - mean), _MIN_CURVATURE) if outputs > 1 else 1.0
                weight[i], error[i] = share[i] * curvature, share[i] * (target[k, i] - mean)
            shift, output_gain = _sweeps(
                columns, active[k], weight, error, l1, l2, coefficients[k], scores[k]
            )
            intercepts[k] += shift
            gain = max(gain, output_gain)
            for i in range(n if outputs > 1 else 0):
                new = np.exp(np.float64(scores[k, i]))
                total[i] = max(total[i] - odds[k, i], 0.0) + new
                odds[k, i] = new
        if gain < _TOLERANCE:
            break


@kernel
def _sweeps(
    columns: np.ndarray,
    active: np.ndarray,
    weight: np.ndarray,
    error: np.ndarray,
    l1: float,
    l2: float,
    coefficients: np.ndarray,
    scores: np.ndarray,
) -> tuple[float, float]:
    """Weighted least squares. Returns the move of the intercept, and the largest gain of a step."""
    n, shift, largest = len(weight), 0.0, 0.0
    chosen = np.nonzero(active)[0]
    for _ in range(_MAX_SWEEPS):
        gradient, curvature = np.float32(0), np.float32(0)
        for i in range(n):
            gradient += error[i]
            curvature += weight[i]
        step = gradient / curvature
        for i in range(n):
            error[i] -= step * weight[i]
            scores[i] += step
        shift, gain = shift + float(step), np.float64(gradient * step)
        for j in chosen:
            column, old = columns[j], coefficients[j]
            gradient, curvature = np.float32(0), np.float32(0)
            for i in range(n):
                gradient += column[i] * error[i]
                curvature += column[i] * column[i] * weight[i]
            unpenalised = gradient + curvature * old
            new = np.float32(
                np.sign(unpenalised) * max(abs(unpenalised) - l1, 0.0) / (curvature + l2 + 1e-12)
            )
            if new != old:
                coefficients[j], step = new, new - old
                gain = max(gain, (curvature + l2) * step * step)
                for i in range(n):
                    moved = step * column[i]
                    error[i] -= moved * weight[i]
                    scores[i] += moved
        largest = max(largest, gain)
        if gain < max(_TOLERANCE, 0.02 * largest):
            break
    return shift, largest
