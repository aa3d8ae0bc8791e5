"""Survival against one score at a time."""

import numpy as np

MAX_LOG_RATIO = 10.0  # reached only when a score orders the events perfectly


def logrank_scores(time: np.ndarray, event: np.ndarray) -> np.ndarray:
    """Each person's events minus those expected by their time."""
    _, moment, leaving = np.unique(time, return_inverse=True, return_counts=True)
    at_risk = np.cumsum(leaving[::-1])[::-1]
    return event - np.cumsum(np.bincount(moment, event) / at_risk)[moment]


def cox_slopes(
    scores: np.ndarray, time: np.ndarray, event: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The log hazard ratio of each column alone and its standard error, with Efron's ties."""
    order = np.lexsort((~event, time))
    x, time, event = scores[order], time[order], event[order]
    rows = np.flatnonzero(event)
    first = np.searchsorted(time, time[rows])
    tied = np.bincount(first)[first]
    used = ((rows - first) / tied)[:, None]

    def over_risk_sets(values: np.ndarray) -> np.ndarray:
        later = np.cumsum(np.vstack([values, np.zeros(x.shape[1])])[::-1], axis=0)[::-1]
        return (1 - used) * later[first] + used * later[first + tied]

    slope = np.zeros(x.shape[1])
    for _ in range(40):
        weight = np.exp(np.clip(x * slope, -300, 300))
        total = over_risk_sets(weight)
        mean = over_risk_sets(weight * x) / total
        information = (over_risk_sets(weight * x**2) / total - mean**2).sum(axis=0).clip(1e-12)
        step = np.clip((x[rows] - mean).sum(axis=0) / information, -0.4, 0.4)
        slope = np.clip(slope + step, -MAX_LOG_RATIO, MAX_LOG_RATIO)
        if np.abs(step).max() < 1e-9:
            break
    return slope, information**-0.5
