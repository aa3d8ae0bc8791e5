"""Measures of every model with their bootstrap intervals, and their paired differences."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from alois.analyses.progression.accuracy import clinical
from alois.analyses.progression.accuracy.clinical import censoring_weights, concordance, status
from alois.analyses.progression.cohort import LandmarkCohort, everyone_in
from alois.analyses.progression.onsets import Onsets
from alois.analyses.progression.schema import (
    DIFFERENCES,
    MEAN_DIFFERENCES,
    MEAN_METRICS,
    METRICS,
    leading_columns,
)
from alois.core.parallel.runner import Runner
from alois.design.confounders import Confounders
from alois.stats.validation import metrics
from alois.stats.validation.resampling import interval, resamples

BOOTSTRAP_SAMPLES = 2000
_CELLS_AT_ONCE = 200_000  # weights in one block of resamples, which bounds memory
Draws = dict[tuple[str, ...], np.ndarray]  # each is (repeats, 1 + resamples)
MAIN_MODELS = ("default", "last_visit", "gru")
_THRESHOLD_METRICS = ("accuracy", "sensitivity", "specificity")
_COMMON_METRICS = ("auc", "brier", *_THRESHOLD_METRICS, "observed_to_expected", "ppv", "npv")
_CALIBRATION_METRICS = ("calibration_intercept", "calibration_slope")
_MAIN_MODEL_METRICS = ("concordance", *_CALIBRATION_METRICS)
_PAIRED_METRICS = ("auc", "brier", *_THRESHOLD_METRICS, "concordance")


class Resamples(NamedTuple):
    """Some resamples of a cohort, scored at one horizon. Weights are (resamples, rows).

    A row is a person as a case or as a control: one whose onset may lie on either side of the
    horizon is both, in part. Only concordance needs a row for each possible onset.
    """

    person: np.ndarray
    truth: np.ndarray
    counts: np.ndarray
    weight: np.ndarray  # the counts, weighted for censoring
    balanced: np.ndarray  # `weight` times the overlap weights, for measures of discrimination
    cohort_weight: np.ndarray  # that of the cohort itself
    repeat: int
    concordance: Callable[[np.ndarray], np.ndarray]  # of each person's risk

    def of(self, values: np.ndarray) -> np.ndarray:
        """From (repeats, people) to this repeat's rows."""
        return values[self.repeat, self.person]


def draw_people(cohorts: Sequence[LandmarkCohort], repeats: int, seed: int) -> list[np.ndarray]:
    """For each cohort, how often its members are drawn: (repeats, 1 + resamples, people)."""
    cluster_of = cohorts[0].follow_up.cluster_of
    units = np.unique(cluster_of(everyone_in(cohorts)))
    counts = resamples(len(units), repeats=repeats, rounds=BOOTSTRAP_SAMPLES, seed=seed)
    return [counts.take(np.searchsorted(units, cluster_of(c.people)), axis=-1) for c in cohorts]


def bootstrap(
    onsets: Onsets,
    confounders: Confounders,
    horizon: float,
    drawn: np.ndarray,
    measure: Callable[[Resamples], Iterable[tuple[Any, np.ndarray]]],
    strata: np.ndarray | None = None,
) -> Draws:
    """The bootstrap distribution of each named statistic that `measure` yields.

    `confounders` and `strata` go by person. The concordance compares people within `strata`.
    """
    is_case, by_name = status(onsets.outcomes, horizon) == 1, defaultdict(list)
    rows, place = np.unique(2 * onsets.person + is_case, return_inverse=True)
    person, truth = rows // 2, rows % 2.0
    shares = np.bincount(place, onsets.weight)
    cohort_weight = np.bincount(place, censoring_weights(onsets.outcomes, horizon, onsets.weight))
    overlap = _overlap_weights(confounders.of_rows(person), truth, cohort_weight)
    merging = csr_array((np.ones(len(place)), (place, np.arange(len(place)))))
    blocks = min(drawn.shape[1], drawn.shape[1] * len(place) // _CELLS_AT_ONCE + 1)
    for repeat, rounds in enumerate(drawn):
        for block in np.array_split(rounds, blocks):
            counts = block.take(onsets.person, axis=1) * onsets.weight
            weight = censoring_weights(onsets.outcomes, horizon, counts)
            merged = block.take(person, axis=1) * shares, (merging @ weight.T).T.copy()
            ordered = partial(_concordance, onsets, strata, horizon, counts, weight)
            sample = Resamples(
                person, truth, *merged, merged[1] * overlap, cohort_weight, repeat, ordered
            )
            for name, values in measure(sample):
                by_name[name].append(values)
    return {name: np.concatenate(parts).reshape(len(drawn), -1) for name, parts in by_name.items()}


def _overlap_weights(confounders: Confounders, truth: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """They balance the cases and controls as these are weighted for censoring.

    So they also hold where the length of follow-up differs between batches.
    """
    known, overlap = weight > 0, np.ones(len(truth))
    overlap[known] = confounders.of_rows(known).test_weights(truth[known], weight[known])
    return overlap


def _concordance(
    onsets: Onsets,
    strata: np.ndarray | None,
    horizon: float,
    counts: np.ndarray,
    weight: np.ndarray,
    risk: np.ndarray,
) -> np.ndarray:
    of_rows = None if strata is None else strata[onsets.person]
    return concordance(onsets.outcomes, risk[onsets.person], horizon, counts, weight, of_rows)


def discrimination_weights(cohort: LandmarkCohort, horizon: float) -> np.ndarray:
    """The weight of each of the cohort's possible onsets, as in `Resamples.balanced`."""
    outcomes, person, share = cohort.onsets
    weight, is_case = censoring_weights(outcomes, horizon, share), status(outcomes, horizon) == 1
    return weight * _overlap_weights(cohort.confounders.of_rows(person), is_case, weight)


def averaged(draws: Sequence[Draws]) -> Draws:
    """The mean over landmarks, within each resample."""
    return {name: np.mean([each[name] for each in draws], axis=0) for name in draws[0]}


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
        "auc": metrics.auc(truth, risk, sample.balanced),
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
    batch, horizon = cohort.design.batch, cohort.horizons[horizon_index]
    strata = None if batch is None else pd.factorize(batch)[0]
    return bootstrap(cohort.onsets, cohort.confounders, horizon, drawn[number], measure, strata)


def _measures(
    forecasts: Forecasts, horizon_index: int, sample: Resamples
) -> Iterator[tuple[tuple[str, str], np.ndarray]]:
    for model, risks in forecasts.risks.items():
        risk = sample.of(risks[..., horizon_index])
        positive = risk >= sample.of(forecasts.thresholds[..., horizon_index])
        measures = risk_measures(sample, risk)
        measures |= clinical.classification_measures(sample.truth, positive, sample.balanced)
        if "concordance" in _metrics_of(model):
            measures |= calibration_measures(sample, risk)
            measures["concordance"] = sample.concordance(risks[sample.repeat, :, horizon_index])
        yield from (((model, metric), measures[metric]) for metric in _metrics_of(model))
