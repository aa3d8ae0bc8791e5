"""Where a table starts in a text file, what separates its cells and what its columns are called."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from io import StringIO
from itertools import pairwise
from typing import NamedTuple

from alois.core.errors import InputError
from alois.io.limits import MAX_COLUMNS, require_at_most
from alois.io.tables.numerals import is_number

SPACES = " "
_DELIMITERS = ("\t", ";", ",", "|", SPACES)  # of two that fit equally well, the earlier wins
_HEAD_LINES, _HEAD_BYTES, _MIN_HEAD_LINES = 80, 1 << 19, 8  # enough to show the layout
_LINE_END = re.compile(rb"[\r\n](?:(?<=\r)\n)?")


class EmptyTable(InputError):
    """A file with nothing in it."""


class Row(NamedTuple):
    """The cells of one row, and where it lies in the file."""

    cells: list[str]
    start: int  # offsets in the file
    end: int


class Layout(NamedTuple):
    """A table's delimiter and headings, and where its data start."""

    delimiter: str
    names: list[str]  # "" for a column without one
    body: int  # offset of the first row of data
    sample: list[list[str]]  # the first rows of data
    titles: int = 0  # lines passed over, above the header
    head: Sequence[Row] = ()  # the first rows of the file, with titles and comments
    stack: dict[str, list[str]] | None = None  # rows that describe the columns, by their labels
    margin: int = 0  # columns to the left of those labels


def find_layout(
    data: bytes, label: str, header: bool | None = True, delimiter: str | None = None
) -> Layout:
    """Find the header below any titles and comments. With `header=None`, numbers are data."""
    delimiter = delimiter or find_delimiter(data, label)
    head = rows = head_rows(data, delimiter, label)
    comments = [row for row in rows if _is_comment(row.cells)]
    rows = [row for row in rows if not _is_comment(row.cells)]
    if not rows:
        raise EmptyTable(f"{label} holds no table: it is empty.")
    width = _usual_width([row.cells for row in rows])[0]
    above = [row for row in comments if row.start < rows[0].start]
    if header is not False and above and _is_header(above[-1].cells, rows[0].cells, width):
        first, *others = above[-1].cells
        names = [first.lstrip("# ") or first, *others] if len(others) < width else others
        rows.insert(0, above[-1]._replace(cells=names))
    titles = _count_titles(rows, width, label) if header is not False else 0
    top, *rest = rows[titles:]
    if header is False or (header is None and all(map(is_number, filter(None, top.cells)))):
        sample = [row.cells for row in (top, *rest)]
        return Layout(delimiter, [str(n) for n in range(width)], top.start, sample, titles)
    sample = [row.cells for row in rest if len(row.cells) == width]
    names = _trimmed(top.cells)
    if len(top.cells) == width - 1 and any(cells[-1] for cells in sample):
        names = ["", *names]  # R leaves the column of ids out of the header
    names += [""] * (width - len(names))
    return Layout(delimiter, names, top.end, sample, titles, head)


def find_delimiter(data: bytes, label: str) -> str:
    """The delimiter that gives the most rows of one width."""
    if declared := re.match(rb'"?sep=([,;|\t])', data):  # Excel's hint
        return declared[1].decode()
    fits = {}
    for delimiter in _DELIMITERS:
        rows = [r.cells for r in head_rows(data, delimiter, label) if not _is_comment(r.cells)]
        width, count = _usual_width([cells for cells in rows if len(cells) > 1])
        fits[delimiter] = count * (width > 1 and count >= sum(len(c) == 1 for c in rows[-5:]))
    # Words have spaces between them too, so spaces must fit clearly better.
    fits[SPACES] -= any(count > 1 and count >= fits[SPACES] for count in list(fits.values())[:-1])
    best = max(fits, key=lambda delimiter: fits[delimiter])
    return best if fits[best] > 0 else "\t"


def head_rows(data: bytes, delimiter: str, label: str) -> list[Row]:
    """The first rows that hold anything."""
    rows = []
    for start, end in _head_lines(data):
        require_at_most(data.count(delimiter.encode(), start, end), MAX_COLUMNS, "columns", label)
        cells = split_line(data[start:end].decode(), delimiter)
        if any(cells):
            rows.append(Row(cells, start, end))
    return rows


def split_line(line: str, delimiter: str) -> list[str]:
    """The cells of a line, without quotation marks or surrounding spaces."""
    if '"' not in line:
        cells = line.split(None if delimiter == SPACES else delimiter)
    else:
        line = line.replace("\t", " ").strip() if delimiter == SPACES else line
        reader = csv.reader(StringIO(line, newline=""), delimiter=delimiter, skipinitialspace=True)
        try:
            cells = next(reader, [])
        except csv.Error:  # a cell of over 128 kB: this is not the delimiter
            cells = [line]
    return [cell.strip() for cell in cells]


def _head_lines(data: bytes) -> Iterator[tuple[int, int]]:
    start, counted, labelled = 0, 0, 0
    while start < len(data) and counted < _HEAD_LINES:
        end = line_end(data, start)
        # A quoted cell may hold a few line breaks.
        if data.count(b'"', start, end) % 2 and re.search(rb'(^|[,;\t])"[^"]*\Z', data[start:end]):
            closing = data.find(b'"', end, end + 2000)
            while closing >= 0 and data.count(b'"', start, end) % 2:
                end = line_end(data, closing)
                closing = data.find(b'"', end, end + 2000)
        yield start, end
        counted += bool(data[start:end].strip(b" \t\r\n,;")) and data[start] != ord("#")
        # The rows of a stacked header start with a blank cell, and tell nothing of the data.
        labelled += data[start] not in b",;\t"
        start = end
        enough = labelled >= _MIN_HEAD_LINES or data[start : start + 1] in (b"\r", b"\n", b" ")
        if start > _HEAD_BYTES and enough:
            return


def line_end(data: bytes, start: int) -> int:
    """The offset just past the line that holds `start`."""
    match = _LINE_END.search(data, start)
    return match.end() if match else len(data)


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("#")


def _is_header(comment: list[str], below: list[str], width: int) -> bool:
    """STRING, BioGRID, BED and NumPy put a `#` before the header."""
    names = comment[1:] if comment[0] == "#" and len(comment) > width else comment
    if len(names) != width or len(names := _trimmed(names)) < 2 or not all(names):
        return False
    if len(names) > 3 and re.match(r"#\w", comment[0]):
        return True
    return any(map(is_number, below)) or not (comment[0] == "#" or " " in comment[0])


def _usual_width(rows: list[list[str]]) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it. Titles have a single cell."""
    counts = Counter(map(len, rows))
    if len(counts) > 1 and len(rows[-1]) > 1:
        counts.pop(1, None)
    return max(counts.items(), key=lambda item: item[::-1], default=(0, 0))


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((n + 1 for n, cell in enumerate(cells) if cell), default=0)]


def _count_titles(rows: list[Row], width: int, label: str) -> int:
    used = max(len(_trimmed(row.cells)) for row in rows if len(row.cells) == width)
    for count, (row, below) in enumerate(pairwise(rows)):
        cells, filled = _trimmed(row.cells), sum(map(bool, row.cells))
        fits = len(row.cells) >= width - 1 and len(cells) <= width
        complete = fits and len(cells) == used and all(cells[1:])
        under_it = _names_numbers(below.cells, [r.cells for r in rows[count + 2 :]], width)
        if complete:
            is_title = under_it and used <= 3 and below.start > row.end
        elif filled == 1:  # or else R's header for a single column
            is_title = used > 2 or len(row.cells) == width or not is_number(below.cells[-1])
        else:
            is_title = (under_it and (used <= 4 or not fits)) or 2 * filled <= used
        if not is_title and not fits:
            raise InputError(
                f"The header of {label} has {len(cells):,} cells, but its rows have {width:,}. "
                "Give every column a name, and put quotes around cells that hold the separator."
            )
        if not is_title:
            return count
    return len(rows) - 1


def _names_numbers(cells: list[str], below: list[list[str]], width: int) -> bool:
    """Whether a row is all words, above a column of numbers: the look of a header."""
    if len(cells) < width - 1 or any(map(is_number, cells)) or sum(map(bool, cells)) < 2:
        return False
    return any(is_number(cell) for row in below[:3] for cell in row[:50])
