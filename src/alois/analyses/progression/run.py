"""`alois.progression`: a cross-validated forecast from a table of visits."""

from dataclasses import asdict, replace

import numpy as np

from alois.analyses.progression import inputs
from alois.analyses.progression.accuracy.tables import with_unit
from alois.analyses.progression.cohort import characteristics, landmark_cohorts, note_late_visits
from alois.analyses.progression.folds import ValidationPlan
from alois.analyses.progression.identity import individual_values, with_duplicates
from alois.analyses.progression.landmarks import max_landmarks, window_of
from alois.analyses.progression.models.jax_process import expect_fits
from alois.analyses.progression.options import ProgressionApplyOptions, ProgressionOptions
from alois.analyses.progression.reading import read_new_visits, read_visits
from alois.analyses.progression.saved import from_landmarks, from_latest_visits
from alois.analyses.progression.training import ForecastSettings
from alois.analyses.progression.validation import cross_validate
from alois.core.data.visits import UNNAMED_UNIT
from alois.core.ledger import Ledger
from alois.core.parallel.runner import Runner
from alois.core.parallel.threads import thread_count
from alois.core.result import ResultData
from alois.design.cohort_table import add_cohort_tables
from alois.design.study_design import Design
from alois.io.limits import require_memory
from alois.io.visits.layout import VisitLayout, unit_of
from alois.prepare.duplicates import DUPLICATES
from alois.prepare.fitted_people import FittedPeople

_BYTES_PER_VALUE = 150  # a measurement, with its scaled, encoded and batched copies
_LAYOUT_IN_SUMMARY = ("modalities", "target", "at_risk", "controls", "censored")


def analyse(options: ProgressionOptions, ledger: Ledger, runner: Runner) -> ResultData:
    """Read the visits, cross-validate every model, and fit the one that is saved."""
    expect_fits(thread_count(runner.jobs))
    with runner.step("Reading"):
        follow_up, layout, landmarks, horizons, units = read_visits(options, ledger)
    unit = unit_of(layout, options.time_unit)
    if unit == UNNAMED_UNIT:
        ledger.note(f"Times are in the unit of '{layout.time}'. Give --time-unit to name it.")
    visits, levels = inputs.with_pooled_levels(follow_up.visits, layout.levels, ledger)
    visits = inputs.without_uninformative_inputs(visits, landmarks[-1], levels, ledger)
    design = Design(visits.batches, batches=list(visits.batches))
    visits = replace(visits, batches=design.with_blanks_grouped([visits.values]).samples)
    layout = replace(layout, levels=levels)
    follow_up, duplicates = with_duplicates(
        replace(follow_up, visits=visits), landmarks[-1], ledger
    )
    layout = layout.with_only(inputs.input_columns(visits.columns, layout.levels))
    trusted = inputs.columns_of(options.known, visits.columns, layout.levels)
    settings = ForecastSettings(
        landmarks, np.array(horizons), units, not options.no_ablations, layout.measurements, trusted
    )
    cohorts = landmark_cohorts(follow_up, landmarks, settings.horizons, trusted)
    for cohort in cohorts:
        inputs.refuse_unusable(cohort, options.folds)
        note_late_visits(cohort, unit, ledger)
    # By a late landmark, too few may be left to tell a leak of the outcome from chance.
    entry = replace(cohorts[0], landmark=min(landmarks[0], np.median(visits.time[visits.starts])))
    for cohort in [*cohorts, entry]:
        inputs.refuse_outcome_leaks(cohort, layout.levels, options.known)
        inputs.refuse_telling_gaps(cohort, layout.levels)
    rows = len(visits.people) * max_landmarks(landmarks) * window_of(follow_up, landmarks)
    require_memory(_BYTES_PER_VALUE * rows * len(visits.columns), "These histories of visits")
    plan = ValidationPlan(cohorts, settings, layout.levels, options.repeats, options.seed)
    runner.begin_fit()
    ledger.step("landmarks")
    inputs.record_inputs(visits, landmarks[-1], layout.levels, ledger)
    result = cross_validate(plan, options.folds, ledger, runner)
    result.tables = with_unit(result.tables, unit)
    add_cohort_tables(result, characteristics(cohorts[0], layout.levels), "(group)")
    result.model["layout"] = asdict(layout)
    views = individual_values(visits.select(list(result.model["columns"])), landmarks[-1])
    FittedPeople.learn(views, visits.people.to_numpy(), follow_up.clusters).save_in(result)
    if len(duplicates):
        result[DUPLICATES] = duplicates
    result.summary |= {key: getattr(layout, key) for key in _LAYOUT_IN_SUMMARY} | {
        "unit": unit,
        "competing": layout.competing_name if follow_up.competing.any() else "",
    }
    one_or_all = landmarks[0] if len(landmarks) == 1 else list(landmarks)
    result.settings = {"landmark": one_or_all, "horizons": list(horizons)}
    if layout.adni:
        result.settings |= {key: getattr(layout, key) for key in ("subject", "time", "diagnosis")}
    return result


def apply_saved(
    saved: ResultData, options: ProgressionApplyOptions, ledger: Ledger, runner: Runner
) -> ResultData:
    """Forecast new people's risks, and score them where their outcomes are known."""
    layout, unit = VisitLayout(**saved.model["layout"]), saved.summary["unit"]
    landmarks = saved.model["landmarks"]
    with runner.step("Reading"):
        new = read_new_visits(options, layout, landmarks, ledger)
    if options.time_unit != "same":
        # Dates and ADNIMERGE tell their own unit, which no option may contradict.
        given = unit_of(layout, options.time_unit) if layout.unit else options.time_unit
        new = inputs.in_fitted_unit(new, given, unit, saved.model["gaps"], ledger)
    ledger.step("latest_visits" if options.latest else "landmarks")
    until = np.inf if options.latest else landmarks[-1]
    inputs.record_inputs(new.visits.select(saved.model["columns"]), until, layout.levels, ledger)
    ledger.step("saved_forecaster")
    if options.latest:
        result = from_latest_visits(saved, new, ledger)
    else:
        result = from_landmarks(saved, new, options.seed, ledger, runner)
    result.tables = with_unit(result.tables, unit)
    return result
