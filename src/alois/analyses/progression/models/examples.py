"""What a forecast learns from: histories up to a landmark, each with what followed."""

from collections.abc import Iterable
from typing import NamedTuple, TypeVar

import numpy as np

from alois.analyses.progression.models.hazard import Periods, onset_periods, periods
from alois.analyses.progression.models.histories import Scale
from alois.core.data.visits import Cause

_MIN_PERIODS = 4  # so that the likelihood tells early events from late ones

Arrays = TypeVar("Arrays", bound=tuple)


class Examples(NamedTuple):
    """The training rows of a landmark model. One person may give a row at each landmark."""

    histories: np.ndarray
    outcomes: np.ndarray  # as `FollowUp.outcomes` gives them
    person: np.ndarray
    primary: np.ndarray  # true at the user's landmarks, false at the auxiliary ones
    rate: np.ndarray  # the hazard of the event, which places an onset between two visits

    @classmethod
    def of(
        cls,
        histories: np.ndarray,
        outcomes: np.ndarray,
        person: np.ndarray,
        primary: np.ndarray,
        horizon: float,
    ) -> "Examples":
        """Examples with an initial hazard so low that an onset is distributed almost evenly."""
        return cls(histories, outcomes, person, primary, np.full(len(primary), 0.1 / horizon))

    @property
    def causes(self) -> list[Cause]:
        """The causes that need a hazard model: the event, and any competing event."""
        return [Cause.EVENT, Cause.COMPETING][: 1 + (self.outcomes[:, 1] == Cause.COMPETING).any()]

    def take(self, rows: np.ndarray) -> "Examples":
        """The examples in these rows."""
        return Examples(*(part[rows] for part in self))

    def periods(self, edges: np.ndarray, cause: Cause = Cause.EVENT) -> Periods:
        """The person-periods of a cause, weighted so that an event counts once over landmarks."""
        if cause == Cause.EVENT:
            person_periods = onset_periods(self.outcomes, edges, self.rate)
        else:
            end, ended_by, _ = self.outcomes.T
            person_periods = periods(np.column_stack([end, ended_by == cause]), edges)
        cases = self.person[person_periods.events.any(1)]
        weight = len(np.unique(cases)) / len(cases) if len(cases) else 1.0
        return Periods(person_periods.exposure * weight, person_periods.events * weight)


def fine_edges(horizons: np.ndarray) -> np.ndarray:
    """The ends of the periods: the horizons, subdivided if they are few."""
    parts = -(-_MIN_PERIODS // len(horizons))
    starts = np.concatenate([[0], horizons[:-1]])
    return np.linspace(starts, horizons, parts + 1)[1:].T.ravel()


def slope_penalties(scale: Scale) -> np.ndarray:
    """The ridge on each scaled column. Among many columns, each is expected to matter less.

    Scaling stretches a rare level of text, which is no reason to expect more of it.
    """
    two_valued = (np.diff(scale.knots) > 0).sum(1) == 1
    stretch = np.maximum(two_valued * np.ptp(scale.scores, axis=1) / 2, 1)
    return max(20.0, len(stretch) / 2) * stretch**2


def stacked(models: Iterable[Arrays]) -> Arrays:
    """Named tuples of arrays as one, with a new first axis."""
    listed = list(models)
    return type(listed[0])(*map(np.array, zip(*listed, strict=True)))
