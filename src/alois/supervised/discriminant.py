"""Two kinds of discriminant analysis: a dense one, and a sparse one that serves a number too."""

import numpy as np
from scipy.linalg import solve

from alois.supervised.calibration import Calibration
from alois.supervised.elastic_net import PrincipalAxes, response
from alois.supervised.labels import Labels
from alois.supervised.paths import InnerFolds, Regression, mean_loss
from alois.supervised.sparse_bayes import posterior_mean

# Features kept by marginal screening: over all outputs, and at least for each.
_SCREENED, _MIN_SCREENED = 2000, 200
_INITIAL_SLOPE = 3.0  # from a standardised indicator to log odds, before calibration
_SHRINKAGES = (0.3, 1.0, 3.0, 10.0)  # times a feature's variance, and more where they are many


def shrunken_discriminant(axes: PrincipalAxes, folds: InnerFolds, width: int) -> Regression:
    """Linear discriminant analysis, with a ridge on the covariance within classes.

    It draws its borders from everyone, where logistic regression of classes that hardly overlap
    draws them from the few people nearest.
    """
    labels, rows = folds.labels, axes.rows.astype(float)
    unit = (rows**2).sum() / len(rows) / width * np.sqrt(max(1, width / labels.n_people))
    scores = np.zeros((len(_SHRINKAGES), *labels.matrix.shape))
    for inside in folds.weights > 0:
        weight = labels.person_weight * inside
        members = labels.matrix.T * weight
        means = members @ rows / members.sum(axis=1, keepdims=True).clip(1e-12)
        residuals = (rows - means[labels.truth]) * np.sqrt(weight / weight.sum())[:, None]
        within, centre, fits = residuals.T @ residuals, means.mean(axis=0), []
        for held_out, shrinkage in zip(scores, _SHRINKAGES, strict=True):
            ridge = shrinkage * unit * np.eye(len(within))
            weights = solve(within + ridge, (means - centre).T, assume_a="pos").T
            intercepts = -(weights * (means + centre)).sum(axis=1) / 2
            held_out[~inside] = rows[~inside] @ weights.T + intercepts
            fits.append((weights, intercepts))
    candidates = []
    for (weights, intercepts), held_out in zip(fits, scores, strict=True):  # the fit on everyone
        scale = max((held_out - held_out.mean(axis=1, keepdims=True)).std(), 1e-12)
        candidates.append(
            _calibrated(weights / scale, intercepts / scale, held_out / scale, labels)
        )
    best = min(candidates, key=lambda fit: mean_loss(labels, fit.held_out))
    return best._replace(coefficients=axes.on_features(best.coefficients))


def sparse_bayes(
    features: np.ndarray, folds: InnerFolds, emphasis: np.ndarray, seed: int
) -> tuple[Regression, np.ndarray]:
    """Fit the spike-and-slab regression in each inner fold and on everyone.

    It returns the calibrated regression, and each fit's coefficients, as fits x outputs x features.
    Least squares on indicators is discriminant analysis, which needs fewer people than logistic
    regression where the features are near normal.
    """
    labels, width = folds.labels, features.shape[1]
    target, first = labels.matrix, int(labels.n_classes == 2)
    count = max(_SCREENED // (target.shape[1] - first), _MIN_SCREENED)
    coefficients = np.zeros((len(folds.weights), target.shape[1], width), np.float32)
    intercepts, held_out = np.zeros(coefficients.shape[:2]), np.zeros(target.shape)
    for fit, inside in enumerate(folds.weights > 0):
        weight = (labels.person_weight * inside).astype(np.float32)
        share = weight / weight.sum()
        centre, centred = share @ features, target - share @ target
        scale = np.sqrt(share @ centred**2).clip(1e-6)
        covariances = np.abs((centred.T * share) @ features) if width > count else None
        for output in range(first, target.shape[1]):
            screened = np.arange(width)
            if covariances is not None:
                screened = np.sort(np.argpartition(-covariances[output], count)[:count])
            columns = np.ascontiguousarray((features[:, screened][inside] - centre[screened]).T)
            standard = centred[inside, output] / scale[output]
            coefficients[fit, output, screened] = posterior_mean(
                columns, standard, weight[inside], emphasis[screened], width, seed
            )
        coefficients[fit] *= _INITIAL_SLOPE if labels.n_classes else scale[0]
        intercepts[fit] = -coefficients[fit] @ centre
        held_out[~inside] = features[~inside] @ coefficients[fit].T + intercepts[fit]
    return _calibrated(coefficients[-1], intercepts[-1], held_out, labels), coefficients


def _calibrated(
    coefficients: np.ndarray, intercepts: np.ndarray, scores: np.ndarray, labels: Labels
) -> Regression:
    """Least squares gives no probabilities of its own. `scores` are those of held-out people."""
    if not labels.n_classes:
        return Regression(coefficients, intercepts, scores)
    slope, offsets = Calibration.learn(response(scores), labels)
    held_out = response(slope * scores + offsets)
    return Regression(slope * coefficients, slope * intercepts + offsets, held_out)
