"""Choose the rank and penalties, fit, and gather the evidence for each module."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from alois.analyses.modules.penalty_search import search_penalties
from alois.analyses.modules.rank import choose_rank
from alois.analyses.modules.significance import CrossViewTest, across_views
from alois.analyses.modules.stability import Stability, best_of_restarts, over_resamples
from alois.models.modules.module_model import ModuleFit, ModuleModel, Seed
from alois.models.modules.shrunk_modules import ShrunkModules, discounted, strength
from alois.options.modules import ModulesOptions
from alois.runtime.runner import Runner
from alois.stats.significance import ALPHA

PAPER_RANK = 40


@dataclass
class Recipe:
    """How the reported fit was made, so that an experiment can change one thing in it."""

    model: ModuleModel
    rank: int
    seed: Seed
    start: np.ndarray | None = None  # scores from the rank search
    chance: float | None = None  # the strongest module of shuffled data
    searches: dict[str, pd.DataFrame] = field(default_factory=dict)

    def fit(self, shuffled: bool = False) -> ModuleFit:
        model = self.model
        if not isinstance(model, ShrunkModules):
            return model.fit(self.rank, self.seed)
        if shuffled:
            # With a low rank, too few modules of noise would be seen to know their range.
            rank = max(self.rank, min(10, model.people // 3, sum(model.sizes) // 2))
            return model.scrambled(self.seed).fit(rank, self.seed)
        return model.fit(self.rank, self.seed) if self.start is None else model.fit_from(self.start)

    def weighed(self, fit: ModuleFit) -> ModuleFit:
        return fit if self.chance is None else discounted(fit, self.chance)


@dataclass(frozen=True)
class Found:
    fit: ModuleFit
    stability: Stability
    test: CrossViewTest


def plan_fit(model: ModuleModel, options: ModulesOptions, runner: Runner) -> Recipe:
    recipe = Recipe(model, 0, (options.seed, 0))
    if isinstance(options.rank, int):
        recipe.rank = options.rank
    elif isinstance(model, ShrunkModules):
        recipe.start, recipe.searches["rank"] = choose_rank(model, options.seed, runner)
        recipe.rank = len(recipe.start)
    else:  # the paper's rule of thumb
        recipe.rank = max(1, min(PAPER_RANK, round(0.3 * min(model.people, *model.sizes))))
    if recipe.rank and options.search != "none":
        best, recipe.searches["penalty_search"] = search_penalties(
            model, recipe.rank, options.search == "grid", options.seed, runner
        )
        recipe.model = replace(model, penalties=best)
    return recipe


def fit_and_test(
    recipe: Recipe,
    untuned: ModuleModel,
    designs: list[np.ndarray],
    options: ModulesOptions,
    runner: Runner,
) -> Found:
    """The penalty search saw every view, so the test uses the `untuned` model."""
    model, seed = recipe.model, options.seed
    if recipe.rank == 0:
        return _nothing(model)
    if isinstance(model, ShrunkModules):
        fit, noise = runner.map("Fitting the data, and shuffled data", recipe.fit, [False, True])
        recipe.chance = float(strength(noise).max())
        stability = over_resamples(model, fit, options.restarts, seed, runner)
    else:
        fit, stability, recipe.seed = best_of_restarts(
            model, recipe.rank, options.restarts, seed, runner
        )
    test = across_views(untuned, fit, designs, options.permutations, seed, runner)
    # Significant modules lead; then those that hold the most variance in the average view.
    held = sum(np.square(fit.loadings[:, view]).mean(axis=1) for view in model.views)
    order = np.lexsort((-held * fit.scores.var(axis=1), ~(test.q < ALPHA)))
    return Found(
        recipe.weighed(fit).of_modules(order),
        Stability(*(part[order] for part in stability)),
        CrossViewTest(*(part[order] for part in test)),
    )


def _nothing(model: ModuleModel) -> Found:
    none, rows, by_view = (
        np.zeros(shape) for shape in (0, (0, sum(model.sizes)), (0, len(model.sizes)))
    )
    fit = ModuleFit(np.zeros((0, model.people)), rows, rows, rows > 0, none > 0, {}, none, True)
    return Found(fit, Stability(none, rows), CrossViewTest(none, none, by_view, by_view))
