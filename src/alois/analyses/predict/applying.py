"""A saved `predict` model on new people."""

from dataclasses import replace

import numpy as np
import pandas as pd

from alois.analyses.predict import tables
from alois.analyses.predict.inputs import Encoded, Inputs, softened
from alois.analyses.predict.options import PredictApplyOptions
from alois.analyses.predict.predictor import Predictor
from alois.analyses.predict.schema import CALIBRATION
from alois.analyses.predict.study import COLUMNS, Study, read_truth, subjects_of, with_columns
from alois.core.data.views import Cohort
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.core.result import ResultData
from alois.prepare.outliers import OutlierRules
from alois.prepare.scaling import CLIP
from alois.supervised import scores
from alois.supervised.schema import CONFUSION, METRICS, PREDICTIONS, ROC

_LEAST_SHARE = 0.8  # of a view's features, for the default model to use the view
_FINGERPRINTED, _FEWEST_VALUES = 200, 5
_NO_VIEW = "no usable view: missing, or far from everyone in the fit"


def predict_new_people(
    saved: ResultData, cohort: Cohort, options: PredictApplyOptions, ledger: Ledger
) -> ResultData:
    inputs, predictor = Inputs.saved_in(saved), Predictor.saved_in(saved)
    if unknown := [name for name in cohort.views if name not in predictor.views]:
        raise InputError(
            f"The model has no view {a_few(unknown)}. It has {a_few(predictor.views)}."
        )
    if options.keep_outliers:
        inputs = replace(inputs, rules=OutlierRules({}))
    given = [name for name in saved.settings[COLUMNS] if name in cohort.samples]
    cohort = with_columns(cohort, {COLUMNS: given})
    by_row, used = _predictions(inputs, predictor, cohort, ledger)
    ledger.step("prediction", given=used, models=list(by_row))
    study = _study(saved, cohort, inputs, ledger)
    found = study.predictions({n: one[None] for n, one in by_row.items()}, predictor.scale.mean)

    result = ResultData(
        "predict", model={k: saved.model[k] for k in ("label", "stages", "ordered")}
    )
    result[PREDICTIONS] = _with_declined(found)
    model = next(iter(by_row))
    judged = ~np.isnan(found.by_model[model][0, :, 0])
    truth = found.truth[judged & found.known]
    if len(truth):
        ledger.step("external_test")
        result[METRICS] = scores.metrics_table(found, options.seed)
        if found.stages:
            result[CONFUSION] = scores.confusion_table(found)
        if model == "default":
            result[CALIBRATION] = tables.calibration(found)
    if found.stages and len(set(truth)) == len(found.stages):
        result[ROC] = scores.roc_table(replace(found, by_model={model: found.by_model[model]}))
    result.summary = {
        "model": model,
        "cases": int(judged.sum()),
        "declined": int((~judged).sum()),
        "scored": len(truth),
        "by_visit": study.by_visit,
        "views": used,
        "lacking": [name for name in predictor.views if name not in used],
    }
    return result


def fingerprints(cohort: Cohort, inputs: Inputs) -> np.ndarray:
    """Views x samples: a hash of each row, or 0 where it has too few values to be one person's."""
    found = []
    for name in (name for name in inputs.views if name in cohort.views):
        table = cohort.views[name].values.reindex(
            columns=inputs.views[name].features[:_FINGERPRINTED]
        )
        telling = (np.diff(np.sort(table.to_numpy(), axis=1)) > 0).sum(axis=1) >= _FEWEST_VALUES - 1
        hashed = pd.util.hash_pandas_object(table.astype("float32").fillna(np.inf), index=False)
        found.append(np.where(telling, hashed.to_numpy().view(np.int64), 0))
    return np.array(found)


def _predictions(
    inputs: Inputs, predictor: Predictor, cohort: Cohort, ledger: Ledger
) -> tuple[dict[str, np.ndarray], list[str]]:
    """By the default model, the panel or both, as the features allow; and the views in use."""
    held = _features_held(inputs, cohort)
    shares = held.groupby("view")["held"].mean()
    whole = [name for name in predictor.views if shares[name] >= _LEAST_SHARE]
    markers = held.iloc[predictor.panel.columns]
    # A profile is levelled on all its features, so a few of them alone are on another scale.
    levelled = [name for name, one in inputs.preparation.views.items() if one.reference is not None]
    has_panel = markers["held"].all() and {*markers["view"]} & {*levelled} <= {*whole}
    for name in (name for name in cohort.views if shares[name] < 1):
        lacking = held["feature"][(held["view"] == name) & ~held["held"]]
        ledger.drop("feature", name, lacking, "in the model, but not in the new data")
        text = (
            f"'{name}' has {shares[name]:.0%} of the model's features, and lacks {a_few(lacking)}"
        )
        if not (whole or has_panel):
            raise InputError(f"{text}. Give them under the names that they had in the fit.")
        fate = "They count as average" if name in whole else "The default model did not use it"
        ledger.note(f"{text}. {fate}.")
    used = [n for n in predictor.views if n in whole or (has_panel and n in {*markers["view"]})]
    new = inputs.encode(Cohort({name: cohort.views[name] for name in used}, cohort.samples), ledger)
    _refuse_other_units(new, used)
    found = {"default": predictor.predict(new, whole)["default"]} if whole else {}
    if has_panel:
        found["panel"] = predictor.scale.restored(predictor.panel.predict(new.matrix))
        found["panel"][~new.present[markers["view"].unique()].all(axis=1).to_numpy()] = np.nan
    else:
        ledger.note("The panel was not applied, as the new data lack some of what it needs.")
    return found, whole or used


def _features_held(inputs: Inputs, cohort: Cohort) -> pd.DataFrame:
    """The model's features, and whether the cohort has each: for a level, its column."""
    held = []
    for name, view in inputs.views.items():
        given = cohort.views[name].features if name in cohort.views else pd.DataFrame()
        columns = given.get("category", pd.Series()).dropna()
        is_level = (view.category != "") & pd.Index(view.category).isin(columns)
        held.append(pd.Index(view.features).isin(given.index) | is_level)
    return inputs.feature_table.assign(held=np.concatenate(held))


def _refuse_other_units(new: Encoded, views: list[str]) -> None:
    for name in views:
        values = new.part([name])
        outside, known = (
            (np.abs(values) > softened(np.array(CLIP - 0.5))).sum(),
            np.count_nonzero(values),
        )
        if outside > known / 2 > 0:
            raise InputError(
                f"{outside / known:.0%} of the values of '{name}' are outside the model's range. "
                "Give them in the same units and transformation as in the fit."
            )


def _study(saved: ResultData, cohort: Cohort, inputs: Inputs, ledger: Ledger) -> Study:
    """People whom the model was trained on are predicted, but a score on them would flatter it."""
    label, stages = saved.model["label"], tuple(saved.model["stages"])
    cells = cohort.samples.get(label, pd.Series(np.nan, cohort.people))
    truth, unknown = read_truth(cells, stages), -1 if stages else np.nan
    if stages and (strange := int(((truth < 0) & cells.notna()).sum())):
        ledger.note(f"Samples whose '{label}' is no class of the model were not scored: {strange}.")
    subjects = subjects_of(cohort.samples, saved.settings["subject"])
    by_visit = saved.model["by_visit"] or pd.Series(truth).groupby(subjects).nunique().max() > 1
    seen = set(subjects[np.isin(fingerprints(cohort, inputs), saved.arrays["fingerprints"]).any(0)])
    if seen:
        ledger.note(
            f"People with a sample that the model was trained on: {len(seen):,}. Their predictions "
            "are too good, and they are left out of the metrics."
        )
    truth = np.where(pd.Index(subjects).isin(seen), unknown, truth)
    batch = np.full(len(truth), "", object)
    return Study(
        cohort,
        truth,
        subjects,
        pd.factorize(subjects)[0],
        batch,
        stages,
        saved.model["ordered"],
        bool(by_visit),
    )


def _with_declined(found: scores.Predictions) -> pd.DataFrame:
    """Someone who could not be judged keeps a row, with the reason and no prediction."""
    model, values = next(iter(found.by_model.items()))
    table = scores.predictions_table(found).assign(declined=False, reason="")
    declined = np.isnan(values[0, :, 0])
    if not declined.any():
        return table
    rows = pd.DataFrame({"subject": found.subjects, "model": model})
    rows = rows if found.samples is None else rows.assign(sample=found.samples)
    return pd.concat([table, rows[declined].assign(declined=True, reason=_NO_VIEW)])
