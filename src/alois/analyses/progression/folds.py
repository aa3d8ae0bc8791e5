"""Repeated folds by person. A person is in the same fold at every landmark."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from alois.analyses.progression.cohort import LandmarkCohort, everyone_in
from alois.analyses.progression.drivers import typical_risks
from alois.analyses.progression.forecaster import Forecaster
from alois.analyses.progression.inputs import Levels, input_columns
from alois.analyses.progression.training import ForecastSettings, TrainedModels, train
from alois.prepare.adjustment import Adjustment
from alois.stats.validation.resampling import Fold, person_folds


class FoldResult(NamedTuple):
    """The fitted model and test predictions of one fold. Arrays have the fold's rows first."""

    forecaster: Forecaster
    correction: Adjustment
    columns: tuple[str, ...]
    landmarks: int  # of training
    risks: dict[str, np.ndarray]
    extras: dict[str, np.ndarray]  # thresholds, competing, typical and without, where made


@dataclass(frozen=True)
class ValidationPlan:
    """The design of the cross-validation.

    A row is one person at one landmark, and the cohorts' rows follow one another.
    """

    cohorts: Sequence[LandmarkCohort]
    settings: ForecastSettings
    levels: Levels
    repeats: int
    seed: int

    @cached_property
    def everyone(self) -> np.ndarray:
        """The indices of the people who are in any cohort."""
        return everyone_in(self.cohorts)

    @cached_property
    def people(self) -> np.ndarray:
        """Each row's person."""
        return np.concatenate([cohort.people for cohort in self.cohorts])

    @cached_property
    def landmarks(self) -> np.ndarray:
        """Each row's landmark."""
        return np.concatenate([np.full(len(c.people), c.landmark) for c in self.cohorts])

    @cached_property
    def drivers(self) -> list[tuple[str, str, str]]:
        """Kind, name and modality of each input, and then of each modality."""
        visits = self.cohorts[0].follow_up.visits
        inputs = input_columns(visits.columns, self.levels)
        rows = [("input", name, visits.modality[places[0]]) for name, places in inputs.items()]
        return rows + [("modality", name, name) for name in self.modalities]

    @property
    def modalities(self) -> list[str]:
        """The modalities' names."""
        return list(dict.fromkeys(self.cohorts[0].follow_up.visits.modality))

    def splits(self, folds: int) -> list[Fold]:
        """The folds, stratified by the outcome at each landmark, from the last to the first."""
        strata = np.full((len(self.everyone), len(self.cohorts)), -1)
        for column, cohort in enumerate(reversed(self.cohorts)):
            strata[np.searchsorted(self.everyone, cohort.people), column] = cohort.strata
        joint = np.unique(strata, axis=0, return_inverse=True)[1]
        clusters = self.cohorts[0].follow_up.cluster_of(self.everyone)
        _, first, unit = np.unique(clusters, return_index=True, return_inverse=True)
        splits = person_folds(joint[first], folds=folds, repeats=self.repeats, seed=self.seed)
        return [fold.of_members(unit) for fold in splits]

    def rows(self, fold: Fold) -> np.ndarray:
        """The rows of a fold's test people."""
        return np.flatnonzero(np.isin(self.people, self.everyone[fold.test]))

    def by_cohort(self, values: np.ndarray, axis: int = 1) -> list[np.ndarray]:
        """An array split along its axis of rows, into one part for each landmark."""
        return np.split(values, np.cumsum([len(c.people) for c in self.cohorts])[:-1], axis)


def train_without(plan: ValidationPlan, fold: Fold) -> TrainedModels:
    """Train the models after removing a fold's test people, with all their visits and ids."""
    follow_up = plan.cohorts[0].follow_up
    clusters = follow_up.cluster_of(np.arange(len(follow_up.end)))
    others = np.flatnonzero(~np.isin(clusters, clusters[plan.everyone[fold.test]]))
    seed = np.random.SeedSequence([plan.seed, fold.repeat, fold.number]).generate_state(1)[0]
    return train(follow_up.take(others), plan.settings, int(seed))


def run_fold(plan: ValidationPlan, fold: Fold) -> FoldResult:
    """Train without a fold's test people, and predict their risks."""
    trained, rows = train_without(plan, fold), plan.rows(fold)
    forecaster, columns = trained.forecaster, trained.training.visits.columns
    n_landmarks = len(np.unique(trained.examples.histories[:, -1, 0]))
    if not len(rows):
        return FoldResult(forecaster, trained.correction, columns, n_landmarks, {}, {})
    visits, landmarks = plan.cohorts[0].follow_up.visits, plan.landmarks[rows]
    new = trained.histories(visits, plan.people[rows], landmarks)
    by_cause = forecaster.risks(new)
    risks = {model: risk[0] for model, risk in by_cause.items()}
    extras = {
        "thresholds": forecaster.thresholds[forecaster.last_visit.nearest(landmarks)],
        "competing": by_cause["default"][1:].sum(0),
    }
    if plan.settings.ablations:
        risks |= trained.ablations(new)
    if fold.repeat == 0:
        extras["typical"] = _typical(plan, trained, new)
    if fold.repeat == 0 and plan.settings.ablations and len(plan.modalities) > 1:
        extras["without"] = np.stack([trained.without(m, new) for m in plan.modalities], axis=1)
    return FoldResult(forecaster, trained.correction, columns, n_landmarks, risks, extras)


def _typical(plan: ValidationPlan, trained: TrainedModels, new: np.ndarray) -> np.ndarray:
    visits = trained.training.visits
    inputs, modality = input_columns(visits.columns, plan.levels), np.array(visits.modality)
    column_sets = [
        inputs.get(name, np.arange(0)) if kind == "input" else np.flatnonzero(modality == name)
        for kind, name, _ in plan.drivers
    ]
    return typical_risks(trained.forecaster, new, column_sets, plan.cohorts[0].main).T
