"""The Kaplan-Meier estimator of survival and the Aalen-Johansen estimator of incidence."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtri

_TAIL = 0.025  # the probability in each tail of a 95% interval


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
    """The estimate S(t) = product over t_i <= t of (1 - d_i / n_i), with Greenwood's variance.

    `outcomes` has two columns: the time, and 1 for an event or 0 for censoring.
    """
    time, time_index = np.unique(np.append(0, outcomes[:, 0]), return_inverse=True)
    exits, events = (np.bincount(time_index[1:], w, len(time)) for w in (None, outcomes[:, 1]))
    at_risk = np.cumsum(exits[::-1])[::-1]
    event_free = np.cumprod(1 - events / at_risk)
    with np.errstate(divide="ignore", invalid="ignore"):
        standard_error = np.sqrt(np.cumsum(events / (at_risk * (at_risk - events)))) / -np.log(
            event_free
        )
    exponent = np.exp(ndtri(1 - _TAIL) * np.nan_to_num(standard_error, posinf=0, neginf=0))
    # Before any event, the formula gives no width at all. The exact binomial limit does.
    low = np.where(event_free == 1, _TAIL ** (1 / at_risk), event_free**exponent)
    return Curve(time, event_free, low, event_free ** (1 / exponent), at_risk)


class Incidence(NamedTuple):
    """Aalen and Johansen's curves from time 0. The limits are those of `incidence`."""

    incidence: np.ndarray
    low: np.ndarray
    high: np.ndarray
    competing: np.ndarray


def aalen_johansen(outcomes: np.ndarray, weight: np.ndarray, times: np.ndarray) -> Incidence:
    """The cumulative incidence F(t) = sum of S(t_i-) d_i / n_i (Aalen and Johansen 1978).

    It is given at `times`. `outcomes` holds the time, and 1 for the event or 2 for a competing one.

    The variance is the delta method's, which is Greenwood's if nothing competes, and the 95% limits
    are on the log-log scale, as in `kaplan_meier`.
    """
    time, time_index = np.unique(np.append(0, outcomes[:, 0]), return_inverse=True)
    weights = (weight, weight * (outcomes[:, 1] == 1), weight * (outcomes[:, 1] == 2))
    exits, events, competing_events = (
        np.bincount(time_index[1:], part, len(time)) for part in weights
    )
    at_risk = np.maximum(np.cumsum(exits[::-1])[::-1], 1e-12)
    all_events = events + competing_events
    survival_before = np.cumprod(np.append(1, 1 - all_events / at_risk))[:-1]
    incidence, competing = (
        np.cumsum(survival_before * part / at_risk).clip(0, 1)
        for part in (events, competing_events)
    )
    steps = np.searchsorted(time, times, side="right") - 1
    greenwood_terms = all_events / (at_risk * np.maximum(at_risk - all_events, 1e-12))
    variance = np.zeros(len(steps))
    for number, step in enumerate(steps):
        later = incidence[step] - incidence
        terms = later**2 * greenwood_terms - 2 * later * survival_before * events / at_risk**2
        terms += survival_before**2 * events * (at_risk - events) / at_risk**3
        variance[number] = max(0, terms[: step + 1].sum())
    free = 1 - incidence[steps]
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        standard_error = np.sqrt(variance) / (free * -np.log(free))
        exponent = np.exp(ndtri(1 - _TAIL) * np.nan_to_num(standard_error, posinf=0, neginf=0))
    # Before one whole event, that scale gives no width or an absurd one. The binomial limit serves.
    events_so_far = np.cumsum(events)[steps]
    high = np.where(
        events_so_far < 1 - 1e-9,
        betaincinv(events_so_far + 1, at_risk[steps], 1 - _TAIL),
        1 - free**exponent,
    )
    return Incidence(incidence[steps], 1 - free ** (1 / exponent), high, competing[steps])
