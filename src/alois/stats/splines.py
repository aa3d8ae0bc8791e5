"""Natural cubic splines, in the truncated power basis (Harrell 2015, section 2.4.5)."""

import numpy as np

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
