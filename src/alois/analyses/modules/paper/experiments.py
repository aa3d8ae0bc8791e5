"""The paper's experiments: random restarts, methods under noise, and the ablation."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from alois.analyses.modules.nmf.factorised import Factorised
from alois.analyses.modules.nmf.paper_modules import PaperModules
from alois.analyses.modules.nmf.solver import Factors, objective
from alois.analyses.modules.options import ModulesOptions
from alois.analyses.modules.paper.penalty_search import HeldOutTrial, relative_error
from alois.analyses.modules.priors import PAPER_PENALTIES, of_method
from alois.analyses.modules.schema import ABLATION, RESTART_STUDY
from alois.analyses.modules.simulation.planted import PlantedViews
from alois.core.parallel.runner import Runner
from alois.core.result import ResultData
from alois.prepare.scaled_view import ScaledView
from alois.prepare.scaling import ViewScaling
from alois.sparse_fa.module_model import ModuleFit, compare_fits
from alois.sparse_fa.sampled_modules import SampledModules

RESTARTS = 100  # as in Kong et al. (2023)
NOISE_METHODS = {
    "JNMF": of_method(PAPER_PENALTIES, "jnmf"),
    "JSNMNMF": of_method(PAPER_PENALTIES, "jsnmnmf"),
    "OSJNMF-C without orthogonality": replace(PAPER_PENALTIES, orthogonality=0),
    "OSJNMF-C": PAPER_PENALTIES,
}


def add_experiments(
    result: ResultData,
    model: Factorised,
    fit: ModuleFit,
    features: pd.DataFrame,
    names: list[str],
    options: ModulesOptions,
    runner: Runner,
) -> None:
    """Add the tables of the experiments on the user's own data that the options ask for."""
    if "restarts" in options.experiments:
        matrix = model.matrix(model.problem(len(names), (options.seed, 10)).multipliers)
        work = partial(_restart, model, matrix, len(names), options.seed)
        rows = runner.map("Restart study", work, range(1, RESTARTS + 1))
        result[RESTART_STUDY] = RESTART_STUDY.from_rows(rows)
    if "ablation" in options.experiments:
        without = replace(model, penalties=replace(model.penalties, orthogonality=0))
        restarts = options.restarts or model.usual_restarts
        ablated = without.discover(options.given_rank, restarts, (options.seed,), runner)
        partner = compare_fits(fit, ablated.fit)[1]
        modules, changed = np.nonzero(fit.members != partner)
        result[ABLATION] = features.iloc[changed].assign(
            change=np.where(partner[modules, changed], "gained", "lost")
        )
        result[ABLATION].insert(0, "module", np.array(names, object)[modules])


def noise_study(cohorts: Sequence[PlantedViews], seed: int, runner: Runner) -> pd.DataFrame:
    """The paper's four methods, and the default, on simulated cohorts of rising noise."""
    by_cohort = runner.map("Noise study", partial(_compare_methods, seed), cohorts)
    return pd.DataFrame([row for rows in by_cohort for row in rows])


def _restart(
    model: Factorised, matrix: np.ndarray, rank: int, seed: int, index: int
) -> tuple[int, float, float, int]:
    solution = model.factorise(matrix, model.random_start(matrix, rank, (seed, 10, index)))
    value = objective(matrix, model.sizes, solution.factors, model.penalties, model.graphs)
    error = relative_error(matrix, solution.factors, model.views)
    return index, value, error, len(solution.objectives)


def _compare_methods(seed: int, cohort: PlantedViews) -> list[dict[str, object]]:
    rank, key = len(cohort.loadings), (seed, 11)
    model = PaperModules(_panels(cohort, unit_range=True), {}, {}, PAPER_PENALTIES).with_graphs()
    trial, matrix = HeldOutTrial(model, rank, key), np.hstack([p.values for p in model.panels])
    rows: list[dict[str, object]] = []
    for method, penalties in NOISE_METHODS.items():
        fit = replace(model, penalties=penalties).fit(rank, key)
        factors = Factors(fit.scores, fit.loadings)
        rows.append(
            {
                "noise": cohort.noise,
                "method": method,
                "recovery": cohort.recovery(fit.loadings),
                "held_out_error": trial.errors(penalties)["held_out_error"],
                "relative_error": relative_error(matrix, factors, model.views),
                "objective": fit.objectives[-1],
            }
        )
    default = SampledModules(_panels(cohort, unit_range=False), {}).discover(rank, 3, key, Runner())
    recovery = cohort.recovery(default.fit.loadings)
    return [*rows, {"noise": cohort.noise, "method": "default", "recovery": recovery}]


def _panels(cohort: PlantedViews, unit_range: bool) -> list[ScaledView]:
    views = [view.to_numpy(np.float32) for view in cohort.views.values()]
    intercept = np.ones((len(views[0]), 1))
    return [ViewScaling.learn(view, intercept, unit_range).panel(view, intercept) for view in views]
