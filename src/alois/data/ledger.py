"""The record of what was changed or left out on the way from files to findings."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

Kind = Literal["person", "feature", "spectrum", "visit", "row", "column"]


@dataclass
class Ledger:
    """Notes and reasons are shown in the report, so they never hold a participant's id."""

    notes: list[str] = field(default_factory=list)
    _dropped: list[tuple[str, str, str, str]] = field(default_factory=list)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def drop(self, kind: Kind, source: str, names: Iterable[object], reason: str) -> None:
        """`source` is a view's name or an input's role, so that file names shape no table."""
        self._dropped += [(kind, source, str(name), reason) for name in names]

    def listed(self, kind: Kind, source: str) -> list[str]:
        return [entry[2] for entry in self._dropped if entry[:2] == (kind, source)]

    def dropped(self) -> pd.DataFrame:
        return pd.DataFrame(sorted(self._dropped), columns=["kind", "source", "name", "reason"])
