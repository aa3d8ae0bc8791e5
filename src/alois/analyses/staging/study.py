"""Cleaned spectra arranged by person: the unit of every split, shuffle and figure."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from alois.core.data.spectra import Peaks
from alois.supervised.labels import Labels, mean_by
from alois.supervised.scores import Predictions


@dataclass(frozen=True)
class LabelledSpectra:
    """A study. `peaks`, `person` and `batch` go by spectrum; `subjects` and `stage` by person."""

    peaks: list[Peaks]
    person: np.ndarray
    batch: np.ndarray
    subjects: np.ndarray
    stage: np.ndarray
    stages: tuple[str, ...]

    @classmethod
    def of(
        cls, peaks: list[Peaks], table: pd.DataFrame, stages: tuple[str, ...]
    ) -> "LabelledSpectra":
        """The study of these spectra, with a row of `table` each. People are sorted by id."""
        subjects, first, person = np.unique(
            table["subject"].to_numpy(object), return_index=True, return_inverse=True
        )
        stage = pd.Index(stages).get_indexer(table["stage"].iloc[first])
        return cls(peaks, person, table["batch"].to_numpy(object), subjects, stage, stages)

    def with_spectra(self, chosen: np.ndarray) -> "LabelledSpectra":
        """The part of the study that a boolean mask of spectra selects."""
        rows = np.flatnonzero(chosen)
        people, person = np.unique(self.person[rows], return_inverse=True)
        peaks = [self.peaks[row] for row in rows]
        return LabelledSpectra(
            peaks, person, self.batch[rows], self.subjects[people], self.stage[people], self.stages
        )

    def with_people(self, people: np.ndarray) -> "LabelledSpectra":
        """The part of the study that belongs to the people at these positions."""
        return self.with_spectra(np.isin(self.person, people))

    @property
    def stage_sizes(self) -> np.ndarray:
        """The number of people at each stage."""
        return np.bincount(self.stage[self.stage >= 0], minlength=len(self.stages))

    @property
    def stage_names(self) -> np.ndarray:
        """Each person's stage, or "" where it is unknown."""
        return np.array([*self.stages, ""], object)[self.stage]

    @property
    def batch_strata(self) -> np.ndarray:
        """One number a person, shared by those who were measured in the same batches."""
        batches = pd.Series(self.batch).groupby(self.person)
        return pd.factorize(batches.agg(lambda names: tuple(sorted(set(names)))))[0]

    @property
    def labels(self) -> Labels:
        """Each spectrum's stage and person, as the classifiers take them."""
        return Labels(self.stage[self.person], self.person, len(self.stages))

    def predictions(self, by_spectrum: dict[str, np.ndarray], ordered: bool) -> Predictions:
        """Each person's mean probabilities, from each model's repeats x spectra x stages."""
        by_model = {
            model: np.array([self.by_person(repeat) for repeat in values])
            for model, values in by_spectrum.items()
        }
        return Predictions(self.subjects, self.stage, self.stages, by_model, ordered)

    def by_person(self, values: np.ndarray) -> np.ndarray:
        """The mean of each person's rows, from one row for each spectrum."""
        return mean_by(self.person, values)
