"""The shuffled-label test: do spectra predict the stage of held-out people at all?

Stages are shuffled among people, never among spectra, and the classifier is trained afresh for
every shuffle. Shuffling inside each fold keeps the folds stratified, which makes the test exact.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.linalg import solve
from scipy.stats import rankdata

from alois.analyses.staging.default_model import DefaultModel
from alois.analyses.staging.study import LabelledSpectra
from alois.analyses.staging.validation import Hyperparameters, Split, split
from alois.evaluate.folds import Fold
from alois.options.staging import StagingOptions
from alois.runtime.runner import Runner
from alois.stats.permutations import Exchange
from alois.stats.significance import permutation_p

_ROUNDS_A_PIECE = {"linear": 1000, "default": 20}
_STRONGEST_PEAKS_POWER = 5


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
        size = _ROUNDS_A_PIECE[self.refit]
        spans = [
            range(first, min(first + size, rounds + 1)) for first in range(0, rounds + 1, size)
        ]
        work = partial(_score_fold, replace(self, blocks=blocks))
        pieces = runner.map(label, work, [(fold, span) for fold in folds for span in spans])
        by_fold = np.concatenate(pieces).reshape(len(folds), rounds + 1, -1)
        return by_fold.mean(axis=0).max(axis=1)


def shuffled_stages(stage: np.ndarray, blocks: np.ndarray, rounds: range, seed: int) -> np.ndarray:
    """Rounds x people. The same rounds and seed give the same shuffles on any worker."""
    rng = np.random.default_rng([seed, rounds.start])
    shuffled = stage.astype(np.int8)[Exchange(len(stage), blocks).orders(len(rounds), rng)]
    if rounds.start == 0:
        shuffled[0] = stage
    return shuffled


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
    tests = [
        (among, auc[0], auc[1:].mean(), len(auc) - 1, float(permutation_p(auc[0], auc[1:])))
        for among, auc in aucs.items()
    ]
    rounds = [pd.DataFrame({"among": among, "auc": auc[1:]}) for among, auc in aucs.items()]
    return {
        "shuffle_test": pd.DataFrame(
            tests, columns=["among", "auc", "shuffled_auc", "rounds", "p"]
        ),
        "shuffles": pd.concat(rounds),
    }


def _score_fold(test: ShuffleTest, piece: tuple[Fold, range]) -> np.ndarray:
    """Rounds x classifiers."""
    fold, rounds = piece
    sides = split(test.study, fold, test.tuning.tolerance)
    stages = shuffled_stages(test.study.stage, test.blocks, rounds, test.tuning.seed)
    if test.refit == "linear":
        scores = _linear_scores(sides, stages[:, fold.train])
    else:
        scores = [
            np.array([_default_scores(sides, one[fold.train], test.tuning) for one in stages])
        ]
    return np.column_stack([_mean_auc(stages[:, fold.test], one) for one in scores])


def _linear_scores(sides: Split, stages: np.ndarray) -> list[np.ndarray]:
    """Rounds x test people x stages, from a ridge classifier and one that favours the best peaks.

    The first suits a difference that is spread over many peaks, the second one in a few.
    """
    known, new = sides.train.by_person(sides.known.scaled), sides.test.by_person(sides.new.scaled)
    known, new = known - known.mean(axis=0), new - known.mean(axis=0)
    penalty = known.shape[1] * np.eye(known.shape[1])
    whitened = solve(known.T @ known + penalty, new.T, assume_a="pos")
    contrasts = [(stages == label) @ known for label in range(len(sides.train.stages))]
    return [
        np.stack([contrast @ whitened for contrast in contrasts], axis=-1),
        np.stack([contrast**_STRONGEST_PEAKS_POWER @ new.T for contrast in contrasts], axis=-1),
    ]


def _default_scores(sides: Split, stage: np.ndarray, tuning: Hyperparameters) -> np.ndarray:
    train = replace(sides.train, stage=stage.astype(np.intp))
    model = DefaultModel.fit(train, sides.known.scaled, trees=tuning.trees, seed=tuning.seed)
    return sides.test.by_person(model.probabilities(sides.new.scaled)["default"])


def _mean_auc(stages: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Each round's mean AUC of one stage against the rest, from the sum of its ranks."""
    inside = stages[..., None] == np.arange(scores.shape[-1])
    size = inside.sum(axis=1)
    wins = (rankdata(scores, axis=1) * inside).sum(axis=1) - size * (size + 1) / 2
    return (wins / (size * (stages.shape[1] - size))).mean(axis=1)
