"""The steps of `alois modules`, in order."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd

from alois.analyses.modules import record
from alois.analyses.modules.fitting import FactorModules, fit_and_test
from alois.analyses.modules.flags import flag_modules
from alois.analyses.modules.genetic_design import GeneticDesign, plan_genetics, scan_genotypes
from alois.analyses.modules.imputation import fit_imputers
from alois.analyses.modules.levels_and_changes import fit_levels_and_changes
from alois.analyses.modules.module_list import ModuleList, list_modules
from alois.analyses.modules.nmf.factorised import Factorised
from alois.analyses.modules.options import DEFAULT_METHOD, ModulesOptions
from alois.analyses.modules.paper.experiments import add_experiments, search_penalties
from alois.analyses.modules.preparation import PreparedView, feature_names, prepare_views
from alois.analyses.modules.priors import build_model
from alois.analyses.modules.saved_model import FactorModel, SavedModel, SavedView
from alois.analyses.modules.schema import PENALTY_SEARCH
from alois.analyses.modules.scores_over_time import add_scores_over_time
from alois.analyses.modules.scoring import harmonise_scores, learn_score_adjustment, score_tables
from alois.analyses.modules.significance import in_sample_test
from alois.analyses.modules.tables import (
    add_genetics,
    fit_tables,
    module_tables,
    name_genes,
    with_listed_snps,
)
from alois.analyses.modules.user_graphs import place_graphs
from alois.core.data.annotations import Annotations
from alois.core.data.genotypes import SnpSource
from alois.core.data.views import Cohort
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.core.parallel.runner import Runner
from alois.core.result import ResultData
from alois.design.analysis_plan import AnalysisPlan, make_plan
from alois.design.study_design import Design
from alois.genetics.scan_modules import ScanModel
from alois.genetics.schema import VARIANTS
from alois.genetics.stage import ScanResult
from alois.genetics.summary_statistics import require_free, write_summary_statistics
from alois.interpret.inference.held_out import Refit
from alois.interpret.interpreter import Interpreter
from alois.interpret.schema import MODULES
from alois.sparse_fa.module_model import ModuleModel
from alois.stats.significance import ALPHA


def find_modules(
    cohort: Cohort,
    design: Design,
    snps: Mapping[str, SnpSource],
    annotations: Annotations,
    edges: Mapping[str, pd.DataFrame],
    options: ModulesOptions,
    ledger: Ledger,
    runner: Runner,
) -> ResultData:
    """Fit the factor model, scan the genotypes, join the two in tables, and interpret those."""
    # It refuses unsuitable annotations before the fit. Its notes wait for any SNPs the scan adds.
    interpreter = Interpreter(cohort, annotations, options, Ledger() if snps else ledger)
    genetic = plan_genetics(cohort, design, snps, options, ledger, runner)
    cohort = genetic.cohort
    design = design.of_people(cohort.people).joined_by(genetic.families)
    views = _scale_views(genetic, design, options, ledger, runner)
    fitted = [view for view in views if view.is_fitted]
    graphs = place_graphs(edges, fitted, interpreter.genes, ledger)
    model = replace(build_model(fitted, graphs, options, runner), clusters=design.clusters)
    plan = make_plan(design, options, ledger, views=cohort.tables.values())

    runner.begin_fit()
    result, refits = _fit_and_scan(model, views, genetic, plan, options, ledger, runner)
    adjustment = None
    if options.preset != "paper":  # whose scores must stay non-negative
        adjustment = learn_score_adjustment(result, design)
        adjustment.save_in(result)
        harmonise_scores(result, adjustment, design, ledger)
    panels = {view.name: view.panel for view in fitted}
    add_scores_over_time(result, result, panels, design, adjustment, ledger)

    scaled = Cohort({view.name: view.as_view(cohort.people) for view in views}, cohort.samples)
    if snps:
        variants = result.get(VARIANTS)
        cohort, scaled = (with_listed_snps(part, genetic, variants) for part in (cohort, scaled))
        interpreter = Interpreter(cohort, annotations, options, ledger)
        name_genes(variants, {name: interpreter.genes(name) for name in snps})
    interpreter.interpret(
        result,
        plan,
        runner,
        seed=options.seed,
        refits=refits,
        cohort=scaled,
        adjusted_degrees=max(view.panel.design_df for view in views) - 1,
    )
    return result


def _scale_views(
    genetic: GeneticDesign, design: Design, options: ModulesOptions, ledger: Ledger, runner: Runner
) -> list[PreparedView]:
    """The scaled views, once the options are known to suit them."""
    if options.summary_statistics:
        require_free(Path(options.summary_statistics), genetic.genetics is not None)
    with runner.step("Scaling"):
        unit_range = options.preset == "paper"
        views = prepare_views(genetic.cohort, design, genetic.ancestry, unit_range, ledger)
    sizes = {"people": len(views[0].design), "features": sum(len(view.features) for view in views)}
    for what, size in sizes.items():
        if (rank := options.given_rank) and rank > size:
            raise InputError(
                f"--rank {rank} is above the number of {what} ({size}). Lower it, or use auto."
            )
    return [replace(view, is_fitted=view.name not in genetic.scanned_alone) for view in views]


def _fit_and_scan(
    untuned: ModuleModel,
    views: Sequence[PreparedView],
    design: GeneticDesign,
    plan: AnalysisPlan,
    options: ModulesOptions,
    ledger: Ledger,
    runner: Runner,
) -> tuple[ResultData, list[Refit]]:
    """The result before its interpretation, and the fits without some of the people."""
    model, fitted = untuned, [view for view in views if view.is_fitted]
    result = ResultData("modules")
    if isinstance(model, Factorised) and options.search != "none":
        penalties, result[PENALTY_SEARCH] = search_penalties(model, options, runner)
        model = replace(model, penalties=penalties)
    joint = None
    if (visits := plan.repeated_visits()) and options.method == DEFAULT_METHOD:
        joint = fit_levels_and_changes(model, fitted, *visits, options, runner)
    factors = joint.factors if joint else fit_and_test(model, untuned, fitted, options, runner)
    record.fit_steps(model, factors, fitted, options, ledger)
    scan = scan_genotypes(factors, views, design, runner, plan.diagnosis, options.seed)
    record.scan_steps(scan.views, ledger)
    modules = list_modules(factors, scan, views)

    saved = _saved_model(model, factors, scan, modules, views)
    if options.impute:
        saved = replace(saved, imputers=fit_imputers(model.panels, (options.seed, 12), runner))
    saved.save_in(result)

    samples, outcomes = plan.samples, [*options.outcome, *options.order]
    flags = flag_modules(modules, views, samples, design.ancestry, outcomes, plan.adjusted)
    result.tables = (
        module_tables(modules, views, flags)
        | score_tables(saved, {view.name: view.panel for view in views}, samples.index)
        | fit_tables(modules, factors, joint.levels if joint else model, views, options)
        | result.tables
    )
    result.summary = _summary(model, factors, modules, views, plan)
    if joint:
        ledger.step("levels_and_changes", changes=int(joint.from_changes.sum()))
        of_changes = np.isin(modules.source_row, np.flatnonzero(joint.from_changes))
        result[MODULES]["found_in"] = np.where(of_changes, "changes", "levels").astype(object)
    add_genetics(result, design, scan.views, modules)

    if options.summary_statistics and scan.views:
        with runner.step("Writing summary statistics"):
            _write_statistics(Path(options.summary_statistics), saved, scan, views, ledger)
    if options.preset == "paper":
        statistics = in_sample_test(model, modules.members, options.seed)
        result[MODULES][["mean_correlation", "p_in_sample"]] = statistics
    if isinstance(model, Factorised) and (names := modules.factor_names):
        add_experiments(result, model, factors.fit, feature_names(fitted), names, options, runner)
    record.table_steps(result, ledger)
    return result, factors.refits


def _saved_model(
    model: ModuleModel,
    factors: FactorModules,
    scan: ScanResult,
    modules: ModuleList,
    views: Sequence[PreparedView],
) -> SavedModel:
    ridge = model.penalties.ridge if isinstance(model, Factorised) else 0.0
    return SavedModel(
        modules.names,
        modules.source_row,
        [SavedView.of(view) for view in views],
        FactorModel(factors.fit.loadings, factors.projection, ridge),
        ScanModel.of(scan.modules, factors.rank, sum(model.sizes)),
    )


def _write_statistics(
    folder: Path, saved: SavedModel, scan: ScanResult, views: Sequence[PreparedView], ledger: Ledger
) -> None:
    """Write every SNP's test against each module's score from the views that are not genotypes."""
    traits = {view.name: view.panel for view in views if not view.is_genotype}
    scores = saved.project(saved.equations(), traits)[: len(saved.modules)]
    write_summary_statistics(
        folder, [view.scanner for view in scan.views], scores, saved.modules, ledger
    )


def _summary(
    model: ModuleModel,
    factors: FactorModules,
    modules: ModuleList,
    views: Sequence[PreparedView],
    design: Design,
) -> dict[str, object]:
    samples, unlisted = design.samples, factors.rank - len(factors.stable)
    return {
        "people": design.subjects.nunique(),
        "samples": model.people,
        "rank": len(modules.names),
        "factors": len(modules.names) + unlisted,
        "shared_structure": (modules.test.q < ALPHA).any(),
        "converged": factors.fit.converged,
        "penalties": asdict(model.penalties) if isinstance(model, Factorised) else {},
        "adjusted": {
            view.name: [c.name for c in view.covariates if c.name in samples] for view in views
        },
    }
