"""A last correction of a model's scores, learned from its predictions for held-out people."""

from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from alois.supervised.elastic_net import response
from alois.supervised.labels import Labels

_SLOPE_PRIOR_PEOPLE = 10.0  # the weight of the prior that a number's slope is 1
_MIN_SLOPE = 0.05  # positive, so that calibration keeps the order of the predictions


class Calibration(NamedTuple):
    """Temperature scaling with class offsets, softmax(slope log p + offsets).

    The classes are taken to be of equal size. A standardised number is multiplied by the slope.
    """

    slope: float
    offsets: np.ndarray

    @classmethod
    def learn(cls, held_out: np.ndarray, labels: Labels, *, prior: float = 2.0) -> Self:
        """Fit to held-out predictions. `prior` is the ridge on the log slope and the offsets."""
        scores, target, weight = _scores(held_out), labels.matrix, labels.weight
        if not labels.n_classes:
            squares = weight @ scores[:, 0] ** 2
            shrinkage = _SLOPE_PRIOR_PEOPLE * squares / weight.sum() + 1e-12
            slope = (weight @ (scores * target)[:, 0] + shrinkage) / (squares + shrinkage)
            return cls(max(float(slope), _MIN_SLOPE), np.zeros(1))

        def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            logs = log_softmax(np.exp(parameters[0]) * scores + parameters[1:], axis=1)
            errors = (np.exp(logs) - target) * weight[:, None]
            slope_gradient = np.exp(parameters[0]) * (errors * scores).sum()
            gradient = np.append(slope_gradient, errors.sum(axis=0))
            value = prior * parameters @ parameters - weight @ (logs * target).sum(axis=1)
            return value, gradient + 2 * prior * parameters

        start = np.zeros(1 + labels.n_classes)
        optimum = minimize(loss, start, jac=True, bounds=[(-4, 4)] * len(start)).x
        return cls(float(np.exp(optimum[0])), optimum[1:])

    def apply(self, predictions: np.ndarray) -> np.ndarray:
        """The calibrated predictions."""
        return response(self.slope * _scores(predictions) + self.offsets)


def _scores(predictions: np.ndarray) -> np.ndarray:
    return np.log(predictions.clip(1e-12)) if predictions.shape[1] > 1 else predictions
