"""The rows of a result's tables that the page shows, with their times in words."""

from collections.abc import Iterable

import pandas as pd

from alois.core.data.visits import UNNAMED_UNIT
from alois.core.result import ResultData
from alois.report.wording import list_text


def time_text(result: ResultData, time: float) -> str:
    unit = result.summary["unit"]
    return f"{time:g} {unit.removesuffix('s') if time == 1 else unit}"


def times_text(result: ResultData, noun: str, times: Iterable[float]) -> str:
    """`horizons 1 and 3 years`."""
    *others, last = times
    listed = list_text([*(f"{time:g}" for time in others), time_text(result, last)])
    return f"{noun}{'s' * bool(others)} {listed}"


def landmarks_text(result: ResultData) -> str:
    noun, _, times = times_text(result, "landmark", result.summary["landmarks"]).partition(" ")
    return f"the {noun} at {times}"


def axis_unit(result: ResultData) -> str:
    unit: str = result.summary["unit"]
    return "Time units" if unit == UNNAMED_UNIT else unit.capitalize()


def has_several_landmarks(result: ResultData) -> bool:
    return len(result.summary["landmarks"]) > 1


def in_words(result: ResultData, table: pd.DataFrame) -> pd.DataFrame:
    times = [name for name in ("landmark", "horizon") if name in table]
    return table.assign(**{name: [time_text(result, t) for t in table[name]] for name in times})


def at_main_horizon(result: ResultData, table: pd.DataFrame) -> pd.DataFrame:
    return table[table["horizon"] == result.summary["main_horizon"]]


def at_first_landmark(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["landmark"] == table["landmark"].min()]


def overall(result: ResultData, name: str) -> pd.DataFrame:
    """Metrics or differences by horizon: the mean over landmarks, if several were scored."""
    return result.tables.get(f"mean_{name}", result.tables[name])


def by_horizon(result: ResultData, table: pd.DataFrame) -> pd.DataFrame:
    table = in_words(result, table)
    return table.assign(title=[f"Horizon {time}" for time in table["horizon"]])


def panelled(result: ResultData, name: str) -> tuple[pd.DataFrame, str]:
    """With a `title` for each horizon or else for each landmark, and what the caption must add."""
    table = result.tables[name]
    if not has_several_landmarks(result):
        return by_horizon(result, table), ""
    main = at_main_horizon(result, table)
    rows = in_words(result, main if len(main) else table.query("horizon == horizon.max()"))
    titled = rows.assign(title="Landmark " + rows["landmark"])
    return titled, f" The horizon is {rows['horizon'].iloc[0]}."
