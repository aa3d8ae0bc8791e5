"""The numbers behind the curves of one landmark: ROC, calibration, decisions and incidence."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from alois.analyses.progression.accuracy.clinical import censoring_weights, net_benefit, status
from alois.analyses.progression.accuracy.scoring import (
    MAIN_MODELS,
    Forecasts,
    discrimination_weights,
)
from alois.analyses.progression.cohort import MIN_CASES, LandmarkCohort, cases_and_controls
from alois.analyses.progression.onsets import possible_onsets
from alois.analyses.progression.schema import (
    CALIBRATION,
    DECISION,
    INCIDENCE,
    ROC,
    SURVIVAL,
    leading_columns,
)
from alois.stats.survival import Incidence, aalen_johansen
from alois.stats.validation.metrics import mean_roc

RISK_GROUPS = np.array(["low", "middle", "high"])
_THRESHOLDS = np.arange(1, 50) / 50
_GRID_POINTS = 61  # 60 steps, so that 3, 4, 5 or 6 even ticks lie on the grid


def curves(forecasts: Forecasts, risk_group: np.ndarray) -> dict[str, pd.DataFrame]:
    """The tables `roc`, `calibration`, `decision`, `survival` and `incidence` of one landmark."""
    cohort = forecasts.cohort
    schemas = ROC, CALIBRATION, DECISION
    rows: dict[str, list[tuple[object, ...]]] = {table.name: [] for table in schemas}
    for horizon_index in np.flatnonzero(cohort.estimable).tolist():
        for name, model, points in _points(forecasts, horizon_index):
            rows[name] += [(model, cohort.horizons[horizon_index], *point) for point in points]
    tables = {table.name: leading_columns(table, rows[table.name], "landmark") for table in schemas}
    return tables | {
        SURVIVAL.name: _survival(cohort, risk_group),
        INCIDENCE.name: _incidence(forecasts),
    }


def _points(
    forecasts: Forecasts, horizon_index: int
) -> Iterator[tuple[str, str, list[tuple[float, ...]]]]:
    cohort, horizon = forecasts.cohort, forecasts.cohort.horizons[horizon_index]
    outcomes, person, share = cohort.onsets
    truth, weight = status(outcomes, horizon), censoring_weights(outcomes, horizon, share)
    balanced = discrimination_weights(cohort, horizon)

    def benefit(risks: np.ndarray) -> list[tuple[float, ...]]:
        means = np.mean([net_benefit(truth, r[person], weight, _THRESHOLDS) for r in risks], axis=0)
        return list(zip(_THRESHOLDS, means, strict=True))

    for model in (model for model in MAIN_MODELS if model in forecasts.risks):
        risks = forecasts.risks[model][..., horizon_index]
        roc = mean_roc((truth, risk[person], balanced) for risk in risks)
        yield ROC.name, model, list(roc.itertuples(index=False))
        yield CALIBRATION.name, model, list(_calibration(cohort, risks.mean(0), horizon))
        yield DECISION.name, model, benefit(risks)
    yield DECISION.name, "everyone", benefit(np.ones((1, len(cohort.people))))


def _observed(cohort: LandmarkCohort, members: np.ndarray, times: np.ndarray) -> Incidence:
    """A group's cumulative incidence, with onsets distributed at the group's hazard."""
    onsets = possible_onsets(cohort.outcomes[members], cohort.horizons)
    return aalen_johansen(onsets.outcomes, onsets.weight, times)


def _calibration(
    cohort: LandmarkCohort, risk: np.ndarray, horizon: float
) -> Iterator[tuple[float, ...]]:
    groups = np.clip(cases_and_controls(cohort.onsets, horizon)[0] // (2 * MIN_CASES), 3, 10)
    for people in np.array_split(np.argsort(risk, kind="stable"), groups):
        observed = _observed(cohort, people, np.array([horizon]))
        yield len(people), risk[people].mean(), *np.ravel(observed[:3])


def _survival(cohort: LandmarkCohort, risk_group: np.ndarray) -> pd.DataFrame:
    """Each risk group's curve, on a grid so that it shows no one's own time."""
    ends = cohort.outcomes[:, 0]
    grid, parts = np.linspace(0, min(cohort.horizons[-1], ends.max()), _GRID_POINTS), []
    for group in RISK_GROUPS[np.isin(RISK_GROUPS, risk_group)]:
        curve = _observed(cohort, risk_group == group, grid)
        rows = {
            "risk_group": group,
            "time": grid,
            "event_free": 1 - curve.incidence,
            "low": 1 - curve.high,
            "high": 1 - curve.low,
            "at_risk": (ends[risk_group == group, None] >= grid).sum(0),
            "competing": curve.competing,
        }
        parts.append(pd.DataFrame(rows).query("at_risk > 0"))
    return pd.concat(parts)


def _incidence(forecasts: Forecasts) -> pd.DataFrame:
    """The whole cohort's observed incidence, beside the default model's mean risk."""
    cohort, competing = forecasts.cohort, forecasts.competing
    outcomes, person, weight = cohort.onsets
    observed = aalen_johansen(outcomes, weight, cohort.horizons)

    def mean(risks: np.ndarray) -> np.ndarray:
        return np.average(risks.mean(0)[person], axis=0, weights=weight)

    columns = {
        "horizon": cohort.horizons,
        "observed": observed.incidence,
        "low": observed.low,
        "high": observed.high,
        "predicted": mean(forecasts.risks["default"]),
        "competing_observed": observed.competing,
        "competing_predicted": 0.0 if competing is None else mean(competing),
    }
    return pd.DataFrame(columns)[cohort.followed]
