"""The rows of a result's tables that the page shows, with their times in words."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from alois.analyses.progression.schema import MEAN_DIFFERENCES, MEAN_METRICS, METRICS
from alois.core.data.visits import UNNAMED_UNIT
from alois.core.schema import TableSchema
from alois.report.privacy import PublicResult
from alois.report.style import shorten
from alois.report.wording import list_text


def time_text(result: PublicResult, time: float) -> str:
    """A time with its unit, such as `3 years`."""
    unit = result.summary["unit"]
    return f"{time:g} {unit.removesuffix('s') if time == 1 else unit}"


def times_text(result: PublicResult, noun: str, times: Iterable[float]) -> str:
    """Times after their noun, such as `horizons 1 and 3 years`."""
    *others, last = times
    listed = list_text([*(f"{time:g}" for time in others), time_text(result, last)])
    return f"{noun}{'s' * bool(others)} {listed}"


def landmarks_text(result: PublicResult) -> str:
    """The landmarks in words, such as `the landmarks at 2 and 4 years`."""
    noun, _, times = times_text(result, "landmark", result.summary["landmarks"]).partition(" ")
    return f"the {noun} at {times}"


def axis_unit(result: PublicResult) -> str:
    """The unit of time, as the label of an axis begins."""
    unit: str = result.summary["unit"]
    return "Time units" if unit == UNNAMED_UNIT else unit.capitalize()


def has_several_landmarks(result: PublicResult) -> bool:
    """Whether the model was fitted for more than one landmark."""
    return len(result.summary["landmarks"]) > 1


def in_words(result: PublicResult, table: pd.DataFrame) -> pd.DataFrame:
    """The table with its landmarks and horizons as text."""
    times = [name for name in ("landmark", "horizon") if name in table]
    return table.assign(**{name: [time_text(result, t) for t in table[name]] for name in times})


def at_main_horizon(result: PublicResult, table: pd.DataFrame) -> pd.DataFrame:
    """The rows of the main horizon."""
    return table[table["horizon"] == result.summary["main_horizon"]]


def at_first_landmark(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of the earliest landmark."""
    return table[table["landmark"] == table["landmark"].min()]


def overall(result: PublicResult, table: TableSchema) -> pd.DataFrame:
    """Metrics or differences by horizon: the mean over landmarks, if several were scored."""
    mean = MEAN_METRICS if table is METRICS else MEAN_DIFFERENCES
    return result[mean if mean in result else table]


def by_horizon(result: PublicResult, table: pd.DataFrame) -> pd.DataFrame:
    """The table with its times as text, and a `title` for each horizon's panel."""
    table = in_words(result, table)
    return table.assign(title=[f"Horizon {time}" for time in table["horizon"]])


def panelled(result: PublicResult, schema: TableSchema) -> tuple[pd.DataFrame, str]:
    """The rows to draw, with a `title` for each panel, and what the caption must add."""
    table = result[schema]
    if not has_several_landmarks(result):
        return by_horizon(result, table), ""
    main = at_main_horizon(result, table)
    rows = in_words(result, main if len(main) else table.query("horizon == horizon.max()"))
    titled = rows.assign(title="Landmark " + rows["landmark"])
    return titled, f" The horizon is {rows['horizon'].iloc[0]}."


def riskier_values(row: Any) -> str:
    """An input of the table `importance` with its direction, such as "lower MMSE"."""
    side = getattr(row, "riskier", "")  # earlier formats have none
    if side in ("", "higher", "lower", "extreme"):
        return f"{side} {shorten(row.name, 30)}".strip()
    return f"{shorten(row.name, 30)} ({shorten(side, 24)})"
