"""Links and GraphNet as one quadratic form: tr(H D H') - tr(H N H'), with N non-negative."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alois.core.parallel.threads import Map
from alois.sparse_fa.graphs import Graphs, Matrix

COLUMNS_PER_TASK = 1024  # columns of a dense product that one thread takes


class _Block(NamedTuple):
    source: slice
    target: slice
    weight: float
    matrix: Matrix
    source_sums: np.ndarray
    target_sums: np.ndarray


class GraphTerm:
    """Gives H N cheaply on every sweep.

    A product with dense graphs costs about ten sweeps. Such a graph is mostly its rank-one part
    (every pair is a little correlated), so that part follows H, and the rest is held from one
    `refresh` to the next. Sparse graphs are always exact.
    """

    def __init__(
        self, graphs: Graphs, views: Sequence[slice], link: float, graphnet: float
    ) -> None:
        features = views[-1].stop
        self.degree = np.zeros(features, np.float32)  # the diagonal of D
        self.curvature_bound = np.zeros(
            features, np.float32
        )  # N's row sums, which bound its curvature
        self._sparse: list[_Block] = []
        self._dense: list[_Block] = []
        for (u, v), graph in graphs.items():
            weight = graphnet if u == v else link / 2
            if not (weight and graph.row_sums.any()):
                continue
            sums = graph.row_sums, graph.column_sums
            blocks = [_Block(views[u], views[v], weight, graph.weights, *sums)]
            if u == v:
                self.degree[views[u]] += weight * graph.row_sums
            else:
                blocks.append(_Block(views[v], views[u], weight, graph.weights.T, *sums[::-1]))
            (self._dense if graph.is_dense else self._sparse).extend(blocks)
            for block in blocks:
                self.curvature_bound[block.target] += weight * block.target_sums
        self._rank_one_left = np.zeros((features, len(self._dense)), np.float32)
        self._rank_one_right = np.zeros((len(self._dense), features), np.float32)
        for index, block in enumerate(self._dense):
            self._rank_one_left[block.source, index] = block.source_sums / block.source_sums.sum()
            self._rank_one_right[index, block.target] = block.weight * block.target_sums
        self._remainder: np.ndarray | None = None
        self._remainder_value = np.zeros(1)

    @property
    def is_lazy(self) -> bool:
        """Whether a graph is dense, so that `at` is exact only after `refresh`."""
        return bool(self._dense)

    def refresh(self, loadings: np.ndarray, each: Map = map) -> None:
        """Make `at` exact for these loadings."""
        if not self._dense:
            return
        panels = [
            (block, start)
            for block in self._dense
            for start in range(0, block.matrix.shape[1], COLUMNS_PER_TASK)
        ]

        def multiply(panel: tuple[_Block, int]) -> np.ndarray:
            block, start = panel
            return loadings[:, block.source] @ block.matrix[:, start : start + COLUMNS_PER_TASK]

        remainder = -(loadings @ self._rank_one_left) @ self._rank_one_right
        for (block, start), product in zip(panels, each(multiply, panels), strict=True):
            remainder[:, block.target][:, start : start + COLUMNS_PER_TASK] += (
                block.weight * product
            )
        self._remainder, self._remainder_value = remainder, np.vecdot(remainder, loadings)

    def at(self, loadings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """H N, and each component's share of the term's value."""
        product = (loadings @ self._rank_one_left) @ self._rank_one_right
        for block in self._sparse:
            product[:, block.target] += block.weight * (loadings[:, block.source] @ block.matrix)
        value = np.square(loadings) @ self.degree - np.vecdot(product, loadings)
        if self._remainder is not None:
            product += self._remainder
            value -= 2 * np.vecdot(self._remainder, loadings) - self._remainder_value
        return product, value.astype(float)

    def rescale(self, factors: np.ndarray) -> None:
        """Follow a rescaling of the components."""
        if self._remainder is not None:
            self._remainder *= factors[:, None]
            self._remainder_value = self._remainder_value * factors**2
