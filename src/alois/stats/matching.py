"""Pairing the components of two fits, one to one."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from alois.stats.correlation import unit_columns


def match_components(
    reference: np.ndarray, candidates: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Pair components by the Hungarian method, maximising the sum of squared correlations.

    It returns the partner in `candidates` of each row of `reference`, and their correlation. A row
    that is left over gets partner 0 and a correlation of 0.
    """
    a, b = (
        unit_columns(side.T.astype(float), keep_precision=True) for side in (reference, candidates)
    )
    r = a.T @ b
    rows, columns = linear_sum_assignment(r * r, maximize=True)
    partners, correlations = np.zeros(len(reference), int), np.zeros(len(reference))
    partners[rows], correlations[rows] = columns, r[rows, columns]
    return partners, correlations
