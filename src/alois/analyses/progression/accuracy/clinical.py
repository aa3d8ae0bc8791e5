"""Measures of a forecast of risk under censoring: predictive values, calibration and net benefit.

As in `metrics`, a weight may have an axis of resamples before that of the people.

`outcomes` has two columns: a time, and 1 for the event, 2 for a competing event or 0 for neither.
"""

import numpy as np
from scipy.special import expit, logit

from alois.stats.validation.metrics import weighted_mean

_MIN_RISK = 1e-6  # keeps the log odds finite
_CASES_AT_ONCE = 256  # bounds the memory of pairwise comparisons


def classification_measures(
    truth: np.ndarray, positive: np.ndarray, weight: np.ndarray
) -> dict[str, np.ndarray]:
    """The measures of a two by two table, from one pass over the weights."""
    true_negative, false_positive, false_negative, true_positive = (
        weight @ np.eye(4)[2 * (truth == 1) + positive]
    ).T
    parts = {
        "accuracy": (true_positive + true_negative, false_positive + false_negative),
        "sensitivity": (true_positive, false_negative),
        "specificity": (true_negative, false_positive),
        "ppv": (true_positive, false_positive),
        "npv": (true_negative, false_negative),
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
    log_odds, ones = logit(risk.clip(_MIN_RISK, 1 - _MIN_RISK)), np.ones(len(risk))
    intercept = _logistic(ones[:, None], log_odds, truth, weight, resampled)
    slope = _logistic(np.column_stack([ones, log_odds]), 0 * log_odds, truth, weight, resampled)
    return intercept[:, 0], slope[:, 1]


def concordance(
    outcomes: np.ndarray,
    risk: np.ndarray,
    horizon: float,
    counts: np.ndarray,
    weight: np.ndarray,
    strata: np.ndarray | None = None,
) -> np.ndarray:
    """Uno's C up to the horizon, in the form for competing events of Wolbers et al. (2014).

    It is the probability that a case has a higher risk than someone who is followed for longer, or
    who had a competing event before. `weight` is `censoring_weights` of these `counts`. With
    `strata`, only pairs within a stratum count.
    """
    parts: list[slice | np.ndarray] = (
        [slice(None)] if strata is None else [strata == one for one in np.unique(strata)]
    )
    concordant, pairs = np.sum(
        [
            _concordant_pairs(outcomes[rows], risk[rows], horizon, counts[:, rows], weight[:, rows])
            for rows in parts
        ],
        axis=0,
    )
    return concordant / np.where(pairs > 0, pairs, np.nan)


def _concordant_pairs(
    outcomes: np.ndarray, risk: np.ndarray, horizon: float, counts: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """The weight of the concordant pairs and of all comparable ones, as 2 x resamples."""
    time, cause = outcomes.T
    time_rank = 2 * np.unique(time, return_inverse=True)[1] + (cause == 0)  # losses follow events
    cases = np.flatnonzero((cause == 1) & (time <= horizon))
    cases = cases[np.argsort(time_rank[cases], kind="stable")]
    order = np.argsort(risk, kind="stable")
    ranks = [np.searchsorted(risk[order], risk, side=side) for side in ("left", "right")]
    concordant, pairs = np.zeros((2, len(counts)))
    for block in np.array_split(cases, len(cases) // _CASES_AT_ONCE + 1) if len(cases) else []:
        # People within the block's span of time are compared one by one, the rest by sums.
        first, last = time_rank[block[[0, -1]]]
        near = (first <= time_rank) & (time_rank <= last)
        higher = np.sign(risk[block] - risk[near, None]) / 2 + 0.5
        later, case_weight = time_rank[near, None] > time_rank[block], weight[:, block]
        squared = case_weight**2 / np.where(case_weight > 0, counts[:, block], 1)
        sides = [(squared, counts, later, time_rank > last)]
        if (cause == 2).any():
            earlier = ~later & (cause[near, None] == 2)
            sides.append((case_weight, weight, earlier, (time_rank < first) & (cause == 2)))
        for left_weight, right_weight, compared, far in sides:
            kept = order[far[order]]
            below = np.cumulative_sum(right_weight.take(kept, axis=1), axis=1, include_initial=True)
            passed = np.cumulative_sum(far[order], include_initial=True)
            lower = sum(below[:, passed[rank[block]]] for rank in ranks) / 2
            ranked_lower = lower + right_weight[:, near] @ (higher * compared)
            comparable = below[:, -1:] + right_weight[:, near] @ compared.astype(float)
            concordant += (left_weight * ranked_lower).sum(1)
            pairs += (left_weight * comparable).sum(1)
    return np.array([concordant, pairs])


def net_benefit(
    truth: np.ndarray, risk: np.ndarray, weight: np.ndarray, thresholds: np.ndarray
) -> np.ndarray:
    """(TP - FP t / (1 - t)) / n at each threshold t (Vickers and Elkin 2006)."""
    positive = risk[:, None] >= thresholds
    benefit = np.where(truth[:, None] == 1, 1, -thresholds / (1 - thresholds))
    return weighted_mean(positive * benefit, weight)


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

    def step(coefficients: np.ndarray, weights: np.ndarray) -> np.ndarray:
        fitted = expit(offset + design @ coefficients)
        gradient = weights @ (design * (truth - fitted)[:, None])
        hessian = weights @ (squares * (fitted * (1 - fitted))[:, None])
        hessian = hessian.reshape(-1, width, width) + 1e-9 * np.eye(width)
        return np.linalg.solve(hessian, gradient[..., None])[..., 0]

    coefficients = np.zeros(width)
    for _ in range(40 if width == 1 or np.ptp(design[:, 1]) > 1e-9 else 0):
        change = step(coefficients, weight[None])[0]
        if np.abs(change).max() < 1e-6:
            return coefficients + step(coefficients, resampled)
        coefficients += change / max(1, np.abs(change).max() / 2)
    return np.full((len(resampled), width), np.nan)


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
