"""`alois modules` and its `apply`, from the files to the result."""

from dataclasses import replace

import pandas as pd

from alois.analyses.modules.analysis import find_modules
from alois.analyses.modules.imputation import imputed_tables
from alois.analyses.modules.options import ModulesApplyOptions, ModulesOptions
from alois.analyses.modules.paper.experiments import noise_study
from alois.analyses.modules.paper.study_design import fitted_cohort
from alois.analyses.modules.platforms import carried_views
from alois.analyses.modules.saved_model import SavedModel
from alois.analyses.modules.schema import NOISE_STUDY
from alois.analyses.modules.scores_over_time import add_scores_over_time
from alois.analyses.modules.scoring import apply_modules, harmonise_scores, with_units_checked
from alois.analyses.modules.simulation import paper_simulation
from alois.analyses.modules.step_times import step_times
from alois.core.data.columns import types_of
from alois.core.data.views import Cohort, View
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.core.parallel.runner import Runner
from alois.core.parallel.threads import thread_count
from alois.core.result import COMMON_LEVELS, ResultData
from alois.design.covariates import common_levels
from alois.design.polygenic_table import add_polygenic_scores
from alois.design.study_design import find_design, second_design
from alois.design.subjects import subjects_of
from alois.genetics.people import with_saved_ancestry
from alois.interpret.annotations import read_annotations
from alois.interpret.inference.outcome_tests import add_outcome_tests
from alois.interpret.inference.second_cohort import replicate, second_plan, without_fitted
from alois.interpret.schema import SCORES
from alois.io.annotations.network import read_feature_graph
from alois.io.limits import free_memory
from alois.io.views.cohort import Fitted, memory_of_run, read_cohort
from alois.prepare.adjustment import Adjustment
from alois.prepare.cohort import CohortPreparation
from alois.prepare.copies import without_copies
from alois.prepare.duplicates import with_duplicates
from alois.prepare.fitted_people import FittedPeople
from alois.prepare.outliers import OutlierRules
from alois.prepare.schema import OUTLIERS


def analyse(options: ModulesOptions, ledger: Ledger, runner: Runner) -> ResultData:
    """Read and prepare the views, find their modules, and impute if that was asked for."""
    if not options.view:
        raise InputError("Give at least one --view NAME=FILE.")
    annotations = read_annotations(options, ledger)
    edges = {key: read_feature_graph(options.graph[key], ledger) for key in sorted(options.graph)}
    cohort = runner.read(lambda: read_cohort(options.view, options.samples, options, ledger))
    with runner.step("Preparing the views"):
        timeline = cohort.timeline
        cohort = read = without_copies(cohort, ledger)
        design = find_design(
            cohort.samples,
            ledger,
            subject=options.subject,
            batch=options.batch,
            adjust=options.adjust,
            views=cohort.views,
            others=[*options.named_outcomes, *options.screen],
            timeline=timeline,
        )
        snps = {name: view.snps for name, view in read.views.items() if view.snps}
        preparation = CohortPreparation.learn(cohort, options.rank_normal, ledger)
        cohort = preparation.apply(cohort, ledger)
        rules = (
            OutlierRules({}) if options.keep_outliers else OutlierRules.learn(cohort, design.batch)
        )
        cohort, outliers = rules.set_aside(cohort, ledger, design.batch)
        design, duplicates = with_duplicates(design.of_people(cohort.people), cohort.tables, ledger)
        everyone, (cohort, used) = cohort, fitted_cohort(cohort, design, options, ledger)
        seen = everyone if used.all() else everyone.of_people(used)
        subjects = subjects_of(seen.samples, options.subject)
        people = FittedPeople.learn(seen.tables, subjects, design.clusters_of(used))
        del everyone, seen
    # Each thread works on its own copies, so a many-core machine could run out of memory.
    runner.jobs = max(
        1, min(thread_count(runner.jobs), 2 * free_memory() // memory_of_run(cohort) - 1)
    )
    runner.expect(step_times(cohort, snps, runner.jobs))
    result = find_modules(cohort, design, snps, annotations, edges, options, ledger, runner)
    preparation.save_in(result)
    rules.save_in(result)
    people.save_in(result)
    add_polygenic_scores(result, read.samples, options.polygenic_score)
    result.tables |= {OUTLIERS.name: outliers, **duplicates}
    if options.impute:
        ledger.step("imputation")
        adjusted = with_saved_ancestry(result, cohort, ledger)
        result.tables |= imputed_tables(SavedModel.saved_in(result), preparation, read, adjusted)
    if named := [*options.subset.items(), *options.screen.items()]:
        result.summary[COMMON_LEVELS] = common_levels(read.samples, named)
    result.model["types"] = types_of(cohort.samples)
    if "noise" in options.experiments:
        ledger.step("noise_study")
        result[NOISE_STUDY] = noise_study(paper_simulation(options.seed), options.seed, runner)
    return result


def apply_saved(
    saved: ResultData, options: ModulesApplyOptions, ledger: Ledger, runner: Runner
) -> ResultData:
    """Score a second cohort on saved modules, and test whether they replicate there."""
    model, preparation = SavedModel.saved_in(saved), CohortPreparation.saved_in(saved)
    known, impute = model.known_features, options.impute or model.imputers
    if not (model.modules or model.imputers):
        raise InputError("That result has no modules, so there is nothing to apply.")
    fitted = Fitted(
        known, saved.model.get("kinds", {}), saved.model.get("types", {}), saved.settings
    )
    with runner.step("Reading"):
        read = read_cohort(options.view, options.samples, options, ledger, fitted=fitted)
    if unknown := [name for name in read.views if name not in known]:
        raise InputError(f"The model has no view {a_few(unknown)}. It has {a_few(known)}.")
    carried = carried_views(model, preparation, read, saved, options, ledger)
    alike = replace(read, views={n: view for n, view in read.views.items() if n not in carried})
    cohort = with_saved_ancestry(saved, _prepared(preparation, alike, carried, ledger), ledger)
    rules = OutlierRules({}) if options.keep_outliers else OutlierRules.saved_in(saved)
    cohort = with_units_checked(model, cohort, ledger)
    subjects = subjects_of(cohort.samples, options.subject or saved.settings.get("subject"))
    fitted_people = cohort.people[FittedPeople.saved_in(saved).recognise(cohort.tables, subjects)]
    design = second_design(
        saved,
        read.samples.loc[cohort.people],
        ledger,
        views=cohort.views,
        subject=options.subject,
        batch=options.batch,
        others=options.named_outcomes,
        timeline=read.timeline,
    )
    cohort, outliers = rules.set_aside(cohort, ledger, design.batch)
    result, panels = apply_modules(model, cohort, ledger)
    result[OUTLIERS] = outliers
    add_polygenic_scores(result, read.samples, options.polygenic_score)
    if impute and carried:
        ledger.note("Nothing was imputed, since this cohort is not on the scale of the fit.")
    elif impute:
        ledger.step("imputation")
        result.tables |= imputed_tables(model, preparation, read, cohort)
    design = design.of_people(pd.Index(result[SCORES]["sample"]))
    result.summary |= {"people": design.subjects.nunique(), "samples": len(design.samples)}
    harmonise_scores(result, adjustment := Adjustment.saved_in(saved), design, ledger)
    add_scores_over_time(result, saved, panels, design, adjustment, ledger)
    views = {name: table.reindex(design.samples.index) for name, table in cohort.tables.items()}
    design, duplicates = with_duplicates(design, views, ledger)
    result.tables |= duplicates
    seen = design.samples.index.isin(fitted_people)
    design, options = without_fitted(result, design, seen, options, ledger)
    plan = second_plan(saved, design, options, ledger, views)
    add_outcome_tests(result, saved, cohort.views, plan, ledger, runner, seed=options.seed)
    replicate(result, saved, views, plan, ~seen, ledger, options.seed, options.pool)
    return result


def _prepared(
    preparation: CohortPreparation, alike: Cohort, carried: dict[str, View], ledger: Ledger
) -> Cohort:
    if not carried:
        return preparation.apply(alike, ledger)
    views = preparation.apply(alike, ledger).views if alike.views else {}
    views = {
        name: replace(view, values=view.values.reindex(alike.people))
        for name, view in views.items()
    }
    return replace(alike, views=dict(sorted((views | carried).items()))).of_measured()
