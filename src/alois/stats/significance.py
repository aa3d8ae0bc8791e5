"""P-values from permutations and from the hypergeometric distribution, and their correction."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln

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


def hypergeometric_p(
    overlap: np.ndarray, set_size: np.ndarray, drawn: int, total: int
) -> np.ndarray:
    """P(X >= overlap) for X ~ Hypergeometric(total, set_size, drawn), for each set.

    This is Fisher's one-sided exact test. Sets of one size share a distribution, summed once.
    """
    sizes, size_index = np.unique(set_size, return_inverse=True)
    mean = sizes[-1] * drawn / total
    # Past this count the terms are too small to change any tail that is asked for.
    last = int(min(drawn, sizes[-1], max(overlap.max(), mean) + 10 * np.sqrt(mean) + 40))
    log_factorial = gammaln(np.arange(total + 1) + 1)

    def log_choose(n: np.ndarray | int, k: np.ndarray | int) -> np.ndarray:
        possible = (np.asarray(k) >= 0) & (np.asarray(k) <= n)
        ways = log_factorial[n] - log_factorial[k] - log_factorial[np.abs(n - k)]
        return np.where(possible, ways, -np.inf)

    successes, counts = sizes[:, None], np.arange(last + 1)
    pmf = np.exp(
        log_choose(successes, counts)
        + log_choose(total - successes, drawn - counts)
        - log_choose(total, drawn)
    )
    tails = np.cumsum(pmf[:, ::-1], axis=1)[:, ::-1]
    return np.where(overlap == 0, 1.0, np.minimum(tails[size_index, overlap], 1.0))
