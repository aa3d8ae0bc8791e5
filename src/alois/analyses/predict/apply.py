"""A saved `predict` model on new people."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from alois.analyses.predict import tables
from alois.analyses.predict.confounding import ANCESTRY
from alois.analyses.predict.inputs import Inputs
from alois.analyses.predict.migrations import was_trained_on
from alois.analyses.predict.options import PredictApplyOptions
from alois.analyses.predict.predictor import Predictor
from alois.analyses.predict.schema import CALIBRATION
from alois.analyses.predict.study import COLUMNS, Study, read_truth, with_columns
from alois.core.data.views import Cohort
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.core.result import ResultData
from alois.design.confounders import Confounders
from alois.design.study_design import second_design
from alois.design.subjects import subjects_of
from alois.genetics.people import with_saved_ancestry
from alois.prepare.fitted_people import FittedPeople, record_seen
from alois.prepare.outliers import OutlierRules
from alois.supervised import scores
from alois.supervised.schema import METRICS, PREDICTIONS

_MIN_FEATURE_SHARE = 0.8  # of a view's features, for the default model to use the view
_NO_VIEW = "no usable view: missing, or far from everyone in the fit"


def predict_new_people(
    saved: ResultData, cohort: Cohort, options: PredictApplyOptions, ledger: Ledger
) -> ResultData:
    """Predict everyone in the cohort, and score those who are new and have a label."""
    inputs, predictor = Inputs.saved_in(saved), Predictor.saved_in(saved)
    if unknown := [name for name in cohort.views if name not in predictor.views]:
        raise InputError(
            f"The model has no view {a_few(unknown)}. It has {a_few(predictor.views)}."
        )
    if options.keep_outliers:
        inputs = replace(inputs, rules=OutlierRules({}))
    given = [name for name in saved.settings[COLUMNS] if name in cohort.samples]
    cohort = with_columns(cohort, {COLUMNS: given})
    subjects = subjects_of(cohort.samples, saved.settings["subject"])
    is_fitted = was_trained_on(saved, cohort, inputs)
    cohort, prepared = inputs.checked(cohort, ledger)
    by_row, used = _predictions(inputs, predictor, cohort, ledger)
    is_fitted |= FittedPeople.saved_in(saved).recognise(prepared, subjects)
    record_seen(seen := pd.Index(subjects).isin(subjects[is_fitted]), ledger)
    ledger.step("prediction", given=used, models=list(by_row))
    study = _study(saved, cohort, prepared, subjects, seen, options, ledger)
    one_repeat = {name: values[None] for name, values in by_row.items()}
    predictions = study.predictions(one_repeat, predictor.scale.mean)
    facts = {key: saved.model[key] for key in ("label", "stages", "ordered")}
    result = ResultData("predict", model=facts)
    result[PREDICTIONS] = _with_declined(predictions)
    model = next(iter(by_row))
    predicted = ~np.isnan(predictions.by_model[model][0, :, 0])
    result.tables |= scores.external_tables(predictions, options.seed)
    known = study.truth >= 0 if study.stages else ~np.isnan(study.truth)
    scored = study.confounders.of_rows(known)
    if METRICS in result:
        ledger.step("external_test")
        if scored:
            ledger.step("conditional_accuracy", confounders=list(scored.terms))
        if model == "default":
            result[CALIBRATION] = tables.calibration(predictions)
    result.summary = {
        "model": model,
        "cases": int(predicted.sum()),
        "declined": int((~predicted).sum()),
        "scored": int((predicted & predictions.known).sum()),
        "by_visit": study.by_visit,
        "views": used,
        "fitted_samples": int(seen.sum()),
        "design": scored.summary(study.design, facts["label"], study.labels.matrix[known]),
        "lacking": [name for name in predictor.views if name not in used],
    }
    return result


def _predictions(
    inputs: Inputs, predictor: Predictor, cohort: Cohort, ledger: Ledger
) -> tuple[dict[str, np.ndarray], list[str]]:
    """By the default model, the panel or both, as the features allow; and the views in use."""
    held = _features_held(inputs, cohort)
    shares = held.groupby("view")["held"].mean()
    usable = [name for name in predictor.views if shares[name] >= _MIN_FEATURE_SHARE]
    markers = held.iloc[predictor.panel.columns]
    # A profile is levelled on all its features, so a few of them alone are on another scale.
    prepared = inputs.preparation.views
    levelled = [name for name, view in prepared.items() if view.reference is not None]
    has_panel = markers["held"].all() and {*markers["view"]} & {*levelled} <= {*usable}
    for name in (name for name in cohort.views if shares[name] < 1):
        lacking = held["feature"][(held["view"] == name) & ~held["held"]]
        ledger.drop("feature", name, lacking, "in the model, but not in the new data")
        text = f"'{name}' has {shares[name]:.0%} of the model's features,"
        text += f" and lacks {a_few(lacking)}"
        if not (usable or has_panel):
            raise InputError(f"{text}. Give them under the names that they had in the fit.")
        outcome = "They count as average" if name in usable else "The default model did not use it"
        ledger.note(f"{text}. {outcome}.")
    used = [n for n in predictor.views if n in usable or (has_panel and n in {*markers["view"]})]
    new = inputs.encode(Cohort({name: cohort.views[name] for name in used}, cohort.samples), ledger)
    by_model = {"default": predictor.predict(new, usable)["default"]} if usable else {}
    if has_panel:
        by_model["panel"] = predictor.scale.restored(predictor.panel.predict(new.matrix))
        by_model["panel"][~new.present[markers["view"].unique()].all(axis=1).to_numpy()] = np.nan
    else:
        ledger.note("The panel was not applied, as the new data lack some of what it needs.")
    return by_model, usable or used


def _features_held(inputs: Inputs, cohort: Cohort) -> pd.DataFrame:
    """The model's features, and whether the cohort has each: for a level, its column."""
    held = []
    for name, view in inputs.views.items():
        given = cohort.views[name].features if name in cohort.views else pd.DataFrame()
        columns = given.get("category", pd.Series()).dropna()
        is_level = (view.category != "") & pd.Index(view.category).isin(columns)
        held.append(pd.Index(view.features).isin(given.index) | is_level)
    return inputs.feature_table.assign(held=np.concatenate(held))


def _study(
    saved: ResultData,
    cohort: Cohort,
    prepared: Mapping[str, pd.DataFrame],
    subjects: np.ndarray,
    seen: np.ndarray,
    options: PredictApplyOptions,
    ledger: Ledger,
) -> Study:
    """People whom the model was trained on are predicted, but a score on them would flatter it."""
    label, stages = saved.model["label"], tuple(saved.model["stages"])
    cells = cohort.samples.get(label, pd.Series(np.nan, cohort.people))
    truth, unknown = read_truth(cells, stages), -1 if stages else np.nan
    if stages and (unrecognised := int(((truth < 0) & cells.notna()).sum())):
        ledger.note(
            f"Samples whose '{label}' is no class of the model were left out of the accuracy: "
            f"{unrecognised}."
        )
    by_visit = saved.model["by_visit"] or pd.Series(truth).groupby(subjects).nunique().max() > 1
    truth = np.where(seen, unknown, truth)
    others = [label, *saved.settings[COLUMNS]]
    design = second_design(
        saved, cohort.samples, ledger, views=cohort.views, batch=options.batch, others=others
    )
    ancestry = with_saved_ancestry(saved, cohort, ledger).samples.drop(
        columns=design.samples.columns
    )
    confounders = Confounders.of(
        design, (table.to_numpy() for table in prepared.values()), saved.settings[COLUMNS]
    )
    confounders = confounders.with_terms({ANCESTRY: ancestry.to_numpy()})
    batch, ordered = np.full(len(truth), "", object), saved.model["ordered"]
    return Study(
        cohort, design, truth, subjects, batch, stages, ordered, bool(by_visit), confounders
    )


def _with_declined(predictions: scores.Predictions) -> pd.DataFrame:
    """Someone who could not be judged keeps a row, with the reason and no prediction."""
    model, values = next(iter(predictions.by_model.items()))
    table = scores.predictions_table(predictions).assign(declined=False, reason="")
    declined = np.isnan(values[0, :, 0])
    if not declined.any():
        return table
    rows = pd.DataFrame({"subject": predictions.subjects, "model": model})
    rows = rows if predictions.samples is None else rows.assign(sample=predictions.samples)
    return pd.concat([table, rows[declined].assign(declined=True, reason=_NO_VIEW)])
