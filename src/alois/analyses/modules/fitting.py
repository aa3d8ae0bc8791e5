"""Fit the factor model, choose which factors are modules, and test each across the views.

What follows `fit_and_test` reads a `FactorModules`, and never changes it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from alois.analyses.modules.nmf.paper_modules import PaperModules
from alois.analyses.modules.options import ModulesOptions
from alois.analyses.modules.preparation import PreparedView, feature_names
from alois.analyses.modules.significance import (
    CrossViewTest,
    across_views,
    held_out_people_p,
    held_out_view_tests,
)
from alois.core.parallel.runner import Runner
from alois.interpret.inference.held_out import Refit, training_sets
from alois.sparse_fa.module_model import ModuleFit, ModuleModel
from alois.sparse_fa.projection import Projection


@dataclass(frozen=True)
class FactorModules:
    """The factors that are listed as modules, the significant ones first, and their evidence.

    `projection` scores people on these and then on the unlisted factors. It is None where scores
    are non-negative least squares. `refits` are the fits without some of the people. The other
    fields are as in `Discovery`.
    """

    fit: ModuleFit
    projection: Projection | None
    stability: np.ndarray
    stable: np.ndarray
    frequency: np.ndarray
    test: CrossViewTest
    refits: list[Refit]

    @property
    def rank(self) -> int:
        """The number of fitted factors, listed or not."""
        return len(self.projection.prior if self.projection else self.fit.scores)


def fit_and_test(
    model: ModuleModel,
    untuned: ModuleModel,
    views: Sequence[PreparedView],
    options: ModulesOptions,
    runner: Runner,
    splits: Sequence[np.ndarray] | None = None,
) -> FactorModules:
    """Fit `model`, and test with `untuned`, since a search of penalties has seen all the data.

    `splits` are the rows of each training set, if they are not to be drawn here.
    """
    rank, seed, designs = options.given_rank, options.seed, [view.design for view in views]
    discovery = model.discover(rank, options.restarts, (seed,), runner)
    listed = None if rank or options.preset == "paper" else discovery.listed
    rows = discovery.by_size(listed, model.views)
    fit = discovery.fit.arranged(rows)
    by_views = held_out_view_tests(untuned, fit, designs, rank, options.permutations, seed, runner)
    splits = training_sets(model.people, model.clusters, seed) if splits is None else splits
    splits = splits if fit.members.any() else []
    work = partial(_refit, untuned, fit.scores, designs, feature_names(views), options)
    refits = runner.map("Fitting without some people", work, enumerate(splits))
    by_people = [p for _, p in refits] if fit.projection else []
    test = across_views(*by_views, by_people, fit.weight_by_view(model.views))
    order = test.significant_first()
    rows = rows[order]
    return FactorModules(
        fit.arranged(order),
        discovery.projection_led_by(rows),
        discovery.stability[rows],
        discovery.stable[rows],
        discovery.frequency[rows],
        test.arranged(order),
        [refit for refit, _ in refits],
    )


def _refit(
    model: ModuleModel,
    scores: np.ndarray,
    designs: Sequence[np.ndarray],
    features: pd.DataFrame,
    options: ModulesOptions,
    split: tuple[int, np.ndarray],
) -> tuple[Refit, np.ndarray]:
    """A quick fit to one training set, and the modules' p-values across views outside that set."""
    index, rows = split
    training = model.of_people(rows)
    if isinstance(training, PaperModules):
        training = training.with_graphs()
    rank = options.given_rank and min(options.given_rank, len(rows))
    fit = training.quick_fit(rank, (options.seed, 13, index))
    loadings = pd.DataFrame(fit.loadings.T, pd.MultiIndex.from_frame(features))
    return Refit(rows, fit.scores, loadings), held_out_people_p(model, scores, designs, rows, fit)
