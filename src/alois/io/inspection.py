"""What `alois check` found, and how it is laid out as text."""

from dataclasses import dataclass, field
from pathlib import Path
from textwrap import fill

import numpy as np
import pandas as pd

from alois.core.data.views import Cohort
from alois.core.errors import a_few
from alois.core.options import Source
from alois.core.plurals import count_text
from alois.io.formats import Holds, holds
from alois.io.limits import free_memory, size_text
from alois.io.tables.text import read_start


@dataclass(repr=False)
class Inspection:
    """What `check` found. `overlap` counts the people that each two views share."""

    inputs: pd.DataFrame
    facts: list[str]
    memory: int  # bytes that the analysis would need
    overlap: pd.DataFrame = field(default_factory=pd.DataFrame)
    types: dict[str, str] = field(default_factory=dict)  # of the sample table's columns, or inputs
    dropped: pd.DataFrame = field(default_factory=pd.DataFrame)
    notes: list[str] = field(default_factory=list)

    def __repr__(self) -> str:
        free = free_memory()
        verdict = "" if self.memory <= free else " It would not fit, and would be refused."
        shared = []
        if len(self.overlap) > 1:
            shared = _aligned(self.overlap.reset_index(names="in both"))
        sections = {
            "Inputs": _aligned(self.inputs),
            "People": [*self.facts, *shared],
            "Columns": self._types(),
            "Dropped": self._dropped() or ["Nothing."],
            "Notes": [fill(note, 96, subsequent_indent="    ") for note in self.notes],
            "Memory": [f"About {size_text(self.memory)}, of {size_text(free)} free.{verdict}"],
        }
        return "\n\n".join(
            "\n  ".join([title, *lines]) for title, lines in sections.items() if lines
        )

    def _types(self) -> list[str]:
        types = pd.Series(self.types, dtype=object)
        return [
            fill(f"{type}: {', '.join(names.index)}", 96, subsequent_indent="    ")
            for type, names in types.groupby(types)
        ]

    def _dropped(self) -> list[str]:
        if self.dropped.empty:
            return []
        groups = self.dropped.groupby(["source", "kind", "reason"])["name"]
        return [
            f"{source}: {count_text(len(names), kind)}, {reason} ({a_few(names, 3)})"
            for (source, kind, reason), names in groups
        ]


def describe_input(
    name: str,
    format: str,
    missing: np.ndarray,
    rows: str = "person",
    columns: str = "feature",
    kind: str = "",
) -> list[str]:
    """A row of `Inspection.inputs`, from a mask of the missing values."""
    size = f"{count_text(len(missing), rows)} x {count_text(missing.shape[1], columns)}"
    return [name, format, size, _share(missing.mean() if missing.size else 0), kind]


def input_table(rows: list[list[str]]) -> pd.DataFrame:
    """The table `Inspection.inputs`, from rows that `describe_input` made."""
    return pd.DataFrame(rows, columns=["input", "format", "kept", "missing", "kind"])


def presence(cohort: Cohort) -> pd.DataFrame:
    """A table of people by views that says who has a value in which."""
    return pd.DataFrame({name: v.values.notna().any(axis=1) for name, v in cohort.views.items()})


def count_levels(column: str, values: pd.Series) -> str:
    """A sentence that counts the first levels of a column."""
    counts = values.value_counts().sort_index()
    listed = ", ".join(f"{name} {n:,}" for name, n in counts.head(12).items())
    return f"By {column}: {listed}."


def first_lines(source: Source) -> list[str]:
    """The first lines of a text file, or none for any other source."""
    if not isinstance(source, Path) or not source.is_file():
        return []
    if holds(source) in (Holds.WORKBOOK, Holds.ANNOTATED, Holds.BINARY):
        return []
    return read_start(source, 4000).replace(b"\0", b"").decode("latin-1").splitlines()


def _share(share: float) -> str:
    return "none" if share == 0 else f"{share:.1%}" if share >= 0.001 else "under 0.1%"


def _aligned(table: pd.DataFrame) -> list[str]:
    if table.empty:
        return []
    table = table.loc[:, (table != "").any()]
    rows = [list(map(str, row)) for row in (table.columns, *table.to_numpy())]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
