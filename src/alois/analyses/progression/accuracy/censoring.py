"""Scoring people whose follow-up may end early.

`outcomes` has two columns: a time, and 1 for the event, 2 for a competing event or 0 for neither.
"""

import numpy as np


def status(outcomes: np.ndarray, horizon: float) -> np.ndarray:
    """1 for the event by the horizon, 0 for someone known not to have had it, else NaN."""
    time, cause = outcomes.T
    spared = (time >= horizon) | (cause == 2)
    return np.where((cause == 1) & (time <= horizon), 1, np.where(spared, 0, np.nan))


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
    staying = np.cumprod(1 - ranked * ~known[order] / np.maximum(left, 1e-12), axis=-1)
    weights = np.empty_like(ranked)
    weights[..., order] = ranked * known[order] / np.where(staying > 0, staying, np.inf)
    return weights
