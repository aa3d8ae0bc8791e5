"""ADNI's expression file, whose people are named in rows above the header."""

import re

from alois.core.data.kinds import ViewKind
from alois.core.errors import InputError
from alois.io.formats import Hints
from alois.io.tables.dialects import Unwrapped, properties_of
from alois.io.tables.layout import Layout, find_delimiter, head_rows


def unwrap(data: bytes, label: str) -> Unwrapped:
    """Find the table, with subject ids as its header and the rows above it as sample data."""
    delimiter = find_delimiter(data, label)
    header_start = re.search(rb'(?<=[\r\n])"?ProbeSet', data)
    split = header_start.start() if header_start else 0
    above = {row.cells[0]: row.cells for row in head_rows(data[:split], delimiter, label)}
    header, *below = head_rows(data[split : split + 2**21], delimiter, label)
    subjects = above.pop("SubjectID", [])
    if len(subjects) < 4:
        raise InputError(f"{label} looks like ADNI's expression file, but has no SubjectID row.")
    names = [*header.cells[:3], *subjects[3:]]
    names += [""] * (len(header.cells) - len(names))
    sample = [row.cells for row in below if len(row.cells) == len(names)]
    layout = Layout(delimiter, names, split + header.end, sample)
    described = properties_of([*above.values()], names, 2)
    return Unwrapped("ADNI expression", data, layout, 3, described, hints=Hints(ViewKind.LOG))
