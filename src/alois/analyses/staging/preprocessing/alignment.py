"""Reference masses from many peak lists, and the calibration that brings a list onto them.

Positions are log m/z, so a shift is a relative error of mass.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks

_STEPS = 16  # to one tolerance
_LARGEST_SHIFT = 2 * _STEPS
_PREFERENCE_FOR_NO_SHIFT = 0.2
_SLOPE_PENALTY = 0.5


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
        return position + self.shift[row] + self.slope[row] * (position - self.pivot)

    def undo(self, row: int, position: np.ndarray) -> np.ndarray:
        return self.pivot + (position - self.pivot - self.shift[row]) / (1 + self.slope[row])


def learn_landmarks(lists: Sequence[np.ndarray], tolerance: float) -> Landmarks:
    """Find where peaks gather, calibrate every list to that, and look again more sharply."""
    owner, position = _flatten(lists)
    landmarks = _gather(position, tolerance, blur=_STEPS / 2)
    for _ in range(2):
        corrected = calibrate(lists, landmarks, tolerance).correct(owner, position)
        # The lists move towards each other, but the cohort keeps its own calibration.
        corrected -= np.median(corrected - position)
        landmarks = _gather(corrected, tolerance, blur=_STEPS / 4)
    return landmarks


def calibrate(lists: Sequence[np.ndarray], landmarks: Landmarks, tolerance: float) -> Calibration:
    """Fit each list alone: the best of all shifts, then weighted least squares with a slope."""
    owner, position = _flatten(lists)
    pivot = float(np.average(landmarks.position, weights=landmarks.support))
    shift = _best_shifts(owner, position, len(lists), landmarks, tolerance)
    fit = Calibration(shift, np.zeros(len(lists)), pivot)
    lever = position - pivot
    for _ in range(2):
        corrected = fit.correct(owner, position)
        partner = nearest(landmarks.position, corrected)
        miss = (landmarks.position[partner] - corrected) / (tolerance / 2)
        weight = landmarks.support[partner] / landmarks.support.max() * np.exp(-(miss**2) / 2)
        error = landmarks.position[partner] - position
        n, x, xx, y, xy = (
            np.bincount(owner, weight * term, len(lists)).astype(float)
            for term in (1, lever, lever**2, error, lever * error)
        )
        n += 1e-6  # a list that matches nothing stays where it is
        slope = (xy - x * y / n) / (xx - x * x / n + _SLOPE_PENALTY)
        fit = Calibration((y - slope * x) / n, slope, pivot)
    return fit


def nearest(rising: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The index of the entry of `rising` that is closest to each value."""
    return np.searchsorted((rising[1:] + rising[:-1]) / 2, values)


def _flatten(lists: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    return np.repeat(np.arange(len(lists)), [len(one) for one in lists]), np.concatenate(lists)


def _density(
    position: np.ndarray, weight: np.ndarray | None, tolerance: float, blur: float
) -> tuple[float, np.ndarray]:
    """The position of the first step, and a blurred histogram with empty margins."""
    margin = 4 * _LARGEST_SHIFT
    start = position.min() - margin * tolerance / _STEPS
    steps = np.rint((position - start) * _STEPS / tolerance).astype(np.intp)
    counts = np.bincount(steps, weight, steps.max() + margin).astype(float)
    return start, gaussian_filter1d(counts, blur)


def _gather(position: np.ndarray, tolerance: float, blur: float) -> Landmarks:
    start, density = _density(position, None, tolerance, blur)
    modes = start + find_peaks(density, distance=_STEPS)[0] * tolerance / _STEPS
    partner = nearest(modes, position)
    close = np.abs(modes[partner] - position) <= tolerance
    support = np.bincount(partner[close], minlength=len(modes))
    centre = np.bincount(partner[close], position[close], len(modes))
    return Landmarks(centre[support > 0] / support[support > 0], support[support > 0])


def _best_shifts(
    owner: np.ndarray, position: np.ndarray, n_lists: int, landmarks: Landmarks, tolerance: float
) -> np.ndarray:
    start, density = _density(landmarks.position, landmarks.support, tolerance, _STEPS / 3)
    steps = np.rint((position - start) * _STEPS / tolerance).astype(np.intp)
    shifts = np.array(sorted(range(-_LARGEST_SHIFT, _LARGEST_SHIFT + 1, 2), key=abs))
    scores = np.array(
        [np.bincount(owner, density.take(steps + by, mode="clip"), n_lists) for by in shifts]
    )
    prior = 1 - _PREFERENCE_FOR_NO_SHIFT * (shifts / _LARGEST_SHIFT) ** 2
    return shifts[np.argmax(scores * prior[:, None], axis=0)] * tolerance / _STEPS
