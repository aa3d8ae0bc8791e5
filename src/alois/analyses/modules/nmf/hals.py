"""Kernels of the joint NMF: hierarchical least squares, on tiles of the views that fit the cache.

Factors hold one component a row, so that every inner loop runs over adjacent float32 values.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from alois.core.data.views import view_slices
from alois.core.parallel.kernels import kernel, step

TILE = 256  # features: a tile of data and its loadings stay in the L2 cache for a whole update
# Chunks do not depend on the number of threads, so neither do the sums.
TILES_PER_CHUNK, TALL_ROWS = 4, 1000  # a tile of more rows is work enough


@kernel
def descend(
    rows: np.ndarray, gram: np.ndarray, target: np.ndarray, ridge: np.ndarray, sweeps: int
) -> None:
    """Lower h'(gram + ridge I)h - 2 h'target over h >= 0 by coordinate descent, in place.

    Each column h of `rows` is a problem of its own.
    """
    _descend(rows, gram, target, ridge, sweeps)


@step
def _descend(
    rows: np.ndarray, gram: np.ndarray, target: np.ndarray, ridge: np.ndarray, sweeps: int
) -> None:
    rank, width = rows.shape
    residual = np.empty(width, np.float32)
    for _ in range(sweeps):
        for r in range(rank):
            for j in range(width):
                residual[j] = target[r, j] - ridge[j] * rows[r, j]
            g = gram[r]
            unrolled = rank - rank % 4
            for s in range(0, unrolled, 4):  # four at a time: the loop is bound by its stores
                g0, g1, g2, g3 = g[s], g[s + 1], g[s + 2], g[s + 3]
                h0, h1, h2, h3 = rows[s], rows[s + 1], rows[s + 2], rows[s + 3]
                for j in range(width):
                    residual[j] -= g0 * h0[j] + g1 * h1[j] + g2 * h2[j] + g3 * h3[j]
            for s in range(unrolled, rank):
                g0, h0 = g[s], rows[s]
                for j in range(width):
                    residual[j] -= g0 * h0[j]
            curvature, row = g[r] + np.float32(1e-30), rows[r]
            for j in range(width):
                row[j] = max(row[j] + residual[j] / (curvature + ridge[j]), np.float32(0))


@kernel
def update_loadings(
    tiles: np.ndarray,
    bounds: np.ndarray,
    scores: np.ndarray,
    gram: np.ndarray,
    pull: np.ndarray,
    ridge: np.ndarray,
    plain: np.ndarray,
    ahead: np.ndarray,
    momentum: float,
    sweeps: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Update the loadings of the tiles between `bounds`, and return their H X' and H H'.

    Each update starts from `ahead` and lands in `plain`; `ahead` then becomes its extrapolation.
    The products are of `ahead`, and are taken while the tile is still in the cache. `pull` is
    added to W'X, and is empty without penalties.
    """
    rank, people = scores.shape
    cross, square = np.zeros((rank, people), np.float32), np.zeros((rank, rank), np.float32)
    stride = np.float32(momentum)
    for t in range(len(bounds) - 1):
        start, stop = bounds[t], bounds[t + 1]
        width = stop - start
        data = tiles[people * start : people * stop].reshape(people, width)
        target = np.dot(scores, data)
        rows = np.empty((rank, width), np.float32)
        for r in range(rank):
            row, source = rows[r], ahead[r, start:stop]
            for j in range(width):
                row[j] = source[j]
        for r in range(len(pull)):
            row, source = target[r], pull[r, start:stop]
            for j in range(width):
                row[j] += source[j]
        _descend(rows, gram, target, ridge[start:stop], sweeps)
        for r in range(rank):
            row, earlier, out = rows[r], plain[r, start:stop], ahead[r, start:stop]
            for j in range(width):
                fresh = row[j]
                row[j] = max(fresh + stride * (fresh - earlier[j]), np.float32(0))
                earlier[j] = fresh
            for j in range(width):
                out[j] = row[j]
        _add(cross, np.dot(rows, data.T))
        _add(square, np.dot(rows, rows.T))
    return cross, square


@step
def _add(total: np.ndarray, part: np.ndarray) -> None:
    for r in range(total.shape[0]):
        for j in range(total.shape[1]):
            total[r, j] += part[r, j]


@dataclass(frozen=True)
class Chunk:
    """One thread's share of a sweep: the column bounds of adjacent tiles in one view."""

    view: int
    bounds: np.ndarray


class Tiles:
    """A float32 copy of a people-by-features matrix in which each tile is contiguous.

    With a `basis` (people by r, orthonormal), `matrix` holds r coordinates in place of people.
    """

    def __init__(
        self, matrix: np.ndarray, sizes: Sequence[int], basis: np.ndarray | None = None
    ) -> None:
        self.views = view_slices(sizes)
        self.basis = basis
        width = TILE * (TILES_PER_CHUNK if len(matrix) < TALL_ROWS else 1)
        self.chunks = [
            Chunk(view, bounds)
            for view, columns in enumerate(self.views)
            for bounds in _bounds(columns, width)
        ]
        self.values = np.empty(matrix.size, np.float32)
        self._height = len(matrix)
        self._missing_cells: list[tuple[slice, np.ndarray, np.ndarray]] = []
        self._observed_squares = 0.0
        for columns, tile in self._tiles():
            tile[:] = matrix[:, columns]
            squares = float(np.vdot(tile, tile))
            if np.isnan(squares):
                missing = np.isnan(tile)
                self._missing_cells.append((columns, tile, missing))
                tile[missing] = 0
                squares = float(np.vdot(tile, tile))
            self._observed_squares += squares

    def fill_gaps(self, scores: np.ndarray, loadings: np.ndarray) -> float:
        """Put the model's own values in the missing cells, and return the sum of squares.

        The error on the filled matrix lies above the masked error and touches it here, so both
        have the same stationary points.
        """
        squares = self._observed_squares
        for columns, tile, missing in self._missing_cells:
            filling = scores.T @ loadings[:, columns]
            filling *= missing
            tile *= ~missing
            tile += filling
            squares += float(np.vdot(filling, filling))
        return squares

    def _tiles(self) -> Iterator[tuple[slice, np.ndarray]]:
        for chunk in self.chunks:
            for start, stop in pairwise(chunk.bounds.tolist()):
                flat = self.values[self._height * start : self._height * stop]
                yield slice(start, stop), flat.reshape(self._height, -1)


def _bounds(columns: slice, width: int) -> list[np.ndarray]:
    """Equal chunks of about this width. Their number is even, unless one will do."""
    size = columns.stop - columns.start
    count = 2 * -(-size // (2 * width)) if size > width else 1
    ends = columns.start + size * np.arange(count + 1) // (8 * count) * 8
    ends[-1] = columns.stop
    return [np.array([*range(start, stop, TILE), stop]) for start, stop in pairwise(ends)]
