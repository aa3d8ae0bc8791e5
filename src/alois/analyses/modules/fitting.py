"""Fit, choose which factors are modules, and gather the evidence for each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from alois.analyses.modules.nmf.factorised import Factorised
from alois.analyses.modules.options import ModulesOptions
from alois.analyses.modules.significance import (
    CrossViewTest,
    HeldOutView,
    across_views,
    hold_out_views,
)
from alois.core.parallel.runner import Runner
from alois.sparse_fa.module_model import ModuleFit, ModuleModel
from alois.sparse_fa.sampler.chain import standardised
from alois.sparse_fa.sampler.projection import Projection
from alois.stats.significance import ALPHA


@dataclass(frozen=True)
class Found:
    """The modules, findings first. `projection` also holds the factors that are not listed."""

    fit: ModuleFit
    projection: Projection | None
    stability: np.ndarray
    stable: np.ndarray
    frequency: np.ndarray
    test: CrossViewTest
    spectrum: pd.DataFrame | None

    def arranged(self, order: np.ndarray) -> "Found":
        """The same modules in another order."""
        rows = np.append(
            order, np.arange(len(order), len(self.projection.prior if self.projection else ()))
        )
        return Found(
            self.fit.arranged(order),
            self.projection and self.projection.arranged(rows, np.ones(len(rows))),
            self.stability[order],
            self.stable[order],
            self.frequency[order],
            CrossViewTest(*(part[order] for part in self.test)),
            self.spectrum,
        )


def fit_and_test(
    model: ModuleModel,
    untuned: ModuleModel,
    designs: list[np.ndarray],
    options: ModulesOptions,
    runner: Runner,
) -> Found:
    """A search of penalties saw every view, so the test uses the `untuned` model."""
    rank, seed = options.given_rank, options.seed
    found = model.discover(rank, options.restarts or model.usual_restarts, (seed,), runner)
    rows = found.by_size(None if rank or options.preset == "paper" else found.listed, model.views)
    held: Sequence[HeldOutView | None] = [None] * len(designs)
    fit, stable = found.fit.arranged(rows), found.stable[rows]
    if len(rows):
        held = hold_out_views(untuned, fit, designs, rank, options.permutations, seed, runner)
    test = across_views(held, fit, stable, model.views)
    evidence = found.stability[rows], stable, found.frequency[rows], test, found.spectrum
    findings_first = np.argsort(~(test.q < ALPHA), kind="stable")
    return Found(fit, found.projection_led_by(rows), *evidence).arranged(findings_first)


def fit_some(
    model: ModuleModel, features: pd.DataFrame, options: ModulesOptions, rows: np.ndarray
) -> tuple[np.ndarray, pd.DataFrame]:
    """The scores and loadings of a quick fit that knows nothing of the other people."""
    some = model.of_people(rows)
    if isinstance(some, Factorised):
        some = some.with_graphs()
    rank = options.given_rank and min(options.given_rank, len(rows))
    scores = standardised(some.quick_scores(rank, (options.seed, 13)))
    loadings = np.hstack([panel.slopes(scores) for panel in some.panels])
    return scores, pd.DataFrame(loadings.T, pd.MultiIndex.from_frame(features))
