"""The penalties of OSJNMF-C: their value, and the quadratic model that a sweep minimises."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import NamedTuple

import numpy as np

from alois.analyses.modules.nmf.graph_term import GraphTerm
from alois.sparse_fa.graphs import Graphs


@dataclass(frozen=True)
class Penalties:
    link: float = 0.0  # lambda
    graphnet: float = 0.0  # beta
    orthogonality: float = 0.0  # alpha
    ridge: float = 0.0  # gamma 1, on the scores
    sparsity: float = 0.0  # gamma 2, on the loadings

    def __bool__(self) -> bool:
        return any(astuple(self))

    @property
    def fixes_norms(self) -> bool:
        """Without orthogonality nothing holds the scale of H, so its rows are kept at norm 1."""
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

    def move_to(self, loadings: np.ndarray, squares: np.ndarray) -> None:
        """`squares` holds H H' for each view."""
        self._squares = squares
        self._product, self._graph_values = self.graph.at(loadings)
        self._sums = self.weights.sparsity * loadings.sum(axis=1).astype(float)

    def rescale(self, factors: np.ndarray) -> None:
        self.graph.rescale(factors)
        self._product *= factors[:, None]
        self._squares = self._squares * np.outer(factors, factors)
        self._graph_values = self._graph_values * factors**2
        self._sums = self._sums * factors

    def value(self, scores: np.ndarray) -> float:
        overlap = self._squares - np.eye(len(scores))
        return float(
            self._graph_values.sum()
            + self._sums.sum()
            + self.weights.orthogonality * np.square(overlap).sum()
            + self._score_values(scores).sum()
        )

    def step(self, scores: np.ndarray, loadings: np.ndarray, caution: float) -> Step:
        """A model with the penalties' own gradient here, and enough curvature to lie above them."""
        rank, alpha = len(scores), self.weights.orthogonality
        gram = 2 * alpha * (self._squares - np.eye(rank))
        if alpha:
            # Row sums bound the largest eigenvalue of H H', and one large row slows only itself.
            damping = 2 * alpha * np.maximum(self._squares.sum(axis=2).max(axis=0), 1)
        else:
            # The multiplier of the constraint on each row's norm.
            multiplier = self._score_values(scores) - self._graph_values - self._sums / 2
            gram += np.diag(multiplier)
            damping = np.abs(multiplier)
        damping = (caution * damping).astype(np.float32)
        reach = np.float32(caution) * self.graph.reach
        pull = damping[:, None] + reach
        pull *= loadings
        pull += self._product
        pull -= self.weights.sparsity / 2
        return Step(gram + np.diag(damping), self.graph.degree + reach, pull)

    def best_scale(self, scores: np.ndarray) -> np.ndarray:
        """Factors for H's rows, and against W's columns, that lower the penalties.

        The fit does not change along these directions, so sweeps alone would only creep along them.
        """
        norms = np.einsum("vkk->vk", self._squares)
        alive = norms.sum(axis=0) > 1e-20
        if self.weights.fixes_norms:
            return np.where(alive, norms.sum(axis=0), 1).astype(np.float32) ** -0.5
        alpha, score_values = self.weights.orthogonality, self._score_values(scores)
        quartic = alpha * np.square(self._squares).sum(axis=0)
        quadratic = self._graph_values - 2 * alpha * norms.sum(axis=0)
        # 2 t_i t_j <= t_i^2 + t_j^2 parts the components, and keeps this a descent step.
        t = np.ones(len(scores))  # the squared factors
        for _ in range(3):
            rising = 2 * quartic.sum(axis=1) * t**2 + self._sums * t**0.5 / 2
            rising += np.maximum(quadratic, 0) * t
            falling = score_values / t + np.maximum(-quadratic, 0) * t
            t *= np.clip(np.where(alive, falling, 1) / np.where(alive, rising, 1), 1e-3, 1e3) ** (
                1 / 3
            )
        return np.sqrt(t).astype(np.float32)

    def _score_values(self, scores: np.ndarray) -> np.ndarray:
        return self.weights.ridge * np.vecdot(scores, scores).astype(float)
