"""Nearest neighbours among samples with gaps, in time and memory linear in their number."""

from collections.abc import Iterator

import numpy as np

_MAX_EXACT = 3000  # samples whose distances are all computed
_TREES, _LEAF_SIZE = 8, 400
_MIN_SHARED = 0.25  # of either sample's features; on fewer, strangers may agree by chance


def nearest_neighbours(
    points: np.ndarray, count: int, queries: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of each row's neighbours and their distances, nearest first, padded with infinity.

    With `queries`, that many first rows look for neighbours among the rest. Large tables are
    searched by random projection trees (Dasgupta and Freund 2008), which may miss a distant one.
    """
    asking = len(points) if queries is None else queries
    exact = asking * (len(points) - (queries or 0)) <= _MAX_EXACT**2
    rng, filled = np.random.default_rng(0), np.nan_to_num(points)
    rows, distances = np.zeros((asking, count), int), np.full((asking, count), np.inf, np.float32)
    for _ in range(1 if exact else _TREES):
        for leaf in [np.arange(len(points))] if exact else _leaves(filled, rng):
            ours, theirs = leaf[leaf < asking], leaf[leaf >= (queries or 0)]
            found = mean_squared_differences(points[ours], points[theirs])
            found[ours[:, None] == theirs] = np.inf
            place = np.full(len(points), len(theirs))
            place[theirs] = np.arange(len(theirs))
            # A neighbour from an earlier tree that is in this leaf too must count once.
            listed = np.where(place[rows[ours]] < len(theirs), np.inf, distances[ours])
            found = np.hstack([found, listed])
            names = np.hstack([np.broadcast_to(theirs, (len(ours), len(theirs))), rows[ours]])
            best = np.argpartition(found, count - 1, axis=1)[:, :count]
            rows[ours] = np.take_along_axis(names, best, axis=1)
            distances[ours] = np.take_along_axis(found, best, axis=1)
    order = np.argsort(distances, axis=1, kind="stable")
    return np.take_along_axis(rows, order, axis=1), np.take_along_axis(distances, order, axis=1)


def mean_squared_differences(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Between all rows of two tables, over the features that both have. Infinite if too few."""
    has_one, has_other = ~np.isnan(one), ~np.isnan(other)
    if has_one.all() and has_other.all():
        squares = np.vecdot(one, one)[:, None] + np.vecdot(other, other) - 2 * one @ other.T
        return np.asarray(np.maximum(squares, 0) / one.shape[1])
    a, b = np.where(has_one, one, 0), np.where(has_other, other, 0)
    in_a, in_b = has_one.astype(np.float32), has_other.astype(np.float32)
    squares, shared = a**2 @ in_b.T + in_a @ b.T**2 - 2 * a @ b.T, in_a @ in_b.T
    enough = shared > _MIN_SHARED * np.maximum.outer(in_a.sum(axis=1), in_b.sum(axis=1))
    return np.where(enough, np.maximum(squares, 0) / np.maximum(shared, 1), np.inf)


def _leaves(points: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Halve the rows along one random direction after another."""
    depth = int(np.ceil(np.log2(len(points) / _LEAF_SIZE)))
    parts = [np.arange(len(points))]
    for projection in rng.standard_normal((depth, points.shape[1]), np.float32) @ points.T:
        ordered = (part[np.argsort(projection[part])] for part in parts)
        parts = [half for part in ordered for half in np.array_split(part, 2)]
    yield from parts
