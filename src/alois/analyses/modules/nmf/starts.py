"""Starting points of the joint NMF, and scores for fixed non-negative loadings."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import nnls

from alois.analyses.modules.nmf.hals import Tiles
from alois.analyses.modules.nmf.penalties import Penalties
from alois.analyses.modules.nmf.solver import Factors, solve
from alois.core.parallel.threads import Map
from alois.stats.subspace import coordinates, truncated_svd

SKETCH_SWEEPS = 20  # a start need not converge
# With one, the noise of sparse counts blurs the start, and the fit often ends in a worse minimum.
POWER_ITERATIONS = 2


def random_start(matrix: np.ndarray, rank: int, rng: np.random.Generator) -> Factors:
    """Uniform values whose product has the data's mean."""
    scale = np.float32(2 * np.sqrt(np.nanmean(matrix) / rank))
    scores, loadings = (scale * rng.random((rank, size), np.float32) for size in matrix.shape)
    return Factors(scores, loadings)


def svd_start(matrix: np.ndarray, sizes: Sequence[int], rank: int, each: Map = map) -> Factors:
    """The larger signed half of each singular pair (NNDSVD), improved on a sketch of the data.

    The sketch keeps the leading directions among people, so its sweeps cost much less.
    """
    if np.isnan(matrix.sum()):
        counts = np.maximum((~np.isnan(matrix)).sum(axis=0), 1).astype(np.float32)
        matrix = np.where(np.isnan(matrix), np.nansum(matrix, axis=0) / counts, matrix)
    count = rank + rank // 2 + 2
    basis = truncated_svd(matrix, count, each, rough=True, iterations=POWER_ITERATIONS)[0]
    sketch = coordinates(basis, matrix, each)
    start = _larger_halves(basis.T[:rank], sketch[:rank])
    if len(start.scores) < rank:
        extra = random_start(matrix, rank - len(start.scores), np.random.default_rng(0))
        return Factors(*(np.vstack([a, 0.1 * b]) for a, b in zip(start, extra, strict=True)))
    if 2 * len(sketch) > len(matrix):
        return start
    data = Tiles(sketch, sizes, basis)
    return solve(data, start, Penalties(), {}, max_iter=SKETCH_SWEEPS, tol=0, each=each).factors


def _larger_halves(left: np.ndarray, right: np.ndarray) -> Factors:
    def size(sign: int) -> np.ndarray:
        halves = (np.linalg.norm(np.maximum(sign * part, 0), axis=1) for part in (left, right))
        return np.multiply(*halves)

    signs = np.where(size(1) >= size(-1), np.float32(1), np.float32(-1))[:, None]
    return Factors(np.maximum(signs * left, 0), np.maximum(signs * right, 0))


def nonnegative_scores(matrix: np.ndarray, loadings: np.ndarray, ridge: float) -> np.ndarray:
    """Minimise |x - w H|^2 + ridge |w|^2 over w >= 0 for each row, on its observed cells."""
    loadings = loadings.astype(float)
    gram = loadings @ loadings.T
    gram += (ridge + 1e-12 * gram.trace() + 1e-300) * np.eye(len(gram))
    scores = np.zeros((len(matrix), len(loadings)))
    for row, out in zip(matrix, scores, strict=True):
        unobserved = loadings[:, np.isnan(row)]
        cholesky_factor = np.linalg.cholesky(gram - unobserved @ unobserved.T)
        target = np.linalg.solve(cholesky_factor, loadings @ np.nan_to_num(row))
        out[:] = nnls(cholesky_factor.T, target, maxiter=100 * len(gram))[0]
    return scores
