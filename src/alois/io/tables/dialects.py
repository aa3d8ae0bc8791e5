"""Formats that wrap a delimited table in lines of their own: GEO, GCT, FreeSurfer and ADNI."""

import re
from collections import defaultdict
from typing import NamedTuple

from alois.errors import InputError, a_few
from alois.io.tables.layout import (
    SPACES,
    Layout,
    find_delimiter,
    find_layout,
    head_rows,
    split_line,
)
from alois.io.views import geo

Described = dict[str, dict[str, str]]  # property, then sample, to value
FREESURFER_STATS = "FreeSurfer statistics of one person"
CLS_START = rb"\d+[ \t]+\d+[ \t]+1\s+#|#numeric\s"
_DELIMITER_NAMES = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar"}
_OTHER_FORMATS = {
    rb"\s*<\?xml|\s*<(indexedmzML|mzML|mzXML)": "XML. Spectra go to `alois staging`",
    rb"(?i)\s*<(!doctype|html)": "a web page. Download the file itself",
    rb"##fileformat=VCF": "a VCF of genotypes. Give it with --view",
    CLS_START: "a CLS file of labels. Give it with --samples",
    rb"version https://git-lfs": "a Git LFS pointer. Fetch the file itself",
    rb"RD[AX][23]\n|%PDF": "a PDF or R data file. Save the table as CSV",
}


class Unwrapped(NamedTuple):
    """A table's text and layout, and whatever its format says besides."""

    format: str
    data: bytes
    layout: Layout
    annotations: int = 0  # if features are in rows, the leading columns that describe them
    described: Described | None = None
    rows: int | None = None  # as declared by the file


def unwrap(data: bytes, label: str, header: bool | None, delimiter: str | None) -> Unwrapped:
    start = data[:200_000]
    for pattern, what in _OTHER_FORMATS.items():
        if re.match(pattern, start):
            raise InputError(f"{label} is not a table: it is {what}.")
    if geo.is_geo(start):
        return _geo(data, label)
    if re.match(rb'"?#1\.[23]\b', start):
        return _gct(data, label)
    if re.search(rb"(?m)^# ColHeaders ", start):
        return _freesurfer_stats(data, label)
    if re.search(rb'[\r\n]"?ProbeSet"?[,;\t]"?LocusLink', start) and b"SubjectID" in start:
        return _adni_expression(data, label)
    delimiter = delimiter or find_delimiter(data, label)
    format = f"{_DELIMITER_NAMES.get(delimiter, 'space')}-separated table"
    if delimiter == SPACES:
        data, delimiter = _with_tabs(data), "\t"
    return Unwrapped(format, data, find_layout(data, label, header, delimiter))


def _with_tabs(data: bytes) -> bytes:
    lines = data.decode().splitlines()
    return "".join("\t".join(split_line(line, SPACES)) + "\n" for line in lines).encode()


def _geo(data: bytes, label: str) -> Unwrapped:
    format, table = geo.cut_table(data, label)
    layout = find_layout(table, label, delimiter="\t")
    if format == geo.PLATFORM:
        # Older annotation files give the Gene Ontology's terms and its ids the same headings.
        names = layout.names
        unique = [f"{name} {n}" if name in names[:n] else name for n, name in enumerate(names)]
        return Unwrapped(format, table, layout._replace(names=unique))
    samples = [n for n, name in enumerate(layout.names) if name.startswith("GSM")]
    return Unwrapped(format, table, layout, min(samples, default=1), geo.describe(data, label))


def _gct(data: bytes, label: str) -> Unwrapped:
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
    described = _properties([row.cells for row in below[:properties]], header.cells, annotations)
    body = rows[2 + properties].end
    layout = Layout(delimiter, header.cells, body, [row.cells for row in below[properties:]])
    return Unwrapped("GCT", data, layout, 1 + annotations, described, features)


def _adni_expression(data: bytes, label: str) -> Unwrapped:
    delimiter = find_delimiter(data, label)
    found = re.search(rb'(?<=[\r\n])"?ProbeSet', data)
    split = found.start() if found else 0
    above = {row.cells[0]: row.cells for row in head_rows(data[:split], delimiter, label)}
    header, *below = head_rows(data[split : split + 2**21], delimiter, label)
    subjects = above.pop("SubjectID", [])
    if len(subjects) < 4:
        raise InputError(f"{label} looks like ADNI's expression file, but has no SubjectID row.")
    names = [*header.cells[:3], *subjects[3:]]
    names += [""] * (len(header.cells) - len(names))
    sample = [row.cells for row in below if len(row.cells) == len(names)]
    layout = Layout(delimiter, names, split + header.end, sample)
    return Unwrapped("ADNI expression", data, layout, 3, _properties([*above.values()], names, 2))


def _properties(rows: list[list[str]], names: list[str], annotations: int) -> Described:
    described: Described = defaultdict(dict)
    for cells in rows:
        for name, value in list(zip(names, cells, strict=False))[1 + annotations :]:
            if name:
                described[cells[0]][name] = value
    return dict(described)


def _freesurfer_stats(data: bytes, label: str) -> Unwrapped:
    before, _, table = data.partition(b"# ColHeaders ")
    table = _with_tabs(table)
    declared = re.search(rb"# NRows (\d+)", before)
    layout = find_layout(table, label, delimiter="\t")
    if "StructName" not in layout.names:
        raise InputError(f"{label} has no column 'StructName'. It has {a_few(layout.names)}.")
    return Unwrapped(FREESURFER_STATS, table, layout, rows=int(declared[1]) if declared else None)
