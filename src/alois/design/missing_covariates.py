"""Estimates of missing covariates from each person's measurements (regression calibration)."""

from collections.abc import Iterable

import numpy as np

from alois.stats.correlation import unit_columns
from alois.stats.subspace import truncated_svd

_MIN_KNOWN = 20  # people with the covariate; a regression on fewer would be no better than the mean
_FEATURES, _COMPONENTS = 4000, 200  # of each view, and of all: they bound the time
_RIDGES = np.geomspace(1e-3, 1e3, 13)  # in mean eigenvalues


def estimate_missing(design: np.ndarray, views: Iterable[np.ndarray]) -> np.ndarray:
    """The centred design matrix, with each NaN replaced by its expected value.

    Each column is regressed on the views' principal components and the complete columns, among
    those who have it, with the ridge that has the least leave-one-out error. Someone of unknown age
    whose scan looks old is thus adjusted as old. Where that cannot be learned, the estimate is 0.
    """
    missing = np.isnan(design)
    if not missing.any():
        return design
    filled = np.where(missing, 0, design)
    parts = [unit_columns(view[:, :: 1 + view.shape[1] // _FEATURES]) for view in views]
    if not parts or (~missing).sum(axis=0)[missing.any(axis=0)].max() < _MIN_KNOWN:
        return filled
    parts.append(unit_columns(design[:, ~missing.any(axis=0)]))
    vectors, eigenvalues = truncated_svd(np.hstack(parts), _COMPONENTS)
    components = (vectors * np.sqrt(eigenvalues)).astype(float)
    patterns, pattern_of = np.unique(missing.T, axis=0, return_inverse=True)
    for pattern, unknown in enumerate(patterns):
        if unknown.any() and (~unknown).sum() >= _MIN_KNOWN:
            columns = pattern_of == pattern
            target = design[np.ix_(~unknown, columns)]
            filled[np.ix_(unknown, columns)] = _ridge(
                components[~unknown], target, components[unknown]
            )
    return filled


def _ridge(known: np.ndarray, target: np.ndarray, new: np.ndarray) -> np.ndarray:
    centre, mean = known.mean(axis=0), target.mean(axis=0)
    left, singular, right = np.linalg.svd(known - centre, full_matrices=False)
    projected, squares = left.T @ (target - mean), singular**2

    def error(ridge: float) -> float:
        kept = squares / (squares + ridge)
        residuals = target - mean - left @ (kept[:, None] * projected)
        leverage = np.square(left) @ kept + 1 / len(known)
        return float(np.square(residuals / (1 - leverage).clip(1e-9)[:, None]).sum())

    ridge = min(_RIDGES * (squares.mean() + 1e-12), key=error)
    return mean + (new - centre) @ right.T @ ((singular / (squares + ridge))[:, None] * projected)
