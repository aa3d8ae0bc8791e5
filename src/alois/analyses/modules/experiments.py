"""The paper's experiments: random restarts, methods under noise, and the ablation."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from alois.analyses.modules.fitting import Recipe
from alois.analyses.modules.penalty_search import HeldOutTrial, relative_error
from alois.analyses.modules.priors import (
    PAPER_PENALTIES,
    default_model,
    default_penalties,
    of_method,
    paper_model,
)
from alois.analyses.modules.stability import compare_fits
from alois.data.planted import PlantedViews
from alois.models.modules.module_model import ModuleFit, ModuleModel
from alois.models.modules.shrunk_modules import ShrunkModules
from alois.models.view_scaling import ViewScaling
from alois.runtime.runner import Runner
from alois.solvers.factors.panel import Panel
from alois.solvers.graphs import dense_graphs, sparse_graphs
from alois.solvers.nmf.joint_nmf import Factors, objective
from alois.solvers.nmf.starts import random_start

RESTARTS = 100
NOISE_METHODS = {
    "JNMF": of_method(PAPER_PENALTIES, "jnmf"),
    "JSNMNMF": of_method(PAPER_PENALTIES, "jsnmnmf"),
    "OSJNMF-C without orthogonality": replace(PAPER_PENALTIES, orthogonality=0),
    "OSJNMF-C": PAPER_PENALTIES,
}


def restart_study(recipe: Recipe, seed: int, runner: Runner) -> pd.DataFrame:
    """Where the factorisation ends from many random starts."""
    model = recipe.model
    rank = recipe.rank + isinstance(model, ShrunkModules)  # the default has a baseline too
    work = partial(_restart, model, model.matrix(), rank, seed)
    rows = runner.map("Restart study", work, range(1, RESTARTS + 1))
    return pd.DataFrame(rows, columns=["restart", "objective", "relative_error", "sweeps"])


def noise_study(cohorts: Sequence[PlantedViews], seed: int, runner: Runner) -> pd.DataFrame:
    """The paper's four methods, and the default, on simulated cohorts of rising noise."""
    found = runner.map("Noise study", partial(_compare_methods, seed), cohorts)
    return pd.DataFrame([row for rows in found for row in rows])


def ablation(
    recipe: Recipe, fit: ModuleFit, features: pd.DataFrame, names: list[str], runner: Runner
) -> pd.DataFrame:
    """The members that a fit without orthogonality loses or gains, from the same start."""
    penalties = replace(recipe.model.penalties, orthogonality=0)
    without = replace(recipe, model=replace(recipe.model, penalties=penalties))
    [ablated] = runner.map("Fitting without orthogonality", without.fit, [False])
    partner = compare_fits(fit, without.weighed(ablated)).members
    modules, columns = np.nonzero(fit.members != partner)
    changes = features.iloc[columns].assign(
        change=np.where(partner[modules, columns], "gained", "lost")
    )
    changes.insert(0, "module", np.array(names, object)[modules])
    return changes


def _restart(
    model: ModuleModel, matrix: np.ndarray, rank: int, seed: int, index: int
) -> tuple[int, float, float, int]:
    start = random_start(matrix, rank, np.random.default_rng((seed, 10, index)))
    solution = model.factorise(start, matrix)
    value = objective(matrix, model.sizes, solution.factors, model.penalties, model.graphs)
    return (
        index,
        value,
        relative_error(matrix, solution.factors, model.views),
        len(solution.objectives),
    )


def _compare_methods(seed: int, cohort: PlantedViews) -> list[dict[str, object]]:
    rank, key = len(cohort.loadings), (seed, 11)
    panels = _panels(cohort, unit_range=True)
    model = paper_model(
        panels, dense_graphs([panel.values for panel in panels]), {}, PAPER_PENALTIES
    )
    trial = HeldOutTrial(model, rank, key)
    rows: list[dict[str, object]] = []
    for method, penalties in NOISE_METHODS.items():
        fit = replace(model, penalties=penalties).fit(rank, key)
        rows.append(
            {
                "noise": cohort.noise,
                "method": method,
                "recovery": cohort.recovery(fit.loadings),
                "held_out_error": trial.errors(penalties)["held_out_error"],
                "relative_error": relative_error(
                    model.matrix(), Factors(fit.scores, fit.loadings), model.views
                ),
                "objective": fit.objectives[-1],
            }
        )
    panels = _panels(cohort, unit_range=False)
    graphs = sparse_graphs([panel.values for panel in panels])
    fit = default_model(panels, graphs, {}, default_penalties(sum(model.sizes))).fit(rank, key)
    return [
        *rows,
        {"noise": cohort.noise, "method": "default", "recovery": cohort.recovery(fit.loadings)},
    ]


def _panels(cohort: PlantedViews, unit_range: bool) -> list[Panel]:
    views = [view.to_numpy(np.float32) for view in cohort.views.values()]
    intercept = np.ones((len(views[0]), 1))
    return [ViewScaling.learn(view, intercept, unit_range).panel(view, intercept) for view in views]
