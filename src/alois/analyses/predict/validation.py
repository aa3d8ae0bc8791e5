"""Every model's predictions for people whom it never saw, and the same under shuffled labels."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from alois.analyses.predict.inputs import Encoded, Inputs, Recipe
from alois.analyses.predict.model_names import COMBINED, ONLY_VIEW, PANEL_OF_SIZE, WITHOUT_VIEW
from alois.analyses.predict.predictor import (
    Predictor,
    Scale,
    Tuning,
    Views,
    alone_and_without,
    fit_views_model,
)
from alois.analyses.predict.study import YARDSTICK, Study, of_rows
from alois.core.ledger import Ledger
from alois.core.parallel.runner import Runner
from alois.stats.permutations import split_rounds
from alois.stats.validation.folds import Fold
from alois.supervised.baselines import from_batch_alone
from alois.supervised.default_model import train_default
from alois.supervised.labels import Labels, mean_by
from alois.supervised.shuffles import ShuffledFold, shuffled_labels

_ROUNDS_AT_ONCE = 1000


class Shuffling(NamedTuple):
    blocks: dict[str, np.ndarray]  # by test: one number a case, shared by those who may swap
    rounds: int
    refit: str


class FoldResult(NamedTuple):
    rows: np.ndarray  # a mask of the samples that were tested
    predictions: dict[str, np.ndarray]
    panel: pd.DataFrame  # view and feature
    shuffled: dict[str, np.ndarray]  # by test: rounds x models


class _Sides(NamedTuple):
    inputs: Inputs
    known: Encoded
    new: Encoded
    labels: Labels  # of the known side


@dataclass(frozen=True)
class Validation:
    study: Study
    recipe: Recipe
    tuning: Tuning
    shuffling: Shuffling

    def on_folds(self, folds: list[Fold], runner: Runner) -> list[FoldResult]:
        return runner.map("Folds", partial(_on_fold, self), folds)

    def on_batches(self, batches: list[str], runner: Runner) -> list[FoldResult]:
        return runner.map("Holding out batches", partial(_on_batch, self), batches)

    def sides(self, train: np.ndarray, test: np.ndarray) -> _Sides:
        cohort, labels = self.study.cohort, self.study.labels.of_rows(train)
        inputs, known = Inputs.learn(of_rows(cohort, train), labels, self.recipe, Ledger())
        return _Sides(inputs, known, inputs.encode(of_rows(cohort, test), Ledger()), labels)


def outside_batch(study: Study, batch: str) -> np.ndarray:
    """A mask of the samples of those people who have none in this batch."""
    person = study.labels.person
    return ~np.isin(person, person[study.batch == batch])


def gathered(results: list[FoldResult], repeats: list[int]) -> dict[str, np.ndarray]:
    """By model, repeats x samples x outputs."""
    found: dict[str, np.ndarray] = {}
    for repeat, result in zip(repeats, results, strict=True):
        for name, values in result.predictions.items():
            shape = max(repeats) + 1, len(result.rows), values.shape[1]
            found.setdefault(name, np.full(shape, np.nan))[repeat, result.rows] = values
    return found


def _on_fold(validation: Validation, fold: Fold) -> FoldResult:
    study, test = validation.study, np.isin(validation.study.labels.person, fold.test)
    sides = validation.sides(~test, test)
    random = np.random.default_rng([validation.tuning.seed, fold.repeat, fold.number])
    tuning = validation.tuning._replace(seed=int(random.integers(2**31)))
    views = tuple(name for name in sides.known.columns if name != YARDSTICK)
    compared = _compared(views, YARDSTICK in sides.known.columns)
    others = [*compared.values(), *alone_and_without(views)]
    predictor, panels = Predictor.fit(sides.known, sides.labels, tuning, others)
    scale, matrix = predictor.scale, sides.new.matrix
    found = _main_predictions(predictor, sides.new)
    for name, own in compared.items():
        if own in predictor.models:
            found[name] = predictor.predict(sides.new, own)["default"]
    if tuning.modules:
        found["modules"] = _from_modules_alone(predictor, sides, tuning)
    if len(set(study.batch)) > 1:
        known = scale.standardised(sides.labels)
        guessed = from_batch_alone(known, study.batch[~test], study.batch[test])
        found["batch_only"] = scale.restored(guessed)
    found |= {
        PANEL_OF_SIZE.name(n): scale.restored(panel.predict(matrix)) for n, panel in panels.items()
    }
    shuffled = {} if fold.repeat else _shuffled(validation, sides, test, views, tuning)
    chosen = sides.inputs.feature_table.iloc[predictor.panel.columns]
    return FoldResult(test, found, chosen, shuffled)


def _on_batch(validation: Validation, batch: str) -> FoldResult:
    test = validation.study.batch == batch
    sides = validation.sides(outside_batch(validation.study, batch), test)
    views = [name for name in sides.known.columns if name != YARDSTICK]
    others = [] if sides.new.present[views].all(axis=None) else alone_and_without(views)
    predictor = Predictor.fit(sides.known, sides.labels, validation.tuning, others)[0]
    found = _main_predictions(predictor, sides.new)
    chosen = sides.inputs.feature_table.iloc[predictor.panel.columns]
    return FoldResult(test, {name: found[name] for name in ("default", "panel")}, chosen, {})


def _main_predictions(predictor: Predictor, new: Encoded) -> dict[str, np.ndarray]:
    """Someone with no usable view gets the cohort's average: to skip them would flatter."""
    found = {
        name: np.where(np.isnan(values), predictor.scale.mean, values)
        for name, values in predictor.predict(new).items()
    }
    panel = predictor.scale.restored(predictor.panel.predict(new.matrix))
    return {"default": found["default"], "panel": panel} | found


def _compared(views: Views, has_yardstick: bool) -> dict[str, Views]:
    compared = {}
    if has_yardstick:
        compared = {YARDSTICK: (YARDSTICK,), COMBINED: (*views, YARDSTICK)}
    if len(views) > 1:
        compared |= {ONLY_VIEW.name(name): (name,) for name in views}
        compared |= {
            WITHOUT_VIEW.name(name): tuple(v for v in views if v != name) for name in views
        }
    return compared


def _from_modules_alone(predictor: Predictor, sides: _Sides, tuning: Tuning) -> np.ndarray:
    views, projection = predictor.views, predictor.models[predictor.views].projection
    known, new = (side.part(views) @ projection for side in (sides.known, sides.new))
    labels, none = predictor.scale.standardised(sides.labels), np.zeros((0, known.shape[1]))
    model = fit_views_model(known, labels, [known.shape[1]], none, tuning)[0]
    return predictor.scale.restored(model.predict(new)["default"])


def _shuffled(
    validation: Validation, sides: _Sides, test: np.ndarray, views: Views, tuning: Tuning
) -> dict[str, np.ndarray]:
    study, (tests, rounds, refit) = validation.study, validation.shuffling
    first, n_classes = study.first_rows, len(study.stages)
    known, new = (
        mean_by(np.unique(study.case[rows], return_inverse=True)[1], side.part(views))
        for rows, side in ((~test, sides.known), (test, sides.new))
    )
    labels, tested = study.labels.of_rows(first), test[first]
    labels = Scale.learn(labels).standardised(labels)
    training = labels.of_rows(~tested)

    def default_scores(truth: np.ndarray) -> np.ndarray:
        shuffled = replace(training, truth=truth.astype(training.truth.dtype))
        fit = train_default(known, shuffled, trees=tuning.trees, seed=tuning.seed)
        return fit.model.predict(new)["default"]

    fold = ShuffledFold(
        ~tested, tested, known, new, n_classes, default_scores if refit == "default" else None
    )
    clusters, seed = labels.person if study.by_visit else None, validation.tuning.seed
    pieces = split_rounds(rounds + 1, _ROUNDS_AT_ONCE)
    return {
        name: np.vstack(
            [
                fold.agreement(shuffled_labels(labels.truth, blocks, piece, seed, clusters))
                for piece in pieces
            ]
        )
        for name, blocks in tests.items()
    }
