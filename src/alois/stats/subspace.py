"""The leading directions among people, from which every start is built."""

from functools import reduce

import numpy as np
from scipy import linalg

from alois.core.parallel.threads import Map

EXACT_UP_TO = 1200  # past this many people and features, a full Gram matrix costs too much
ROUGHLY_EXACT_UP_TO = 400
PANEL, ROWS = 2048, 512  # that one thread takes


def leading_directions(
    matrix: np.ndarray, count: int, each: Map = map, rough: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The first left singular vectors of a complete float32 matrix, and their squared values.

    `rough` is for a start that sweeps will improve anyway.
    """
    people, features = matrix.shape
    count = min(count, people, features)
    exact_up_to = ROUGHLY_EXACT_UP_TO if rough else max(EXACT_UP_TO, 8 * count)
    if people <= min(features, exact_up_to):
        return _top(reduce(np.add, each(lambda panel: panel @ panel.T, _panels(matrix))), count)
    if features <= exact_up_to:
        sketch = matrix @ _top(matrix.T @ matrix, count)[0]
    else:
        probes = np.random.default_rng(0).standard_normal(
            (features, count + (5 if rough else count + 10)), np.float32
        )
        sketch = _product(matrix, probes, each)
        for _ in range(1 if rough else 4):
            basis = linalg.qr(sketch, mode="economic", check_finite=False)[0]
            sketch = _product(matrix, coordinates(basis, matrix, each).T, each)
    basis = linalg.qr(sketch, mode="economic", check_finite=False)[0]
    small = coordinates(basis, matrix, each)
    rotation, energies = _top(small @ small.T, count)
    return basis @ rotation, energies


def leading_energies(matrix: np.ndarray, count: int) -> np.ndarray:
    """The squared singular values alone, which cost less."""
    narrow = matrix if len(matrix) <= matrix.shape[1] else matrix.T
    if len(narrow) > EXACT_UP_TO:
        return leading_directions(matrix, count)[1]
    energies = linalg.eigvalsh(narrow @ narrow.T, driver="evd", check_finite=False)
    return np.maximum(energies[::-1][:count], 0)


def coordinates(basis: np.ndarray, matrix: np.ndarray, each: Map = map) -> np.ndarray:
    """`basis.T @ matrix`."""
    if len(matrix) <= ROWS:
        return np.hstack(list(each(lambda panel: basis.T @ panel, _panels(matrix))))
    return reduce(np.add, each(lambda rows: basis[rows].T @ matrix[rows], _row_blocks(matrix)))


def _product(matrix: np.ndarray, right: np.ndarray, each: Map) -> np.ndarray:
    return np.vstack(list(each(lambda rows: matrix[rows] @ right, _row_blocks(matrix))))


def _panels(matrix: np.ndarray) -> list[np.ndarray]:
    return [matrix[:, start : start + PANEL] for start in range(0, matrix.shape[1], PANEL)]


def _row_blocks(matrix: np.ndarray) -> list[slice]:
    return [slice(start, start + ROWS) for start in range(0, len(matrix), ROWS)]


def _top(gram: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    energies: np.ndarray = np.zeros(0)
    if 8 * count <= len(gram):
        wanted = len(gram) - count, len(gram) - 1
        energies, vectors = linalg.eigh(gram, subset_by_index=wanted, check_finite=False)
    if len(energies) < count or not count:  # the partial solver may come short among equal values
        energies, vectors = linalg.eigh(gram, driver="evd", check_finite=False)
    vectors = vectors[:, ::-1][:, :count]
    largest = vectors[np.abs(vectors).argmax(axis=0), np.arange(count)]
    return np.ascontiguousarray(vectors * np.sign(largest)), np.maximum(energies[::-1][:count], 0)
