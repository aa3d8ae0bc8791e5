"""The tables of accuracy that a fit and `apply` share, overall and by subgroup."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from alois.analyses.progression.accuracy.curves import curves
from alois.analyses.progression.accuracy.scoring import (
    Forecasts,
    Resamples,
    bootstrap,
    calibration_measures,
    draw_people,
    risk_measures,
    score,
)
from alois.analyses.progression.cohort import cases_and_controls, is_estimable
from alois.analyses.progression.onsets import Onsets, possible_onsets
from alois.analyses.progression.schema import POOLED_LEVELS, SUBGROUPS, leading_columns
from alois.core.parallel.runner import Runner
from alois.design.confounders import Confounders
from alois.design.covariates import MIN_NAMED_GROUP
from alois.stats.validation.resampling import interval

_METRICS = ("auc", "brier", "observed_to_expected", "calibration_intercept", "calibration_slope")
_MAX_GROUPS = 30  # of one column; each needs a bootstrap
Tables = dict[str, pd.DataFrame]


def subgroups(forecasts: Forecasts, drawn: np.ndarray, traits: pd.DataFrame) -> pd.DataFrame:
    """The table `subgroups`, with censoring weights from each group's own follow-up.

    Numbers are cut at the thirds of `traits`, so that every landmark has the same groups.
    """
    cohort, rows = forecasts.cohort, []
    horizon = cohort.horizons[cohort.main]
    risks = forecasts.risks["default"][..., cohort.main]
    for column, values in cohort.follow_up.traits.iloc[cohort.people].items():
        if cohort.follow_up.visits.are_ids(values.dropna().unique()):
            continue
        for group, members in _groups(values, traits[column]):
            onsets = possible_onsets(cohort.outcomes[members], cohort.horizons)
            confounders = cohort.confounders.of_rows(members)
            draws = _draws(
                onsets, confounders, horizon, risks[:, members], drawn.compress(members, axis=-1)
            )
            sizes = members.sum(), cases_and_controls(onsets, horizon)[0]
            rows += [(column, group, *sizes, name, *interval(samples)) for name, samples in draws]
    return leading_columns(SUBGROUPS, rows, "horizon").assign(horizon=horizon)


def _draws(
    onsets: Onsets, confounders: Confounders, horizon: float, risks: np.ndarray, drawn: np.ndarray
) -> Iterable[tuple[object, np.ndarray]]:
    if not is_estimable(onsets, horizon):
        return [(name, np.full((1, 2), np.nan)) for name in _METRICS]
    return bootstrap(onsets, confounders, horizon, drawn, partial(_measures, risks)).items()


def _measures(risks: np.ndarray, sample: Resamples) -> Iterable[tuple[str, np.ndarray]]:
    risk = sample.of(risks)
    return (risk_measures(sample, risk) | calibration_measures(sample, risk)).items()


def _groups(values: pd.Series, reference: pd.Series) -> Iterator[tuple[str, np.ndarray]]:
    """Numbers are cut into thirds, and rare levels are pooled."""
    if values.nunique() < 2:
        return
    if values.dtype.kind in "fi":
        low, high = (float(f"{cut:.3g}") for cut in reference.quantile([1 / 3, 2 / 3]))
        groups = {
            f"under {low:g}": values < low,
            f"{low:g} to {high:g}": values.between(low, high),
            f"over {high:g}": values > high,
        }
    else:
        sizes = values.value_counts().sort_index().nlargest(_MAX_GROUPS)
        named = sorted(sizes.index[sizes >= MIN_NAMED_GROUP])
        groups = {str(level): values == level for level in named}
        groups[POOLED_LEVELS] = values.notna() & ~values.isin(named)
    yield from ((name, members.to_numpy()) for name, members in groups.items() if members.any())


def prediction_table(
    ids: np.ndarray, risks: Mapping[str, np.ndarray], horizons: np.ndarray
) -> pd.DataFrame:
    """One row for each model, person and horizon, in that order."""
    model, person, place = np.indices((len(risks), len(ids), len(horizons))).reshape(3, -1)
    columns = {
        "subject": ids[person],
        "model": np.array(list(risks), dtype=object)[model],
        "horizon": horizons[place],
        "risk": np.ravel(list(risks.values())),
    }
    return pd.DataFrame(columns)


def accuracy_tables(
    forecasts: Sequence[Forecasts], risk_groups: Sequence[np.ndarray], seed: int, runner: Runner
) -> Tables:
    """Every table that compares forecasts with outcomes, from one set of bootstrap samples."""
    drawn = draw_people([each.cohort for each in forecasts], len(forecasts[0].thresholds), seed)
    tables = score(forecasts, drawn, runner)
    traits = forecasts[0].cohort.follow_up.traits.iloc[forecasts[0].cohort.people]
    with runner.step("Curves and subgroups"):
        parts = [
            curves(each, groups) | {SUBGROUPS.name: subgroups(each, counts, traits)}
            for each, groups, counts in zip(forecasts, risk_groups, drawn, strict=True)
        ]
    return tables | by_landmark([each.cohort.landmark for each in forecasts], parts)


def by_landmark(landmarks: Iterable[float], parts: Iterable[Tables]) -> Tables:
    """Each landmark's tables, one under the other."""
    by_name: dict[str, list[pd.DataFrame]] = {}
    for landmark, tables in zip(landmarks, parts, strict=True):
        for name, table in tables.items():
            by_name.setdefault(name, []).append(table.assign(landmark=landmark))
    return {name: stacked_rows(tables) for name, tables in by_name.items()}


def stacked_rows(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The tables one under the other. Empty ones are skipped, since they would lose the dtypes."""
    return pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)


def with_unit(tables: Tables, unit: str) -> Tables:
    """The tables, with a column `unit` in each that holds a time."""
    times = {"time", "horizon", "landmark"}
    return {
        name: table.assign(unit=unit) if times & set(table) else table
        for name, table in tables.items()
    }
