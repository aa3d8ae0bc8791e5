"""Everything that is learned, as a function of the training people and of no one else."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from alois.analyses.progression.confounding import (
    confounders_at,
    harmonised,
    learn_correction,
    with_offsets,
)
from alois.analyses.progression.forecaster import Forecaster, fit_forecaster, fit_network, refitted
from alois.analyses.progression.landmarks import histories, pretraining_examples, training_examples
from alois.analyses.progression.models.histories import Examples, count_only, first_only
from alois.analyses.progression.models.multimodal_gru import MultimodalGRU
from alois.analyses.progression.models.simple_forecasts import LastVisit, boosted
from alois.core.data.visits import FollowUp, Visits
from alois.prepare.adjustment import Adjustment


@dataclass(frozen=True)
class ForecastSettings:
    """What to forecast, the size of each GRU, and whether to fit the comparison models."""

    landmarks: tuple[float, ...]
    horizons: np.ndarray
    units: Mapping[str, int]
    ablations: bool
    harmonised: Collection[str] = ()  # the columns that may have batch effects
    trusted: Collection[str] = ()  # the columns of `--known`


class TrainedModels(NamedTuple):
    """The fitted forecaster with its training data, from which comparison models are fitted."""

    forecaster: Forecaster
    training: FollowUp  # without the columns that are constant in it, and harmonised
    examples: Examples
    settings: ForecastSettings
    seed: int
    correction: Adjustment

    def histories(self, visits: Visits, people: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
        """Other people's histories, as every model here reads them."""
        visits = harmonised(visits.select(list(self.training.visits.columns)), self.correction)
        return histories(visits, people, landmarks, self.forecaster.window)

    def ablations(self, new: np.ndarray) -> dict[str, np.ndarray]:
        """The risks (people, horizons) of the models that are fitted only for comparison."""
        examples, horizons = self.examples, self.settings.horizons
        primary = examples.take(examples.primary)
        two_step = self._network(fusion="two_step").fit(
            primary.histories,
            primary.outcomes,
            pretraining=pretraining_examples(self.training, self.settings.landmarks[0]),
            onset_rate=primary.rate,
            relative_hazard=primary.relative_hazard,
        )
        first = examples._replace(histories=first_only(examples.histories))
        counted = primary._replace(histories=count_only(primary.histories))
        first_gru = fit_network(self._network(n_members=1), first)
        risks = {
            "gru_two_step": two_step.predict_risk(new),
            "boosting": boosted(self.forecaster.scale, primary, horizons)(new)[0],
            "first_visit": first_gru.predict_risk(first_only(new)),
            "visit_count": LastVisit.fit(counted, horizons).risk(count_only(new))[0],
        }
        if len(set(self.training.visits.modality)) > 1:
            alone = fit_network(self._network(fusion="none", n_members=1), examples)
            risks |= {f"only_{m}": risk for m, risk in alone.predict_risk_by_modality(new).items()}
        return risks

    def without(self, modality: str, new: np.ndarray) -> np.ndarray:
        """The risks of `default`, fitted anew as if the modality had never been measured.

        Its columns are blanked, not removed, so that the compiled network serves again.
        """
        hidden = np.array([False, *(name == modality for name in self.training.visits.modality)])
        blanked = np.where(hidden, np.nan, self.examples.histories)
        examples = self.examples._replace(histories=blanked)
        forecaster = refitted(self.forecaster, examples, self._network())
        return forecaster.risks(np.where(hidden, np.nan, new))["default"][0]

    def _network(self, **more: Any) -> MultimodalGRU:
        return _network(self.training, self.settings, self.seed, **more)


def train(training: FollowUp, settings: ForecastSettings, seed: int) -> TrainedModels:
    """Fit the forecaster to the training people."""
    training = replace(training, visits=_without_constants(training.visits))
    correction = learn_correction(training, settings.landmarks[-1], settings.harmonised)
    training = replace(training, visits=harmonised(training.visits, correction))
    examples = training_examples(training, settings.landmarks, settings.horizons[-1])
    people = np.unique(examples.person)
    confounders = confounders_at(training, people, settings.landmarks[0], settings.trusted)
    examples = with_offsets(examples, confounders, settings.horizons)
    examples = examples._replace(person=training.cluster_of(examples.person))
    network = _network(training, settings, seed)
    forecaster, examples = fit_forecaster(examples, network, settings.horizons)
    return TrainedModels(forecaster, training, examples, settings, seed, correction)


def _without_constants(visits: Visits) -> Visits:
    """Without constant columns, such as the indicators of levels that only test people have."""
    varies = np.fmin.reduce(visits.values) < np.fmax.reduce(visits.values)
    kept = [name for name, keep in zip(visits.columns, varies, strict=True) if keep]
    return visits.select(kept or list(visits.columns))


def _network(
    training: FollowUp, settings: ForecastSettings, seed: int, **more: Any
) -> MultimodalGRU:
    modalities, horizons = training.visits.modality, settings.horizons.tolist()
    return MultimodalGRU(
        modalities, horizons=horizons, units=settings.units, random_state=seed, **more
    )
