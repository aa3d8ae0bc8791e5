"""P-values from permutations, and their correction."""

import numpy as np
from numpy.typing import ArrayLike

ALPHA = 0.05  # the level at which every analysis calls a result significant


def benjamini_hochberg(p: ArrayLike) -> np.ndarray:
    """Q-values of one family of tests. A NaN stays NaN and does not count as a test."""
    values = np.asarray(p, dtype=float)
    tested = ~np.isnan(values)
    order = np.argsort(values[tested])
    scaled = values[tested][order] * len(order) / np.arange(1, len(order) + 1)
    corrected = np.empty(len(order))
    corrected[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    q = np.full(values.shape, np.nan)
    q[tested] = corrected
    return q


def permutation_p(observed: ArrayLike, null: ArrayLike) -> np.ndarray:
    """(1 + rounds at least as large) / (1 + rounds), with rounds along the first axis of `null`."""
    seen, rounds = np.asarray(observed, dtype=float), np.asarray(null, dtype=float)
    # A tie that rounding split would otherwise make the p-value too small.
    reached = rounds >= seen - 1e-9 * np.abs(seen)
    return np.where(np.isnan(seen), np.nan, (1 + reached.sum(axis=0)) / (1 + len(rounds)))
