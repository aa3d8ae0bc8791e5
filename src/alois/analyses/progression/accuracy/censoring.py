"""Scoring people whose follow-up may end early.

`outcomes` has two columns: a time, and 1 for the event, 2 for a competing event or 0 for neither.
"""

import numpy as np


def status(outcomes: np.ndarray, horizon: float) -> np.ndarray:
    """1 for the event by the horizon, 0 for someone known not to have had it, else NaN."""
    time, cause = outcomes.T
    event_free = (time >= horizon) | (cause == 2)
    return np.where((cause == 1) & (time <= horizon), 1, np.where(event_free, 0, np.nan))


def censoring_weights(
    outcomes: np.ndarray, horizon: float, counts: np.ndarray | None = None
) -> np.ndarray:
    """Inverse probability of censoring weights (Graf et al. 1999); 0 if the status is unknown.

    `counts` says how often each person is in the sample, and may have leading axes.
    """
    counts = np.ones(len(outcomes)) if counts is None else counts
    known = ~np.isnan(status(outcomes, horizon))
    order = np.lexsort((~known, outcomes[:, 0]))  # at one time, events come before losses
    ranked = counts[..., order].astype(float)
    at_risk = np.cumsum(ranked[..., ::-1], axis=-1)[..., ::-1]
    uncensored = np.cumprod(1 - ranked * ~known[order] / np.maximum(at_risk, 1e-12), axis=-1)
    weights = np.empty_like(ranked)
    weights[..., order] = ranked * known[order] / np.where(uncensored > 0, uncensored, np.inf)
    return weights
