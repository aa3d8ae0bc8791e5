"""Choices made from the out-of-fold predictions of training people: a blend, or the best one.

`predictions` is (models, cases) for the chance of outcome 1, or (models, cases, classes).
"""

import numpy as np

from alois.evaluate.metrics import Weight

_FLOOR = 1e-6  # one confident miss must not rule a model out


def blend_shares(
    truth: np.ndarray,
    predictions: np.ndarray,
    weight: Weight = None,
    *,
    prior: float | np.ndarray = 1.0,
) -> np.ndarray:
    """Shares of the models, summing to 1, whose mixture gives the truth the greatest likelihood.

    `prior` counts as that many cases in favour of each model, which steadies a small sample.
    """
    likelihood = _likelihoods(truth, predictions)
    weight = np.ones(len(truth)) if weight is None else weight
    shares = np.full(len(predictions), 1 / len(predictions))
    for _ in range(1000):  # expectation-maximisation; the problem is concave
        credit = shares * (likelihood @ (weight / (shares @ likelihood))) + prior
        shares, before = credit / credit.sum(), shares
        if np.abs(shares - before).max() < 1e-6:
            break
    return shares


def blend(shares: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    return np.tensordot(shares, predictions, axes=1)


def best_model(truth: np.ndarray, predictions: np.ndarray, weight: Weight = None) -> int:
    """The model with the least log loss; the first, among equals."""
    logs = np.log(_likelihoods(truth, predictions))
    return int(np.argmax(np.average(logs, axis=1, weights=weight)))


def _likelihoods(truth: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    if predictions.ndim == 2:
        return np.maximum(np.where(truth == 1, predictions, 1 - predictions), _FLOOR)
    return np.maximum(predictions[:, np.arange(len(truth)), truth], _FLOOR)
