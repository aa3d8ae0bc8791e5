"""The Kruskal-Wallis test of many scores at once, with p-values from permuted groups."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from alois.core.parallel.runner import Runner
from alois.stats.clusters import cluster_means, cluster_sums, first_rows, is_constant_within
from alois.stats.correlation import unit_length
from alois.stats.permutations import PermutationScheme, split_rounds
from alois.stats.rank_variance import Studentised, stratified_ranks, studentise
from alois.stats.regression.estimates import covariate_basis
from alois.stats.significance import permutation_p

_ROUNDS_PER_TASK = 1000  # each piece is one task, with a random stream of its own
_TIE_TOLERANCE = 1e-5  # statistics in single precision that differ by less are tied
_Statistic = Callable[[np.ndarray], np.ndarray]  # from labellings to labellings x scores


class GroupTest(NamedTuple):
    """The effect sizes and permutation p-values of `kruskal_wallis_test`, one for each score."""

    effect: np.ndarray  # eta squared of the ranks, H / (n - 1)
    auc: np.ndarray  # groups x scores: each group against the rest
    p: np.ndarray  # adjusted for the family-wise error rate
    p_alone: np.ndarray  # unadjusted
    best_by_chance: np.ndarray  # the largest effect of each shuffle
    exact: bool
    sizes: np.ndarray  # of the groups, in the units that were compared
    chance_auc: float  # of two groups: the median over shuffles of the best AUC, without ties


class _Comparison(NamedTuple):
    """Scores that are ready to be compared between groups, within blocks."""

    ranks: np.ndarray  # `stratified_ranks`
    design: np.ndarray  # orthonormal columns that span the groups, centred within blocks
    contrasts: np.ndarray  # they turn the groups' sums of ranks into the design's products
    studentised: Studentised

    @classmethod
    def of(
        cls, scores: np.ndarray, groups: np.ndarray, blocks: np.ndarray, clusters: np.ndarray | None
    ) -> "_Comparison":
        ranks, indicators = stratified_ranks(scores, blocks), np.eye(groups.max() + 1)[groups]
        centred = indicators - cluster_means(indicators, blocks)[blocks]
        eigenvalues, eigenvectors = np.linalg.eigh(centred.T @ centred)
        contrasts = eigenvectors[:, eigenvalues > 1e-6] / np.sqrt(eigenvalues[eigenvalues > 1e-6])
        design, basis = centred @ contrasts, covariate_basis(np.eye(blocks.max() + 1)[blocks])
        return cls(ranks, design, contrasts, studentise(ranks, design, basis, clusters, blocks))


def kruskal_wallis_test(
    scores: np.ndarray,
    groups: np.ndarray,
    *,
    rounds: int,
    seed: int,
    runner: Runner,
    clusters: np.ndarray | None = None,
    blocks: np.ndarray | None = None,
) -> GroupTest:
    """The Kruskal-Wallis permutation test of `groups` (codes from 0) on each column of `scores`.

    The scores must have been made without the groups. `p` is adjusted by the step-down maxT method
    (Westfall and Young 1993). Rows of one cluster count as their mean or, if groups or blocks
    differ within clusters, are permuted together. `blocks` numbers each row's batch, within which
    scores are ranked and groups permuted (van Elteren 1960). Where no block holds two groups, p is
    1. A statistic is lowered where the groups' unequal spread raises its variance.
    """
    blocks = np.unique(np.zeros(len(groups)) if blocks is None else blocks, return_inverse=True)[1]
    if clusters is not None and all(is_constant_within(x, clusters) for x in (groups, blocks)):
        first = first_rows(clusters)
        scores, groups, blocks = cluster_means(scores, clusters), groups[first], blocks[first]
        clusters = None
    comparison = _Comparison.of(scores, groups, blocks, clusters)
    between = partial(_between_groups, unit_length(comparison.ranks), comparison.contrasts)
    effect = between(groups[None])[0]
    exact = clusters is None and not blocks.any() and arrangements(groups) - 1 <= rounds
    if exact:
        labellings = np.array(list(_all_labellings(np.bincount(groups).tolist(), len(groups))))
        null = between(labellings[(labellings != groups).any(axis=1)])
    else:
        exchange = PermutationScheme(len(groups), blocks if blocks.any() else None, clusters)
        work = partial(_permuted_statistics, between, groups, exchange, seed)
        pieces = split_rounds(rounds, _ROUNDS_PER_TASK)
        null = np.concatenate(runner.map("Shuffling the groups", work, pieces))
    null_mean = _null_mean(comparison, blocks) if clusters is None else null.mean(axis=0)
    statistic = effect / comparison.studentised.inflation(effect, null_mean)
    weakest_first = np.argsort(statistic, kind="stable")
    step_down_p = permutation_p(
        statistic[weakest_first], np.maximum.accumulate(null[:, weakest_first], 1)
    )
    p = np.empty_like(effect)
    p[weakest_first] = np.maximum.accumulate(step_down_p[::-1])[::-1]
    best_by_chance = null.max(axis=1)
    auc, chance_auc = _aucs(comparison.ranks, groups, blocks, float(np.median(best_by_chance)))
    p_alone, sizes = permutation_p(statistic, null), np.bincount(groups)
    return GroupTest(effect, auc, p, p_alone, best_by_chance, exact, sizes, chance_auc)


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
    """The unadjusted p-value of `kruskal_wallis_test` for each column, within `blocks`.

    Only counts are kept, so that thousands of columns can have many rounds. `rounds` is rounded
    up to whole pieces, and `label` names the work in the progress display.
    """
    rounds = math.ceil(rounds / _ROUNDS_PER_TASK) * _ROUNDS_PER_TASK
    blocks = np.unique(blocks, return_inverse=True)[1]
    comparison = _Comparison.of(ranks, groups, blocks, None)
    unit, contrasts = unit_length(comparison.ranks), comparison.contrasts
    between = partial(_between_groups, unit.astype(np.float32), contrasts.astype(np.float32))
    effect = _between_groups(unit, contrasts, groups[None])[0]
    statistic = effect / comparison.studentised.inflation(effect, _null_mean(comparison, blocks))
    exchange = PermutationScheme(len(groups), blocks)
    work = partial(_count_as_extreme, between, statistic, groups, exchange, seed)
    return np.sum(runner.map(label, work, split_rounds(rounds, _ROUNDS_PER_TASK)), axis=0) / rounds


def arrangements(groups: np.ndarray) -> int:
    """The number of distinct permutations of the labels, n! / (n_1! ... n_k!)."""
    sizes = np.bincount(groups).tolist()
    return math.factorial(len(groups)) // math.prod(map(math.factorial, sizes))


def _between_groups(ranks: np.ndarray, contrasts: np.ndarray, labellings: np.ndarray) -> np.ndarray:
    """Labellings x scores: the ranks' sum of squares between the groups, within blocks.

    With one block this is Kruskal and Wallis's H, up to a factor that no permutation changes.
    """
    total = np.zeros((len(labellings), ranks.shape[1]), ranks.dtype)
    for contrast in contrasts.T:
        total += np.square(contrast[labellings] @ ranks)
    # Rounding must not part a statistic of zero from its ties.
    return total * (total > 1e-12)


def _null_mean(comparison: _Comparison, blocks: np.ndarray) -> np.ndarray:
    """The mean of each score's eta squared over all permutations within blocks."""
    squares = np.bincount(blocks, np.vecdot(comparison.design, comparison.design))
    weights = squares / np.maximum(np.bincount(blocks) - 1, 1)
    return weights[blocks] @ np.square(unit_length(comparison.ranks))


def _aucs(
    ranks: np.ndarray, groups: np.ndarray, blocks: np.ndarray, effect: float
) -> tuple[np.ndarray, float]:
    """Each group's AUCs against the rest, and the first group's for this eta squared without ties.

    An AUC is the mean over blocks, with van Elteren's weights, n_1 n_2 / (n + 1).
    """
    indicators = np.eye(groups.max() + 1)[groups]
    counts, sizes = cluster_sums(indicators, blocks), np.bincount(blocks)
    pairs = counts.T * (sizes - counts.T)
    weights = pairs @ (1 / (sizes + 1))
    weights[weights == 0] = np.inf
    squares = (pairs[0] @ (1 / sizes)) * (sizes * (sizes - 1) / (sizes + 1)).sum() / 12
    chance_auc = min(0.5 + math.sqrt(effect * squares) / weights[0], 1)
    return 0.5 + indicators.T @ ranks / weights[:, None], float(chance_auc)


def _permuted_statistics(
    between: _Statistic, groups: np.ndarray, exchange: PermutationScheme, seed: int, rounds: range
) -> np.ndarray:
    return between(exchange.shuffled(groups.astype(np.int16), rounds, seed))


def _count_as_extreme(
    between: _Statistic,
    observed: np.ndarray,
    groups: np.ndarray,
    exchange: PermutationScheme,
    seed: int,
    rounds: range,
) -> np.ndarray:
    """The number of rounds that reach the observed statistic, which itself counts as round 0."""
    null = _permuted_statistics(between, groups, exchange, seed, rounds)
    if rounds.start == 0:
        null[0] = observed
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
