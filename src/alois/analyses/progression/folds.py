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
from alois.analyses.progression.training import ForecastSettings, Trained, train
from alois.stats.validation.folds import Fold, person_folds


class Piece(NamedTuple):
    """What one fold found. Arrays have the fold's rows first."""

    forecaster: Forecaster
    columns: tuple[str, ...]
    landmarks: int  # of training
    risks: dict[str, np.ndarray]
    further: dict[str, np.ndarray]  # thresholds, competing, typical and without, where made


@dataclass(frozen=True)
class Folding:
    """A row is one person at one landmark, and the cohorts' rows follow one another."""

    cohorts: Sequence[LandmarkCohort]
    settings: ForecastSettings
    levels: Levels
    repeats: int
    seed: int

    @cached_property
    def everyone(self) -> np.ndarray:
        return everyone_in(self.cohorts)

    @cached_property
    def people(self) -> np.ndarray:
        return np.concatenate([cohort.people for cohort in self.cohorts])

    @cached_property
    def landmarks(self) -> np.ndarray:
        return np.concatenate([np.full(len(c.people), c.landmark) for c in self.cohorts])

    @cached_property
    def drivers(self) -> list[tuple[str, str, str]]:
        """Kind, name and modality of each input, and then of each modality."""
        visits = self.cohorts[0].follow_up.visits
        inputs = input_columns(visits.columns, self.levels)
        found = [("input", name, visits.modality[places[0]]) for name, places in inputs.items()]
        return found + [("modality", name, name) for name in self.modalities]

    @property
    def modalities(self) -> list[str]:
        return list(dict.fromkeys(self.cohorts[0].follow_up.visits.modality))

    def splits(self, folds: int) -> list[Fold]:
        """Stratified by the outcome at each landmark, the last first, since it has the fewest."""
        strata = np.full((len(self.everyone), len(self.cohorts)), -1)
        for column, cohort in enumerate(reversed(self.cohorts)):
            strata[np.searchsorted(self.everyone, cohort.people), column] = cohort.strata
        joint = np.unique(strata, axis=0, return_inverse=True)[1]
        return person_folds(joint, folds=folds, repeats=self.repeats, seed=self.seed)

    def rows(self, fold: Fold) -> np.ndarray:
        return np.flatnonzero(np.isin(self.people, self.everyone[fold.test]))

    def by_cohort(self, values: np.ndarray, axis: int = 1) -> list[np.ndarray]:
        return np.split(values, np.cumsum([len(c.people) for c in self.cohorts])[:-1], axis)


def train_without(folding: Folding, fold: Fold) -> Trained:
    """The test people are removed, with all of their visits, before anything is learned."""
    follow_up = folding.cohorts[0].follow_up
    others = np.setdiff1d(np.arange(len(follow_up.end)), folding.everyone[fold.test])
    seed = np.random.SeedSequence([folding.seed, fold.repeat, fold.number]).generate_state(1)[0]
    return train(follow_up.take(others), folding.settings, int(seed))


def run_fold(folding: Folding, fold: Fold) -> Piece:
    trained, rows = train_without(folding, fold), folding.rows(fold)
    forecaster, columns = trained.forecaster, trained.training.visits.columns
    piece = Piece(forecaster, columns, len(np.unique(trained.examples.histories[:, -1, 0])), {}, {})
    if not len(rows):
        return piece
    visits, landmarks = folding.cohorts[0].follow_up.visits, folding.landmarks[rows]
    new = trained.histories(visits, folding.people[rows], landmarks)
    risks = forecaster.risks(new)
    piece.risks.update({model: risk[0] for model, risk in risks.items()})
    piece.further["thresholds"] = forecaster.thresholds[forecaster.last_visit.nearest(landmarks)]
    piece.further["competing"] = risks["default"][1:].sum(0)
    if folding.settings.ablations:
        piece.risks.update(trained.ablations(new))
    if fold.repeat == 0:
        piece.further["typical"] = _typical(folding, trained, new)
    if fold.repeat == 0 and folding.settings.ablations and len(folding.modalities) > 1:
        without = [trained.without(modality, new) for modality in folding.modalities]
        piece.further["without"] = np.stack(without, axis=1)
    return piece


def _typical(folding: Folding, trained: Trained, new: np.ndarray) -> np.ndarray:
    visits = trained.training.visits
    inputs, modality = input_columns(visits.columns, folding.levels), np.array(visits.modality)
    column_sets = [
        inputs.get(name, np.arange(0)) if kind == "input" else np.flatnonzero(modality == name)
        for kind, name, _ in folding.drivers
    ]
    return typical_risks(trained.forecaster, new, column_sets, folding.cohorts[0].main).T
