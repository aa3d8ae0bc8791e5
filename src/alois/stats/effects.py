"""The effect sizes of rank tests, and their 95% intervals."""

from collections.abc import Callable

import numpy as np
from scipy.special import ncfdtr

# The effect size that goes with each kind of covariate.
TWO_GROUPS, GROUPS, NUMBER, SURVIVAL = "rank-biserial r", "eta", "Spearman r", "hazard ratio"
Z = 1.959964
Interval = tuple[np.ndarray, np.ndarray]


def auc_interval(auc: np.ndarray, first: int, second: int) -> Interval:
    """Newcombe's score interval, which keeps its width when two groups do not overlap."""
    half = (first + second) / 2 - 1

    def spread(t: np.ndarray) -> np.ndarray:
        variance = t * (1 - t) * (1 + half * ((1 - t) / (2 - t) + t / (1 + t))) / (first * second)
        return Z * np.sqrt(variance)

    return _rising_root(lambda t: t + spread(t) - auc), _rising_root(lambda t: t - spread(t) - auc)


def spearman_interval(rho: np.ndarray, n: int) -> Interval:
    """Fisher's transformation, with Bonett and Wright's variance."""
    centre = np.arctanh(np.clip(rho, -1 + 1e-12, 1 - 1e-12))
    spread = Z * np.sqrt((1 + rho**2 / 2) / (n - 3))
    return np.minimum(np.tanh(centre - spread), rho), np.maximum(np.tanh(centre + spread), rho)


def share_interval(share: np.ndarray, n: int, groups: int) -> Interval:
    """For a share of variance between groups, by inverting the noncentral F distribution."""
    between, within = groups - 1, n - groups
    f = share / between / (np.maximum(1 - share, 1e-6) / within)

    def bound(level: float) -> np.ndarray:
        return _rising_root(lambda t: level - ncfdtr(between, within, n * t / (1 - t), f))

    # The estimate is biased upwards, and near zero the interval would not reach it.
    return np.minimum(bound(0.975), share), np.maximum(bound(0.025), share)


def _rising_root(function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Where each of several functions passes zero between 0 and 1, by bisection."""
    point = np.asarray(0.5)
    for step in range(2, 22):
        point = point + np.where(function(point) < 0, 1, -1) / 2**step
    return point.round(5)
