"""`alois course` and its `apply`, from the files to the result."""

import numpy as np
import pandas as pd

from alois.analyses.course import schema, tables
from alois.analyses.course.assays import recalibrated
from alois.analyses.course.fitting import fit_course, position_shares, without_wild_values
from alois.analyses.course.links import add_links, under_other_norms
from alois.analyses.course.markers import (
    marker_table,
    oriented,
    refuse_reversed,
    require_markers,
    without_scored_genotypes,
    z_scores,
)
from alois.analyses.course.model import Model, Study
from alois.analyses.course.norms import (
    MIN_CONTROLS,
    Norm,
    learn_norms,
    require_same_units,
    usual_range,
)
from alois.analyses.course.options import CourseApplyOptions, CourseOptions
from alois.analyses.course.people import (
    batches_without_norm,
    choose_covariates,
    find_controls,
    fitted_samples,
    new_controls,
    one_of_each,
    require_people,
    unlike_controls,
)
from alois.analyses.course.visits import Pace
from alois.core.data.columns import types_of
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.core.nested_arrays import as_arrays, from_arrays
from alois.core.parallel.runner import Runner
from alois.core.result import COMMON_LEVELS, ResultData
from alois.design.cohort_table import add_cohort_tables
from alois.design.covariates import common_levels
from alois.design.polygenic_table import add_polygenic_scores
from alois.design.study_design import Design, find_design, second_design
from alois.design.visit_table import add_visits
from alois.interpret.regions import place_features
from alois.interpret.schema import REGIONS
from alois.io.annotations.regions import built_in_regions
from alois.io.views.cohort import Fitted, read_cohort
from alois.prepare.cohort import CohortPreparation
from alois.prepare.copies import without_copies
from alois.prepare.units import refuse_other_covariates


def analyse(options: CourseOptions, ledger: Ledger, runner: Runner) -> ResultData:
    """Score the markers against the controls, fit the subtypes, and stage everyone."""
    cohort = runner.read(lambda: read_cohort(options.view, options.samples, options, ledger))
    cohort = without_scored_genotypes(cohort, options)
    require_markers(cohort)
    column, cohort = next(iter(options.controls)), without_copies(cohort, ledger)
    preparation = CohortPreparation.learn(cohort, (), ledger)
    cohort = preparation.apply(cohort, ledger)
    is_control = find_controls(cohort.samples, options.controls)
    design = find_design(
        cohort.samples,
        ledger,
        subject=options.subject,
        batch=options.batch,
        adjust=choose_covariates(
            cohort.samples.drop(columns=column), is_control, options.adjust, ledger
        ),
        views=cohort.views,
        others=[column],
        timeline=cohort.timeline,
    )
    is_first = one_of_each(cohort, design)
    require_people(int((is_first & is_control).sum()), int((is_first & ~is_control).sum()), column)
    is_first = is_first & ~unlike_controls(design, is_control, ledger)
    without_norm = batches_without_norm(design, is_control)
    fitted = fitted_samples(is_first, without_norm, ledger)
    is_case = ~is_control & cohort.samples[column].notna().to_numpy()
    healthy, cases = int((fitted & is_control).sum()), int((fitted & is_case).sum())
    require_people(healthy, cases, column)
    if not (norms := learn_norms(cohort, design, is_control, ledger)):
        raise InputError(f"No marker varies among {MIN_CONTROLS} controls, so none can be scored.")
    runner.begin_fit()

    result, z = ResultData("course"), z_scores(norms, cohort, is_control, ledger)
    result[schema.MARKERS] = marker_table(
        norms, z, cohort, is_case, without_norm, fitted & (is_case | is_control)
    )
    result[schema.SEQUENCES] = schema.SEQUENCES.from_rows([])
    result.arrays["usual_range"] = usual_range(z)
    result.summary = {
        "subtypes": 0,
        "events": 0,
        "fitted": int(fitted.sum()),
        COMMON_LEVELS: common_levels(cohort.samples, options.controls.items()),
    }
    logged = int(result[schema.MARKERS]["logged"].sum())
    adjusted = {one.name for norm in norms.values() for one in norm.covariates if not one.is_batch}
    ledger.step(
        "norms",
        column=column,
        healthy=healthy,
        cases=cases,
        unlabelled=int((fitted & ~is_case & ~is_control).sum()),
        covariates=sorted(adjusted),
        batches=list(design.batches),
        logged=logged,
    )
    z = oriented(result, z, ledger)
    if z.size:
        staged = cohort.people.isin(z.index)
        study = Study(z.to_numpy(), is_control[staged], options.published, options.seed)
        study = without_wild_values(study.of_rows(fitted[staged]), ledger)
        model = _fit(result, study, options, ledger, runner)
        if pace := tables.add_stages(result, model, z, design.of_people(z.index), None, ledger):
            result.model["pace"] = [float(part) for part in pace]
        result.arrays |= as_arrays(model, "course.")
        correlation = z[(fitted & is_control)[staged]].corr().fillna(0).to_numpy()
        result.arrays["correlation"], first = correlation, z[is_first[staged]]
        drawn = under_other_norms(result, model, correlation, first, norms, cohort, options.seed)
        add_links(result, design, column, drawn, options.seed, ledger, runner)
    else:
        result[schema.STAGES] = schema.STAGES.from_rows(
            (name, "", 0, np.nan) for name in cohort.people
        )
    preparation.save_in(result)
    result.model |= {
        "norms": {name: one.save_in(result, n) for n, (name, one) in enumerate(norms.items())},
        "controls": healthy,
        "types": types_of(cohort.samples),
        "time_unit": design.timeline.unit if design.timeline else "",
    }
    if len(regions := place_features(cohort.views, built_in_regions())):
        result[REGIONS] = regions
    add_polygenic_scores(result, cohort.samples, options.polygenic_score)
    _describe_people(result, design, column, ledger)
    return result


def apply_saved(
    saved: ResultData, options: CourseApplyOptions, ledger: Ledger, runner: Runner
) -> ResultData:
    """Give new people their z-scores, subtypes and stages."""
    if not saved.summary["events"]:
        raise InputError("In that result no marker differs from the controls, so it has no stages.")
    norms = {
        name: Norm.saved_in(saved, number, entry)
        for number, (name, entry) in enumerate(saved.model["norms"].items())
    }
    known = {name: pd.DataFrame(index=norm.features) for name, norm in norms.items()}
    fitted = Fitted(known, saved.model["kinds"], saved.model["types"], saved.settings)
    with runner.step("Reading"):
        cohort = read_cohort(options.view, options.samples, options, ledger, fitted=fitted)
    cohort = without_scored_genotypes(cohort, options)
    if unknown := [name for name in cohort.views if name not in norms]:
        raise InputError(f"The model has no view {a_few(unknown)}. It has {a_few(norms)}.")
    cohort = CohortPreparation.saved_in(saved).apply(cohort, ledger)
    for name in cohort.views:
        refuse_other_covariates(norms[name].covariates, cohort.samples)
    controls = options.controls or new_controls(cohort.samples, saved.settings["controls"])
    is_control = find_controls(cohort.samples, controls, required=bool(options.controls))
    design = second_design(
        saved,
        cohort.samples,
        ledger,
        views=norms,
        subject=options.subject,
        timeline=cohort.timeline,
    )
    result, model = ResultData("course"), from_arrays(Model, saved.arrays, "course.")
    result[schema.MARKERS], result[schema.SEQUENCES] = (
        saved[schema.MARKERS],
        saved[schema.SEQUENCES],
    )
    result.summary = {key: saved.summary[key] for key in ("subtypes", "events")}
    cohort = recalibrated(cohort, norms, design, is_control, saved.model["controls"], ledger)
    require_same_units(
        z := z_scores(norms, cohort, is_control, ledger), saved.arrays["usual_range"]
    )
    is_first, column = one_of_each(cohort, design), next(iter(controls))
    if is_control.any():
        is_known = cohort.samples[column].notna().to_numpy()
        refuse_reversed(saved[schema.MARKERS], norms, z, cohort, ~is_control, is_first & is_known)
    if (z := oriented(result, z, ledger)).empty:
        raise InputError("Nobody has any of the markers that the model uses.")
    unit = design.timeline.unit if design.timeline else ""
    pace = (
        Pace(*saved.model["pace"])
        if "pace" in saved.model and unit == saved.model["time_unit"]
        else None
    )
    tables.add_stages(result, model, z, design.of_people(z.index), pace, ledger)
    add_polygenic_scores(result, cohort.samples, options.polygenic_score)
    first = z[z.index.isin(cohort.people[is_first])]
    correlation = saved.arrays["correlation"]
    drawn = under_other_norms(result, model, correlation, first, norms, cohort, options.seed)
    add_links(result, design, column, drawn, options.seed, ledger, runner)
    _describe_people(result, design, column, ledger)
    return result


def _fit(
    result: ResultData, study: Study, options: CourseOptions, ledger: Ledger, runner: Runner
) -> Model:
    given = options.subtypes if isinstance(options.subtypes, int) else None
    choice = fit_course(study, given, options.max_subtypes, runner)
    model = choice.model
    result.summary |= {"subtypes": len(model.orders), "events": len(model.marker)}
    ledger.step("event_model", people=len(study.z), published=study.is_published)
    if choice.held_out:
        result[schema.MODEL_CHOICE] = tables.choice_table(choice)
        ledger.step("model_choice")
    if len(model.orders):
        tables.add_sequences(result, model, position_shares(study, model, runner))
        ledger.step("positions")
    return model


def _describe_people(result: ResultData, design: Design, column: str, ledger: Ledger) -> None:
    people = design.samples.index
    staged = design.of_people(people[people.isin(result[schema.STAGES]["sample"])])
    result.summary |= {"people": staged.subjects.nunique(), "samples": len(staged.samples)}
    add_visits(result, staged, ledger)
    if design.samples.shape[1]:
        add_cohort_tables(result, staged.baseline, column if column in design.samples else None)
