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
from alois.prepare.adjustment import Adjustment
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
        return train_default(
            features.scaled, study.balanced_labels, trees=self.trees, seed=self.seed
        ).model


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
    stage = study.stage[np.unique(study.cluster, return_index=True)[1]]
    if options.test_share:
        folds = holdout_folds(stage, test_share=options.test_share, repeats=repeats, seed=seed)
    else:
        count = max(min(options.folds, int(np.bincount(stage).min())), 2)
        folds = person_folds(stage, folds=count, repeats=repeats, seed=seed)
    return [fold.of_members(study.cluster) for fold in folds]


def learn_features(
    study: LabelledSpectra, tolerance: float
) -> tuple[Featuriser, Adjustment, Features]:
    """Learn the features and their batch effects, and return the study's harmonised features."""
    featuriser, features = Featuriser.learn(study.peaks, tolerance)
    stages = study.labels.matrix
    correction = Adjustment.of_batches(features.scaled, study.batches, study.person, stages)
    scaled = correction.apply(features.scaled, study.batches)
    return featuriser, correction, features._replace(scaled=scaled)


def split(study: LabelledSpectra, fold: Fold, tolerance: float) -> FoldData:
    """Divide the study as the fold says, and learn the features from its training people."""
    train, test = study.with_people(fold.train), study.with_people(fold.test)
    featuriser, correction, known = learn_features(train, tolerance)
    new = featuriser.transform(test.peaks)
    new = new._replace(scaled=correction.apply(new.scaled, test.batches))
    return FoldData(train, test, featuriser, known, new)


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
    if study.is_confounded:  # whatever a model learned could be the batch
        probabilities = {name: np.full_like(p, 1 / p.shape[1]) for name, p in probabilities.items()}
    if len(set(study.batch)) > 1:
        probabilities["batch_only"] = from_batch_alone(train.labels, train.batch, test.batch)
    probabilities["coin"] = rng.dirichlet(np.ones(len(study.stages)), len(test.stage))[test.person]
    return probabilities, similarity(new.measured, typical_spectra(train, known.measured))
