"""Rotations of some directions among people towards sparse loadings."""

from collections.abc import Sequence

import numpy as np

from alois.prepare.scaled_view import ScaledView
from alois.stats.fast_ica import fast_ica, nearest_orthogonal

ICA_ITERATIONS, VARIMAX_ITERATIONS, OBLIQUE_ITERATIONS = 40, 30, 15
FEW_FEATURES = 50  # for each factor: under this, ICA has too little to go on


def sparsest_rotation(
    basis: np.ndarray, panels: Sequence[ScaledView], rng: np.random.Generator
) -> np.ndarray:
    """Mixtures of these orthonormal rows, free to correlate, for loadings that are truly sparse."""
    loadings = _loadings(basis, panels)
    rank, features = loadings.shape
    values, vectors = np.linalg.eigh(loadings @ loadings.T / features)
    whitening = (vectors / np.sqrt(np.maximum(values, 1e-6 * values[-1] + 1e-30))).T
    white = (whitening @ loadings).astype(np.float32)
    first = rng.standard_normal((rank, rank))
    unmixing = fast_ica(white, first, max_iter=ICA_ITERATIONS).rotation @ whitening
    if features < FEW_FEATURES * rank:
        noise = max(1 - np.square(loadings).sum() / features / basis.shape[1], 0.01)
        tried = [_oblique(loadings, start, noise) for start in (unmixing, _varimax(loadings, rng))]
        unmixing = max(tried, key=lambda found: found[0])[1]
    return (np.linalg.inv(unmixing).T @ basis).astype(np.float32)


def varimax_rotation(
    basis: np.ndarray, panels: Sequence[ScaledView], rng: np.random.Generator
) -> np.ndarray:
    """Uncorrelated mixtures. Where no rotation is truly sparse, these depend least on chance."""
    return (_varimax(_loadings(basis, panels), rng) @ basis).astype(np.float32)


def _loadings(basis: np.ndarray, panels: Sequence[ScaledView]) -> np.ndarray:
    return np.hstack([basis @ panel.values for panel in panels]).astype(float)


def _varimax(loadings: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    rotation = nearest_orthogonal(rng.standard_normal((len(loadings), len(loadings))))
    for _ in range(VARIMAX_ITERATIONS):
        turned = rotation @ loadings
        squares = turned * turned
        pull = turned * (squares - squares.mean(axis=1, keepdims=True))
        rotation = nearest_orthogonal(pull @ loadings.T)
    return rotation


def _oblique(loadings: np.ndarray, start: np.ndarray, noise: float) -> tuple[float, np.ndarray]:
    """Raise the likelihood of Cauchy loadings, by the auxiliary function of Ono and Miyabe (2010).

    `noise` is the variance of a loading's error, within which nothing counts as sparser.
    """
    rank, features = loadings.shape
    typical = np.median(np.abs(start @ loadings), axis=1) + np.sqrt(noise * np.vecdot(start, start))
    unmixing, eye = start / typical[:, None], np.eye(rank)

    def spread() -> np.ndarray:
        return 1 + (unmixing @ loadings) ** 2 + noise * np.vecdot(unmixing, unmixing)[:, None]

    for _ in range(OBLIQUE_ITERATIONS):
        for row, weights in enumerate(2 / spread() / features):
            moments = (loadings * weights) @ loadings.T + noise * weights.sum() * eye
            fresh = np.linalg.solve(unmixing @ moments, eye[row])
            unmixing[row] = fresh / np.sqrt(fresh @ moments @ fresh)
    return np.linalg.slogdet(unmixing)[1] - np.log(spread()).sum() / features, unmixing
