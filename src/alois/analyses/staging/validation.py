"""Every model's predictions for people whom it never saw."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from alois.analyses.staging.classifiers.eigenmatrix import EigenmatrixClassifier
from alois.analyses.staging.classifiers.peak_vote import PeakVoteClassifier
from alois.analyses.staging.likeness import likeness, typical_spectra
from alois.analyses.staging.options import StagingOptions
from alois.analyses.staging.preprocessing.features import Features, Featuriser
from alois.analyses.staging.study import LabelledSpectra
from alois.core.parallel.runner import Runner
from alois.stats.validation.folds import Fold, holdout_folds, person_folds
from alois.supervised.baselines import from_batch_alone
from alois.supervised.default_model import train_default


@dataclass(frozen=True)
class Hyperparameters:
    """The settings that a fold needs. Unlike the options, they hold no data to ship to workers."""

    tolerance: float
    neighbours: int
    trees: int
    seed: int

    @classmethod
    def of(cls, options: StagingOptions) -> "Hyperparameters":
        return cls(options.tolerance / 100, options.neighbours, options.trees, options.seed)


class Split(NamedTuple):
    """A fold's two sides, with features that were learned from the training side."""

    train: LabelledSpectra
    test: LabelledSpectra
    featuriser: Featuriser
    known: Features
    new: Features


class HeldOut(NamedTuple):
    """Probabilities by model, as repeats x spectra x stages: NaN where a repeat trained on one."""

    probabilities: dict[str, np.ndarray]
    likeness: np.ndarray  # repeats x spectra


def make_folds(study: LabelledSpectra, options: StagingOptions) -> list[Fold]:
    repeats, seed = options.repeats, options.seed
    if options.test_share:
        return holdout_folds(study.stage, test_share=options.test_share, repeats=repeats, seed=seed)
    folds = min(options.folds, int(study.stage_sizes.min()))
    return person_folds(study.stage, folds=folds, repeats=repeats, seed=seed)


def split(study: LabelledSpectra, fold: Fold, tolerance: float) -> Split:
    train, test = study.with_people(fold.train), study.with_people(fold.test)
    featuriser, known = Featuriser.learn(train.peaks, tolerance)
    return Split(train, test, featuriser, known, featuriser.transform(test.peaks))


def cross_validate(
    study: LabelledSpectra,
    folds: list[Fold],
    tuning: Hyperparameters,
    runner: Runner,
    label: str = "Folds",
) -> HeldOut:
    pieces = runner.map(label, partial(predict_fold, study, tuning), folds)
    shape = (folds[-1].repeat + 1, len(study.peaks), len(study.stages))
    found = HeldOut(
        {name: np.full(shape, np.nan) for name in pieces[0][0]}, np.full(shape[:2], np.nan)
    )
    for fold, (probabilities, alike) in zip(folds, pieces, strict=True):
        tested = fold.repeat, np.isin(study.person, fold.test)
        found.likeness[tested] = alike
        for name, values in probabilities.items():
            found.probabilities[name][tested] = values
    return found


def predict_fold(
    study: LabelledSpectra, tuning: Hyperparameters, fold: Fold
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The test spectra's probabilities by model, and their likeness to the training spectra."""
    train, test, featuriser, known, new = split(study, fold, tuning.tolerance)
    random = np.random.default_rng([tuning.seed, fold.repeat, fold.number])
    seed = int(random.integers(2**32))
    default = train_default(known.scaled, train.labels, trees=tuning.trees, seed=seed).model
    found, labels = default.predict(new.scaled), train.labels.truth
    for name, metric, k in (
        ("ee_knn", "exponential", tuning.neighbours),
        ("manhattan", "manhattan", 1),
    ):
        votes = PeakVoteClassifier(metric, n_neighbors=k, masses=featuriser.grid.mz)
        found[name] = votes.fit(known.heights, labels).predict_proba(new.heights)
    found["eigenmatrix"] = (
        EigenmatrixClassifier().fit(known.scaled, labels).predict_proba(new.scaled)
    )
    if len(set(study.batch)) > 1:
        found["batch_only"] = from_batch_alone(train.labels, train.batch, test.batch)
    found["coin"] = random.dirichlet(np.ones(len(study.stages)), len(test.stage))[test.person]
    return found, likeness(new.measured, typical_spectra(train, known.measured))
