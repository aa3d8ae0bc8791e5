"""The rank-based inverse normal transform, as a curve for each feature that new people can use."""

import numpy as np
from scipy.special import ndtri

_MAX_KNOTS = 200  # quantiles of each feature, which bounds the size of a saved model


def learn_knots(values: np.ndarray) -> np.ndarray:
    """Knots by features: evenly spaced quantiles, which for a small cohort are its values."""
    counts = (~np.isnan(values)).sum(axis=0)
    probabilities = _plotting_positions(min(len(values), _MAX_KNOTS))
    last = np.maximum(counts - 1, 0)
    positions = np.clip(probabilities[:, None] * counts - 0.5, 0, last).round(6)
    ordered = np.sort(values, axis=0)
    below = np.take_along_axis(ordered, np.floor(positions).astype(int), axis=0)
    above = np.take_along_axis(ordered, np.ceil(positions).astype(int), axis=0)
    return (below + (above - below) * (positions % 1)).astype(np.float32)


def to_normal(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Map values to normal scores. Ties share their midrank, and the range is the fit's."""
    probabilities, quantiles = _plotting_positions(len(knots)), np.empty(values.shape, np.float32)
    for feature, (column, curve) in enumerate(zip(values.T, knots.T, strict=True)):
        steps, tie = np.unique(curve, return_inverse=True)
        midranks = np.bincount(tie, probabilities) / np.bincount(tie)
        quantiles[:, feature] = np.interp(column, steps, midranks)
    return np.where(np.isnan(values), np.nan, ndtri(quantiles))


def from_normal(scores: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Map normal scores back to each feature's units."""
    normal = ndtri(_plotting_positions(len(knots)))
    pairs = zip(scores.T, knots.T, strict=True)
    return np.array([np.interp(column, normal, curve) for column, curve in pairs], np.float32).T


def _plotting_positions(count: int) -> np.ndarray:
    return (np.arange(count) + 0.5) / count
