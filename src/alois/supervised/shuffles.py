"""The shuffled-label test: quick models that are refitted for every shuffle, and its tables.

Labels are shuffled among people, inside each fold. That keeps the folds stratified, which makes
the test exact.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import solve

from alois.stats.permutations import PermutationScheme
from alois.stats.ranks import centred_ranks
from alois.stats.significance import permutation_p
from alois.supervised.labels import as_outputs
from alois.supervised.schema import SHUFFLE_TEST, SHUFFLES

_BLOCK_CELLS = 4_000_000  # held in memory at once
_BATCH_ROUNDS = 1999  # permutations, so that the least p-value is 0.0005


@dataclass(frozen=True)
class ShuffledFold:
    """One fold of the test. `train` and `test` select cases, whose rows `known` and `new` hold.

    `refit` takes the training cases' labels and returns the test cases' scores. Without it, the
    two models of `linear_scores` are refitted.
    """

    train: np.ndarray
    test: np.ndarray
    known: np.ndarray
    new: np.ndarray
    n_classes: int
    refit: Callable[[np.ndarray], np.ndarray] | None = None

    def agreement(self, truths: np.ndarray) -> np.ndarray:
        """Rounds x models: the held-out `rank_agreement` after a refit to each row of labels."""
        training, held_out = truths[:, self.train], truths[:, self.test]
        if self.refit is None:
            scores = linear_scores(self.known, self.new, training, self.n_classes)
        else:
            scores = [np.array([self.refit(labels) for labels in training])]
        return np.column_stack([rank_agreement(held_out, one, self.n_classes) for one in scores])


def best_over_folds(by_fold: Sequence[np.ndarray]) -> np.ndarray:
    """The test's statistic in each round: the best model's agreement, averaged over folds."""
    return np.mean(by_fold, axis=0).max(axis=1)


def permuted_labels(
    truth: np.ndarray,
    blocks: np.ndarray,
    rounds: range,
    seed: int,
    clusters: np.ndarray | None = None,
) -> np.ndarray:
    """Permuted labels, as rounds by people. Round 0 is the truth, and every worker agrees."""
    compact = truth if truth.dtype.kind == "f" else truth.astype(np.int8)
    shuffled = PermutationScheme(len(truth), blocks, clusters).shuffled(compact, rounds, seed)
    if rounds.start == 0:
        shuffled[0] = truth
    return shuffled


def linear_scores(
    known: np.ndarray, new: np.ndarray, truths: np.ndarray, n_classes: int
) -> list[np.ndarray]:
    """Rounds x new people x outputs, from a ridge and from a model of the strongest features.

    The first suits a difference that is spread over many features, the second one in a few.
    """
    (n, width), centre = known.shape, known.mean(axis=0)
    known, new = (known - centre).astype(np.float32), (new - centre).astype(np.float32)
    outputs = as_outputs(truths, n_classes)[..., n_classes == 2 :]
    targets = (outputs - outputs.mean(axis=1, keepdims=True)).swapaxes(1, 2).reshape(-1, n)
    if width > n:
        smoother = solve(known @ known.T + width * np.eye(n), known @ new.T, assume_a="pos")
    else:
        smoother = known @ solve(known.T @ known + width * np.eye(width), new.T, assume_a="pos")
    strongest, step = np.zeros((len(targets), len(new))), 1 + _BLOCK_CELLS // len(targets)
    for block in (slice(start, start + step) for start in range(0, width, step)):
        contrasts = targets @ known[:, block] / np.float32(np.sqrt(n))
        strongest += (np.square(np.square(contrasts)) * contrasts) @ new[:, block].T  # 5th power
    return [
        scores.reshape(len(truths), -1, len(new)).swapaxes(1, 2)
        for scores in (targets @ smoother, strongest)
    ]


def rank_agreement(truths: np.ndarray, scores: np.ndarray, n_classes: int) -> np.ndarray:
    """For each round: the mean AUC of a class against the rest, or a number's rank correlation.

    Of two classes, the scores of the second are enough.
    """
    ranks = centred_ranks(scores, axis=1)
    if not n_classes:
        true_ranks = centred_ranks(truths, axis=1)
        norms = np.sqrt((true_ranks**2).sum(axis=1) * (ranks[..., 0] ** 2).sum(axis=1))
        return (true_ranks * ranks[..., 0]).sum(axis=1) / norms.clip(1e-12)
    inside = as_outputs(truths, n_classes)[..., -scores.shape[-1] :]
    size = inside.sum(axis=1)
    pairs = (size * (truths.shape[1] - size)).clip(1)
    return 0.5 + ((ranks * inside).sum(axis=1) / pairs).mean(axis=1)


def shuffle_tables(by_test: Mapping[str, np.ndarray], measure: str) -> dict[str, pd.DataFrame]:
    """The tables `shuffle_test` and `shuffles`, from each test's statistic in every round."""
    tests, rounds = [], []
    for among, statistics in by_test.items():
        observed, null = statistics[0], statistics[1:]
        p = float(permutation_p(observed, null))
        tests.append((among, observed, null.mean(), len(null), p))
        rounds.append(pd.DataFrame({"among": among, measure: null}))
    columns = ["among", measure, f"shuffled_{measure}", "rounds", "p"]
    return {
        SHUFFLE_TEST.name: pd.DataFrame(tests, columns=columns),
        SHUFFLES.name: pd.concat(rounds),
    }


def batch_association(
    membership: np.ndarray, truth: np.ndarray, n_classes: int, seed: int
) -> tuple[float, float]:
    """Cramér's V between batch and class, or a number's correlation ratio; and its p-value.

    `membership` is people by batches: a person counts once, shared among their batches.
    """
    truths = permuted_labels(truth, np.zeros(len(truth), int), range(_BATCH_ROUNDS + 1), seed)
    sizes, explained = membership.sum(axis=0), np.zeros(len(truths))
    for label in np.unique(truth) if n_classes else [None]:
        response = truths == label if n_classes else truths
        centred = response - response[0].mean()
        total = response[0].sum() if n_classes else (centred[0] ** 2).sum()
        explained += ((centred @ membership) ** 2 / sizes).sum(axis=1) / total * len(truth)
    largest = len(truth) * max(min(len(sizes), n_classes) - 1, 1)
    # Where everyone was measured in every batch, the statistic is rounding error.
    explained = explained.round(9)
    return float(np.sqrt(explained[0] / largest)), float(permutation_p(explained[0], explained[1:]))
