"""The share of people who are still free of an event, as follow-up goes on."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

_TAIL = 0.025


class Curve(NamedTuple):
    """Kaplan and Meier's curve, from time 0, with 95% limits on the log-log scale."""

    time: np.ndarray
    event_free: np.ndarray
    low: np.ndarray
    high: np.ndarray
    at_risk: np.ndarray

    def at(self, times: np.ndarray | float) -> "Curve":
        """The steps that hold at these times."""
        steps = np.searchsorted(self.time, times, side="right") - 1
        return Curve(*(part[steps] for part in self))


def kaplan_meier(outcomes: np.ndarray) -> Curve:
    """`outcomes` has two columns: the time, and 1 where it is that of the event."""
    time, place = np.unique(np.append(0, outcomes[:, 0]), return_inverse=True)
    ending, events = (np.bincount(place[1:], w, len(time)) for w in (None, outcomes[:, 1]))
    at_risk = np.cumsum(ending[::-1])[::-1]
    event_free = np.cumprod(1 - events / at_risk)
    with np.errstate(divide="ignore", invalid="ignore"):
        error = np.sqrt(np.cumsum(events / (at_risk * (at_risk - events)))) / -np.log(event_free)
    reach = np.exp(ndtri(1 - _TAIL) * np.nan_to_num(error, posinf=0, neginf=0))
    # Before any event, the formula gives no width at all. The exact binomial limit does.
    low = np.where(event_free == 1, _TAIL ** (1 / at_risk), event_free**reach)
    return Curve(time, event_free, low, event_free ** (1 / reach), at_risk)
