"""From a file's text to its table, which a format may wrap in lines of its own."""

import re
from collections import defaultdict
from typing import NamedTuple

from alois.core.errors import InputError
from alois.io.formats import Holds, format_of_text
from alois.io.profiles import profile_of_text
from alois.io.tables.layout import (
    SPACES,
    Layout,
    find_delimiter,
    find_layout,
    head_rows,
    split_line,
)

Described = dict[str, dict[str, str]]  # property, then sample, to value
_PROSE = rb"^[^,;\t|]*[A-Za-z]{2}\S* \S+ [^,;\t|]*[A-Za-z]{2}|^[^,;\t|]*\w: [A-Za-z]"
_DELIMITER_NAMES = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar"}


class Unwrapped(NamedTuple):
    """A table's text and layout, and whatever its format says besides."""

    format: str
    data: bytes
    layout: Layout
    annotations: int = 0  # if features are in rows, the leading columns that describe them
    described: Described | None = None
    rows: int | None = None  # as declared by the file


def unwrap(data: bytes, label: str, header: bool | None, delimiter: str | None) -> Unwrapped:
    """Find the table in a text, by its format's reader or as plain delimited text."""
    if known := format_of_text(data):
        if known.holds == Holds.TABLE:
            unwrapped: Unwrapped = known.read(data, label)
            return unwrapped
        if known.advice:
            raise InputError(f"{label} is not a table: it is {known.name}. {known.advice}.")
    if (profile := profile_of_text(data)) and profile.after:
        data = data.partition(profile.after.encode())[2]
    delimiter = delimiter or find_delimiter(data, label)
    format = (
        profile.name if profile else f"{_DELIMITER_NAMES.get(delimiter, 'space')}-separated table"
    )
    if delimiter == SPACES:
        data, delimiter = with_tabs(data), "\t"
    layout = find_layout(data, label, header, delimiter)
    return Unwrapped(format, _without_footer(data, layout), layout)


def _without_footer(data: bytes, layout: Layout) -> bytes:
    """Sentences below a table have too few cells to be rows of it."""
    end, delimiter = len(data), layout.delimiter.encode()
    while (start := data.rfind(b"\n", 0, end - 1) + 1) > layout.body:
        line = data[start:end].strip()
        is_prose = 2 * line.count(delimiter) < len(layout.names) - 1 and re.search(_PROSE, line)
        if line and not is_prose:
            break
        end = start
    return data[:end] if data[end:].strip() else data


def with_tabs(data: bytes) -> bytes:
    """Space-separated text as tab-separated text."""
    lines = data.decode().splitlines()
    return "".join("\t".join(split_line(line, SPACES)) + "\n" for line in lines).encode()


def unwrap_gct(data: bytes, label: str) -> Unwrapped:
    """Find the table of a GCT 1.2 or 1.3 file, and check its declared size."""
    if re.match(rb'"?#1\.3', data):  # this version's code for a missing value
        data = re.sub(rb"(?<=[\t,;])-666(?:\.0*)?(?=[\t,;\r\n]|\Z)", b"", data)
    delimiter = find_delimiter(data, label) if re.match(rb'"?#1\.\d"?[,;]', data) else "\t"
    rows = head_rows(data, delimiter, label)
    sizes = " ".join(rows[1].cells).split() if len(rows) > 2 else []
    if len(sizes) not in (2, 4) or not all(size.isdecimal() for size in sizes):
        raise InputError(f"{label} starts as a GCT file, but lacks its line of sizes or header.")
    features, samples, annotations, properties = map(int, [*sizes, "1", "0"][:4])
    header, *below = rows[2:]
    named = sum(map(bool, header.cells[1 + annotations :]))
    if named != samples or len(below) < properties:
        raise InputError(
            f"{label} declares {samples:,} samples, but its header names {named:,}. "
            "The file is cut off, or its second line needs correcting."
        )
    described = _properties_of([row.cells for row in below[:properties]], header.cells, annotations)
    body = rows[2 + properties].end
    layout = Layout(delimiter, header.cells, body, [row.cells for row in below[properties:]])
    return Unwrapped("GCT", data, layout, 1 + annotations, described, features)


def _properties_of(rows: list[list[str]], names: list[str], annotations: int) -> Described:
    """Rows that describe the samples, as a mapping from property and sample to value."""
    described: Described = defaultdict(dict)
    for cells in rows:
        for name, value in list(zip(names, cells, strict=False))[1 + annotations :]:
            if name:
                described[cells[0]][name] = value
    return {name: values for name, values in described.items() if any(values.values())}
