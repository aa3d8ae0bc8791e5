"""From risks and outcomes to measures with intervals, paired differences and curves."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from alois.analyses.progression.cohort import FEWEST, LandmarkCohort
from alois.evaluate import metrics
from alois.evaluate.censoring import censoring_weights
from alois.evaluate.curves import mean_roc
from alois.evaluate.intervals import interval, resamples
from alois.runtime.runner import Runner
from alois.stats.survival import kaplan_meier

ROUNDS = 2000
METRICS = ("auc", "brier", "accuracy", "sensitivity", "specificity", "observed_to_expected")
RISK_GROUPS = np.array(["low", "middle", "high"])
_DRAWN = ("default", "last_visit", "gru")
_ROUNDS_AT_ONCE = 100


class Forecasts(NamedTuple):
    """Each array is (repeats, people, horizons)."""

    risks: dict[str, np.ndarray]
    thresholds: np.ndarray


def score(
    cohort: LandmarkCohort, forecasts: Forecasts, seed: int, runner: Runner
) -> dict[str, pd.DataFrame]:
    """Tables metrics, differences, roc and calibration."""
    counts = resamples(
        len(cohort.people), repeats=len(forecasts.thresholds), rounds=ROUNDS, seed=seed
    )
    work = partial(_draws, cohort, forecasts, counts)
    by_horizon = runner.map("Intervals", work, range(len(cohort.horizons)))
    measured, paired = [], []
    for horizon, draws in zip(cohort.horizons, by_horizon, strict=True):
        measured += [(*key, *interval(values), horizon) for key, values in draws.items()]
        paired += [
            (model, other, metric, *interval(draws[model, metric] - draws[other, metric]), horizon)
            for model, other in _pairs(list(forecasts.risks))
            for metric in METRICS[:-1]
        ]
    columns = ["metric", "value", "low", "high", "horizon"]
    return {
        "metrics": pd.DataFrame(measured, columns=["model", *columns]),
        "differences": pd.DataFrame(paired, columns=["model", "reference", *columns]),
        "roc": pd.DataFrame(
            _roc_rows(cohort, forecasts),
            columns=["model", "horizon", "false_positive_rate", "true_positive_rate"],
        ),
        "calibration": pd.DataFrame(
            _calibration_rows(cohort, forecasts),
            columns=["model", "horizon", "people", "predicted", "observed", "low", "high"],
        ),
    }


def survival(outcomes: np.ndarray, risk_group: np.ndarray, until: float) -> pd.DataFrame:
    """Each risk group's curve, on a grid so that it shows no one's own time."""
    grid, parts = np.linspace(0, min(until, outcomes[:, 0].max()), 61), []
    for group in RISK_GROUPS[np.isin(RISK_GROUPS, risk_group)]:
        members = outcomes[risk_group == group]
        rows = pd.DataFrame(kaplan_meier(members).at(grid)._asdict())
        at_risk = (members[:, :1] >= grid).sum(0)
        parts.append(rows.assign(time=grid, at_risk=at_risk, risk_group=group)[at_risk > 0])
    return pd.concat(parts)[["risk_group", "time", "event_free", "low", "high", "at_risk"]]


def _pairs(models: list[str]) -> list[tuple[str, str]]:
    """Each model against the yardstick, and each rival of the GRU against the GRU."""
    pairs = [(model, "last_visit") for model in models if model != "last_visit"]
    pairs += [(model, "gru") for model in models if model not in _DRAWN]
    return [(model, other) for model, other in pairs if other in models]


def _draws(
    cohort: LandmarkCohort, forecasts: Forecasts, counts: np.ndarray, place: int
) -> dict[tuple[str, str], np.ndarray]:
    """Each model's measures at one horizon: (repeats, 1 + resamples)."""
    if not cohort.estimable[place]:
        return {(m, metric): np.full((1, 2), np.nan) for m in forecasts.risks for metric in METRICS}
    known = ~np.isnan(cohort.statuses[:, place])
    truth, found = cohort.statuses[known, place], defaultdict(list)
    for repeat, drawn in enumerate(counts):
        for block in np.array_split(drawn, -(-len(drawn) // _ROUNDS_AT_ONCE)):
            weight = censoring_weights(cohort.outcomes, cohort.horizons[place], block)
            weight = weight.compress(known, axis=1)  # unlike indexing, it keeps rows contiguous
            for model, risks in forecasts.risks.items():
                risk = risks[repeat, known, place]
                called = risk >= forecasts.thresholds[repeat, known, place]
                values = _measures(truth, risk, called, weight)
                for metric, value in zip(METRICS, values, strict=True):
                    found[model, metric].append(value)
    return {key: np.concatenate(parts).reshape(len(counts), -1) for key, parts in found.items()}


def _measures(
    truth: np.ndarray, risk: np.ndarray, called: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, ...]:
    return (
        metrics.auc(truth, risk, weight),
        metrics.brier(truth, risk, weight),
        metrics.accuracy(truth, called, weight),
        metrics.sensitivity(truth, called, weight),
        metrics.specificity(truth, called, weight),
        metrics.weighted_mean(truth, weight) / metrics.weighted_mean(risk, weight),
    )


def _drawn(cohort: LandmarkCohort, forecasts: Forecasts) -> Iterator[tuple[str, int, np.ndarray]]:
    for place in np.flatnonzero(cohort.estimable).tolist():
        for model in (model for model in _DRAWN if model in forecasts.risks):
            yield model, place, forecasts.risks[model][..., place]


def _roc_rows(cohort: LandmarkCohort, forecasts: Forecasts) -> Iterator[tuple[object, ...]]:
    for model, place, risks in _drawn(cohort, forecasts):
        horizon = cohort.horizons[place]
        weight = censoring_weights(cohort.outcomes, horizon)
        curve = mean_roc((cohort.statuses[:, place], risk, weight) for risk in risks)
        yield from ((model, horizon, *point) for point in curve.to_numpy())


def _calibration_rows(cohort: LandmarkCohort, forecasts: Forecasts) -> Iterator[tuple[object, ...]]:
    """Kaplan-Meier within a group is its event rate under the group's own censoring weights."""
    for model, place, risks in _drawn(cohort, forecasts):
        horizon, risk = cohort.horizons[place], risks.mean(0)
        groups = np.clip((cohort.statuses[:, place] == 1).sum() // (2 * FEWEST), 3, 10)
        for people in np.array_split(np.argsort(risk, kind="stable"), groups):
            step = kaplan_meier(cohort.outcomes[people]).at(horizon)
            observed = 1 - step.event_free, 1 - step.high, 1 - step.low
            yield model, horizon, len(people), risk[people].mean(), *observed
