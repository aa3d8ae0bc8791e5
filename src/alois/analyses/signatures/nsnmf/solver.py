"""Non-smooth NMF, in which values = scores S loadings (Pascual-Montano et al. 2006)."""

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import cophenet, leaves_list, linkage
from scipy.optimize import nnls
from scipy.spatial.distance import squareform

from alois.analyses.signatures.nsnmf.kernels import TILE, TINY, update

_CHECK_INTERVAL = 20  # computing the divergence costs about five iterations
_MAX_EXTRAPOLATION = 64  # times the last step
_MIN_RETAINED = 0.3  # an entry sent to zero would take thousands of updates to come back
_NEWTON_MAX_ITER = 50  # about five are usual
_NEWTON_TOL = 1e-7  # of the largest score: the precision of float32 values


class Factors(NamedTuple):
    """The outcome of one run."""

    scores: np.ndarray  # people x rank, in the unit of the values
    loadings: np.ndarray  # rank x features; each row averages 1
    divergence: float
    iterations: int


class TiledMatrix(NamedTuple):
    """Values as the kernels read them, divided by `unit` to sit well inside float32's range."""

    tiles: np.ndarray
    features: int
    unit: float

    @classmethod
    def of(cls, values: np.ndarray) -> "TiledMatrix":
        """Scale and tile a people x features matrix."""
        unit = float(values.mean(dtype=float)) or 1.0
        return cls(_to_tiles(values / unit, len(values), 0), values.shape[1], unit)


def smoothing_matrix(rank: int, theta: float) -> np.ndarray:
    """S = (1 - theta) I + (theta / rank) 11'."""
    return (1 - theta) * np.eye(rank) + theta / rank


def factorise(
    values: TiledMatrix,
    scores: np.ndarray,
    loadings: np.ndarray,
    *,
    theta: float,
    max_iter: int,
    tol: float,
) -> Factors:
    """Update a start until a round of 20 iterations gains less than `tol` of the divergence.

    With `tol` at 0, these are exactly `max_iter` of the published updates, with no extrapolation.
    """
    iterate = _Iterate(values, scores, loadings, theta)
    if tol:
        iterations = _converge(iterate, max_iter, tol)
    else:
        iterate.advance(iterations := max_iter)
    rank = len(loadings)
    return Factors(
        iterate.h[:, :rank].astype(float) * values.unit,
        np.concatenate(iterate.w, axis=1)[:rank, : values.features],
        iterate.divergence() * values.unit,
        iterations,
    )


class _Iterate:
    """The iterate and the kernel's scratch, padded to an even rank and to whole tiles."""

    def __init__(self, values: TiledMatrix, scores: np.ndarray, loadings: np.ndarray, theta: float):
        rank, padding = len(loadings), len(loadings) % 2
        self._values = values
        self._smoothing = np.pad(smoothing_matrix(rank, theta), (0, padding)).astype(np.float32)
        padded = np.pad(scores / values.unit, [(0, 0), (0, padding)])
        self.h = np.ascontiguousarray(padded.clip(TINY), dtype=np.float32)
        positive = loadings.clip(TINY)
        self.w = _to_tiles(positive / positive.mean(axis=1, keepdims=True), rank + padding, TINY)
        shapes = self.h.shape, self.h.shape, self.w.shape, (TILE,)
        self._scratch = [_aligned_zeros(*shape) for shape in shapes]

    def advance(self, iterations: int) -> None:
        tiles, features, _ = self._values
        update(tiles, features, self._smoothing, self.h, self.w, iterations, *self._scratch)

    def divergence(self) -> float:
        smooth, total = self.h @ self._smoothing, 0.0
        for values, w in zip(self._values.tiles, self.w, strict=True):
            fit = smooth @ w
            total += float((values * np.log(np.maximum(values / fit, TINY)) + (fit - values)).sum())
        return total

    def copy(self) -> tuple[np.ndarray, np.ndarray]:
        return self.h.copy(), self.w.copy()


def _converge(iterate: _Iterate, max_iter: int, tol: float) -> int:
    """Run rounds of updates with extrapolation between them, and return the iterations made.

    The updates creep along a nearly straight valley. The extrapolation doubles while it helps, and
    a round that ends worse than the one before is undone, so the divergence never rises.
    """
    best, kept, extrapolation = np.inf, iterate.copy(), 0.0
    for done in range(0, max_iter, _CHECK_INTERVAL):
        steps = min(_CHECK_INTERVAL, max_iter - done)
        iterate.advance(steps // 2)
        halfway = iterate.copy()
        iterate.advance(steps - steps // 2)
        current = iterate.divergence()
        if current > best and extrapolation:
            iterate.h[:], iterate.w[:] = kept
            extrapolation = 0.0
            continue
        if best - current <= tol * current or done + steps == max_iter:
            break
        best, kept = current, iterate.copy()
        extrapolation = min(max(2 * extrapolation, 1), _MAX_EXTRAPOLATION)
        for factor, earlier in zip((iterate.h, iterate.w), halfway, strict=True):
            extrapolated = factor + extrapolation * (factor - earlier)
            factor[:] = np.maximum(extrapolated, _MIN_RETAINED * factor)
    return done + steps


def fit_scores(values: np.ndarray, loadings: np.ndarray, theta: float) -> np.ndarray:
    """The scores of least divergence for given loadings. Each person is solved alone."""
    basis = smoothing_matrix(len(loadings), theta) @ np.maximum(loadings, TINY)
    scores = np.zeros((len(values), len(basis)))
    for person in np.flatnonzero(values.any(axis=1)):
        unit = values[person].mean(dtype=float)
        scores[person] = unit * _fit_person(values[person] / unit, basis)
    return scores


def _fit_person(values: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Newton's method under non-negativity.

    Expression profiles are nearly collinear, and multiplicative updates would need thousands of
    rounds where this needs about five.
    """
    totals = basis.sum(axis=1)

    def loss(scores: np.ndarray) -> float:
        return float(scores @ totals - values @ np.log(scores @ basis + TINY))

    scores = np.full(len(basis), values.sum() / totals.sum())
    current = loss(scores)
    for _ in range(_NEWTON_MAX_ITER):
        fit = scores @ basis + TINY
        ratio = values / fit
        hessian = (basis * (ratio / fit)) @ basis.T
        hessian += 1e-9 * np.trace(hessian) * np.eye(len(basis))
        lower = np.linalg.cholesky(hessian)
        target = np.linalg.solve(lower, hessian @ scores + basis @ ratio - totals)
        step = nnls(lower.T, target)[0] - scores
        while np.abs(step).max() > _NEWTON_TOL * scores.max():
            if (trial := loss(scores + step)) < current:
                scores, current = scores + step, trial
                break
            step /= 2
        else:
            break
    return scores


def _to_tiles(matrix: np.ndarray, rows: int, padding: float | np.float32) -> np.ndarray:
    firsts = range(0, matrix.shape[1], TILE)
    tiles = _aligned_zeros(len(firsts), rows, TILE)
    tiles[:] = padding
    for tile, first in zip(tiles, firsts, strict=True):
        block = matrix[:, first : first + TILE]
        tile[: len(block), : block.shape[1]] = block
    return tiles


def _aligned_zeros(*shape: int) -> np.ndarray:
    """Float32 zeros that start on a cache line, so that no vector load straddles two."""
    size = int(np.prod(shape))
    buffer = np.zeros(size + 16, np.float32)
    first = -buffer.ctypes.data % 64 // 4
    return buffer[first : first + size].reshape(shape)


class Consensus(NamedTuple):
    """The consensus matrix C, with its tree and two measures of how clear it is."""

    matrix: np.ndarray  # people x people: the share of runs that put the two together
    order: np.ndarray  # the leaves of its average-linkage tree
    cophenetic: float  # how closely that tree keeps the distances 1 - matrix
    dispersion: float  # 1 when every share is 0 or 1, and 0 when every one is a half


def consensus(labels: np.ndarray) -> Consensus:
    """The consensus of `labels` (runs x people). Its dispersion is the mean of 4 (C - 1/2)^2."""
    matrix = np.mean([run[:, None] == run for run in labels], axis=0)
    distance = squareform(1 - matrix, checks=False)
    tree = linkage(distance, "average")
    # Equal distances have no correlation, and a tree keeps them exactly.
    cophenetic = cophenet(tree, distance)[0] if np.ptp(cophenet(tree)) > 0 else 1.0
    dispersion = np.mean(4 * (matrix - 0.5) ** 2)
    return Consensus(matrix, leaves_list(tree), float(cophenetic), float(dispersion))
