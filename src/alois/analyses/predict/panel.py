"""The marker panel: the fewest features that do about as well as all of them."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr, ndtri

from alois.stats.validation import metrics
from alois.supervised.calibration import Calibration
from alois.supervised.default_model import Training
from alois.supervised.elastic_net import response
from alois.supervised.labels import Labels
from alois.supervised.paths import InnerFolds
from alois.supervised.sparse_bayes import forward_selection

SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 30, 50)  # about evenly spaced on a log scale
_MAX_LOSS = 0.01  # the AUC or R-squared that a panel may lose against the full model
_RELATIVE_LOSS = 0.1  # near a perfect score, it may lose only this fraction of 1 - score
_MIN_LOSS = 0.002  # a loss that is always allowed
_PRIOR_PEOPLE = 20.0  # the ridge of a refit, shared among the classes


class MarkerPanel(NamedTuple):
    """A regression on a few columns of the matrix."""

    columns: np.ndarray
    coefficients: np.ndarray  # outputs x columns
    intercepts: np.ndarray

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        """The class probabilities or the standardised number of each row."""
        return response(matrix[:, self.columns] @ self.coefficients.T + self.intercepts)


class SizeChoice(NamedTuple):
    """The AUC or R-squared, within the training set, of the full model and of each size."""

    full: float
    scores: dict[int, float]

    @property
    def size(self) -> int:
        """The smallest size that does about as well as the full model, or else the largest."""
        least = self.full - allowed_loss(self.full)
        return next((n for n, score in self.scores.items() if score >= least), max(self.scores))


def allowed_loss(full_score: float) -> float:
    """How far a panel may fall short of the full model."""
    return float(np.clip(_RELATIVE_LOSS * (1 - full_score), _MIN_LOSS, _MAX_LOSS))


def panel_sizes(n_features: int, max_size: int) -> list[int]:
    """The panel sizes to try, which include `max_size` and do not exceed the features."""
    return sorted({min(size, n_features) for size in (*SIZES, max_size)})


def fit_panels(
    matrix: np.ndarray, training: Training, sizes: list[int], max_size: int
) -> tuple[dict[int, MarkerPanel], SizeChoice]:
    """A panel of each size, and the size that held-out training people choose.

    Each inner fold selects for itself, so the choice is not flattered by the selection.
    """
    folds, labels = training.folds, training.folds.labels
    fits = [
        _Projection.of(matrix, weights > 0, effects, max(sizes))
        for weights, effects in zip(folds.weights, training.effects, strict=True)
    ]
    full_score, panels, scores = _auc_or_r_squared(training.held_out, labels), {}, {}
    for size in sizes:
        fold_panels = [fit.panel(size) for fit in fits]
        fold_panels = _refitted(matrix, folds, fold_panels) if labels.n_classes > 2 else fold_panels
        held_out = np.empty(labels.matrix.shape)
        for number, panel in enumerate(fold_panels[:-1]):
            held_out[folds.fold == number] = panel.predict(matrix)[folds.fold == number]
        (slope, offsets), last = Calibration.learn(held_out, labels), fold_panels[-1]
        panels[size] = MarkerPanel(
            last.columns, slope * last.coefficients, slope * last.intercepts + offsets
        )
        if size <= max_size:
            # A small panel is often lucky on a few people, so its share of the signal counts too.
            share = fits[-1].explained(size)
            implied = (
                ndtr(ndtri(full_score) * np.sqrt(share)) if labels.n_classes else full_score * share
            )
            scores[size] = min(_auc_or_r_squared(held_out, labels), implied)
    return panels, SizeChoice(full_score, scores)


class _Projection(NamedTuple):
    """The features that best reproduce the Bayesian regression's scores (Piironen et al. 2020).

    Those scores hold far less noise than the label, and of two alike markers only one is taken.
    """

    order: np.ndarray
    centre: np.ndarray
    gram: np.ndarray
    moments: np.ndarray  # features x outputs
    squares: float  # of the scores

    @classmethod
    def of(cls, matrix: np.ndarray, rows: np.ndarray, effects: np.ndarray, count: int) -> Self:
        candidates = np.argsort(-np.abs(effects).sum(axis=0), kind="stable")
        candidates = candidates[: count * max(len(effects) - 1, 1) * 2]
        features, scores = matrix[:, candidates][rows], (matrix @ effects.T)[rows].astype(float)
        centre, scores = features.mean(axis=0), scores - scores.mean(axis=0)
        order = forward_selection(features - centre, scores, count)
        chosen = (features - centre)[:, order].astype(float)
        gram = chosen.T @ chosen + np.eye(len(order))
        return cls(candidates[order], centre[order], gram, chosen.T @ scores, (scores**2).sum())

    def panel(self, size: int) -> MarkerPanel:
        coefficients = np.linalg.solve(self.gram[:size, :size], self.moments[:size]).T
        return MarkerPanel(self.order[:size], coefficients, -coefficients @ self.centre[:size])

    def explained(self, size: int) -> float:
        reproduced = (self.panel(size).coefficients.T * self.moments[:size]).sum()
        return float(reproduced / max(self.squares, 1e-30))


def _refitted(
    matrix: np.ndarray, folds: InnerFolds, panels: list[MarkerPanel]
) -> list[MarkerPanel]:
    """By logistic regression: least squares never calls a class that lies between two others."""
    union = np.unique(np.concatenate([one.columns for one in panels]))
    nets = folds.start(matrix[:, union])
    active = np.array([np.isin(union, one.columns) for one in panels])[:, None]
    nets.solve_on(active, 0, _PRIOR_PEOPLE / folds.labels.n_people / folds.labels.n_classes)
    return [
        MarkerPanel(one.columns, weights[:, np.searchsorted(union, one.columns)], intercepts)
        for one, weights, intercepts in zip(panels, nets.coefficients, nets.intercepts, strict=True)
    ]


def _auc_or_r_squared(held_out: np.ndarray, labels: Labels) -> float:
    if labels.n_classes:
        return float(metrics.auc(labels.truth, held_out, labels.weight))
    return float(metrics.r_squared(labels.truth, held_out[:, 0], labels.weight))
