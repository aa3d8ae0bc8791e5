"""Upper tails of the hypergeometric distribution, for many sets at once."""

import numpy as np
from scipy.special import gammaln


def upper_tail(overlap: np.ndarray, set_size: np.ndarray, drawn: int, total: int) -> np.ndarray:
    """The chance of at least `overlap` from a set, when `drawn` of `total` are drawn.

    Sets of one size share a distribution, so each distribution is summed once.
    """
    sizes, which = np.unique(set_size, return_inverse=True)
    mean = sizes[-1] * drawn / total
    # Past this count the terms are too small to change any tail that is asked for.
    last = int(min(drawn, sizes[-1], max(overlap.max(), mean) + 10 * np.sqrt(mean) + 40))
    log_factorial = gammaln(np.arange(total + 1) + 1)

    def log_choose(n: np.ndarray | int, k: np.ndarray | int) -> np.ndarray:
        possible = (np.asarray(k) >= 0) & (np.asarray(k) <= n)
        ways = log_factorial[n] - log_factorial[k] - log_factorial[np.abs(n - k)]
        return np.where(possible, ways, -np.inf)

    inside, counts = sizes[:, None], np.arange(last + 1)
    chances = np.exp(
        log_choose(inside, counts)
        + log_choose(total - inside, drawn - counts)
        - log_choose(total, drawn)
    )
    tails = np.cumsum(chances[:, ::-1], axis=1)[:, ::-1]
    return np.where(overlap == 0, 1.0, np.minimum(tails[which, overlap], 1.0))
