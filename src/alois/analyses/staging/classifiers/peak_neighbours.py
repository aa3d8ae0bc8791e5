"""The nearest training peaks of each peak, by a search outwards from its own mass."""

import math
from typing import NamedTuple

import numpy as np

from alois.core.parallel.kernels import exact_kernel

# Past this gap in mass, (exp(gap^2) - 1)^2 nears the largest float.
_FAR_GAP = 17.0
_FAR_COST = math.expm1(_FAR_GAP**2) ** 2


class PeakIndex(NamedTuple):
    """Training peaks by mass, then intensity. Those at `masses[i]` start at `starts[i]`."""

    masses: np.ndarray
    starts: np.ndarray
    intensity: np.ndarray
    label: np.ndarray


def index_peaks(mass: np.ndarray, intensity: np.ndarray, label: np.ndarray) -> PeakIndex:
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
    found = np.empty((len(index.label), 3))
    _count(*index, mass, intensity, exponential, np.empty((k, 2)), found, counts)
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
    found: np.ndarray,
    counts: np.ndarray,
) -> None:
    """A distance is the pair (whole cost, cost of intensity).

    The second part orders peaks of one mass when a huge cost of mass has rounded it away.
    `best` holds the k smallest pairs so far, and `found` every candidate with its label.
    """
    for peak in range(len(mass)):
        best.fill(np.inf)
        n_found = 0
        right = _first_at_least(masses, 0, len(masses), mass[peak])
        left = right - 1
        while left >= 0 or right < len(masses):
            below = mass[peak] - masses[left] if left >= 0 else np.inf
            above = masses[right] - mass[peak] if right < len(masses) else np.inf
            if below <= above:
                group, left = left, left - 1
            else:
                group, right = right, right + 1
            cost = _mass_cost(min(below, above), exponential)
            if cost > best[-1, 0]:
                break
            first, end = starts[group], starts[group + 1]
            middle = _first_at_least(heights, first, end, intensity[peak])
            for step in (1, -1):
                other = middle if step == 1 else middle - 1
                while first <= other < end:
                    gap = abs(heights[other] - intensity[peak])
                    part = gap * gap if exponential else gap
                    tiebreak = part if exponential else 0.0
                    if _before(best[-1, 0], best[-1, 1], cost + part, tiebreak):
                        break
                    _insert(best, cost + part, tiebreak)
                    found[n_found, 0], found[n_found, 1] = cost + part, tiebreak
                    found[n_found, 2] = labels[other]
                    n_found += 1
                    other += step
        _share_places(found, n_found, best, counts, peak)


@exact_kernel
def _mass_cost(gap: float, exponential: bool) -> float:
    if not exponential:
        return gap
    # Only the order of costs matters, so a line can take over where the exponential would overflow.
    return math.expm1(gap * gap) ** 2 if gap <= _FAR_GAP else _FAR_COST * gap


@exact_kernel
def _before(cost: float, tiebreak: float, other_cost: float, other_tiebreak: float) -> bool:
    return cost < other_cost or (cost == other_cost and tiebreak < other_tiebreak)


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
def _insert(best: np.ndarray, cost: float, tiebreak: float) -> None:
    place = len(best) - 1
    while place > 0 and _before(cost, tiebreak, best[place - 1, 0], best[place - 1, 1]):
        best[place, 0], best[place, 1] = best[place - 1, 0], best[place - 1, 1]
        place -= 1
    best[place, 0], best[place, 1] = cost, tiebreak


@exact_kernel
def _share_places(
    found: np.ndarray, n_found: int, best: np.ndarray, counts: np.ndarray, peak: int
) -> None:
    cost, tiebreak = best[-1, 0], best[-1, 1]
    places, tied = len(best), 0
    for row in range(n_found):
        if _before(found[row, 0], found[row, 1], cost, tiebreak):
            counts[peak, int(found[row, 2])] += 1
            places -= 1
        elif found[row, 0] == cost and found[row, 1] == tiebreak:
            tied += 1
    for row in range(n_found):
        if found[row, 0] == cost and found[row, 1] == tiebreak:
            counts[peak, int(found[row, 2])] += places / tied
