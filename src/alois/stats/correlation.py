"""Correlations: their computation, p-values that hold far into the tail, and matching by them."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import betainc, logsumexp, ndtri

from alois.stats.ranks import mid_ranks

_TILTS = np.geomspace(0.004, 8, 48)  # the values of s over which Chernoff's bound is minimised


def unit_columns(values: np.ndarray, *, keep_precision: bool = False) -> np.ndarray:
    """Columns centred and scaled to length one, so that `a.T @ b` holds Pearson's correlations.

    A missing value is imputed with its column's mean, and a constant column becomes zeros.
    The result is in single precision, which halves the memory of a wide view, unless
    `keep_precision` asks for that of `values`.
    """
    dtype = np.result_type(values, 1.0) if keep_precision else np.float32
    observed = ~np.isnan(values)
    centred = np.where(observed, values, 0).astype(dtype, copy=False)
    centred -= centred.sum(axis=0) / np.maximum(observed.sum(axis=0), 1).astype(dtype)
    centred *= observed
    return unit_length(centred, out=centred)


def unit_length(columns: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """Columns scaled to length one, without centring. A column of zeros stays as it is."""
    length = np.linalg.norm(columns, axis=0)
    return np.divide(columns, np.where(length > 0, length, 1), out=out)


def normal_scores(values: np.ndarray) -> np.ndarray:
    """The rank-based inverse normal transform of each column, Phi^-1(rank / (n + 1))."""
    ranks = mid_ranks(values)
    return ndtri(ranks / (np.isfinite(values).sum(axis=0) + 1))


def correlation_t_test_p(r: np.ndarray, degrees_of_freedom: np.ndarray) -> np.ndarray:
    """The two-sided p-value of Pearson's r, from t = r sqrt(df / (1 - r^2)).

    It holds whenever one of the two variables is normal.
    """
    return betainc(np.maximum(degrees_of_freedom, 1) / 2, 0.5, 1 - np.minimum(r**2, 1))


def positive_correlation_p(r: np.ndarray, degrees_of_freedom: np.ndarray | int) -> np.ndarray:
    """The one-sided p-value of the same test, against a correlation of zero or less."""
    half = correlation_t_test_p(r, np.asarray(degrees_of_freedom)) / 2
    return np.where(r > 0, half, 1 - half)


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
