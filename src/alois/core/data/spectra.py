"""Mass spectra: as they are read, as they are after cleaning, and whose they are."""

import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Spectrum:
    """The points of one spectrum. `is_profile` is None unless its file says which kind it is."""

    mz: np.ndarray
    intensity: np.ndarray
    is_profile: bool | None = None

    def fingerprint(self) -> int:
        """A hash that is equal for copies, whatever their order of points or listed zeros."""
        points = np.column_stack([self.mz, self.intensity])[self.intensity != 0].astype("<f4")
        digest = hashlib.sha256(points[np.lexsort(points.T)].tobytes()).digest()
        return int.from_bytes(digest[:8], "little", signed=True)


@dataclass(frozen=True)
class Trace:
    """A smoothed profile above its baseline, at even steps of log m/z from `start`."""

    start: float
    step: float
    values: np.ndarray

    @property
    def end(self) -> float:
        """The log m/z of the last value."""
        return self.start + self.step * (len(self.values) - 1)

    def at(self, positions: np.ndarray) -> np.ndarray:
        """Values at any log m/z, and zero outside the measured range."""
        index = (positions - self.start) / self.step
        return np.interp(index, np.arange(len(self.values)), self.values, left=0, right=0)


@dataclass(frozen=True)
class Peaks:
    """One spectrum's own peaks at rising log m/z, with the trace that they came from, if any."""

    position: np.ndarray
    height: np.ndarray
    trace: Trace | None = None


@dataclass(frozen=True)
class Spectra:
    """Spectra in a canonical order, with one row of `table` each.

    Its columns are text: `sample`, `subject` and `stage`, which is "" where it is unknown.
    `samples` holds the sample table's other columns, in the same order.
    """

    spectra: list[Spectrum]
    table: pd.DataFrame
    samples: pd.DataFrame
