"""P-values of a correlation that stay valid far into the tail, where all-pairs correction looks."""

import numpy as np
from scipy.special import betainc, logsumexp, ndtri

from alois.stats.ranks import mid_ranks

_TILTS = np.geomspace(0.004, 8, 48)  # the values of s over which Chernoff's bound is minimised


def normal_scores(values: np.ndarray) -> np.ndarray:
    """The rank-based inverse normal transform of each column, Phi^-1(rank / (n + 1))."""
    ranks = mid_ranks(values)
    return ndtri(ranks / (np.isfinite(values).sum(axis=0) + 1))


def correlation_t_test_p(r: np.ndarray, degrees_of_freedom: np.ndarray) -> np.ndarray:
    """The two-sided p-value of Pearson's r, from t = r sqrt(df / (1 - r^2)).

    It holds whenever one of the two variables is normal.
    """
    return betainc(np.maximum(degrees_of_freedom, 1) / 2, 0.5, 1 - np.minimum(r**2, 1))


def chernoff_bound_p(x: np.ndarray, y: np.ndarray, r: float) -> float:
    """Chernoff's bound on the two-sided p-value of r, for variables of any distribution.

    It is 2 min_s exp(K(s) - s n |r|), where K is the cumulant generating function of the sum of
    standardised products when y is resampled with replacement.

    Two rare mutations that meet in one person have r = 1, which the t-test would take for proof.
    """
    (a, a_counts), (b, b_counts) = _binned(x), _binned(y)
    products = _TILTS[:, None, None] * np.sign(r) * np.outer(a, b)
    cumulant = logsumexp(products, axis=2, b=b_counts / len(y)) @ a_counts
    return float(min(1, 2 * np.exp((cumulant - _TILTS * len(x) * abs(r)).min())))


def _binned(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Standardised values pooled into narrow bins, so that the cost does not grow with people."""
    z = (values - values.mean()) / values.std()
    _, which, counts = np.unique(np.round(z * 8), return_inverse=True, return_counts=True)
    return np.bincount(which, z) / counts, counts
