"""How many modules there are: those that predict cells which the fit never saw."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from alois.models.modules.module_model import ModuleFit, ModuleModel, Seed
from alois.models.modules.shrunk_modules import ShrunkModules
from alois.runtime.runner import Runner
from alois.solvers.subspace import leading_directions

MOST_MODULES = 40
HELD_OUT = 0.1
LEAST_GAIN = 2.0  # standard errors
BLOCK_CELLS = 100_000


class RankChoice(NamedTuple):
    scores: np.ndarray  # of the modules that earned their place, to start the real fit from
    curve: pd.DataFrame


def most_modules(model: ModuleModel) -> int:
    freedom = model.people - max(panel.spent for panel in model.panels)
    return max(1, min(MOST_MODULES, freedom // 3, sum(model.sizes) // 2))


def choose_rank(model: ShrunkModules, seed: int, runner: Runner) -> RankChoice:
    """Fit more modules than there can be, with cells held out, and count the useful ones."""
    most = most_modules(model)
    seen, chance = runner.map(
        "Sizing the rank search", partial(_energies, model, most), [None, (seed, 1)]
    )
    above = int(np.cumprod(seen > chance).sum())
    candidates = above + 4 + above // 4
    while True:
        if candidates > 0.8 * most:  # too near to be worth a second try
            candidates = most
        trial = partial(_try_rank, model, (seed, 2))
        [(scores, curve)] = runner.map(
            f"Trying {candidates} modules on held-out cells", trial, [candidates]
        )
        # Strong factors hide weaker ones from the spectrum, so a full house calls for a wider try.
        if len(scores) < candidates - 1 or candidates == most:
            return RankChoice(scores, curve)
        candidates *= 2


def _energies(model: ShrunkModules, count: int, scramble: Seed | None) -> np.ndarray:
    source = model.scrambled(scramble) if scramble else model
    return leading_directions(source.balanced(), count)[1]


def _try_rank(model: ShrunkModules, seed: Seed, rank: int) -> tuple[np.ndarray, pd.DataFrame]:
    # The data's own graphs have seen the held-out cells, so this fit goes without them.
    training = replace(model, graphs=model.own_graphs).hiding(HELD_OUT, seed)
    fit = training.fit(rank, seed)
    held_out = [
        seen.missing & ~whole.missing
        for seen, whole in zip(training.panels, model.panels, strict=True)
    ]
    errors = _Errors(model, fit, held_out)
    gains = errors.gains() * ~fit.faded  # a module that faded away predicts nothing, in any unit
    order = np.argsort(-gains, kind="stable")
    useful = gains[order] > LEAST_GAIN
    curve = {
        "rank": np.arange(rank + 1),
        "held_out_error": errors.by_rank(order),
        "gain_z": np.append(np.nan, gains[order]),
        "kept": np.append(True, useful),
    }
    return fit.scores[order[useful]], pd.DataFrame(curve)


class _Errors:
    """The squared error on chosen cells, as a quadratic in which modules are switched on."""

    def __init__(self, model: ShrunkModules, fit: ModuleFit, cells: list[np.ndarray]) -> None:
        rank = len(fit.scores)
        self.total, self.cross, self.gram = 0.0, np.zeros(rank), np.zeros((rank, rank))
        self.scatter = np.zeros(rank)
        for view, (panel, mask) in enumerate(zip(model.panels, cells, strict=True)):
            scores = fit.scores.T - fit.projection["centre"][:, view]
            loadings = fit.loadings[:, model.views[view]].T.copy()
            positions = np.flatnonzero(mask)
            for start in range(0, len(positions), BLOCK_CELLS):
                rows, columns = np.divmod(positions[start : start + BLOCK_CELLS], mask.shape[1])
                parts, values = scores[rows] * loadings[columns], panel.values[rows, columns]
                self.total += values @ values
                self.cross += values @ parts
                self.gram += parts.T @ parts
                self.scatter += (values - parts.sum(axis=1)) ** 2 @ parts**2

    def gains(self) -> np.ndarray:
        """How much worse the error is without each module, in standard errors."""
        gain = 2 * (self.cross - self.gram.sum(axis=1)) + np.diag(self.gram)
        return gain / (2 * np.sqrt(self.scatter) + 1e-3)

    def by_rank(self, order: np.ndarray) -> np.ndarray:
        """The error as modules join in this order, relative to that of the features' means."""
        paired = np.diag(self.gram[np.ix_(order, order)].cumsum(axis=0).cumsum(axis=1))
        return np.append(1, 1 + (paired - 2 * self.cross[order].cumsum()) / max(self.total, 1e-30))
