"""Scoring people whose follow-up may end early. `outcomes` has two columns: time and event."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from alois.evaluate.intervals import LEVEL


class Survival(NamedTuple):
    """Kaplan and Meier's curve, from time 0, with limits on the log-log scale."""

    time: np.ndarray
    event_free: np.ndarray
    low: np.ndarray
    high: np.ndarray
    at_risk: np.ndarray


def status(outcomes: np.ndarray, horizon: float) -> np.ndarray:
    """1 for the event by the horizon, 0 for someone followed that far without it, else NaN."""
    time, event = outcomes.T
    return np.where((event == 1) & (time <= horizon), 1, np.where(time >= horizon, 0, np.nan))


def censoring_weights(
    outcomes: np.ndarray, horizon: float, counts: np.ndarray | None = None
) -> np.ndarray:
    """One over the chance of staying in follow-up until one's status is known; 0 if it never is.

    `counts` says how often each person is in the sample, and may have leading axes.
    """
    counts = np.ones(len(outcomes)) if counts is None else counts
    known = ~np.isnan(status(outcomes, horizon))
    order = np.lexsort((~known, outcomes[:, 0]))  # at one time, events come before losses
    ranked = counts[..., order].astype(float)
    left = np.cumsum(ranked[..., ::-1], axis=-1)[..., ::-1]
    staying = np.cumprod(1 - ranked * ~known[order] / np.maximum(left, 1), axis=-1)
    weights = np.empty_like(ranked)
    weights[..., order] = ranked * known[order] / np.where(staying > 0, staying, np.inf)
    return weights


def kaplan_meier(outcomes: np.ndarray) -> Survival:
    time, place = np.unique(np.append(0, outcomes[:, 0]), return_inverse=True)
    ending, events = (np.bincount(place[1:], w, len(time)) for w in (None, outcomes[:, 1]))
    at_risk = np.cumsum(ending[::-1])[::-1]
    event_free = np.cumprod(1 - events / at_risk)
    with np.errstate(divide="ignore", invalid="ignore"):
        error = np.sqrt(np.cumsum(events / (at_risk * (at_risk - events)))) / -np.log(event_free)
    reach = np.exp(ndtri((1 + LEVEL) / 2) * np.nan_to_num(error, posinf=0, neginf=0))
    return Survival(time, event_free, event_free**reach, event_free ** (1 / reach), at_risk)
