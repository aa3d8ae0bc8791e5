"""What is learned from the out-of-fold predictions of training people: the shares of a blend.

`predictions` is (models, cases) for the chance of outcome 1, or (models, cases, classes).
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from alois.stats.validation.metrics import Weight

_POOL_FLOOR = 1e-4  # no one model has a veto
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


def least_squares_shares(
    truth: np.ndarray, predictions: np.ndarray, weight: np.ndarray, *, prior: float = 5.0
) -> np.ndarray:
    """The same for a number, whose errors are taken as normal. `predictions` has one output."""
    errors = predictions[..., 0] - truth
    products = (errors * weight) @ errors.T

    def loss(logits: np.ndarray) -> float:
        squares = softmax(logits) @ products @ softmax(logits)
        return float(weight.sum() / 2 * np.log(squares + 1e-12) - prior * log_softmax(logits).sum())

    return softmax(minimize(loss, np.zeros(len(errors))).x)


def blend(shares: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    return np.tensordot(shares, predictions, axes=1)


def pool(powers: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """The product of the models' probabilities of classes, each to its power."""
    return softmax(blend(powers, np.log(predictions + _POOL_FLOOR)), axis=-1)


def pool_weights(truth: np.ndarray, predictions: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The powers that give the truth the greatest likelihood, under a log-normal prior that they
    are equal and sum to 1. Unlike a mixture, a product can be surer than any of its models."""
    logs, even = (
        np.log(predictions + _POOL_FLOOR),
        np.full(len(predictions), -np.log(len(predictions))),
    )
    target = truth[:, None] == np.arange(logs.shape[2])

    def loss(at: np.ndarray) -> tuple[float, np.ndarray]:
        found = log_softmax(blend(np.exp(at), logs), axis=1)
        slopes = np.tensordot(logs, (np.exp(found) - target) * weight[:, None])
        value = ((at - even) ** 2).sum() - weight @ found[target]
        return value, 2 * (at - even) + np.exp(at) * slopes

    return np.exp(minimize(loss, even, jac=True, bounds=[(-8, 3)] * len(even)).x)


def _likelihoods(truth: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    if predictions.ndim == 2:
        return np.maximum(np.where(truth == 1, predictions, 1 - predictions), _FLOOR)
    return np.maximum(predictions[:, np.arange(len(truth)), truth], _FLOOR)
