"""Ancestry: the principal components of the genotypes that nearly every SNP follows."""

from typing import NamedTuple

import numpy as np

from alois.stats.fast_ica import fast_ica
from alois.stats.subspace import truncated_svd

MAX_COMPONENTS = 20  # as many as genome-wide studies commonly adjust for
MIN_SNPS = 60  # with fewer, half of them give no usable median
MEDIAN_CHI_SQUARE = 0.4549  # of one degree of freedom
# The least inflation of the SNPs' statistics by a component: among anyone, and among the unrelated.
CLEAR_INFLATION, FAINT_INFLATION = 2.0, 1.15
NULL_MARGIN = 20  # over the root of the SNPs: several standard errors, even among linked ones


class Ancestry(NamedTuple):
    """The components of ancestry, as weights on the centred allele counts of some SNPs."""

    snps: np.ndarray
    means: np.ndarray
    weights: np.ndarray  # SNPs by components

    def scores(self, counts: np.ndarray) -> np.ndarray:
        """The components for `counts` (people by `snps`), rescaled for missing calls."""
        squares = np.square(self.weights)
        called_share = ~np.isnan(counts) @ squares / squares.sum(axis=0)
        return np.nan_to_num(counts - self.means) @ self.weights / np.maximum(called_share, 0.05)


def standardised_counts(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The standardised counts, with 0 for a missing call, and each SNP's mean and SD."""
    called = (~np.isnan(counts)).sum(axis=0).clip(1).astype(np.float32)
    means = np.nansum(counts, axis=0) / called
    centred = np.nan_to_num(counts - means, copy=False)
    sd = np.sqrt(np.einsum("ij,ij->j", centred, centred) / called).clip(1e-3)
    return np.divide(centred, sd, out=centred), means, sd


def find_ancestry(
    snps: np.ndarray, counts: np.ndarray, count: int | None, min_inflation: float
) -> Ancestry:
    """Find `count` components, or as many as the data show, in people by SNPs in genome order."""
    unit, means, sd = standardised_counts(counts)
    if count is None:
        directions = _genome_wide_components(unit, min_inflation)
    else:
        directions = truncated_svd(unit, max(count, 1))[0][:, :count]
    weights = unit.T @ directions
    weights /= (unit @ weights).std(axis=0).clip(1e-9) * sd[:, None]
    return Ancestry(snps, means, weights)


def _genome_wide_components(unit: np.ndarray, min_inflation: float) -> np.ndarray:
    """Directions from one half of the genome count if the typical SNP of the other follows them.

    A long LD block is not in the other half. Modules of a few percent of the SNPs are, but once
    rotated apart, each raises the mean statistic far more than the median.
    """
    people, snps = unit.shape
    rank = min(MAX_COMPONENTS, people // 10)
    if snps < MIN_SNPS or not rank:
        return unit[:, :0]
    first, second = np.array_split(unit, 2, axis=1)
    basis = truncated_svd(first, rank)[0]
    loadings = basis.T @ second
    threshold = max(min_inflation, 1 + NULL_MARGIN / second.shape[1] ** 0.5)
    if not (shared := np.square(loadings).mean(axis=1) >= threshold).any():
        return unit[:, :0]
    covariance = loadings[shared] @ loadings[shared].T / second.shape[1]
    eigenvalues, eigenvectors = np.linalg.eigh(covariance)
    whitening = (eigenvectors / np.sqrt(eigenvalues.clip(1e-6))).T
    unmixing = fast_ica(whitening @ loadings[shared], np.eye(len(eigenvalues))).rotation @ whitening
    statistics = np.square(unmixing / np.linalg.norm(unmixing, axis=1)[:, None] @ loadings[shared])
    inflation = np.median(statistics, axis=1) / MEDIAN_CHI_SQUARE
    genome_wide = inflation - 1 >= np.maximum(statistics.mean(axis=1) - 1, threshold - 1) / 2
    if genome_wide.all():
        return truncated_svd(unit, len(genome_wide))[0]
    directions = basis[:, shared] @ np.linalg.inv(unmixing)[:, genome_wide]
    return np.linalg.qr(directions)[0].astype(np.float32)
