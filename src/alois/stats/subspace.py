"""The truncated singular value decomposition: exact if it is small, and else randomised."""

from functools import reduce

import numpy as np
from scipy import linalg

from alois.core.parallel.threads import Map
from alois.stats.blocks import column_blocks

EXACT_UP_TO = 1200  # past this many people and features, a full Gram matrix costs too much
_ROUGH_EXACT_UP_TO = 400  # the same limit where an approximation will do
_BLOCK_COLUMNS, _BLOCK_ROWS = 2048, 512  # the size of one thread's task


def truncated_svd(
    matrix: np.ndarray, count: int, each: Map = map, rough: bool = False, iterations: int = 4
) -> tuple[np.ndarray, np.ndarray]:
    """The leading left singular vectors of a complete float32 matrix X, and the eigenvalues of XX'.

    A large matrix gets the randomised SVD of Halko et al. (2011), with this many power
    `iterations`. `rough` is for a start: it randomises smaller matrices, and oversamples less.
    """
    n_rows, n_columns = matrix.shape
    count = min(count, n_rows, n_columns)
    exact_up_to = _ROUGH_EXACT_UP_TO if rough else max(EXACT_UP_TO, 8 * count)
    if n_rows <= min(n_columns, exact_up_to):
        gram = reduce(np.add, each(lambda block: block @ block.T, _column_blocks(matrix)))
        return _leading_eigenpairs(gram, count)
    if n_columns <= exact_up_to:
        sketch = matrix @ _leading_eigenpairs(matrix.T @ matrix, count)[0]
    else:
        probes = np.random.default_rng(0).standard_normal(
            (n_columns, count + (5 if rough else count + 10)), np.float32
        )
        sketch = _product(matrix, probes, each)
        for _ in range(iterations):
            basis = linalg.qr(sketch, mode="economic", check_finite=False)[0]
            sketch = _product(matrix, coordinates(basis, matrix, each).T, each)
    basis = linalg.qr(sketch, mode="economic", check_finite=False)[0]
    projected = coordinates(basis, matrix, each)
    rotation, eigenvalues = _leading_eigenpairs(projected @ projected.T, count)
    return basis @ rotation, eigenvalues


def coordinates(basis: np.ndarray, matrix: np.ndarray, each: Map = map) -> np.ndarray:
    """The product `basis.T @ matrix`, computed in blocks."""
    if len(matrix) <= _BLOCK_ROWS:
        return np.hstack(list(each(lambda block: basis.T @ block, _column_blocks(matrix))))
    return reduce(np.add, each(lambda rows: basis[rows].T @ matrix[rows], _row_blocks(matrix)))


def _product(matrix: np.ndarray, right: np.ndarray, each: Map) -> np.ndarray:
    return np.vstack(list(each(lambda rows: matrix[rows] @ right, _row_blocks(matrix))))


def _column_blocks(matrix: np.ndarray) -> list[np.ndarray]:
    return [matrix[:, block] for block in column_blocks(matrix.shape[1], _BLOCK_COLUMNS)]


def _row_blocks(matrix: np.ndarray) -> list[slice]:
    return [slice(start, start + _BLOCK_ROWS) for start in range(0, len(matrix), _BLOCK_ROWS)]


def _leading_eigenpairs(gram: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    eigenvalues: np.ndarray = np.zeros(0)
    if 8 * count <= len(gram):
        wanted = len(gram) - count, len(gram) - 1
        eigenvalues, vectors = linalg.eigh(gram, subset_by_index=wanted, check_finite=False)
    # The partial solver may return too few where eigenvalues are equal.
    if len(eigenvalues) < count or not count:
        eigenvalues, vectors = linalg.eigh(gram, driver="evd", check_finite=False)
    vectors = vectors[:, ::-1][:, :count]
    largest = vectors[np.abs(vectors).argmax(axis=0), np.arange(count)]
    vectors = np.ascontiguousarray(vectors * np.sign(largest))
    return vectors, np.maximum(eigenvalues[::-1][:count], 0)
