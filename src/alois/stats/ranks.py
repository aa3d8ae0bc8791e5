"""Ranks. Those of `scipy.stats` would add half a second of importing to every run."""

import math

import numpy as np
import pandas as pd


def mid_ranks(values: np.ndarray, axis: int = 0) -> np.ndarray:
    """Ranks counted from 1, in which ties share their mean rank and NaN stays NaN."""
    along = np.moveaxis(values, axis, 0)
    ranks = pd.DataFrame(along.reshape(len(along), math.prod(along.shape[1:]))).rank()
    return np.moveaxis(ranks.to_numpy(copy=True).reshape(along.shape), 0, axis)


def centred_ranks(values: np.ndarray, axis: int = 0) -> np.ndarray:
    """Mid-ranks less their mean, (n + 1) / 2, for values without gaps."""
    return mid_ranks(values, axis) - (values.shape[axis] + 1) / 2
