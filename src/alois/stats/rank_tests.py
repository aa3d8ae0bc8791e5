"""One rank test for groups and numbers, with p-values from permutations.

The statistic is the share of the variance of a score's ranks that a design explains, beyond any
covariates. With group indicators as the design it is the Mann-Whitney or Kruskal-Wallis test, and
with ranks it is Spearman's. It is lowered where unequal spread raises its variance.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, chdtri, gammaln

from alois.stats.permutations import PermutationScheme
from alois.stats.rank_variance import stratified_ranks, studentise
from alois.stats.regression.estimates import residuals
from alois.stats.significance import ALPHA, permutation_p

# Sequential stopping (Besag and Clifford 1991): p then has a standard error of 10%.
STOPPING_EXCEEDANCES = 100
FIRST_BATCH = 500  # permutations that every score gets, so that its critical value is estimated
UNTIED_ROUNDS = 10_000  # at most, for a score without ties or clusters
UNRESOLVED_P = 1e-6  # a p-value far below the resolution of that many permutations
_NEARLY_ALL = 0.99  # a few ties or duplicates leave the null distribution as it is
_BATCH_VALUES = 2_000_000  # held in memory at once


class RankTest(NamedTuple):
    """For each score: the partial R-squared of its ranks, the p-value and the critical value."""

    share: np.ndarray
    p: np.ndarray
    critical: np.ndarray  # the share beyond which p is under ALPHA; intervals are built on it


def rank_test(
    scores: np.ndarray,
    design: np.ndarray,
    basis: np.ndarray,
    rounds: int,
    rng: np.random.Generator,
    clusters: np.ndarray | None = None,
) -> RankTest:
    """Test each column of `scores` against `design`, adjusting for the covariates' `basis`.

    `design` and `basis` must be jointly orthonormal.

    The ranks' residuals are permuted and fitted afresh (Freedman and Lane 1983). The chi-squared
    approximation fails when many tied scores meet a rare group. It is used only below the
    resolution of the permutations, where none of them reaches the statistic. Without ties or
    clusters it errs on the safe side there, so such scores need fewer than `rounds`.
    """
    ranks = stratified_ranks(scores)
    studentised = studentise(ranks, design, basis, clusters)
    # Ties take from the variance of ranks.
    untied_variance = (len(ranks) - 1) / (len(ranks) + 1) / 12
    units = len(ranks) if clusters is None else len(np.unique(clusters))
    untied = np.minimum(ranks.var(axis=0) / untied_variance, units / len(ranks)) >= _NEARLY_ALL
    ranks = residuals(ranks, basis)
    length = np.linalg.norm(ranks, axis=0)
    ranks /= np.where(length > 1e-9, length, np.inf)
    r_squared, df = np.square(design.T @ ranks).sum(axis=0), design.shape[1]
    expected = df / (len(ranks) - 1 - basis.shape[1])
    statistic = r_squared / studentised.inflation(r_squared, expected)
    extreme = df * statistic / expected > chdtri(df, UNRESOLVED_P)
    limits = np.minimum(rounds, np.select([~untied, extreme], [rounds, FIRST_BATCH], UNTIED_ROUNDS))
    exchange = PermutationScheme(len(ranks), None, clusters)
    nulls = _permute(ranks, design, basis, r_squared, exchange, limits, rng)
    null_mean = np.array([null.mean() for null in nulls])
    inflation = studentised.inflation(r_squared, expected if clusters is None else null_mean)
    statistic = r_squared / inflation
    p, critical = np.empty((2, len(r_squared)))
    for score, null in enumerate(nulls):
        p[score] = permutation_p(statistic[score] - 1e-12, null)
        critical[score] = np.sort(null)[1 - int(np.ceil(ALPHA * (1 + len(null))))] + 2e-12
    null_mean = np.maximum(null_mean * (clusters is not None), expected)
    approximate = chdtrc(df, df * statistic / null_mean)
    tail_p = np.minimum(p, np.maximum(approximate, _smallest_attainable_p(design)))
    never_exceeded = p <= [1 / (1 + len(null)) for null in nulls]
    return RankTest(r_squared, np.where(never_exceeded, tail_p, p), critical * inflation)


def _permute(
    ranks: np.ndarray,
    design: np.ndarray,
    basis: np.ndarray,
    r_squared: np.ndarray,
    exchange: PermutationScheme,
    limits: np.ndarray,
    rng: np.random.Generator,
) -> list[np.ndarray]:
    full_design, split = np.ascontiguousarray(np.hstack([design, basis])), design.shape[1]
    nulls: list[list[np.ndarray]] = [[] for _ in r_squared]
    exceedances, done = np.zeros(len(r_squared), int), 0
    while True:
        undecided = (exceedances < STOPPING_EXCEEDANCES) | (done < FIRST_BATCH)
        if not len(active := np.flatnonzero((done < limits) & undecided)):
            break
        width = min(full_design.shape[1], len(active))
        batch_limit = _BATCH_VALUES // (len(ranks) * width) + 1
        batch = min(limits[active].max() - done, max(done, FIRST_BATCH), batch_limit)
        orders = exchange.orders(batch, rng)
        # Shuffling either side gives the same null, so the narrower one is shuffled.
        if full_design.shape[1] == width:
            parts = np.square(_shuffled_products(full_design, ranks[:, active], orders))
        else:
            parts = np.square(_shuffled_products(ranks[:, active], full_design, orders)).mT
        null = parts[:, :split].sum(axis=1) / np.maximum(1 - parts[:, split:].sum(axis=1), 1e-12)
        exceedances[active] += (null >= r_squared[active] - 1e-12).sum(axis=0)
        for score, drawn in zip(active, null.T, strict=True):
            nulls[score].append(drawn)
        done += len(orders)
    return [np.concatenate(drawn) for drawn in nulls]


def _shuffled_products(moved: np.ndarray, fixed: np.ndarray, orders: np.ndarray) -> np.ndarray:
    """`moved[order].T @ fixed` for each order. One column at a time makes few, large products."""
    return np.stack([column.take(orders) @ fixed for column in moved.T], axis=1)


def _smallest_attainable_p(design: np.ndarray) -> float:
    """No permutation p-value can be smaller."""
    ties = np.unique(design.round(9) + 0.0, axis=0, return_counts=True)[1]
    return float(np.exp(gammaln(ties + 1).sum() - gammaln(len(design) + 1)))
