"""Scores for fixed non-negative loadings."""

import numpy as np
from scipy.optimize import nnls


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
