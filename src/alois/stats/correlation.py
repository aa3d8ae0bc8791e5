"""Columns whose inner products are correlations."""

import numpy as np


def unit_columns(values: np.ndarray, *, keep_precision: bool = False) -> np.ndarray:
    """Columns centred and scaled to length one, so that `a.T @ b` holds Pearson's correlations.

    A missing value is imputed with its column's mean, and a constant column becomes zeros.
    The result is in single precision, which halves the memory of a wide view, unless
    `keep_precision` asks for that of `values`.
    """
    dtype = np.result_type(values, 1.0) if keep_precision else np.float32
    observed = ~np.isnan(values)
    centred = np.where(observed, values, 0).astype(dtype, copy=False)
    centred -= centred.sum(axis=0) / np.maximum(observed.sum(axis=0), 1).astype(dtype)
    centred *= observed
    return unit_length(centred, out=centred)


def unit_length(columns: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """Columns scaled to length one, without centring. A column of zeros stays as it is."""
    length = np.linalg.norm(columns, axis=0)
    return np.divide(columns, np.where(length > 0, length, 1), out=out)
