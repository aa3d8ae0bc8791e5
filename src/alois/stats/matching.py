"""Pairing the components of two fits, one to one."""

import numpy as np
from scipy.optimize import linear_sum_assignment


def match_components(ours: np.ndarray, theirs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row of `ours`, its partner among the rows of `theirs` and their correlation.

    A row that is left over gets partner 0 and a correlation of 0.
    """
    r = _unit_rows(ours) @ _unit_rows(theirs).T
    rows, columns = linear_sum_assignment(r * r, maximize=True)
    partners, correlations = np.zeros(len(ours), int), np.zeros(len(ours))
    partners[rows], correlations[rows] = columns, r[rows, columns]
    return partners, correlations


def _unit_rows(matrix: np.ndarray) -> np.ndarray:
    centred = matrix - matrix.mean(axis=1, keepdims=True, dtype=float)
    return centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-300)
