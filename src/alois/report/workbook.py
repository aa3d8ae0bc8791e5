"""The result's tables as one workbook of supplementary tables, explained from their schemas."""

import io
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
from xlsxwriter import Workbook
from xlsxwriter.worksheet import Worksheet

from alois.core.schema import Column, ResultSchema, TableSchema
from alois.report.wording import list_text

MAX_CELLS = 400_000  # a longer table is cut, since a larger sheet is slow to write and to open
MAX_COLUMNS, _MAX_NAME = 16_384, 31  # Excel's limits on a sheet's width and on its name
# What Excel forbids in a name, and characters that it counts twice, with a few rare ones between.
_NOT_IN_NAME = re.compile(r"[\x00-\x1f\[\]:*?/\\'\ud800-\U0010ffff]")
_CONTENTS, _COLUMNS = "About this workbook", "About the columns"
_CREATED = datetime(1980, 1, 1)  # fixed, so that the same result gives the same bytes
_MIN_WIDTH, _MAX_WIDTH = 12, 70  # characters of a column


def write_workbook(tables: Mapping[str, pd.DataFrame], schema: ResultSchema, path: Path) -> None:
    """Write one sheet for each table, after two that explain the tables and their columns."""
    sheets, contents, columns = {}, [], []
    for (name, table), sheet in zip(tables.items(), _sheet_names(tables), strict=True):
        sheets[sheet] = kept = _within_limits(table)
        declared = schema.find(name) or TableSchema(name, "", ())
        contents.append((sheet, len(table), _plain(declared.meaning), _note(name, table, kept)))
        columns += [(sheet, *row) for row in _column_meanings(kept, declared)]
    explanations = {
        _CONTENTS: pd.DataFrame(contents, columns=["sheet", "rows", "meaning", "note"]),
        _COLUMNS: pd.DataFrame(columns, columns=["sheet", "column", "meaning"]),
    }
    # In memory, no temporary file holds ids, and a full disk raises a plain OSError.
    with Workbook(content := io.BytesIO(), {"in_memory": True}) as book:
        book.set_properties({"created": _CREATED})
        for sheet, table in (explanations | sheets).items():
            _write_sheet(book, sheet, table, wrap=sheet in explanations)
    path.write_bytes(content.getvalue())


def _sheet_names(tables: Iterable[str]) -> list[str]:
    """Names that Excel allows and can tell apart. A view's name may be part of its table's."""
    names: list[str] = []
    for number, table in enumerate(tables, 1):
        name = _NOT_IN_NAME.sub("_", table)
        if len(name) > _MAX_NAME or name.lower() in map(str.lower, names):
            name = f"{name[: _MAX_NAME - 4]}~{number}"
        names.append(name)
    return names


def _within_limits(table: pd.DataFrame) -> pd.DataFrame:
    narrow = table.iloc[:, :MAX_COLUMNS]
    return narrow.head(MAX_CELLS // max(narrow.shape[1], 1))


def _note(name: str, table: pd.DataFrame, kept: pd.DataFrame) -> str:
    if kept.shape == table.shape:
        return ""
    rows, columns = kept.shape
    return f"Only the first {rows:,} rows and {columns:,} columns; tables/{name}.tsv has all."


def _column_meanings(table: pd.DataFrame, declared: TableSchema) -> Iterator[tuple[str, str]]:
    """Each heading with its meaning. Columns that the data name, such as modules, share a row."""
    headings: dict[Column, list[str]] = {}
    for heading, column in zip(table, declared.describe(table.columns), strict=True):
        if column:
            headings.setdefault(column, []).append(heading)
    return ((list_text(names, 3), _plain(column.meaning)) for column, names in headings.items())


def _plain(meaning: str) -> str:
    """A meaning with quotation marks where the manual's Markdown has backticks."""
    return meaning.replace("`", '"')


def _write_sheet(book: Workbook, name: str, table: pd.DataFrame, wrap: bool) -> None:
    sheet = book.add_worksheet(name)
    heading_format = book.add_format({"bold": True, "bottom": 1})
    cell_format = book.add_format({"text_wrap": True, "valign": "top"}) if wrap else None
    for index, (heading, values) in enumerate(table.items()):
        sheet.write_string(0, index, text := _encodable(heading), heading_format)
        longest = max(len(text) + 2, _write_column(sheet, index, values))  # 2 for the filter
        sheet.set_column(index, index, min(max(longest + 2, _MIN_WIDTH), _MAX_WIDTH), cell_format)
    if len(table.columns):
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(table), len(table.columns) - 1)


def _write_column(sheet: Worksheet, index: int, values: pd.Series) -> int:
    """Write the cells under a heading, and return the length of the longest text.

    The column's type chooses the method. `Worksheet.write` would be slower, and would take some
    text for a formula or a link. A missing or infinite value leaves its cell empty.
    """
    if values.dtype.kind in "biuf":
        write = sheet.write_boolean if values.dtype.kind == "b" else sheet.write_number
        numbers = values.to_numpy(float, na_value=np.nan)
        rows = np.flatnonzero(np.isfinite(numbers))
        for row, number in zip((rows + 1).tolist(), numbers[rows].tolist(), strict=True):
            write(row, index, number)
        return 0
    texts = [_encodable(value) for value in values.astype(object).to_numpy(na_value="")]
    for row, text in enumerate(texts, 1):
        if text:
            sheet.write_string(row, index, text)
    return max(map(len, texts), default=0)


def _encodable(value: object) -> str:
    """The value as text. A file's name may hold lone surrogates, which UTF-8 cannot."""
    return str(value).encode(errors="replace").decode()
