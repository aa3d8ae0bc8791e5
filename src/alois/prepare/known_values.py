"""Summaries of the values that are not missing. Those of a feature are nobody's own value."""

import numpy as np

MIN_SHARED = 3  # the fewest people behind a saved number, as is usual in microaggregation
_SAMPLED_PEOPLE = 1000  # enough for a feature's range


def column_means(values: np.ndarray) -> np.ndarray:
    """Each feature's mean, or NaN if too few people have it."""
    known = (~np.isnan(values)).sum(axis=0)
    total = np.nansum(values, axis=0, dtype=float)
    return (total / np.where(known >= MIN_SHARED, known, np.nan)).astype(np.float32)


def column_ranges(values: np.ndarray) -> np.ndarray:
    """The means of each feature's lowest few values and of its highest few."""
    ordered = np.sort(values[:: 1 + len(values) // _SAMPLED_PEOPLE], axis=0)
    if len(ordered) < MIN_SHARED:
        return np.full((2, values.shape[1]), np.nan, np.float32)
    from_top = (~np.isnan(ordered)).sum(axis=0) - 1 - np.arange(MIN_SHARED)[:, None]
    highest = np.take_along_axis(ordered, from_top, axis=0)
    return np.array([column_means(ordered[:MIN_SHARED]), column_means(highest)])


def row_medians(rows: np.ndarray) -> np.ndarray:
    """Each person's median, or NaN if they have no value."""
    counts = (~np.isnan(rows)).sum(axis=1)
    if not counts.any():
        return np.full(len(rows), np.nan, np.float32)
    middle = np.stack([(counts - 1) // 2, counts // 2], axis=1)
    with np.errstate(invalid="ignore"):
        medians = np.take_along_axis(np.sort(rows, axis=1), middle, axis=1).mean(axis=1)
    return medians.astype(np.float32)


def rounded_down(value: float) -> float:
    """A positive number, lowered by up to a sixth to a step that no decimal number lies on."""
    return float(np.exp2((np.floor(4 * np.log2(value) - 0.5) + 0.5) / 4))
