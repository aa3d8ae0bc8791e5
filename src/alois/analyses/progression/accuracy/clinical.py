"""Measures of a forecast of risk: predictive values, calibration, concordance and net benefit.

As in `metrics`, a weight may have an axis of resamples before that of the people.
"""

import numpy as np
from scipy.special import expit, logit

from alois.stats.validation.metrics import weighted_mean

_FLOOR = 1e-6
_CASES_AT_ONCE = 256


def call_measures(
    truth: np.ndarray, called: np.ndarray, weight: np.ndarray
) -> dict[str, np.ndarray]:
    """The measures of a two by two table, from one pass over the weights."""
    true_no, false_yes, false_no, true_yes = (weight @ np.eye(4)[2 * (truth == 1) + called]).T
    parts = {
        "accuracy": (true_yes + true_no, false_yes + false_no),
        "sensitivity": (true_yes, false_no),
        "specificity": (true_no, false_yes),
        "ppv": (true_yes, false_yes),
        "npv": (true_no, false_no),
    }
    with np.errstate(invalid="ignore"):
        return {name: right / (right + wrong) for name, (right, wrong) in parts.items()}


def calibration_line(
    truth: np.ndarray, risk: np.ndarray, weight: np.ndarray, resampled: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The calibration intercept, with the slope held at 1, and the calibration slope.

    They are logistic regressions on the log odds of the risk, fitted under `weight`. Each row of
    `resampled` takes one Newton step from that fit, which is right to first order.
    """
    odds, ones = logit(risk.clip(_FLOOR, 1 - _FLOOR)), np.ones(len(risk))
    intercept = _logistic(ones[:, None], odds, truth, weight, resampled)
    slope = _logistic(np.column_stack([ones, odds]), 0 * odds, truth, weight, resampled)
    return intercept[:, 0], slope[:, 1]


def concordance(
    outcomes: np.ndarray, risk: np.ndarray, horizon: float, counts: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """Uno's C up to the horizon, in Wolbers's form for competing events.

    It is the chance that a case has a higher risk than someone who is followed for longer, or who
    had a competing event before. `weight` is `censoring_weights` of these `counts`.
    """
    time, cause = outcomes.T
    turn = 2 * np.unique(time, return_inverse=True)[1] + (cause == 0)  # losses follow events
    cases = np.flatnonzero((cause == 1) & (time <= horizon))
    cases = cases[np.argsort(turn[cases], kind="stable")]
    order = np.argsort(risk, kind="stable")
    ranks = [np.searchsorted(risk[order], risk, side=side) for side in ("left", "right")]
    won, pairs = np.zeros((2, len(counts)))
    for block in np.array_split(cases, len(cases) // _CASES_AT_ONCE + 1) if len(cases) else []:
        # Rivals within the block's stretch of time are compared one by one, the rest by sums.
        first, last = turn[block[[0, -1]]]
        near = (first <= turn) & (turn <= last)
        beats = np.sign(risk[block] - risk[near, None]) / 2 + 0.5
        later, mine = turn[near, None] > turn[block], weight[:, block]
        squared = mine**2 / np.where(mine > 0, counts[:, block], 1)
        sides = [(squared, counts, later, turn > last)]
        if (cause == 2).any():
            earlier = ~later & (cause[near, None] == 2)
            sides.append((mine, weight, earlier, (turn < first) & (cause == 2)))
        for own, rivals, compared, far in sides:
            kept = order[far[order]]
            below = np.cumulative_sum(rivals.take(kept, axis=1), axis=1, include_initial=True)
            passed = np.cumulative_sum(far[order], include_initial=True)
            lower = sum(below[:, passed[rank[block]]] for rank in ranks) / 2
            won += (own * (lower + rivals[:, near] @ (beats * compared))).sum(1)
            pairs += (own * (below[:, -1:] + rivals[:, near] @ compared.astype(float))).sum(1)
    return won / np.where(pairs > 0, pairs, np.nan)


def net_benefit(
    truth: np.ndarray, risk: np.ndarray, weight: np.ndarray, thresholds: np.ndarray
) -> np.ndarray:
    """True positives a person, less false ones at the odds of each threshold."""
    called = risk[:, None] >= thresholds
    worth = np.where(truth[:, None] == 1, 1, -thresholds / (1 - thresholds))
    return weighted_mean(called * worth, weight)


def _logistic(
    design: np.ndarray,
    offset: np.ndarray,
    truth: np.ndarray,
    weight: np.ndarray,
    resampled: np.ndarray,
) -> np.ndarray:
    """NaN where there is no finite fit: the risks are all alike, or part the outcomes entirely."""
    width = design.shape[1]
    squares = (design[:, :, None] * design[:, None]).reshape(len(design), -1)

    def step(point: np.ndarray, weights: np.ndarray) -> np.ndarray:
        fitted = expit(offset + design @ point)
        gradient = weights @ (design * (truth - fitted)[:, None])
        curvature = weights @ (squares * (fitted * (1 - fitted))[:, None])
        curvature = curvature.reshape(-1, width, width) + 1e-9 * np.eye(width)
        return np.linalg.solve(curvature, gradient[..., None])[..., 0]

    point = np.zeros(width)
    for _ in range(40 if width == 1 or np.ptp(design[:, 1]) > 1e-9 else 0):
        move = step(point, weight[None])[0]
        if np.abs(move).max() < 1e-6:
            return point + step(point, resampled)
        point += move / max(1, np.abs(move).max() / 2)
    return np.full((len(resampled), width), np.nan)
