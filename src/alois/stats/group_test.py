"""The Kruskal-Wallis test of many scores at once, with p-values from permuted groups."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from alois.core.parallel.runner import Runner
from alois.stats.clusters import cluster_means, first_rows, is_constant_within
from alois.stats.correlation import unit_columns
from alois.stats.permutations import PermutationScheme, split_rounds
from alois.stats.ranks import centred_ranks
from alois.stats.significance import permutation_p

_ROUNDS_PER_TASK = 1000  # each piece is one task, with a random stream of its own
_TIE_TOLERANCE = 1e-5  # statistics in single precision that differ by less are tied


class GroupTest(NamedTuple):
    """The effect sizes and permutation p-values of `kruskal_wallis_test`, one for each score."""

    effect: np.ndarray  # eta squared of the ranks, H / (n - 1)
    auc: np.ndarray  # groups x scores: each group against the rest
    p: np.ndarray  # adjusted for the family-wise error rate
    p_alone: np.ndarray  # unadjusted
    best_by_chance: np.ndarray  # the largest effect of each shuffle
    exact: bool
    sizes: np.ndarray  # of the groups, in the units that were compared


def kruskal_wallis_test(
    scores: np.ndarray,
    groups: np.ndarray,
    *,
    rounds: int,
    seed: int,
    runner: Runner,
    clusters: np.ndarray | None = None,
) -> GroupTest:
    """The Kruskal-Wallis permutation test of `groups` (codes from 0) on each column of `scores`.

    The scores must have been made without the groups. `p` is adjusted by the step-down maxT method
    (Westfall and Young 1993). Rows of one cluster count as their mean or, if groups differ within
    clusters, are permuted together.
    """
    if clusters is not None and is_constant_within(groups, clusters):
        scores, groups = cluster_means(scores, clusters), groups[first_rows(clusters)]
        clusters = None
    ranks = centred_ranks(scores)
    unit = unit_columns(ranks, keep_precision=True)
    effect = _between_groups(unit, groups[None])[0]
    exact = clusters is None and arrangements(groups) - 1 <= rounds
    if exact:
        labellings = np.array(list(_all_labellings(np.bincount(groups).tolist(), len(groups))))
        null = _between_groups(unit, labellings[(labellings != groups).any(axis=1)])
    else:
        exchange = PermutationScheme(len(groups), clusters=clusters)
        work = partial(_permuted_statistics, unit, groups, exchange, seed)
        pieces = split_rounds(rounds, _ROUNDS_PER_TASK)
        null = np.concatenate(runner.map("Shuffling the groups", work, pieces))
    weakest_first = np.argsort(effect, kind="stable")
    step_down_p = permutation_p(
        effect[weakest_first], np.maximum.accumulate(null[:, weakest_first], 1)
    )
    p = np.empty_like(effect)
    p[weakest_first] = np.maximum.accumulate(step_down_p[::-1])[::-1]
    sizes = np.bincount(groups)
    auc = 0.5 + np.eye(len(sizes))[groups].T @ ranks / (sizes * (len(groups) - sizes))[:, None]
    return GroupTest(effect, auc, p, permutation_p(effect, null), null.max(axis=1), exact, sizes)


def stratified_p(
    ranks: np.ndarray,
    groups: np.ndarray,
    blocks: np.ndarray,
    *,
    rounds: int,
    seed: int,
    runner: Runner,
    label: str,
) -> np.ndarray:
    """The unadjusted p-value of each column of centred ranks, permuting groups within `blocks`.

    Only counts are kept, so that thousands of columns can have many rounds. `rounds` is rounded
    up to whole pieces, and `label` names the work in the progress display.
    """
    rounds = math.ceil(rounds / _ROUNDS_PER_TASK) * _ROUNDS_PER_TASK
    exchange = PermutationScheme(len(groups), blocks)
    work = partial(_count_as_extreme, ranks.astype(np.float32), groups, exchange, seed)
    return np.sum(runner.map(label, work, split_rounds(rounds, _ROUNDS_PER_TASK)), axis=0) / rounds


def arrangements(groups: np.ndarray) -> int:
    """The number of distinct permutations of the labels, n! / (n_1! ... n_k!)."""
    sizes = np.bincount(groups).tolist()
    return math.factorial(len(groups)) // math.prod(map(math.factorial, sizes))


def auc_from_eta_squared(effect: float, cases: int, controls: int) -> float:
    """The AUC (a half or more) that gives this effect between two groups, without ties."""
    return 0.5 + math.sqrt(effect * ((cases + controls) ** 2 - 1) / (12 * cases * controls))


def _between_groups(ranks: np.ndarray, labellings: np.ndarray) -> np.ndarray:
    """Labellings x scores: the sum over groups of (sum of centred ranks)^2 / size.

    This is Kruskal and Wallis's H, up to a factor that no permutation changes.
    """
    sizes = enumerate(np.bincount(labellings[0]).tolist())
    return np.sum([((labellings == group) @ ranks) ** 2 / size for group, size in sizes], axis=0)


def _permuted_statistics(
    ranks: np.ndarray, groups: np.ndarray, exchange: PermutationScheme, seed: int, rounds: range
) -> np.ndarray:
    return _between_groups(ranks, exchange.shuffled(groups.astype(np.int16), rounds, seed))


def _count_as_extreme(
    ranks: np.ndarray, groups: np.ndarray, exchange: PermutationScheme, seed: int, rounds: range
) -> np.ndarray:
    """The number of rounds that reach the observed statistic, which itself counts as round 0."""
    observed = _between_groups(ranks, groups[None])
    null = _permuted_statistics(ranks, groups, exchange, seed, rounds)
    if rounds.start == 0:
        null[0] = observed[0]
    return (null >= observed * (1 - _TIE_TOLERANCE)).sum(axis=0)


def _all_labellings(sizes: list[int], n: int) -> Iterator[np.ndarray]:
    """Every labelling with these group sizes."""
    if len(sizes) == 1:
        yield np.zeros(n, np.int16)
        return
    rests = list(_all_labellings(sizes[:-1], n - sizes[-1]))
    for positions in combinations(range(n), sizes[-1]):
        free = np.ones(n, bool)
        free[list(positions)] = False
        for rest in rests:
            labels = np.full(n, len(sizes) - 1, np.int16)
            labels[free] = rest
            yield labels
