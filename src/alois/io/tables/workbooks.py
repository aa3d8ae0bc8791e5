"""Spreadsheet workbooks. A sheet becomes delimited text, and is then read like any other table."""

import csv
import datetime
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from io import StringIO
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook, SheetVisibleEnum

from alois.errors import InputError, a_few
from alois.io.limits import require_memory, require_size

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_ZIP = b"PK\x03\x04"
_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".ods")
_BYTES_A_CELL = 100


def is_workbook(path: Path) -> bool:
    """Judged by content: many a `.xls` is really tab-separated text."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            start = file.read(2000)
    except OSError:  # the reader of text says why
        return False
    inside = re.search(rb"\[Content_Types\]|xl/|_rels/|docProps/|opendocument", start)
    named = path.suffix.lower() in _SUFFIXES
    return start.startswith(_OLD_EXCEL) or (start.startswith(_ZIP) and bool(inside or named))


def sheet_names(path: Path) -> list[str]:
    """The visible sheets of a workbook, or nothing for any other file."""
    if not is_workbook(path):
        return []
    with _opened(path) as workbook:
        return _visible(workbook)


def sheet_as_text(path: Path, sheet: str | None) -> tuple[bytes, bool]:
    """The sheet (else the first that is in use), tab-separated, and whether there was a choice."""
    with _opened(path) as workbook:
        if sheet is not None and sheet not in workbook.sheet_names:
            raise InputError(
                f"'{path}' has no sheet '{sheet}'. Its sheets are {a_few(workbook.sheet_names)}."
            )
        names = _visible(workbook) if sheet is None else [sheet]
        sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        used = next((found for found in sheets if found.height), None)
        if used is None:
            return b"", False
        require_memory(used.height * used.width * _BYTES_A_CELL, f"Reading '{path}'")
        text = StringIO()
        rows = used.to_python(skip_empty_area=True)
        csv.writer(text, delimiter="\t").writerows(map(cell_text, row) for row in rows)
        return text.getvalue().encode(), len(names) > 1


def cell_text(value: Any) -> str:
    """A value as a CSV file would hold it: `729`, not `729.0`, and dates in ISO form."""
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 1e16 else str(value)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return str(value)


def _visible(workbook: CalamineWorkbook) -> list[str]:
    return [s.name for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible]


@contextmanager
def _opened(path: Path) -> Iterator[CalamineWorkbook]:
    try:
        if zipfile.is_zipfile(path):
            _check_archive(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            yield workbook
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in the Rust reader is no Exception
        raise InputError(
            f"'{path}' cannot be opened as a workbook ({error}). It may be cut off, damaged or "
            "protected by a password. Save it again."
        ) from error


def _check_archive(path: Path) -> None:
    """The reader skips checksums, and ends the process if a sheet's rectangle is too large."""
    with zipfile.ZipFile(path) as archive:
        expanded = sum(entry.file_size for entry in archive.infolist())
        require_size(expanded, path.stat().st_size, f"'{path}'")
        require_memory(3 * expanded, f"Reading '{path}'")
        for name in archive.namelist():
            xml = archive.read(name)
            # A rectangle can be too large only if it reaches far down and far across.
            if re.search(rb'<c r="[A-Z]+[0-9]{5}', xml) and re.search(rb'<c r="[A-Z]{3}', xml):
                filled = re.findall(rb'<c r="([A-Z]+)([0-9]+)"[^>/]*>', xml) or [(b"A", b"1")]
                columns = max({letters for letters, _ in filled}, key=lambda c: (len(c), c))
                width = sum((letter - 64) * 26**n for n, letter in enumerate(columns[::-1]))
                height = max(int(row) for _, row in filled)
                reach = f"{columns.decode()}{height}"
                require_memory(width * height * _BYTES_A_CELL, f"'{path}', which reaches {reach},")
