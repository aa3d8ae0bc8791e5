"""Columns whose inner products are correlations."""

import numpy as np


def unit_columns(values: np.ndarray) -> np.ndarray:
    """Columns centred and scaled to length one. A constant column becomes zeros."""
    centred = values - values.mean(axis=0)
    length = np.linalg.norm(centred, axis=0)
    return centred / np.where(length > 0, length, 1)
