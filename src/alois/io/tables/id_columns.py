"""Which columns of a table could hold the ids of its rows."""

import re
from collections.abc import Container, Iterable

import pandas as pd

from alois.core.data.headings import id_priority, names_ids
from alois.core.ledger import Ledger
from alois.core.options import Source
from alois.io.tables.reading import Table, coerce, is_unnamed, open_table, typed


class _IdsAnd:
    def __init__(self, names: Container[str]) -> None:
        self.names = names

    def __contains__(self, name: object) -> bool:
        return name in self.names or names_ids(str(name))


def open_keyed(source: Source, ledger: Ledger, text: Container[str], sheet: str | None) -> Table:
    """Read a table with every column that may hold ids as text, and without row numbers."""
    is_frame = isinstance(source, pd.DataFrame | pd.Series)
    if is_frame and not any(source.index.names) and source.index.dtype.kind in "iu":
        source = pd.DataFrame(source)
        if not _first_column_is_ids(source):
            source = source.set_axis(source.index.astype(str))
    table = open_table(source, ledger, _IdsAnd(text), first_is_text=True, sheet=sheet)
    if _starts_with_row_numbers(table.frame):
        del table.frame[table.frame.columns[0]]
    return table


def id_columns(frame: pd.DataFrame, chosen: Iterable[str] = ()) -> list[str]:
    """The columns that may hold ids, the likeliest first."""
    if named := [name for name in chosen if name in frame.columns]:
        return named[:1]
    first = frame.columns[0]
    texts = [name for name in text_columns(frame) if frame[name].notna().any()]
    declared = [name for name in texts if names_ids(name) and name != "FID"]
    declared.sort(key=id_priority)
    words = [name for name in texts[:50] if coerce(frame[name].dropna()[:200]).isna().any()]
    leading = [] if first not in texts or _holds_fractions(frame[first]) else [first]
    if first == "RID" and "PTID" in declared and frame["PTID"].notna().all():
        leading = []  # ADNI's other data go by PTID
    elif declared and first not in declared:
        counts = first not in words and not is_unnamed(first) and frame[declared[0]].is_unique
        leading = [] if counts or not frame[first].is_unique else leading
    return list(dict.fromkeys([*leading, *declared, *words]))


def text_columns(frame: pd.DataFrame) -> list[str]:
    """The names of the columns that hold text."""
    return list(frame.columns[(frame.dtypes == "object").to_numpy()])


def _holds_fractions(cells: pd.Series) -> bool:
    values = coerce(cells.dropna())
    return bool(values.notna().all() and (values % 1 != 0).mean() > 0.5)


def _first_column_is_ids(frame: pd.DataFrame) -> bool:
    """As in a frame fresh from `read_csv`, whose index only counts the rows."""
    if not frame.shape[1] or not frame.index.equals(pd.RangeIndex(len(frame))):
        return False
    first = frame.iloc[:, 0]
    return isinstance(first.name, str) and first.dtype.kind in "iuO" and first.is_unique


def _starts_with_row_numbers(frame: pd.DataFrame) -> bool:
    """R and pandas write them by default. Joining on them would pair strangers."""
    first = frame.columns[0]
    if not (is_unnamed(first) or first in ("X", "...1", "index")) or frame.shape[1] < 3:
        return False
    cells = list(typed(frame[first], as_text=True))
    if not all(isinstance(cell, str) and re.fullmatch("0|[1-9][0-9]*", cell) for cell in cells):
        return False
    others = text_columns(frame)[1:]
    has_ids = any(map(names_ids, others)) or any(frame[name].is_unique for name in others[:1])
    # Rows that were filtered or sorted keep their old numbers, so only the start is telling.
    return has_ids and any(len(cell) == 1 for cell in cells)
