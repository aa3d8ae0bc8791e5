"""The penalties of OSJNMF-C: their value, and the quadratic model that a sweep minimises."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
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


@dataclass(frozen=True)
class Penalties:
    """The weight of each penalty. It is false if all are zero."""

    link: float = 0.0  # lambda
    graphnet: float = 0.0  # beta
    orthogonality: float = 0.0  # alpha
    ridge: float = 0.0  # gamma 1, on the scores
    sparsity: float = 0.0  # gamma 2, on the loadings

    def __bool__(self) -> bool:
        return any(astuple(self))

    @property
    def fixes_norms(self) -> bool:
        """Whether the rows of H are held at norm 1, as they must be without orthogonality."""
        return bool(self) and self.orthogonality == 0


class Step(NamedTuple):
    """Minimise h'(W'W + gram[view] + ridge[j] I)h - 2 h'(W'x + pull[:, j]) for each feature j."""

    gram: np.ndarray
    ridge: np.ndarray
    pull: np.ndarray


class Penalty:
    """The penalties at the current loadings. `move_to` tells it where those are."""

    def __init__(self, weights: Penalties, graphs: Graphs, views: Sequence[slice]) -> None:
        self.weights = weights
        self.graph = GraphTerm(graphs, views, weights.link, weights.graphnet)

    def move_to(self, loadings: np.ndarray, view_grams: np.ndarray) -> None:
        """Evaluate the penalties at these loadings. `view_grams` holds H H' for each view."""
        self._view_grams = view_grams
        self._product, self._graph_values = self.graph.at(loadings)
        self._l1_values = self.weights.sparsity * loadings.sum(axis=1).astype(float)

    def rescale(self, factors: np.ndarray) -> None:
        """Follow a multiplication of the rows of H by these factors."""
        self.graph.rescale(factors)
        self._product *= factors[:, None]
        self._view_grams = self._view_grams * np.outer(factors, factors)
        self._graph_values = self._graph_values * factors**2
        self._l1_values = self._l1_values * factors

    def value(self, scores: np.ndarray) -> float:
        """The sum of the penalties, at the current loadings and these scores."""
        overlap = self._view_grams - np.eye(len(scores))
        return float(
            self._graph_values.sum()
            + self._l1_values.sum()
            + self.weights.orthogonality * np.square(overlap).sum()
            + self._ridge_values(scores).sum()
        )

    def step(self, scores: np.ndarray, loadings: np.ndarray, damping_scale: float) -> Step:
        """A quadratic model with the penalties' gradient here, damped to lie above them."""
        rank, alpha = len(scores), self.weights.orthogonality
        gram = 2 * alpha * (self._view_grams - np.eye(rank))
        if alpha:
            # Row sums bound the largest eigenvalue of H H', and one large row slows only itself.
            damping = 2 * alpha * np.maximum(self._view_grams.sum(axis=2).max(axis=0), 1)
        else:
            # The multiplier of the constraint on each row's norm.
            multiplier = self._ridge_values(scores) - self._graph_values - self._l1_values / 2
            gram += np.diag(multiplier)
            damping = np.abs(multiplier)
        damping = (damping_scale * damping).astype(np.float32)
        curvature_bound = np.float32(damping_scale) * self.graph.curvature_bound
        pull = damping[:, None] + curvature_bound
        pull *= loadings
        pull += self._product
        pull -= self.weights.sparsity / 2
        return Step(gram + np.diag(damping), self.graph.degree + curvature_bound, pull)

    def best_scale(self, scores: np.ndarray) -> np.ndarray:
        """Factors for H's rows, and against W's columns, that lower the penalties.

        The fit does not change along these directions, so sweeps alone would only creep along them.
        """
        norms = np.einsum("vkk->vk", self._view_grams)
        nonzero = norms.sum(axis=0) > 1e-20
        if self.weights.fixes_norms:
            return np.where(nonzero, norms.sum(axis=0), 1).astype(np.float32) ** -0.5
        alpha, ridge_values = self.weights.orthogonality, self._ridge_values(scores)
        quartic = alpha * np.square(self._view_grams).sum(axis=0)
        quadratic = self._graph_values - 2 * alpha * norms.sum(axis=0)
        # 2 t_i t_j <= t_i^2 + t_j^2 parts the components, and keeps this a descent step.
        t = np.ones(len(scores))  # the squared factors
        for _ in range(3):
            positive_gradient = 2 * quartic.sum(axis=1) * t**2 + self._l1_values * t**0.5 / 2
            positive_gradient += np.maximum(quadratic, 0) * t
            negative_gradient = ridge_values / t + np.maximum(-quadratic, 0) * t
            t *= np.clip(
                np.where(nonzero, negative_gradient, 1) / np.where(nonzero, positive_gradient, 1),
                1e-3,
                1e3,
            ) ** (1 / 3)
        return np.sqrt(t).astype(np.float32)

    def _ridge_values(self, scores: np.ndarray) -> np.ndarray:
        return self.weights.ridge * np.vecdot(scores, scores).astype(float)
