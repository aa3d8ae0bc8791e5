"""The shuffled-label test: do spectra predict the stage of held-out people at all?"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from alois.analyses.staging.options import StagingOptions
from alois.analyses.staging.study import LabelledSpectra
from alois.analyses.staging.validation import FoldData, Hyperparameters, split
from alois.core.parallel.runner import Runner
from alois.stats.permutations import split_rounds
from alois.stats.validation.resampling import Fold
from alois.supervised.default_model import train_default
from alois.supervised.shuffles import ShuffledFold, best_over_folds, permuted_labels, shuffle_tables

_ROUNDS_PER_TASK = {"linear": 1000, "default": 20}  # the default model is far slower to fit


@dataclass(frozen=True)
class ShuffleTest:
    """A permutation test. People swap stages within `blocks`, and round 0 has the true stages."""

    study: LabelledSpectra
    blocks: np.ndarray
    hyperparameters: Hyperparameters
    refit: str

    def run(self, folds: list[Fold], rounds: int, runner: Runner, label: str) -> np.ndarray:
        """The held-out AUC of each round."""
        folds, blocks = [fold for fold in folds if fold.repeat == 0], self.blocks.copy()
        for fold in folds:
            blocks[fold.test] += (1 + fold.number) * (1 + self.blocks.max())
        spans = split_rounds(rounds + 1, _ROUNDS_PER_TASK[self.refit])
        work = partial(_score_fold, replace(self, blocks=blocks))
        pieces = runner.map(label, work, [(fold, span) for fold in folds for span in spans])
        return best_over_folds(np.split(np.concatenate(pieces), len(folds)))


def shuffle_tests(
    study: LabelledSpectra, folds: list[Fold], options: StagingOptions, runner: Runner
) -> dict[str, pd.DataFrame]:
    """The tables of the test among everyone and, if there are batches, of that within them."""
    strata = {"everyone": np.zeros_like(study.stage)}
    if study.batch_strata.any():
        strata["people of one batch"] = study.batch_strata
    aucs = {
        among: ShuffleTest(study, blocks, Hyperparameters.of(options), options.shuffle_test).run(
            folds, options.permutations, runner, f"Shuffling among {among}"
        )
        for among, blocks in strata.items()
    }
    return shuffle_tables(aucs, "auc")


def _score_fold(test: ShuffleTest, piece: tuple[Fold, range]) -> np.ndarray:
    """One fold's held-out scores, as rounds x classifiers."""
    fold, rounds = piece
    fold_data = split(test.study, fold, test.hyperparameters.tolerance)
    train_features, test_features = (
        fold_data.train.by_person(fold_data.train_features.scaled),
        fold_data.test.by_person(fold_data.test_features.scaled),
    )
    refit = (
        partial(_default_scores, fold_data, test.hyperparameters)
        if test.refit == "default"
        else None
    )
    shuffled = ShuffledFold(
        fold.train, fold.test, train_features, test_features, len(test.study.stages), refit
    )
    return shuffled.agreement(
        permuted_labels(test.study.stage, test.blocks, rounds, test.hyperparameters.seed)
    )


def _default_scores(
    fold_data: FoldData, hyperparameters: Hyperparameters, stage: np.ndarray
) -> np.ndarray:
    train = replace(fold_data.train, stage=stage.astype(np.intp))
    model = train_default(
        fold_data.train_features.scaled,
        train.labels,
        trees=hyperparameters.trees,
        seed=hyperparameters.seed,
    ).model
    return fold_data.test.by_person(model.predict(fold_data.test_features.scaled)["default"])
