"""The files of the Gene Expression Omnibus: series matrix, data set (GDS) and platform (GPL)."""

import re
from collections import defaultdict
from collections.abc import Iterator

from alois.core.data.headings import words_of
from alois.core.errors import InputError, a_few
from alois.io.tables.dialects import Described, Unwrapped
from alois.io.tables.layout import find_layout, split_line

SERIES, DATASET, PLATFORM = "GEO series matrix", "GEO data set (SOFT)", "GEO platform annotation"
_TABLES = {b"series_matrix": SERIES, b"dataset": DATASET, b"platform": PLATFORM}
_SAMPLE_FIELDS = {"title": "title", "source_name_ch1": "source", "platform_id": "platform"}


def unwrap(data: bytes, label: str) -> Unwrapped:
    """Find the table of a GEO file, and what the file says of its samples."""
    format, table = _cut_table(data, label)
    layout = find_layout(table, label, delimiter="\t")
    if format == PLATFORM:
        # Older annotation files give the Gene Ontology's terms and its ids the same headings.
        names = layout.names
        unique = [f"{name} {n}" if name in names[:n] else name for n, name in enumerate(names)]
        return Unwrapped(format, table, layout._replace(names=unique))
    samples = [n for n, name in enumerate(layout.names) if name.startswith("GSM")]
    return Unwrapped(format, table, layout, min(samples, default=1), _describe(data, label))


def _cut_table(data: bytes, label: str) -> tuple[str, bytes]:
    """The kind of file, and the text between the marks that open and close its table."""
    for name, format in _TABLES.items():
        begin = re.search(rb"!%s_table_begin[^\r\n]*" % name, data)
        if begin and (end := data.find(b"!%s_table_end" % name, begin.end())) >= 0:
            return format, data[begin.end() : end].rstrip(b'"').lstrip(b"\r\n")
    raise InputError(
        f"{label} is a GEO file without a complete table: it is cut off, or holds descriptions "
        "only. Download the series matrix or the full SOFT file again."
    )


def _describe(data: bytes, label: str) -> Described:
    """What the file says of its samples: property, then accession, to value."""
    head = re.split(rb"!(?:series_matrix|dataset)_table_begin", data, maxsplit=1)[0].decode()
    head = head.replace("\r", "\n")
    return _subsets(head) if "!subset_" in head else _characteristics(head, label)


def _characteristics(head: str, label: str) -> Described:
    lines = [split_line(line, "\t") for line in re.findall(r'(?m)^"?!Sample_[^\r\n]*', head)]
    samples = next((row[1:] for row in lines if row[0] == "!Sample_geo_accession"), [])
    described: Described = defaultdict(dict)
    spelling: dict[str, str] = {}  # submitters vary a key's case from sample to sample
    for field, *cells in lines if samples else []:
        field = field.removeprefix("!Sample_")
        if field not in _SAMPLE_FIELDS and not field.startswith("characteristics"):
            continue
        if len(cells) != len(samples):
            raise InputError(
                f"In {label}, the line !Sample_{field} has {len(cells)} entries for the samples "
                f"{a_few(samples, 2)}. The file is damaged: download it again."
            )
        for sample, cell in zip(samples, cells, strict=True):
            # Where a sample lacks one characteristic the rest move up, so only the key tells.
            for key, value in _pairs(field, cell):
                if sample and value:
                    values = described[spelling.setdefault(words_of(key.lower()), key)]
                    values[sample] = "; ".join(filter(None, [values.get(sample), value]))
    return dict(described)


def _pairs(field: str, cell: str) -> Iterator[tuple[str, str]]:
    """Old series put all of a sample's characteristics in one cell: `Age: 60; Sex: F`."""
    if field in _SAMPLE_FIELDS or ":" not in cell:
        yield _SAMPLE_FIELDS.get(field, "characteristics"), cell.strip()
        return
    for part in re.split(r"[;,]\s*(?=[A-Za-z][^:;,]*:)", cell):
        key, colon, value = part.partition(":")
        key, value = (key, value) if colon else ("characteristics", part)
        yield key.strip() + " (channel 2)" * field.endswith("ch2"), value.strip()


def _subsets(head: str) -> Described:
    described: Described = defaultdict(dict)
    for block in head.split("^SUBSET")[1:]:
        fields = dict(re.findall(r"!subset_(\w+) = ([^\r\n]*)", block))
        for sample in re.findall(r"[^,\s]+", fields.get("sample_id", "")):
            described[fields.get("type", "subset").strip()][sample] = fields.get("description", "")
    return dict(described)
