"""The shuffled-label test: do spectra predict the stage of held-out people at all?"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from alois.analyses.staging.options import StagingOptions
from alois.analyses.staging.study import LabelledSpectra
from alois.analyses.staging.validation import Hyperparameters, split
from alois.core.parallel.runner import Runner
from alois.stats.clusters import cluster_codes
from alois.stats.permutations import split_rounds
from alois.stats.validation.resampling import Fold
from alois.supervised.schema import AMONG_BATCH, AMONG_EVERYONE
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
    strata = {AMONG_EVERYONE: np.zeros_like(study.stage)}
    if study.batch_strata.any():
        strata[AMONG_BATCH] = study.batch_strata
    aucs = {}
    for among, blocks in strata.items():
        test = ShuffleTest(study, blocks, Hyperparameters.of(options), options.shuffle_test)
        aucs[among] = test.run(folds, options.permutations, runner, f"Shuffling among {among}")
    return shuffle_tables(aucs, "auc")


def _score_fold(test: ShuffleTest, piece: tuple[Fold, range]) -> np.ndarray:
    """One fold's held-out scores, as rounds x classifiers."""
    (fold, rounds), study, hyperparameters = piece, test.study, test.hyperparameters
    train, held_out, _, known, new = split(study, fold, hyperparameters.tolerance)

    def default_scores(stage: np.ndarray) -> np.ndarray:
        model = hyperparameters.train(known, replace(train, stage=stage.astype(np.intp)))
        return held_out.by_person(model.predict(new.scaled)["default"])

    by_person = train.by_person(known.scaled), held_out.by_person(new.scaled)
    refit = default_scores if test.refit == "default" else None
    clusters = cluster_codes(study.cluster)
    truths = permuted_labels(study.stage, test.blocks, rounds, hyperparameters.seed, clusters)
    shuffled = ShuffledFold(fold.train, fold.test, *by_person, len(study.stages), refit)
    return shuffled.agreement(truths)
