"""Ranks. Those of `scipy.stats` would add half a second of importing to every run."""

import numpy as np


def mid_ranks(values: np.ndarray, axis: int = 0) -> np.ndarray:
    """Ranks counted from 1, in which ties share their mean rank and NaN stays NaN."""
    along = np.array(np.moveaxis(values, axis, -1), float, order="C")
    if not along.size:
        return np.moveaxis(along, -1, axis)
    rows = along.reshape(-1, size := along.shape[-1])
    missing, infinite = np.isnan(rows), rows == np.inf
    rows[missing] = np.inf  # one NaN would make the sort three times as slow
    order = rows.argsort() + np.arange(0, rows.size, size)[:, None]
    ordered, is_first = rows.take(order), np.ones(rows.shape, bool)
    is_first[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    firsts = np.flatnonzero(is_first)
    ties = np.diff(firsts, append=rows.size)
    rows.put(order, (firsts % size + (ties + 1) / 2).repeat(ties))
    np.subtract(rows, missing.sum(axis=1, keepdims=True) / 2, out=rows, where=infinite)
    rows[missing] = np.nan
    return np.moveaxis(along, -1, axis)


def centred_ranks(values: np.ndarray, axis: int = 0) -> np.ndarray:
    """Mid-ranks less their mean, (n + 1) / 2, for values without gaps."""
    return mid_ranks(values, axis) - (values.shape[axis] + 1) / 2
