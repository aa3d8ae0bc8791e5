"""What the profiles of NACC, REDCap and PLINK cannot declare as patterns."""

import csv
from functools import cache
from importlib.resources import files

import pandas as pd

from alois.core.errors import a_few
from alois.core.ledger import Ledger
from alois.core.plurals import count_text
from alois.io.tables.reading import Table, coerce

_NOT_COLLECTED = (-4, -4.4)  # in any of NACC's variables


def blank_nacc_codes(table: Table, label: str, ledger: Ledger) -> Table:
    """Set each variable's codes to missing, as NACC's dictionary gives them."""
    cleaned: dict[str, pd.Series] = {}
    categories = []
    for name, written in table.frame.items():
        codes, is_category = _nacc_variables().get(name.upper(), ((), False))
        categories += [name] * is_category
        # Lower case marks a column of the user's own, such as a z-score.
        if codes or name.isupper():
            is_code = coerce(written).isin([*codes, *_NOT_COLLECTED])
            cleaned |= {name: written.mask(is_code)} if is_code.any() else {}
    if cleaned:
        text = "NACC's codes for missing were read as such in {}."
        # In a transposed table the columns are people.
        public = text.format(count_text(len(cleaned), "column"))
        ledger.note(text.format(a_few(sorted(cleaned))), public=public)
    hints = table.hints._replace(categories=(*table.hints.categories, *categories))
    return table._replace(frame=table.frame.assign(**cleaned), hints=hints)


@cache
def _nacc_variables() -> dict[str, tuple[list[float], bool]]:
    """By variable, its codes for missing, and whether it has a code that names a group."""
    lines = (files("alois.io") / "nacc_codes.tsv").read_text().splitlines()
    rows = csv.reader((line for line in lines if not line.startswith("#")), delimiter="\t")
    return {
        name: ([float(code) for code in codes.split()], sort == "category")
        for codes, sort, names in rows
        for name in names.split()
    }


def fill_repeated_instruments(table: Table, label: str, ledger: Ledger) -> Table:
    """REDCap keeps what was asked once on a row of its own. Copy it to the repeated rows."""
    frame = table.frame
    if "redcap_repeat_instance" not in frame:
        return table
    once = frame["redcap_repeat_instance"].isna()
    keys = [frame.iloc[:, 0], frame.get("redcap_event_name", once | True)]
    facts = frame.columns[frame[~once].isna().all()]
    filled = frame.assign(**frame[facts].groupby(keys).transform("first"))
    has_repeats = (~once).groupby(keys).transform("any").eq(True)
    measured = [name for name in frame.columns[1:].difference(facts) if "redcap_" not in name]
    is_spent = once & has_repeats & frame[measured].isna().all(axis=1)
    return table._replace(frame=filled[~is_spent].reset_index(drop=True))


def mark_case_control(table: Table, label: str, ledger: Ledger) -> Table:
    """PLINK takes 0 for missing beside 1 and 2. A user's own column may mean three groups."""
    numbers = table.frame.select_dtypes("float")
    doubtful = [n for n, cells in numbers.items() if set(cells.dropna().unique()) == {0, 1, 2}]
    return table._replace(hints=table.hints._replace(doubtful_zeros=tuple(doubtful)))
