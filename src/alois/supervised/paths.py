"""The search for each regression's penalty, from the strongest down, on held-out people."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from alois.stats.validation.resampling import person_folds
from alois.supervised.elastic_net import ElasticNets, PrincipalAxes, response
from alois.supervised.labels import Labels

INNER_FOLDS = 5  # of the cross-validation that tunes a model within its training set
RIDGE_STEPS = np.geomspace(10, 1e-4, 11)  # times the variance along the first principal axis
SPARSE_STEPS = np.geomspace(0.95, 0.01, 17)  # times the penalty that leaves no feature
RIDGE_IN_SPARSE = 0.5  # so that correlated markers enter together
_STOPPING_LOSS_RATIO = 1.05  # a path stops after two losses in a row this far above the least


@dataclass(frozen=True)
class InnerFolds:
    """A fit for each fold of the training people, and a last one on them all."""

    labels: Labels
    fold: np.ndarray  # by row
    weights: np.ndarray  # fits x rows

    @classmethod
    def of(cls, labels: Labels, seed: int) -> Self:
        """Split the training people into stratified folds."""
        count = min(INNER_FOLDS, labels.n_people)
        fold, weights = np.empty_like(labels.person), np.zeros((count + 1, len(labels.person)))
        for split in person_folds(labels.strata, folds=count, repeats=1, seed=seed):
            inside = np.isin(labels.person, split.train)
            fold[~inside] = split.number
            weights[split.number, inside] = labels.of_rows(inside).weight
        weights[-1] = labels.weight
        return cls(labels, fold, weights)

    def start(self, features: np.ndarray) -> ElasticNets:
        """The intercept-only regressions of these features, one for each fit."""
        return ElasticNets.start(features, self.labels.matrix, self.weights)

    def held_out(self, nets: ElasticNets) -> np.ndarray:
        """Rows x outputs, each from the fit that left the row out."""
        return response(nets.scores[self.fold, :, np.arange(len(self.fold))])


class Regression(NamedTuple):
    """A linear model fitted on all training rows, with its out-of-fold predictions."""

    coefficients: np.ndarray  # outputs x features
    intercepts: np.ndarray
    held_out: np.ndarray


def mean_loss(labels: Labels, predictions: np.ndarray) -> float:
    """Log loss for classes, and squared error for a number."""
    if labels.n_classes:
        losses = -np.log(predictions[np.arange(len(predictions)), labels.truth].clip(1e-6))
    else:
        losses = (predictions[:, 0] - labels.truth) ** 2
    return float(np.average(losses, weights=labels.weight))


def ridge_path(axes: PrincipalAxes, folds: InnerFolds) -> Regression:
    """The ridge regression whose penalty has the least cross-validated loss."""
    nets, search = folds.start(axes.rows), _Search(folds)
    for penalty in axes.largest * RIDGE_STEPS:
        nets.solve_on(np.True_, 0, penalty)
        if search.should_stop(nets):
            break
    return search.best._replace(coefficients=axes.on_features(search.best.coefficients))


def sparse_path(features: np.ndarray, folds: InnerFolds) -> Regression:
    """The elastic net (Zou and Hastie 2005) whose penalty has the least cross-validated loss."""
    nets, search = folds.start(features), _Search(folds)
    gradient = nets.gradient()
    for penalty in gradient.max() * SPARSE_STEPS:
        gradient = nets.solve(penalty, RIDGE_IN_SPARSE * penalty, gradient)
        if search.should_stop(nets):
            break
    return search.best


@dataclass
class _Search:
    folds: InnerFolds
    losses: list[float] = field(default_factory=list)
    best: Regression = field(init=False)

    def should_stop(self, nets: ElasticNets) -> bool:
        """Keeps the fit if it is the best so far. The weakest penalties are the slowest to fit."""
        held_out = self.folds.held_out(nets)
        self.losses.append(mean_loss(self.folds.labels, held_out))
        if np.argmin(self.losses) == len(self.losses) - 1:
            on_everyone = nets.coefficients[-1].copy(), nets.intercepts[-1].copy()
            self.best = Regression(*on_everyone, held_out)
        return min(self.losses[-2:]) > _STOPPING_LOSS_RATIO * min(self.losses)
