"""Spreadsheet workbooks. A sheet becomes delimited text, and is then read like any other table."""

import csv
import datetime
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import StringIO
from pathlib import Path
from typing import Any

from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from alois.core.errors import InputError, a_few
from alois.io.formats import Holds, holds
from alois.io.limits import require_memory, require_size
from alois.io.profiles import profiles

_BYTES_PER_CELL = 100  # a rough allowance for a cell as a Python object


def sheet_names(path: Any) -> list[str]:
    """The visible sheets of a workbook, or nothing for any other file."""
    if holds(path) != Holds.WORKBOOK:
        return []
    with _opened(path) as workbook:
        return _visible(workbook)


def sheet_as_text(path: Path, sheet: str | None) -> tuple[bytes, bool]:
    """The sheet (else a profile's, or the first in use) as text, and whether it was a guess."""
    with _opened(path) as workbook:
        if sheet is not None and sheet not in workbook.sheet_names:
            raise InputError(
                f"'{path}' has no sheet '{sheet}'. Its sheets are {a_few(workbook.sheet_names)}."
            )
        names = _visible(workbook) if sheet is None else [sheet]
        known = {profile.sheet for profile in profiles().values()}
        names = [name for name in names if name in known] or names
        sheets = (workbook.get_sheet_by_name(name, load_merged_cells=True) for name in names)
        used = next((candidate for candidate in sheets if candidate.height), None)
        if used is None:
            return b"", False
        require_memory(used.height * used.width * _BYTES_PER_CELL, f"Reading '{path}'")
        text = StringIO()
        csv.writer(text, delimiter="\t").writerows(map(cell_text, row) for row in _rows(used))
        return text.getvalue().encode(), len(names) > 1


def _rows(sheet: CalamineSheet) -> list[list[Any]]:
    """A cell that is merged down a column holds for each of its rows."""
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=True, preserve_errors=True)
    first_row, first_column = sheet.start or (0, 0)
    with suppress(MergedCellsNotSupported):
        for (top, left), (bottom, _) in sheet.merged_cell_ranges:
            top, bottom, left = top - first_row, bottom - first_row, left - first_column
            if top >= 0 and 0 <= left < sheet.width:
                for row in rows[top + 1 : bottom + 1]:
                    row[left] = rows[top][left] if any(cell != "" for cell in row) else ""
    return rows


def cell_text(value: Any) -> str:
    """A value as a CSV file would hold it: `729`, not `729.0`, and dates in ISO form."""
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 1e16 else str(value)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return value.value if isinstance(value, CellError) else str(value)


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
                if width * height > 1000 * len(filled) + 10**6:
                    far = max(filled, key=lambda cell: int(cell[1]) * 26 ** len(cell[0]))
                    raise InputError(
                        f"'{path}' has a stray cell at {b''.join(far).decode()}, far from its "
                        "table. Delete that cell, or copy the table to a new workbook."
                    )
                require_memory(width * height * _BYTES_PER_CELL, f"Reading '{path}'")
