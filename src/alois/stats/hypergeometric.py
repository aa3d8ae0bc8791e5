"""Upper tails of the hypergeometric distribution, for many sets at once."""

import numpy as np
from scipy.special import gammaln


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
