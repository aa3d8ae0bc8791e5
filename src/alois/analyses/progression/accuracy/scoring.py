"""From risks and outcomes to measures with intervals, and their paired differences."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from alois.analyses.progression.accuracy import clinical
from alois.analyses.progression.accuracy.resampling import Draws, Sample, averaged, bootstrap
from alois.analyses.progression.cohort import LandmarkCohort
from alois.core.parallel.runner import Runner
from alois.stats.validation import metrics
from alois.stats.validation.intervals import interval

MAIN_MODELS = ("default", "last_visit", "gru")
_OF_CALLS = ("accuracy", "sensitivity", "specificity")
_OF_ALL = ("auc", "brier", *_OF_CALLS, "observed_to_expected", "ppv", "npv")
_OF_MAIN = ("concordance", "calibration_intercept", "calibration_slope")
_PAIRED = ("auc", "brier", *_OF_CALLS, "concordance")


class Forecasts(NamedTuple):
    """Those of one cohort. Each array is (repeats, people, horizons)."""

    cohort: LandmarkCohort
    risks: dict[str, np.ndarray]
    thresholds: np.ndarray
    competing: np.ndarray | None  # the default model's risk of the competing event


def score(
    forecasts: Sequence[Forecasts], drawn: Sequence[np.ndarray], runner: Runner
) -> dict[str, pd.DataFrame]:
    """Tables metrics and differences and, with several landmarks, their means where estimable."""
    cohorts = [each.cohort for each in forecasts]
    horizons = cohorts[0].horizons
    cells = list(np.ndindex(len(cohorts), len(horizons)))
    draws = runner.map("Intervals", partial(_draws, forecasts, drawn), cells)
    parts = [
        _tables(found, horizon=horizons[place], landmark=cohorts[number].landmark)
        for (number, place), found in zip(cells, draws, strict=True)
    ]
    if len(cohorts) > 1:
        for place, horizon in enumerate(horizons):
            every = draws[place :: len(horizons)]
            known = [each for each, c in zip(every, cohorts, strict=True) if c.estimable[place]]
            mean = averaged(known or every)
            parts.append(_tables(mean, "mean_", horizon=horizon, landmarks=len(known)))
    names = dict.fromkeys(name for part in parts for name in part)
    return {n: pd.concat([p[n] for p in parts if n in p], ignore_index=True) for n in names}


def risk_measures(sample: Sample, risk: np.ndarray) -> dict[str, np.ndarray]:
    truth, weight = sample.truth, sample.weight
    observed = metrics.weighted_mean(truth, weight)
    return {
        "auc": metrics.auc(truth, risk, weight),
        "brier": metrics.brier(truth, risk, weight),
        "observed_to_expected": observed / metrics.weighted_mean(risk, sample.counts),
    }


def calibration_measures(sample: Sample, risk: np.ndarray) -> dict[str, np.ndarray]:
    line = clinical.calibration_line(sample.truth, risk, sample.own_weight, sample.weight)
    return dict(zip(_OF_MAIN[1:], line, strict=True))


def _tables(draws: Draws, prefix: str = "", **keys: float) -> dict[str, pd.DataFrame]:
    models = list(dict.fromkeys(model for model, _ in draws))
    measured = [(*key, *interval(values)) for key, values in draws.items()]
    paired = [
        (model, other, metric, *interval(draws[model, metric] - draws[other, metric]))
        for model, other in _pairs(models)
        for metric in _PAIRED
        if (model, metric) in draws
    ]
    columns = ["metric", "value", "low", "high"]
    tables = {"metrics": pd.DataFrame(measured, columns=["model", *columns])}
    if paired:
        tables["differences"] = pd.DataFrame(paired, columns=["model", "reference", *columns])
    return {prefix + name: table.assign(**keys) for name, table in tables.items()}


def _pairs(models: list[str]) -> list[tuple[str, str]]:
    """Each model against the yardstick, and each rival of the GRU against the GRU."""
    pairs = [(model, "last_visit") for model in models if model != "last_visit"]
    pairs += [(model, "gru") for model in models if model not in MAIN_MODELS]
    return [(model, other) for model, other in pairs if other in models]


def _metrics_of(model: str) -> tuple[str, ...]:
    return _OF_ALL + _OF_MAIN * (model in MAIN_MODELS)


def _draws(
    forecasts: Sequence[Forecasts], drawn: Sequence[np.ndarray], cell: tuple[int, int]
) -> Draws:
    """Each model's measures at one landmark and horizon."""
    number, place = cell
    cohort, risks = forecasts[number].cohort, forecasts[number].risks
    if not cohort.estimable[place]:
        unknown = np.full(drawn[number].shape[:2], np.nan)
        return {(model, metric): unknown for model in risks for metric in _metrics_of(model)}
    measure = partial(_measures, forecasts[number], place)
    return bootstrap(cohort.onsets, cohort.horizons[place], drawn[number], measure)


def _measures(
    forecasts: Forecasts, place: int, sample: Sample
) -> Iterator[tuple[tuple[str, str], np.ndarray]]:
    for model, risks in forecasts.risks.items():
        risk = sample.of(risks[..., place])
        called = risk >= sample.of(forecasts.thresholds[..., place])
        found = risk_measures(sample, risk)
        found |= clinical.call_measures(sample.truth, called, sample.weight)
        if "concordance" in _metrics_of(model):
            found |= calibration_measures(sample, risk)
            found["concordance"] = sample.concordance(risks[sample.repeat, :, place])
        yield from (((model, metric), found[metric]) for metric in _metrics_of(model))
