"""Fit the factor model, choose which factors are modules, and test each across the views.

`fit_and_test` and `refit` are the only places where the analysis runs a model on the fitted views.
What follows them reads a `FactorModules`, and never changes it.
"""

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


@dataclass(frozen=True)
class FactorModules:
    """The factors that are listed as modules, the significant ones first, and their evidence.

    `projection` scores people on these and then on the unlisted factors. It is None where scores
    are non-negative least squares. The other fields are as in `Discovery`.
    """

    fit: ModuleFit
    projection: Projection | None
    stability: np.ndarray
    stable: np.ndarray
    frequency: np.ndarray
    test: CrossViewTest
    spectrum: pd.DataFrame | None

    @property
    def rank(self) -> int:
        """The number of fitted factors, listed or not."""
        return len(self.projection.prior if self.projection else self.fit.scores)


def fit_and_test(
    model: ModuleModel,
    untuned: ModuleModel,
    designs: list[np.ndarray],
    options: ModulesOptions,
    runner: Runner,
) -> FactorModules:
    """Fit `model`, and test with `untuned`, since a search of penalties has seen every view."""
    rank, seed = options.given_rank, options.seed
    discovery = model.discover(rank, options.restarts or model.usual_restarts, (seed,), runner)
    listed = None if rank or options.preset == "paper" else discovery.listed
    rows = discovery.by_size(listed, model.views)
    fit = discovery.fit.arranged(rows)
    held_out: Sequence[HeldOutView | None] = [None] * len(designs)
    if len(rows):
        held_out = hold_out_views(untuned, fit, designs, rank, options.permutations, seed, runner)
    test = across_views(held_out, fit, discovery.stable[rows], model.views)
    order = test.significant_first()
    rows = rows[order]
    return FactorModules(
        fit.arranged(order),
        discovery.projection_led_by(rows),
        discovery.stability[rows],
        discovery.stable[rows],
        discovery.frequency[rows],
        test.arranged(order),
        discovery.spectrum,
    )


def refit(
    model: ModuleModel, features: pd.DataFrame, options: ModulesOptions, rows: np.ndarray
) -> tuple[np.ndarray, pd.DataFrame]:
    """The scores and loadings of a quick fit to the people in `rows` alone."""
    model = model.of_people(rows)
    if isinstance(model, Factorised):
        model = model.with_graphs()
    rank = options.given_rank and min(options.given_rank, len(rows))
    scores = standardised(model.quick_scores(rank, (options.seed, 13)))
    loadings = np.hstack([panel.slopes(scores) for panel in model.panels])
    return scores, pd.DataFrame(loadings.T, pd.MultiIndex.from_frame(features))
