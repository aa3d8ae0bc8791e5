"""The steps of `alois modules`, in order."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from alois.analyses.modules import record, tables
from alois.analyses.modules.fitting import Found, fit_and_test, fit_some
from alois.analyses.modules.flags import flag_modules
from alois.analyses.modules.genetic_tables import add_genetics, name_genes, with_listed_snps
from alois.analyses.modules.imputers import fit_imputers
from alois.analyses.modules.nmf.factorised import Factorised
from alois.analyses.modules.options import ModulesOptions
from alois.analyses.modules.own_graphs import place_graphs
from alois.analyses.modules.paper import experiments
from alois.analyses.modules.paper.penalty_search import search_penalties
from alois.analyses.modules.preparation import PreparedView, prepare_views
from alois.analyses.modules.priors import build_model
from alois.analyses.modules.saved_model import SavedModel, SavedView
from alois.analyses.modules.scanning import scan_modules, trait_scores
from alois.analyses.modules.scoring import score_tables
from alois.analyses.modules.significance import in_sample
from alois.core.data.annotations import Annotations
from alois.core.data.genotypes import SnpSource
from alois.core.data.views import Cohort
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.core.parallel.runner import Runner
from alois.core.result import ResultData
from alois.design.study_design import make_design
from alois.design.subjects import find_clusters, joined
from alois.genetics.design import GeneticDesign, plan_genetics, widened, with_idle_views
from alois.genetics.summary_statistics import require_free, write_summary_statistics
from alois.interpret.interpreter import Interpreter
from alois.sparse_fa.module_model import ModuleModel
from alois.stats.matching import match_components
from alois.stats.significance import ALPHA


def find_modules(
    cohort: Cohort,
    snps: Mapping[str, SnpSource],
    annotations: Annotations,
    edges: Mapping[str, pd.DataFrame],
    options: ModulesOptions,
    ledger: Ledger,
    runner: Runner,
) -> ResultData:
    # With genotypes it is made again after the scan, to know the SNPs that the scan adds.
    interpreter = Interpreter(cohort, annotations, options, Ledger() if snps else ledger)
    design = plan_genetics(cohort, snps, options, ledger, runner)
    cohort, idle = design.cohort, design.scanned_alone
    if options.summary_statistics:
        require_free(Path(options.summary_statistics), design.genetics is not None)
    with runner.step("Scaling"):
        views = prepare_views(cohort, options, ledger, design.ancestry)
    fitted = [view for view in views if view.name not in idle]
    _check_rank(options.given_rank, views)
    genes = {view.name: interpreter.genes(view.name) for view in views}
    model = build_model(fitted, place_graphs(edges, fitted, genes, ledger), options, runner)
    untuned = model = replace(model, clusters=_clusters(design, options, ledger))
    adjusted = sorted({c.name for view in views for c in view.covariates} & set(cohort.samples))
    roles = make_design(cohort.samples, options, ledger, clusters=model.clusters, adjusted=adjusted)
    result = ResultData("modules", settings={"restarts": options.restarts or model.usual_restarts})
    if isinstance(model, Factorised) and options.search != "none":
        best, result.tables["penalty_search"] = search_penalties(model, options, runner)
        model = replace(model, penalties=best)
    found = fit_and_test(model, untuned, [view.design for view in fitted], options, runner)
    record.fit(model, found, fitted, options, ledger)
    of_fitted, found = found.fit, with_idle_views(found, views, idle) if idle else found
    found, scans = scan_modules(found, views, design, runner)
    record.scans(scans, ledger)
    imputers = fit_imputers(model.panels, (options.seed, 12), runner) if options.impute else ()
    names = [f"M{number}" for number in range(1, len(found.fit.scores) + 1)]
    saved = SavedModel(
        names,
        [SavedView.of(view) for view in views],
        found.fit.loadings,
        found.projection,
        model.penalties.ridge if isinstance(model, Factorised) else 0.0,
        [widened(imputer, views, idle) for imputer in imputers],
    )
    saved.save_in(result)
    _describe(result, found, saved, model, views, design, options)
    add_genetics(result, design, scans)
    if options.summary_statistics and scans:
        with runner.step("Writing summary statistics"):
            scores = trait_scores(found, views)[: len(names)]
            write_summary_statistics(Path(options.summary_statistics), scans, scores, names)
    if isinstance(model, Factorised) and len(of_fitted.scores):
        features = tables.feature_names(fitted)
        own = [names[row] for row in match_components(of_fitted.scores, found.fit.scores)[0]]
        result.tables |= experiments.of_the_fit(model, of_fitted, features, own, options, runner)
    record.additions(result, ledger)
    scaled = Cohort({view.name: view.as_view(cohort.people) for view in views}, cohort.samples)
    if snps:
        listed = result.tables.get("variants", pd.DataFrame(columns=["view", "feature"]))
        cohort, scaled = (with_listed_snps(part, design, listed) for part in (cohort, scaled))
        interpreter = Interpreter(cohort, annotations, options, ledger)
        name_genes(listed, {name: interpreter.genes(name) for name in snps})
    taken = max(view.panel.design_columns for view in views) - 1
    refit = partial(fit_some, untuned, tables.feature_names(fitted), options)
    interpreter.interpret(
        result,
        roles,
        runner,
        seed=options.seed,
        refit=refit,
        cohort=scaled,
        adjusted_degrees=taken,
    )
    return result


def _clusters(design: GeneticDesign, options: ModulesOptions, ledger: Ledger) -> np.ndarray | None:
    """The samples of one person or family, by the sample table and by the genotypes."""
    groupings = find_clusters(design.cohort.samples, options.subject, ledger), design.families
    known = [grouping for grouping in groupings if grouping is not None]
    return joined(known) if known else None


def _check_rank(rank: int | None, views: Sequence[PreparedView]) -> None:
    sizes = {"people": len(views[0].design), "features": sum(len(view.features) for view in views)}
    for what, size in sizes.items():
        if rank and rank > size:
            raise InputError(
                f"--rank {rank} is above the number of {what} ({size}). Lower it, or use auto."
            )


def _describe(
    result: ResultData,
    found: Found,
    saved: SavedModel,
    model: ModuleModel,
    views: Sequence[PreparedView],
    design: GeneticDesign,
    options: ModulesOptions,
) -> None:
    samples = design.cohort.samples
    fit, test, names, features = found.fit, found.test, saved.modules, tables.feature_names(views)
    flags = flag_modules(found, views, samples, design.ancestry, [*options.outcome, *options.order])
    modules = tables.modules_table(found, names, views, flags)
    if options.preset == "paper":
        modules[["mean_correlation", "p_in_sample"]] = in_sample(model, fit, options.seed)
    sweeps = np.arange(1, len(fit.objectives) + 1)
    result.tables = {
        "modules": modules,
        "members": tables.members_table(features, fit, names, found.frequency),
        "loadings": tables.loadings_table(features, fit, names),
        **score_tables(saved, {view.name: view.panel for view in views}, samples.index),
        "view_tests": tables.view_tests_table(test, names, views),
        "convergence": pd.DataFrame({"sweep": sweeps, "objective": fit.objectives}),
        **({} if found.spectrum is None or options.given_rank else {"rank": found.spectrum}),
        **result.tables,
    }
    result.summary = {
        "people": model.people,
        "rank": len(names),
        "factors": len(found.projection.prior) if found.projection else len(names),
        "shared_structure": (test.q < ALPHA).any(),
        "converged": fit.converged,
        "penalties": asdict(model.penalties) if isinstance(model, Factorised) else {},
        "adjusted": {
            view.name: [c.name for c in view.covariates if c.name in samples] for view in views
        },
    }
