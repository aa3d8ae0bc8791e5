"""A saved staging model on new spectra."""

import numpy as np
import pandas as pd

from alois.analyses.staging.model import SavedModel
from alois.analyses.staging.preprocessing.cleaning import (
    CleaningSettings,
    accept_featureless,
    clean_all,
    quality_table,
)
from alois.analyses.staging.schema import QUALITY
from alois.analyses.staging.similarity import similarity
from alois.analyses.staging.study import LabelledSpectra
from alois.core.data.spectra import Peaks, Spectra
from alois.core.ledger import Ledger
from alois.core.nested_arrays import from_arrays
from alois.core.parallel.runner import Runner
from alois.core.result import ResultData
from alois.supervised import scores
from alois.supervised.schema import METRICS, PREDICTIONS, probability_column

_UNLIKE = "unlike the training spectra"
_CUT_SHORT = "does not span the masses that the model uses"
_MIN_SHARE_SPANNED = 0.9  # of the reference peaks; a profile has no height for the others


def saved_cleaning(saved: ResultData) -> CleaningSettings:
    """The settings with which the training spectra were cleaned."""
    return CleaningSettings(**saved.model["cleaning"])


def stage_new_spectra(
    saved: ResultData, spectra: Spectra, seed: int, ledger: Ledger, runner: Runner
) -> ResultData:
    """Predict each person's stage, and measure accuracy on those whose stage is known."""
    stages = tuple(saved.model["stages"])
    quality, peaks, probabilities = _screen_and_predict(saved, spectra, ledger, runner)
    ledger.step("staging")
    staged = (quality["fault"] == "").to_numpy()
    for fault, samples in quality["sample"][~staged].groupby(quality["fault"]):
        ledger.drop("spectrum", "spectra", samples, f"declined: {fault}")
    study = LabelledSpectra.of(peaks, _mask_training_stages(saved, spectra, ledger)[staged], stages)
    pooled = study.by_person(probabilities) if peaks else probabilities
    predictions = scores.Predictions(
        study.subjects, study.stage, stages, {"default": pooled[None]}, saved.model["ordered"]
    )
    quality.loc[staged, [*map(probability_column, stages)]] = probabilities
    result = ResultData("staging", model={key: saved.model[key] for key in ("stages", "ordered")})
    result[PREDICTIONS] = _with_declined(predictions, spectra.table, quality)
    result[QUALITY] = quality
    result.tables |= scores.external_tables(predictions, seed)
    if METRICS in result:
        ledger.step("external_test")
    result.summary = {
        "people": len(study.subjects),
        "people_declined": spectra.table["subject"].nunique() - len(study.subjects),
        "spectra": len(peaks),
        "spectra_declined": len(quality) - len(peaks),
        "stage_sizes": study.stage_sizes,
        "lowest_likeness": saved.model["lowest_likeness"],
    }
    return result


def _mask_training_stages(saved: ResultData, spectra: Spectra, ledger: Ledger) -> pd.DataFrame:
    """The table without the stages of training people, who would inflate the accuracy."""
    table = spectra.table
    fingerprints = [one.fingerprint() for one in spectra.spectra]
    trained_on = set(table["subject"][np.isin(fingerprints, saved.arrays["fingerprints"])])
    if trained_on:
        ledger.note(
            f"People with a spectrum that the model was trained on: {len(trained_on):,}. Their "
            "probabilities are too confident, and they are left out of the metrics."
        )
    return table.assign(stage=table["stage"].mask(table["subject"].isin(trained_on), ""))


def _screen_and_predict(
    saved: ResultData, spectra: Spectra, ledger: Ledger, runner: Runner
) -> tuple[pd.DataFrame, list[Peaks], np.ndarray]:
    """Every spectrum's quality; then the peaks and probabilities of those that are accepted."""
    model = from_arrays(SavedModel, saved.arrays)
    cleaned = clean_all(spectra.spectra, saved_cleaning(saved), ledger, runner)
    if saved.model["keeps_featureless"]:
        cleaned = accept_featureless(cleaned)
    quality = quality_table(spectra.table, cleaned).assign(shift_percent=np.nan, likeness=np.nan)
    usable = (quality["fault"] == "").to_numpy()
    peaks = [one.peaks for one, ok in zip(cleaned, usable, strict=True) if ok and one.peaks]
    if not peaks:
        return quality, [], np.empty((0, len(saved.model["stages"])))
    features = model.featuriser.transform(peaks)
    similarities = similarity(features.measured, model.typical)
    cut_short = [not _spans(one, model.featuriser.grid.position) for one in peaks]
    unlike = similarities < saved.model["lowest_likeness"]
    faults = np.select([cut_short, unlike], [_CUT_SHORT, _UNLIKE], "")
    quality.loc[usable, "fault"] = faults
    quality.loc[usable, "shift_percent"] = 100 * features.measured.calibration.shift
    quality.loc[usable, "likeness"] = similarities
    accepted = np.flatnonzero(faults == "")
    probabilities = model.default.predict(features.scaled)["default"]
    return quality, [peaks[row] for row in accepted], probabilities[accepted]


def _spans(peaks: Peaks, reference: np.ndarray) -> bool:
    if peaks.trace is None:
        return True
    inside = (reference >= peaks.trace.start) & (reference <= peaks.trace.end)
    return bool(inside.mean() >= _MIN_SHARE_SPANNED)


def _with_declined(
    predictions: scores.Predictions, table: pd.DataFrame, quality: pd.DataFrame
) -> pd.DataFrame:
    """Someone whose every spectrum was declined keeps a row, with the reason and no prediction."""
    staged = scores.predictions_table(predictions).drop(columns=["model", "stage"])
    people = table.assign(model="default", reason=quality["fault"]).drop_duplicates("subject")
    rows = people[["subject", "model", "stage"]].merge(staged, "left", "subject")
    rows["declined"] = rows["predicted"].isna()
    rows["reason"] = np.where(rows["declined"], people["reason"], "")
    return rows.sort_values("subject")
