"""ADNI's expression file, whose people are named in rows above the header."""

import re

from alois.core.data.kinds import ViewKind
from alois.core.errors import InputError
from alois.io.formats import Hints
from alois.io.tables.dialects import Unwrapped, properties_of
from alois.io.tables.layout import Layout, find_delimiter, head_rows


def unwrap(data: bytes, label: str) -> Unwrapped:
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
    return Unwrapped(
        "ADNI expression",
        data,
        layout,
        3,
        properties_of([*above.values()], names, 2),
        hints=Hints(ViewKind.LOG),
    )
