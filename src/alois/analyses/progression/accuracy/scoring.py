"""From risks and outcomes to measures with intervals, and their paired differences."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from alois.analyses.progression.accuracy import clinical
from alois.analyses.progression.accuracy.resampling import Draws, Resamples, averaged, bootstrap
from alois.analyses.progression.cohort import LandmarkCohort
from alois.analyses.progression.schema import (
    DIFFERENCES,
    MEAN_DIFFERENCES,
    MEAN_METRICS,
    METRICS,
    leading_columns,
)
from alois.core.parallel.runner import Runner
from alois.stats.validation import metrics
from alois.stats.validation.intervals import interval

MAIN_MODELS = ("default", "last_visit", "gru")
_THRESHOLD_METRICS = ("accuracy", "sensitivity", "specificity")
_COMMON_METRICS = ("auc", "brier", *_THRESHOLD_METRICS, "observed_to_expected", "ppv", "npv")
_CALIBRATION_METRICS = ("calibration_intercept", "calibration_slope")
_MAIN_MODEL_METRICS = ("concordance", *_CALIBRATION_METRICS)
_PAIRED_METRICS = ("auc", "brier", *_THRESHOLD_METRICS, "concordance")


class Forecasts(NamedTuple):
    """The predicted risks of one cohort. Each array is (repeats, people, horizons)."""

    cohort: LandmarkCohort
    risks: dict[str, np.ndarray]
    thresholds: np.ndarray
    competing: np.ndarray | None  # the default model's risk of the competing event


def score(
    forecasts: Sequence[Forecasts], drawn: Sequence[np.ndarray], runner: Runner
) -> dict[str, pd.DataFrame]:
    """The tables `metrics` and `differences` and, with several landmarks, their means."""
    cohorts = [each.cohort for each in forecasts]
    horizons = cohorts[0].horizons
    cells = list(np.ndindex(len(cohorts), len(horizons)))
    draws = runner.map("Intervals", partial(_draws, forecasts, drawn), cells)
    parts = [
        _tables(measures, horizon=horizons[horizon_index], landmark=cohorts[number].landmark)
        for (number, horizon_index), measures in zip(cells, draws, strict=True)
    ]
    if len(cohorts) > 1:
        for horizon_index, horizon in enumerate(horizons):
            every = draws[horizon_index :: len(horizons)]
            known = [
                each for each, c in zip(every, cohorts, strict=True) if c.estimable[horizon_index]
            ]
            mean = averaged(known or every)
            parts.append(_tables(mean, mean=True, horizon=horizon, landmarks=len(known)))
    names = dict.fromkeys(name for part in parts for name in part)
    return {n: pd.concat([p[n] for p in parts if n in p], ignore_index=True) for n in names}


def risk_measures(sample: Resamples, risk: np.ndarray) -> dict[str, np.ndarray]:
    """The AUC, the Brier score and the ratio of observed to expected events, in each resample."""
    truth, weight = sample.truth, sample.weight
    observed = metrics.weighted_mean(truth, weight)
    return {
        "auc": metrics.auc(truth, risk, weight),
        "brier": metrics.brier(truth, risk, weight),
        "observed_to_expected": observed / metrics.weighted_mean(risk, sample.counts),
    }


def calibration_measures(sample: Resamples, risk: np.ndarray) -> dict[str, np.ndarray]:
    """The calibration intercept and slope, in each resample."""
    line = clinical.calibration_line(sample.truth, risk, sample.cohort_weight, sample.weight)
    return dict(zip(_CALIBRATION_METRICS, line, strict=True))


def _tables(draws: Draws, *, mean: bool = False, **keys: float) -> dict[str, pd.DataFrame]:
    models = list(dict.fromkeys(model for model, _ in draws))
    measured = [(*key, *interval(values)) for key, values in draws.items()]
    paired = [
        (model, other, metric, *interval(draws[model, metric] - draws[other, metric]))
        for model, other in _pairs(models)
        for metric in _PAIRED_METRICS
        if (model, metric) in draws
    ]
    schemas = (MEAN_METRICS, MEAN_DIFFERENCES) if mean else (METRICS, DIFFERENCES)
    contents: list[Sequence[tuple[object, ...]]] = [measured, paired]
    return {
        table.name: leading_columns(table, rows, "horizon").assign(**keys)
        for table, rows in zip(schemas, contents, strict=True)
        if rows
    }


def _pairs(models: list[str]) -> list[tuple[str, str]]:
    """Each model against `last_visit`, and each comparison model against the GRU."""
    pairs = [(model, "last_visit") for model in models if model != "last_visit"]
    pairs += [(model, "gru") for model in models if model not in MAIN_MODELS]
    return [(model, other) for model, other in pairs if other in models]


def _metrics_of(model: str) -> tuple[str, ...]:
    return _COMMON_METRICS + _MAIN_MODEL_METRICS * (model in MAIN_MODELS)


def _draws(
    forecasts: Sequence[Forecasts], drawn: Sequence[np.ndarray], cell: tuple[int, int]
) -> Draws:
    """Each model's measures at one landmark and horizon."""
    number, horizon_index = cell
    cohort, risks = forecasts[number].cohort, forecasts[number].risks
    if not cohort.estimable[horizon_index]:
        unknown = np.full(drawn[number].shape[:2], np.nan)
        return {(model, metric): unknown for model in risks for metric in _metrics_of(model)}
    measure = partial(_measures, forecasts[number], horizon_index)
    return bootstrap(cohort.onsets, cohort.horizons[horizon_index], drawn[number], measure)


def _measures(
    forecasts: Forecasts, horizon_index: int, sample: Resamples
) -> Iterator[tuple[tuple[str, str], np.ndarray]]:
    for model, risks in forecasts.risks.items():
        risk = sample.of(risks[..., horizon_index])
        positive = risk >= sample.of(forecasts.thresholds[..., horizon_index])
        measures = risk_measures(sample, risk)
        measures |= clinical.classification_measures(sample.truth, positive, sample.weight)
        if "concordance" in _metrics_of(model):
            measures |= calibration_measures(sample, risk)
            measures["concordance"] = sample.concordance(risks[sample.repeat, :, horizon_index])
        yield from (((model, metric), measures[metric]) for metric in _metrics_of(model))
