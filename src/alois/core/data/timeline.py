"""Whose each sample is, and when it was taken."""

from dataclasses import dataclass

import pandas as pd

DAYS_A_YEAR = 365.25


@dataclass(frozen=True)
class Timeline:
    """Every visit of a cohort's people, also those at which no view was measured.

    `table` is the typed sample table, by sample, in order of person and time. `subject` and `time`
    name two of its columns.
    """

    table: pd.DataFrame
    subject: str
    time: str
    unit: str  # "years", "months" and so on, or "" if that is not known

    @property
    def subjects(self) -> pd.Series:
        """Each visit's person."""
        return self.table[self.subject].astype(object)

    @property
    def times(self) -> pd.Series:
        """Each visit's time as a number. Dates become years since the person's first."""
        written = self.table[self.time]
        if written.dtype.kind != "M":
            return written.astype(float)
        elapsed = written - written.groupby(self.subjects).transform("min")
        return elapsed / pd.Timedelta(days=DAYS_A_YEAR)

    def first_of(self, samples: pd.Index) -> pd.Series:
        """For each visit, its person's earliest among these samples, or NaN if they have none."""
        ids = self.table.index.to_series()
        return ids.where(ids.isin(samples)).groupby(self.subjects).transform("first")

    def elapsed(self, samples: pd.Index) -> pd.Series:
        """Each visit's time since its person's earliest among these samples."""
        times = self.times
        return times - times.reindex(self.first_of(samples)).to_numpy()
