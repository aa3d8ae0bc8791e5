"""Samples that stand twice under different ids: copies, and technical replicates.

Two samples are duplicates if, in some view, they are far nearer to each other than to their other
neighbours, and nearer than the density of those neighbours allows by chance.
"""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from alois.core.errors import a_few
from alois.core.ledger import Ledger
from alois.core.plurals import count_text
from alois.core.schema import Column, Role, TableSchema
from alois.design.study_design import Design
from alois.prepare.neighbours import nearest_neighbours
from alois.prepare.whitening import Whitening, most_variable, some_of

DUPLICATES = TableSchema(
    "duplicates",
    "One row for each pair of samples that are copies or technical replicates, though their ids do "
    "not say so. They count as one person.",
    (
        Column("sample", Role.ID, "The id of the sample that comes first."),
        Column("duplicate", Role.ID, "The id of the other sample."),
        Column("view", Role.NAME, "The view in which they are most alike."),
        Column(
            "distance",
            Role.ESTIMATE,
            "Their squared distance, as a share of that to their other neighbours. A copy has 0.",
        ),
    ),
)

# By the largest size of a set of duplicates, its largest relative squared distance. Siblings have
# about 0.5. A large set must be near copies, or it could be a small batch or a subgroup.
_MAX_DISTANCE = {5: 0.35, 20: 0.02}
_NEIGHBOURS = 45  # those beyond the set show how the density falls with distance
_FALSE_PAIRS = 1e-3  # expected in a view without duplicates
_FALSE_SHARE = 0.01  # of the pairs that are found
_CELLS, _MIN_FEATURES, _MAX_FEATURES = 5_000_000, 200, 2000  # compared in a view, to bound time
_NARROW = 30  # features; such views may tell people apart only together
_COMMON_SHARE = 0.25  # of people; to agree on so common a value, such as a ceiling, says little
_ROUNDING = 1e-6  # of a squared distance in single precision
_MIN_MEAN_SQUARE = 0.03  # of a row's z-scores; below it the row was filled in with averages


def find_duplicates(
    views: Mapping[str, pd.DataFrame], ledger: Ledger, known: np.ndarray | None = None
) -> np.ndarray | None:
    """A whole number for each sample, shared by duplicates. None if `known` joins all of them."""
    samples = next(iter(views.values())).index
    return duplicate_clusters(duplicate_pairs(views, known), samples, ledger)


def with_duplicates(
    design: Design, views: Mapping[str, pd.DataFrame], ledger: Ledger
) -> tuple[Design, dict[str, pd.DataFrame]]:
    """The design in which duplicates are one person, and their table if there are any."""
    pairs = duplicate_pairs(views, design.clusters)
    design = design.joined_by(duplicate_clusters(pairs, design.samples.index, ledger))
    return design, {DUPLICATES.name: pairs} if len(pairs) else {}


def duplicate_pairs(
    views: Mapping[str, pd.DataFrame], known: np.ndarray | None = None
) -> pd.DataFrame:
    """The table `duplicates`, without the pairs that share a number in `known`."""
    samples = next(iter(views.values())).index
    found = [
        (first, second, name, distance)
        for name, values in _compared(views)
        for first, second, distance in _pairs(values)
        if known is None or known[first] != known[second]
    ]
    pairs = DUPLICATES.from_rows(found).sort_values(["sample", "duplicate", "distance"])
    pairs = pairs.drop_duplicates(["sample", "duplicate"], ignore_index=True)
    return pairs.assign(**{c: samples[pairs[c].to_numpy(int)] for c in ("sample", "duplicate")})


def duplicate_clusters(pairs: pd.DataFrame, samples: pd.Index, ledger: Ledger) -> np.ndarray | None:
    """Number the samples so that each pair shares a number, and say so. None without pairs."""
    if pairs.empty:
        return None
    ends = samples.get_indexer(pairs["sample"]), samples.get_indexer(pairs["duplicate"])
    graph = sparse.coo_array((np.ones(len(pairs)), ends), shape=(len(samples), len(samples)))
    clusters = np.asarray(connected_components(graph, directed=False)[1], int)
    sizes = np.bincount(clusters)
    count, sets = int(sizes[sizes > 1].sum()), int((sizes > 1).sum())
    ledger.note(
        f"By {a_few(pairs['view'].unique())}, {count:,} samples under different ids are copies or "
        f"replicates of {count_text(sets, 'person')}. Each set counted as one person in tests, "
        "resamples and splits. The table 'duplicates' lists them."
    )
    ledger.step("duplicates", samples=count, people=sets)
    return clusters


def duplicate_facts(pairs: pd.DataFrame) -> list[str]:
    """The line with which `check` names the pairs, if there are any."""
    if pairs.empty:
        return []
    return [f"Duplicates: {a_few(pairs['sample'] + ' = ' + pairs['duplicate'], 20)}."]


def _compared(views: Mapping[str, pd.DataFrame]) -> Iterator[tuple[str, np.ndarray]]:
    """Each view's most variable features, and then the narrow views side by side."""
    narrow = {}
    for name, table in views.items():
        values = table.to_numpy()
        count = int(np.clip(_CELLS // max(len(values), 1), _MIN_FEATURES, _MAX_FEATURES))
        values = values[:, most_variable(values, count)].astype(float)
        values[np.isinf(values)] = np.nan
        if values.size:
            yield name, values
        if 0 < values.shape[1] < _NARROW:
            narrow[name] = values
    if len(narrow) > 1:
        yield " + ".join(narrow), np.hstack(list(narrow.values()))


def _pairs(values: np.ndarray) -> Iterator[tuple[int, int, float]]:
    """The rows of each pair of duplicates in a view, and their relative squared distance."""
    # Failed samples, which hold one number throughout, are alike without being one person.
    rows = np.flatnonzero(np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1))
    values = values[np.ix_(rows, most_variable(values[rows], values.shape[1]))]
    if len(rows) < 2 * min(_MAX_DISTANCE) or not values.size:
        return
    whitening = Whitening.learn(values)
    z = whitening.standardised(values)
    points = whitening.whitened(z)
    scale = np.nanstd(points, axis=0) + _ROUNDING  # factors leave more of some features than others
    points /= scale
    points[np.nansum(points**2, axis=1) < _MIN_MEAN_SQUARE * z.shape[1]] = np.nan
    dimension = _effective_dimension(points)
    neighbours, distances = nearest_neighbours(points, min(_NEIGHBOURS, len(rows) - 1))
    resolution, telling = _resolution(z / scale) + _ROUNDING, _telling(z)
    for size, limit in _MAX_DISTANCE.items():
        if len(rows) < 2 * size:
            continue
        reference = distances[:, size - 1].astype(float) + resolution
        known = np.isfinite(reference)
        # The people of a small, remote group are far from all others, yet no nearer to each other.
        reference = np.minimum(reference, np.median(reference[known]) if known.any() else 0)
        one, rank = np.nonzero(distances[:, : size - 1] < limit * reference[:, None])
        other, distance = neighbours[one, rank], distances[one, rank]
        usual = np.minimum(reference[one], reference[other])
        dimensions = np.minimum((telling[one] & telling[other]).sum(axis=1), dimension)
        beyond = distances[one, size - 1 :] + resolution
        expected = size * len(rows) * _chance((distance + resolution) / usual, beyond, dimensions)
        near = distance < limit * usual
        # The more pairs are sure, the less evidence the rest need.
        sure = (near & (expected < _FALSE_PAIRS)).sum() / 2
        found = near & (expected < _FALSE_PAIRS + _FALSE_SHARE * sure)
        first, second = np.sort([rows[one[found]], rows[other[found]]], axis=0)
        yield from zip(first, second, (distance / usual)[found].round(4), strict=True)


def _effective_dimension(points: np.ndarray) -> float:
    """One over the variance of the cosine between samples, as it is for independent features."""
    some = np.nan_to_num(some_of(points))
    unit = some / np.maximum(np.linalg.norm(some, axis=1, keepdims=True), _ROUNDING)
    cosines = (unit @ unit.T)[np.triu_indices(len(unit), 1)]
    sd = np.quantile(np.abs(cosines - np.median(cosines)), 0.8) / 1.282  # duplicates do not move it
    return float(max(sd, _ROUNDING) ** -2)


def _chance(ratio: np.ndarray, beyond: np.ndarray, dimensions: np.ndarray) -> np.ndarray:
    """The probability that a neighbour's squared distance is so small a share of `beyond[:, 0]`.

    In d dimensions it is ratio^(d/2). The sum S of the m log ratios of the farthest neighbour's
    distance to the others' is Gamma(m, d/2) (Levina and Bickel 2004), so for unknown d the
    probability is (1 - log(ratio) / S)^-m. No more than `dimensions` are credited.
    """
    logs = np.log(np.where(np.isfinite(beyond), beyond, np.nan))
    spacings = np.fmax.reduce(logs, axis=1, keepdims=True) - logs
    count, total = np.isfinite(logs[:, 1:]).sum(axis=1), np.nansum(spacings, axis=1)
    ratio = np.minimum(ratio, 1)
    estimated = (1 - np.log(ratio) / np.maximum(total, _ROUNDING)) ** -count
    return np.asarray(np.maximum(estimated, ratio ** (dimensions / 2)))


def _resolution(z: np.ndarray) -> float:
    """The distance of rows one step apart in one feature. Discrete rows tie by chance below it."""
    gaps = np.diff(np.sort(some_of(z), axis=0), axis=0)
    steps = np.where(gaps > 0, gaps, np.inf).min(axis=0)
    return float(np.median(np.where(np.isfinite(steps), steps, 0)) ** 2 / z.shape[1])


def _telling(z: np.ndarray) -> np.ndarray:
    """A mask of the values that are known, and are not a feature's common value."""
    telling = ~np.isnan(z)
    for feature, column in enumerate(some_of(z).T):
        levels, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        if len(counts) and counts.max() > _COMMON_SHARE * counts.sum():
            telling[:, feature] &= z[:, feature] != levels[counts.argmax()]
    return telling
