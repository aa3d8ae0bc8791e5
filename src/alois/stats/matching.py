"""Pairing the components of two fits, one to one."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from alois.stats.correlation import unit_columns


def match_components(ours: np.ndarray, theirs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row of `ours`, its partner among the rows of `theirs` and their correlation.

    A row that is left over gets partner 0 and a correlation of 0.
    """
    a, b = (unit_columns(side.T.astype(float), keep_precision=True) for side in (ours, theirs))
    r = a.T @ b
    rows, columns = linear_sum_assignment(r * r, maximize=True)
    partners, correlations = np.zeros(len(ours), int), np.zeros(len(ours))
    partners[rows], correlations[rows] = columns, r[rows, columns]
    return partners, correlations
