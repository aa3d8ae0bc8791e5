"""The steps of `alois modules`, in order."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from alois.analyses.modules import experiments, tables
from alois.analyses.modules.flags import flag_modules
from alois.analyses.modules.own_graphs import place_graphs
from alois.analyses.modules.penalty_search import search_penalties
from alois.analyses.modules.preparation import PreparedView, prepare_views
from alois.analyses.modules.priors import build_model
from alois.analyses.modules.rank import choose_rank
from alois.analyses.modules.scoring import score_tables, store_model
from alois.analyses.modules.significance import CrossViewTest, across_views, in_sample
from alois.analyses.modules.stability import Stability, best_of_restarts, over_resamples
from alois.analyses.modules.study_design import fitted_cohort
from alois.data.annotations import Annotations
from alois.data.ledger import Ledger
from alois.data.result import ResultData
from alois.data.views import Cohort
from alois.errors import InputError
from alois.interpret.interpreter import Interpreter
from alois.models.module_model import ModuleFit, ModuleModel, Seed
from alois.models.shrunk_modules import ShrunkModules
from alois.options.modules import ModulesOptions
from alois.runtime.runner import Runner

SIGNIFICANT = 0.05
PAPER_RANK = 40


class _Found(NamedTuple):
    fit: ModuleFit
    stability: Stability
    test: CrossViewTest


def find_modules(
    cohort: Cohort,
    annotations: Annotations,
    edges: Mapping[str, pd.DataFrame],
    options: ModulesOptions,
    ledger: Ledger,
    runner: Runner,
) -> ResultData:
    cohort = fitted_cohort(cohort, options, ledger)
    interpreter = Interpreter(cohort, annotations, options, ledger)
    with runner.step("Scaling"):
        views = prepare_views(cohort, options, ledger)
    samples = cohort.samples
    _check_rank(options.rank, views)
    genes = {view.name: interpreter.genes(view.name) for view in views} if edges else {}
    model = build_model(views, place_graphs(edges, views, genes, ledger), options, runner)
    result = ResultData("modules")
    found = _fit(model, views, options, result, runner)
    _describe(found, model, views, samples, options, result)
    scaled = Cohort({view.name: view.as_view(samples.index) for view in views}, samples)
    spent = max(view.panel.spent for view in views) - 1
    interpreter.interpret(result, runner, seed=options.seed, cohort=scaled, adjusted_degrees=spent)
    return result


def _check_rank(rank: int | str, views: Sequence[PreparedView]) -> None:
    sizes = {"people": len(views[0].design), "features": sum(len(view.features) for view in views)}
    for what, size in sizes.items():
        if isinstance(rank, int) and rank > size:
            raise InputError(
                f"--rank {rank} is above the number of {what} ({size}). Lower it, or use auto."
            )


def _fit(
    model: ModuleModel,
    views: Sequence[PreparedView],
    options: ModulesOptions,
    result: ResultData,
    runner: Runner,
) -> _Found:
    """Choose rank and penalties, fit, and test. The searches leave their tables in `result`."""
    seed, start = options.seed, None
    if isinstance(options.rank, int):
        rank = options.rank
    elif isinstance(model, ShrunkModules):
        start, result.tables["rank"], result.summary["most_modules"] = choose_rank(
            model, seed, runner
        )
        rank = len(start)
    else:  # the paper's rule of thumb
        rank = max(1, min(PAPER_RANK, round(0.3 * min(model.people, *model.sizes))))
    result.summary["penalties"] = asdict(model.penalties)
    if rank == 0:
        return _nothing(model)
    tuned = model
    if options.search != "none":
        best, result.tables["penalty_search"] = search_penalties(
            model, rank, options.search == "grid", seed, runner
        )
        tuned, result.summary["penalties"] = replace(model, penalties=best), asdict(best)
    fit, stability, ablated = _fit_with_stability(tuned, rank, start, options, runner)
    # The search saw every view, so the test keeps to the penalties from before it.
    test = across_views(
        model, fit, [view.design for view in views], options.permutations, seed, runner
    )
    order = _strongest_first(model, fit, test)
    fit = fit.of_modules(order)
    if "restarts" in options.experiments:
        components = rank + isinstance(model, ShrunkModules)  # the default has a baseline too
        result.tables["restart_study"] = experiments.restart_study(tuned, components, seed, runner)
    if ablated is not None:
        result.tables["ablation"] = experiments.ablation(
            fit, ablated, tables.feature_names(views), _names(rank)
        )
    return _Found(
        fit,
        Stability(*(part[order] for part in stability)),
        CrossViewTest(*(part[order] for part in test)),
    )


def _fit_with_stability(
    model: ModuleModel, rank: int, start: np.ndarray | None, options: ModulesOptions, runner: Runner
) -> tuple[ModuleFit, Stability, ModuleFit | None]:
    seed: Seed = (options.seed, 0)
    if isinstance(model, ShrunkModules):
        [fit] = runner.map("Fitting", partial(_fit_once, model, rank, start), [seed])
        stability = over_resamples(model, fit, options.restarts, options.seed, runner)
    else:
        fit, stability, seed = best_of_restarts(model, rank, options.restarts, options.seed, runner)
    if "ablation" not in options.experiments:
        return fit, stability, None
    # From the same start, so that any change is the penalty's.
    plain = replace(model, penalties=replace(model.penalties, orthogonality=0))
    return (
        fit,
        stability,
        *runner.map(
            "Fitting without orthogonality", partial(_fit_once, plain, rank, start), [seed]
        ),
    )


def _fit_once(model: ModuleModel, rank: int, start: np.ndarray | None, seed: Seed) -> ModuleFit:
    if start is not None and isinstance(model, ShrunkModules):
        return model.fit_from(start)
    return model.fit(rank, seed)


def _nothing(model: ModuleModel) -> _Found:
    none, rows, by_view = (
        np.zeros(0),
        np.zeros((0, sum(model.sizes))),
        np.zeros((0, len(model.sizes))),
    )
    fit = ModuleFit(np.zeros((0, model.people)), rows, rows, rows > 0, none > 0, {}, none, True)
    return _Found(fit, Stability(none, rows), CrossViewTest(none, none, by_view, by_view))


def _strongest_first(model: ModuleModel, fit: ModuleFit, test: CrossViewTest) -> np.ndarray:
    """Significant modules lead; then by the variance that they hold in the average view."""
    held = sum(np.square(fit.loadings[:, view]).mean(axis=1) for view in model.views)
    return np.lexsort((-held * fit.scores.var(axis=1), ~(test.q < SIGNIFICANT)))


def _names(rank: int) -> list[str]:
    return [f"M{number}" for number in range(1, rank + 1)]


def _describe(
    found: _Found,
    model: ModuleModel,
    views: Sequence[PreparedView],
    samples: pd.DataFrame,
    options: ModulesOptions,
    result: ResultData,
) -> None:
    fit, stability, test = found
    names, features = _names(len(fit.scores)), tables.feature_names(views)
    store_model(result, views, fit, names, result.summary["penalties"]["ridge"])
    modules = pd.DataFrame(
        {
            "module": pd.Series(names, dtype=object),
            "p": test.p,
            "q": test.q,
            "stability": stability.modules,
        }
    )
    modules["members"] = fit.members.sum(axis=1)
    modules["flag"] = pd.Series(
        flag_modules(fit, views, samples, test.q < SIGNIFICANT), dtype=object
    )
    if options.preset == "paper":
        modules[["mean_correlation", "p_in_sample"]] = in_sample(model, fit, options.seed)
    sweeps = np.arange(1, len(fit.objectives) + 1)
    result.tables = {
        "modules": modules,
        "members": tables.members_table(features, fit, names, stability.members),
        "loadings": tables.loadings_table(features, fit, names),
        **score_tables(result, {view.name: view.panel for view in views}, samples.index),
        "view_tests": tables.view_tests_table(test, names, views),
        "convergence": pd.DataFrame({"sweep": sweeps, "objective": fit.objectives}),
        **result.tables,
    }
    shared = bool((test.q < SIGNIFICANT).any())
    result.summary["adjusted"] = {view.name: [c.name for c in view.covariates] for view in views}
    result.summary["genotypes"] = [view.name for view in views if view.is_genotype]
    result.summary |= {
        "people": model.people,
        "rank": len(names),
        "converged": fit.converged,
        "shared_structure": shared,
    }
