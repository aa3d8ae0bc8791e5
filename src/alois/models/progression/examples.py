"""What a forecast learns from: histories up to a landmark, each with what followed."""

from typing import NamedTuple

import numpy as np

from alois.solvers.progression.hazard import Periods, periods

_FEWEST_PERIODS = 4


class Examples(NamedTuple):
    """One person may give an example at each of several landmarks."""

    histories: np.ndarray
    outcomes: np.ndarray  # time from the landmark to the end, and 1 where the end is the event
    person: np.ndarray
    own: np.ndarray  # true at the landmark where the forecast will be used

    def take(self, rows: np.ndarray) -> "Examples":
        return Examples(*(part[rows] for part in self))

    def periods(self, edges: np.ndarray) -> Periods:
        """Weighted so that an event seen from several landmarks counts once against a penalty."""
        cut = periods(self.outcomes, edges)
        cases = self.person[cut.events.any(1)]
        weight = len(np.unique(cases)) / len(cases) if len(cases) else 1.0
        return Periods(cut.exposure * weight, cut.events * weight)


def fine_edges(horizons: np.ndarray) -> np.ndarray:
    """Ends of periods: the horizons, with more between a few, since early events say more."""
    parts = -(-_FEWEST_PERIODS // len(horizons))
    starts = np.concatenate([[0], horizons[:-1]])
    return np.linspace(starts, horizons, parts + 1)[1:].T.ravel()


def slope_penalty(columns: int) -> float:
    """The ridge on one scaled column. Among many columns, each is expected to matter less."""
    return max(10.0, columns / 2)
