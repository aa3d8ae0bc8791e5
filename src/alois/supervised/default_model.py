"""The `default` model: a blend of dense and sparse linear models and a forest.

A number must come standardised. Classes are weighted equally, and so are their probabilities.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from alois.stats.validation.blending import blend, least_squares_shares, pool, pool_weights
from alois.supervised.discriminant import shrunken_discriminant, sparse_bayes
from alois.supervised.elastic_net import PrincipalAxes, response
from alois.supervised.forest import Forest, grow_forest
from alois.supervised.labels import Labels
from alois.supervised.paths import InnerFolds, ridge_path, sparse_path

PARTS = ("logistic", "sparse_logistic", "sparse_bayes", "discriminant", "forest")
REGRESSION_PARTS = ("linear", "sparse_linear", "sparse_bayes", "forest")


@dataclass(frozen=True)
class DefaultModel:
    """The fitted learners and their weights. The fields' names are those of saved arrays."""

    coefficients: np.ndarray  # outputs x regressions x features
    intercepts: np.ndarray
    forest: Forest
    sharpness: float  # the power that calibrates the forest's vote shares
    shares: np.ndarray
    pooled: bool  # whether the shares are powers of the probabilities, and not weights of a mean

    def predict(self, scaled: np.ndarray) -> dict[str, np.ndarray]:
        """The predictions (rows by outputs) of the blend and of each learner, by name."""
        scores = self.coefficients @ scaled.T + self.intercepts[..., None]
        votes = _sharpen(self.forest.predict(scaled), self.sharpness)
        parts = np.array([*response(scores, 0).transpose(1, 2, 0), votes])
        names: tuple[str, ...] = PARTS if len(scores) > 1 else REGRESSION_PARTS
        names = (*names[: len(parts) - 1], names[-1])  # a model of format 1 has two regressions
        return {"default": self.blended(parts), **dict(zip(names, parts, strict=True))}

    def blended(self, parts: np.ndarray) -> np.ndarray:
        """Combine the learners' predictions, which lie along the first axis."""
        return (pool if self.pooled else blend)(self.shares, parts)


class Training(NamedTuple):
    """A model, and what its training learned on the way."""

    model: DefaultModel
    held_out: np.ndarray  # the blend's prediction for each training row, made without its person
    folds: InnerFolds
    effects: np.ndarray  # of the Bayesian regression: fits x outputs x features


def train_default(
    scaled: np.ndarray, labels: Labels, *, trees: int, seed: int, emphasis: np.ndarray | None = None
) -> Training:
    """Fit the learners, choosing penalties, calibration and weights by inner cross-validation.

    `emphasis` is each feature's prior weight in all but the elastic net.
    """
    scaled = np.asfortranarray(scaled, np.float32)
    emphasis = np.ones(scaled.shape[1], np.float32) if emphasis is None else emphasis
    folds = InnerFolds.of(labels, seed)
    bayes, effects = sparse_bayes(scaled, folds, emphasis, seed)
    axes = PrincipalAxes.of(scaled, emphasis)
    linear = [ridge_path(axes, folds), sparse_path(scaled, folds), bayes]
    if labels.n_classes:
        linear.append(shrunken_discriminant(axes, folds, scaled.shape[1]))
    forest, out_of_bag = grow_forest(scaled, labels, emphasis, n_trees=trees, seed=seed)
    sharpness = _calibrate(labels, out_of_bag) if labels.n_classes else 1.0
    votes = _sharpen(out_of_bag, sharpness)
    held_out = np.array([*(learner.held_out for learner in linear), votes])
    fit_weights = pool_weights if labels.n_classes else least_squares_shares
    shares = fit_weights(labels.truth, held_out, labels.weight)
    model = DefaultModel(
        np.stack([learner.coefficients for learner in linear], axis=1),
        np.stack([learner.intercepts for learner in linear], axis=1),
        forest,
        sharpness,
        shares,
        pooled=bool(labels.n_classes),
    )
    return Training(model, model.blended(held_out), folds, effects)


def _sharpen(shares: np.ndarray, power: float) -> np.ndarray:
    return softmax(power * np.log(shares + 0.01), axis=1) if shares.shape[1] > 1 else shares


def _calibrate(labels: Labels, shares: np.ndarray) -> float:
    """The power with the least log loss, under a mild prior for 1."""

    def loss(log_power: float) -> float:
        likelihood = _sharpen(shares, np.exp(log_power))[np.arange(len(shares)), labels.truth]
        return float(log_power**2 - labels.weight @ np.log(likelihood))

    return float(np.exp(minimize_scalar(loss, bounds=(-3, 3), method="bounded").x))


def from_batch_alone(labels: Labels, batch: np.ndarray, new_batch: np.ndarray) -> np.ndarray:
    """Predict each new row by its batch's class proportions, or its batch's mean of a number.

    Each class has a pseudocount of one half. A number must be centred, and is shrunk towards zero.
    """
    batches, number = np.unique(np.append(batch, new_batch), return_inverse=True)
    seen, wanted = np.split(number, [len(batch)])
    start = 0.5 if labels.n_classes else 0.0
    totals = np.full((len(batches), max(labels.n_classes, 1)), start)
    np.add.at(totals, seen, labels.matrix * labels.weight[:, None])
    people = np.bincount(seen, labels.weight, len(batches)) + 0.5 * totals.shape[1]
    return totals[wanted] / people[wanted, None]
