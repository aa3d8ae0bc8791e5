"""What is individual in a sample: its standardised values, with the strong factors shrunk."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from alois.prepare.scaling import CLIP_SD

MIN_PEOPLE = 5  # who vary in a feature; a mean and SD of fewer would give their values away
_SAMPLED_PEOPLE = 1000  # enough for variances and strong factors
# Fewer factors than people, even if each person was measured five times.
_MAX_FACTORS, _SAMPLES_PER_FACTOR, _FEATURES_PER_FACTOR = 20, 6, 4
_IMPUTATION_ROUNDS = 5
_BLOCK_FEATURES = 4000  # handled at once, to bound memory


class Whitening(NamedTuple):
    """Partial whitening: each leading principal component is shrunk to the variance of the next.

    People who share a site, a disease or a subgroup are then little nearer than any others.
    """

    mean: np.ndarray
    sd: np.ndarray
    loadings: np.ndarray  # features by components
    shrinkage: np.ndarray  # the share of each component that is taken out

    @classmethod
    def learn(cls, values: np.ndarray) -> "Whitening":
        """Learn from samples by features, all of which vary."""
        mean, sd = np.nanmean(values, axis=0, dtype=float), np.nanstd(values, axis=0, dtype=float)
        z = np.nan_to_num(cls(mean, sd, np.empty(0), np.empty(0)).standardised(some_of(values)))
        rank = min(_MAX_FACTORS, len(z) // _SAMPLES_PER_FACTOR, len(sd) // _FEATURES_PER_FACTOR)
        is_wide = len(z) < len(sd)
        gram = (z @ z.T if is_wide else z.T @ z).astype(float)
        variances, vectors = eigh(gram, subset_by_index=[len(gram) - rank - 1, len(gram) - 1])
        # Components that are only rounding error must not set the scale of the rest.
        variances = np.maximum(variances, 1e-4 * variances[-1] + 1e-12)
        loadings = z.T @ vectors / np.sqrt(variances) if is_wide else vectors
        shrinkage = 1 - np.sqrt(variances[0] / variances[1:])
        return cls(mean, sd, loadings[:, 1:].astype(np.float32), shrinkage.astype(np.float32))

    def standardised(self, values: np.ndarray) -> np.ndarray:
        """Clipped z-scores."""
        return np.clip((values - self.mean) / self.sd, -CLIP_SD, CLIP_SD).astype(np.float32)

    def whitened(self, z: np.ndarray) -> np.ndarray:
        """Shrink the factors of z-scores. Gaps stay gaps."""
        missing, filled = np.isnan(z), np.nan_to_num(z)
        for _ in range(_IMPUTATION_ROUNDS if missing.any() else 0):
            np.copyto(filled, filled @ self.loadings @ self.loadings.T, where=missing)
        return np.asarray(z - (filled @ self.loadings * self.shrinkage) @ self.loadings.T)


def some_of(values: np.ndarray) -> np.ndarray:
    """Evenly spaced rows, or all if they are few."""
    return values[:: 1 + len(values) // _SAMPLED_PEOPLE]


def most_variable(values: np.ndarray, count: int) -> np.ndarray:
    """The positions of up to `count` features, where technical noise matters least."""
    rows = values[:: 1 + len(values) // (_SAMPLED_PEOPLE // 4)]
    variances = np.zeros(values.shape[1])
    for start in range(0, values.shape[1] if len(rows) else 0, _BLOCK_FEATURES):
        block = np.sort(rows[:, start : start + _BLOCK_FEATURES].astype(float), axis=0)
        known = np.isfinite(block)
        counts = np.maximum(known.sum(axis=0), 1)
        deviations = np.where(known, block - block[counts // 2, np.arange(len(counts))], 0)
        varies = np.count_nonzero(deviations, axis=0) >= MIN_PEOPLE
        variances[start : start + _BLOCK_FEATURES] = varies * deviations.var(axis=0)
    chosen = np.argsort(-variances, kind="stable")[:count]
    return np.sort(chosen[variances[chosen] > 0])
