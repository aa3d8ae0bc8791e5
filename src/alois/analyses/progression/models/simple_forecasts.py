"""Forecasts that a GRU has to beat.

Each takes histories, and gives the cumulative incidence of each cause: (causes, people, horizons).
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from alois.analyses.progression.models.hazard import Linear, fit_linear, incidence, softplus
from alois.analyses.progression.models.histories import (
    Examples,
    Scale,
    context,
    fine_edges,
    last_values,
    slope_penalties,
    stacked,
    summaries,
)
from alois.core.data.visits import Cause


class LastVisit(NamedTuple):
    """Logistic regression on each column's latest value, standardised; the mean where unknown.

    Each landmark has its own, along the first axis, and a history is given to the nearest.
    """

    landmarks: np.ndarray
    mean: np.ndarray
    spread: np.ndarray
    linear: Linear

    @classmethod
    def fit(cls, examples: Examples, horizons: np.ndarray) -> "LastVisit":
        """Fit a ridge logistic hazard model for each primary landmark and cause."""
        examples, causes = examples.take(examples.primary), examples.causes
        times, fitted = examples.histories[:, -1, 0], []
        for landmark in np.unique(times):
            here = examples.take(times == landmark)
            latest = np.ma.masked_invalid(last_values(here.histories[..., 1:]))
            mean, spread = latest.mean(0).filled(0), latest.std(0).filled(0)
            spread[spread <= 1e-12 * np.abs(mean)] = np.inf  # a constant says nothing
            features = np.nan_to_num((latest.data - mean) / spread)
            linear = stacked(fit_linear(features, here.periods(horizons, c), l2=1) for c in causes)
            fitted.append((mean, spread, linear))
        means, spreads, linears = zip(*fitted, strict=True)
        return cls(np.unique(times), np.array(means), np.array(spreads), stacked(linears))

    def nearest(self, times: np.ndarray) -> np.ndarray:
        """The index of the landmark nearest to each time."""
        return np.abs(times[:, None] - self.landmarks).argmin(1)

    def risk(self, histories: np.ndarray) -> np.ndarray:
        """The cumulative incidences, from each history's latest values."""
        place = self.nearest(histories[:, -1, 0])
        latest = last_values(histories[..., 1:])
        features = np.nan_to_num((latest - self.mean[place]) / self.spread[place])
        scores = np.einsum("pcf,pf->cp", self.linear.slopes[place], features)
        return incidence(scores[..., None] + self.linear.base[place].swapaxes(0, 1))


class HistoryLogistic(NamedTuple):
    """Logistic regression on last values, means and slopes, which learns from every landmark."""

    scale: Scale
    linear: Linear
    reported: np.ndarray  # the periods that end at a horizon

    def risk(self, histories: np.ndarray) -> np.ndarray:
        """The cumulative incidences, from histories."""
        return self.risk_of(summarised(self.scale, histories))

    def risk_of(self, features: np.ndarray) -> np.ndarray:
        """The cumulative incidences, from `summarised` histories."""
        return incidence(self.linear.logits(features))[..., self.reported]

    @classmethod
    def fit(
        cls, scale: Scale, features: np.ndarray, examples: Examples, horizons: np.ndarray
    ) -> "HistoryLogistic":
        """Fit a hazard model for each cause. `features` are the `summarised` histories."""
        edges = fine_edges(horizons)
        linear = stacked(
            _on_summaries(scale, features, examples, edges, c) for c in examples.causes
        )
        return cls(scale, linear, np.searchsorted(edges, horizons))


def with_individual_rates(
    scale: Scale, features: np.ndarray, examples: Examples, horizons: np.ndarray
) -> Examples:
    """The examples with each row's hazard, by two rounds of expectation-maximisation.

    Between two visits, onset comes earlier in those at high risk.
    """
    end, cause, last_well = examples.outcomes.T
    for _ in range(2 * ((cause == Cause.EVENT) & (last_well < end)).any()):
        linear = _on_summaries(scale, features, examples, fine_edges(horizons), Cause.EVENT)
        rate = softplus(linear.logits(features)).sum(1) / horizons[-1]
        examples = examples._replace(rate=rate)
    return examples


def summarised(scale: Scale, histories: np.ndarray) -> np.ndarray:
    """The regression's features: last values, means, slopes and the forecast's timing."""
    scaled = scale.apply(histories)
    return np.column_stack([*summaries(scaled), context(scaled)])


def boosted(
    scale: Scale, examples: Examples, horizons: np.ndarray
) -> Callable[[np.ndarray], np.ndarray]:
    """The forecast of boosted trees on summaries of the history, one row a person and period."""
    from sklearn.ensemble import HistGradientBoostingClassifier
    from threadpoolctl import threadpool_limits

    examples = examples.take(examples.primary)

    def by_period(histories: np.ndarray) -> np.ndarray:
        # Rounded features are their own bins, which spares a slow search for weighted quantiles.
        features = np.round(4 * summarised(scale, histories)).repeat(len(horizons), axis=0)
        return np.column_stack([features, np.tile(horizons, len(histories))])

    def fit_trees(features: np.ndarray, cause: Cause) -> Any:
        person_periods = examples.periods(horizons, cause)
        weight = np.append(person_periods.exposure - person_periods.events, person_periods.events)
        rows = np.flatnonzero(weight > 1e-9)
        trees = HistGradientBoostingClassifier(
            max_iter=50, max_depth=2, l2_regularization=5, early_stopping=False, random_state=0
        )
        return trees.fit(features[rows % len(features)], rows >= len(features), weight[rows])

    def risk(histories: np.ndarray) -> np.ndarray:
        with threadpool_limits(1, "openmp"):
            logits = [trees.decision_function(by_period(histories)) for trees in forests]
        return incidence(np.reshape(logits, (len(forests), len(histories), -1)))

    causes = [c for c in examples.causes if examples.periods(horizons, c).events.any() or c == 1]
    with threadpool_limits(1, "openmp"):  # OpenMP's limit holds for one thread only
        forests = [fit_trees(by_period(examples.histories), cause) for cause in causes]
    return risk


def _on_summaries(
    scale: Scale, features: np.ndarray, examples: Examples, edges: np.ndarray, cause: Cause
) -> Linear:
    ridge = slope_penalties(scale)
    l2 = np.concatenate([ridge, 2 * ridge, 2 * ridge, np.ones(2)])
    return fit_linear(features, examples.periods(edges, cause), primary=examples.primary, l2=l2)
