"""The columns that could identify a table's rows, also where a person has a row for each region."""

import re
from collections.abc import Collection, Container, Iterable, Sequence
from functools import cache

import pandas as pd

from alois.core.data.headings import (
    id_priority,
    mentions_time,
    names_features,
    names_ids,
    names_people,
    names_run,
    shape_of,
    words_of,
)
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.core.options import Source
from alois.io.ids import Roster
from alois.io.tables.reading import Table, coerce, is_unnamed, open_table, typed

MAX_PARTS = 100  # a column with more values holds no regions or visits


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
    table = open_table(source, ledger, _IdsAnd(text), first_is_text=True, sheet=sheet, stacked=True)
    if _starts_with_row_numbers(table.frame):
        del table.frame[table.frame.columns[0]]
    return table


def id_columns(
    frame: pd.DataFrame, chosen: Iterable[str] = (), known: str | None = None
) -> list[str]:
    """The columns that may hold ids, the likeliest first. A profile may have `known` one."""
    if named := [name for name in chosen if name in frame.columns]:
        return named[:1]
    first = frame.columns[0]
    texts = [name for name in text_columns(frame) if frame[name].notna().any()]
    declared = [name for name in texts if names_ids(name) and name != "FID"]
    declared.sort(key=id_priority)
    words = [name for name in texts[:50] if coerce(frame[name].dropna()[:200]).isna().any()]
    leading = [] if first not in texts or holds_fractions(frame[first]) else [first]
    if (words and first not in words and _is_one_of_a_series(frame.columns)) or (
        declared and names_run(first)
    ):
        leading = []
    elif first == "RID" and "PTID" in declared and frame["PTID"].notna().all():
        leading = []  # ADNI's other data go by PTID
    elif declared and first not in declared:
        counts = first not in words and not is_unnamed(first) and frame[declared[0]].is_unique
        leading = [] if counts or not frame[first].is_unique else leading
    words = [name for name in words if not (declared and names_run(name))]
    return list(dict.fromkeys([*frame.columns.intersection([known]), *leading, *declared, *words]))


def with_shared_ids(frame: pd.DataFrame, headings: Collection[str]) -> str | None:
    """Make text of a column of distinct integers that holds another table's ids, and name it."""
    for name in frame.columns.intersection(list(headings)):
        cells = frame[name]
        if cells.dtype.kind == "f" and cells.is_unique and not (cells % 1).any():
            frame[name] = typed(cells, as_text=True).set_axis(frame.index)
            return str(name)
    return None


def without_rivals(tables: Sequence[tuple[pd.DataFrame, list[str], str]]) -> list[list[str]]:
    """Of each frame's candidates, those left once the headings have decided between rivals.

    Two columns are rivals if both match another table's ids but pair the rows differently, as a
    run order does beside people who are numbered from 1.
    """

    @cache
    def roster(table: int, name: str) -> Roster:
        return Roster(tables[table][0][name].dropna())

    kept = []
    for n, (frame, candidates, label) in enumerate(tables):
        own = [c for c in candidates[:12] if frame[c].dropna().is_unique and not names_features(c)]
        others = [(m, c) for m, table in enumerate(tables) if m != n for c in table[1][:12]]
        rivals: list[str] = []
        matched = []
        for m, theirs in others if len(own) > 1 else ():
            shared = {c: roster(n, c).shared(roster(m, theirs)) for c in own}
            size = len(roster(m, theirs).names)
            is_key = size > len(tables[m][0]) / 2 or names_people(theirs)
            found = [c for c in own if is_key and shared[c] > min(size, len(frame)) / 2]
            matched += [theirs] * bool(found)
            if len(found) > 1 and not _pair_alike(frame[found], tables[m][0]):
                rivals = [c for c in own if c in (*rivals, *found)]
        ranks = {
            c: (
                sum(words_of(c) == words_of(theirs) for theirs in matched),
                names_people(c) and any(map(names_people, matched)),
            )
            for c in rivals
        }
        best = [c for c in rivals if ranks[c] == max(ranks.values())]
        # A bare `ID` may be a run order in this table, whatever it is in the others.
        doubtful = [c for c in rivals if c in best or names_people(c) > names_people(best[0])]
        if len(doubtful) > 1 and (coerce(frame[best[0]]).diff()[1:] == 1).all():
            raise InputError(
                f"In {label}, {a_few(doubtful)} both match the ids of another table, and "
                f"'{best[0]}' may only count the rows. Name the column of ids with --id-column."
            )
        kept.append([c for c in candidates if c in best or c not in rivals])
    return kept


def _pair_alike(columns: pd.DataFrame, other: pd.DataFrame) -> bool:
    """Whether the columns spell one id in several ways, or go together in the other table too."""
    rows = columns.dropna()[:200].to_numpy()
    if all(cell in Roster(row[:1]) for row in rows for cell in row):
        return True
    theirs = other.reindex(columns=columns.columns).to_numpy(object)
    return len(set(map(tuple, rows)) & set(map(tuple, theirs))) > min(len(rows), len(other)) / 2


def with_ids(
    frame: pd.DataFrame, ids: str, label: str, role: str, ledger: Ledger, of_people: bool = True
) -> pd.DataFrame:
    """The rows that have an id. The others are listed as dropped, unless they seem to continue."""
    blank = frame[ids].isna()
    if not blank.any():
        return frame
    written = frame[ids].dropna()
    continued = (~blank & blank.shift(-1, fill_value=False)).sum()
    has_other_ids = any(frame[n].is_unique for n in text_columns(frame)[:12] if names_ids(n))
    is_ditto = written.is_unique and not blank.iloc[0] and continued > max(0.6 * len(written), 2)
    if of_people and is_ditto and not has_other_ids:
        raise InputError(
            f"In {label}, {blank.sum():,} of {len(frame):,} rows have no '{ids}'. It seems to be "
            "written only on each person's first row. Write it on every row."
        )
    ledger.drop("row", role, (f"row {row + 1}" for row in frame.index[blank]), "has no id")
    return frame[~blank]


def text_columns(frame: pd.DataFrame) -> list[str]:
    """The names of the columns that hold text."""
    return [name for name, dtype in frame.dtypes.items() if dtype.kind == "O"]


def _is_one_of_a_series(names: pd.Index) -> bool:
    """As `S1` before `S2`, in a table whose ids come last."""
    shapes = set(map(shape_of, names[:3]))
    return len(shapes) == 1 and "9" in shapes.pop()


def holds_fractions(cells: pd.Series) -> bool:
    """Whether a column is of numbers, most of them not whole."""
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


def split_rows(frame: pd.DataFrame, columns: Sequence[str], label: str) -> dict[str, pd.DataFrame]:
    """One table for each combination of values in `columns`, under a name made of them."""
    keys = pd.DataFrame({column: typed(frame[column], as_text=True) for column in columns})
    if (blank := keys.isna().any(axis=1)).any():
        raise InputError(
            f"In {label}, row {blank.argmax() + 1:,} has no value in {a_few(columns)}, so --split "
            "cannot place it. Fill it in, or remove the row."
        )
    parts = keys.agg("_".join, axis=1).to_numpy()
    if len(names := sorted(set(parts))) > MAX_PARTS:
        raise InputError(
            f"--split would make {len(names):,} views of {label}, and the limit is {MAX_PARTS}. "
            "Name the column of regions or visits."
        )
    rest = frame.drop(columns=list(columns))
    return {name: rest[parts == name].reset_index(drop=True) for name in names}


def remedy_for_repeats(frame: pd.DataFrame, ids: str, can_split: bool) -> str:
    """Advice on `--pick` or `--split`, if a column tells a person's rows apart."""
    if frame[ids].duplicated().mean() < 0.1:
        return ""
    if visit := next((name for name in ("VISCODE", "VISCODE2") if name in frame), None):
        return (
            f"The rows are visits: add --subject {ids} --time {visit} to use them all, or --pick "
            f"{visit}=bl to keep each person's baseline."
        )
    timed = (name for name in frame.columns[:30] if name != ids and mentions_time(name))
    if time := next((name for name in timed if not frame.duplicated([ids, name]).any()), None):
        return f"The rows are visits: add --subject {ids} --time {time}."
    unique = (n for n in frame.columns[:10] if frame[n].is_unique and not holds_fractions(frame[n]))
    if not names_ids(ids) and (better := next(unique, None)):
        return f'If the ids are in another column, name it, as in --id-column "{better}".'
    few = [name for name in frame.columns[:30] if name != ids and frame[name].nunique() <= 25]
    few.sort(key=lambda name: (names_ids(name), frame[name].dtype.kind != "O"))
    for name in few:
        if frame[name].notna().all() and not frame.duplicated([ids, name]).any():
            split = f"--split {name} for one view each, or " if can_split else ""
            value = typed(frame[name], as_text=True).mode()[0]
            return f"The rows differ in '{name}': add {split}--pick {name}={value} to keep one."
    return ""
