"""Follow-up time and event, taken from the sample table."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from alois.core.data.columns import ColumnType, as_type
from alois.core.data.levels import fold_level
from alois.core.data.views import require_column
from alois.core.errors import InputError, a_few
from alois.design.covariates import as_groups
from alois.design.options import Survival

MIN_EVENTS = 3  # as for the smallest group that is tested


@dataclass(frozen=True)
class Outcome:
    """A time-to-event outcome. `time` and `event` cover the people who have both."""

    name: str
    columns: tuple[str, str]
    time: pd.Series
    event: pd.Series

    @property
    def is_testable(self) -> bool:
        """Whether there are enough events and people for a test."""
        return bool(self.event.sum() >= MIN_EVENTS and len(self.time) >= 2 * MIN_EVENTS)

    def among(self, people: pd.Index) -> "Outcome":
        """The outcome restricted to these people, in their order."""
        kept = people[people.isin(self.time.index)]
        return replace(self, time=self.time[kept], event=self.event[kept])


def find_outcome(samples: pd.DataFrame, named: Survival) -> Outcome:
    """Read and check the time and event that `--survival` names."""
    columns = (named.time, named.event)
    for column in columns:
        require_column(samples, column, "--survival")
    known = samples[list(columns)].dropna()
    time = as_type(known[named.time], ColumnType.NUMBER)
    if len(bad := known[named.time][~(np.isfinite(time) & (time >= 0))]):
        raise InputError(
            f"--survival takes times from '{named.time}', which holds {a_few(bad.unique(), 3)}. "
            "Times must be numbers of 0 or more; leave the unknown ones empty."
        )
    event = named.event + (f"={named.value}" if named.value else "")
    name = f"survival ({named.time}, {event})"
    outcome = Outcome(name, columns, time, _events(known[named.event], named))
    if not outcome.is_testable:
        raise InputError(
            f"--survival {named.time},{event} gives {outcome.event.sum()} events in {len(time)} "
            f"people, and a test needs {MIN_EVENTS} in {2 * MIN_EVENTS}. Check the columns."
        )
    return outcome


def _events(column: pd.Series, named: Survival) -> pd.Series:
    groups = as_groups(column)
    text = groups.astype(str).map(fold_level)
    if named.value is None and (plain := as_type(column, ColumnType.EVENT)).notna().all():
        return plain.astype(bool)
    if named.value is not None and (marked := text == fold_level(named.value)).any():
        return marked
    raise InputError(
        f"'{named.event}' holds {a_few(groups.cat.categories)}. Say which of them is the event, "
        f"as in --survival {named.time},{named.event}=VALUE."
    )
