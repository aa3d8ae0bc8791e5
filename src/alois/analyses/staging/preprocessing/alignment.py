"""Reference masses from many peak lists, and the calibration that brings a list onto them.

Positions are log m/z, so a shift is a relative error of mass.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks

_BINS_PER_TOLERANCE = 16  # fine enough that binning adds little error
_MAX_SHIFT = 2 * _BINS_PER_TOLERANCE  # beyond it, a peak could be matched to its neighbour
_SHIFT_PENALTY = 0.2  # the share of its score that the largest shift loses
_SLOPE_PENALTY = 0.5  # a ridge, so that a list of few peaks is hardly tilted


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
    modes = (
        start
        + find_peaks(density, distance=_BINS_PER_TOLERANCE)[0] * tolerance / _BINS_PER_TOLERANCE
    )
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
