"""EE-kNN and the Manhattan classifier: every peak of a spectrum votes for a stage."""

import math
from itertools import combinations_with_replacement
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import multinomial
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, check_scalar

from alois.analyses.staging.classifiers.peak_lists import validate_new, validate_training
from alois.core.parallel.kernels import exact_kernel

# Past this gap in mass, (exp(gap^2) - 1)^2 nears the largest float.
_MAX_EXACT_GAP = 17.0
_MAX_EXACT_DISTANCE = math.expm1(_MAX_EXACT_GAP**2) ** 2
_DEFAULT_NEIGHBOURS = {"exponential": 5, "manhattan": 1}  # as `alois staging` runs them
_MAX_OUTCOMES = 500_000  # of the multinomial distribution, which are enumerated in memory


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
                    candidates[n_candidates, 0] = distance + intensity_term
                    candidates[n_candidates, 1] = tiebreak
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


class PeakVoteClassifier(ClassifierMixin, BaseEstimator):
    """Each peak votes for the class of its nearest training peaks; a spectrum takes the majority.

    `X` is a list of peak lists of any lengths, each an array with the columns m/z and intensity.
    It may also be a matrix of intensities with one column a mass, where zero means no peak.
    Masses and intensities are used as given.

    Parameters
    ----------
    metric : "exponential" or "manhattan"
        EE-kNN's sqrt((exp(dm^2) - 1)^2 + dI^2), or |dm| + |dI|.
    n_neighbors : int, optional
        Training peaks that decide one peak's vote: 5 for "exponential", 1 for "manhattan".
    balanced : bool
        Weigh neighbours and votes so that a large class has no head start. With classes of one
        size it changes nothing.
    masses : array, optional
        The m/z of a matrix's columns. Without it, a peak is compared within its column only.

    Attributes
    ----------
    chance_ : array
        The share of votes that each class would win from uninformative peaks, by which votes are
        divided. Equal for all classes when not `balanced`.
    """

    def __init__(
        self,
        metric: str = "exponential",
        *,
        n_neighbors: int | None = None,
        balanced: bool = True,
        masses: ArrayLike | None = None,
    ) -> None:
        self.metric = metric
        self.n_neighbors = n_neighbors
        self.balanced = balanced
        self.masses = masses

    def fit(self, X: Any, y: ArrayLike) -> "PeakVoteClassifier":
        """Index the training peaks with their spectra's classes."""
        if self.metric not in _DEFAULT_NEIGHBOURS:
            raise ValueError(f"metric is 'exponential' or 'manhattan', not {self.metric!r}.")
        k = _DEFAULT_NEIGHBOURS[self.metric] if self.n_neighbors is None else self.n_neighbors
        check_scalar(k, "n_neighbors", Integral, min_val=1)
        X, labels = validate_training(self, X, y)
        spectrum, mass, intensity = self._peaks(X)
        self.index_ = index_peaks(mass, intensity, labels[spectrum])
        self.n_neighbors_ = max(1, min(int(k), len(spectrum)))
        sizes = np.bincount(labels) if self.balanced else np.ones(len(self.classes_))
        self.class_share_ = sizes / sizes.sum()
        self.chance_ = _null_vote_share(self.class_share_, self.n_neighbors_)
        return self

    def votes(self, X: Any) -> np.ndarray:
        """Spectra by classes: how many peaks voted for each class."""
        check_is_fitted(self)
        X = validate_new(self, X)
        spectrum, mass, intensity = self._peaks(X)
        counts = count_neighbours(
            self.index_,
            mass,
            intensity,
            k=self.n_neighbors_,
            n_labels=len(self.classes_),
            exponential=self.metric == "exponential",
        )
        ballots = _ballots(counts, self.class_share_)
        return np.column_stack([np.bincount(spectrum, column, len(X)) for column in ballots.T])

    def predict_proba(self, X: Any) -> np.ndarray:
        """Shares of the weighted vote: fuzzy memberships, not calibrated probabilities."""
        weighted = self.votes(X) / self.chance_
        weighted[weighted.sum(axis=1) == 0] = 1
        return weighted / weighted.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> np.ndarray:
        """The class with the largest share of the weighted vote, for each spectrum."""
        shares = self.predict_proba(X)
        return self.classes_[shares.argmax(axis=1)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # two features cast only two votes
        return tags

    def _peaks(self, X: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Every peak's spectrum, mass and intensity."""
        if isinstance(X, list):
            mass, intensity = np.concatenate(X).T.copy()
            return np.repeat(np.arange(len(X)), [len(peaks) for peaks in X]), mass, intensity
        if self.masses is None:
            # So far apart that no difference of intensity outweighs a change of column.
            masses = np.arange(X.shape[1]) * 1e30
        else:
            masses = np.asarray(self.masses, dtype=float)
            if masses.shape != X.shape[1:] or not np.isfinite(masses).all():
                raise ValueError(f"masses needs one number for each of the {X.shape[1]} columns.")
        spectrum, column = np.nonzero(X)
        return spectrum, masses[column], X[spectrum, column]


def _ballots(counts: np.ndarray, class_share: np.ndarray) -> np.ndarray:
    """Tied leaders split a peak's vote, and a peak on which all classes tie abstains."""
    strength = counts / class_share
    leaders = strength >= strength.max(axis=1, keepdims=True) * (1 - 1e-9)
    n_leaders = leaders.sum(axis=1, keepdims=True)
    return np.where(n_leaders < len(class_share), leaders / n_leaders, 0)


def _null_vote_share(class_share: np.ndarray, k: int) -> np.ndarray:
    """Each class's expected ballot when the k neighbours are drawn at random."""
    n_classes = len(class_share)
    if np.ptp(class_share) == 0:
        return class_share
    if math.comb(k + n_classes - 1, k) > _MAX_OUTCOMES:
        raise ValueError(
            f"{k} neighbours are too many to balance among {n_classes} classes. Lower "
            "n_neighbors, or set balanced=False."
        )
    draws = np.array(list(combinations_with_replacement(range(n_classes), k)))
    counts = np.column_stack([(draws == label).sum(axis=1) for label in range(n_classes)])
    return multinomial.pmf(counts, k, class_share) @ _ballots(counts, class_share)
