"""Weighted measures of prediction, and curves that are small enough to save in a table.

`truth` holds 0 and 1, or class numbers where predictions have one column a class. `weight` has
people on its last axis and may have others before it, so that a whole bootstrap is one call: the
answer then has those axes. A measure that the weights leave undefined is NaN.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

Weight = np.ndarray | None


def auc(truth: np.ndarray, score: np.ndarray, weight: Weight = None) -> np.ndarray:
    """The area under the ROC curve, P(case's score > control's) + P(tie) / 2.

    With one column a class, it is the mean of each class against the rest.
    """
    if score.ndim == 2:
        return np.mean([auc(truth == k, column, weight) for k, column in enumerate(score.T)], 0)
    cases, controls, _ = _by_descending_score(truth, score, weight)
    beaten_by = np.cumsum(cases, axis=-1) - cases / 2
    return _ratio((controls * beaten_by).sum(-1), cases.sum(-1) * controls.sum(-1))


def roc_curve(
    truth: np.ndarray, score: np.ndarray, weight: Weight = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """False and true positive rates of `score >= threshold`, and the thresholds, from infinity."""
    cases, controls, thresholds = _by_descending_score(truth, score, weight)

    def rate(counts: np.ndarray) -> np.ndarray:
        reached = np.cumulative_sum(counts, axis=-1, include_initial=True)
        return _ratio(reached, reached[..., -1:])

    return rate(controls), rate(cases), np.concatenate([[np.inf], thresholds])


def brier(truth: np.ndarray, probability: np.ndarray, weight: Weight = None) -> np.ndarray:
    """Mean squared error of the probabilities; with one column a class, summed over classes."""
    if probability.ndim == 1:
        return weighted_mean((truth - probability) ** 2, weight)
    wanted = truth[:, None] == np.arange(probability.shape[1])
    return weighted_mean(((wanted - probability) ** 2).sum(1), weight)


def accuracy(truth: np.ndarray, predicted: np.ndarray, weight: Weight = None) -> np.ndarray:
    """The proportion of predicted classes that are correct."""
    return weighted_mean(truth == predicted, weight)


def sensitivity(truth: np.ndarray, predicted: np.ndarray, weight: Weight = None) -> np.ndarray:
    """The true positive rate, TP / (TP + FN)."""
    return recall(truth, predicted, 1, weight)


def specificity(truth: np.ndarray, predicted: np.ndarray, weight: Weight = None) -> np.ndarray:
    """The true negative rate, TN / (TN + FP)."""
    return recall(truth, predicted, 0, weight)


def balanced_accuracy(
    truth: np.ndarray, predicted: np.ndarray, weight: Weight = None
) -> np.ndarray:
    """The mean recall of the classes in `truth`."""
    return np.mean([recall(truth, predicted, label, weight) for label in np.unique(truth)], axis=0)


def recall(
    truth: np.ndarray, predicted: np.ndarray, label: int, weight: Weight = None
) -> np.ndarray:
    """The proportion of one class that is predicted to be of that class."""
    return weighted_mean(predicted == label, _or_ones(weight, truth) * (truth == label))


def r_squared(truth: np.ndarray, predicted: np.ndarray, weight: Weight = None) -> np.ndarray:
    """One minus the squared error over the variance. It is negative if the mean does better."""
    squares = weighted_mean((truth - predicted) ** 2, weight)
    return 1 - _ratio(squares, _covariance(truth, truth, weight))


def correlation(truth: np.ndarray, predicted: np.ndarray, weight: Weight = None) -> np.ndarray:
    """Pearson's correlation between the truth and the prediction."""
    spread = _covariance(truth, truth, weight) * _covariance(predicted, predicted, weight)
    return _ratio(_covariance(truth, predicted, weight), np.sqrt(spread.clip(0)))


def weighted_mean(values: np.ndarray, weight: Weight = None) -> np.ndarray:
    """The mean sum(w x) / sum(w), for each row of weights."""
    weight = _or_ones(weight, values)
    return _ratio(weight @ values.astype(float), weight.sum(-1))


def _by_descending_score(
    truth: np.ndarray, score: np.ndarray, weight: Weight
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The weight of cases and of controls at each distinct score, and those scores."""
    order = np.argsort(-score, kind="stable")
    ranked, weights = score[order], _or_ones(weight, truth).take(order, axis=-1)
    cases = weights * (truth[order] == 1)
    controls = weights - cases
    starts = np.flatnonzero(np.concatenate([[True], ranked[1:] != ranked[:-1]]))
    if len(starts) < len(ranked):
        cases, controls = (np.add.reduceat(side, starts, axis=-1) for side in (cases, controls))
    return cases, controls, ranked[starts]


def _covariance(a: np.ndarray, b: np.ndarray, weight: Weight) -> np.ndarray:
    a, b = a - a[0], b - b[0]
    covariance = weighted_mean(a * b, weight) - weighted_mean(a, weight) * weighted_mean(b, weight)
    return np.where(np.abs(covariance) > 1e-12 * np.abs(a * b).max(), covariance, 0)


def _or_ones(weight: Weight, like: np.ndarray) -> np.ndarray:
    return np.ones(len(like)) if weight is None else np.asarray(weight, dtype=float)


def _ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return numerator / np.where(denominator > 0, denominator, np.nan)


def mean_roc(repeats: Iterable[tuple[np.ndarray, np.ndarray, Weight]]) -> pd.DataFrame:
    """The ROC curves of each repeat's (truth, score, weight), averaged on one grid."""
    grid = np.linspace(0, 1, 101)
    rates = [np.interp(grid, *roc_curve(*repeat)[:2]) for repeat in repeats]
    return pd.DataFrame(
        {"false_positive_rate": [0, *grid], "true_positive_rate": [0, *np.mean(rates, axis=0)]}
    )
