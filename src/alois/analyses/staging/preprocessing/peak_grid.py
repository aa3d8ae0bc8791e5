"""The reference grid: from spectra with peaks of their own to one table of heights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from alois.analyses.staging.preprocessing.alignment import (
    Calibration,
    Landmarks,
    calibrate,
    learn_landmarks,
    nearest,
)
from alois.analyses.staging.preprocessing.profiles import pick_peaks
from alois.core.data.spectra import Peaks, Trace

_MAX_PEAKS = 2000  # bounds the classifiers' time and memory
_MIN_PEAKS = 10  # taken from a mean profile even if fewer stand out of its noise
_MIN_PREVALENCE = 0.02  # of spectra; a rarer mass is more likely a spurious peak


class PeakHeights(NamedTuple):
    """The heights at the reference peaks, and what each spectrum holds away from them."""

    heights: np.ndarray  # spectra x reference peaks
    between: np.ndarray  # a profile's heights midway between them; no columns for lists
    unmatched: list[np.ndarray]  # the heights of a list's peaks that match none; empty for profiles
    calibration: Calibration


@dataclass(frozen=True)
class PeakGrid:
    """Reference peaks at rising log m/z. It is learned without labels, and then stays fixed."""

    tolerance: float
    position: np.ndarray
    landmark_position: np.ndarray
    landmark_support: np.ndarray

    @classmethod
    def learn(cls, spectra: Sequence[Peaks], tolerance: float) -> "PeakGrid":
        """The grid of the masses that recur in lists, or of the peaks of the mean profile."""
        landmarks = learn_landmarks([one.position for one in spectra], tolerance)
        needed = min(max(3, _MIN_PREVALENCE * len(spectra)), landmarks.support.max())
        common = np.where(landmarks.support >= needed, landmarks.support, 0)
        grid = cls(tolerance, _strongest(landmarks.position, common), *landmarks)
        if spectra[0].trace is None:
            return grid
        mean = grid.mean_trace(spectra)
        steps, signal_to_noise = pick_peaks(mean.values, at_least=_MIN_PEAKS)
        if not len(steps):
            return grid
        return replace(
            grid, position=_strongest(mean.start + mean.step * steps, np.abs(signal_to_noise))
        )

    @property
    def mz(self) -> np.ndarray:
        """The reference peaks' m/z."""
        return np.exp(self.position)

    def measure(self, spectra: Sequence[Peaks]) -> PeakHeights:
        """Each spectrum's heights at the reference peaks. They depend on no other spectrum."""
        calibration = self._calibrate(spectra)
        if spectra[0].trace is None:
            return self._match_lists(spectra, calibration)
        return self._read_traces([one.trace for one in spectra if one.trace], calibration)

    def mean_trace(self, spectra: Sequence[Peaks], weight: np.ndarray | None = None) -> Trace:
        """The mean of aligned profiles, over the range that nearly all of them cover."""
        traces = [one.trace for one in spectra if one.trace is not None]
        starts, ends = [one.start for one in traces], [one.end for one in traces]
        start, end = float(np.quantile(starts, 0.95)), float(np.quantile(ends, 0.05))
        if end - start < 20 * self.tolerance:
            start, end = min(starts), max(ends)
        axis = np.arange(start, end, traces[0].step)
        calibration = self._calibrate(spectra)
        weight = np.full(len(traces), 1 / len(traces)) if weight is None else weight
        total = np.zeros(len(axis))
        for row, trace in enumerate(traces):
            total += weight[row] * trace.at(calibration.undo(row, axis))
        return Trace(start, traces[0].step, total)

    def _match_lists(self, spectra: Sequence[Peaks], calibration: Calibration) -> PeakHeights:
        heights, unmatched = np.zeros((len(spectra), len(self.position))), []
        for row, one in enumerate(spectra):
            corrected = calibration.correct(row, one.position)
            closest = nearest(self.position, corrected)
            close = np.abs(self.position[closest] - corrected) <= self.tolerance
            heights[row] = np.bincount(closest[close], one.height[close], len(self.position))
            unmatched.append(one.height[~close])
        return PeakHeights(heights, heights[:, :0], unmatched, calibration)

    def _read_traces(self, traces: Sequence[Trace], calibration: Calibration) -> PeakHeights:
        """Heights come from the trace, so that a peak too weak to be picked still has one."""
        centres = np.append(self.position, (self.position[1:] + self.position[:-1]) / 2)
        windows = centres + np.linspace(-0.5, 0.5, 5)[:, None] * self.tolerance
        means = [t.at(calibration.undo(row, windows)).mean(axis=0) for row, t in enumerate(traces)]
        heights, between = np.split(np.maximum(means, 0), [len(self.position)], axis=1)
        return PeakHeights(heights, between, [np.empty(0)] * len(traces), calibration)

    def _calibrate(self, spectra: Sequence[Peaks]) -> Calibration:
        landmarks = Landmarks(self.landmark_position, self.landmark_support)
        return calibrate([one.position for one in spectra], landmarks, self.tolerance)


def _strongest(position: np.ndarray, strength: np.ndarray) -> np.ndarray:
    order = np.argsort(-strength, kind="stable")[:_MAX_PEAKS]
    return np.sort(position[order[strength[order] > 0]])
