"""Log-likelihoods with their derivatives, for a stack of designs: models by rows by columns."""

from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import expit, log_expit, logit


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
        self._codes, sizes = codes, np.bincount(codes)
        self.intercepts = logit(np.cumsum(sizes)[:-1] / len(codes))
        self.telling = codes != sizes.argmax()
        indicators = np.eye(len(sizes))[codes]
        self._upper, self._lower = indicators[:, :-1], indicators[:, 1:]

    def __call__(self, designs: np.ndarray, parameters: np.ndarray) -> Derivatives:
        """The log-likelihood and its derivatives. The slopes come first, and then the cuts."""
        slopes, cuts = np.split(parameters, [designs.shape[2]], axis=1)
        linear, ends = np.matvec(designs, slopes), np.full((len(cuts), 1), np.inf)
        cuts = np.hstack([-ends, cuts, ends])
        a, b = cuts[:, self._codes + 1] - linear, cuts[:, self._codes] - linear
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
