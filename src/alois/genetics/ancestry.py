"""Ancestry: the directions among people in which nearly every SNP drifts."""

from typing import NamedTuple

import numpy as np

from alois.stats.fast_ica import fast_ica
from alois.stats.subspace import leading_directions

MOST_COMPONENTS = 20
FEWEST_SNPS = 60
MEDIAN_CHI_SQUARE = 0.4549
CLEAR, FAINT = 2.0, 1.15  # the least inflation of the SNPs' statistics
CHANCE = 20  # over the root of the SNPs: several standard errors, even among linked ones


class Ancestry(NamedTuple):
    snps: np.ndarray
    means: np.ndarray
    weights: np.ndarray  # SNPs by components

    def scores(self, counts: np.ndarray) -> np.ndarray:
        """For people by `snps`. Someone with few of them stands at the average."""
        squares = np.square(self.weights)
        seen = ~np.isnan(counts) @ squares / squares.sum(axis=0)
        return np.nan_to_num(counts - self.means) @ self.weights / np.maximum(seen, 0.05)


def standardised_counts(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """With zeros for missing calls, and each SNP's mean and standard deviation."""
    called = (~np.isnan(counts)).sum(axis=0).clip(1).astype(np.float32)
    means = np.nansum(counts, axis=0) / called
    centred = np.nan_to_num(counts - means, copy=False)
    spread = np.sqrt(np.einsum("ij,ij->j", centred, centred) / called).clip(1e-3)
    return np.divide(centred, spread, out=centred), means, spread


def find_ancestry(
    snps: np.ndarray, counts: np.ndarray, count: int | None, least_inflation: float
) -> Ancestry:
    """`counts` is people by SNPs, in genome order. With no `count`, the data give it."""
    unit, means, spread = standardised_counts(counts)
    if count is None:
        directions = _drifting(unit, least_inflation)
    else:
        directions = leading_directions(unit, max(count, 1))[0][:, :count]
    weights = unit.T @ directions
    weights /= (unit @ weights).std(axis=0).clip(1e-9) * spread[:, None]
    return Ancestry(snps, means, weights)


def _drifting(unit: np.ndarray, least_inflation: float) -> np.ndarray:
    """Directions from one half of the genome count if the typical SNP of the other follows them.

    A long LD block is not in the other half. Modules of a few percent of the SNPs are, but once
    rotated apart, each raises the mean statistic far more than the median.
    """
    people, snps = unit.shape
    most = min(MOST_COMPONENTS, people // 10)
    if snps < FEWEST_SNPS or not most:
        return unit[:, :0]
    first, second = np.array_split(unit, 2, axis=1)
    basis = leading_directions(first, most)[0]
    loadings = basis.T @ second
    least = max(least_inflation, 1 + CHANCE / second.shape[1] ** 0.5)
    if not (shared := np.square(loadings).mean(axis=1) >= least).any():
        return unit[:, :0]
    sizes, axes = np.linalg.eigh(loadings[shared] @ loadings[shared].T / second.shape[1])
    whitening = (axes / np.sqrt(sizes.clip(1e-6))).T
    unmixing = fast_ica(whitening @ loadings[shared], np.eye(len(sizes))).rotation @ whitening
    statistics = np.square(unmixing / np.linalg.norm(unmixing, axis=1)[:, None] @ loadings[shared])
    typical = np.median(statistics, axis=1) / MEDIAN_CHI_SQUARE
    drifting = typical - 1 >= np.maximum(statistics.mean(axis=1) - 1, least - 1) / 2
    if drifting.all():
        return leading_directions(unit, len(drifting))[0]
    return np.linalg.qr(basis[:, shared] @ np.linalg.inv(unmixing)[:, drifting])[0].astype(
        np.float32
    )
