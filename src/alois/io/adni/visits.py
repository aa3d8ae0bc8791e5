"""ADNI's visits: ADNIMERGE or DXSUM, and the tables that join them, known by their columns."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from alois.core.data.levels import fold_levels
from alois.core.errors import a_few
from alois.core.ledger import Ledger
from alois.io.adni import visit_codes
from alois.io.adni.tables import date_column
from alois.io.adni.visit_codes import IDS, subject_column
from alois.io.tables.reading import coerce, numbers
from alois.io.visits.cells import days

MONTHS = "months since baseline"
LANDMARK = 12.0  # months after baseline, as are the horizons
HORIZONS = (6.0, 12.0, 18.0, 24.0)
UNITS = {"cognition": 3, "csf": 6, "mri": 4, "demographics": 5}
STATIC = "demographics"
DAYS_A_MONTH = 365.25 / 12
_MODALITIES = {
    "cognition": ["ADAS13", "MMSE", "RAVLT_immediate", "FAQ"],
    "csf": ["ABETA", "TAU", "PTAU"],
    "mri": ["Hippocampus", "Entorhinal"],
    STATIC: ["AGE", "PTGENDER", "PTEDUCAT", "APOE4"],
}
_IF_JOINED = {
    "cognition": ["ADNI_MEM", "ADNI_EF"],
    "plasma": ["pT217_F", "AB42_AB40_F", "NfL_Q", "GFAP_Q"],
}
_RESPELLED = {  # as R or a spreadsheet's user writes them
    name.replace("_", mark): name
    for name in ("DX_bl", "Years_bl", "RAVLT_immediate")
    for mark in ". "
}
_SUMS = {  # ADNIMERGE's columns, from those of today's tables
    "MMSE": ["MMSCORE"],
    "ADAS13": ["TOTAL13"],
    "FAQ": ["FAQTOTAL"],
    "RAVLT_immediate": [f"AVTOT{trial}" for trial in range(1, 6)],
    "Hippocampus": ["ST29SV", "ST88SV"],
    "Entorhinal": ["ST24CV", "ST83CV"],
    "Ventricles": ["ST30SV", "ST37SV", "ST89SV", "ST96SV"],
    "ICV": ["ST10CV"],
}
_ELECSYS_LIMIT = 1700  # of ABETA42. ADNIMERGE stops there, and the newer table extrapolates.
_STATES = {"nl": "cn", "smc": "cn", "emci": "mci", "lmci": "mci", "ad": "dementia"}
_DIAGNOSES = {"1": "cn", "2": "mci", "3": "dementia"}
_SEXES = {"1": "Male", "2": "Female"}


def is_adni(columns: Collection[str]) -> bool:
    """Whether these are the columns of ADNIMERGE or of DXSUM."""
    names = {_RESPELLED.get(name, name) for name in columns}
    needed = IDS, ("Years_bl", "EXAMDATE"), ("DX", "DX_bl", "DIAGNOSIS")
    return all(names & set(one_of) for one_of in needed)


def tidy(table: pd.DataFrame, label: str) -> pd.DataFrame:
    """The table under ADNIMERGE's names, with a column of months."""
    table = with_merged_names(table)
    subject = table.get(subject_column(table))
    if subject is None:
        return table
    months = pd.Series(np.nan, table.index)
    if "Years_bl" in table:
        months = numbers(table, "Years_bl", label) * 12
    if (date := date_column(table)) and months.isna().any():
        dated = days(table, date, label, month_first=True) / DAYS_A_MONTH
        baseline = visit_codes.of(table) == visit_codes.BASELINE
        starts = dated - months, dated.where(baseline), dated
        known, coded, first = (start.groupby(subject).transform("min") for start in starts)
        months = months.fillna(dated - known.fillna(coded).fillna(first))
        screening = visit_codes.is_screening(table) & (months < 0)
        months = months.mask(screening, 0)
        if "DX" in table:  # the diagnosis at baseline holds
            stated = (baseline & table["DX"].notna()).groupby(subject).transform("any")
            table["DX"] = table["DX"].mask(screening & stated.eq(True))
    table = table.assign(**{MONTHS: months})
    if "DX" in table and "DX_bl" in table:
        at_baseline = _state(table["DX_bl"]).where(months == 0)
        table["DX"] = table["DX"].where(table["DX"].notna(), at_baseline)
    return table


def with_merged_names(table: pd.DataFrame) -> pd.DataFrame:
    """Add ADNIMERGE's columns, so that old and new tables fill each other's gaps."""
    added = {new: table[old] for old, new in _RESPELLED.items() if old in table}
    for name, parts in _SUMS.items():
        if name not in table and all(part in table for part in parts):
            added[name] = sum(coerce(table[part]) for part in parts)
    if "ABETA" not in table and {"ABETA42", "TAU", "PTAU"} <= set(table):
        added["ABETA"] = coerce(table["ABETA42"]).clip(upper=_ELECSYS_LIMIT)
    if "DX" in table:
        added["DX"] = _state(table["DX"])
    elif "DIAGNOSIS" in table:
        added["DX"] = _renamed(_state(table["DIAGNOSIS"]), _DIAGNOSES)
    if "PTGENDER" in table and "PTDOBYY" in table:
        added["PTGENDER"] = _renamed(table["PTGENDER"], _SEXES)
    return table.assign(**added)


def modalities(columns: Collection[str], ledger: Ledger) -> dict[str, list[str]]:
    """The published modalities, as far as the table has them."""
    if absent := [name for names in _MODALITIES.values() for name in names if name not in columns]:
        ledger.note(f"The table lacks {a_few(absent, 20)}, so the forecast does without.")
    wanted = {k: _MODALITIES.get(k, []) + _IF_JOINED.get(k, []) for k in _MODALITIES | _IF_JOINED}
    available = {key: [name for name in names if name in columns] for key, names in wanted.items()}
    return {key: names for key, names in available.items() if names}


def _renamed(cells: pd.Series, names: dict[str, str]) -> pd.Series:
    named = fold_levels(cells).map(names).astype(object)
    return named.where(named.notna(), cells.astype(object))


def _state(cells: pd.Series) -> pd.Series:
    """In `MCI to Dementia`, the last word holds."""
    words = fold_levels(cells)
    last = {word: word.split()[-1] for word in words.dropna().unique()}
    return words.map({word: _STATES.get(end, end) for word, end in last.items()}).astype(object)
