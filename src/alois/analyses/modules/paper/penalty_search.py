"""Choosing the penalties by the factorisation's error on held-out cells."""

from dataclasses import asdict, replace
from itertools import product

import numpy as np
import pandas as pd

from alois.analyses.modules.nmf.factorised import Factorised
from alois.analyses.modules.nmf.penalties import Penalties
from alois.analyses.modules.nmf.solver import Factors
from alois.analyses.modules.options import ModulesOptions
from alois.core.parallel.runner import Runner
from alois.sparse_fa.module_model import Seed

HELD_OUT_SHARE = 0.1  # of the cells: few enough to leave the fit much as it is
PAPER_GRID = (0.0001, 0.0005, 0.001, 0.005, 0.01)  # Kong et al. (2023)
MULTIPLIERS = (0.1, 0.5, 1, 5, 10)  # the same span, around the default


class HeldOutTrial:
    """One set of hidden cells and one start, on which penalties are compared."""

    def __init__(self, model: Factorised, rank: int, seed: Seed) -> None:
        # The data's graphs have seen the hidden cells, so they are drawn again.
        self.model = model.hiding(HELD_OUT_SHARE, seed).with_graphs()
        self.start, multipliers = self.model.problem(rank, seed)
        self.matrix, self.truth = self.model.matrix(multipliers), model.matrix(multipliers)
        self.seen = ~np.isnan(self.matrix)

    def errors(self, penalties: Penalties) -> dict[str, float]:
        """The squared errors on the fitted and hidden cells, over those of the features' means."""
        model = replace(self.model, penalties=penalties)
        factors = model.factorise(self.matrix, self.start).factors
        squares = np.square(self.truth - factors.scores.T @ factors.loadings)
        around_mean = np.square(self.truth - np.nanmean(self.truth, axis=0))
        return {
            name: float(
                np.nansum(squares[cells], dtype=float) / np.nansum(around_mean[cells], dtype=float)
            )
            for name, cells in (("training_error", self.seen), ("held_out_error", ~self.seen))
        }


def search_penalties(
    model: Factorised, options: ModulesOptions, runner: Runner
) -> tuple[Penalties, pd.DataFrame]:
    """The best penalties, and every one that was tried. A penalty that is zero stays zero."""
    current = {name: value for name, value in asdict(model.penalties).items() if value}
    if options.search == "grid":
        paper = options.preset == "paper"
        axes = [
            PAPER_GRID if paper else [value * f for f in MULTIPLIERS] for value in current.values()
        ]
        tried = [Penalties(**dict(zip(current, point, strict=True))) for point in product(*axes)]
    else:
        changes = [{name: value * f} for name, value in current.items() for f in (0.1, 10)]
        tried = [replace(model.penalties, **change) for change in [{}, *changes]]
    seed = options.seed, 9
    trial = HeldOutTrial(model, options.given_rank or model.usual_rank(seed), seed)
    errors = runner.map("Searching penalties", trial.errors, tried)
    table = pd.DataFrame([asdict(one) | error for one, error in zip(tried, errors, strict=True)])
    best = int(table["held_out_error"].to_numpy().argmin())
    return tried[best], table.assign(chosen=table.index == best)


def relative_error(matrix: np.ndarray, factors: Factors, views: list[slice]) -> float:
    """The paper's figure: over views, the sum of mean |X - WH| / mean |X|."""
    errors, sizes = np.abs(matrix - factors.scores.T @ factors.loadings), np.abs(matrix)
    return sum(float(np.nanmean(errors[:, view]) / np.nanmean(sizes[:, view])) for view in views)
