"""A saved staging model on new spectra."""

from dataclasses import replace

import numpy as np
import pandas as pd

from alois.analyses.staging.design import MIN_SHARE_SPANNED, individual_values
from alois.analyses.staging.model import SavedModel
from alois.analyses.staging.options import StagingApplyOptions
from alois.analyses.staging.preprocessing.cleaning import (
    CleaningSettings,
    accept_featureless,
    clean_all,
    quality_table,
)
from alois.analyses.staging.preprocessing.features import Features
from alois.analyses.staging.schema import QUALITY
from alois.analyses.staging.similarity import height_spread, refuse_other_scale, similarity
from alois.analyses.staging.study import LabelledSpectra
from alois.core.data.spectra import Peaks, Spectra
from alois.core.ledger import Ledger
from alois.core.nested_arrays import from_arrays
from alois.core.parallel.runner import Runner
from alois.core.result import ResultData
from alois.design.confounders import Confounders
from alois.design.study_design import second_design
from alois.design.subjects import NONE
from alois.prepare.adjustment import Adjustment
from alois.prepare.fitted_people import FittedPeople, record_seen
from alois.supervised import scores
from alois.supervised.schema import METRICS, PREDICTIONS, probability_column

_UNLIKE = "unlike the training spectra"
_CUT_SHORT = "does not span the masses that the model uses"


def saved_cleaning(saved: ResultData) -> CleaningSettings:
    """The settings with which the training spectra were cleaned."""
    return CleaningSettings(**saved.model["cleaning"])


def stage_new_spectra(
    saved: ResultData,
    spectra: Spectra,
    options: StagingApplyOptions,
    ledger: Ledger,
    runner: Runner,
) -> ResultData:
    """Predict each person's stage, and measure accuracy on those whose stage is known."""
    stages = tuple(saved.model["stages"])
    model = from_arrays(SavedModel, saved.arrays)
    quality, peaks = _screen(saved, model, spectra, ledger, runner)
    ledger.step("staging")
    staged = (quality["fault"] == "").to_numpy()
    for fault, samples in quality["sample"][~staged].groupby(quality["fault"]):
        ledger.drop("spectrum", "spectra", samples, f"declined: {fault}")
    table, samples = spectra.table[staged], spectra.samples[staged].reset_index(drop=True)
    design = second_design(saved, samples, ledger, views=(), subject=NONE, batch=options.batch)
    fingerprints = [one.fingerprint() for one in spectra.spectra]
    seen = np.isin(fingerprints, saved.arrays["fingerprints"])
    probabilities, subjects = np.empty((0, len(stages))), table["subject"].to_numpy(object)
    if peaks:
        features = model.featuriser.transform(peaks)
        spread = height_spread(features.heights, model.featuriser.typical)
        refuse_other_scale(spread, saved.model.get("height_spread", 0))
        seen[staged] |= FittedPeople.saved_in(saved).recognise(
            individual_values(features), subjects
        )
        batches = samples[[] if NONE in options.batch else samples.columns]
        probabilities = _predict(saved, model, features, batches, subjects, ledger)
    seen = table["subject"].isin(spectra.table["subject"][seen]).to_numpy()
    record_seen(seen, ledger)
    study = LabelledSpectra.of(peaks, table.assign(stage=table["stage"].mask(seen, "")), stages)
    known = study.labels.truth >= 0
    if known.any():
        study = replace(
            study, batches=samples[list(design.batches)], confounders=Confounders.of(design)
        )
    predictions = study.predictions({"default": probabilities[None]}, saved.model["ordered"])
    scored = study.confounders.of_rows(known)
    facts = scored.summary(design, saved.settings["label"], study.labels.matrix[known])
    quality.loc[staged, [*map(probability_column, stages)]] = probabilities
    result = ResultData("staging", model={key: saved.model[key] for key in ("stages", "ordered")})
    result[PREDICTIONS] = _with_declined(predictions, spectra.table, quality)
    result[QUALITY] = quality
    if not facts["confounded"]:
        result.tables |= scores.external_tables(predictions, options.seed)
    if METRICS in result:
        ledger.step("external_test")
        if scored:
            ledger.step("conditional_accuracy", confounders=list(scored.terms))
    result.summary = {
        "people": len(study.subjects),
        "people_declined": spectra.table["subject"].nunique() - len(study.subjects),
        "spectra": len(peaks),
        "spectra_declined": len(quality) - len(peaks),
        "stage_sizes": study.stage_sizes,
        "lowest_likeness": saved.model["lowest_likeness"],
        "fitted_samples": int(seen.sum()),
        "design": facts,
    }
    return result


def _predict(
    saved: ResultData,
    model: SavedModel,
    features: Features,
    batches: pd.DataFrame,
    subjects: np.ndarray,
    ledger: Ledger,
) -> np.ndarray:
    """Each spectrum's probabilities. They are even if the fit could not tell stage from batch."""
    correction = Adjustment.saved_in(saved)
    correction.record("the log heights", batches, ledger)
    probabilities = model.default.predict(correction.apply(features.scaled, batches, subjects))[
        "default"
    ]
    if saved.summary.get("design", {}).get("confounded"):
        ledger.note("The fit was confounded and learned nothing, so all stages are equally likely.")
        probabilities[:] = 1 / probabilities.shape[1]
    return probabilities


def _screen(
    saved: ResultData, model: SavedModel, spectra: Spectra, ledger: Ledger, runner: Runner
) -> tuple[pd.DataFrame, list[Peaks]]:
    """Every spectrum's quality, and the peaks of those that are accepted."""
    cleaned = clean_all(spectra.spectra, saved_cleaning(saved), ledger, runner)
    if saved.model["keeps_featureless"]:
        cleaned = accept_featureless(cleaned)
    quality = quality_table(spectra.table, cleaned).assign(shift_percent=np.nan, likeness=np.nan)
    usable = (quality["fault"] == "").to_numpy()
    peaks = [one.peaks for one, ok in zip(cleaned, usable, strict=True) if ok and one.peaks]
    if not peaks:
        return quality, []
    features = model.featuriser.transform(peaks)
    similarities = similarity(features.measured, model.typical)
    cut_short = [not _spans(one, model.featuriser.grid.position) for one in peaks]
    unlike = similarities < saved.model["lowest_likeness"]
    faults = np.select([cut_short, unlike], [_CUT_SHORT, _UNLIKE], "")
    quality.loc[usable, "fault"] = faults
    quality.loc[usable, "shift_percent"] = 100 * features.measured.calibration.shift
    quality.loc[usable, "likeness"] = similarities
    return quality, [peaks[row] for row in np.flatnonzero(faults == "")]


def _spans(peaks: Peaks, reference: np.ndarray) -> bool:
    if peaks.trace is None:
        return True
    inside = (reference >= peaks.trace.start) & (reference <= peaks.trace.end)
    return bool(inside.mean() >= MIN_SHARE_SPANNED)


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
