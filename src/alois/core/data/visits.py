"""People followed over time: what was measured at each visit, and what became of them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, TypeVar

import numpy as np
import pandas as pd

Times = TypeVar("Times", bound=Any)  # an array or a series

UNNAMED_UNIT = "time units"
# One schedule of visits can be four times as dense as another. Units are further apart.
WIDEST_GAP_RATIO = 4.2


class State(IntEnum):
    """What a visit's diagnosis means for the forecast."""

    UNKNOWN = 0
    AT_RISK = 1
    TARGET = 2
    CONTROL = 3  # milder than the states at risk
    OTHER = 4


class Cause(IntEnum):
    """Why follow-up ended."""

    CENSORED = 0
    EVENT = 1
    COMPETING = 2


@dataclass(frozen=True)
class Visits:
    """One row a visit, sorted by person and then by time since that person's origin.

    `values` has NaN where nothing was measured. Text is held as one column of 0 and 1 for each
    level. A fact that does not change, such as sex, stands once, at the first visit that gives it.
    """

    people: pd.Index
    person: np.ndarray
    time: np.ndarray
    state: np.ndarray
    values: np.ndarray
    columns: tuple[str, ...]
    modality: tuple[str, ...]  # of each column
    batches: pd.DataFrame  # each visit's site, scanner and the like, if there are any

    @property
    def starts(self) -> np.ndarray:
        """The row of each person's first visit."""
        return np.searchsorted(self.person, np.arange(len(self.people)))

    @property
    def median_gap(self) -> float:
        """The median over people of the median time between their visits; 0 if no one has two."""
        again = np.diff(self.person) == 0
        gaps = pd.Series(np.diff(self.time)[again]).groupby(self.person[1:][again]).median()
        return float(gaps.median()) if len(gaps) else 0.0

    def are_ids(self, words: Iterable[object]) -> bool:
        """Whether a column's levels name people, as a proband's do. Numbers may agree by chance."""
        names = {str(word).casefold() for word in words if not str(word).isdigit()}
        return not names.isdisjoint(str(person).casefold() for person in self.people)

    def count_by(self, time: float) -> np.ndarray:
        """How many visits each person has had by a time."""
        return np.bincount(self.person[self.time <= time], minlength=len(self.people))

    def state_at(self, time: float) -> np.ndarray:
        """Each person's latest known state at a time."""
        rows = np.flatnonzero((self.time <= time) & (self.state != State.UNKNOWN))
        latest = rows[np.diff(self.person[rows], append=-1) != 0]
        states = np.full(len(self.people), State.UNKNOWN)
        states[self.person[latest]] = self.state[latest]
        return states

    def take(self, people: np.ndarray) -> "Visits":
        """The visits of these people, given as ascending indices."""
        rows = np.isin(self.person, people)
        return replace(
            self,
            people=self.people[people],
            person=np.searchsorted(people, self.person[rows]),
            time=self.time[rows],
            state=self.state[rows],
            values=self.values[rows],
            batches=self.batches[rows],
        )

    def select(self, names: list[str]) -> "Visits":
        """The visits with only these columns, in this order."""
        places = [self.columns.index(name) for name in names]
        modality = tuple(self.modality[place] for place in places)
        return replace(self, values=self.values[:, places], columns=tuple(names), modality=modality)


@dataclass(frozen=True)
class FollowUp:
    """Visits with each person's outcome: `end` is the time of the event, or else of last contact.

    `end` is NaN for someone whose outcome is unknown. `competing` marks an end that rules the event
    out, such as death. `last_well` is when a person was last known to be event-free: onset lies
    between it and `end`, and the two are equal where times are exact. `traits` has a row a person,
    with the columns by which accuracy is broken down.
    """

    visits: Visits
    end: np.ndarray
    event: np.ndarray
    competing: np.ndarray
    last_well: np.ndarray
    traits: pd.DataFrame
    clusters: np.ndarray | None = None  # shared by ids of one person; None if all differ

    @property
    def has_intervals(self) -> bool:
        """Whether anyone's outcome is interval-censored."""
        return bool((self.last_well < self.end).any())

    def cluster_of(self, people: np.ndarray) -> np.ndarray:
        """The unit of folds and resamples that each of these people belongs to."""
        return people if self.clusters is None else self.clusters[people]

    def at_risk(self, landmark: float) -> np.ndarray:
        """Those who are seen by the landmark, in a state at risk, and followed beyond it."""
        eligible = (self.visits.state_at(landmark) == State.AT_RISK) & (self.end > landmark)
        return np.flatnonzero(eligible)

    def outcomes(self, people: np.ndarray, landmark: float) -> np.ndarray:
        """Three columns: the end, its `Cause`, and when last seen well, both from the landmark."""
        end = tidy_time(self.end[people] - landmark)
        last_well = tidy_time(self.last_well[people] - landmark)
        cause = Cause.EVENT * self.event[people] + Cause.COMPETING * self.competing[people]
        return np.column_stack([end, cause, last_well])

    def take(self, people: np.ndarray) -> "FollowUp":
        """The follow-up of these people, given as ascending indices."""
        parts = (self.end, self.event, self.competing, self.last_well)
        end, event, competing, last_well = (part[people] for part in parts)
        traits = self.traits.iloc[people]
        clusters = None if self.clusters is None else self.clusters[people]
        return FollowUp(
            self.visits.take(people), end, event, competing, last_well, traits, clusters
        )


def level_name(column: str, level: str) -> str:
    """The name of a level's indicator. The page must not show it, since it holds the level."""
    return f"{column}={level}"


def tidy_time(time: Times) -> Times:
    """Undo rounding error, so that 73.3 - 67.3 falls on a landmark of 6 and not after it."""
    return time.round(8)
