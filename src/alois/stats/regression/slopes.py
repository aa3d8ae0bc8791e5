"""The slope of an outcome on each of many scores in turn, beside the same covariates.

One extreme person can fool the usual error of a linear or a Cox model, and repeated samples fool
any. There the error is the larger of the model's own and a sandwich's.
"""

import numpy as np

from alois.core.errors import require_finite
from alois.stats.clusters import cluster_sums
from alois.stats.regression.estimates import Estimates, cluster_correction, residuals
from alois.stats.regression.likelihoods import Derivatives, Likelihood, ProportionalOdds

_BLOCK_CELLS = 2_000_000  # held in memory at once
_MAX_NEWTON_STEPS = 60  # ample: only a slope without a finite maximum takes so many
_SEPARATION_ERROR = (
    10.0  # an error of this size, on the log scale, means that the slope has no maximum
)


def fit_ols(
    scores: np.ndarray, outcome: np.ndarray, basis: np.ndarray, clusters: np.ndarray | None = None
) -> Estimates:
    """The least-squares slope b of outcome = a + b score + covariates, for each score.

    `scores` is rows by scores. One that is collinear with the covariates gets NaN.
    """
    adjusted, adjusted_outcome = _residualised(scores, basis), residuals(outcome, basis)
    weights = adjusted / np.square(adjusted).sum(axis=0)
    slopes = adjusted_outcome @ weights
    errors = adjusted_outcome[:, None] - adjusted * slopes
    df = np.full(len(slopes), len(adjusted_outcome) - basis.shape[1] - 2.0)
    variance = np.square(errors).sum(axis=0) / df * np.square(weights).sum(axis=0)
    estimates = Estimates(slopes, np.sqrt(variance), df)
    robust = _with_sandwich_errors(estimates, weights * errors, adjusted, basis, clusters)
    return robust._replace(degrees_of_freedom=df) if clusters is None else robust


def fit_glm(
    scores: np.ndarray, model: Likelihood, basis: np.ndarray, clusters: np.ndarray | None = None
) -> Estimates:
    """The maximum-likelihood slope of each score in a logistic, ordinal or Cox model.

    Standard errors are Wald's, or the sandwich's if larger. Complete separation gives NaN.
    """
    adjusted = _residualised(scores, basis)
    slopes, errors = np.full((2, scores.shape[1]), np.nan)
    influence, usable = np.zeros(scores.shape), np.flatnonzero(~np.isnan(adjusted[0]))
    step = max(1, _BLOCK_CELLS // (len(scores) * (basis.shape[1] + len(model.intercepts) + 1)))
    for part in (usable[start : start + step] for start in range(0, len(usable), step)):
        shared = np.broadcast_to(basis * np.sqrt(len(basis)), (len(part), *basis.shape))
        fitted, derivatives = _maximise(
            model, np.concatenate([adjusted.T[part, :, None], shared], axis=2)
        )
        covariance_row = np.linalg.inv(_with_jitter(derivatives.information))[:, 0]
        slopes[part], errors[part] = fitted[:, 0], np.sqrt(np.abs(covariance_row[:, 0]))
        influence[:, part] = np.matvec(derivatives.gradients, covariance_row).T
    slopes[~(errors < _SEPARATION_ERROR)] = np.nan
    estimates = Estimates(slopes, errors, np.full(len(slopes), np.inf))
    if clusters is None and isinstance(model, ProportionalOdds):
        return estimates
    events = model.telling.sum() if clusters is None else len(np.unique(clusters[model.telling]))
    estimates = estimates._replace(degrees_of_freedom=np.full(len(slopes), max(events - 1.0, 1)))
    return _with_sandwich_errors(estimates, influence, adjusted, basis, clusters)


def _residualised(scores: np.ndarray, basis: np.ndarray) -> np.ndarray:
    adjusted = residuals(scores.astype(float), basis)
    return np.where(adjusted.std(axis=0) > 1e-5 * np.abs(scores).max(axis=0), adjusted, np.nan)


def _with_jitter(information: np.ndarray) -> np.ndarray:
    """A rare level of a covariate may hold one outcome only. Its slope then has no bound."""
    return information + 1e-10 * np.eye(information.shape[1])


def _maximise(model: Likelihood, designs: np.ndarray) -> tuple[np.ndarray, Derivatives]:
    """Newton's method, with each model's step halved until it gains."""
    start = np.append(np.zeros(designs.shape[2]), model.intercepts)
    parameters, step_size = np.tile(start, (len(designs), 1)), np.ones(len(designs))
    current = model(designs, parameters)
    require_finite("An adjusted model", *current)
    for _ in range(_MAX_NEWTON_STEPS):
        gradient = current.gradients.sum(axis=1)
        step = np.linalg.solve(_with_jitter(current.information), gradient[..., None])[..., 0]
        if not len(active := np.flatnonzero(np.vecdot(step, gradient) > 1e-10)):
            break
        proposal = parameters[active] + step_size[active, None] * step[active]
        with np.errstate(all="ignore"):  # a step that overflows does not gain
            proposed = model(designs[active], proposal)
        improved = (proposed.value >= current.value[active] - 1e-9) & np.isfinite(
            proposed.information
        ).all((1, 2))
        for whole, part in zip((parameters, *current), (proposal, *proposed), strict=True):
            whole[active[improved]] = part[improved]
        step_size[active] = np.where(improved, 1, step_size[active] / 2)
    return parameters, current


def _with_sandwich_errors(
    estimates: Estimates,
    influence: np.ndarray,
    adjusted: np.ndarray,
    basis: np.ndarray,
    clusters: np.ndarray | None,
) -> Estimates:
    units = np.arange(len(adjusted)) if clusters is None else clusters
    squares = np.square(cluster_sums(influence, units))
    errors, df = np.full((2, len(estimates.value)), np.nan)
    for score in np.flatnonzero(~np.isnan(estimates.value)):
        factors, df[score] = cluster_correction(adjusted[:, score], basis, units)
        errors[score] = np.sqrt(factors @ squares[:, score])
    # Of independent rows, a normal score has a third as many degrees as rows: it is to lose none.
    df = np.minimum(df * (3 if clusters is None else 1), estimates.degrees_of_freedom)
    return Estimates(estimates.value, np.maximum(errors, estimates.error), df)
