"""ADNIMERGE and the ADNI tables that join it, known by their columns."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from alois.data.ledger import Ledger
from alois.data.levels import fold_levels
from alois.errors import a_few
from alois.io.tables.reading import coerce, numbers
from alois.io.visits.cells import days

IDS = ("PTID", "RID")
MONTHS = "months since baseline"
LANDMARK = 12.0
HORIZONS = (6.0, 12.0, 18.0, 24.0)
UNITS = {"cognition": 3, "csf": 6, "mri": 4, "demographics": 5}
STATIC = "demographics"
_MODALITIES = {
    "cognition": ["ADAS13", "MMSE", "RAVLT_immediate", "FAQ"],
    "csf": ["ABETA", "TAU", "PTAU"],
    "mri": ["Hippocampus", "Entorhinal"],
    STATIC: ["AGE", "PTGENDER", "PTEDUCAT", "APOE4"],
}
_COMPOSITES = ["ADNI_MEM", "ADNI_EF"]
_SIGNED = r"ADNI.(MEM|EF|LAN|VS).*|mPACC.*|RAVLT.(learning|.*forgetting).*|(Years|Month).bl"
_RESPELLED = {  # as R or a spreadsheet's user writes them
    name.replace("_", mark): name
    for name in ("DX_bl", "Years_bl", "RAVLT_immediate")
    for mark in ". "
}
_STATES = {"nl": "cn", "smc": "cn", "emci": "mci", "lmci": "mci", "ad": "dementia"}
_DAYS_A_MONTH = 365.25 / 12


def is_adnimerge(columns: Collection[str]) -> bool:
    names = {_RESPELLED.get(name, name) for name in columns}
    return all(names & set(one_of) for one_of in (IDS, ("Years_bl", "EXAMDATE"), ("DX", "DX_bl")))


def tidy(table: pd.DataFrame, label: str, ledger: Ledger) -> pd.DataFrame:
    """The table with ADNI's codes undone, `DX` in three states, and a column of months."""
    copies = {new: table[old] for old, new in _RESPELLED.items() if old in table}
    table = without_codes(table.assign(**copies), ledger)
    subject = table.get(subject_column(table))
    if subject is None:
        return table
    months = pd.Series(np.nan, table.index)
    if "Years_bl" in table:
        months = numbers(table, "Years_bl", label) * 12
    if "EXAMDATE" in table and months.isna().any():
        dated = days(table, "EXAMDATE", label, month_first=True) / _DAYS_A_MONTH
        starts = dated - months, dated.where(_visit_codes(table) == "bl"), dated
        known, coded, first = (start.groupby(subject).transform("min") for start in starts)
        months = months.fillna(dated - known.fillna(coded).fillna(first))
    table = table.assign(**{MONTHS: months})
    if "DX" in table:
        screening = _state(table["DX_bl"]).where(months == 0) if "DX_bl" in table else np.nan
        table["DX"] = _state(table["DX"]).where(table["DX"].notna(), screening)
    return table


def without_codes(table: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    """-4 and -1 mean missing, except in a score that can be negative."""
    cleaned = {}
    for name in table.columns[~table.columns.str.fullmatch(_SIGNED)]:
        values = coerce(table[name])
        coded = values.isin([-4, -1])
        if coded.any() and not (values[~coded] < 0).any():
            cleaned[name] = table[name].mask(coded)
    if cleaned:
        ledger.note(f"ADNI's codes -4 and -1 were read as missing in {a_few(sorted(cleaned))}.")
    return table.assign(**cleaned)


def subject_column(table: pd.DataFrame) -> str:
    """PTID where every row has one, since other ADNI data go by it."""
    whole = "PTID" in table and (
        "RID" not in table or table["PTID"].count() >= table["RID"].count()
    )
    return "PTID" if whole else "RID"


def modalities(columns: Collection[str], ledger: Ledger) -> dict[str, list[str]]:
    """The published modalities, as far as the table has them."""
    if absent := [name for names in _MODALITIES.values() for name in names if name not in columns]:
        ledger.note(f"The table lacks {a_few(absent, 20)}, so the forecast does without.")
    wanted = _MODALITIES | {"cognition": _MODALITIES["cognition"] + _COMPOSITES}
    found = {key: [name for name in names if name in columns] for key, names in wanted.items()}
    return {key: names for key, names in found.items() if names}


def has_visit_codes(table: pd.DataFrame) -> bool:
    return "VISCODE" in table or "VISCODE2" in table


def joined_times(
    main: pd.DataFrame,
    other: pd.DataFrame,
    subject: str,
    time: str,
    landmarks: Sequence[float],
    label: str,
) -> pd.Series:
    """The time of the visit in `main` that each row of `other` belongs to, by id and visit code.

    A test that was taken after a landmark keeps its own date, even if its visit began before.
    """
    dated = time == MONTHS and "EXAMDATE" in main and "EXAMDATE" in other

    def keyed(table: pd.DataFrame) -> pd.DataFrame:
        code = _visit_codes(table).replace({"sc": "bl", "scmri": "bl"})
        date = days(table, "EXAMDATE", label, month_first=True) if dated else np.nan
        return pd.DataFrame({"id": table[subject], "code": code, "date": date})

    visits = keyed(main).assign(time=main[time]).dropna(subset=["id", "code", "time"])
    visits = visits.sort_values("time").drop_duplicates(["id", "code"], keep="last")
    rows = keyed(other).merge(visits, how="left", on=["id", "code"], suffixes=("", "_of_visit"))
    times = rows["time"]
    if dated:
        own = times + (rows["date"] - rows["date_of_visit"]) / _DAYS_A_MONTH
        for landmark in landmarks:
            times = times.mask((times <= landmark) & (own > landmark), own)
    return times.set_axis(other.index)


def _visit_codes(table: pd.DataFrame) -> pd.Series:
    codes = pd.Series(np.nan, table.index, dtype=object)
    for name in ("VISCODE", "VISCODE2"):
        if name in table:
            codes = fold_levels(table[name]).astype(object).where(table[name].notna(), codes)
    return codes


def _state(cells: pd.Series) -> pd.Series:
    """In `MCI to Dementia`, the last word holds."""
    words = fold_levels(cells)
    last = {word: word.split()[-1] for word in words.dropna().unique()}
    return words.map({word: _STATES.get(end, end) for word, end in last.items()}).astype(object)
