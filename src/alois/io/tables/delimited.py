"""The rows of a delimited table, parsed by Arrow into columns of numbers and of text."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from alois.core.errors import InputError
from alois.core.plurals import count_text
from alois.io.results.formulas import GUARDED
from alois.io.tables import numerals
from alois.io.tables.layout import Layout, split_line

_BYTES_PER_COLUMN = 4096  # in each block: Arrow pays a fixed price for every piece of a column
_SAMPLED_COLUMNS = 40  # columns, from each end of a row, that vote on the decimal mark


def parse_columns(
    data: bytes, layout: Layout, as_text: Sequence[bool], label: str
) -> list[pa.ChunkedArray]:
    """One array a column: float64 if it is wholly numbers and not `as_text`, else strings."""
    if not layout.sample and not data[layout.body :].strip():
        return [pa.chunked_array([], pa.string() if t else pa.float64()) for t in as_text]
    sampled = [n for n, text in enumerate(as_text) if not text] or list(range(len(as_text)))
    sampled = sorted({*sampled[:_SAMPLED_COLUMNS], *sampled[-_SAMPLED_COLUMNS:]})
    seen = [row[n] for row in layout.sample for n in sampled if n < len(row)]
    mark = numerals.decimal_mark(seen)
    if mark is None and layout.delimiter == ";":
        _refuse_grouping_points(layout, sampled, label)
    try:
        columns = _read(data, layout, _likely_types(layout, as_text, mark), mark, label)
    except pa.ArrowInvalid:  # a word further down, or a quoted line break between two blocks
        try:
            columns = _read(data, layout, [pa.string()] * len(as_text), mark, label, careful=True)
        except pa.ArrowInvalid as error:
            raise InputError(
                f"{label} cannot be read as a table: a line is far too long, or a quotation mark "
                "is never closed. Save it again as CSV."
            ) from error
    words = [n for n, column in enumerate(columns) if column.type == pa.string()]
    for n in words:
        _refuse_open_quote(columns[n], layout, label)
        columns[n] = pc.replace_substring_regex(numerals.tidy(columns[n]), GUARDED, r"\1")
        columns[n] = columns[n] if as_text[n] else numerals.without_unit(columns[n])
    mark = mark or _late_mark({n: columns[n] for n in words if not as_text[n]}, layout, label)
    for n in words:
        parsed = None if as_text[n] else numerals.as_numbers(columns[n], mark)
        if parsed is None and mark == ",":
            parsed = numerals.with_points(columns[n])
        columns[n] = columns[n] if parsed is None else parsed
    return columns


def _likely_types(layout: Layout, as_text: Sequence[bool], mark: str | None) -> list[pa.DataType]:
    """Going straight to numbers is twice as fast as going by way of text."""
    other, rows = "." if mark == "," else ",", layout.sample[: max(2, 20_000 // len(as_text))]

    def numeric(n: int) -> bool:
        cells = (row[n] for row in rows if n < len(row) and row[n] not in numerals.MISSING)
        return all(numerals.is_number(cell) and other not in cell for cell in cells)

    return [pa.float64() if not t and numeric(n) else pa.string() for n, t in enumerate(as_text)]


def _read(
    data: bytes,
    layout: Layout,
    types: list[pa.DataType],
    mark: str | None,
    label: str,
    careful: bool = False,
) -> list[pa.ChunkedArray]:
    names, ragged = [str(n) for n in range(len(types))], []

    def on_ragged_row(row: csv.InvalidRow) -> str:
        if row.text.startswith("#") or not row.text.strip(f" \t\x1a{layout.delimiter}"):
            return "skip"
        ragged.append(row.text)
        return "error"

    block = min(max(1 << 22, _BYTES_PER_COLUMN * len(names)), 1 << 28)
    try:
        table = csv.read_csv(
            pa.BufferReader(pa.py_buffer(data).slice(layout.body)),
            csv.ReadOptions(column_names=names, block_size=block, use_threads=len(data) > block),
            csv.ParseOptions(
                delimiter=layout.delimiter,
                newlines_in_values=careful,
                invalid_row_handler=on_ragged_row,
            ),
            csv.ConvertOptions(
                check_utf8=False,
                column_types=dict(zip(names, types, strict=True)),
                null_values=numerals.MISSING,
                decimal_point=mark or ".",
            ),
        )
    except pa.ArrowInvalid:
        if careful and ragged:
            raise _ragged_error(data, layout, ragged, label) from None
        raise
    return list(table.columns)


def _ragged_error(data: bytes, layout: Layout, rows: list[str], label: str) -> InputError:
    def start_of(text: str) -> int:
        line = re.compile(rb"(?<![^\r\n])" + re.escape(text.encode()[:2000]) + rb"(?![^\r\n])")
        whole = line.search(data, layout.body) if len(text) < 500 else None
        return whole.start() if whole else data.find(text.encode(), layout.body)

    start, text = min((start_of(text), text) for text in rows)
    number = max(data.count(b"\n", 0, start), data.count(b"\r", 0, start)) + 1
    count, width = len(split_line(text, layout.delimiter)), len(layout.names)
    remedy = "Put quotes around cells that hold the separator."
    if count < width:
        remedy = "The file may be cut off. Complete that line, or remove it."
    return InputError(
        f"Line {number:,} of {label} has {count_text(count, 'cell')}, but the table has "
        f"{width:,} columns. {remedy}"
    )


def _refuse_open_quote(cells: pa.ChunkedArray, layout: Layout, label: str) -> None:
    """A stray quotation mark would swallow the rows below it."""
    for cell in cells.filter(pc.match_substring_regex(cells, "[\r\n]")).to_pylist():
        first, *lines = cell.splitlines()
        if any(line.count(layout.delimiter) == len(layout.names) - 1 for line in lines):
            raise InputError(
                f"In {label}, the quotation mark before '{first[:30]}' is not closed on its line. "
                "Close it or remove it."
            )


def _refuse_grouping_points(layout: Layout, columns: list[int], label: str) -> None:
    """Where semicolons separate, `1.234` beside `987`, or `25.000` throughout, is in thousands."""
    for n in columns:
        cells = [row[n] for row in layout.sample if n < len(row)]
        pointed = [cell for cell in cells if "." in cell and numerals.could_be_either(cell)]
        hundreds = any(re.fullmatch(r"-?\d{3}", cell) for cell in cells)
        if pointed and (hundreds or (len(pointed) > 2 and all(c[-2:] == "00" for c in pointed))):
            raise InputError(
                f"In {label}, column '{layout.names[n]}' holds '{pointed[0]}', where the point "
                "could mark decimals or thousands. Save the numbers without grouped thousands."
            )


def _late_mark(columns: dict[int, pa.ChunkedArray], layout: Layout, label: str) -> numerals.Mark:
    """The decimal mark, where the first rows did not show it."""
    with_commas = {
        n: cells.filter(pc.match_substring(cells, ","))[:1000].to_pylist()
        for n, cells in columns.items()
    }
    if mark := numerals.decimal_mark(cell for cells in with_commas.values() for cell in cells):
        return mark
    for n, cells in with_commas.items():
        if cells and all(map(numerals.could_be_either, cells)):
            if layout.delimiter == ";":
                return ","
            raise InputError(
                f"In {label}, column '{layout.names[n]}' holds '{cells[0]}', where the comma could "
                "mark decimals or thousands. Save the numbers with a decimal point and no commas."
            )
    return "."
