"""Everything that is learned, as a function of the training people and of no one else."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from alois.analyses.progression.landmarks import (
    histories,
    pretraining_examples,
    training_examples,
)
from alois.data.visits import FollowUp, Visits
from alois.evaluate.blending import blend, blend_shares
from alois.evaluate.censoring import censoring_weights, status
from alois.models.progression.examples import Examples
from alois.models.progression.gru_design import Networks
from alois.models.progression.histories import first_only
from alois.models.progression.multimodal_gru import MultimodalGRU
from alois.models.progression.simple_forecasts import (
    HistoryLogistic,
    LastVisit,
    boosting_risk,
    visit_count_risk,
)
from alois.stats.survival import kaplan_meier

BLENDED = ("last_visit", "history_logistic", "gru")
# Counted as people. The two that learn from every landmark vary less, so they start ahead.
_PRIOR = np.array([1.0, 3.0, 3.0])


@dataclass(frozen=True)
class Plan:
    landmark: float
    horizons: np.ndarray
    units: Mapping[str, int]
    ablations: bool


class Forecaster(NamedTuple):
    """The `default` model."""

    last_visit: LastVisit
    history_logistic: HistoryLogistic
    gru: Networks
    shares: np.ndarray
    # The event rate at each horizon. For calibrated risks, this cut gives the largest sum of
    # sensitivity and specificity.
    thresholds: np.ndarray

    def risks(self, new: np.ndarray) -> dict[str, np.ndarray]:
        parts = {name: getattr(self, name).risk(new) for name in BLENDED}
        return {"default": blend(self.shares, np.array(list(parts.values()))), **parts}


class Trained(NamedTuple):
    forecaster: Forecaster
    training: FollowUp  # without the columns that are constant in it
    examples: Examples
    plan: Plan
    seed: int

    def risks(self, visits: Visits) -> dict[str, np.ndarray]:
        """Every model's risks (people, horizons) for other people."""
        visits = visits.select(list(self.training.visits.columns))
        new = histories(visits, np.arange(len(visits.people)), self.plan.landmark)
        return self.forecaster.risks(new) | (self._ablations(new) if self.plan.ablations else {})

    def _ablations(self, new: np.ndarray) -> dict[str, np.ndarray]:
        training, examples, plan = self.training, self.examples, self.plan
        people = training.at_risk(plan.landmark)
        whole = examples.take(examples.own)._replace(
            histories=histories(training.visits, people, plan.landmark)
        )
        two_step = _network(training, plan, self.seed, fusion="two_step").fit(
            examples.histories[examples.own],
            whole.outcomes,
            pretraining=pretraining_examples(training, plan.landmark),
        )
        first = examples._replace(histories=first_only(examples.histories))
        at_entry = _fitted(_network(training, plan, self.seed), first)
        risks = {
            "gru_two_step": two_step.predict_risk(new),
            "boosting": boosting_risk(whole, plan.horizons, new),
            "first_visit": at_entry.predict_risk(first_only(new)),
            "visit_count": visit_count_risk(whole, plan.horizons, new),
        }
        if len(set(training.visits.modality)) > 1:
            alone = _fitted(_network(training, plan, self.seed, fusion="none"), examples)
            risks |= {f"only_{m}": risk for m, risk in alone.predict_risk_by_modality(new).items()}
        return risks


def train(training: FollowUp, plan: Plan, seed: int) -> Trained:
    training = replace(training, visits=_without_constants(training.visits))
    examples = training_examples(training, plan.landmark, plan.horizons[-1])
    gru = _fitted(_network(training, plan, seed), examples)
    curve = kaplan_meier(examples.outcomes[examples.own])
    forecaster = Forecaster(
        LastVisit.fit(examples, plan.horizons),
        HistoryLogistic.fit(examples, plan.horizons),
        gru.networks_,
        _shares(examples, gru, plan.horizons),
        1 - curve.at(plan.horizons).event_free,
    )
    return Trained(forecaster, training, examples, plan, seed)


def _without_constants(visits: Visits) -> Visits:
    """Among them are the levels that only test people have, which must shape no model."""
    varies = np.fmin.reduce(visits.values) < np.fmax.reduce(visits.values)
    kept = [name for name, keep in zip(visits.columns, varies, strict=True) if keep]
    return visits.select(kept or list(visits.columns))


def _network(training: FollowUp, plan: Plan, seed: int, **more: Any) -> MultimodalGRU:
    modalities, horizons = training.visits.modality, plan.horizons.tolist()
    return MultimodalGRU(modalities, horizons=horizons, units=plan.units, random_state=seed, **more)


def _fitted(network: MultimodalGRU, examples: Examples) -> MultimodalGRU:
    return network.fit(
        examples.histories, examples.outcomes, examples.person, auxiliary=~examples.own
    )


def _shares(examples: Examples, gru: MultimodalGRU, horizons: np.ndarray) -> np.ndarray:
    """The blend, from inner folds. They are those of the GRU's members, which need no refit."""
    held_out = np.array([gru.held_out_risk_] * len(BLENDED))
    for part in np.unique(gru.part_[examples.own]):
        inner, rows = examples.take(gru.part_ != part), examples.own & (gru.part_ == part)
        held_out[0, rows] = LastVisit.fit(inner, horizons).risk(examples.histories[rows])
        held_out[1, rows] = HistoryLogistic.fit(inner, horizons).risk(examples.histories[rows])
    outcomes = examples.outcomes[examples.own]
    truth = np.column_stack([status(outcomes, horizon) for horizon in horizons])
    weight = np.column_stack([censoring_weights(outcomes, horizon) for horizon in horizons])
    risks = held_out[:, examples.own].reshape(len(BLENDED), -1)
    return blend_shares(truth.ravel(), risks, weight.ravel() / len(horizons), prior=_PRIOR)
