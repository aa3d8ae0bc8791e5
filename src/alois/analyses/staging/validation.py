"""Every model's predictions for people whom it never saw."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from alois.analyses.staging.classifiers.eigenmatrix import EigenmatrixClassifier
from alois.analyses.staging.classifiers.peak_vote import PeakVoteClassifier
from alois.analyses.staging.options import StagingOptions
from alois.analyses.staging.preprocessing.features import Features, Featuriser
from alois.analyses.staging.similarity import similarity, typical_spectra
from alois.analyses.staging.study import LabelledSpectra
from alois.core.parallel.runner import Runner
from alois.stats.validation.resampling import Fold, holdout_folds, person_folds
from alois.supervised.default_model import DefaultModel, from_batch_alone, train_default
from alois.supervised.scores import stack_repeats


@dataclass(frozen=True)
class Hyperparameters:
    """The settings that a fold needs. Unlike the options, they hold no data to ship to workers."""

    tolerance: float
    neighbours: int
    trees: int
    seed: int

    @classmethod
    def of(cls, options: StagingOptions) -> "Hyperparameters":
        """The settings of these options, with the tolerance as a share and not a percentage."""
        return cls(options.tolerance / 100, options.neighbours, options.trees, options.seed)

    def train(self, features: Features, study: LabelledSpectra) -> DefaultModel:
        """The default model of these spectra."""
        return train_default(features.scaled, study.labels, trees=self.trees, seed=self.seed).model


class FoldData(NamedTuple):
    """A fold's training and test spectra, with features that were learned from the former."""

    train: LabelledSpectra
    test: LabelledSpectra
    featuriser: Featuriser
    train_features: Features
    test_features: Features


class HeldOutPredictions(NamedTuple):
    """Probabilities by model, as repeats x spectra x stages: NaN where a repeat trained on one."""

    probabilities: dict[str, np.ndarray]
    similarity: np.ndarray  # repeats x spectra


def make_folds(study: LabelledSpectra, options: StagingOptions) -> list[Fold]:
    """Folds of people, stratified by stage, or single splits if `--test-share` is given."""
    repeats, seed = options.repeats, options.seed
    if options.test_share:
        return holdout_folds(study.stage, test_share=options.test_share, repeats=repeats, seed=seed)
    folds = min(options.folds, int(study.stage_sizes.min()))
    return person_folds(study.stage, folds=folds, repeats=repeats, seed=seed)


def split(study: LabelledSpectra, fold: Fold, tolerance: float) -> FoldData:
    """Divide the study as the fold says, and learn the features from its training people."""
    train, test = study.with_people(fold.train), study.with_people(fold.test)
    featuriser, train_features = Featuriser.learn(train.peaks, tolerance)
    return FoldData(train, test, featuriser, train_features, featuriser.transform(test.peaks))


def cross_validate(
    study: LabelledSpectra,
    folds: list[Fold],
    hyperparameters: Hyperparameters,
    runner: Runner,
    label: str = "Folds",
) -> HeldOutPredictions:
    """Every model's held-out probabilities over all folds and repeats."""
    pieces = runner.map(label, partial(predict_fold, study, hyperparameters), folds)
    tested = [(fold.repeat, np.isin(study.person, fold.test)) for fold in folds]
    by_name = stack_repeats(tested, [{**models, "similarity": values} for models, values in pieces])
    similarities = by_name.pop("similarity")
    return HeldOutPredictions(by_name, similarities)


def predict_fold(
    study: LabelledSpectra, hyperparameters: Hyperparameters, fold: Fold
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The test spectra's probabilities by model, and their similarity to the training spectra."""
    train, test, featuriser, known, new = split(study, fold, hyperparameters.tolerance)
    rng = np.random.default_rng([hyperparameters.seed, fold.repeat, fold.number])
    default = replace(hyperparameters, seed=int(rng.integers(2**32))).train(known, train)
    probabilities, labels = default.predict(new.scaled), train.labels.truth
    voters = ("ee_knn", "exponential", hyperparameters.neighbours), ("manhattan", "manhattan", 1)
    for name, metric, k in voters:
        votes = PeakVoteClassifier(metric, n_neighbors=k, masses=featuriser.grid.mz)
        probabilities[name] = votes.fit(known.heights, labels).predict_proba(new.heights)
    eigenmatrix = EigenmatrixClassifier().fit(known.scaled, labels)
    probabilities["eigenmatrix"] = eigenmatrix.predict_proba(new.scaled)
    if len(set(study.batch)) > 1:
        probabilities["batch_only"] = from_batch_alone(train.labels, train.batch, test.batch)
    probabilities["coin"] = rng.dirichlet(np.ones(len(study.stages)), len(test.stage))[test.person]
    return probabilities, similarity(new.measured, typical_spectra(train, known.measured))
