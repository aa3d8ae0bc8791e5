"""Empirical Bayes estimates that borrow strength across features, or across batches."""

import numpy as np
from scipy.special import digamma, polygamma, softmax

from alois.stats.meta_analysis import pool

_MIN_FEATURES = 3  # fewer give no prior,
_PRIOR_DEGREES = 10  # and a variance is then drawn towards 1 as if by so many samples
_COMBAT_STEPS = 30  # of a fixed-point iteration that settles in about five
MAX_TRANSLATION = 2.0  # standard errors
_PRIOR_VARIANCES = np.append(0, 4.0 ** np.arange(-1, 7))  # of a true z-score
_NULL_COUNT, _EM_STEPS, _SAMPLED_EFFECTS = 10, 100, 4000  # the first is Stephens's default


def combat(
    counts: np.ndarray, means: np.ndarray, variances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """One batch's level and variance in each feature, shrunk as by ComBat (Johnson et al. 2007).

    The arguments describe the batch's standardised values. Levels have a normal prior, and
    variances an inverse gamma prior, both with moments from all features.

    A level moves at most `MAX_TRANSLATION` standard errors (Efron and Morris 1971). Under ComBat
    alone, a batch that shifts a few features of thousands would keep half of its effect.
    """
    usable = (counts > 1) & (variances > 0)
    if usable.sum() < _MIN_FEATURES:
        degrees = (counts - 1).clip(0)
        return means, (_PRIOR_DEGREES + degrees * variances) / (_PRIOR_DEGREES + degrees)
    prior_mean, prior_variance = means[usable].mean(), means[usable].var(ddof=1)
    typical, dispersion = variances[usable].mean(), variances[usable].var(ddof=1) + 1e-12
    shape = 2 + typical**2 / dispersion
    squares = (counts - 1).clip(0) * variances
    level, variance = means, np.where(usable, variances, typical)
    for _ in range(_COMBAT_STEPS):
        weight = counts * prior_variance / (counts * prior_variance + variance)
        level = prior_mean + weight * (means - prior_mean)
        residual = squares + counts * (means - level) ** 2
        variance = (typical * (shape - 1) + residual / 2) / (shape - 1 + counts / 2)
    limit = MAX_TRANSLATION * np.sqrt(variance / np.maximum(counts, 1e-12))
    return np.clip(level, means - limit, means + limit), variance


def across_features(counts: np.ndarray, means: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """`combat` of each batch. Arguments are batches by features; levels and variances result."""
    return np.stack(list(map(combat, counts, means, variances)), axis=1)


def across_batches(counts: np.ndarray, means: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """The same with batches as random effects, in each feature's level and its log variance.

    A few features give ComBat no useful prior, and small batches would keep their sampling error.
    """
    shrunk = np.array([np.zeros_like(means), np.ones_like(means)])
    for feature, (count, mean, variance) in enumerate(
        zip(counts.T, means.T, variances.T, strict=True)
    ):
        if (known := (count > 1) & (variance > 0)).sum() < 2:
            continue
        half = (count[known] - 1) / 2
        logs = np.log(variance[known] * half) - digamma(half)
        spread = np.exp(_best_predictions(logs, np.sqrt(polygamma(1, half))))
        level = _best_predictions(mean[known], np.sqrt(spread / count[known]))
        shrunk[1, :, feature] = np.average(spread, weights=half)
        shrunk[:, known, feature] = level, spread
    return shrunk


def _best_predictions(estimates: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """The best linear unbiased predictions of the true values, with limited translation."""
    pooled, limit = pool(estimates, errors), MAX_TRANSLATION * errors
    moves = (pooled.value - estimates) * errors**2 / (errors**2 + pooled.tau2)
    return estimates + moves.clip(-limit, limit)


def adaptive_shrinkage(z: np.ndarray) -> np.ndarray:
    """The posterior means of true z-scores, under a fitted mixture of centred normal priors.

    It suits a few strong effects and many weak ones alike, and gives noise zeros (Stephens 2017).
    """
    totals = 1 + _PRIOR_VARIANCES
    likelihood = softmax(-(z[:, None] ** 2 / totals + np.log(totals)) / 2, axis=1)
    sample, prior = likelihood[:: 1 + len(z) // _SAMPLED_EFFECTS], np.ones(len(totals))
    for _ in range(_EM_STEPS):
        prior = prior * (sample.T @ (1 / (sample @ prior)))
        prior[0] += _NULL_COUNT - 1
    # The sample may lack a rare strong effect, which the prior must still allow.
    posterior = likelihood * (prior / prior.sum() + 1 / (len(z) * len(totals)) ** 2)
    return z * (posterior @ (_PRIOR_VARIANCES / totals)) / posterior.sum(axis=1)
