"""The Bayesian sparse regression, of a number or of each class's indicator."""

import numpy as np

from alois.analyses.prediction.calibration import Calibration
from alois.analyses.prediction.paths import InnerFolds, Regression
from alois.solvers.elastic_net import response
from alois.solvers.sparse_bayes import posterior_mean

_CANDIDATES, _FEWEST_CANDIDATES = 2000, 200  # features, for all outputs together and for each
_FIRST_SLOPE = 3.0  # from a standardised indicator to log odds, before calibration


def sparse_bayes(
    features: np.ndarray, folds: InnerFolds, emphasis: np.ndarray, seed: int
) -> tuple[Regression, np.ndarray]:
    """The calibrated regression; and each fit's coefficients, as fits x outputs x features.

    Least squares on indicators is discriminant analysis, which needs fewer people than logistic
    regression where the features are near normal.
    """
    labels, width = folds.labels, features.shape[1]
    target, first = labels.matrix, int(labels.n_classes == 2)
    count = max(_CANDIDATES // (target.shape[1] - first), _FEWEST_CANDIDATES)
    coefficients = np.zeros((len(folds.weights), target.shape[1], width), np.float32)
    intercepts, held_out = np.zeros(coefficients.shape[:2]), np.zeros(target.shape)
    for fit, inside in enumerate(folds.weights > 0):
        weight = (labels.person_weight * inside).astype(np.float32)
        share = weight / weight.sum()
        centre, centred = share @ features, target - share @ target
        spread = np.sqrt(share @ centred**2).clip(1e-6)
        strengths = np.abs((centred.T * share) @ features) if width > count else None
        for output in range(first, target.shape[1]):
            own = np.arange(width)
            if strengths is not None:
                own = np.sort(np.argpartition(-strengths[output], count)[:count])
            columns = np.ascontiguousarray((features[:, own][inside] - centre[own]).T)
            standard = centred[inside, output] / spread[output]
            coefficients[fit, output, own] = posterior_mean(
                columns, standard, weight[inside], emphasis[own], width, seed
            )
        coefficients[fit] *= _FIRST_SLOPE if labels.n_classes else spread[0]
        intercepts[fit] = -coefficients[fit] @ centre
        held_out[~inside] = features[~inside] @ coefficients[fit].T + intercepts[fit]
    slope, offsets = 1.0, np.zeros(1)
    if labels.n_classes:
        slope, offsets = Calibration.learn(response(held_out), labels)
    held_out = response(slope * held_out + offsets)
    last = Regression(slope * coefficients[-1], slope * intercepts[-1] + offsets, held_out)
    return last, coefficients
