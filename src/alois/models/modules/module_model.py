"""What the default and the paper's model of modules have in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from alois.solvers.factors.panel import Panel
from alois.solvers.graphs import Graphs
from alois.solvers.nmf.joint_nmf import Factors, Solution, solve
from alois.solvers.nmf.penalties import Penalties
from alois.solvers.nmf.tiles import Tiles, view_slices

Seed = Sequence[int]


class ModuleFit(NamedTuple):
    """Every array but the last two has one row a module. Features run over all views in turn."""

    scores: np.ndarray
    loadings: np.ndarray
    probability: np.ndarray  # NaN where the model gives none
    members: np.ndarray
    faded: np.ndarray
    projection: Mapping[str, np.ndarray]  # what else the model needs to score new people
    objectives: np.ndarray
    converged: bool

    def of_modules(self, rows: np.ndarray) -> "ModuleFit":
        projection = {name: array[rows] for name, array in self.projection.items()}
        return ModuleFit(*(array[rows] for array in self[:5]), projection, *self[6:])  # type: ignore[call-arg, arg-type]


@dataclass(frozen=True)
class ModuleModel(ABC):
    """Scaled views with their priors: all that a fit needs but a rank and a seed.

    `graphs` serve the factorisation. `own_graphs` are those among them that the user gave.
    """

    panels: Sequence[Panel]
    graphs: Graphs
    own_graphs: Graphs
    penalties: Penalties
    max_iter: int
    tol: float

    @abstractmethod
    def fit(self, rank: int, seed: Seed) -> ModuleFit: ...

    @abstractmethod
    def start(self, rank: int, seed: Seed) -> Factors:
        """Where the factorisation starts."""

    @abstractmethod
    def matrix(self, start: Factors | None = None, panels: Sequence[Panel] = ()) -> np.ndarray:
        """The views, or others like them, as the factorisation sees them from this start."""

    def factorise(self, start: Factors, matrix: np.ndarray | None = None) -> Solution:
        data = Tiles(self.matrix(start) if matrix is None else matrix, self.sizes)
        return solve(data, start, self.penalties, self.graphs, max_iter=self.max_iter, tol=self.tol)

    @property
    def people(self) -> int:
        return len(self.panels[0].values)

    @property
    def sizes(self) -> list[int]:
        return [panel.values.shape[1] for panel in self.panels]

    @property
    def views(self) -> list[slice]:
        return view_slices(self.sizes)

    def of_people(self, rows: np.ndarray) -> Self:
        return replace(self, panels=[panel.of_people(rows) for panel in self.panels])

    def of_views(self, views: Sequence[int]) -> Self:
        """The same model, knowing nothing of the other views."""
        place = {view: index for index, view in enumerate(views)}
        graphs, own = (
            {(place[u], place[v]): graph for (u, v), graph in both.items() if {u, v} <= set(views)}
            for both in (self.graphs, self.own_graphs)
        )
        return replace(self, panels=[self.panels[v] for v in views], graphs=graphs, own_graphs=own)

    def hiding(self, share: float, seed: Seed) -> Self:
        """The same model, with a random share of the cells held out."""
        rng = np.random.default_rng(seed)
        draws = (
            rng.integers(100, size=panel.values.shape, dtype=np.uint8) for panel in self.panels
        )
        pairs = zip(self.panels, draws, strict=True)
        return replace(self, panels=[panel.without(draw < 100 * share) for panel, draw in pairs])
