"""Differences between groups for many features, by Smyth's (2004) moderated t, as in limma."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import digamma, polygamma

from alois.stats.clusters import cluster_sums
from alois.stats.regression.estimates import (
    Estimates,
    cluster_correction,
    covariate_basis,
    residuals,
)

_CELLS = 2_000_000


def moderated_differences(
    values: np.ndarray,
    design: np.ndarray,
    contrasts: np.ndarray,
    clusters: np.ndarray | None = None,
) -> Estimates:
    """Features by contrasts, with NaN where a feature lacks a group.

    `design` spans the intercept, and `contrasts` has a row for each of its columns. Each feature
    is fitted on the rows that have it. With `clusters`, the variance that is moderated is the
    one that their sandwich implies.
    """
    sandwiches = []
    if clusters is not None:
        for tested in np.linalg.pinv(design).T.dot(contrasts).T:
            others = covariate_basis(residuals(design, covariate_basis(tested[:, None])).round(10))
            sandwiches.append((clusters, *cluster_correction(tested, others, clusters)))
    step = max(1, _CELLS // max(len(values), design.shape[1] ** 2))
    blocks = (values[:, start : start + step] for start in range(0, values.shape[1], step))
    fits = [_least_squares(block, design, contrasts, sandwiches) for block in blocks]
    value, unscaled, variance, freedom = (np.concatenate(part) for part in zip(*fits, strict=True))
    for column in range(contrasts.shape[1]):
        variance[:, column], freedom[:, column] = _squeezed(variance[:, column], freedom[:, column])
    return Estimates(value, np.sqrt(unscaled * variance), freedom)


def _least_squares(
    values: np.ndarray,
    design: np.ndarray,
    contrasts: np.ndarray,
    sandwiches: list[tuple[np.ndarray, np.ndarray, float]],
) -> tuple[np.ndarray, ...]:
    known, width = ~np.isnan(values), design.shape[1]
    filled = np.where(known, values, 0).astype(float)
    # Features without a gap share one decomposition.
    gappy = np.flatnonzero(~known.all(axis=0))
    pattern = np.zeros(values.shape[1], int)
    pattern[gappy] = 1 + np.arange(len(gappy))
    masks = np.vstack([np.ones(len(values)), known.T[gappy]])
    grams = np.stack([(masks * column) @ design for column in design.T], axis=1)
    sizes, axes = np.linalg.eigh(grams)
    spanned = sizes > 1e-9 * sizes[:, -1:]
    inverse = (axes * (spanned / np.where(spanned, sizes, 1))[:, None]) @ axes.mT
    estimable = np.abs(grams @ inverse @ contrasts - contrasts).max(axis=1) < 1e-6
    effects = np.matvec(inverse[pattern], filled.T @ design)
    errors, pulls = (filled - design @ effects.T) * known, (inverse @ contrasts)[pattern]
    unscaled = np.where(estimable[pattern], (pulls * contrasts).sum(axis=1), np.nan)
    left = (known.sum(axis=0) - spanned.sum(axis=1)[pattern]).astype(float)
    variance = np.square(errors).sum(axis=0) / np.where(left > 0, left, np.nan)
    variance, freedom = (np.tile(part[:, None], contrasts.shape[1]) for part in (variance, left))
    for column, (clusters, factors, complete) in enumerate(sandwiches):
        sums = cluster_sums(errors * (design @ pulls[:, :, column].T), clusters)
        present = (cluster_sums(known, clusters) > 0).mean(axis=0)
        # Gaps leave fewer clusters to bear the same fit.
        freedom[:, column] = np.minimum(complete * present, left) * (
            present * len(sums) > width / 2
        )
        variance[:, column] = factors @ np.square(sums) / unscaled[:, column]
    value = np.where(np.isnan(unscaled) | (freedom <= 0), np.nan, effects @ contrasts)
    return value, unscaled, variance, freedom


def _squeezed(variance: np.ndarray, freedom: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Posterior variances and their degrees of freedom, under a prior fitted to log moments."""
    usable = (freedom > 0) & np.isfinite(variance)
    if usable.sum() < 3:
        return variance, freedom
    own, half = variance[usable], freedom[usable] / 2
    own = np.maximum(own, 1e-5 * (np.median(own) or 1))
    logs = np.log(own) - digamma(half) + np.log(half)
    excess = logs.var(ddof=1) - polygamma(1, half).mean()
    if excess <= 1e-8:
        return np.full_like(variance, own.mean()), np.full_like(freedom, 2 * half.sum())
    prior = 2 * np.exp(brentq(lambda t: polygamma(1, np.exp(t)) - excess, -10, 20))
    centre = np.exp(logs.mean() + digamma(prior / 2) - np.log(prior / 2))
    squeezed = (prior * centre + freedom * variance) / (prior + freedom)
    return squeezed, np.minimum(prior + freedom, 2 * half.sum())
