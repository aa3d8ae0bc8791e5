"""Random-effects meta-analysis, as metafor's `rma` does it by default (Viechtbauer 2010)."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import chdtrc


class Pooled(NamedTuple):
    """A pooled estimate, and the heterogeneity of its parts."""

    value: float
    error: float
    tau2: float  # the variance of the true effects
    i2: float  # its share of the variance of a typical estimate
    heterogeneity_p: float  # of Cochran's Q


def pool(estimates: np.ndarray, errors: np.ndarray) -> Pooled:
    """Pool two or more estimates with weights 1 / (error^2 + tau^2), and tau^2 by REML."""
    variances = errors**2

    def criterion(tau2: float) -> float:
        weights = 1 / (variances + tau2)
        left = estimates - np.average(estimates, weights=weights)
        return float(weights @ left**2 - np.log(weights).sum() + np.log(weights.sum()))

    # The likelihood may have two peaks, so a grid finds the higher one first.
    grid = np.r_[
        0, np.geomspace(variances.min() / 1000, 10 * (estimates.var() + variances.min()), 60)
    ]
    best = int(np.argmin(list(map(criterion, grid))))
    bounds = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    tau2 = min(
        0.0,
        minimize_scalar(criterion, bounds=bounds, options={"xatol": 1e-6 * bounds[1]}).x,
        key=criterion,
    )
    fixed, weights, degrees = 1 / variances, 1 / (variances + tau2), len(estimates) - 1
    q = fixed @ (estimates - np.average(estimates, weights=fixed)) ** 2
    typical = degrees * fixed.sum() / (fixed.sum() ** 2 - fixed @ fixed)
    return Pooled(
        np.average(estimates, weights=weights),
        weights.sum() ** -0.5,
        tau2,
        tau2 / (tau2 + typical),
        chdtrc(degrees, q),
    )
