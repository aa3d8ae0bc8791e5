"""Whitening, and the clustering of many ICA runs' components (Icasso)."""

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from sklearn.utils.extmath import randomized_svd

_MAX_LINKED = 3000  # linkage compares all pairs; later runs join the nearest cluster instead
_BLOCK_ROWS = 1000  # bounds the memory of the similarity matrix
_MAX_GRAM_PEOPLE = 1500  # past this many people, a randomised SVD keeps the cost linear in them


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
    between_pairs = np.maximum(sizes * (len(estimates) - sizes), 1)
    between = (similarity.sum(axis=0) - within_sums) / between_pairs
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
    weights = membership / membership.sum(axis=0)
    similarity = _summed_similarity(estimates[len(linked) :], linked, weights)
    return np.concatenate([labels, similarity.argmax(axis=1)])


def _summed_similarity(rows: np.ndarray, estimates: np.ndarray, weights: np.ndarray) -> np.ndarray:
    blocks = (rows[first : first + _BLOCK_ROWS] for first in range(0, len(rows), _BLOCK_ROWS))
    return np.concatenate([np.abs(block @ estimates.T) @ weights for block in blocks])


class PrincipalAxes(NamedTuple):
    """The leading axes of a people x features table, without those that only rounding fills."""

    whitened: np.ndarray  # axes x features, each row with a mean square of 1
    sums_of_squares: np.ndarray  # along each axis
    feature_sums_of_squares: np.ndarray
    people: int

    def signal_rank(self) -> int:
        """Count the leading axes that are larger than noise of the variance left would be."""
        residual, features = self.feature_sums_of_squares, len(self.feature_sums_of_squares)
        for rank, axis in enumerate(self.whitened):
            sum_of_squares = self.sums_of_squares[rank]
            total, residual = residual.sum(), residual - sum_of_squares * axis**2 / features
            if min(self.people, features) - rank < 3:
                return rank
            if residual.sum() < 1e-6 * total:  # there is no noise at all
                return rank + 1
            # Noise that differs between features acts as that of fewer, equal ones.
            effective_features = residual.sum() ** 2 / (residual @ residual) * (1 - rank / features)
            null_share = _null_eigenvalue_share(self.people - 1 - rank, effective_features)
            if sum_of_squares <= total * null_share:
                return rank
        return len(self.sums_of_squares)


def principal_axes(centred: np.ndarray, rank: int) -> PrincipalAxes:
    """Up to `rank` leading principal axes of a centred people x features table."""
    people, features = centred.shape
    values = centred.astype(float, copy=False)
    if people <= min(features, _MAX_GRAM_PEOPLE):
        vectors = np.linalg.eigh(values @ values.T)[1]
        axes = vectors[:, ::-1][:, :rank].T @ values
    else:
        _, singular, right = randomized_svd(values, rank, n_iter=7, random_state=0)
        axes = singular[:, None] * right
    sums_of_squares = np.vecdot(axes, axes)
    nonzero = sums_of_squares > 1e-9 * sums_of_squares.max()
    whitened = axes[nonzero] * np.sqrt(features / sums_of_squares[nonzero])[:, None]
    by_feature = np.einsum("ij,ij->j", values, values)
    return PrincipalAxes(whitened, sums_of_squares[nonzero], by_feature, people)


def _null_eigenvalue_share(rows: float, columns: float) -> float:
    """The Marchenko-Pastur edge, plus three units of its Tracy-Widom fluctuation."""
    root = rows**0.5 + columns**0.5
    return (root**2 + 3 * root * (rows**-0.5 + columns**-0.5) ** (1 / 3)) / (rows * columns)
