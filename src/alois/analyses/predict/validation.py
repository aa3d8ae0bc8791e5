"""Every model's predictions for people whom it never saw, and the same under shuffled labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from alois.analyses.predict.inputs import Encoded, InputOptions, Inputs
from alois.analyses.predict.model_names import COMBINED, ONLY_VIEW, PANEL_OF_SIZE, WITHOUT_VIEW
from alois.analyses.predict.predictor import (
    Hyperparameters,
    Predictor,
    Scale,
    Views,
    fit_views_model,
    view_subsets,
)
from alois.analyses.predict.study import YARDSTICK, Study, of_rows
from alois.core.ledger import Ledger
from alois.stats.permutations import split_rounds
from alois.stats.validation.resampling import Fold
from alois.supervised.default_model import from_batch_alone, train_default
from alois.supervised.labels import Labels, mean_by
from alois.supervised.scores import BATCH_ONLY
from alois.supervised.shuffles import ShuffledFold, permuted_labels

_ROUNDS_AT_ONCE = 1000  # permutations that are held in memory, and share a random stream


class Shuffling(NamedTuple):
    """The design of the shuffled-label tests."""

    blocks: dict[str, np.ndarray]  # by test: one number a case, shared by those who may swap
    rounds: int
    refit: str


class FoldResult(NamedTuple):
    """What one held-out fold or batch gives."""

    rows: np.ndarray  # a mask of the samples that were tested
    predictions: dict[str, np.ndarray]
    panel: pd.DataFrame  # view and feature
    shuffled: dict[str, np.ndarray]  # by test: rounds x models


class _Split(NamedTuple):
    inputs: Inputs
    known: Encoded
    new: Encoded
    labels: Labels  # of the known side


@dataclass(frozen=True)
class Validation:
    """Everything that a worker needs to refit the whole procedure on part of the cohort."""

    study: Study
    input_options: InputOptions
    hyperparameters: Hyperparameters
    shuffling: Shuffling

    def split(self, train: np.ndarray, test: np.ndarray) -> _Split:
        """Learn the preprocessing on the training rows, and encode both sets."""
        cohort, design, labels = self.study.training(train)
        inputs, known = Inputs.learn(cohort, design, labels, self.input_options, Ledger())
        new = inputs.encode(of_rows(self.study.cohort, test), Ledger())
        return _Split(inputs, known, new, labels)


def outside_batches(study: Study, batches: Sequence[str]) -> np.ndarray:
    """A mask of the samples of those people who have none in these batches."""
    person = study.labels.person
    return ~np.isin(person, person[np.isin(study.batch, batches)])


def on_fold(validation: Validation, fold: Fold) -> FoldResult:
    """Train every model without a fold, and predict it."""
    study, test = validation.study, np.isin(validation.study.labels.person, fold.test)
    split = validation.split(~test, test)
    rng = np.random.default_rng([validation.hyperparameters.seed, fold.repeat, fold.number])
    hyperparameters = validation.hyperparameters._replace(seed=int(rng.integers(2**31)))
    views = tuple(name for name in split.known.columns if name != YARDSTICK)
    compared = _compared(views, YARDSTICK in split.known.columns)
    others = [*compared.values(), *view_subsets(views)]
    predictor, panels, _ = Predictor.fit(split.known, split.labels, hyperparameters, others)
    scale, matrix = predictor.scale, split.new.matrix
    by_model = _main_predictions(predictor, split.new)
    for name, subset in compared.items():
        if subset in predictor.models:
            by_model[name] = predictor.predict(split.new, subset)["default"]
    if hyperparameters.modules:
        by_model["modules"] = _from_modules_alone(predictor, split, hyperparameters)
    if len(set(study.batch)) > 1:
        by_model[BATCH_ONLY] = _from_batch_alone(study, test)
    for size, panel in panels.items():
        by_model[PANEL_OF_SIZE.name(size)] = scale.restored(panel.predict(matrix))
    shuffled = {} if fold.repeat else _shuffled(validation, split, test, views, hyperparameters)
    chosen = split.inputs.feature_table.iloc[predictor.panel.columns]
    return FoldResult(test, by_model, chosen, shuffled)


def on_batches(validation: Validation, batches: Sequence[str]) -> FoldResult:
    """Train the default model and the panel without some batches, and predict those."""
    test = np.isin(validation.study.batch, batches)
    split = validation.split(outside_batches(validation.study, batches), test)
    views = [name for name in split.known.columns if name != YARDSTICK]
    others = [] if split.new.present[views].all(axis=None) else view_subsets(views)
    predictor = Predictor.fit(split.known, split.labels, validation.hyperparameters, others)[0]
    by_model = _main_predictions(predictor, split.new)
    chosen = split.inputs.feature_table.iloc[predictor.panel.columns]
    return FoldResult(test, {name: by_model[name] for name in ("default", "panel")}, chosen, {})


def _main_predictions(predictor: Predictor, new: Encoded) -> dict[str, np.ndarray]:
    """Someone with no usable view gets the cohort's average: to skip them would flatter."""
    by_model = {
        name: np.where(np.isnan(values), predictor.scale.mean, values)
        for name, values in predictor.predict(new).items()
    }
    panel = predictor.scale.restored(predictor.panel.predict(new.matrix))
    return {"default": by_model["default"], "panel": panel} | by_model


def _compared(views: Views, has_yardstick: bool) -> dict[str, Views]:
    compared = {}
    if has_yardstick:
        compared = {YARDSTICK: (YARDSTICK,), COMBINED: (*views, YARDSTICK)}
    if len(views) > 1:
        compared |= {ONLY_VIEW.name(name): (name,) for name in views}
        for name in views:
            compared[WITHOUT_VIEW.name(name)] = tuple(v for v in views if v != name)
    return compared


def _from_batch_alone(study: Study, test: np.ndarray) -> np.ndarray:
    labels = study.labels.of_rows(~test)
    scale = Scale.learn(labels)
    known = scale.standardised(labels)
    return scale.restored(from_batch_alone(known, study.batch[~test], study.batch[test]))


def _from_modules_alone(
    predictor: Predictor, split: _Split, hyperparameters: Hyperparameters
) -> np.ndarray:
    views, projection = predictor.views, predictor.models[predictor.views].projection
    known, new = (side.part(views) @ projection for side in (split.known, split.new))
    labels = Scale.learn(split.labels).standardised(split.labels)
    none = np.zeros((0, known.shape[1]))
    model = fit_views_model(known, labels, [known.shape[1]], none, hyperparameters)[0]
    return predictor.scale.restored(model.predict(new)["default"])


def _shuffled(
    validation: Validation,
    split: _Split,
    test: np.ndarray,
    views: Views,
    hyperparameters: Hyperparameters,
) -> dict[str, np.ndarray]:
    study, (tests, rounds, refit) = validation.study, validation.shuffling
    first, n_classes = study.first_rows, len(study.stages)
    known, new = (
        mean_by(np.unique(study.case[rows], return_inverse=True)[1], side.part(views))
        for rows, side in ((~test, split.known), (test, split.new))
    )
    labels, tested = study.labels.of_rows(first), test[first]
    labels = Scale.learn(labels).standardised(labels)
    training = labels.of_rows(~tested)

    def default_scores(truth: np.ndarray) -> np.ndarray:
        shuffled = replace(training, truth=truth.astype(training.truth.dtype))
        fit = train_default(known, shuffled, trees=hyperparameters.trees, seed=hyperparameters.seed)
        return fit.model.predict(new)["default"]

    refitted = default_scores if refit == "default" else None
    fold = ShuffledFold(~tested, tested, known, new, n_classes, refitted)
    clusters, seed = labels.person if study.by_visit else None, validation.hyperparameters.seed
    pieces, agreements = split_rounds(rounds + 1, _ROUNDS_AT_ONCE), {}
    for name, blocks in tests.items():
        truths = (permuted_labels(labels.truth, blocks, piece, seed, clusters) for piece in pieces)
        agreements[name] = np.vstack([*map(fold.agreement, truths)])
    return agreements
