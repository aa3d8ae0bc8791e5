"""The nearest training peaks of each peak, by a search outwards from its own mass."""

import math
from typing import NamedTuple

import numpy as np

from alois.core.parallel.kernels import exact_kernel

# Past this gap in mass, (exp(gap^2) - 1)^2 nears the largest float.
_MAX_EXACT_GAP = 17.0
_MAX_EXACT_DISTANCE = math.expm1(_MAX_EXACT_GAP**2) ** 2


class PeakIndex(NamedTuple):
    """Training peaks by mass, then intensity. Those at `masses[i]` start at `starts[i]`."""

    masses: np.ndarray
    starts: np.ndarray
    intensity: np.ndarray
    label: np.ndarray


def index_peaks(mass: np.ndarray, intensity: np.ndarray, label: np.ndarray) -> PeakIndex:
    """Sort the training peaks for `count_neighbours`."""
    order = np.lexsort((intensity, mass))
    masses, starts = np.unique(mass[order], return_index=True)
    return PeakIndex(masses, np.append(starts, len(order)), intensity[order], label[order])


def count_neighbours(
    index: PeakIndex,
    mass: np.ndarray,
    intensity: np.ndarray,
    *,
    k: int,
    n_labels: int,
    exponential: bool,
) -> np.ndarray:
    """Peaks by labels: how many of each peak's k nearest training peaks carry each label.

    Training peaks that tie for the last places share them, so their order never matters.
    """
    counts = np.zeros((len(mass), n_labels))
    candidates = np.empty((len(index.label), 3))
    _count(*index, mass, intensity, exponential, np.empty((k, 2)), candidates, counts)
    return counts


@exact_kernel
def _count(
    masses: np.ndarray,
    starts: np.ndarray,
    heights: np.ndarray,
    labels: np.ndarray,
    mass: np.ndarray,
    intensity: np.ndarray,
    exponential: bool,
    best: np.ndarray,
    candidates: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Fill `counts`. Peaks are ordered by the pair (distance, its intensity term).

    The second orders peaks of one mass when a huge mass term has rounded it away in the first.
    `best` holds the k smallest pairs so far, and `candidates` every one seen, with its label.
    """
    for peak in range(len(mass)):
        best.fill(np.inf)
        n_candidates = 0
        right = _first_at_least(masses, 0, len(masses), mass[peak])
        left = right - 1
        while left >= 0 or right < len(masses):
            below = mass[peak] - masses[left] if left >= 0 else np.inf
            above = masses[right] - mass[peak] if right < len(masses) else np.inf
            if below <= above:
                group, left = left, left - 1
            else:
                group, right = right, right + 1
            distance = _mass_term(min(below, above), exponential)
            if distance > best[-1, 0]:
                break
            first, end = starts[group], starts[group + 1]
            middle = _first_at_least(heights, first, end, intensity[peak])
            for step in (1, -1):
                other = middle if step == 1 else middle - 1
                while first <= other < end:
                    gap = abs(heights[other] - intensity[peak])
                    intensity_term = gap * gap if exponential else gap
                    tiebreak = intensity_term if exponential else 0.0
                    if _before(best[-1, 0], best[-1, 1], distance + intensity_term, tiebreak):
                        break
                    _insert(best, distance + intensity_term, tiebreak)
                    candidates[n_candidates, 0], candidates[n_candidates, 1] = (
                        distance + intensity_term,
                        tiebreak,
                    )
                    candidates[n_candidates, 2] = labels[other]
                    n_candidates += 1
                    other += step
        _count_with_ties(candidates, n_candidates, best, counts, peak)


@exact_kernel
def _mass_term(gap: float, exponential: bool) -> float:
    if not exponential:
        return gap
    # Only the order matters, so a line can take over where the exponential would overflow.
    return math.expm1(gap * gap) ** 2 if gap <= _MAX_EXACT_GAP else _MAX_EXACT_DISTANCE * gap


@exact_kernel
def _before(distance: float, tiebreak: float, other_distance: float, other_tiebreak: float) -> bool:
    return distance < other_distance or (distance == other_distance and tiebreak < other_tiebreak)


@exact_kernel
def _first_at_least(values: np.ndarray, low: int, high: int, wanted: float) -> int:
    while low < high:
        middle = (low + high) // 2
        if values[middle] < wanted:
            low = middle + 1
        else:
            high = middle
    return low


@exact_kernel
def _insert(best: np.ndarray, distance: float, tiebreak: float) -> None:
    place = len(best) - 1
    while place > 0 and _before(distance, tiebreak, best[place - 1, 0], best[place - 1, 1]):
        best[place, 0], best[place, 1] = best[place - 1, 0], best[place - 1, 1]
        place -= 1
    best[place, 0], best[place, 1] = distance, tiebreak


@exact_kernel
def _count_with_ties(
    candidates: np.ndarray, n_candidates: int, best: np.ndarray, counts: np.ndarray, peak: int
) -> None:
    distance, tiebreak = best[-1, 0], best[-1, 1]
    places, tied = len(best), 0
    for row in range(n_candidates):
        if _before(candidates[row, 0], candidates[row, 1], distance, tiebreak):
            counts[peak, int(candidates[row, 2])] += 1
            places -= 1
        elif candidates[row, 0] == distance and candidates[row, 1] == tiebreak:
            tied += 1
    for row in range(n_candidates):
        if candidates[row, 0] == distance and candidates[row, 1] == tiebreak:
            counts[peak, int(candidates[row, 2])] += places / tied
