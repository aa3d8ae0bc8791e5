"""Does a view know anything of scores that were fitted without it?"""

import numpy as np
from scipy import linalg

from alois.stats.significance import permutation_p

RIDGE = 3.0  # in mean eigenvalues; it keeps a few strong private factors from ruling the null
BATCH_CELLS = 2_000_000


def association_p(
    scores: np.ndarray,
    directions: np.ndarray,
    energies: np.ndarray,
    design: np.ndarray,
    rounds: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """A permutation p-value for each row of `scores` (components by people).

    The statistic is how far people who are alike in the view have like scores, by the kernel of
    a ridge regression. `directions` and `energies` are the view's left singular vectors and squared
    values. The scores never saw the view, so permuting them is the same as permuting the view
    and fitting again. Only the part of a score that the others lack is tested, so that a private
    factor cannot borrow significance from a shared one that leaks into it.
    """
    covariates = linalg.orth(design).astype(np.float32)
    unique = _unique_parts(scores - scores @ covariates @ covariates.T)
    smoother = directions * np.sqrt(energies / (energies + RIDGE * energies.mean() + 1e-30))
    # Everyone gets the same weight: people who are noisy, or gappy, in every view would otherwise
    # pass for an association.
    smoother /= np.maximum(np.linalg.norm(smoother, axis=1, keepdims=True), 1e-6)

    def statistic(rows: np.ndarray) -> np.ndarray:
        rows = rows - rows @ covariates @ covariates.T
        fitted = rows @ smoother
        return np.vecdot(fitted, fitted) / (np.vecdot(rows, rows) + 1e-30)

    rank, people = unique.shape
    batch, null = max(1, BATCH_CELLS // unique.size), []
    for done in range(0, rounds, batch):
        orders = rng.permuted(np.tile(np.arange(people), (min(batch, rounds - done), 1)), axis=1)
        null.append(statistic(unique.take(orders, axis=1).reshape(-1, people)).reshape(rank, -1))
    return permutation_p(statistic(unique), np.hstack(null).T)


def in_sample_correlation(
    profiles: np.ndarray, rounds: int, rng: np.random.Generator
) -> tuple[float, float]:
    """The paper's statistic and its p-value, which is not valid: the same people chose the members.

    `profiles` has a row for each view: the mean of its members' unit-norm columns. The product of
    two rows is then the mean correlation between the two views' members.
    """
    pairs = np.triu_indices(len(profiles), 1)
    shuffled = rng.permuted(np.broadcast_to(profiles, (rounds, *profiles.shape)), axis=2)
    observed = (profiles @ profiles.T)[pairs].mean()
    null = (shuffled @ shuffled.transpose(0, 2, 1))[:, *pairs].mean(axis=1)
    return float(observed), float(permutation_p(observed, null))


def _unique_parts(scores: np.ndarray) -> np.ndarray:
    """Each row's residual on the other rows, up to scale."""
    unit = scores / np.maximum(np.linalg.norm(scores, axis=1, keepdims=True), 1e-30).astype(float)
    return np.linalg.solve(unit @ unit.T + 1e-3 * np.eye(len(unit)), unit).astype(np.float32)
