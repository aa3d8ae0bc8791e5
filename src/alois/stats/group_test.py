"""Which of many scores differ between groups, allowing for the search among them."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from alois.core.parallel.runner import Runner
from alois.stats.clusters import cluster_means, first_rows, is_constant_within
from alois.stats.correlation import unit_columns
from alois.stats.permutations import Exchange
from alois.stats.ranks import mid_ranks
from alois.stats.significance import permutation_p

_ROUNDS_A_PIECE = 1000


class GroupTest(NamedTuple):
    effect: np.ndarray  # the share of each score's rank variance that lies between the groups
    auc: np.ndarray  # groups x scores: each group against the rest
    p: np.ndarray  # allows for having looked at every score
    p_alone: np.ndarray  # as if this score had been named beforehand
    best_by_chance: np.ndarray  # the largest effect of each shuffle
    exact: bool
    sizes: np.ndarray  # of the groups, in the units that were compared


def compare_groups(
    scores: np.ndarray,
    groups: np.ndarray,
    *,
    rounds: int,
    seed: int,
    runner: Runner,
    clusters: np.ndarray | None = None,
) -> GroupTest:
    """Permute `groups` (codes from 0) against scores (people x k) that were made without them.

    The statistic is that of Kruskal and Wallis, which for two groups is the two-sided AUC. `p`
    comes from Westfall and Young's step-down maximum, so it bounds the chance of any false claim.
    Rows of one cluster count as their mean or, if groups differ within clusters, move together.
    """
    if clusters is not None and is_constant_within(groups, clusters):
        scores, groups = cluster_means(scores, clusters), groups[first_rows(clusters)]
        clusters = None
    ranks = mid_ranks(scores) - (len(scores) + 1) / 2
    unit = unit_columns(ranks, keep_precision=True)
    effect = _effects(unit, groups[None])[0]
    exact = clusters is None and arrangements(groups) - 1 <= rounds
    if exact:
        every = np.array(list(_arrange(np.bincount(groups).tolist(), len(groups))))
        null = _effects(unit, every[(every != groups).any(axis=1)])
    else:
        firsts = range(0, rounds, _ROUNDS_A_PIECE)
        pieces = [(first, min(_ROUNDS_A_PIECE, rounds - first)) for first in firsts]
        work = partial(_shuffled_effects, unit, groups, clusters, seed)
        null = np.concatenate(runner.map("Shuffling the groups", work, pieces))
    weakest_first = np.argsort(effect, kind="stable")
    stepped = permutation_p(effect[weakest_first], np.maximum.accumulate(null[:, weakest_first], 1))
    p = np.empty_like(effect)
    p[weakest_first] = np.maximum.accumulate(stepped[::-1])[::-1]
    sizes = np.bincount(groups)
    auc = 0.5 + np.eye(len(sizes))[groups].T @ ranks / (sizes * (len(groups) - sizes))[:, None]
    return GroupTest(effect, auc, p, permutation_p(effect, null), null.max(axis=1), exact, sizes)


def arrangements(groups: np.ndarray) -> int:
    """The number of distinct ways to deal out these labels."""
    sizes = np.bincount(groups).tolist()
    return math.factorial(len(groups)) // math.prod(map(math.factorial, sizes))


def auc_of_effect(effect: float, cases: int, controls: int) -> float:
    """The AUC (a half or more) that gives this effect between two groups, without ties."""
    return 0.5 + math.sqrt(effect * ((cases + controls) ** 2 - 1) / (12 * cases * controls))


def _effects(unit: np.ndarray, labellings: np.ndarray) -> np.ndarray:
    sizes = np.bincount(labellings[0])
    between = [((labellings == group) @ unit) ** 2 / size for group, size in enumerate(sizes)]
    return np.sum(between, axis=0)


def _shuffled_effects(
    unit: np.ndarray,
    groups: np.ndarray,
    clusters: np.ndarray | None,
    seed: int,
    piece: tuple[int, int],
) -> np.ndarray:
    first, count = piece
    orders = Exchange(len(groups), None, clusters).orders(
        count, np.random.default_rng([seed, first])
    )
    return _effects(unit, groups.astype(np.int16)[orders])


def _arrange(sizes: list[int], people: int) -> Iterator[np.ndarray]:
    """Every labelling with these group sizes."""
    if len(sizes) == 1:
        yield np.zeros(people, np.int16)
        return
    rests = list(_arrange(sizes[:-1], people - sizes[-1]))
    for places in combinations(range(people), sizes[-1]):
        free = np.ones(people, bool)
        free[list(places)] = False
        for rest in rests:
            labels = np.full(people, len(sizes) - 1, np.int16)
            labels[free] = rest
            yield labels
