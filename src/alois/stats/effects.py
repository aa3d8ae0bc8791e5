"""The effect sizes of rank tests, and their 95% confidence intervals.

Each interval takes its width from the test's `critical` effect, the least that would be
significant. So it leaves out zero just when p is under 0.05, whatever the covariates and clusters.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import fdtri, ncfdtr

from alois.stats.significance import ALPHA

# The effect size that goes with each kind of covariate.
TWO_GROUPS, GROUPS, NUMBER, SURVIVAL = "rank-biserial r", "eta", "Spearman r", "hazard ratio"
ODDS, SLOPE = "odds ratio", "slope"
Interval = tuple[np.ndarray, np.ndarray]


def auc_interval(auc: np.ndarray, critical: np.ndarray, n: int) -> Interval:
    """Newcombe's score interval for an AUC, which has width even if the groups do not overlap.

    Its variance at t is proportional to t (1 - t) [1 + (n/2 - 1) ((1 - t)/(2 - t) + t/(1 + t))].
    """
    half = n / 2 - 1

    def variance(t: np.ndarray | float) -> np.ndarray | float:
        return t * (1 - t) * (1 + half * ((1 - t) / (2 - t) + t / (1 + t)))

    def half_width(t: np.ndarray) -> np.ndarray:
        return np.asarray((critical - 0.5) * np.sqrt(variance(t) / variance(0.5)))

    return _bisect(lambda t: t + half_width(t) - auc), _bisect(lambda t: t - half_width(t) - auc)


def spearman_interval(rho: np.ndarray, critical: np.ndarray) -> Interval:
    """An interval for Spearman's rho, on Fisher's z scale.

    The variance is proportional to 1 + rho^2 / 2, as in Bonett and Wright.
    """
    centre, half_width = (np.arctanh(np.clip(r, -1 + 1e-12, 1 - 1e-12)) for r in (rho, critical))

    def bound(side: int) -> np.ndarray:
        def excess(t: np.ndarray) -> np.ndarray:
            r = 2 * t - 1
            return np.asarray(np.arctanh(r) - centre - side * half_width * np.sqrt(1 + r**2 / 2))

        return 2 * _bisect(excess) - 1

    return np.minimum(bound(-1), rho), np.maximum(bound(1), rho)


def eta_squared_interval(
    eta_squared: np.ndarray, critical: np.ndarray, n: int, groups: int
) -> Interval:
    """An interval for eta squared, by inverting the noncentral F distribution."""
    between, within = groups - 1, n - groups
    f, critical_f = (
        s / between / (np.maximum(1 - s, 1e-6) / within) for s in (eta_squared, critical)
    )
    efficiency = fdtri(between, within, 1 - ALPHA) / critical_f  # 1 / design effect

    def cdf(t: np.ndarray) -> np.ndarray:
        return np.asarray(ncfdtr(between, within, efficiency * n * t / (1 - t), efficiency * f))

    # Eta squared cannot be below zero, so there the whole 5% goes to one tail, as in the test.
    low = _bisect(lambda t: 1 - ALPHA / 2 * (1 + np.exp(-n * t)) - cdf(t))
    high = _bisect(lambda t: ALPHA / 2 - cdf(t))
    # The estimate is biased upwards, and near zero the interval would not reach it.
    return np.minimum(low, eta_squared), np.maximum(high, eta_squared)


def _bisect(function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Where each of several functions passes zero between 0 and 1, by bisection."""
    point = np.asarray(0.5)
    for step in range(2, 32):
        point = point + np.where(function(point) < 0, 1, -1) / 2**step
    return point.round(8)
