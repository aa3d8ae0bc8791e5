"""Choosing the penalties by the factorisation's error on held-out cells."""

from dataclasses import asdict, replace
from itertools import product

import numpy as np
import pandas as pd

from alois.models.modules.module_model import ModuleModel, Seed
from alois.models.modules.paper_modules import PaperModules
from alois.runtime.runner import Runner
from alois.solvers.graphs import dense_graphs, sparse_graphs
from alois.solvers.nmf.joint_nmf import Factors
from alois.solvers.nmf.penalties import Penalties

HELD_OUT = 0.1
PAPER_GRID = (0.0001, 0.0005, 0.001, 0.005, 0.01)
FACTORS = (0.1, 0.5, 1, 5, 10)  # the same span, around the default


class HeldOutTrial:
    """One set of hidden cells and one start, on which penalties are compared."""

    def __init__(self, model: ModuleModel, rank: int, seed: Seed) -> None:
        training = model.hiding(HELD_OUT, seed)
        build = dense_graphs if isinstance(model, PaperModules) else sparse_graphs
        graphs = build([panel.with_gaps() for panel in training.panels]) if model.graphs else {}
        self.model = replace(training, graphs={**graphs, **model.own_graphs})
        self.start = self.model.start(rank, seed)
        self.truth = self.model.matrix(self.start, model.panels)
        self.seen = ~np.hstack([panel.missing for panel in training.panels])

    def errors(self, penalties: Penalties) -> dict[str, float]:
        factors = replace(self.model, penalties=penalties).factorise(self.start).factors
        squares = np.square(self.truth - factors.scores.T @ factors.loadings)
        around_mean = np.square(self.truth - np.nanmean(self.truth, axis=0))
        return {
            name: float(
                np.nansum(squares[cells], dtype=float) / np.nansum(around_mean[cells], dtype=float)
            )
            for name, cells in (("training_error", self.seen), ("held_out_error", ~self.seen))
        }


def search_penalties(
    model: ModuleModel, rank: int, whole_grid: bool, seed: int, runner: Runner
) -> tuple[Penalties, pd.DataFrame]:
    """The best penalties, and every one that was tried. A penalty that is zero stays zero."""
    now = {name: value for name, value in asdict(model.penalties).items() if value}
    if whole_grid:
        paper = isinstance(model, PaperModules)
        axes = [PAPER_GRID if paper else [value * f for f in FACTORS] for value in now.values()]
        tried = [Penalties(**dict(zip(now, point, strict=True))) for point in product(*axes)]
    else:
        changes = [{name: value * f} for name, value in now.items() for f in (0.1, 10)]
        tried = [replace(model.penalties, **change) for change in [{}, *changes]]
    trial = HeldOutTrial(model, rank, (seed, 9))
    errors = runner.map("Searching penalties", trial.errors, tried)
    table = pd.DataFrame([asdict(one) | error for one, error in zip(tried, errors, strict=True)])
    best = int(table["held_out_error"].to_numpy().argmin())
    return tried[best], table.assign(chosen=table.index == best)


def relative_error(matrix: np.ndarray, factors: Factors, views: list[slice]) -> float:
    """The paper's figure: over views, the sum of mean |X - WH| / mean X."""
    gaps = np.abs(matrix - factors.scores.T @ factors.loadings)
    return sum(float(np.nanmean(gaps[:, view]) / np.nanmean(matrix[:, view])) for view in views)
