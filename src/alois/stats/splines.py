"""Natural cubic splines, in the truncated power basis (Harrell 2015, section 2.4.5)."""

import numpy as np
from scipy.special import betainc

from alois.stats.correlation import unit_columns
from alois.stats.regression.estimates import covariate_basis, residuals
from alois.stats.significance import ALPHA

MAX_DEGREES = 7  # of freedom; more would follow noise in any cohort
_POOLED = 5  # neighbouring values that a knot averages, so that it is no one person's value


def choose_knots(values: np.ndarray) -> np.ndarray:
    """Knots at even quantiles from 5% to 95%, or none if the values suit only a straight line.

    The degrees of freedom are n^(1/3) - 2, rounded down: 2 from 64 people, and 4 from 216.
    """
    degrees = min(int(np.cbrt(len(values)) + 1e-9) - 2, MAX_DEGREES, len(np.unique(values)) - 1)
    if degrees < 2:
        return np.zeros(0)
    ordered = np.sort(values)
    starts = (np.linspace(0.05, 0.95, degrees + 1) * (len(values) - _POOLED)).round().astype(int)
    knots = np.unique(ordered[starts[:, None] + np.arange(_POOLED)].mean(axis=1).round(2))
    return knots if len(knots) > 2 else knots[:0]


def natural_spline(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """The values, and a curved term for all knots but two. Past the outer knots it is linear."""
    if not len(knots):
        return values[:, None]
    cubes = np.maximum(values[:, None] - knots, 0) ** 3
    slopes = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.c_[values, (slopes[:, :-1] - slopes[:, -1:]) / (knots[-1] - knots[0])]


def is_curved(basis: np.ndarray, responses: np.ndarray) -> bool:
    """Whether a spline fits any response better than a line: F-tests, with Bonferroni's rule."""
    if len(basis) <= basis.shape[1] + 1 or not responses.size:
        return False
    line, unit = covariate_basis(basis[:, :1]), unit_columns(responses)
    curves = covariate_basis(residuals(basis[:, 1:], line))
    curved, straight = (np.square(x.T.astype(np.float32) @ unit).sum(0) for x in (curves, line))
    share = np.max(curved / (1 - straight).clip(1e-4)).clip(0, 1)
    p = betainc((len(basis) - basis.shape[1] - 1) / 2, curves.shape[1] / 2, 1 - float(share))
    return bool(p < ALPHA / unit.shape[1])
