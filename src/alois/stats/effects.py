"""The effect sizes of rank tests, and their 95% intervals.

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


def auc_interval(auc: np.ndarray, critical: np.ndarray, people: int) -> Interval:
    """Newcombe's score interval, which keeps its width when two groups do not overlap."""
    half = people / 2 - 1

    def variance(t: np.ndarray | float) -> np.ndarray | float:
        return t * (1 - t) * (1 + half * ((1 - t) / (2 - t) + t / (1 + t)))

    def spread(t: np.ndarray) -> np.ndarray:
        return np.asarray((critical - 0.5) * np.sqrt(variance(t) / variance(0.5)))

    return _rising_root(lambda t: t + spread(t) - auc), _rising_root(lambda t: t - spread(t) - auc)


def spearman_interval(rho: np.ndarray, critical: np.ndarray) -> Interval:
    """On Fisher's scale, where the variance grows with the effect as in Bonett and Wright."""
    centre, reach = (np.arctanh(np.clip(r, -1 + 1e-12, 1 - 1e-12)) for r in (rho, critical))

    def bound(side: int) -> np.ndarray:
        def beyond(t: np.ndarray) -> np.ndarray:
            r = 2 * t - 1
            return np.asarray(np.arctanh(r) - centre - side * reach * np.sqrt(1 + r**2 / 2))

        return 2 * _rising_root(beyond) - 1

    return np.minimum(bound(-1), rho), np.maximum(bound(1), rho)


def share_interval(share: np.ndarray, critical: np.ndarray, n: int, groups: int) -> Interval:
    """For a share of variance between groups, by inverting the noncentral F distribution."""
    between, within = groups - 1, n - groups
    f, least = (s / between / (np.maximum(1 - s, 1e-6) / within) for s in (share, critical))
    worth = fdtri(between, within, 1 - ALPHA) / least  # of a row, against an independent one

    def below(t: np.ndarray) -> np.ndarray:
        return np.asarray(ncfdtr(between, within, worth * n * t / (1 - t), worth * f))

    # No share lies below zero, so there the whole 5% goes to one tail, as in the test.
    low = _rising_root(lambda t: 1 - ALPHA / 2 * (1 + np.exp(-n * t)) - below(t))
    high = _rising_root(lambda t: ALPHA / 2 - below(t))
    # The estimate is biased upwards, and near zero the interval would not reach it.
    return np.minimum(low, share), np.maximum(high, share)


def _rising_root(function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Where each of several functions passes zero between 0 and 1, by bisection."""
    point = np.asarray(0.5)
    for step in range(2, 32):
        point = point + np.where(function(point) < 0, 1, -1) / 2**step
    return point.round(8)
