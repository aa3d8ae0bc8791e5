"""The one reader of tables: any file or data frame becomes columns of numbers and of text."""

import difflib
import os
import re
from collections.abc import Collection, Container, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from alois.core.data.headings import names_statistic
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.core.options import Source
from alois.io.formats import Hints, Holds, format_of
from alois.io.results.formulas import GUARDED
from alois.io.tables import numerals
from alois.io.tables.delimited import parse_columns
from alois.io.tables.dialects import Described, unwrap
from alois.io.tables.labelled import read_binary
from alois.io.tables.pasted import frame_under_one_header, parse_pasted
from alois.io.tables.stacks import with_stack
from alois.io.tables.text import read_utf8
from alois.io.tables.workbooks import cell_text, sheet_as_text

_GUARDED = re.compile(GUARDED)


class Table(NamedTuple):
    """A table, with what its format says besides. See `dialects.Unwrapped`."""

    frame: pd.DataFrame
    format: str
    annotations: int = 0
    described: Described | None = None
    hints: Hints = Hints()
    stack: pd.DataFrame | None = None  # the rows of a stacked header, as text, by their labels
    repeats: Mapping[str, str] = {}  # the heading of each column that had to be renamed


def read_table(
    source: Source,
    ledger: Ledger,
    *,
    text: Container[str] = (),
    first_is_text: bool = False,
    header: bool | None = True,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read a file or a data frame.

    A column that is wholly numbers is float64, unless it is named in `text`. Every other holds
    `str` objects. Missing values are NaN. With `header=None`, a first row of numbers is data.
    Without a header, columns are named `0`, `1`, ...; one with a blank heading is named as pandas
    names it. A frame's index becomes its first column, unless it only numbers the rows.
    """
    return open_table(source, ledger, text, first_is_text, header, sheet, pasted=False).frame


def open_table(
    source: Source,
    ledger: Ledger,
    text: Container[str] = (),
    first_is_text: bool = False,
    header: bool | None = True,
    sheet: str | None = None,
    stacked: bool = False,
    pasted: bool = True,
) -> Table:
    """Read as `read_table` does, and keep what the format says besides the cells.

    A `stacked` table may have a stacked header, and headings that repeat. A `pasted` one may repeat
    its header further down, which in a list of genes or edges could not be told from a row.
    """
    label = label_of(source)
    if isinstance(source, pd.DataFrame | pd.Series):
        frame = _from_frame(pd.DataFrame(source), text, first_is_text, label)
        if pasted and (joined := frame_under_one_header(frame, label, ledger)) is not frame:
            frame = _from_frame(joined, text, first_is_text, label)
        return Table(frame, "data frame")
    if isinstance(source, tuple):
        raise InputError(f"One table is wanted here, and {label} are several.")
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"A table is given as a path or a data frame, not as {label}.")
    path = Path(source)
    known = format_of(path)
    if known and known.holds == Holds.NOTHING:
        raise InputError(f"{label} is not a table: it is {known.name}. {known.advice}.")
    if known and known.holds == Holds.BINARY:
        frame = read_binary(path, known.reader)
        return Table(_from_frame(frame, text, first_is_text, label), known.name)
    if workbook := bool(known and known.holds == Holds.WORKBOOK):
        data, had_choice = sheet_as_text(path, sheet)
        if had_choice:
            ledger.note("A workbook has several sheets: the first that is in use was read.")
    else:
        data = read_utf8(path, ledger)
    unwrapped = unwrap(data, label, header, "\t" if workbook else None)
    if not data.endswith((b"\n", b"\r")):
        ledger.note("A file's last line has no line ending. Check that it was not cut off.")
    del data
    if stacked and unwrapped.described is None and unwrapped.rows is None:
        unwrapped = unwrapped._replace(layout=with_stack(unwrapped.layout))
    layout = unwrapped.layout
    names = _named([_GUARDED.sub(r"\1", name) for name in layout.names])
    as_text = [
        name in text or (first_is_text and n == 0) or n < unwrapped.annotations
        for n, name in enumerate(names)
    ]
    parse = partial(parse_pasted, ledger=ledger) if pasted else parse_columns
    columns = parse(unwrapped.data, layout, as_text, label)
    if layout.titles:
        ledger.note("Lines above a table's header were taken for a title, and passed over.")
    unwrapped = unwrapped._replace(data=b"")  # the text is as large as the table: let it go first
    kept = _read_once(names, columns, ledger)
    repeats = {new: names[n] for new, n in kept.items() if new == f"{names[n]} ({n + 1})"}
    if not stacked:
        refuse_repeats(repeats, label)
    columns = [columns[n] for n in kept.values()]
    frame = _without_blanks(_assemble(list(kept), columns))
    if unwrapped.rows not in (None, len(frame)):
        raise InputError(
            f"{label} declares {unwrapped.rows:,} rows but holds {len(frame):,}. "
            "The file is cut off, or the count at its top needs correcting."
        )
    last = str(frame.iat[-1, 0]) if len(frame) > 2 and unwrapped.rows is None else ""
    if re.fullmatch("(?i)(grand )?totals?:?", last):
        ledger.note("A table's last row, of totals, was passed over.")
        frame = frame.iloc[:-1].copy()
        frame[frame.columns[0]] = typed(frame.iloc[:, 0], as_text[0])
    is_plain = unwrapped.format.endswith("separated table")
    format = "workbook" if workbook and is_plain else unwrapped.format
    table = Table(frame, format, unwrapped.annotations, unwrapped.described, repeats=repeats)
    if not layout.stack:
        return table
    stack = pd.DataFrame(layout.stack.values(), list(layout.stack), dtype=object)
    stack = stack.iloc[:, list(kept.values())].set_axis(list(kept), axis=1).fillna("")
    margin = Hints(bookkeeping=tuple(names[: layout.margin]))
    return table._replace(stack=stack[frame.columns], hints=margin)


def refuse_repeats(repeats: Mapping[str, str], label: str) -> None:
    """Refuse a table in which one heading stands over different values."""
    for name in repeats.values():
        raise InputError(
            f"The header of {label} holds '{name}' more than once, over different values. Give "
            "each column its own name. If the table has no header, add one."
        )


def label_of(source: Source) -> str:
    """Name a source in a message."""
    if isinstance(source, str | os.PathLike):
        return f"'{source}'"
    if isinstance(source, tuple):
        return " and ".join(map(label_of, source[:3])) + " and others" * (len(source) > 3)
    kind = "data frame" if isinstance(source, pd.DataFrame) else type(source).__name__
    return f"the {kind}"


def is_unnamed(name: str) -> bool:
    """Whether a column's heading was blank."""
    return name.startswith("Unnamed: ")


def require_columns(table: pd.DataFrame, columns: Collection[str], label: str) -> None:
    """Refuse a table that lacks one of these columns, and suggest a close name."""
    if absent := [column for column in columns if column not in table.columns]:
        spelled = {str(name).casefold(): name for name in table.columns[:5000]}
        close = difflib.get_close_matches(str(absent[0]).casefold(), spelled, 1, 0.75)
        hint = f" Did you mean '{spelled[close[0]]}'?" if close else ""
        raise InputError(
            f"There is no column {a_few(absent)} in {label}.{hint} "
            f"Its columns are {a_few(table.columns, 30)}."
        )


def numbers(table: pd.DataFrame, column: str, label: str) -> pd.Series:
    """A column as float64. A word or an infinity in it is refused, with its place."""
    require_columns(table, [column], label)
    cells = table[column]
    parsed = coerce(cells)
    wrong = np.flatnonzero(cells.notna().to_numpy() & ~np.isfinite(parsed.to_numpy()))
    if len(wrong):
        key, first = table.index[wrong[0]], table.iloc[wrong[0], 0]
        row = f"'{key}'"
        if not isinstance(key, str):
            row = f"{key + 1:,}" if isinstance(key, int | np.integer) else str(key)
            row += f" ('{cell_text(first)}')" if table.columns[0] != column else ""
        raise not_a_number(label, row, column, cells.iloc[wrong[0]])
    return parsed


def coerce(cells: pd.Series) -> pd.Series:
    """Cells as float64, with NaN for each word. Unlike `pandas.to_numeric`, it rounds exactly."""
    if cells.dtype.kind in "biuf":
        return cells.astype("float64")
    return cells.astype(object).where(pd.to_numeric(cells, errors="coerce").notna()).astype(float)


def not_a_number(label: str, row: str, column: str, cell: object) -> InputError:
    """The error for a cell that should hold a finite number."""
    return InputError(
        f"In {label}, row {row}, column '{column}' holds '{str(cell)[:40]}', which is not a "
        "finite number. Correct it, or leave the cell blank if the value is missing."
    )


def _named(headings: Sequence[str]) -> list[str]:
    return [" ".join(name.split()) or f"Unnamed: {n}" for n, name in enumerate(headings)]


def _read_once(names: list[str], columns: list[Any], ledger: Ledger) -> dict[str, int]:
    """The place of each column to keep, by a name of its own.

    Tables that were pasted side by side repeat a column, and Illumina's repeat a heading.
    """
    kept: dict[str, int] = {}
    for position, name in enumerate(names):
        if name not in kept:
            kept[name] = position
        elif names_statistic(name):
            kept[f"{position + 1} {name}"] = position
        elif columns[position].equals(columns[kept[name]]):
            ledger.note("Columns that repeat both a heading and its values were read once.")
        else:
            kept[f"{name} ({position + 1})"] = position
    return kept


def _assemble(names: list[str], columns: list[pa.ChunkedArray]) -> pd.DataFrame:
    """All the numbers go into one block, which makes a wide frame quick to use."""
    numeric = [n for n, column in enumerate(columns) if column.type == pa.float64()]
    block = np.empty((len(numeric), len(columns[0])))
    for row, n in zip(block, numeric, strict=True):
        row[:], columns[n] = columns[n].to_numpy(), None
    frame = pd.DataFrame(block.T, columns=pd.Index([names[n] for n in numeric], object), copy=False)
    words = {
        name: pd.Series(np.where(column.is_null(), np.nan, column.to_numpy()), dtype=object)
        for name, column in zip(names, columns, strict=True)
        if column is not None
    }
    if block.size > 10**6:  # Arrow would keep its copy's memory for itself
        pa.default_memory_pool().release_unused()
    return _with_words(frame, words, names)


def _with_words(frame: pd.DataFrame, words: dict[str, pd.Series], names: list[str]) -> pd.DataFrame:
    if len(words) > 50:
        return pd.concat([frame, pd.DataFrame(words)], axis=1)[names]
    for position, name in enumerate(names):
        if name in words:
            frame.insert(position, name, words[name])
    return frame


def _without_blanks(frame: pd.DataFrame) -> pd.DataFrame:
    """Drop the empty rows and nameless empty columns that spreadsheets leave, and comments."""
    for name in filter(is_unnamed, list(frame.columns)):
        if frame.shape[1] > 1 and frame[name].isna().all():
            del frame[name]
    first = frame.iloc[:, 0]
    doubtful = first.isna().to_numpy()
    if first.dtype.kind == "O" and frame.shape[1] > 1:
        doubtful = doubtful | np.array([str(cell).startswith("#") for cell in first], bool)
    if not doubtful.any():
        return frame
    empty = frame[doubtful].iloc[:, 1:].isna().all(axis=1)
    return frame.drop(index=empty.index[empty]).reset_index(drop=True)


def _from_frame(
    given: pd.DataFrame, text: Container[str], first_is_text: bool, label: str
) -> pd.DataFrame:
    if given.columns.nlevels > 1:
        raise InputError(f"The columns of {label} have several levels. Flatten them to one.")
    index = given.index
    if any(index.names) or index.dtype.kind not in "iu":
        levels = index.to_frame(index=False).set_axis([name or "" for name in index.names], axis=1)
        levels = levels.loc[:, [not name or name not in given.columns for name in levels.columns]]
        given = pd.concat([levels, given.reset_index(drop=True)], axis=1)
    names = _named([cell_text(name) for name in given.columns])
    if len(set(names)) < len(names):
        kept = _read_once(names, [column for _, column in given.items()], Ledger())
        refuse_repeats(
            {k: names[n] for k, n in kept.items() if k == f"{names[n]} ({n + 1})"}, label
        )
        names, given = list(kept), given.iloc[:, list(kept.values())]
    if not names:
        raise InputError(f"There are no columns in {label}.")
    as_text = [name in text or (first_is_text and n == 0) for n, name in enumerate(names)]
    plain = np.array([dtype.kind in "iuf" for dtype in given.dtypes]) & ~np.array(as_text)
    block = given.loc[:, plain].to_numpy("float64", na_value=np.nan, copy=True)
    frame = pd.DataFrame(block, columns=pd.Index(names, object)[plain], copy=False)
    others = np.flatnonzero(~plain)
    words = {names[n]: typed(given.iloc[:, n], as_text[n]) for n in others}
    return _without_blanks(_with_words(frame, words, names))


def typed(values: pd.Series, as_text: bool) -> pd.Series:
    """Any values as a column of this module's kind, with a fresh index."""
    cells = [cell_text(v) if there else "" for v, there in zip(values, values.notna(), strict=True)]
    tidy = numerals.tidy(pa.chunked_array([cells], pa.string()))
    tidy = tidy if as_text else numerals.without_unit(tidy)
    parsed = None if as_text else numerals.as_numbers(tidy, ".")
    if parsed is not None:
        return pd.Series(parsed.to_numpy(), dtype="float64", copy=True)
    return pd.Series(np.where(tidy.is_null(), np.nan, tidy.to_numpy()), dtype=object)
