"""Cleaned spectra arranged by person: the unit of every split, shuffle and figure."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from alois.core.data.spectra import Peaks
from alois.design.batches import batch_labels
from alois.design.confounders import Confounders
from alois.supervised.labels import Labels, mean_by
from alois.supervised.scores import Predictions


@dataclass(frozen=True)
class LabelledSpectra:
    """A study. `subjects`, `stage` and `cluster` go by person, and the rest by spectrum.

    `batches` has every column of batches. `batch` has the labels by which results are broken down.
    """

    peaks: list[Peaks]
    person: np.ndarray
    batch: np.ndarray
    subjects: np.ndarray
    stage: np.ndarray
    stages: tuple[str, ...]
    batches: pd.DataFrame
    cluster: np.ndarray  # shared by people who may be one, and so are never split
    confounders: Confounders = field(default_factory=Confounders)

    @classmethod
    def of(
        cls, peaks: list[Peaks], table: pd.DataFrame, stages: tuple[str, ...]
    ) -> "LabelledSpectra":
        """The study of these spectra, with a row of `table` each. People are sorted by id."""
        subjects, first, person = np.unique(
            table["subject"].to_numpy(object), return_index=True, return_inverse=True
        )
        stage = pd.Index(stages).get_indexer(table["stage"].iloc[first])
        batch, batches = np.full(len(table), "", object), pd.DataFrame(index=range(len(table)))
        return cls(peaks, person, batch, subjects, stage, stages, batches, np.arange(len(subjects)))

    def with_spectra(self, chosen: np.ndarray) -> "LabelledSpectra":
        """The part of the study that a boolean mask of spectra selects."""
        rows = np.flatnonzero(chosen)
        people, person = np.unique(self.person[rows], return_inverse=True)
        peaks = [self.peaks[row] for row in rows]
        return LabelledSpectra(
            peaks,
            person,
            self.batch[rows],
            self.subjects[people],
            self.stage[people],
            self.stages,
            self.batches.iloc[rows],
            np.unique(self.cluster[people], return_inverse=True)[1],
            self.confounders.of_rows(rows),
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
        batches = batch_labels(self.batches, list(self.batches)).groupby(self.person)
        return pd.factorize(batches.agg(lambda names: tuple(sorted(set(names)))))[0]

    @property
    def labels(self) -> Labels:
        """Each spectrum's stage and person, as the classifiers take them."""
        return Labels(self.stage[self.person], self.person, len(self.stages))

    @property
    def balanced_labels(self) -> Labels:
        """The labels with overlap weights, under which a confounder says nothing of the stage."""
        return self.labels.balanced(self.confounders)

    @property
    def is_confounded(self) -> bool:
        """Whether the confounders all but determine the stage."""
        return bool(self.confounders.determining(self.labels.matrix))

    @property
    def overlap_weights(self) -> np.ndarray:
        """Each person's weight, under which stages are compared within batches."""
        return self.confounders.of_cases(self.person).test_weights(
            self.stage, np.ones(len(self.stage))
        )

    def predictions(self, by_spectrum: dict[str, np.ndarray], ordered: bool) -> Predictions:
        """Each person's mean probabilities, from each model's repeats x spectra x stages."""
        by_model = {
            model: np.array([self.by_person(repeat) for repeat in values])
            for model, values in by_spectrum.items()
        }
        confounders = self.confounders.of_cases(self.person)
        return Predictions(
            self.subjects,
            self.stage,
            self.stages,
            by_model,
            ordered,
            clusters=self.cluster,
            confounders=confounders,
        )

    def by_person(self, values: np.ndarray) -> np.ndarray:
        """The mean of each person's rows, from one row for each spectrum."""
        return mean_by(self.person, values) if self.peaks else values
