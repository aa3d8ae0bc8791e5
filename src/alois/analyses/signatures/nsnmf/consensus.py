"""Consensus clustering: how well repeated clusterings agree (Brunet et al. 2004)."""

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import cophenet, leaves_list, linkage
from scipy.spatial.distance import squareform


class Consensus(NamedTuple):
    """The consensus matrix C, with its tree and two measures of how clear it is."""

    matrix: np.ndarray  # people x people: the share of runs that put the two together
    order: np.ndarray  # the leaves of its average-linkage tree
    cophenetic: float  # how closely that tree keeps the distances 1 - matrix
    dispersion: float  # 1 when every share is 0 or 1, and 0 when every one is a half


def consensus(labels: np.ndarray) -> Consensus:
    """The consensus of `labels` (runs x people). Its dispersion is the mean of 4 (C - 1/2)^2."""
    matrix = np.mean([run[:, None] == run for run in labels], axis=0)
    distance = squareform(1 - matrix, checks=False)
    tree = linkage(distance, "average")
    # Equal distances have no correlation, and a tree keeps them exactly.
    cophenetic = cophenet(tree, distance)[0] if np.ptp(cophenet(tree)) > 0 else 1.0
    dispersion = np.mean(4 * (matrix - 0.5) ** 2)
    return Consensus(matrix, leaves_list(tree), float(cophenetic), float(dispersion))
