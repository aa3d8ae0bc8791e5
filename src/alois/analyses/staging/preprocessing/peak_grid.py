"""The reference grid: from spectra with peaks of their own to one table of heights.

Positions are log m/z, so a shift is a relative error of mass.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks

from alois.analyses.staging.preprocessing.profiles import pick_peaks
from alois.core.data.spectra import Peaks, Trace

_BINS_PER_TOLERANCE = 16  # fine enough that binning adds little error
_MAX_SHIFT = 2 * _BINS_PER_TOLERANCE  # beyond it, a peak could be matched to its neighbour
_SHIFT_PENALTY = 0.2  # the share of its score that the largest shift loses
_SLOPE_PENALTY = 0.5  # a ridge, so that a list of few peaks is hardly tilted
_MAX_PEAKS = 2000  # bounds the classifiers' time and memory
_MIN_PEAKS = 10  # taken from a mean profile even if fewer stand out of its noise
_MIN_SUPPORT = 3  # peaks, for a mass to count as recurring
_MIN_PREVALENCE = 0.02  # of spectra; a rarer mass is more likely a spurious peak


class Landmarks(NamedTuple):
    """Rising positions at which peaks gather, and how many peaks lie at each."""

    position: np.ndarray
    support: np.ndarray


class Calibration(NamedTuple):
    """Each list's correction: `shift + slope * (position - pivot)` is added to its positions."""

    shift: np.ndarray
    slope: np.ndarray
    pivot: float

    def correct(self, row: int | np.ndarray, position: np.ndarray) -> np.ndarray:
        """Positions in the list of this row, moved onto the reference."""
        return position + self.shift[row] + self.slope[row] * (position - self.pivot)

    def undo(self, row: int, position: np.ndarray) -> np.ndarray:
        """Reference positions, moved to where they lie in the list of this row."""
        return self.pivot + (position - self.pivot - self.shift[row]) / (1 + self.slope[row])


def learn_landmarks(lists: Sequence[np.ndarray], tolerance: float) -> Landmarks:
    """The modes of the density of all peaks, refined twice by calibrating every list to them."""
    spectrum, position = _flatten(lists)
    landmarks = _density_modes(position, tolerance, bandwidth=_BINS_PER_TOLERANCE / 2)
    for _ in range(2):
        corrected = calibrate(lists, landmarks, tolerance).correct(spectrum, position)
        # The lists move towards each other, but the cohort keeps its own calibration.
        corrected -= np.median(corrected - position)
        landmarks = _density_modes(corrected, tolerance, bandwidth=_BINS_PER_TOLERANCE / 4)
    return landmarks


def calibrate(lists: Sequence[np.ndarray], landmarks: Landmarks, tolerance: float) -> Calibration:
    """Fit each list alone: the best of all shifts, then weighted least squares with a slope."""
    spectrum, position = _flatten(lists)
    pivot = float(np.average(landmarks.position, weights=landmarks.support))
    shift = _best_shifts(spectrum, position, len(lists), landmarks, tolerance)
    fit = Calibration(shift, np.zeros(len(lists)), pivot)
    centred = position - pivot
    for _ in range(2):
        corrected = fit.correct(spectrum, position)
        closest = nearest(landmarks.position, corrected)
        residual = (landmarks.position[closest] - corrected) / (tolerance / 2)
        weight = landmarks.support[closest] / landmarks.support.max() * np.exp(-(residual**2) / 2)
        error = landmarks.position[closest] - position
        n, x, xx, y, xy = (
            np.bincount(spectrum, weight * term, len(lists)).astype(float)
            for term in (1, centred, centred**2, error, centred * error)
        )
        n += 1e-6  # a list that matches nothing stays where it is
        slope = (xy - x * y / n) / (xx - x * x / n + _SLOPE_PENALTY)
        fit = Calibration((y - slope * x) / n, slope, pivot)
    return fit


def nearest(sorted_values: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The index of the entry of `sorted_values` that is closest to each value."""
    return np.searchsorted((sorted_values[1:] + sorted_values[:-1]) / 2, values)


def _flatten(lists: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    return np.repeat(np.arange(len(lists)), [len(one) for one in lists]), np.concatenate(lists)


def _density(
    position: np.ndarray, weight: np.ndarray | None, tolerance: float, bandwidth: float
) -> tuple[float, np.ndarray]:
    """The position of the first step, and a smoothed histogram with empty margins."""
    margin = 4 * _MAX_SHIFT
    start = position.min() - margin * tolerance / _BINS_PER_TOLERANCE
    steps = np.rint((position - start) * _BINS_PER_TOLERANCE / tolerance).astype(np.intp)
    counts = np.bincount(steps, weight, steps.max() + margin).astype(float)
    return start, gaussian_filter1d(counts, bandwidth)


def _density_modes(position: np.ndarray, tolerance: float, bandwidth: float) -> Landmarks:
    start, density = _density(position, None, tolerance, bandwidth)
    steps = find_peaks(density, distance=_BINS_PER_TOLERANCE)[0]
    modes = start + steps * tolerance / _BINS_PER_TOLERANCE
    closest = nearest(modes, position)
    close = np.abs(modes[closest] - position) <= tolerance
    support = np.bincount(closest[close], minlength=len(modes))
    centre = np.bincount(closest[close], position[close], len(modes))
    return Landmarks(centre[support > 0] / support[support > 0], support[support > 0])


def _best_shifts(
    spectrum: np.ndarray, position: np.ndarray, n_lists: int, landmarks: Landmarks, tolerance: float
) -> np.ndarray:
    start, density = _density(
        landmarks.position, landmarks.support, tolerance, _BINS_PER_TOLERANCE / 3
    )
    steps = np.rint((position - start) * _BINS_PER_TOLERANCE / tolerance).astype(np.intp)
    shifts = np.array(sorted(range(-_MAX_SHIFT, _MAX_SHIFT + 1, 2), key=abs))
    scores = np.array(
        [np.bincount(spectrum, density.take(steps + by, mode="clip"), n_lists) for by in shifts]
    )
    prior = 1 - _SHIFT_PENALTY * (shifts / _MAX_SHIFT) ** 2
    return shifts[np.argmax(scores * prior[:, None], axis=0)] * tolerance / _BINS_PER_TOLERANCE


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
        needed = min(max(_MIN_SUPPORT, _MIN_PREVALENCE * len(spectra)), landmarks.support.max())
        common = np.where(landmarks.support >= needed, landmarks.support, 0)
        # The position of a lone peak is one person's measurement, which a model must not keep.
        shared = landmarks.support >= min(_MIN_SUPPORT, landmarks.support.max())
        position = _strongest(landmarks.position, common)
        grid = cls(tolerance, position, landmarks.position[shared], landmarks.support[shared])
        if spectra[0].trace is None:
            return grid
        mean = grid.mean_trace(spectra)
        steps, signal_to_noise = pick_peaks(mean.values, at_least=_MIN_PEAKS)
        if not len(steps):
            return grid
        position = mean.start + mean.step * steps
        return replace(grid, position=_strongest(position, np.abs(signal_to_noise)))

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
