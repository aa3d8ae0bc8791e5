"""When each row of a joined ADNI table was measured, on the clock of the table of visits."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from alois.io.adni import visit_codes
from alois.io.adni.tables import date_column
from alois.io.adni.visits import DAYS_A_MONTH, MONTHS
from alois.io.visits.assembly import clock_of, origin_of
from alois.io.visits.cells import days, iso_dates
from alois.io.visits.layout import VisitLayout

_MAIN = "the table of visits"
_MAX_VISIT_DAYS = 90  # a test that comes later than this after its visit keeps its own date


def times_of_visits(
    main: pd.DataFrame,
    other: pd.DataFrame,
    layout: VisitLayout,
    landmarks: Sequence[float],
    label: str,
) -> pd.Series:
    """The time in `main` of each row of an ADNI table, by its id and visit code.

    A test that was taken after a landmark keeps its own date, even if its visit began before. So
    does one that came months after its visit, or whose visit `main` lacks.
    """

    def keyed(table: pd.DataFrame, label: str) -> pd.DataFrame:
        column = date_column(table)
        date = days(table, column, label, month_first=True) if column else np.nan
        code = visit_codes.visits(table)
        return pd.DataFrame({"id": table[layout.subject], "code": code, "date": date})

    clock = clock_of(main, layout.time, layout, _MAIN)
    has_origin = layout.origin is None or layout.origin in main
    origin = origin_of(main, clock, layout, _MAIN) if has_origin else np.nan
    visits = keyed(main, _MAIN).assign(
        cell=main[layout.time], clock=clock, origin=origin, main=~visit_codes.is_screening(main)
    )
    visits = visits.dropna(subset=["id", "clock"]).sort_values(["main", "clock", "date"])
    first = visits.dropna(subset="date").drop_duplicates("id").set_index("id")
    elapsed = visits[["clock", "date"]] - first[["clock", "date"]].reindex(visits["id"]).to_numpy()
    units_per_day = (elapsed["clock"] / elapsed["date"])[elapsed["date"] > 0].median()
    if layout.time == MONTHS:
        units_per_day = 1 / DAYS_A_MONTH
    coded = visits.dropna(subset="code").drop_duplicates(["id", "code"], keep="last")
    rows = keyed(other, label).merge(coded, how="left", on=["id", "code"], suffixes=("_own", ""))
    entry = first.reindex(rows["id"]).set_axis(rows.index)
    anchor = rows[["clock", "date"]].where(rows["date"].notna(), entry[["clock", "date"]])
    later = rows["date_own"] - anchor["date"]
    measured_time = anchor["clock"] + later * (1 if layout.unit == "days" else units_per_day)
    moved = later > np.where(rows["clock"].isna(), 0, _MAX_VISIT_DAYS)
    for landmark in landmarks:
        limit = rows["origin"] + landmark
        moved |= (later > 0) & ~(rows["clock"] > limit) & ~(measured_time <= limit)
    measured_cell = iso_dates(measured_time) if layout.unit == "days" else measured_time
    return rows["cell"].mask(moved, measured_cell).set_axis(other.index)
