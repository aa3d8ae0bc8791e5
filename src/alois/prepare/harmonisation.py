"""Batches brought to one level and one spread: those of the fit, and new ones."""

from collections.abc import Callable
from itertools import product

import numpy as np

from alois.design.covariate_design import Batches
from alois.stats.shrinkage import combat

Shrinkage = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]

# How much a new batch's mean of a standardised outcome may differ from the fit's, as a variance.
# That is a uniform share of cases, where the fit had half.
_CASE_MIX_VARIANCE = 1 / 3
_OFFSET_VARIANCES = 0.0, 100.0  # of a shift that all features share: none, or any
_SHIFT_VARIANCES = np.geomspace(1e-3, 30, 16)  # of the features' own shifts


def batch_moments(members: np.ndarray, residuals: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Each batch's count, mean and variance of each feature, as 3 x batches x features."""
    counts = members.T @ observed
    means = members.T @ residuals / counts.clip(1)
    squares = members.T @ np.square(residuals) - counts * means**2
    return np.array([counts, means, squares.clip(0) / (counts - 1).clip(1)])


def harmonise(
    batches: Batches, moments: np.ndarray, effects: np.ndarray, sd: np.ndarray, shrink: Shrinkage
) -> tuple[np.ndarray, np.ndarray]:
    """What shrinkage adds to the least-squares `effects`, and the effects on the log of the spread.

    `moments` are those of the residuals over their `sd`. Both results are in the coding of the
    design matrix.
    """
    fitted = np.vstack([np.zeros(len(sd)), effects[batches.columns]])
    fitted = (fitted - batches.shares @ fitted) / sd
    levels, variances = shrink(moments[0], fitted + moments[1], moments[2])

    def coded(by_level: np.ndarray) -> np.ndarray:
        rows = np.zeros_like(effects)
        rows[0], rows[batches.columns] = batches.shares @ by_level, by_level[1:] - by_level[0]
        return rows

    return coded((levels - fitted) * sd), coded(np.log(variances) / 2)


def new_batch(scaled: np.ndarray, label_effects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The level and spread of a batch that the fit lacks, from its own standardised samples.

    The part of its mean that more or fewer cases would explain is no batch effect, and stays.
    `label_effects` are those of standardised outcomes, and may have no rows.
    """
    observed = ~np.isnan(scaled)
    everyone = np.ones((len(scaled), 1))
    counts, means, variances = batch_moments(everyone, np.nan_to_num(scaled), observed)[:, 0]
    case_mix = _case_mix(means[counts > 0], label_effects[:, counts > 0]) @ label_effects
    level, variance = combat(counts, means - case_mix, variances)
    spread = np.sqrt(variance)
    return level + case_mix * (1 - spread), spread


def _case_mix(means: np.ndarray, label_effects: np.ndarray) -> np.ndarray:
    """The posterior mean of m in `means = m label_effects + offset + shifts`, all three normal.

    The variances of the last two have the greatest marginal likelihood on a grid.
    """
    if not label_effects.any():
        return np.zeros(len(label_effects))
    fits = []
    for offset, shifts in product(_OFFSET_VARIANCES, _SHIFT_VARIANCES):
        root = np.vstack(
            [_CASE_MIX_VARIANCE**0.5 * label_effects, np.full(len(means), offset**0.5)]
        )
        precision, moments = root @ root.T / shifts + np.eye(len(root)), root @ means / shifts
        estimate = np.linalg.solve(precision, moments)
        misfit = means @ means / shifts - moments @ estimate
        fits.append(
            (misfit + np.linalg.slogdet(precision)[1] + len(means) * np.log(shifts), estimate)
        )
    return _CASE_MIX_VARIANCE**0.5 * min(fits, key=lambda fit: fit[0])[1][:-1]
