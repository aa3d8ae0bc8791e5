"""Stacking: the weights of a blend of models, learned from out-of-fold predictions.

`predictions` is (models, cases) for the probability of outcome 1, or (models, cases, classes).
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from alois.stats.validation.metrics import Weight

_POOL_FLOOR = 1e-4  # no one model has a veto
_FLOOR = 1e-6  # one confident miss must not rule a model out


def mixture_weights(
    truth: np.ndarray,
    predictions: np.ndarray,
    weight: Weight = None,
    *,
    prior: float | np.ndarray = 1.0,
) -> np.ndarray:
    """The weights, summing to 1, that maximise the likelihood of the mixture sum_m w_m p_m.

    `prior` counts as that many cases in favour of each model, which steadies a small sample.
    """
    likelihood = _likelihoods(truth, predictions)
    weight = np.ones(len(truth)) if weight is None else weight
    shares = np.full(len(predictions), 1 / len(predictions))
    for _ in range(1000):  # expectation-maximisation; the problem is concave
        responsibility = shares * (likelihood @ (weight / (shares @ likelihood))) + prior
        shares, previous = responsibility / responsibility.sum(), shares
        if np.abs(shares - previous).max() < 1e-6:
            break
    return shares


def least_squares_shares(
    truth: np.ndarray, predictions: np.ndarray, weight: np.ndarray, *, prior: float = 5.0
) -> np.ndarray:
    """The weights, summing to 1, that minimise the blend's squared error for a number.

    Errors are taken as normal, and `prior` is as in `mixture_weights`.
    """
    errors = predictions[..., 0] - truth
    products = (errors * weight) @ errors.T

    def loss(logits: np.ndarray) -> float:
        squares = softmax(logits) @ products @ softmax(logits)
        return float(weight.sum() / 2 * np.log(squares + 1e-12) - prior * log_softmax(logits).sum())

    return softmax(minimize(loss, np.zeros(len(errors))).x)


def blend(shares: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """The weighted sum of the models' predictions: a linear opinion pool."""
    return np.tensordot(shares, predictions, axes=1)


def pool(powers: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """The logarithmic opinion pool, proportional to the product over models of p_m^power_m."""
    return softmax(blend(powers, np.log(predictions + _POOL_FLOOR)), axis=-1)


def pool_weights(truth: np.ndarray, predictions: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The maximum a posteriori powers of `pool`, under a log-normal prior centred on 1 / models."""
    logs = np.log(predictions + _POOL_FLOOR)
    prior_mean = np.full(len(predictions), -np.log(len(predictions)))
    target = truth[:, None] == np.arange(logs.shape[2])

    def loss(log_powers: np.ndarray) -> tuple[float, np.ndarray]:
        log_pooled = log_softmax(blend(np.exp(log_powers), logs), axis=1)
        gradient = np.tensordot(logs, (np.exp(log_pooled) - target) * weight[:, None])
        value = ((log_powers - prior_mean) ** 2).sum() - weight @ log_pooled[target]
        return value, 2 * (log_powers - prior_mean) + np.exp(log_powers) * gradient

    return np.exp(minimize(loss, prior_mean, jac=True, bounds=[(-8, 3)] * len(prior_mean)).x)


def _likelihoods(truth: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    if predictions.ndim == 2:
        return np.maximum(np.where(truth == 1, predictions, 1 - predictions), _FLOOR)
    return np.maximum(predictions[:, np.arange(len(truth)), truth], _FLOOR)
