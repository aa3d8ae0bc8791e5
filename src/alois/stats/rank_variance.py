"""A rank statistic that allows for groups that differ in spread.

A permutation test takes the rows to be exchangeable, so a small group that only varies more than
the rest passes for one that is higher or lower. Here the statistic's variance is estimated from the
data, as in the test of Brunner and Munzel (2000), but for any design. A statistic is only ever
lowered, so its permutation test still holds where the rows are exchangeable.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtr

from alois.stats.clusters import cluster_sums
from alois.stats.correlation import unit_length
from alois.stats.ranks import centred_ranks
from alois.stats.regression.estimates import residuals


class Studentised(NamedTuple):
    """For each score, what a test without the assumption of equal spread makes of its ranks."""

    ratio: np.ndarray  # that test's chi-square, over the design's degrees of freedom
    max_inflation: np.ndarray  # the most by which unequal spread could raise the variance

    def inflation(self, statistic: np.ndarray, null_mean: np.ndarray | float) -> np.ndarray:
        """The factor, 1 or more, by which to divide a statistic of this mean under permutation."""
        factor = statistic / np.maximum(self.ratio * np.maximum(null_mean, 1e-30), 1e-300)
        return np.clip(factor, 1, self.max_inflation)


def studentise(
    ranks: np.ndarray,
    design: np.ndarray,
    basis: np.ndarray,
    clusters: np.ndarray | None = None,
    blocks: np.ndarray | None = None,
) -> Studentised:
    """Test each column of `ranks` along its own fitted contrast, with a sandwich variance.

    The sandwich is HC2, of the rows' influences on the contrast. A row has influence through its
    own rank, and through the ranks of the rows above it. For two groups that is Brunner and
    Munzel's variance. The degrees of freedom are Satterthwaite's.

    `ranks` are `stratified_ranks`, and `design` and `basis` are centred and jointly orthonormal.
    `basis` must span the `blocks`.
    """
    if not (design.size and ranks.size):
        return Studentised(*np.ones((2, ranks.shape[1])))
    blocks = np.zeros(len(ranks), int) if blocks is None else blocks
    step = 1 / (np.bincount(blocks)[blocks, None] + 1)
    full_design = np.hstack([design, basis])
    leverage = 1 / len(ranks) + np.vecdot(full_design, full_design)
    correction = 1 / np.sqrt(np.maximum(1 - leverage, 1e-6))[:, None]

    def by_unit(values: np.ndarray) -> np.ndarray:
        return values if clusters is None else cluster_sums(values, clusters)

    products, adjusted = design.T @ ranks, residuals(ranks, basis)
    contrasts, value = design @ unit_length(products), np.linalg.norm(products, axis=0)
    keys = blocks[:, None] + ranks
    below = np.column_stack([_sums_below(*pair) for pair in zip(contrasts.T, keys.T, strict=True)])
    influence = contrasts * residuals(ranks, full_design) - residuals(below * step, full_design)
    variance = np.square(by_unit(influence * correction)).sum(axis=0)
    # Ranks are bounded, so a group that is high by chance also seems to vary little. As for a
    # proportion, its variance under the null is larger by 1 / (1 - D^2), where D = 2 AUC - 1.
    attainable = np.vecdot(np.sort(contrasts.T), np.sort(adjusted.T))
    variance /= np.maximum(1 - np.square(value / np.maximum(attainable, 1e-30)), 1e-6)
    # The permutations already allow for the error of a pooled variance, which is all that there is
    # in a balanced design. Only the rest costs degrees of freedom.
    weights = by_unit(contrasts**2 * correction)
    pooled = 1 / max(len(weights) - 1 - full_design.shape[1], 1)
    df = 1 / np.maximum(np.square(weights).sum(axis=0) - pooled, 1e-6)
    z = ndtri(stdtr(df, -value / np.sqrt(variance + 1e-30)).clip(1e-300))
    # A variance is at most (max - mean) (mean - min) (Bhatia and Davis 2000). So a score of two
    # values cannot differ in spread alone, and one that is mostly zero hardly can.
    bound = -adjusted.max(axis=0) * adjusted.min(axis=0) / np.maximum(adjusted.var(axis=0), 1e-30)
    # Beyond z = 37 the tail underflows, and no evidence that matters could be lost.
    return Studentised(np.where(z > -37, z**2 / design.shape[1], np.inf), np.maximum(bound, 1))


def stratified_ranks(values: np.ndarray, blocks: np.ndarray | None = None) -> np.ndarray:
    """Centred mid-ranks within each block, over its size plus one (van Elteren 1960)."""
    blocks = np.zeros(len(values), int) if blocks is None else blocks
    ranks = np.empty(values.shape)
    for block in np.unique(blocks):
        rows = blocks == block
        ranks[rows] = centred_ranks(values[rows]) / (rows.sum() + 1)
    return ranks


def _sums_below(values: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """For each row, the sum of the values with a lower key, and half of those with the same."""
    order = np.argsort(keys)
    sums = np.cumulative_sum(values[order], include_initial=True)
    first, last = (np.searchsorted(keys[order], keys, side) for side in ("left", "right"))
    return (sums[first] + sums[last]) / 2
