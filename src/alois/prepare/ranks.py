"""The rank-based inverse normal transform, as a curve for each feature that new people can use."""

import numpy as np
from scipy.special import ndtri

_MOST_KNOTS = 200


def learn_knots(values: np.ndarray) -> np.ndarray:
    """Knots by features: evenly spaced quantiles, which for a small cohort are its values."""
    counts = (~np.isnan(values)).sum(axis=0)
    shares = _shares(min(len(values), _MOST_KNOTS))
    places = np.clip(shares[:, None] * counts - 0.5, 0, np.maximum(counts - 1, 0)).round(6)
    ordered = np.sort(values, axis=0)
    below, above = (
        np.take_along_axis(ordered, side(places).astype(int), axis=0)
        for side in (np.floor, np.ceil)
    )
    return (below + (above - below) * (places % 1)).astype(np.float32)


def to_normal(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Tied values share their middle rank. A value past the fit's range takes its end."""
    shares, found = _shares(len(knots)), np.empty(values.shape, np.float32)
    for feature, (own, curve) in enumerate(zip(values.T, knots.T, strict=True)):
        steps, tie = np.unique(curve, return_inverse=True)
        found[:, feature] = np.interp(own, steps, np.bincount(tie, shares) / np.bincount(tie))
    return np.where(np.isnan(values), np.nan, ndtri(found))


def from_normal(scores: np.ndarray, knots: np.ndarray) -> np.ndarray:
    normal = ndtri(_shares(len(knots)))
    columns = [np.interp(own, normal, curve) for own, curve in zip(scores.T, knots.T, strict=True)]
    return np.array(columns, np.float32).T


def _shares(count: int) -> np.ndarray:
    return (np.arange(count) + 0.5) / count
