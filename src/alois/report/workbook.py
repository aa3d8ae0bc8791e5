"""The result's tables as one workbook of supplementary tables."""

import datetime
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import xlsxwriter

# A longer table is cut: a spreadsheet this large is slow to write and to open.
MAX_CELLS = 400_000
MAX_COLUMNS = 16_384
_MAX_NAME = 31


def write_workbook(tables: Mapping[str, pd.DataFrame], path: Path) -> None:
    """One sheet a table, after a sheet of contents. Text is never read as a formula or a date."""
    sheets = {name: _sheet_name(name, number) for number, name in enumerate(tables, 1)}
    kept = {name: _within_limits(table) for name, table in tables.items()}
    contents = pd.DataFrame(
        [(sheets[n], len(t), _note(n, t, kept[n])) for n, t in tables.items()],
        columns=["sheet", "rows", "note"],
    )
    with path.open("wb") as file, xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        # A fixed date, so that the same result gives the same bytes.
        book.set_properties({"created": datetime.datetime(2000, 1, 1)})
        heading = book.add_format({"bold": True, "bottom": 1})
        _fill(book.add_worksheet("About this workbook"), contents, heading)
        for name, table in kept.items():
            _fill(book.add_worksheet(sheets[name]), table, heading)


def _sheet_name(name: str, number: int) -> str:
    return name if len(name) <= _MAX_NAME else f"{name[: _MAX_NAME - 4]}~{number}"


def _within_limits(table: pd.DataFrame) -> pd.DataFrame:
    narrow = table.iloc[:, :MAX_COLUMNS]
    return narrow.head(MAX_CELLS // max(narrow.shape[1], 1))


def _note(name: str, table: pd.DataFrame, kept: pd.DataFrame) -> str:
    if kept.shape == table.shape:
        return ""
    rows, columns = kept.shape
    return f"Only the first {rows:,} rows and {columns:,} columns; tables/{name}.tsv has all."


def _fill(sheet: Any, table: pd.DataFrame, heading: Any) -> None:
    for column, (name, values) in enumerate(table.items()):
        sheet.write_string(0, column, str(name), heading)
        widest = 10
        if values.dtype.kind == "b":
            write, cells = sheet.write_boolean, list(enumerate(values.tolist(), 1))
        elif values.dtype.kind in "iuf":
            write = sheet.write_number
            cells = [
                (row, x)
                for row, x in enumerate(values.astype(float).tolist(), 1)
                if math.isfinite(x)
            ]
        else:
            texts = values.astype(object).where(values.notna(), "").tolist()
            write = sheet.write_string
            cells = [(row, str(text)) for row, text in enumerate(texts, 1) if text != ""]
            widest = max((len(text) for _, text in cells[:200]), default=0)
        for row, value in cells:
            write(row, column, value)
        sheet.set_column(column, column, min(max(widest, len(str(name)) + 2) + 2, 70))
    if table.shape[1]:
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(table), table.shape[1] - 1)
