"""`alois course` and its `apply`, from the files to the result."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from alois.analyses.course import schema, tables
from alois.analyses.course.fitting import fit_course, position_shares, without_wild_values
from alois.analyses.course.model import Model, Study
from alois.analyses.course.norms import (
    MIN_CASES,
    MIN_CONTROLS,
    Norm,
    difference,
    learn_norms,
    require_same_units,
    usual_range,
)
from alois.analyses.course.options import CourseApplyOptions, CourseOptions
from alois.analyses.course.visits import Pace
from alois.core.data import headings
from alois.core.data.columns import types_of
from alois.core.data.kinds import DISCRETE
from alois.core.data.levels import find_level, fold_levels, require_level
from alois.core.data.views import Cohort, require_column
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.core.nested_arrays import as_arrays, from_arrays
from alois.core.parallel.runner import Runner
from alois.core.plurals import count_text
from alois.core.result import COMMON_LEVELS, ResultData
from alois.design.cohort_table import add_cohort_tables
from alois.design.covariates import MIN_GROUP, classify, common_levels
from alois.design.polygenic_table import add_polygenic_scores
from alois.design.study_design import Design, find_design, second_design
from alois.design.subjects import NONE
from alois.design.visit_table import add_visits
from alois.interpret.regions import place_features
from alois.interpret.schema import REGIONS
from alois.io.annotations.regions import built_in_regions
from alois.io.views.cohort import Fitted, read_cohort
from alois.prepare.cohort import CohortPreparation
from alois.prepare.copies import without_copies
from alois.prepare.units import refuse_other_covariates
from alois.stats.significance import ALPHA, benjamini_hochberg

MAX_MARKERS = 60  # up to 180 events, which is more than a cohort can put in order
MAX_Z = 6  # beyond it, one wild value would decide a person's stage

Controls = Mapping[str, Sequence[str]]


def analyse(options: CourseOptions, ledger: Ledger, runner: Runner) -> ResultData:
    """Score the markers against the controls, fit the subtypes, and stage everyone."""
    cohort = runner.read(lambda: read_cohort(options.view, options.samples, options, ledger))
    _require_markers(cohort)
    column, cohort = next(iter(options.controls)), without_copies(cohort, ledger)
    preparation = CohortPreparation.learn(cohort, (), ledger)
    cohort = preparation.apply(cohort, ledger)
    is_control = _controls(cohort.samples, options.controls)
    design = find_design(
        cohort.samples,
        ledger,
        subject=options.subject,
        batch=options.batch,
        adjust=_covariates(cohort.samples.drop(columns=column)[is_control], options.adjust),
        views=cohort.views,
        others=[column],
        timeline=cohort.timeline,
    )
    is_first = _one_of_each(cohort, design)
    fitted = is_first & _has_norm(design, is_control, ledger)
    is_case = ~is_control & cohort.samples[column].notna().to_numpy()
    healthy, cases = int((fitted & is_control).sum()), int((fitted & is_case).sum())
    _require_people(healthy, cases, column)
    if not (norms := learn_norms(cohort, design, is_control, ledger)):
        raise InputError(f"No marker varies among {MIN_CONTROLS} controls, so none can be scored.")
    runner.begin_fit()

    result, z = ResultData("course"), _z_scores(norms, cohort, is_control, ledger)
    result[schema.MARKERS] = _markers(norms, z, cohort, is_case, fitted & (is_case | is_control))
    result[schema.SEQUENCES] = schema.SEQUENCES.from_rows([])
    result.arrays["usual_range"] = usual_range(z)
    result.summary = {
        "subtypes": 0,
        "events": 0,
        COMMON_LEVELS: common_levels(cohort.samples, options.controls.items()),
    }
    logged = int(result[schema.MARKERS]["logged"].sum())
    adjusted = [name for name in design.adjusted if name not in design.batches]
    ledger.step(
        "norms",
        column=column,
        healthy=healthy,
        cases=cases,
        covariates=adjusted,
        batches=list(design.batches),
        logged=logged,
    )
    z = _oriented(result, z, ledger)
    if z.size:
        staged = cohort.people.isin(z.index)
        study = Study(z.to_numpy(), is_control[staged], options.published, options.seed)
        study = without_wild_values(study.of_rows(fitted[staged]), ledger)
        model = _fit(result, study, options, ledger, runner)
        if pace := tables.add_stages(result, model, z, design.of_people(z.index), None, ledger):
            result.model["pace"] = [float(part) for part in pace]
        result.arrays |= as_arrays(model, "course.")
    else:
        result[schema.STAGES] = schema.STAGES.from_rows(
            (name, "", 0, np.nan) for name in cohort.people
        )
    preparation.save_in(result)
    result.model |= {
        "norms": {name: one.save_in(result, n) for n, (name, one) in enumerate(norms.items())},
        "types": types_of(cohort.samples),
        "time_unit": design.timeline.unit if design.timeline else "",
    }
    if len(regions := place_features(cohort.views, built_in_regions())):
        result[REGIONS] = regions
    add_polygenic_scores(result, cohort.samples, options.polygenic_score)
    _describe_people(result, design, is_first, column, options.seed, ledger, runner)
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
    if unknown := [name for name in cohort.views if name not in norms]:
        raise InputError(f"The model has no view {a_few(unknown)}. It has {a_few(norms)}.")
    cohort = CohortPreparation.saved_in(saved).apply(cohort, ledger)
    for name in cohort.views:
        refuse_other_covariates(norms[name].covariates, cohort.samples)
    controls = options.controls or saved.settings["controls"]
    is_control = _controls(cohort.samples, controls, required=bool(options.controls))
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
    require_same_units(
        z := _z_scores(norms, cohort, is_control, ledger), saved.arrays["usual_range"]
    )
    if (z := _oriented(result, z, ledger)).empty:
        raise InputError("Nobody has any of the markers that the model uses.")
    unit = design.timeline.unit if design.timeline else ""
    pace = (
        Pace(*saved.model["pace"])
        if "pace" in saved.model and unit == saved.model["time_unit"]
        else None
    )
    tables.add_stages(result, model, z, design.of_people(z.index), pace, ledger)
    is_first, column = _one_of_each(cohort, design), next(iter(controls))
    _describe_people(result, design, is_first, column, options.seed, ledger, runner)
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


def _describe_people(
    result: ResultData,
    design: Design,
    is_first: np.ndarray,
    column: str,
    seed: int,
    ledger: Ledger,
    runner: Runner,
) -> None:
    is_staged = design.samples.index.isin(result[schema.STAGES]["sample"])
    staged, first = (
        design.of_people(design.samples.index[rows]) for rows in (is_staged, is_staged & is_first)
    )
    result.summary |= {"people": staged.subjects.nunique(), "samples": len(staged.samples)}
    add_visits(result, staged, ledger)
    if design.samples.shape[1]:
        add_cohort_tables(result, staged.baseline, column if column in design.samples else None)
    if result.summary["events"]:
        tables.add_links(result, first, column, seed, ledger, runner)


def _require_markers(cohort: Cohort) -> None:
    if discrete := [name for name, view in cohort.views.items() if view.kind in DISCRETE]:
        raise InputError(
            f"{a_few(discrete)} holds genotypes or values of yes and no, which cannot change by "
            "degrees. Put them in the sample table, to test them against the subtypes."
        )
    if (count := sum(table.shape[1] for table in cohort.tables.values())) > MAX_MARKERS:
        raise InputError(
            f"These views have {count:,} markers, and a course can order at most {MAX_MARKERS}. "
            "Choose 5 to 25, or run `alois modules` on these views and give its scores: "
            "--view modules=RESULT/tables/scores.tsv."
        )


def _require_people(controls: int, cases: int, column: str) -> None:
    if controls < MIN_CONTROLS or cases < MIN_CASES:
        raise InputError(
            f"By '{column}' there are {count_text(controls, 'control')} and "
            f"{count_text(cases, 'other person')}. A course needs at least {MIN_CONTROLS} and "
            f"{MIN_CASES}, since every marker is scored by the controls' mean and SD."
        )


def _controls(samples: pd.DataFrame, named: Controls, *, required: bool = True) -> np.ndarray:
    ((column, wanted),) = named.items()
    if not required and column not in samples:
        return np.zeros(len(samples), bool)
    require_column(samples, column, "--controls")
    groups = fold_levels(samples[column])
    levels = sorted(groups.dropna().unique())
    for name in wanted if required else ():
        require_level(name, levels, column, "--controls")
    return np.asarray(groups.isin([find_level(name, levels) or "" for name in wanted]))


def _covariates(controls: pd.DataFrame, named: Sequence[str]) -> list[str]:
    """Those of `--adjust`, or else the usual ones that most of the controls have."""
    if named:
        return [name for name in named if name != NONE or name in controls]
    known = [name for name in classify(controls).usable if controls[name].notna().mean() > 0.8]
    ages, sexes = ([n for n in known if headings.names_covariate(n, k)] for k in ("age", "sex"))
    return [*ages[:1], *sexes[:1], *list(filter(headings.names_head_size, known))[:1]]


def _one_of_each(cohort: Cohort, design: Design) -> np.ndarray:
    """A mask of each person's first sample among those with the most views."""
    views = sum(table.notna().any(axis=1).to_numpy(int) for table in cohort.tables.values())
    time = design.timeline.times[cohort.people] if design.timeline else np.zeros(len(cohort.people))
    ranked = design.subjects.iloc[np.lexsort([time, -np.asarray(views)])]
    return np.asarray(~ranked.duplicated().reindex(cohort.people))


def _has_norm(design: Design, is_control: np.ndarray, ledger: Ledger) -> np.ndarray:
    """A mask of those whose batches have controls. The others' batch could pass for a subtype."""
    kept = np.ones(len(is_control), bool)
    for name in design.batches:
        batch = fold_levels(design.samples[name]).astype(object).fillna("")
        kept &= batch.map(batch[is_control].value_counts()).ge(MIN_GROUP).to_numpy()
    if not kept.all():
        ledger.step("unfitted", samples=int((~kept).sum()))
        ledger.note(
            f"{count_text(int((~kept).sum()), 'sample')} came from batches with under {MIN_GROUP} "
            "controls. They were staged as if of the average batch, and did not shape the model."
        )
    return kept


def _z_scores(
    norms: Mapping[str, Norm], cohort: Cohort, is_control: np.ndarray, ledger: Ledger
) -> pd.DataFrame:
    """Samples by view and feature. A view that is absent has gaps."""
    absent = pd.DataFrame(index=cohort.people)
    parts = {
        name: norm.z_scores(cohort.tables[name], cohort.samples, is_control, ledger)
        if name in cohort.views
        else absent.reindex(columns=norm.features)
        for name, norm in norms.items()
    }
    return pd.concat(parts, axis=1)


def _markers(
    norms: Mapping[str, Norm],
    z: pd.DataFrame,
    cohort: Cohort,
    is_case: np.ndarray,
    rows: np.ndarray,
) -> pd.DataFrame:
    found = []
    for view, norm in norms.items():
        design = norm.design(cohort.tables[view], cohort.samples, Ledger())[rows]
        for feature, offset in zip(norm.features, norm.offsets, strict=True):
            values = z[view, feature].clip(-MAX_Z, MAX_Z).to_numpy()[rows]
            effect, p = difference(values, is_case[rows], design)
            direction = "down" if effect < 0 else "up"
            found.append((view, feature, direction, abs(effect), p, p, not np.isnan(offset), False))
    table = schema.MARKERS.from_rows(found)
    q = benjamini_hochberg(table["p"])
    return table.assign(q=q, used=q < ALPHA)


def _oriented(result: ResultData, z: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    """Add `z_scores`, and return those that the model uses, of the samples that have any."""
    markers = result[schema.MARKERS]
    z = z[list(zip(markers["view"], markers["feature"], strict=True))]
    z = z * np.where(markers["direction"] == "up", 1, -1)
    is_shared = markers["feature"].duplicated(keep=False) | (markers["feature"] == "sample")
    z.columns = list(markers["feature"].mask(is_shared, markers["view"] + ":" + markers["feature"]))
    result[schema.Z_SCORES] = z.rename_axis("sample").reset_index()
    used = z.loc[:, markers["used"].to_numpy(bool)].clip(-MAX_Z, MAX_Z)
    if used.shape[1]:
        ledger.drop(
            "person", "views", used.index[used.isna().all(axis=1)], "has no marker of the model"
        )
    return used.dropna(how="all")
