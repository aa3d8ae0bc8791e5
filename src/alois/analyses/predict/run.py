"""The entry points of `predict`, which read the inputs and then fit or apply."""

from dataclasses import replace

from alois.analyses.predict.apply import predict_new_people
from alois.analyses.predict.confounding import with_confounders
from alois.analyses.predict.fit import predict_label
from alois.analyses.predict.inputs import Inputs, prepared_tables
from alois.analyses.predict.leaks import refuse_copies_of_the_label
from alois.analyses.predict.options import PredictApplyOptions, PredictOptions
from alois.analyses.predict.study import design_study, require_enough
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.core.parallel.runner import Runner
from alois.core.parallel.threads import thread_count
from alois.core.result import ResultData
from alois.design.polygenic_table import add_polygenic_scores
from alois.design.study_design import Design
from alois.design.visit_table import add_visits
from alois.genetics.people import check_people
from alois.io.limits import free_memory
from alois.io.views.cohort import BASE_MEMORY_BYTES, Fitted, memory_of_run, read_cohort
from alois.prepare.duplicates import with_duplicates
from alois.prepare.fitted_people import FittedPeople
from alois.prepare.schema import OUTLIERS

_THREADS_MAY_TAKE = 2 * 10**9  # bytes, unless --jobs asks for a number of them


def analyse(options: PredictOptions, ledger: Ledger, runner: Runner) -> ResultData:
    """Read the cohort, check it for label leakage, and fit and validate the models."""
    if not options.view:
        raise InputError("Give at least one --view NAME=FILE.")
    cohort = runner.read(lambda: read_cohort(options.view, options.samples, options, ledger))
    with runner.step("Checking the label"):
        snps = {name: view.snps for name, view in cohort.views.items() if view.snps}
        study = design_study(cohort, options, ledger)
        require_enough(study, options.label)
        del cohort  # the study may hold a copy
        refuse_copies_of_the_label(study, options, ledger)
    genetics = None
    if snps := {name: source for name, source in snps.items() if len(source.variants)}:
        components = options.ancestry if isinstance(options.ancestry, int) else None
        genetics = check_people(
            study.cohort, snps, components, ledger, runner, study.design.clusters
        )
    with runner.step("Checking the design"):
        tables, outliers = prepared_tables(study, options.rank_normal, options.keep_outliers)
        design, duplicates = with_duplicates(study.design, tables, ledger)
        study = with_confounders(replace(study, design=design), tables, genetics, options)
        require_enough(study, options.label)
        people = FittedPeople.learn(tables, study.subjects, design.clusters)
        del tables
    # Each thread prepares its own copy of the views.
    memory_budget = min(free_memory(), _THREADS_MAY_TAKE) if runner.jobs < 0 else free_memory()
    max_threads = memory_budget // (memory_of_run(study.cohort) - BASE_MEMORY_BYTES)
    runner.jobs = max(1, min(thread_count(runner.jobs), max_threads))
    runner.begin_fit()
    result = predict_label(study, options, ledger, runner)
    add_visits(result, study.design, ledger)
    add_polygenic_scores(result, study.cohort.samples, options.polygenic_score)
    people.save_in(result)
    result.tables |= {OUTLIERS.name: outliers, **duplicates}
    if genetics:
        genetics.save_in(result)
    return result


def apply_saved(
    saved: ResultData, options: PredictApplyOptions, ledger: Ledger, runner: Runner
) -> ResultData:
    """Read a new cohort as the fitted one was read, and predict its people."""
    features = Inputs.saved_in(saved).known_features
    fitted = Fitted(features, saved.model["kinds"], saved.model["types"], saved.settings)
    with runner.step("Reading"):
        cohort = read_cohort(options.view, options.samples, options, ledger, fitted=fitted)
    result = predict_new_people(saved, cohort, options, ledger)
    add_visits(result, Design(cohort.samples, timeline=cohort.timeline), ledger)
    add_polygenic_scores(result, cohort.samples, options.polygenic_score)
    return result
