"""Symmetric FastICA (Hyvärinen 1999) with the tanh non-linearity, on whitened data."""

from typing import NamedTuple

import numpy as np

_BLOCK_VALUES = 32_768  # a block of sources stays in the cache between its three uses


class Unmixing(NamedTuple):
    """The unmixing matrix of one run, and how the run ended."""

    rotation: np.ndarray  # orthogonal, float64: the sources are `rotation @ white`
    iterations: int
    converged: bool


def fast_ica(
    white: np.ndarray,
    start: np.ndarray,
    *,
    max_iter: int = 200,
    tol: float = 1e-4,
    patience: int | None = None,
) -> Unmixing:
    """Rotate `white` (k x observations) from `start` (k x k, of full rank) to independent rows.

    The rows of `white` must be uncorrelated, with mean 0 and variance 1. The products run in its
    dtype: float32 is several times faster, and ample for a `tol` down to 1e-6. The iteration stops
    when the cosine of every row with its last value is within `tol` of 1 or -1.

    Surplus rows, which have only Gaussian noise to follow, never come to rest. With `patience`, a
    run also ends after that many iterations in which its rows together grew no less Gaussian.
    """
    rotation = nearest_orthogonal(start)
    best, best_at = -np.inf, 0
    for iteration in range(1, max_iter + 1):
        step = _newton_step(white, rotation)
        # E[y g(y) - g'(y)] is zero for a Gaussian y. Sampling moves its square by under 1 / n.
        contrast = np.square(np.vecdot(step, rotation)).sum() * white.shape[1]
        if contrast > best + 1:
            best, best_at = contrast, iteration
        updated = nearest_orthogonal(step)
        change = 1 - np.abs(np.einsum("ij,ij->i", updated, rotation)).min()
        rotation = updated
        if change < tol:
            return Unmixing(rotation, iteration, True)
        if patience and iteration - best_at >= patience:
            break
    return Unmixing(rotation, iteration, False)


def nearest_orthogonal(matrix: np.ndarray) -> np.ndarray:
    """The symmetric orthogonalisation (M M')^(-1/2) M, by SVD so that M may be singular."""
    left, _, right = np.linalg.svd(np.asarray(matrix, dtype=float))
    return left @ right


def _newton_step(white: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """E[g(Wx) x'] - diag(E[g'(Wx)]) W, with g = tanh and so g' = 1 - g^2."""
    rank, count = white.shape
    weights = rotation.astype(white.dtype)
    cross_moments, squares = np.zeros((rank, rank)), np.zeros(rank)
    width = max(512, _BLOCK_VALUES // rank)
    for first in range(0, count, width):
        block = white[:, first : first + width]
        activations = weights @ block
        np.tanh(activations, out=activations)
        cross_moments += activations @ block.T
        squares += np.vecdot(activations, activations)
    return cross_moments / count - (1 - squares / count)[:, None] * rotation
