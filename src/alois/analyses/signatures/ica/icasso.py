"""Match the components of many ICA runs by clustering them, and say how well each recurs."""

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

_MOST_LINKED = 3000  # linkage compares all pairs; later runs join the nearest cluster instead
_BLOCK = 1000


class Matched(NamedTuple):
    centres: np.ndarray  # the most central estimate of each cluster, in rows
    stability: np.ndarray  # mean |r| inside the cluster, less mean |r| to the other estimates
    frequency: np.ndarray  # the share of runs with an estimate in the cluster


def match_runs(rotations: np.ndarray) -> Matched:
    """Cluster the rows of orthogonal matrices (runs x k x k) into k components.

    On white data the correlation of two sources is the dot product of their rows, so the sources
    themselves are never formed.
    """
    runs, rank, _ = rotations.shape
    pool = rotations.reshape(runs * rank, rank)
    inside = np.eye(rank)[_cluster(pool, rank)]  # estimates x clusters
    sizes = inside.sum(axis=0)
    likeness = _summed_likeness(pool, pool, inside)
    own = (likeness * inside).sum(axis=0)
    # An estimate's likeness to itself is left out, or a lone one would look perfectly stable.
    within = (own - sizes) / np.maximum(sizes * (sizes - 1), 1)
    outside = (likeness.sum(axis=0) - own) / np.maximum(sizes * (len(pool) - sizes), 1)
    centres = pool[np.where(inside, likeness, -1).argmax(axis=0)]
    frequency = inside.reshape(runs, rank, rank).any(axis=1).mean(axis=0)
    return Matched(centres, np.clip(within - outside, 0, 1), frequency)


def _cluster(pool: np.ndarray, rank: int) -> np.ndarray:
    if rank == 1:
        return np.zeros(len(pool), int)
    linked = pool[: max(_MOST_LINKED // rank, 2) * rank]
    distance = squareform(1 - np.abs(linked @ linked.T), checks=False).clip(0)
    tree = linkage(distance, "average")
    tree[:, 2] = np.arange(len(tree))  # tied heights would give fewer clusters than were asked for
    labels = fcluster(tree, rank, "maxclust") - 1
    if len(linked) == len(pool):
        return labels
    inside = np.eye(rank)[labels]
    likeness = _summed_likeness(pool[len(linked) :], linked, inside / inside.sum(axis=0))
    return np.concatenate([labels, likeness.argmax(axis=1)])


def _summed_likeness(rows: np.ndarray, pool: np.ndarray, weights: np.ndarray) -> np.ndarray:
    blocks = (rows[first : first + _BLOCK] for first in range(0, len(rows), _BLOCK))
    return np.concatenate([np.abs(block @ pool.T) @ weights for block in blocks])
