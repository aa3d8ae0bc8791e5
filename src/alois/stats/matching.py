"""Pairing the components of two fits, one to one."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from alois.stats.correlation import unit_columns


def match_components(ours: np.ndarray, theirs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row of `ours`, its partner among the rows of `theirs` and their correlation.

    A row that is left over gets partner 0 and a correlation of 0.
    """
    r = unit_columns(ours.T.astype(float)).T @ unit_columns(theirs.T.astype(float))
    rows, columns = linear_sum_assignment(r * r, maximize=True)
    partners, correlations = np.zeros(len(ours), int), np.zeros(len(ours))
    partners[rows], correlations[rows] = columns, r[rows, columns]
    return partners, correlations
