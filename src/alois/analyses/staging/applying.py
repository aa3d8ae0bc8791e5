"""A saved staging model on new spectra."""

import numpy as np
import pandas as pd

from alois.analyses.staging.likeness import likeness
from alois.analyses.staging.preprocessing.cleaning import (
    Recipe,
    clean_all,
    excuse_featureless,
    quality_table,
)
from alois.analyses.staging.saved_model import SavedModel
from alois.analyses.staging.study import LabelledSpectra
from alois.core.data.spectra import Peaks, Spectra
from alois.core.ledger import Ledger
from alois.core.nested_arrays import from_arrays
from alois.core.parallel.runner import Runner
from alois.core.result import ResultData
from alois.supervised import scores

_UNLIKE = "unlike the training spectra"
_CUT_SHORT = "does not span the masses that the model uses"
_SHARE_SPANNED = 0.9


def saved_recipe(saved: ResultData) -> Recipe:
    return Recipe(**saved.model["cleaning"])


def stage_new_spectra(
    saved: ResultData, spectra: Spectra, seed: int, ledger: Ledger, runner: Runner
) -> ResultData:
    stages = tuple(saved.model["stages"])
    quality, peaks, probabilities = _judge(saved, spectra, ledger, runner)
    ledger.step("staging")
    staged = (quality["fault"] == "").to_numpy()
    for fault, samples in quality["sample"][~staged].groupby(quality["fault"]):
        ledger.drop("spectrum", "spectra", samples, f"declined: {fault}")
    study = LabelledSpectra.of(peaks, _without_stages_seen(saved, spectra, ledger)[staged], stages)
    pooled = study.by_person(probabilities) if peaks else probabilities
    found = scores.Predictions(
        study.subjects, study.stage, stages, {"default": pooled[None]}, saved.model["ordered"]
    )
    quality.loc[staged, [f"p_{stage}" for stage in stages]] = probabilities
    result = ResultData("staging", model={key: saved.model[key] for key in ("stages", "ordered")})
    result.tables = {
        "predictions": _with_declined(found, spectra.table, quality),
        "quality": quality,
    }
    if study.stage_sizes.any():
        ledger.step("external_test")
        result.tables["metrics"] = scores.metrics_table(found, seed)
        result.tables["confusion"] = scores.confusion_table(found)
    if study.stage_sizes.all():
        result.tables["roc"] = scores.roc_table(found)
    result.summary = {
        "people": len(study.subjects),
        "people_declined": spectra.table["subject"].nunique() - len(study.subjects),
        "spectra": len(peaks),
        "spectra_declined": len(quality) - len(peaks),
        "stage_sizes": study.stage_sizes,
        "lowest_likeness": saved.model["lowest_likeness"],
    }
    return result


def _without_stages_seen(saved: ResultData, spectra: Spectra, ledger: Ledger) -> pd.DataFrame:
    """People whom the model was trained on are staged, but a score on them would flatter it."""
    table = spectra.table
    copies = np.isin([one.fingerprint() for one in spectra.spectra], saved.arrays["fingerprints"])
    seen = set(table["subject"][copies])
    if seen:
        ledger.note(
            f"People with a spectrum that the model was trained on: {len(seen):,}. Their "
            "probabilities are too confident, and they are left out of the metrics."
        )
    return table.assign(stage=table["stage"].mask(table["subject"].isin(seen), ""))


def _judge(
    saved: ResultData, spectra: Spectra, ledger: Ledger, runner: Runner
) -> tuple[pd.DataFrame, list[Peaks], np.ndarray]:
    """Every spectrum's quality; then the peaks and probabilities of those that are accepted."""
    model = from_arrays(SavedModel, saved.arrays)
    cleaned = clean_all(spectra.spectra, saved_recipe(saved), ledger, runner)
    if saved.model["keeps_featureless"]:
        cleaned = excuse_featureless(cleaned)
    quality = quality_table(spectra.table, cleaned).assign(shift_percent=np.nan, likeness=np.nan)
    sound = (quality["fault"] == "").to_numpy()
    peaks = [one.peaks for one, ok in zip(cleaned, sound, strict=True) if ok and one.peaks]
    if not peaks:
        return quality, [], np.empty((0, len(saved.model["stages"])))
    features = model.featuriser.transform(peaks)
    alike = likeness(features.measured, model.typical)
    cut_short = [not _spans(one, model.featuriser.grid.position) for one in peaks]
    faults = np.select(
        [cut_short, alike < saved.model["lowest_likeness"]], [_CUT_SHORT, _UNLIKE], ""
    )
    quality.loc[sound, "fault"] = faults
    quality.loc[sound, "shift_percent"] = 100 * features.measured.calibration.shift
    quality.loc[sound, "likeness"] = alike
    accepted = np.flatnonzero(faults == "")
    probabilities = model.default.predict(features.scaled)["default"]
    return quality, [peaks[row] for row in accepted], probabilities[accepted]


def _spans(peaks: Peaks, reference: np.ndarray) -> bool:
    if peaks.trace is None:
        return True
    inside = (reference >= peaks.trace.start) & (reference <= peaks.trace.end)
    return bool(inside.mean() >= _SHARE_SPANNED)


def _with_declined(
    found: scores.Predictions, table: pd.DataFrame, quality: pd.DataFrame
) -> pd.DataFrame:
    """Someone whose every spectrum was declined keeps a row, with the reason and no prediction."""
    staged = scores.predictions_table(found).drop(columns=["model", "stage"])
    people = table.assign(model="default", reason=quality["fault"]).drop_duplicates("subject")
    rows = people[["subject", "model", "stage"]].merge(staged, "left", "subject")
    rows["declined"] = rows["predicted"].isna()
    rows["reason"] = np.where(rows["declined"], people["reason"], "")
    return rows.sort_values("subject")
