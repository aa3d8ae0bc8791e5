"""Any table with ADNI's ids: its codes for missing, its bounds and its ratings of quality."""

import re

import numpy as np
import pandas as pd

from alois.core.data.cells import as_text, date_readings, parse_numbers
from alois.core.errors import a_few
from alois.core.ledger import Ledger
from alois.core.plurals import count_text
from alois.io.adni import scans, visit_codes
from alois.io.tables.id_columns import text_columns
from alois.io.tables.reading import Table, coerce
from alois.io.visits.cells import is_text, measurements

DATES = ("EXAMDATE", "VISDATE", "SCANDATE", "DRAWDTE")  # when a measurement was taken
_CODES = (-1, -4, -5)
_SIGNED = (
    r"ADNI.(MEM|EF|LAN|VS).*|mPACC.*|RAVLT.(learning|.*forgetting).*|(Years|Month).bl|CENTILOIDS"
    r"|PHC_(MEM|EXF|LAN|VSP)"
)
_ASSAYS = {"abeta42": "ABETA42", "tau": "TAU", "ptau": "PTAU"}
_BOUNDS_NOTE = "In an ADNI table, values such as >1700 were read as their bound."
_DAYS_A_YEAR = 365.25


def tidy(table: Table, label: str, ledger: Ledger) -> Table:
    """Apply ADNI's missing codes, assay bounds and quality ratings, and derive AGE and APOE4."""
    frame = _with_bounds(_without_codes(table.frame, ledger), label, ledger)
    failed, subject = scans.failed_scans(frame), visit_codes.subject_column(frame)
    left_out = list(frame[subject][failed].dropna())
    if left_out:
        ledger.note(f"{count_text(len(left_out), 'scan')} failed ADNI's quality control.")
    frame = frame[~failed]
    partly = scans.failed_regions(frame)
    if partly.any(axis=None):
        frame = frame.assign(**frame[partly.columns].mask(partly))
        ledger.note(
            f"In {count_text(int(partly.any(axis=1).sum()), 'scan')}, the regions that failed "
            "ADNI's quality control were read as missing."
        )
    hints = table.hints._replace(
        people="rows" if visit_codes.are_in(frame) else table.hints.people,
        left_out=(*table.hints.left_out, ("row", left_out, "its scan failed quality control")),
    )
    return table._replace(frame=frame.assign(**_derived_columns(frame, subject)), hints=hints)


def without_visits_of_genotypes(table: Table, label: str, ledger: Ledger) -> Table:
    """APOERES names the visit of the blood draw, or none. A genotype holds for all of them."""
    frame = table.frame
    if "GENOTYPE" not in frame or date_column(frame):
        return table
    frame = frame.drop(columns=list(visit_codes.COLUMNS), errors="ignore")
    frame = frame.drop_duplicates(
        [visit_codes.subject_column(frame), "GENOTYPE"], ignore_index=True
    )
    return table._replace(frame=frame, hints=table.hints._replace(people="rows"))


def date_column(table: pd.DataFrame) -> str | None:
    """The column that dates each measurement, if the table has one."""
    return next((name for name in DATES if name in table), None)


def _without_codes(frame: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    """Set ADNI's codes to missing, except in a score that can be negative."""
    lacks_visit_codes, cleaned = not visit_codes.are_in(frame), {}
    lowest = frame.min(numeric_only=True)
    coded = lowest.index[lowest.isin(_CODES)].union(text_columns(frame))
    for name in coded.difference(visit_codes.IDS):
        values = coerce(frame[name])
        is_code = values.isin(_CODES)
        # In a table of the user's own, -1, 0 and 1 may be copy number.
        signed = (values[~is_code] < 0).any() or (
            lacks_visit_codes
            and values.between(-1, 2).sum() == values.count() == frame[name].count()
        )
        if is_code.any() and not signed and not re.fullmatch(_SIGNED, name):
            cleaned[name] = frame[name].mask(is_code)
    if cleaned:
        count = sum(frame[name].count() - cells.count() for name, cells in cleaned.items())
        cells_text = count_text(count, "cell")
        text = f"ADNI's codes -1, -4 and -5 were read as missing in {{}}: {cells_text}."
        # A table without visit codes may be transposed, and then its columns are people.
        public = text.format(count_text(len(cleaned), "column")) if lacks_visit_codes else None
        ledger.note(text.format(a_few(sorted(cleaned))), public=public)
    return frame.assign(**cleaned)


def _with_bounds(frame: pd.DataFrame, label: str, ledger: Ledger) -> pd.DataFrame:
    """A value past an assay's range is `>1700`, or in the Elecsys table a blank with a comment."""
    words = frame.select_dtypes(exclude="number")
    bounded = [name for name in words if words[name].astype(str).str.match("[<>]").any()]
    remarks = Ledger()
    exact = {n: measurements(frame, n, label, remarks) for n in bounded if not is_text(frame[n])}
    for text, public in zip(remarks.notes, remarks.public_notes, strict=True):
        ledger.note(text, public if visit_codes.are_in(frame) else _BOUNDS_NOTE)
    frame = frame.assign(**exact)
    if "COMMENT" not in words:
        return frame
    comments = as_text(frame["COMMENT"]).fillna("").map(str)
    for assay, name in _ASSAYS.items():
        if name in frame:
            bounds = comments.str.extract(rf"(?i)\b{assay}\s*[<>]\s*(\d+)")[0].astype(float)
            if (blank := frame[name].isna() & bounds.notna()).any():
                ledger.note(f"In '{name}', {blank.sum():,} blanks took the bound in their comment.")
                frame[name] = frame[name].mask(blank, bounds)
    return frame


def _derived_columns(frame: pd.DataFrame, subject: str) -> dict[str, pd.Series]:
    """Age at entry from PTDEMOG, and the count of e4 alleles from APOERES, as in ADNIMERGE."""
    derived = {}
    if "GENOTYPE" in frame:
        genotypes = as_text(frame["GENOTYPE"]).map(str)
        derived["APOE4"] = genotypes.str.count("4").where(genotypes.str.fullmatch("[234]/[234]"))
    blank = pd.Series(np.nan, frame.index)
    # AIBL leaves the month out: `/1941`.
    born = as_text(frame.get("PTDOB", blank)).map(str).str.extract(r"^(\d\d?)?/(\d{4})$")
    derived["PTDOBYY"] = year = (
        born[1].astype(float).fillna(parse_numbers(frame.get("PTDOBYY", blank)))
    )
    if (date := date_column(frame)) and year.notna().any():
        exam_dates = date_readings(as_text(frame[date]))[0]
        birth = year + (born[0].astype(float).fillna(6.5) - 0.5) / 12
        age = exam_dates.dt.year + exam_dates.dt.dayofyear / _DAYS_A_YEAR - birth
        derived["AGE"] = age.groupby(frame[subject]).transform("min").round(1)
    new = (name for name in derived if name not in frame and derived[name].notna().any())
    return {name: derived[name].astype(float) for name in new}
