"""What is learned from training spectra without their labels: grid, normalisation and scaling."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from alois.analyses.staging.preprocessing.peak_grid import PeakGrid, PeakHeights
from alois.core.data.spectra import Peaks


class Features(NamedTuple):
    """Spectra as rows of a table, with one column for each reference peak."""

    measured: PeakHeights
    heights: np.ndarray  # normalised, in units of a weak training peak
    scaled: np.ndarray  # their logarithms, centred and scaled


@dataclass(frozen=True)
class Featuriser:
    """The transformation from peaks to features. Its field names are those of saved arrays."""

    grid: PeakGrid
    typical: np.ndarray  # the mean height of each of the stronger peaks, and 0 for the others
    unit: float
    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def learn(cls, spectra: Sequence[Peaks], tolerance: float) -> tuple["Featuriser", Features]:
        """The featuriser, and the features of the spectra that it was learned from."""
        grid = PeakGrid.learn(spectra, tolerance)
        measured = grid.measure(spectra)
        mean = measured.heights.mean(axis=0)
        when_present = mean / np.maximum((measured.heights > 0).mean(axis=0), 1e-9)
        typical = np.where(mean >= np.median(mean), when_present, 0)
        heights = _normalise(measured.heights, typical)
        unit = float(np.quantile(heights[heights > 0], 0.25)) if heights.any() else 1.0
        logs = np.log1p(heights / unit)
        # Half a peak's own variance and half the mean one: a rare peak is not blown up to match.
        variance = (logs.var(axis=0) + logs.var(axis=0).mean()) / 2
        learned = cls(grid, typical, unit, logs.mean(axis=0), np.sqrt(variance).clip(min=1e-6))
        return learned, learned._features(measured)

    def transform(self, spectra: Sequence[Peaks]) -> Features:
        """The features of new spectra."""
        return self._features(self.grid.measure(spectra))

    def _features(self, measured: PeakHeights) -> Features:
        heights = _normalise(measured.heights, self.typical) / self.unit
        scaled = (np.log1p(heights) - self.centre) / self.scale
        return Features(measured, heights, scaled.astype(np.float32))


def _normalise(heights: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """Divide each spectrum by its median ratio to the typical heights (Dieterle et al. 2006).

    Under the total ion current alone, one large peak that rises would seem to lower all others.
    """
    used = typical > 0
    ratios = np.ma.masked_equal(heights[:, used] / typical[used], 0)
    return (
        heights / np.ma.filled(np.ma.median(ratios, axis=1), 1)[:, None] if used.any() else heights
    )
