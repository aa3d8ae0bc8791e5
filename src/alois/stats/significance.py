"""P-values from permutations, and their correction."""

import numpy as np
from numpy.typing import ArrayLike

ALPHA = 0.05  # the level at which every analysis calls a result significant


def benjamini_hochberg(p: ArrayLike) -> np.ndarray:
    """The q-values q_(i) = min over j >= i of m p_(j) / j (Benjamini and Hochberg 1995).

    A NaN stays NaN and does not count as a test.
    """
    values = np.asarray(p, dtype=float)
    descending = np.argsort(values, axis=None)[: (~np.isnan(values)).sum()][::-1]
    scaled = values.flat[descending].clip(0, 1) * (
        len(descending) / np.arange(len(descending), 0, -1)
    )
    q = np.full(values.shape, np.nan)
    q.flat[descending] = np.minimum.accumulate(scaled)
    return q


def permutation_p(observed: ArrayLike, null: ArrayLike) -> np.ndarray:
    """The p-value (1 + #{null >= observed}) / (1 + B), for B permutations along the first axis."""
    statistic, permuted = np.asarray(observed, dtype=float), np.asarray(null, dtype=float)
    # A tie that rounding split would otherwise make the p-value too small.
    exceeds = permuted >= statistic - 1e-9 * np.abs(statistic)
    return np.where(np.isnan(statistic), np.nan, (1 + exceeds.sum(axis=0)) / (1 + len(permuted)))
