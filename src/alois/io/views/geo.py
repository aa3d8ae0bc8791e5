"""The files of the Gene Expression Omnibus: series matrix, data set (GDS) and platform (GPL)."""

import re
from collections import defaultdict

from alois.errors import InputError, a_few
from alois.io.tables.layout import split_line

SERIES, DATASET, PLATFORM = "GEO series matrix", "GEO data set (SOFT)", "GEO platform annotation"
_TABLES = {b"series_matrix": SERIES, b"dataset": DATASET, b"platform": PLATFORM}
_SAMPLE_FIELDS = {"title": "title", "source_name_ch1": "source", "platform_id": "platform"}


def is_geo(start: bytes) -> bool:
    pattern = rb'\s*"?(!Series_|!Sample_|!series_matrix|\^(DATABASE|DATASET|Annotation|PLATFORM))'
    return re.match(pattern, start) is not None


def cut_table(data: bytes, label: str) -> tuple[str, bytes]:
    """The kind of file, and the text between the marks that open and close its table."""
    for name, format in _TABLES.items():
        begin = re.search(rb"!%s_table_begin[^\r\n]*" % name, data)
        if begin and (end := data.find(b"!%s_table_end" % name, begin.end())) >= 0:
            return format, data[begin.end() : end].rstrip(b'"').lstrip(b"\r\n")
    raise InputError(
        f"{label} is a GEO file without a complete table: it is cut off, or holds descriptions "
        "only. Download the series matrix or the full SOFT file again."
    )


def describe(data: bytes, label: str) -> dict[str, dict[str, str]]:
    """What the file says of its samples: property, then accession, to value."""
    head = re.split(rb"!(?:series_matrix|dataset)_table_begin", data, maxsplit=1)[0].decode()
    return _subsets(head) if "!subset_" in head else _characteristics(head, label)


def _characteristics(head: str, label: str) -> dict[str, dict[str, str]]:
    lines = [split_line(line, "\t") for line in re.findall(r'(?m)^"?!Sample_[^\r\n]*', head)]
    samples = next((row[1:] for row in lines if row[0] == "!Sample_geo_accession"), [])
    described: dict[str, dict[str, str]] = defaultdict(dict)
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
            key, colon, value = cell.partition(":")
            if field in _SAMPLE_FIELDS or not colon:
                key, value = _SAMPLE_FIELDS.get(field, "characteristics"), cell
            elif field.endswith("ch2"):
                key += " (channel 2)"
            if sample and value.strip():
                values = described[key.strip()]
                values[sample] = "; ".join(filter(None, [values.get(sample), value.strip()]))
    return dict(described)


def _subsets(head: str) -> dict[str, dict[str, str]]:
    described: dict[str, dict[str, str]] = defaultdict(dict)
    for block in head.split("^SUBSET")[1:]:
        fields = dict(re.findall(r"!subset_(\w+) = ([^\r\n]*)", block))
        for sample in re.findall(r"[^,\s]+", fields.get("sample_id", "")):
            described[fields.get("type", "subset").strip()][sample] = fields.get("description", "")
    return dict(described)
