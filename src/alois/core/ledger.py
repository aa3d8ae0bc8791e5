"""The record of what was done, changed or left out on the way from files to findings."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from alois.core.schema import Column, Role, TableSchema

Kind = Literal["person", "feature", "spectrum", "visit", "row", "column"]

# An analysis adds its own columns, by `with_columns`. The page shows the table beside `dropped`.
KEPT = TableSchema(
    "kept",
    "One row for each view, with how much of it entered the analysis.",
    (Column("view", Role.NAME, "The view's name."),),
)
DROPPED = TableSchema(
    "dropped",
    "One row for each person, feature, spectrum, visit, row or column that was left out.",
    (
        Column("kind", Role.NAME, "Which of those it is."),
        Column("source", Role.NAME, "The view or input that held it."),
        Column("name", Role.PRIVATE, "Its id or name."),
        Column("reason", Role.NAME, "Why it was left out."),
    ),
)


@dataclass
class Ledger:
    """A run's notes, steps and omissions. All but the names dropped appear in the report."""

    notes: list[str] = field(default_factory=list)
    public_notes: list[str] = field(default_factory=list)
    steps: list[dict[str, Any]] = field(default_factory=list)
    _dropped: list[tuple[str, str, str, str]] = field(default_factory=list)

    def note(self, text: str, public: str | None = None) -> None:
        """Tell the user of a decision. The page shows the note as it is.

        A note that quotes values of the sample table, which may be rare or name donors, or a file's
        name, must therefore come with a `public` wording that does without them.
        """
        if text not in self.notes:
            self.notes.append(text)
        if (public := public or text) not in self.public_notes:
            self.public_notes.append(public)

    def step(self, name: str, view: str | None = None, /, **facts: Any) -> None:
        """Record a step that ran. The report's methods have a sentence for each, and no other.

        Views that went through a step with the same facts share one entry.
        """
        blank: dict[str, Any] = {"views": []}
        entry = {"step": name, **facts} | ({} if view is None else blank)
        alike = [step for step in self.steps if step | blank == entry | blank]
        if not alike:
            self.steps.append(entry)
        if view is not None and view not in (views := (alike or [entry])[0]["views"]):
            views.append(view)

    def drop(self, kind: Kind, source: str, names: Iterable[object], reason: str) -> None:
        """Record what was left out. `source` is a view's name or an input's role, never a file."""
        self._dropped += [(kind, source, str(name), reason) for name in names]

    def listed(self, kind: Kind, source: str) -> list[str]:
        """The names of this kind that were dropped from a source."""
        return [entry[2] for entry in self._dropped if entry[:2] == (kind, source)]

    def dropped(self) -> pd.DataFrame:
        """The table `dropped`."""
        return DROPPED.from_rows(sorted(self._dropped))
