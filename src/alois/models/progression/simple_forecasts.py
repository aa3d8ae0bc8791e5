"""Forecasts that a GRU has to beat. Each takes histories and gives a risk for each horizon."""

from typing import NamedTuple

import numpy as np

from alois.models.progression.examples import Examples, fine_edges, slope_penalty
from alois.models.progression.histories import Scale, context, last_values, summaries
from alois.solvers.progression.hazard import Linear, fit_linear, risk


class LastVisit(NamedTuple):
    """Logistic regression on each column's latest value, standardised; the mean where unknown."""

    mean: np.ndarray
    spread: np.ndarray
    linear: Linear

    @classmethod
    def fit(cls, examples: Examples, horizons: np.ndarray) -> "LastVisit":
        examples = examples.take(examples.own)
        latest = np.ma.masked_invalid(last_values(examples.histories[..., 1:]))
        mean, spread = latest.mean(0).filled(0), latest.std(0).filled(0)
        spread[spread <= 1e-12 * np.abs(mean)] = np.inf  # a constant says nothing
        features = ((latest - mean) / spread).filled(0)
        return cls(mean, spread, fit_linear(features, examples.periods(horizons), l2=1.0))

    def risk(self, histories: np.ndarray) -> np.ndarray:
        features = np.nan_to_num((last_values(histories[..., 1:]) - self.mean) / self.spread)
        return risk(self.linear.logits(features))


class HistoryLogistic(NamedTuple):
    """Logistic regression on last values, means and slopes, which learns from every landmark."""

    scale: Scale
    linear: Linear
    reported: np.ndarray  # the periods that end at a horizon

    @classmethod
    def fit(cls, examples: Examples, horizons: np.ndarray) -> "HistoryLogistic":
        scale, edges = Scale.fit(examples.histories), fine_edges(horizons)
        columns = len(scale.knots)
        ridge = slope_penalty(columns)
        linear = fit_linear(
            _summarised(scale, examples.histories),
            examples.periods(edges),
            own=examples.own,
            l2=np.repeat([ridge, 2 * ridge, 1.0], [columns, 2 * columns, 2]),
        )
        return cls(scale, linear, np.searchsorted(edges, horizons))

    def risk(self, histories: np.ndarray) -> np.ndarray:
        return risk(self.linear.logits(_summarised(self.scale, histories)))[:, self.reported]


def visit_count_risk(examples: Examples, horizons: np.ndarray, new: np.ndarray) -> np.ndarray:
    """The forecast from the number of visits alone."""

    def counted(histories: np.ndarray) -> np.ndarray:
        count = np.isfinite(histories[..., 0]).sum(1)
        return np.column_stack([np.zeros(len(count)), np.log(count)])[:, None]

    model = LastVisit.fit(examples._replace(histories=counted(examples.histories)), horizons)
    return model.risk(counted(new))


def boosting_risk(examples: Examples, horizons: np.ndarray, new: np.ndarray) -> np.ndarray:
    """The forecast of boosted trees on summaries of the history, one row a person and period."""
    from sklearn.ensemble import HistGradientBoostingClassifier
    from threadpoolctl import threadpool_limits

    examples = examples.take(examples.own)
    scale, cut = Scale.fit(examples.histories), examples.periods(horizons)

    def by_period(histories: np.ndarray) -> np.ndarray:
        # Rounded features are their own bins, which spares a slow search for weighted quantiles.
        features = np.round(4 * _summarised(scale, histories)).repeat(len(horizons), axis=0)
        return np.column_stack([features, np.tile(horizons, len(histories))])

    rows = cut.exposure.ravel() > 0
    trees = HistGradientBoostingClassifier(
        max_iter=50, max_depth=2, l2_regularization=5, early_stopping=False, random_state=0
    )
    with threadpool_limits(1, "openmp"):  # OpenMP's limit holds for one thread only
        features, struck = by_period(examples.histories), cut.events.ravel() > 0
        trees.fit(features[rows], struck[rows], cut.exposure.ravel()[rows])
        return risk(trees.decision_function(by_period(new)).reshape(len(new), -1))


def _summarised(scale: Scale, histories: np.ndarray) -> np.ndarray:
    scaled = scale.apply(histories)
    return np.column_stack([*summaries(scaled), context(scaled)])
