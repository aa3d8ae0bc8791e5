"""Differences between groups for many features, by Smyth's (2004) moderated t, as in limma."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import digamma, fdtrc, polygamma

from alois.stats.clusters import cluster_sums
from alois.stats.regression.estimates import (
    Estimates,
    cluster_correction,
    covariate_basis,
    residuals,
)
from alois.stats.significance import ALPHA, benjamini_hochberg

_BLOCK_CELLS = 2_000_000  # held in memory at once
_MIN_DF = 0.5  # with fewer, a contrast rests on one row, whose variance is unknown


def moderated_t_test(
    values: np.ndarray,
    design: np.ndarray,
    contrasts: np.ndarray,
    clusters: np.ndarray | None = None,
    *,
    equal_variances: bool = False,
) -> Estimates:
    """Each feature's contrasts, with the variance (d_0 s_0^2 + d s^2) / (d_0 + d).

    The result is features by contrasts, with NaN where a feature lacks a group. `design` spans the
    intercept, and `contrasts` has a row for each of its columns. Each feature is fitted on the rows
    that have it.

    Two variances are moderated: the residual one, as in limma, and the one that the HC2 sandwich
    implies, which for two groups is Welch's. The test with the larger p-value counts, as limma's
    fails where a small group varies more, and Welch's where a feature is skewed. `equal_variances`
    gives limma's alone. With `clusters`, only their sandwich counts, which keeps the power of
    pairs.
    """
    sandwiches = []
    if clusters is not None:
        for tested in np.linalg.pinv(design).T.dot(contrasts).T:
            others = covariate_basis(residuals(design, covariate_basis(tested[:, None])).round(10))
            sandwiches.append((clusters, *cluster_correction(tested, others, clusters)))
    step = max(1, _BLOCK_CELLS // max(len(values), design.shape[1] ** 2))
    blocks = (values[:, start : start + step] for start in range(0, values.shape[1], step))
    fits = [_least_squares(block, design, contrasts, sandwiches) for block in blocks]
    value, unscaled, *variances = (np.concatenate(part) for part in zip(*fits, strict=True))

    def moderated(variance: np.ndarray, df: np.ndarray, robust: bool) -> Estimates:
        columns = [_squeeze_variances(*pair, robust) for pair in zip(variance.T, df.T, strict=True)]
        variance, df = np.transpose(columns, (1, 2, 0))
        return Estimates(value, np.sqrt(unscaled * variance), df)

    sandwich = moderated(variances[2], variances[3], robust=True)
    if clusters is not None:
        return sandwich
    pooled = moderated(variances[0], variances[1], robust=False)
    is_weaker = (sandwich.p > pooled.p) & (not equal_variances)
    return Estimates(*np.where(is_weaker, sandwich, pooled))


def _least_squares(
    values: np.ndarray,
    design: np.ndarray,
    contrasts: np.ndarray,
    sandwiches: list[tuple[np.ndarray, np.ndarray, float]],
) -> tuple[np.ndarray, ...]:
    observed, width = ~np.isnan(values), design.shape[1]
    filled = np.where(observed, values, 0).astype(float)
    # Features without a gap share one decomposition.
    incomplete = np.flatnonzero(~observed.all(axis=0))
    pattern = np.zeros(values.shape[1], int)
    pattern[incomplete] = 1 + np.arange(len(incomplete))
    masks = np.vstack([np.ones(len(values)), observed.T[incomplete]])
    grams = np.stack([(masks * column) @ design for column in design.T], axis=1)
    eigenvalues, eigenvectors = np.linalg.eigh(grams)
    spanned = eigenvalues > 1e-9 * eigenvalues[:, -1:]
    inverse = (
        eigenvectors * (spanned / np.where(spanned, eigenvalues, 1))[:, None]
    ) @ eigenvectors.mT
    estimable = np.abs(grams @ inverse @ contrasts - contrasts).max(axis=1) < 1e-6
    effects = np.matvec(inverse[pattern], filled.T @ design)
    errors, contrast_weights = (
        (filled - design @ effects.T) * observed,
        (inverse @ contrasts)[pattern],
    )
    unscaled = np.where(estimable[pattern], (contrast_weights * contrasts).sum(axis=1), np.nan)
    residual_df = (observed.sum(axis=0) - spanned.sum(axis=1)[pattern]).astype(float)
    variance = np.square(errors).sum(axis=0) / np.where(residual_df > 0, residual_df, np.nan)
    pooled = [np.tile(part[:, None], contrasts.shape[1]) for part in (variance, residual_df)]
    variance, df = np.empty((2, *unscaled.shape))
    if not sandwiches:
        leverage = sum(design[:, [j]] * (design @ inverse[:, j].T) for j in range(width))
        factors = (masks.T / np.maximum(1 - leverage, 1e-6))[:, pattern]
        for column in range(contrasts.shape[1]):
            weights = np.square(design @ contrast_weights[:, :, column].T)
            corrected = weights * factors
            variance[:, column] = (corrected * errors**2).sum(axis=0) / unscaled[:, column]
            # Satterthwaite's under equal variances: exact for groups, and else a little too few.
            squares = (corrected * weights).sum(axis=0)
            df[:, column] = unscaled[:, column] ** 2 / np.maximum(squares, 1e-300)
        df *= df > _MIN_DF
    for column, (clusters, factors, complete_df) in enumerate(sandwiches):
        sums = cluster_sums(errors * (design @ contrast_weights[:, :, column].T), clusters)
        present = (cluster_sums(observed, clusters) > 0).mean(axis=0)
        # Gaps leave fewer clusters to bear the same fit.
        df[:, column] = np.minimum(complete_df * present, residual_df) * (
            present * len(sums) > width / 2
        )
        variance[:, column] = factors @ np.square(sums) / unscaled[:, column]
    value = np.where(np.isnan(unscaled) | (df <= 0), np.nan, effects @ contrasts)
    return value, unscaled, *pooled, variance, df


def _squeeze_variances(
    variance: np.ndarray, df: np.ndarray, robust: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Posterior variances and their degrees of freedom, under a prior fitted to log moments.

    If `robust`, a variance that is too large to have come from the prior is left as it is, in the
    spirit of Phipson et al. (2016). The few features in which a group varies more are such.
    """
    usable = (df > 0) & np.isfinite(variance)
    if usable.sum() < 3:
        return variance, df
    variances, half_df = variance[usable], df[usable] / 2
    variances = np.maximum(variances, 1e-5 * (np.median(variances) or 1))
    logs = np.log(variances) - digamma(half_df) + np.log(half_df)
    excess = logs.var(ddof=1) - polygamma(1, half_df).mean()
    if excess <= 1e-8:
        prior_df, prior_variance = 2 * half_df.sum(), variances.mean()
        squeezed = np.full_like(variance, prior_variance)
    else:
        prior_df = 2 * np.exp(brentq(lambda t: polygamma(1, np.exp(t)) - excess, -10, 20))
        prior_variance = np.exp(logs.mean() + digamma(prior_df / 2) - np.log(prior_df / 2))
        squeezed = (prior_df * prior_variance + df * variance) / (prior_df + df)
    total_df = np.minimum(prior_df + df, 2 * half_df.sum())
    is_outlier = robust & (
        benjamini_hochberg(fdtrc(df, prior_df, variance / prior_variance)) < ALPHA
    )
    return np.where(is_outlier, variance, squeezed), np.where(is_outlier, df, total_df)
