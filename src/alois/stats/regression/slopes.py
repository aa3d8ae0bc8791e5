"""The slope of an outcome on each of many scores in turn, beside the same covariates.

One extreme person can fool the usual error of a linear or a Cox model, and repeated samples fool
any. There the error is the larger of the model's own and a sandwich's.
"""

import numpy as np

from alois.core.errors import require_finite
from alois.stats.clusters import cluster_sums
from alois.stats.regression.estimates import Estimates, cluster_correction, residuals
from alois.stats.regression.likelihoods import Derivatives, Likelihood, ProportionalOdds

_CELLS = 2_000_000
_MOST_STEPS = 60
_UNBOUNDED = 10.0  # an error of this size, on the log scale, means that the slope has no maximum


def linear_slopes(
    scores: np.ndarray, outcome: np.ndarray, basis: np.ndarray, clusters: np.ndarray | None = None
) -> Estimates:
    """`scores` is rows by scores. One that the covariates explain wholly gets NaN."""
    own, left = _own_parts(scores, basis), residuals(outcome, basis)
    weights = own / np.square(own).sum(axis=0)
    slopes = left @ weights
    errors = left[:, None] - own * slopes
    freedom = np.full(len(slopes), len(left) - basis.shape[1] - 2.0)
    variance = np.square(errors).sum(axis=0) / freedom * np.square(weights).sum(axis=0)
    found = Estimates(slopes, np.sqrt(variance), freedom)
    robust = _robust(found, weights * errors, own, basis, clusters)
    return robust._replace(freedom=freedom) if clusters is None else robust


def likeliest_slopes(
    scores: np.ndarray, model: Likelihood, basis: np.ndarray, clusters: np.ndarray | None = None
) -> Estimates:
    """By maximum likelihood, with Wald's errors. A score that parts the outcome fully gets NaN."""
    own = _own_parts(scores, basis)
    slopes, errors = np.full((2, scores.shape[1]), np.nan)
    influence, usable = np.zeros(scores.shape), np.flatnonzero(~np.isnan(own[0]))
    step = max(1, _CELLS // (len(scores) * (basis.shape[1] + len(model.intercepts) + 1)))
    for part in (usable[start : start + step] for start in range(0, len(usable), step)):
        shared = np.broadcast_to(basis * np.sqrt(len(basis)), (len(part), *basis.shape))
        fitted, at = _maximise(model, np.concatenate([own.T[part, :, None], shared], axis=2))
        first = np.linalg.inv(_steadied(at.information))[:, 0]
        slopes[part], errors[part] = fitted[:, 0], np.sqrt(np.abs(first[:, 0]))
        influence[:, part] = np.matvec(at.gradients, first).T
    slopes[~(errors < _UNBOUNDED)] = np.nan
    found = Estimates(slopes, errors, np.full(len(slopes), np.inf))
    if clusters is None and isinstance(model, ProportionalOdds):
        return found
    events = model.telling.sum() if clusters is None else len(np.unique(clusters[model.telling]))
    found = found._replace(freedom=np.full(len(slopes), max(events - 1.0, 1)))
    return _robust(found, influence, own, basis, clusters)


def _own_parts(scores: np.ndarray, basis: np.ndarray) -> np.ndarray:
    own = residuals(scores.astype(float), basis)
    return np.where(own.std(axis=0) > 1e-5 * np.abs(scores).max(axis=0), own, np.nan)


def _steadied(information: np.ndarray) -> np.ndarray:
    """A rare level of a covariate may hold one outcome only. Its slope then has no bound."""
    return information + 1e-10 * np.eye(information.shape[1])


def _maximise(model: Likelihood, designs: np.ndarray) -> tuple[np.ndarray, Derivatives]:
    """Newton's method, with each model's step halved until it gains."""
    start = np.append(np.zeros(designs.shape[2]), model.intercepts)
    parameters, length = np.tile(start, (len(designs), 1)), np.ones(len(designs))
    at = model(designs, parameters)
    require_finite("An adjusted model", *at)
    for _ in range(_MOST_STEPS):
        gradient = at.gradients.sum(axis=1)
        step = np.linalg.solve(_steadied(at.information), gradient[..., None])[..., 0]
        if not len(open_ := np.flatnonzero(np.vecdot(step, gradient) > 1e-10)):
            break
        tried = parameters[open_] + length[open_, None] * step[open_]
        with np.errstate(all="ignore"):  # a step that overflows does not gain
            there = model(designs[open_], tried)
        gains = (there.value >= at.value[open_] - 1e-9) & np.isfinite(there.information).all((1, 2))
        for whole, part in zip((parameters, *at), (tried, *there), strict=True):
            whole[open_[gains]] = part[gains]
        length[open_] = np.where(gains, 1, length[open_] / 2)
    return parameters, at


def _robust(
    found: Estimates,
    influence: np.ndarray,
    own: np.ndarray,
    basis: np.ndarray,
    clusters: np.ndarray | None,
) -> Estimates:
    units = np.arange(len(own)) if clusters is None else clusters
    squares = np.square(cluster_sums(influence, units))
    errors, freedom = np.full((2, len(found.value)), np.nan)
    for score in np.flatnonzero(~np.isnan(found.value)):
        factors, freedom[score] = cluster_correction(own[:, score], basis, units)
        errors[score] = np.sqrt(factors @ squares[:, score])
    # Of independent rows, a normal score has a third as many degrees as rows: it is to lose none.
    freedom = np.minimum(freedom * (3 if clusters is None else 1), found.freedom)
    return Estimates(found.value, np.maximum(errors, found.error), freedom)
