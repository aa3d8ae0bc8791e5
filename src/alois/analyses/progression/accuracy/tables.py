"""The tables that a fit and `apply` share."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from alois.analyses.progression.accuracy.curves import curves
from alois.analyses.progression.accuracy.resampling import draw_people
from alois.analyses.progression.accuracy.scoring import Forecasts, score
from alois.analyses.progression.accuracy.subgroups import subgroups
from alois.analyses.progression.schema import SUBGROUPS
from alois.core.parallel.runner import Runner

Tables = dict[str, pd.DataFrame]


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
        return tables | by_landmark(
            (
                each.cohort.landmark,
                curves(each, groups) | {SUBGROUPS.name: subgroups(each, counts, traits)},
            )
            for each, groups, counts in zip(forecasts, risk_groups, drawn, strict=True)
        )


def by_landmark(parts: Iterable[tuple[float, Tables]]) -> Tables:
    """Each landmark's tables, one under the other."""
    by_name: dict[str, list[pd.DataFrame]] = {}
    for landmark, tables in parts:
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
