"""What the models that run the joint NMF share, so that searches and experiments serve both."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from alois.analyses.modules.nmf.penalties import Penalties
from alois.analyses.modules.nmf.solver import Factors, Solution
from alois.sparse_fa.graphs import Graphs
from alois.sparse_fa.module_model import ModuleModel, Seed, graphs_among


class Problem(NamedTuple):
    """A start for the solver, and the scaling of the matrix that it belongs to."""

    start: Factors
    multipliers: np.ndarray  # each feature's weight and sign in the factorised matrix


@dataclass(frozen=True)
class Factorised(ModuleModel):
    """`graphs` are all that the penalties use: the user's, and those drawn from the data."""

    graphs: Graphs
    penalties: Penalties

    @abstractmethod
    def problem(self, rank: int, seed: Seed) -> Problem:
        """The usual start at this rank."""

    @abstractmethod
    def random_start(self, matrix: np.ndarray, rank: int, seed: Seed) -> Factors:
        """A start that knows nothing of the structure of `matrix`."""

    @abstractmethod
    def factorise(self, matrix: np.ndarray, start: Factors) -> Solution:
        """Minimise the penalised objective from a start."""

    @abstractmethod
    def data_graphs(self) -> Graphs:
        """The graphs that these panels' own correlations give."""

    def matrix(self, multipliers: np.ndarray) -> np.ndarray:
        """The views as the solver sees them."""
        matrix = np.hstack([panel.independent(panel.values) for panel in self.panels])
        matrix *= multipliers
        for columns, panel in zip(self.views, self.panels, strict=True):
            matrix[:, columns][panel.missing] = np.nan
        return matrix

    def with_graphs(self) -> Self:
        """Draw the graphs that the penalties need. One of the user's replaces the data's."""
        needed = self.penalties.link or self.penalties.graphnet
        return replace(self, graphs={**self.data_graphs(), **self.own_graphs} if needed else {})

    def of_views(self, views: Sequence[int]) -> Self:
        """The same model, knowing nothing of the other views or their graphs."""
        return replace(super().of_views(views), graphs=graphs_among(self.graphs, views))
