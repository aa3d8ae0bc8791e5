"""A last correction of a model's scores, learned from its predictions for held-out people."""

from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from alois.supervised.elastic_net import response
from alois.supervised.labels import Labels

_PEOPLE_FOR_A_SLOPE_OF_ONE = 10.0
_LEAST_SLOPE = 0.05


class Calibration(NamedTuple):
    """Of log probabilities, for classes of equal size; or of a standardised number."""

    slope: float
    offsets: np.ndarray

    @classmethod
    def learn(cls, held_out: np.ndarray, labels: Labels, *, prior: float = 2.0) -> Self:
        """`prior` weighs the squares of the log slope and the offsets."""
        scores, target, weight = _scores(held_out), labels.matrix, labels.weight
        if not labels.n_classes:
            squares = weight @ scores[:, 0] ** 2
            pull = _PEOPLE_FOR_A_SLOPE_OF_ONE * squares / weight.sum() + 1e-12
            slope = (weight @ (scores * target)[:, 0] + pull) / (squares + pull)
            return cls(max(float(slope), _LEAST_SLOPE), np.zeros(1))

        def loss(at: np.ndarray) -> tuple[float, np.ndarray]:
            logs = log_softmax(np.exp(at[0]) * scores + at[1:], axis=1)
            errors = (np.exp(logs) - target) * weight[:, None]
            gradient = np.append(np.exp(at[0]) * (errors * scores).sum(), errors.sum(axis=0))
            value = prior * at @ at - weight @ (logs * target).sum(axis=1)
            return value, gradient + 2 * prior * at

        start = np.zeros(1 + labels.n_classes)
        found = minimize(loss, start, jac=True, bounds=[(-4, 4)] * len(start)).x
        return cls(float(np.exp(found[0])), found[1:])

    def apply(self, predictions: np.ndarray) -> np.ndarray:
        return response(self.slope * _scores(predictions) + self.offsets)


def _scores(predictions: np.ndarray) -> np.ndarray:
    return np.log(predictions.clip(1e-12)) if predictions.shape[1] > 1 else predictions
