"""Discrete-time hazards: follow-up cut into periods, and penalised logistic regression on them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

_PRIMARY_PENALTY = 2.0  # shrinks the primary landmarks' intercepts towards the shared ones
_DRIFT_PENALTY = 0.01  # keeps the intercept of a period without events finite
_TOLERANCE = 1e-4  # twice the log likelihood that is still to gain


class Periods(NamedTuple):
    """Rows by periods: the weight of each period, and the weight of the event in it."""

    exposure: np.ndarray
    events: np.ndarray

    def take(self, rows: np.ndarray) -> "Periods":
        """The periods of these rows."""
        return Periods(self.exposure[rows], self.events[rows])

    def base_logits(self) -> np.ndarray:
        """The log odds of each period's marginal hazard."""
        hazard = (self.events.sum(0) + 0.1) / (self.exposure.sum(0) + 1)
        return np.log(hazard / (1 - hazard))


class Linear(NamedTuple):
    """A logistic hazard model. Both arrays may have leading axes, such as one for the causes."""

    slopes: np.ndarray
    base: np.ndarray

    def logits(self, features: np.ndarray) -> np.ndarray:
        """The log odds of the hazard, as (..., rows, periods)."""
        return (self.slopes @ features.T)[..., None] + self.base[..., None, :]


def periods(outcomes: np.ndarray, edges: np.ndarray) -> Periods:
    """Cut (time, event) at `edges`. Someone lost within a period counts for the part followed."""
    time, event = outcomes[:, :1], outcomes[:, 1:] == 1
    starts = np.concatenate([[0], edges[:-1]])
    events = event & (starts < time) & (time <= edges)
    followed = np.clip((time - starts) / (edges - starts), 0, 1)
    return Periods(np.where(events, 1.0, followed), events.astype(float))


def onset_periods(outcomes: np.ndarray, edges: np.ndarray, rate: np.ndarray) -> Periods:
    """Cut (end, cause, last seen well) at `edges`: the expectation step for interval censoring.

    An onset is shared among the periods that it may lie in, as each row's hazard `rate` implies.
    Its share before time 0 is left out. Everyone else counts only until last seen well.
    """
    end, cause, last_well = outcomes.T
    person_periods = periods(np.column_stack([np.where(cause == 1, end, last_well), cause]), edges)
    rows = (cause == 1) & (last_well < end)
    end, last_well, rate = end[rows, None], last_well[rows, None], rate[rows, None]
    elapsed = np.clip(np.append(0, edges), last_well, end) - last_well
    onset_cdf = np.expm1(-rate * elapsed) / np.expm1(-rate * (end - last_well))
    person_periods.exposure[rows] = 1 - onset_cdf[:, :-1]
    person_periods.events[rows] = np.diff(onset_cdf)
    return person_periods


def softplus(logits: np.ndarray) -> np.ndarray:
    """A period's cumulative hazard. This form is several times faster than `logaddexp`."""
    return np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))


def incidence(logits: np.ndarray) -> np.ndarray:
    """Each cause's cumulative incidence by the end of each period: (causes, ..., periods).

    Hazards are constant within a period, so a cause takes its share of those who leave in it.
    """
    hazards = softplus(logits)
    total = hazards.sum(0)
    leaving = np.exp(total - np.cumsum(total, axis=-1)) * -np.expm1(-total)
    return np.minimum(np.cumsum(leaving * hazards / np.maximum(total, 1e-300), axis=-1), 1)


def fit_linear(
    features: np.ndarray,
    person_periods: Periods,
    *,
    primary: np.ndarray | None = None,
    l2: float | np.ndarray = 0.0,
    l1: float = 0.0,
) -> Linear:
    """Minimise log loss + l2 |slopes|^2 / 2 + l1 |slopes|, with an intercept for each period.

    Rows marked `primary` get intercepts of their own, and those are the ones returned.
    """
    width, count = features.shape[1], person_periods.events.shape[1]
    marked = np.zeros(len(features)) if primary is None else primary.astype(float)
    start = person_periods.base_logits()
    # With l1, slopes are a rising part less a falling part, which makes the penalty smooth.
    signs = np.array([1.0, -1.0] if l1 else [1.0])

    def unpack(point: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        parts = point[2 * count :].reshape(len(signs), width)
        return point[:count], point[count : 2 * count], signs @ parts

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        drift, shift, slopes = unpack(point)
        logits = (features @ slopes)[:, None] + start + drift + marked[:, None] * shift
        hazards = softplus(logits)
        residuals = person_periods.exposure * np.exp(logits - hazards) - person_periods.events
        value = np.vdot(person_periods.exposure, hazards) - np.vdot(person_periods.events, logits)
        value += (l2 * slopes @ slopes + _PRIMARY_PENALTY * shift @ shift) / 2
        value += _DRIFT_PENALTY * drift @ drift / 2
        slope_gradient = residuals.sum(1) @ features + l2 * slopes
        gradient = [
            residuals.sum(0) + _DRIFT_PENALTY * drift,
            marked @ residuals + _PRIMARY_PENALTY * shift,
            (np.outer(signs, slope_gradient) + l1).ravel(),
        ]
        return value + l1 * point[2 * count :].sum(), np.concatenate(gradient)

    origin = np.zeros(2 * count + len(signs) * width)
    if l1:
        bounds = [(None, None)] * 2 * count + [(0, None)] * 2 * width
        point = minimize(loss, origin, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-7).x
    else:
        point = _bfgs(loss, _initial_hessian(features, person_periods, marked, l2))
    drift, shift, slopes = unpack(point)
    return Linear(slopes, start + drift + shift)


def _initial_hessian(
    features: np.ndarray, person_periods: Periods, marked: np.ndarray, l2: float | np.ndarray
) -> np.ndarray:
    """The Hessian of `fit_linear`'s loss where its search starts."""
    base = person_periods.base_logits()
    shared = person_periods.exposure * np.exp(base - 2 * softplus(base))
    primary = shared * marked[:, None]
    both, each = np.diag(primary.sum(0)), np.diag(shared.sum(0))
    mixed = np.vstack([shared.T @ features, primary.T @ features])
    scaled = features * np.sqrt(shared.sum(1))[:, None]
    intercepts = np.block([[each, both], [both, both]])
    hessian = np.block([[intercepts, mixed], [mixed.T, scaled.T @ scaled]])
    ridges = np.repeat([_DRIFT_PENALTY, _PRIMARY_PENALTY], len(base))
    return hessian + np.diag(np.append(ridges, np.broadcast_to(l2, features.shape[1]) + 1e-6))


def _bfgs(
    loss: Callable[[np.ndarray], tuple[float, np.ndarray]], initial_hessian: np.ndarray
) -> np.ndarray:
    """BFGS from 0. Starting with the true curvature, it needs a quarter of the steps."""
    inverse, point = np.linalg.inv(initial_hessian), np.zeros(len(initial_hessian))
    value, gradient = loss(point)
    for _ in range(500):
        move = -inverse @ gradient
        if -gradient @ move < _TOLERANCE:
            return point + move
        while (trial := loss(point + move))[0] > value + 1e-4 * gradient @ move:
            move /= 2
        change = trial[1] - gradient
        point, (value, gradient) = point + move, trial
        scaled_change, step_curvature = inverse @ change, move @ change
        stretch = 0.5 + 0.5 * change @ scaled_change / step_curvature
        term = np.outer(move, stretch * move - scaled_change) / step_curvature
        inverse += term + term.T
    raise FloatingPointError("A logistic regression did not converge.")
