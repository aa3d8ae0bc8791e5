"""The views side by side, laid out as the joint NMF's kernels read them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from alois.analyses.modules.nmf.hals import TILE
from alois.core.data.views import view_slices

# Chunks do not depend on the number of threads, so neither do the sums.
TILES_PER_CHUNK, TALL_ROWS = 4, 1000  # a tile of more rows is work enough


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
