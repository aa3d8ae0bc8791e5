"""The `default` model, which a result saves and `apply` uses."""

from typing import NamedTuple

import numpy as np

from alois.analyses.progression.accuracy.clinical import censoring_weights, status
from alois.analyses.progression.models.gru_design import Networks
from alois.analyses.progression.models.histories import Examples, Scale, typical_trend
from alois.analyses.progression.models.multimodal_gru import MultimodalGRU
from alois.analyses.progression.models.simple_forecasts import (
    HistoryLogistic,
    LastVisit,
    summarised,
    with_individual_rates,
)
from alois.analyses.progression.onsets import possible_onsets
from alois.stats.survival import aalen_johansen
from alois.stats.validation.blending import blend, mixture_weights

BLENDED = ("last_visit", "history_logistic", "gru")
# Counted as people. The two that learn from every landmark vary less, so they start ahead.
_BLEND_PRIOR = np.array([1.0, 3.0, 3.0])


class Forecaster(NamedTuple):
    """A weighted average of two logistic regressions and the GRU. Its fields are saved by name."""

    last_visit: LastVisit
    history_logistic: HistoryLogistic
    gru: Networks
    shares: np.ndarray
    # The incidence at each landmark and horizon. For calibrated risks, this cut gives the largest
    # sum of sensitivity and specificity.
    thresholds: np.ndarray
    window: int  # the latest visits that are read; 0 for all
    span: np.ndarray  # the first and the last landmark of training
    trend: np.ndarray  # as `typical_trend` gives it

    @property
    def scale(self) -> Scale:
        """The transformation of the inputs to normal scores."""
        return self.history_logistic.scale

    def risks(self, new: np.ndarray) -> dict[str, np.ndarray]:
        """The risks (causes, people, horizons) by `default` and by each of its three models.

        A forecast outside the span of the training landmarks is moved to its nearer end.
        """
        new, landmarks = new.copy(), new[:, -1:, 0]
        new[..., 0] += landmarks.clip(*self.span) - landmarks
        parts = {name: getattr(self, name).risk(new) for name in BLENDED}
        return {"default": blend(self.shares, np.array(list(parts.values()))), **parts}


def fit_forecaster(
    examples: Examples, network: MultimodalGRU, horizons: np.ndarray
) -> tuple[Forecaster, Examples]:
    """The model, and the examples with each one's own rate of onset."""
    scale, times = Scale.fit(examples.histories, examples.person), examples.histories[:, -1, 0]
    features = summarised(scale, examples.histories)
    examples = with_individual_rates(scale, features, examples, horizons)
    gru = fit_network(network, examples)
    onsets = [possible_onsets(examples.outcomes[rows], horizons) for rows in _cohorts(examples)]
    forecaster = Forecaster(
        LastVisit.fit(examples, horizons),
        HistoryLogistic.fit(scale, features, examples, horizons),
        gru.networks_,
        _blend_weights(scale, features, examples, gru, horizons),
        np.array([aalen_johansen(o.outcomes, o.weight, horizons).incidence for o in onsets]),
        examples.histories.shape[1] - 1,
        np.array([times.min(), times.max()]),
        typical_trend(scale, examples.histories[examples.primary]),
    )
    return forecaster, examples


def refitted(forecaster: Forecaster, examples: Examples, network: MultimodalGRU) -> Forecaster:
    """The three models learned anew from other values of the same examples, in the same blend."""
    horizons, scale = np.array(network.horizons), forecaster.scale
    features = summarised(scale, examples.histories)
    return forecaster._replace(
        last_visit=LastVisit.fit(examples, horizons),
        history_logistic=HistoryLogistic.fit(scale, features, examples, horizons),
        gru=fit_network(network, examples).networks_,
    )


def fit_network(network: MultimodalGRU, examples: Examples) -> MultimodalGRU:
    """Fit the network to the examples."""
    histories, outcomes, person, primary, rate, offset = examples
    return network.fit(
        histories, outcomes, person, auxiliary=~primary, onset_rate=rate, relative_hazard=offset
    )


def _cohorts(examples: Examples) -> list[np.ndarray]:
    """The rows of each landmark at which forecasts are wanted."""
    times = examples.histories[:, -1, 0]
    return [np.flatnonzero(times == time) for time in np.unique(times[examples.primary])]


def _blend_weights(
    scale: Scale, features: np.ndarray, examples: Examples, gru: MultimodalGRU, horizons: np.ndarray
) -> np.ndarray:
    """The blend, from inner folds. They are those of the GRU's members, which need no refit."""
    held_out = np.array([gru.held_out_risk_] * len(BLENDED))
    for part in np.unique(gru.part_[examples.primary]):
        training, rows = gru.part_ != part, examples.primary & (gru.part_ == part)
        inner = examples.take(training)
        held_out[0, rows] = LastVisit.fit(inner, horizons).risk(examples.histories[rows])[0]
        linear = HistoryLogistic.fit(scale, features[training], inner, horizons)
        held_out[1, rows] = linear.risk_of(features[rows])[0]
    scored = []
    for rows in _cohorts(examples):
        outcomes, person, weight = possible_onsets(examples.outcomes[rows], horizons)
        for place, horizon in enumerate(horizons):
            weights = censoring_weights(outcomes, horizon, weight)
            scored.append((status(outcomes, horizon), held_out[:, rows[person], place].T, weights))
    truth, risks, weights = map(np.concatenate, zip(*scored, strict=True))
    return mixture_weights(truth, risks.T, weights / len(scored), prior=_BLEND_PRIOR)
