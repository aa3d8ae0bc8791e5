"""ADNI's visit codes, and labels like them. Screening and baseline are both the first visit."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from alois.core.data.levels import fold_level, fold_levels
from alois.core.data.timeline import DAYS_A_YEAR
from alois.core.ledger import Ledger

IDS = ("PTID", "RID")
COLUMNS = ("VISCODE", "VISCODE2")  # the second is the same in every phase of the study
BASELINE = "bl"
_SCREENING = ("sc", "scmri")
_OF_A_PHASE = {"v01": "sc", "v02": "scmri", "v03": "bl", "4_sc": "sc", "4_bl": "bl"}
_FIRST = r"bl|base ?line|sc|scmri|screening"
# A lone `w` or `d` is left out: `W2` is as often a wave.
_UNIT = r"y|yrs?|years?|m|mos?|mths?|months?|wks?|weeks?|days?"
_ELAPSED = (
    rf"^(?:(?P<before>{_UNIT}) ?)?(?P<count>-?\d+(?:\.\d+)?)(?(before)|[- ]?(?P<after>{_UNIT}))$"
)
_MONTHS_IN = {"y": 12, "m": 1, "w": 7 * 12 / DAYS_A_YEAR, "d": 12 / DAYS_A_YEAR}


def subject_column(table: pd.DataFrame) -> str:
    """The id column: PTID where every row has one, since other ADNI data go by it, else RID."""
    if "PTID" in table and "RID" in table:
        return "PTID" if table["PTID"].count() >= table["RID"].count() else "RID"
    return "PTID" if "PTID" in table else "RID"


def are_in(table: pd.DataFrame) -> bool:
    """Whether a table has both ADNI's ids and its visit codes."""
    return all(any(name in table for name in names) for names in (IDS, COLUMNS))


def is_column(name: str, table: pd.DataFrame) -> bool:
    """Whether `name` means this table's visit codes. VISCODE and VISCODE2 stand for each other."""
    return name in COLUMNS and are_in(table)


def of(table: pd.DataFrame) -> pd.Series:
    """Each row's visit code, in the spelling that all phases of the study share."""
    codes = pd.Series(np.nan, table.index, dtype=object)
    for name in COLUMNS:
        if name in table:
            written_codes = fold_levels(table[name]).astype(object)
            codes = written_codes.where(written_codes.notna() & (written_codes != "-4"), codes)
    return codes.map(lambda code: _OF_A_PHASE.get(code, code)).astype(object)


def are_first(cells: pd.Series) -> pd.Series:
    """A mask of the cells that name baseline or screening."""
    return _labels(cells).str.fullmatch(_FIRST)


def months(cells: pd.Series) -> pd.Series | None:
    """The months that `bl`, `m18`, `Year 2` and the like stand for, if most cells are such."""
    labels, is_first = _labels(cells), are_first(cells)
    parts = labels.str.extract(_ELAPSED)
    unit = parts["before"].where(parts["before"].notna(), parts["after"]).map(str).str[0]
    elapsed = parts["count"].astype(float) * unit.map(_MONTHS_IN)
    plain = pd.to_numeric(cells, errors="coerce")
    if not (is_first | elapsed.notna()).any():
        return None
    if cells.name in COLUMNS:
        # Elsewhere `v02` is a second visit. ADNI also has visits without a month, such as `uns1`.
        is_first |= labels.isin([code.replace("_", " ") for code in _OF_A_PHASE])
        are_most = (is_first | elapsed.notna()).sum() > cells.count() / 2
    else:
        are_most = 2 * elapsed.count() >= (cells.notna() & ~is_first & (plain != 0)).sum()
        # A bare 2 beside `Year 1` is not in months.
        are_most &= (unit == "m").any() or not plain.fillna(0).any()
    return elapsed.mask(is_first, 0).fillna(plain).rename(cells.name) if are_most else None


def _labels(cells: pd.Series) -> pd.Series:
    """Without the words that say nothing of the time, as in REDCap's `year_1_arm_1`."""
    labels = fold_levels(cells).map(str).astype(object).str.replace("_", " ")
    return labels.str.replace(r"\b(visit|follow.?up|fu|arm \d+)\b", "", regex=True).str.strip()


def is_screening(table: pd.DataFrame) -> pd.Series:
    """A mask of the rows from screening visits."""
    return of(table).isin(_SCREENING)


def visits(table: pd.DataFrame) -> pd.Series:
    """Each row's visit code, with screening counted as baseline."""
    return of(table).mask(is_screening(table), BASELINE)


def rows_of(table: pd.DataFrame, code: str) -> pd.Series:
    """A mask of the rows of one visit, under any spelling of its code."""
    written = [fold_levels(table[name]) == fold_level(code) for name in COLUMNS if name in table]
    return (visits(table) == fold_level(code)) | np.any(written, axis=0)


def one_row_each(table: pd.DataFrame, codes: Sequence[str], ledger: Ledger) -> pd.DataFrame:
    """Each person's row of the earliest of these codes that they have, baseline before screening.

    Of two rows at one visit, such as scans at two field strengths, the fuller and then the later
    run stays.
    """
    subject = subject_column(table)
    if table[subject].dropna().is_unique:
        return table
    ranked = _best_first(table, np.argmax([rows_of(table, code) for code in codes], axis=0))
    ledger.note(
        "Where a person had several of the picked rows of an ADNI table, one was kept: baseline "
        "before screening, then the fullest."
    )
    return ranked.drop_duplicates(subject).sort_index().reset_index(drop=True)


def one_row_a_visit(table: pd.DataFrame) -> pd.DataFrame:
    """The best row of each person and visit code, chosen as in `one_row_each`."""
    ranked = _best_first(table, 0)
    keys = pd.DataFrame({"subject": ranked[subject_column(ranked)], "code": visits(ranked)})
    return ranked[~keys.duplicated() | keys["code"].isna()].sort_index()


def _best_first(table: pd.DataFrame, priority: np.ndarray | int) -> pd.DataFrame:
    filled = table.select_dtypes("number").count(axis=1)
    order = pd.DataFrame(
        {
            "empty": (filled == 0) & (filled.max() > 0),
            "code": priority,
            "screening": is_screening(table),
            "gaps": -filled,
            "run": -table.get("RUNDATE", filled).map(str).rank(),
            "content": pd.util.hash_pandas_object(table, index=False),  # not the order of rows
        }
    )
    return table.loc[order.sort_values(list(order)).index]
