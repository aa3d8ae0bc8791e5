"""Scores for fixed non-negative loadings."""

import numpy as np
from scipy.optimize import nnls


def nonnegative_scores(matrix: np.ndarray, loadings: np.ndarray, ridge: float) -> np.ndarray:
    """Minimise |x - w H|^2 + ridge |w|^2 over w >= 0 for each row, on its observed cells."""
    loadings = loadings.astype(float)
    whole = loadings @ loadings.T
    whole += (ridge + 1e-12 * whole.trace() + 1e-300) * np.eye(len(whole))
    scores = np.zeros((len(matrix), len(loadings)))
    for row, out in zip(matrix, scores, strict=True):
        gaps = loadings[:, np.isnan(row)]
        root = np.linalg.cholesky(whole - gaps @ gaps.T)
        target = np.linalg.solve(root, loadings @ np.nan_to_num(row))
        out[:] = nnls(root.T, target, maxiter=100 * len(whole))[0]
    return scores
