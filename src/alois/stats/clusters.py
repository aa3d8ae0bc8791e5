"""From rows that belong together, such as one person's samples, to rows that are independent.

`clusters` holds a whole number for each row. A summary has a row for each number, in rising order.
"""

import numpy as np
from scipy import sparse

from alois.stats.blocks import column_blocks


def cluster_codes(clusters: np.ndarray | None) -> np.ndarray | None:
    """The clusters renumbered from 0 without gaps, or None if every row is its own cluster."""
    if clusters is None:
        return None
    distinct, codes = np.unique(clusters, return_inverse=True)
    return None if len(distinct) == len(codes) else codes


def cluster_sums(values: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """The sum of each cluster's rows."""
    codes = np.unique(clusters, return_inverse=True)[1]
    rows = np.arange(len(codes))
    return (
        sparse.csc_array((np.ones(len(rows), np.float32), codes, np.append(rows, len(rows))))
        @ values
    )


def cluster_means(values: np.ndarray, clusters: np.ndarray | None) -> np.ndarray:
    """The mean of each cluster's observed values, or NaN if it has none."""
    if clusters is None:
        return values
    if values.ndim == 2 and len(blocks := column_blocks(values.shape[1])) > 1:
        return np.hstack([cluster_means(values[:, block], clusters) for block in blocks])
    known = ~np.isnan(values)
    counts = cluster_sums(known, clusters)
    # In double precision, the mean of equal single-precision values is that value: ties stay ties.
    sums = cluster_sums(np.where(known, values, 0).astype(float), clusters)
    return (sums / np.where(counts, counts, np.nan)).astype(np.result_type(values, np.float32))


def less_effect_within(values: np.ndarray, design: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """The values less the effect of the design, as estimated from differences within clusters."""
    codes = np.unique(clusters, return_inverse=True)[1]
    deviations = design - cluster_means(design, clusters)[codes]
    return np.asarray(values - design @ np.linalg.lstsq(deviations, values, rcond=1e-6)[0])


def first_rows(clusters: np.ndarray) -> np.ndarray:
    """The index of each cluster's first row."""
    return np.unique(clusters, return_index=True)[1]


def is_constant_within(values: np.ndarray, clusters: np.ndarray) -> bool:
    """Whether all rows of a cluster have the same value, in every cluster."""
    _, first, codes = np.unique(clusters, return_index=True, return_inverse=True)
    return bool((values == values[first][codes]).all())


def draw_rows(
    rows: int, clusters: np.ndarray | None, count: int, rng: np.random.Generator
) -> np.ndarray:
    """At least `count` random rows, in rising order. A cluster is drawn whole or not at all."""
    if clusters is None:
        return np.sort(rng.permutation(rows)[:count])
    codes = np.unique(clusters, return_inverse=True)[1]
    draw_order = rng.permutation(codes.max() + 1)[codes]
    return np.flatnonzero(draw_order <= np.sort(draw_order)[min(count, rows) - 1])
