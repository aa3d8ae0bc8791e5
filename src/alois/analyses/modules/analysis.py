"""The steps of `alois modules`, in order."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd

from alois.analyses.modules import experiments, tables
from alois.analyses.modules.fitting import Found, Recipe, fit_and_test, plan_fit
from alois.analyses.modules.flags import flag_modules
from alois.analyses.modules.own_graphs import place_graphs
from alois.analyses.modules.preparation import PreparedView, prepare_views
from alois.analyses.modules.priors import build_model
from alois.analyses.modules.rank import most_modules
from alois.analyses.modules.scoring import score_tables, store_model
from alois.analyses.modules.significance import in_sample
from alois.analyses.modules.study_design import fitted_cohort
from alois.data.annotations import Annotations
from alois.data.ledger import Ledger
from alois.data.result import ResultData
from alois.data.views import Cohort
from alois.errors import InputError
from alois.interpret.interpreter import Interpreter
from alois.options.modules import ModulesOptions
from alois.runtime.runner import Runner
from alois.stats.significance import ALPHA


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
    _check_rank(options.rank, views)
    genes = {view.name: interpreter.genes(view.name) for view in views}
    model = build_model(views, place_graphs(edges, views, genes, ledger), options, runner)
    recipe = plan_fit(model, options, runner)
    found = fit_and_test(recipe, model, [view.design for view in views], options, runner)
    result = _result(found, recipe, views, cohort.samples, options)
    if recipe.rank and "restarts" in options.experiments:
        result.tables["restart_study"] = experiments.restart_study(recipe, options.seed, runner)
    if recipe.rank and "ablation" in options.experiments:
        features, names = tables.feature_names(views), result.model["modules"]
        result.tables["ablation"] = experiments.ablation(recipe, found.fit, features, names, runner)
    scaled = Cohort({view.name: view.as_view(cohort.people) for view in views}, cohort.samples)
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


def _result(
    found: Found,
    recipe: Recipe,
    views: Sequence[PreparedView],
    samples: pd.DataFrame,
    options: ModulesOptions,
) -> ResultData:
    fit, test, model = found.fit, found.test, recipe.model
    names = [f"M{number}" for number in range(1, recipe.rank + 1)]
    features = tables.feature_names(views)
    result = ResultData("modules")
    store_model(result, views, fit, names, model.penalties.ridge)
    modules = pd.DataFrame(
        {
            "module": np.array(names, object),
            "p": test.p,
            "q": test.q,
            "stability": found.stability.modules,
            "members": fit.members.sum(axis=1),
            "flag": np.array(flag_modules(found, views, samples), object),
        }
    )
    if options.preset == "paper":
        modules[["mean_correlation", "p_in_sample"]] = in_sample(model, fit, options.seed)
    sweeps = np.arange(1, len(fit.objectives) + 1)
    result.tables = {
        "modules": modules,
        "members": tables.members_table(features, fit, names, found.stability.members),
        "loadings": tables.loadings_table(features, fit, names),
        **score_tables(result, {view.name: view.panel for view in views}, samples.index),
        "view_tests": tables.view_tests_table(test, names, views),
        "convergence": pd.DataFrame({"sweep": sweeps, "objective": fit.objectives}),
        **recipe.searches,
    }
    result.summary = {
        "people": model.people,
        "rank": recipe.rank,
        "most_modules": most_modules(model),
        "shared_structure": (test.q < ALPHA).any(),
        "converged": fit.converged,
        "penalties": asdict(model.penalties),
        "adjusted": {view.name: [c.name for c in view.covariates] for view in views},
        "genotypes": [view.name for view in views if view.is_genotype],
    }
    return result
