"""Give the rows of tables with visits one id for each person and visit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.io.adni import visit_codes
from alois.io.adni.tables import DATES, date_column
from alois.io.ids import canonical_order, unify_ids
from alois.io.tables.id_columns import with_ids
from alois.io.tables.reading import typed
from alois.io.visits.ages import require_ageing
from alois.io.visits.cells import iso_dates, times_of, unit_of_times

_WINDOW_SHARE = 0.25  # of the usual gap between visits, so that no row is near two of them
_USUAL_DAYS = 90  # the window for dates, where nobody has two visits
_OTHER_UNIT = 6  # times as long; days, weeks, months and years but one pair differ by more
_FAR = 25  # times the follow-up of most people, between two visits of one


class Clock(NamedTuple):
    """The options that say whose each row is and when it was measured."""

    subject: str
    time: str
    window: float | None = None


@dataclass
class VisitRows:
    """A table with a row for each person and visit. `rows` has those of its rows that are used."""

    label: str
    role: str
    rows: pd.DataFrame  # subject, time, code and, once matched, sample
    unit: str  # "days" for dates, "months" for visit codes, or else ""


def visit_rows(
    frame: pd.DataFrame, clock: Clock, split: Sequence[str], label: str, role: str, ledger: Ledger
) -> VisitRows | None:
    """The person and time of each row, or None if the table has no visits."""
    subject, time, is_adni = clock.subject, clock.time, visit_codes.are_in(frame)
    if subject in visit_codes.IDS and any(name in frame for name in visit_codes.IDS):
        subject = visit_codes.subject_column(frame)
    if is_adni and time in visit_codes.COLUMNS:
        frame = frame.assign(**{time: visit_codes.visits(frame)})
    elif is_adni and time in DATES and time not in frame:
        time = date_column(frame) or time
    if subject not in frame or (time not in frame and not is_adni):
        return None
    frame = with_ids(frame, subject, label, role, ledger)
    if is_adni:  # screening and baseline are one visit, and a scan may have been run twice
        frame = visit_codes.one_row_a_visit(frame)
    unit = unit_of_times(frame[time]) if time in frame else ""
    rows = pd.DataFrame(
        {
            "subject": typed(frame[subject], as_text=True).set_axis(frame.index),
            "time": times_of(frame, time, unit, label, is_adni) if time in frame else np.nan,
            "code": visit_codes.visits(frame) if is_adni else None,
        }
    )
    require_ageing(frame, rows["subject"].rename(subject), rows["time"].rename(time), label)
    parts = [frame[name] for name in split if name in frame]
    repeats = pd.concat([rows, *parts], axis=1).duplicated() & rows["time"].notna()
    if len(differing := rows.index[repeats & ~frame.duplicated()]):
        row = differing[0]
        same = (rows["subject"] == rows["subject"][row]) & (rows["time"] == rows["time"][row])
        written = " or ".join(typed(frame[time][same], True).unique())
        raise InputError(
            f"In {label}, row {row + 1:,} is a second row of '{rows['subject'][row]}' at {time} = "
            f"{written}, and differs from the first. Keep one of them, "
            "or choose with --pick."
        )
    if repeats.any():
        ledger.note(f"In '{role}', {repeats.sum():,} rows that repeat another were read once.")
    _refuse_odd_person(rows, label)
    return VisitRows(label, role, rows[~repeats], unit)


def match_visits(tables: Sequence[VisitRows], window: float | None, ledger: Ledger) -> pd.DataFrame:
    """Name each row's sample, and return every visit: its subject, time and code, by sample.

    A row joins the visit of an earlier table that has its ADNI code, or else the nearest within the
    `window`. Any other row is a visit of its own.
    """
    spelling = unify_ids({one.role: one.rows["subject"].unique() for one in tables}, None, ledger)
    for one in tables:
        one.rows["subject"] = one.rows["subject"].map(spelling[one.role])
    timed = [one for one in tables if one.rows["time"].notna().any()]
    for one in timed[1:]:
        _refuse_other_unit(timed[0], one)
    unit = timed[0].unit if timed else ""
    if window is None and timed:
        gaps = (_gaps(one.rows).median() for one in timed)
        usual = min((gap for gap in gaps if gap > 0), default=0)
        window = _WINDOW_SHARE * usual or _USUAL_DAYS * (unit == "days")
    visits, moved = pd.DataFrame(columns=["subject", "time", "code", "sample"]), 0
    for one in [*timed, *(one for one in tables if not any(one is other for other in timed))]:
        distinct = one.rows.drop_duplicates()
        found = distinct.assign(sample=_visits_of(distinct, visits, window or 0))
        new = found["sample"].isna() & found["time"].notna()
        written = (
            iso_dates(found["time"]).str.removesuffix("T00:00:00")
            if unit == "days"
            else found["time"].map("{:.10g}".format)
        )
        found["sample"] = found["sample"].mask(new, found["subject"] + "@" + written)
        visits = pd.concat([visits, found[new]] if len(visits) else [found[new]], ignore_index=True)
        visits = visits.drop_duplicates("sample")
        moved += int(
            (
                ~new
                & (found["sample"].map(visits.set_index("sample")["time"]) - found["time"])
                .abs()
                .gt(0)
            ).sum()
        )
        one.rows = one.rows.merge(found, "left").set_axis(one.rows.index)
        ledger.drop(
            "visit", one.role, one.rows["subject"][one.rows["sample"].isna()], "has no time"
        )
    if moved:
        ledger.step("matched_visits", window=float(window or 0), dated=unit == "days")
        ledger.note(
            f"{moved:,} rows were matched to a visit of another table, by its code or within "
            f"{window:.3g}{' days' * (unit == 'days')}. --window sets how near they must be."
        )
    order = pd.Index(canonical_order(visits["subject"].unique())).get_indexer(visits["subject"])
    return visits.iloc[np.lexsort([visits["time"].astype(float), order])].set_index("sample")


def _visits_of(rows: pd.DataFrame, visits: pd.DataFrame, window: float) -> pd.Series:
    """For each row, the sample of the visit that it joins. No visit takes two rows."""
    pairs = rows.reset_index(names="row").merge(visits, on="subject", suffixes=("", "_visit"))
    distance = (pairs["time"] - pairs["time_visit"].astype(float)).abs()
    are_coded = pairs["code"].notna() & pairs["code_visit"].notna()
    same_code = are_coded & (pairs["code"] == pairs["code_visit"])
    pairs = pairs.assign(other=~same_code, distance=distance)[same_code | (distance <= window)]
    pairs = pairs.sort_values(["other", "distance", "time", "time_visit"])
    best = pairs.drop_duplicates("row").drop_duplicates("sample").set_index("row")["sample"]
    return best.reindex(rows.index).astype(object)


def _gaps(rows: pd.DataFrame) -> pd.Series:
    """The time from each visit to the person's next, by person."""
    ordered = rows.drop_duplicates(["subject", "time"]).sort_values("time").set_index("subject")
    return ordered["time"].groupby(level=0).diff().dropna()


def _refuse_odd_person(rows: pd.DataFrame, label: str) -> None:
    """In another unit, even a person's shortest gap outlasts nearly everyone's whole follow-up."""
    gaps = _gaps(rows).groupby(level=0)
    if gaps.ngroups < 10:
        return
    shortest, span = gaps.min(), gaps.sum()
    if (far := gaps.max() > _FAR * span.quantile(0.75)).any():
        own = rows["time"][rows["subject"] == far.idxmax()]
        row = (own - rows["time"].median()).abs().idxmax()
        raise InputError(
            f"In {label}, the time of '{far.idxmax()}' in row {row + 1:,} is far from all others. "
            "If it is a code for a missing time, leave the cell empty. If it is in another unit, "
            "give all times in one."
        )
    if (
        odd := (shortest > _OTHER_UNIT * shortest.median()) & (span > 3 * span.quantile(0.75))
    ).any():
        person = odd.idxmax()
        raise InputError(
            f"In {label}, the visits of '{person}' (row "
            f"{rows.index[rows['subject'] == person][-1] + 1:,}) are at least "
            f"{shortest[person]:.3g} apart, and most people's {shortest.median():.3g}. Their times "
            "seem to be in another unit. Give all times in one."
        )


def _refuse_other_unit(first: VisitRows, other: VisitRows) -> None:
    last = pd.concat(
        [one.rows.groupby("subject")["time"].agg(np.ptp) for one in (first, other)], axis=1
    )
    last = last[(last > 0).all(axis=1)]
    ratios = last.iloc[:, 1] / last.iloc[:, 0]
    are_alike = (first.unit == "days") == (other.unit == "days")
    if are_alike and not (len(ratios) and abs(np.log(ratios.median())) > np.log(_OTHER_UNIT)):
        return
    person = ratios.index[0] if len(ratios) else other.rows["subject"].iloc[0]
    row = other.rows.index[other.rows["subject"] == person][-1] + 1
    spans = " as long: {1:.4g} against {0:.4g}".format(*last.loc[person]) if are_alike else ""
    raise InputError(
        f"The times of {other.label} seem to be in another unit than those of {first.label}. "
        + (
            f"There, '{person}' (row {row:,}) is not followed{spans}. "
            if are_alike
            else "Only one holds dates. "
        )
        + "Give both in one unit."
    )
