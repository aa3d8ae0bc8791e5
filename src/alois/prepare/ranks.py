"""The rank-based inverse normal transform, as a curve for each feature that new people can use."""

import numpy as np
from scipy.special import ndtr, ndtri

from alois.prepare.known_values import MIN_SHARED

_MAX_KNOTS = 200  # quantiles of each feature, which bounds the size of a saved model


def learn_knots(values: np.ndarray) -> np.ndarray:
    """Knots by features: the means of equal slices of the sorted values.

    A slice holds several people, so that no knot is anybody's value. A feature that too few have
    for two slices is constant.
    """
    counts = (~np.isnan(values)).sum(axis=0)
    totals = np.zeros((len(values) + 1, values.shape[1]))
    np.nancumsum(np.sort(values, axis=0), axis=0, dtype=float, out=totals[1:])
    probabilities = _plotting_positions(np.clip(len(values) // MIN_SHARED, 2, _MAX_KNOTS))
    knots = np.zeros((len(probabilities), values.shape[1]), np.float32)
    for count in np.unique(counts[counts >= 4]):  # two slices of two, in the smallest study
        slices = np.clip(count // MIN_SHARED, 2, _MAX_KNOTS)
        edges = np.linspace(0, count, slices + 1).round().astype(int)
        means = np.diff(totals[np.ix_(edges, counts == count)], axis=0) / np.diff(edges)[:, None]
        places = np.interp(probabilities, (edges[:-1] + edges[1:]) / 2 / count, np.arange(slices))
        below, above = means[np.floor(places).astype(int)], means[np.ceil(places).astype(int)]
        knots[:, counts == count] = below + (above - below) * (places % 1)[:, None]
    return knots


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
    places = _plotting_positions(len(knots))
    pairs = zip(ndtr(scores).T, knots.T, strict=True)
    return np.array([np.interp(column, places, curve) for column, curve in pairs], np.float32).T


def _plotting_positions(count: int) -> np.ndarray:
    return (np.arange(count) + 0.5) / count
