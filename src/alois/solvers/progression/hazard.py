"""Discrete-time hazards: follow-up cut into periods, and penalised logistic regression on them."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

OWN_PENALTY = 2.0  # draws the hazards of the real landmark towards those of all landmarks


class Periods(NamedTuple):
    """Rows by periods: the weight of each period, and the weight of the event in it."""

    exposure: np.ndarray
    events: np.ndarray

    def take(self, rows: np.ndarray) -> "Periods":
        return Periods(self.exposure[rows], self.events[rows])

    def base_logits(self) -> np.ndarray:
        """The hazard of each period when nothing is known of a person."""
        hazard = (self.events.sum(0) + 0.1) / (self.exposure.sum(0) + 1)
        return np.log(hazard / (1 - hazard))


class Linear(NamedTuple):
    slopes: np.ndarray
    base: np.ndarray

    def logits(self, features: np.ndarray) -> np.ndarray:
        return (features @ self.slopes)[:, None] + self.base


def periods(outcomes: np.ndarray, edges: np.ndarray) -> Periods:
    """Cut (time, event) at `edges`. Someone lost within a period counts for the part followed."""
    time, event = outcomes[:, :1], outcomes[:, 1:] == 1
    starts = np.concatenate([[0], edges[:-1]])
    events = event & (starts < time) & (time <= edges)
    followed = np.clip((time - starts) / (edges - starts), 0, 1)
    return Periods(np.where(events, 1.0, followed), events.astype(float))


def risk(logits: np.ndarray) -> np.ndarray:
    """The chance of the event by the end of each period, which cannot fall along the last axis."""
    return -np.expm1(-np.cumsum(np.logaddexp(0, logits), axis=-1))


def fit_linear(
    features: np.ndarray,
    cut: Periods,
    *,
    own: np.ndarray | None = None,
    l2: float | np.ndarray = 0.0,
    l1: float = 0.0,
) -> Linear:
    """Minimise log loss + l2 |slopes|^2 / 2 + l1 |slopes|, with an intercept for each period.

    Rows marked `own` get intercepts of their own, and those are the ones returned.
    """
    width, count = features.shape[1], cut.events.shape[1]
    marked = np.zeros(len(features)) if own is None else own.astype(float)
    start = cut.base_logits()
    # With l1, slopes are a rising part less a falling part, which makes the penalty smooth.
    signs = np.array([1.0, -1.0] if l1 else [1.0])

    def unpack(point: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        parts = point[2 * count :].reshape(len(signs), width)
        return point[:count], point[count : 2 * count], signs @ parts

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        drift, shift, slopes = unpack(point)
        logits = (features @ slopes)[:, None] + start + drift + marked[:, None] * shift
        hazard = expit(logits)
        excess = cut.exposure * hazard - cut.events
        value = np.vdot(cut.exposure, np.logaddexp(0, logits)) - np.vdot(cut.events, logits)
        value += (l2 * slopes @ slopes + OWN_PENALTY * shift @ shift + 0.01 * drift @ drift) / 2
        pull = excess.sum(1) @ features + l2 * slopes
        gradient = [
            excess.sum(0) + 0.01 * drift,
            marked @ excess + OWN_PENALTY * shift,
            (np.outer(signs, pull) + l1).ravel(),
        ]
        return value + l1 * point[2 * count :].sum(), np.concatenate(gradient)

    bounds = [(None, None)] * 2 * count + [(0, None)] * 2 * width if l1 else None
    origin = np.zeros(2 * count + len(signs) * width)
    found = minimize(loss, origin, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-7)
    drift, shift, slopes = unpack(found.x)
    return Linear(slopes, start + drift + shift)
