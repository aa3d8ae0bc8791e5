"""What every model of modules has in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from alois.core.data.views import view_slices
from alois.core.parallel.runner import Runner
from alois.prepare.scaled_view import ScaledView
from alois.sparse_fa.graphs import Graphs
from alois.sparse_fa.projection import Projection
from alois.stats.correlation import match_components

Seed = Sequence[int]
SAME_MODULE = 0.5  # the least correlation at which two fits have found the same thing


class ModuleFit(NamedTuple):
    """Every array but `objectives` has one row a factor. Features run over all views in turn."""

    scores: np.ndarray
    loadings: np.ndarray
    probability: np.ndarray  # NaN where the model gives none
    members: np.ndarray
    r_hat: np.ndarray  # NaN where there are no chains to compare
    projection: Projection | None  # None where scores are non-negative least squares
    objectives: np.ndarray = np.zeros(0)
    converged: bool = True

    def weight_by_view(self, views: Sequence[slice]) -> np.ndarray:
        """Factors by views: the sum of the members' squared loadings."""
        held = np.square(self.loadings) * self.members
        return np.column_stack([held[:, columns].sum(axis=1) for columns in views])

    def arranged(self, rows: np.ndarray, signs: np.ndarray | None = None) -> "ModuleFit":
        """The factors in this order, each times its sign."""
        signs = np.ones(len(rows), np.float32) if signs is None else signs.astype(np.float32)
        return self._replace(
            scores=signs[:, None] * self.scores[rows],
            loadings=signs[:, None] * self.loadings[rows],
            probability=self.probability[rows],
            members=self.members[rows],
            r_hat=self.r_hat[rows],
            projection=self.projection and self.projection.arranged(rows, signs),
        )


class Discovery(NamedTuple):
    """A fit, and how well further fits bear it out."""

    fit: ModuleFit
    stability: np.ndarray  # each factor's mean correlation with its partners in those fits
    frequency: np.ndarray  # factors by features: the share of those fits that chose each
    stable: np.ndarray  # whether each factor returns often enough to be believed

    @property
    def listed(self) -> np.ndarray:
        """The factors that count as modules when no rank was asked for."""
        return np.flatnonzero(self.stable & self.fit.members.any(axis=1))

    def by_size(
        self, rows: np.ndarray | None, views: Sequence[slice] = (slice(None),)
    ) -> np.ndarray:
        """These factors, or all, in order of the variance that they hold in the average view."""
        rows = np.arange(len(self.stable)) if rows is None else rows
        held = sum(np.square(self.fit.loadings[rows, view]).mean(axis=1) for view in views)
        return rows[np.argsort(-held * self.fit.scores[rows].var(axis=1), kind="stable")]

    def projection_led_by(self, rows: np.ndarray) -> Projection | None:
        """The other factors stay behind these, and keep their variance out of the scores."""
        others = np.setdiff1d(np.arange(len(self.stable)), rows)
        return self.fit.arranged(np.append(rows, others)).projection


@dataclass(frozen=True)
class ModuleModel(ABC):
    """Scaled views with the user's graphs: all that a fit needs but a rank and a seed.

    `clusters` holds a whole number for each row, shared by the rows of one person or family.
    """

    panels: Sequence[ScaledView]
    own_graphs: Graphs
    clusters: np.ndarray | None = field(default=None, kw_only=True)

    @abstractmethod
    def discover(self, rank: int | None, restarts: int, seed: Seed, runner: Runner) -> Discovery:
        """With no `rank`, the model chooses it."""

    @abstractmethod
    def quick_fit(self, rank: int | None, seed: Seed) -> ModuleFit:
        """A fit from one start, which may have no factor at all."""

    @abstractmethod
    def usual_rank(self, seed: Seed) -> int:
        """The rank that the model would choose."""

    @property
    def people(self) -> int:
        """The number of rows."""
        return len(self.panels[0].values)

    @property
    def sizes(self) -> list[int]:
        """Each view's number of features."""
        return [panel.values.shape[1] for panel in self.panels]

    @property
    def views(self) -> list[slice]:
        """Each view's columns among all the features."""
        return view_slices(self.sizes)

    def of_people(self, rows: np.ndarray) -> Self:
        """The same model, knowing nothing of the other people."""
        panels = [panel.of_people(rows) for panel in self.panels]
        clusters = None if self.clusters is None else self.clusters[rows]
        return replace(self, panels=panels, clusters=clusters)

    def of_views(self, views: Sequence[int]) -> Self:
        """The same model, knowing nothing of the other views."""
        panels = [self.panels[view] for view in views]
        return replace(self, panels=panels, own_graphs=graphs_among(self.own_graphs, views))

    def hiding(self, share: float, seed: Seed) -> Self:
        """The same model, with a random share of the cells held out."""
        rng = np.random.default_rng(seed)
        draws = (rng.integers(100, size=p.values.shape, dtype=np.uint8) for p in self.panels)
        pairs = zip(self.panels, draws, strict=True)
        return replace(self, panels=[panel.without(draw < 100 * share) for panel, draw in pairs])


def compare_fits(fit: ModuleFit, other: ModuleFit) -> tuple[np.ndarray, np.ndarray]:
    """The likeness of each module's loadings to its partner's in `other`, and its members there."""
    partners, r = match_components(fit.loadings, other.loadings)
    agrees = np.sign(r)[:, None] * other.loadings[partners] * fit.loadings >= 0
    return np.abs(r), other.members[partners] & agrees & (np.abs(r) >= SAME_MODULE)[:, None]


def graphs_among(graphs: Graphs, views: Sequence[int]) -> Graphs:
    """The graphs within and between these views, under their new positions."""
    place = {view: index for index, view in enumerate(views)}
    return {(place[u], place[v]): g for (u, v), g in graphs.items() if {u, v} <= set(views)}
