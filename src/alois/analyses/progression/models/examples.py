"""What a forecast learns from: histories up to a landmark, each with what followed."""

from collections.abc import Iterable
from typing import NamedTuple, TypeVar

import numpy as np

from alois.analyses.progression.models.hazard import Periods, onset_periods, periods
from alois.analyses.progression.models.histories import Scale
from alois.core.data.visits import Cause

_FEWEST_PERIODS = 4

Arrays = TypeVar("Arrays", bound=tuple)


class Examples(NamedTuple):
    """One person may give an example at each of several landmarks."""

    histories: np.ndarray
    outcomes: np.ndarray  # as `FollowUp.outcomes` gives them
    person: np.ndarray
    own: np.ndarray  # true at the landmarks where forecasts will be used
    rate: np.ndarray  # the hazard of the event, which places an onset between two visits

    @classmethod
    def of(
        cls,
        histories: np.ndarray,
        outcomes: np.ndarray,
        person: np.ndarray,
        own: np.ndarray,
        horizon: float,
    ) -> "Examples":
        """With a first rate for everyone, so low that an onset is spread almost evenly."""
        return cls(histories, outcomes, person, own, np.full(len(own), 0.1 / horizon))

    @property
    def causes(self) -> list[Cause]:
        """Each gets a hazard of its own."""
        return [Cause.EVENT, Cause.COMPETING][: 1 + (self.outcomes[:, 1] == Cause.COMPETING).any()]

    def take(self, rows: np.ndarray) -> "Examples":
        return Examples(*(part[rows] for part in self))

    def periods(self, edges: np.ndarray, cause: Cause = Cause.EVENT) -> Periods:
        """Weighted so that an event seen from several landmarks counts once against a penalty."""
        if cause == Cause.EVENT:
            cut = onset_periods(self.outcomes, edges, self.rate)
        else:
            end, ended_by, _ = self.outcomes.T
            cut = periods(np.column_stack([end, ended_by == cause]), edges)
        cases = self.person[cut.events.any(1)]
        weight = len(np.unique(cases)) / len(cases) if len(cases) else 1.0
        return Periods(cut.exposure * weight, cut.events * weight)


def fine_edges(horizons: np.ndarray) -> np.ndarray:
    """Ends of periods: the horizons, with more between a few, since early events say more."""
    parts = -(-_FEWEST_PERIODS // len(horizons))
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
