"""Outcomes whose onset is known only to lie between two times, as weighted exact outcomes.

`outcomes` has three columns: the end, its cause (1 the event, 2 a competing one, 0 none), and the
last time seen well. Nothing here knows of a model, so every model is scored on the same rows.
"""

from typing import NamedTuple

import numpy as np

_SUBINTERVALS = 4  # equal parts of an interval, besides those that horizons cut


class Onsets(NamedTuple):
    """Weighted rows of (time, cause). A person's weights sum to P(event-free at time 0)."""

    outcomes: np.ndarray
    person: np.ndarray
    weight: np.ndarray


def possible_onsets(outcomes: np.ndarray, horizons: np.ndarray) -> Onsets:
    """The outcomes, with each onset distributed over its interval at the cohort's hazard.

    Someone who died or left without being seen again may have had an onset too, at that hazard.
    """
    return _distribute_onsets(outcomes, horizons, onset_rate(outcomes, horizons[-1]))


def onset_rate(outcomes: np.ndarray, until: float) -> float:
    """The constant hazard up to a time, by expectation-maximisation over the unknown onsets."""
    rate = 0.1 / until
    if (outcomes[:, 2] < outcomes[:, 0]).any():
        # What may have happened unseen says nothing of the rate.
        seen = outcomes.copy()
        seen[:, 0] = np.where(seen[:, 1] == 1, seen[:, 0], seen[:, 2])
        for _ in range(6):
            rows = _distribute_onsets(seen, np.array([until]), rate)
            time, cause = rows.outcomes.T
            events = rows.weight @ ((cause == 1) & (time <= until))
            rate = (events + 0.1) / (rows.weight @ np.minimum(time, until) + until)
    return rate


def _distribute_onsets(outcomes: np.ndarray, horizons: np.ndarray, rate: float) -> Onsets:
    end, cause, last_well = outcomes.T
    interval_censored = np.flatnonzero(last_well < end)
    first, last = last_well[interval_censored, None], end[interval_censored, None]
    fixed = np.clip(np.append(0, horizons), first, last)
    even = np.clip(first + (last - first) * np.linspace(0, 1, _SUBINTERVALS + 1), first, last)
    cuts = np.sort(np.column_stack([fixed, even]))
    onset_cdf = -np.expm1(-rate * (cuts - first))
    onset_cdf /= np.where(cause[interval_censored, None] == 1, onset_cdf[:, -1:], 1)
    rest = np.ones(len(end))
    rest[interval_censored] = 1 - onset_cdf[:, -1]
    middles = (cuts[:, 1:] + cuts[:, :-1]) / 2
    person = np.append(np.arange(len(end)), interval_censored.repeat(middles.shape[1]))
    time, weight = np.append(end, middles), np.append(rest, np.diff(onset_cdf))
    rows = np.column_stack([time, np.append(cause, np.ones(middles.size))])
    kept = (weight > 1e-9) & (time > 0)
    return Onsets(rows[kept], person[kept], weight[kept])
