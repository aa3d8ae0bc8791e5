"""Exports that were pasted one below another, each with its header and its order of columns."""

import csv
import re
from collections.abc import Sequence
from io import StringIO

import numpy as np
import pandas as pd
import pyarrow as pa

from alois.core.data.headings import names_ids
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.io.tables.delimited import parse_columns
from alois.io.tables.layout import Layout, line_end, split_line
from alois.io.tables.numerals import is_number
from alois.io.tables.workbooks import cell_text

_SMALL_BYTES = 20 * 10**6  # a search that ignores case is ten times slower
_NOTE = "A table repeats its header further down. The rows below were read by those headings."


def parse_pasted(
    data: bytes, layout: Layout, as_text: Sequence[bool], label: str, ledger: Ledger
) -> list[pa.ChunkedArray]:
    """The columns, as from `parse_columns`. Only a table that may repeat its header is searched."""
    try:
        columns = parse_columns(data, layout, as_text, label)
    except InputError:  # perhaps at a later title, or a header of another length
        return parse_columns(_under_one_header(data, layout, label, ledger), layout, as_text, label)
    # A later header would have put a word into most of the columns that words head.
    are_text = [
        column.type == pa.string()
        for name, column in zip(layout.names, columns, strict=True)
        if name and not is_number(name)
    ]
    if 2 * sum(are_text) < len(are_text):
        return columns
    joined = _under_one_header(data, layout, label, ledger)
    return columns if joined is data else parse_columns(joined, layout, as_text, label)


def _under_one_header(data: bytes, layout: Layout, label: str, ledger: Ledger) -> bytes:
    """The text with later headers blanked, and their rows in the first one's order of columns."""
    words = [name for name in layout.names if name and not is_number(name)]
    cell_end = rb'"? *[%s\r\n]' % re.escape(layout.delimiter.encode())
    lines, flags = set(), re.IGNORECASE if len(data) < _SMALL_BYTES else re.NOFLAG
    # Either end of the header may have been renamed.
    for word in {*words[:1], *words[-1:]}:
        pattern, end = re.compile(re.escape(word.encode()) + cell_end, flags), layout.body
        while match := pattern.search(data, end):
            start = max(end, *(data.rfind(mark, end, match.start()) + 1 for mark in (b"\n", b"\r")))
            end = line_end(data, start)
            lines.add((start, end))
    headers = [
        (start, end, order)
        for start, end in sorted(lines)
        if (order := _order(layout.names, _cells(data[start:end], layout), label))
    ]
    if not headers:
        return data
    ledger.note(_NOTE)
    starts = [*(start for start, _, _ in headers), len(data)]
    pieces = [_without_title(data[: starts[0]], layout)]
    for (_, end, order), stop in zip(headers, starts[1:], strict=True):
        # The blank line keeps the numbers of the lines, for messages.
        rows = data[end:stop] if stop == len(data) else _without_title(data[end:stop], layout)
        pieces += [b"\n", _reordered(rows, order, layout.delimiter)]
    return b"".join(pieces)


def frame_under_one_header(frame: pd.DataFrame, label: str, ledger: Ledger) -> pd.DataFrame:
    """The same for a data frame, in which a later header has made every column text."""
    if frame.empty or any(dtype.kind != "O" for dtype in frame.dtypes):
        return frame
    names = ["" if name.startswith("Unnamed: ") else name for name in frame.columns]
    given = frame.to_numpy(object)
    cells, headers = given.copy(), []
    for row in np.flatnonzero(frame.isin(names).any(axis=1)):
        later = ["" if pd.isna(cell) else cell_text(cell) for cell in given[row]]
        if order := _order(names, later, label):
            cells[row:] = given[row:, order]
            headers.append(row)
            ledger.note(_NOTE)
    return pd.DataFrame(np.delete(cells, headers, 0), columns=frame.columns) if headers else frame


def _without_title(rows: bytes, layout: Layout) -> bytes:
    """With the last lines blanked if they have a single cell, as the next export's title has."""
    end = line_end(rows, max(rows.rfind(layout.delimiter.encode()), 0))
    return rows[:end] + re.sub(rb"[^\r\n]", b"", rows[end:])


def _cells(line: bytes, layout: Layout) -> list[str]:
    cells = split_line(line.decode().lstrip("\ufeff"), layout.delimiter)
    lacks_corner = not layout.names[0] and len(cells) == len(layout.names) - 1  # as R writes it
    return [""] * lacks_corner + cells


def _order(names: Sequence[str], cells: Sequence[str], label: str) -> list[int] | None:
    """If these cells are a header too, the place in it of each of the first header's columns."""
    first, later = ([re.sub(r"[\s_.]", "", n).casefold() for n in row] for row in (names, cells))
    if len(set(first)) < len(set(names)):
        first, later = list(names), list(cells)
    known = set(first) - {""}
    names_id = not cells[0] or (names_ids(cells[0]) and not re.search(r"\d", cells[0]))
    is_shuffled = later[1:] != first[1:] and sorted(later[1:]) == sorted(first[1:])
    if first[0] not in later and (names_id or is_shuffled):  # the ids have another heading
        later[0] = first[0]
    shared = known.intersection(later)
    if first[0] not in later or len(shared) < 2 or 2 * len(shared) < len(known):
        return None
    if len(later) == len(first) and all(b in (a, "") for a, b in zip(first, later, strict=True)):
        return list(range(len(first)))
    if sorted(first) != sorted(later) or len(known) < sum(map(bool, first)):
        odd = set(first) ^ set(later)
        differing = [n for n, k in zip([*names, *cells], first + later, strict=True) if k in odd]
        raise InputError(
            f"{label} has a second header further down, which differs from the first in "
            f"{a_few(filter(None, differing)) if any(differing) else 'its columns'}. Give both the "
            "same headings. Or save each part as a file, and name them together, as in a.csv,b.csv."
        )
    order = np.empty(len(first), int)
    order[np.argsort(first, kind="stable")] = np.argsort(later, kind="stable")
    return [int(place) for place in order]


def _reordered(rows: bytes, order: list[int], delimiter: str) -> bytes:
    if order == sorted(order):
        return rows
    text = StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(
        [cells[place] for place in order] if len(cells) == len(order) else cells
        for cells in csv.reader(StringIO(rows.decode(), newline=""), delimiter=delimiter)
    )
    return text.getvalue().encode()
