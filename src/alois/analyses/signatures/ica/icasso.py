"""Icasso: cluster the components of many ICA runs, and score each (Himberg et al. 2004)."""

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

_MAX_LINKED = 3000  # linkage compares all pairs; later runs join the nearest cluster instead
_BLOCK_ROWS = 1000  # bounds the memory of the similarity matrix


class ComponentClusters(NamedTuple):
    """The clusters of estimates. Each stands for one component."""

    centres: np.ndarray  # the most central estimate of each cluster, in rows
    stability: np.ndarray  # mean |r| inside the cluster, less mean |r| to the other estimates
    frequency: np.ndarray  # the share of runs with an estimate in the cluster


def match_runs(rotations: np.ndarray) -> ComponentClusters:
    """Cluster the rows of orthogonal matrices (runs x k x k) into k components.

    On white data the correlation of two sources is the dot product of their rows, so the sources
    themselves are never formed.
    """
    runs, rank, _ = rotations.shape
    estimates = rotations.reshape(runs * rank, rank)
    membership = np.eye(rank)[_cluster(estimates, rank)]  # estimates x clusters
    sizes = membership.sum(axis=0)
    similarity = _summed_similarity(estimates, estimates, membership)
    within_sums = (similarity * membership).sum(axis=0)
    # An estimate's similarity to itself is left out, or a lone one would look perfectly stable.
    within = (within_sums - sizes) / np.maximum(sizes * (sizes - 1), 1)
    between = (similarity.sum(axis=0) - within_sums) / np.maximum(
        sizes * (len(estimates) - sizes), 1
    )
    centres = estimates[np.where(membership, similarity, -1).argmax(axis=0)]
    frequency = membership.reshape(runs, rank, rank).any(axis=1).mean(axis=0)
    return ComponentClusters(centres, np.clip(within - between, 0, 1), frequency)


def _cluster(estimates: np.ndarray, rank: int) -> np.ndarray:
    if rank == 1:
        return np.zeros(len(estimates), int)
    linked = estimates[: max(_MAX_LINKED // rank, 2) * rank]
    distance = squareform(1 - np.abs(linked @ linked.T), checks=False).clip(0)
    tree = linkage(distance, "average")
    tree[:, 2] = np.arange(len(tree))  # tied heights would give fewer clusters than were asked for
    labels = fcluster(tree, rank, "maxclust") - 1
    if len(linked) == len(estimates):
        return labels
    membership = np.eye(rank)[labels]
    similarity = _summed_similarity(
        estimates[len(linked) :], linked, membership / membership.sum(axis=0)
    )
    return np.concatenate([labels, similarity.argmax(axis=1)])


def _summed_similarity(rows: np.ndarray, estimates: np.ndarray, weights: np.ndarray) -> np.ndarray:
    blocks = (rows[first : first + _BLOCK_ROWS] for first in range(0, len(rows), _BLOCK_ROWS))
    return np.concatenate([np.abs(block @ estimates.T) @ weights for block in blocks])
