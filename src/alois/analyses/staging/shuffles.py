"""The shuffled-label test: do spectra predict the stage of held-out people at all?"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from alois.analyses.staging.options import StagingOptions
from alois.analyses.staging.study import LabelledSpectra
from alois.analyses.staging.validation import Hyperparameters, Split, split
from alois.core.parallel.runner import Runner
from alois.stats.permutations import split_rounds
from alois.stats.validation.folds import Fold
from alois.supervised.default_model import train_default
from alois.supervised.shuffles import ShuffledFold, best_over_folds, shuffle_tables, shuffled_labels

_ROUNDS_A_PIECE = {"linear": 1000, "default": 20}


@dataclass(frozen=True)
class ShuffleTest:
    """`blocks` gives the people who may swap stages one number. Round 0 has the true stages."""

    study: LabelledSpectra
    blocks: np.ndarray
    tuning: Hyperparameters
    refit: str

    def run(self, folds: list[Fold], rounds: int, runner: Runner, label: str) -> np.ndarray:
        """The held-out AUC of each round."""
        folds, blocks = [fold for fold in folds if fold.repeat == 0], self.blocks.copy()
        for fold in folds:
            blocks[fold.test] += (1 + fold.number) * (1 + self.blocks.max())
        spans = split_rounds(rounds + 1, _ROUNDS_A_PIECE[self.refit])
        work = partial(_score_fold, replace(self, blocks=blocks))
        pieces = runner.map(label, work, [(fold, span) for fold in folds for span in spans])
        return best_over_folds(np.split(np.concatenate(pieces), len(folds)))


def shuffle_tests(
    study: LabelledSpectra, folds: list[Fold], options: StagingOptions, runner: Runner
) -> dict[str, pd.DataFrame]:
    """Among everyone; and, if people differ in batch, so that the batch cannot help."""
    swaps = {"everyone": np.zeros_like(study.stage)}
    if study.batch_pattern.any():
        swaps["people of one batch"] = study.batch_pattern
    aucs = {
        among: ShuffleTest(study, blocks, Hyperparameters.of(options), options.shuffle_test).run(
            folds, options.permutations, runner, f"Shuffling among {among}"
        )
        for among, blocks in swaps.items()
    }
    return shuffle_tables(aucs, "auc")


def _score_fold(test: ShuffleTest, piece: tuple[Fold, range]) -> np.ndarray:
    """Rounds x classifiers."""
    fold, rounds = piece
    sides = split(test.study, fold, test.tuning.tolerance)
    known, new = sides.train.by_person(sides.known.scaled), sides.test.by_person(sides.new.scaled)
    refit = partial(_default_scores, sides, test.tuning) if test.refit == "default" else None
    shuffled = ShuffledFold(fold.train, fold.test, known, new, len(test.study.stages), refit)
    return shuffled.agreement(
        shuffled_labels(test.study.stage, test.blocks, rounds, test.tuning.seed)
    )


def _default_scores(sides: Split, tuning: Hyperparameters, stage: np.ndarray) -> np.ndarray:
    train = replace(sides.train, stage=stage.astype(np.intp))
    model = train_default(
        sides.known.scaled, train.labels, trees=tuning.trees, seed=tuning.seed
    ).model
    return sides.test.by_person(model.predict(sides.new.scaled)["default"])
