"""The slope of an outcome on each of many scores in turn, beside the same covariates.

One extreme person, or a small group that varies more than the rest, can fool a model's own error,
and so can repeated samples. So each error is checked against that of a sandwich.
"""

from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import expit, log_expit, logit, ndtri

from alois.core.errors import require_finite
from alois.stats.clusters import cluster_sums
from alois.stats.ranks import mid_ranks
from alois.stats.regression.estimates import Estimates, cluster_correction, residuals

_BLOCK_CELLS = 2_000_000  # held in memory at once
_MAX_NEWTON_STEPS = 60  # ample: only a slope without a finite maximum takes so many
_SEPARATION_ERROR = 10.0  # a log ratio with so large an error has no maximum


class Derivatives(NamedTuple):
    """The log-likelihood, score contributions and observed information of each model."""

    value: np.ndarray
    gradients: np.ndarray  # each row's part of the gradient
    information: np.ndarray


class Likelihood(Protocol):
    """A model of an outcome that can be fitted by Newton's method."""

    intercepts: np.ndarray  # their values when every slope is zero; they follow the slopes
    telling: np.ndarray  # the rows that bear the information: events, or all but the largest level

    def __call__(self, designs: np.ndarray, parameters: np.ndarray) -> Derivatives:
        """Evaluate each design at its own parameters."""


class ProportionalOdds:
    """The cumulative logit model, logit P(Y <= k) = cut_k - x'b, for levels coded from 0.

    With two levels, this is logistic regression.
    """

    def __init__(self, codes: np.ndarray) -> None:
        self.codes, sizes = codes, np.bincount(codes)
        self.intercepts = logit(np.cumsum(sizes)[:-1] / len(codes))
        self.telling = codes != sizes.argmax()
        indicators = np.eye(len(sizes))[codes]
        self._upper, self._lower = indicators[:, :-1], indicators[:, 1:]

    def __call__(self, designs: np.ndarray, parameters: np.ndarray) -> Derivatives:
        """The log-likelihood and its derivatives. The slopes come first, and then the cuts."""
        slopes, cuts = np.split(parameters, [designs.shape[2]], axis=1)
        linear, ends = np.matvec(designs, slopes), np.full((len(cuts), 1), np.inf)
        cuts = np.hstack([-ends, cuts, ends])
        a, b = cuts[:, self.codes + 1] - linear, cuts[:, self.codes] - linear
        # A row's probability is F(a) - F(b) = F(a) F(-b) (1 - exp(b - a)), which loses no digits.
        value = log_expit(a) + log_expit(-b) + np.log(-np.expm1(b - a))
        above, below, gap = (
            expit(-a)[..., None],
            expit(b)[..., None],
            1 / np.expm1(a - b)[..., None],
        )
        upper, lower, both = self._upper, self._lower, self._upper - self._lower
        cut_gradients = above * upper - below * lower + gap * both
        density_a, density_b = above * (1 - above), below * (1 - below)
        cross = -designs.mT @ (density_a * upper + density_b * lower)
        cut_information = upper.T @ (density_a * upper) + lower.T @ (density_b * lower)
        information = np.block(
            [
                [designs.mT @ ((density_a + density_b) * designs), cross],
                [cross.mT, cut_information + both.T @ (gap * (1 + gap) * both)],
            ]
        )
        gradients = np.concatenate([(below - above) * designs, cut_gradients], axis=2)
        return Derivatives(value.sum(axis=1), gradients, information)


class ProportionalHazards:
    """Cox's partial likelihood for h(t | x) = h_0(t) exp(x'b), with Efron's method for ties."""

    intercepts = np.empty(0)

    def __init__(self, time: np.ndarray, event: np.ndarray) -> None:
        self.telling, self._order = event, np.lexsort((~event, time))
        time = time[self._order]
        self._events = np.flatnonzero(event[self._order])
        self._first = np.searchsorted(time, time[self._events])
        self._tied = np.bincount(self._first)[self._first]
        self._efron_fraction = ((self._events - self._first) / self._tied)[:, None]

    def __call__(self, designs: np.ndarray, parameters: np.ndarray) -> Derivatives:
        """The partial log-likelihood and its derivatives."""
        x, events = designs[:, self._order], self._events
        linear = np.matvec(x, parameters)[..., None]
        linear -= linear.max(axis=1, keepdims=True)
        risk = np.exp(linear)
        total = self._over_risk_sets(risk)
        mean = self._over_risk_sets(risk * x) / total
        expected = risk * self._over_events(1 / total, x.shape[1])
        gradients = risk * self._over_events(mean / total, x.shape[1]) - expected * x
        gradients[:, events] += x[:, events] - self._among_ties(mean)
        return Derivatives(
            (linear[:, events] - np.log(total)).sum(axis=(1, 2)),
            gradients[:, np.argsort(self._order)],
            x.mT @ (expected * x) - mean.mT @ mean,
        )

    def _over_risk_sets(self, values: np.ndarray) -> np.ndarray:
        """For each event, the sum over the rows at risk."""
        later = np.cumulative_sum(values[:, ::-1], axis=1, include_initial=True)[:, ::-1]
        first, fraction = self._first, self._efron_fraction
        return (1 - fraction) * later[:, first] + fraction * later[:, first + self._tied]

    def _over_events(self, values: np.ndarray, rows: int) -> np.ndarray:
        """For each row, the sum over the events at which it was at risk."""
        parts = (
            (1 - self._efron_fraction, self._first),
            (self._efron_fraction, self._first + self._tied),
        )
        before, after = (
            np.cumulative_sum(share * values, axis=1, include_initial=True)[
                :, np.searchsorted(start, np.arange(rows), "right")
            ]
            for share, start in parts
        )
        return before + after

    def _among_ties(self, values: np.ndarray) -> np.ndarray:
        """For each event, the mean over the events of its moment."""
        sums = np.cumulative_sum(values, axis=1, include_initial=True)
        start = np.searchsorted(self._first, self._first)
        return (sums[:, start + self._tied] - sums[:, start]) / self._tied[:, None]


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
    scores: np.ndarray,
    model: Likelihood,
    basis: np.ndarray,
    clusters: np.ndarray | None = None,
    *,
    score_test: bool = False,
) -> Estimates:
    """The maximum-likelihood slope of each score in a logistic, ordinal or Cox model.

    Standard errors are Wald's, raised where the score's variance differs with the outcome, or to
    those of a sandwich for survival and clusters. Complete separation by the score gives NaN, and
    separation by a covariate does no harm.
    With `score_test`, the slope is one Newton step from zero. Its ratio to its error is then Rao's
    score statistic, which separation leaves finite.
    """
    adjusted = _residualised(scores, basis)
    slopes, errors = np.full((2, scores.shape[1]), np.nan)
    influence, usable = np.zeros(scores.shape), np.flatnonzero(~np.isnan(adjusted[0]))
    step = max(1, _BLOCK_CELLS // (len(scores) * (basis.shape[1] + len(model.intercepts) + 1)))
    for part in (usable[start : start + step] for start in range(0, len(usable), step)):
        shared = np.broadcast_to(basis * np.sqrt(len(basis)), (len(part), *basis.shape))
        designs = np.concatenate([adjusted.T[part, :, None], shared], axis=2)
        fitted, derivatives = (_step_from_null if score_test else _maximise)(model, designs)
        covariance_row = np.linalg.inv(_with_jitter(derivatives.information))[:, 0]
        slopes[part], errors[part] = fitted[:, 0], np.sqrt(np.abs(covariance_row[:, 0]))
        influence[:, part] = np.matvec(derivatives.gradients, covariance_row).T
    slopes[~(errors < _SEPARATION_ERROR)] = np.nan
    estimates = Estimates(slopes, errors, np.full(len(slopes), np.inf))
    if clusters is None and isinstance(model, ProportionalOdds):
        return estimates if score_test else _with_welch_errors(estimates, adjusted, model, basis)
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


def _step_from_null(model: Likelihood, designs: np.ndarray) -> tuple[np.ndarray, Derivatives]:
    """One Newton step from the fit without the first column, and the derivatives at that fit."""
    null = _maximise(model, designs * (np.arange(designs.shape[2]) > 0))[0]
    at_null = model(designs, null)
    gradient = at_null.gradients.sum(axis=1)[..., None]
    return null + np.linalg.solve(_with_jitter(at_null.information), gradient)[..., 0], at_null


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


def _with_welch_errors(
    estimates: Estimates, adjusted: np.ndarray, model: ProportionalOdds, basis: np.ndarray
) -> Estimates:
    """Errors raised until Wald's test is no stronger than Welch's test of the score by the outcome.

    That is the regression of the score on the outcome's ranks and the covariates, with HC2 errors.
    It holds its level under unequal variances, and among many small batches, where Wald's does not.
    The logistic model's own sandwich is too small there, and too large for a strong effect.
    """
    tested = residuals(mid_ranks(model.codes), basis)
    if (length := np.linalg.norm(tested)) < 1e-6:  # the covariates alone give the outcome
        return estimates
    unit = tested / length
    slopes = unit @ adjusted
    squares = np.square(adjusted - np.outer(unit, slopes))
    factors, df = cluster_correction(unit, basis, np.arange(len(unit)))
    welch = Estimates(slopes, np.sqrt((factors * unit**2) @ squares), np.full(len(slopes), df))
    z = np.maximum(-ndtri(welch.p.clip(1e-300) / 2), 1e-12)
    # Near zero the ratio of two tests is unstable. There, no error rises by more than Welch's does
    # over the maximum-likelihood error of the same regression.
    most = np.maximum(np.abs(slopes) / z / np.sqrt(squares.mean(axis=0)), 1)
    most *= np.maximum(np.abs(estimates.value) / estimates.error, 1)
    errors = np.clip(np.abs(estimates.value) / z, estimates.error, estimates.error * most)
    return estimates._replace(error=np.fmax(errors, estimates.error))
