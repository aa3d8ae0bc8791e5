"""One rank test for every kind of covariate, with p-values from permutations.

The statistic is the share of the variance of a score's ranks that a design explains. With group
indicators as the design it is the Mann-Whitney or Kruskal-Wallis test, with ranks it is Spearman's,
and with log-rank scores it is a test of survival.
"""

import numpy as np
from scipy import stats
from scipy.special import gammaln

from alois.stats.correlation import unit_columns
from alois.stats.permutations import Exchange

ENOUGH = 100  # a score stops once this many rounds reach it: its p-value is then known to 10%
FIRST_BATCH = 500
_BATCH_VALUES = 2_000_000


def group_design(codes: np.ndarray) -> np.ndarray:
    """An orthonormal basis of the contrasts between groups."""
    indicators = codes[:, None] == np.unique(codes)[1:]
    return np.linalg.qr(indicators - indicators.mean(axis=0))[0]


def rank_test(
    scores: np.ndarray, design: np.ndarray, rounds: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The share explained and its p-value, for each column of `scores`.

    The chi-squared approximation fails when many tied scores meet a rare group. It is used only
    below the resolution of the permutations, where none of them reaches the statistic.
    """
    ranks = unit_columns(stats.rankdata(scores, axis=0))
    share = np.square(design.T @ ranks).sum(axis=0)
    reached, tried = _permute(ranks, design, share, rounds, rng)
    p = (1 + reached) / (1 + tried)
    approximate = stats.chi2.sf((len(ranks) - 1) * share, design.shape[1])
    beyond = np.minimum(p, np.maximum(approximate, _chance_of_one_arrangement(design)))
    return share, np.where(reached == 0, beyond, p)


def _permute(
    ranks: np.ndarray, design: np.ndarray, share: np.ndarray, rounds: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    n = len(ranks)
    reached, tried = np.zeros(len(share), dtype=int), np.zeros(len(share), dtype=int)
    done = 0
    while done < rounds and len(open_ := np.flatnonzero(reached < ENOUGH)):
        width = min(design.shape[1], len(open_))
        batch = min(rounds - done, max(done, FIRST_BATCH), _BATCH_VALUES // (n * width) + 1)
        orders = Exchange(n).orders(batch, rng)
        # Shuffling either side gives the same null, so the narrower one is shuffled.
        if design.shape[1] == width:
            null = np.square(design.T[:, orders] @ ranks[:, open_]).sum(axis=0)
        else:
            null = np.square(ranks.T[open_][:, orders] @ design).sum(axis=2).T
        reached[open_] += (null >= share[open_] - 1e-12).sum(axis=0)
        tried[open_] += batch
        done += batch
    return reached, tried


def _chance_of_one_arrangement(design: np.ndarray) -> float:
    """No permutation p-value can be smaller."""
    ties = np.unique(design.round(9) + 0.0, axis=0, return_counts=True)[1]
    return float(np.exp(gammaln(ties + 1).sum() - gammaln(len(design) + 1)))
