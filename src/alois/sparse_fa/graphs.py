"""Graphs on features: within a view (GraphNet) and between two views (links)."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations_with_replacement
from typing import TypeAlias

import numpy as np
from scipy import sparse, special

from alois.stats.correlation import unit_columns

Matrix: TypeAlias = np.ndarray | sparse.csr_array
BLOCK = 512  # rows of correlations held at once
NEIGHBOURS = 5
CHANCE_EDGES = 0.05  # a feature's expected number of edges when nothing is related


@dataclass
class Graph:
    """Non-negative weights between the features of two views, or symmetric ones within one."""

    weights: Matrix
    row_sums: np.ndarray = field(init=False)
    column_sums: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        weights = self.weights
        is_sparse = sparse.issparse(weights)
        self.weights = (sparse.csr_array if is_sparse else np.asarray)(weights, dtype=np.float32)
        self.row_sums = np.asarray(self.weights.sum(axis=1))
        self.column_sums = np.asarray(self.weights.sum(axis=0))

    @property
    def is_dense(self) -> bool:
        """Whether the weights are held as a full matrix."""
        return isinstance(self.weights, np.ndarray)


Graphs = Mapping[tuple[int, int], Graph]  # by the views' positions (u, v), with u <= v


def dense_graphs(views: Sequence[np.ndarray]) -> Graphs:
    """The paper's priors: |r| between views, and r squared with a zero diagonal within one."""
    units = [unit_columns(view) for view in views]
    graphs = {}
    for u, v in combinations_with_replacement(range(len(views)), 2):
        r = units[u].T @ units[v]
        if u == v:
            np.fill_diagonal(r, 0)
        graphs[u, v] = Graph(np.square(r, out=r) if u == v else np.abs(r, out=r))
    return graphs


def sparse_graphs(views: Sequence[np.ndarray], most_features: int = 5000) -> Graphs:
    """The dense graphs' weights, kept for each feature's few partners that chance would not give.

    In a wider view, only the `most_features` that are most correlated with the rest of their own
    view get edges, so that the cost stops growing. A graph depends only on the views it joins.
    """
    units, chosen = [], []
    for view in views:
        unit = unit_columns(view)
        chosen.append(_most_connected(unit, most_features))
        units.append(unit[:, chosen[-1]])
    graphs = {}
    for u, v in combinations_with_replacement(range(len(views)), 2):
        rows, columns, r = strong_pairs(units[u], None if u == v else units[v])
        shape = (views[u].shape[1], views[v].shape[1])
        edges = sparse.csr_array((np.abs(r), (chosen[u][rows], chosen[v][columns])), shape)
        graphs[u, v] = Graph(edges.maximum(edges.T).power(2) if u == v else edges)
    return graphs


def strong_pairs(
    left: np.ndarray, right: np.ndarray | None = None, neighbours: int = NEIGHBOURS
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each left column's strongest partners beyond chance: their positions and correlation."""
    people, partners = left.shape if right is None else right.shape
    z = -special.ndtri(CHANCE_EDGES / partners / 2)
    cut = np.tanh(z / np.sqrt(max(people - 3, 1)))
    found = [_strongest(block, start, cut, neighbours) for start, block in _blocks(left, right)]
    rows, columns, r = map(np.concatenate, zip(*found, strict=True))
    return rows, columns, r


def _blocks(left: np.ndarray, right: np.ndarray | None) -> Iterator[tuple[int, np.ndarray]]:
    for start in range(0, left.shape[1], BLOCK):
        block = left[:, start : start + BLOCK].T @ (left if right is None else right)
        if right is None:
            np.fill_diagonal(block[:, start:], 0)
        yield start, block


def _strongest(
    block: np.ndarray, start: int, cut: float, neighbours: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    size = np.abs(block)
    cuts = np.full((len(block), 1), cut, np.float32)
    crowded = np.count_nonzero(size > cuts, axis=1) > neighbours
    if crowded.any():
        cuts[crowded, 0] = np.partition(size[crowded], -neighbours - 1)[:, -neighbours - 1]
        cuts[crowded] = np.minimum(cuts[crowded], 0.999)  # exact copies tie: keep a few of them
    rows, columns = np.divmod(np.flatnonzero(size > cuts), block.shape[1])
    first = np.searchsorted(rows, rows)
    few = np.arange(len(rows)) - first < 4 * neighbours
    rows, columns = rows[few], columns[few]
    return rows + start, columns, block[rows, columns]


def _most_connected(unit: np.ndarray, count: int) -> np.ndarray:
    people, features = unit.shape
    if features <= count:
        return np.arange(features)
    # The sum of a feature's squared correlations, through the smaller of the two Gram matrices.
    gram = unit @ unit.T if people < features else None
    strength = np.empty(features, np.float32)
    for start in range(0, features, BLOCK):
        part = unit[:, start : start + BLOCK]
        reach = np.square(unit.T @ part) if gram is None else (gram @ part) * part
        strength[start : start + BLOCK] = reach.sum(axis=0)
    return np.sort(np.argsort(-strength, kind="stable")[:count])
