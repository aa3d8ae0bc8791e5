"""Features that stand in two views. Left in both, they would make a module of themselves."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from alois.core.data.kinds import ordinary_people
from alois.core.data.views import Cohort, View, without_levels
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.stats.correlation import unit_length

_MIN_SHARED_PEOPLE = 12  # among fewer, two features' ranks may agree by chance
_SCREENING_PEOPLE = 32  # people on whom all pairs of features are compared
_SCREENING_RHO, _SCREENING_RHO_SAME_NAME = 0.97, 0.9  # loose, as every hit is checked
# Rank correlations, which neither a change of unit nor one wild person moves.
_MIN_RHO_SAME_NAME, _MIN_RHO_OTHER_NAME = 0.999, 0.9999
_BLOCK_PAIRS = 4_000_000  # compared at once, to bound memory


class _Ranks(NamedTuple):
    unit: np.ndarray
    steps: np.ndarray  # the number of distinct values


class _Compared:
    """A view, with what every comparison needs of it."""

    def __init__(self, view: View) -> None:
        self.names, self.values = view.values.columns, view.values.to_numpy()
        self.ordinary = ordinary_people(self.values)
        self.ranks = lru_cache(1)(lambda people: _unit_ranks(self.values[list(people)]))


def without_copies(cohort: Cohort, ledger: Ledger) -> Cohort:
    """The cohort with each duplicated feature kept only in the view with fewer features."""
    if len(cohort.views) < 2:
        return cohort
    views, compared = dict(cohort.views), {n: _Compared(view) for n, view in cohort.views.items()}
    for first, second in combinations(sorted(views, key=lambda n: views[n].values.shape[1]), 2):
        copies = _copies(compared[first], compared[second])
        if copies.all():
            raise InputError(
                f"Every feature of view '{second}' is also in view '{first}'. Give it only once."
            )
        if copies.any():
            names = views[second].values.columns[copies]
            ledger.drop("feature", second, names, f"also in view '{first}'")
            ledger.step("copies", second, of=first, count=len(names))
            text, public = (
                f"The views '{first}' and '{second}' both hold {a_few(listed, 4)}. A copy would "
                f"tie them together, so it was left out of '{second}'."
                for listed in (names, without_levels(names))
            )
            ledger.note(text, public)
            views[second] = views[second].of_features(~copies)
            compared[second] = _Compared(views[second])
    return Cohort(views, cohort.samples, cohort.timeline)


def _copies(kept: _Compared, other: _Compared) -> np.ndarray:
    """A mask of the features of `other` that `kept` has too."""
    ours, theirs = kept.values, other.values
    people = np.flatnonzero(kept.ordinary & other.ordinary)
    copies = np.zeros(theirs.shape[1], bool)
    if len(people) < _MIN_SHARED_PEOPLE:
        return copies
    some = people[:: max(len(people) // _SCREENING_PEOPLE, 1)][:_SCREENING_PEOPLE]
    ranks = kept.ranks(tuple(some)), other.ranks(tuple(some))
    named = kept.names.get_indexer(other.names)
    a, b = named[named >= 0], np.flatnonzero(named >= 0)
    correlation = np.abs(np.vecdot(ranks[0].unit.T[a], ranks[1].unit.T[b]))
    # Gaps and ties among so few people can hide a copy, so they clear no namesake.
    untied = np.minimum(ranks[0].steps[a], ranks[1].steps[b]) == len(some)
    possible = ~untied | (correlation >= _SCREENING_RHO_SAME_NAME)
    candidates = [(a[possible], b[possible], _MIN_RHO_SAME_NAME)]
    candidates += [(a, b, _MIN_RHO_OTHER_NAME) for a, b in _correlated_pairs(*ranks)]
    for a, b, min_rho in candidates:
        step = 1 + _BLOCK_PAIRS // len(people)
        for part in (slice(start, start + step) for start in range(0, len(a), step)):
            one, two = ours[np.ix_(people, a[part])], theirs[np.ix_(people, b[part])]
            copies[b[part][_rank_correlation(one, two) >= min_rho]] = True
    return copies


def _correlated_pairs(one: _Ranks, other: _Ranks) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Pairs of columns that rank these few people alike."""
    for discrete in (True, False):  # so that SNPs are not compared with every gene
        a, b = (np.flatnonzero((ranks.steps <= 3) == discrete) for ranks in (one, other))
        left, pairs = one.unit[:, a].T, len(a) * len(b)
        for part in np.array_split(b, 1 + pairs // _BLOCK_PAIRS) if pairs else ():
            correlation = np.abs(left @ other.unit[:, part])
            close = correlation.max(axis=0) >= _SCREENING_RHO
            if close.any():
                yield a[correlation[:, close].argmax(axis=0)], part[close]


def _unit_ranks(values: np.ndarray) -> _Ranks:
    steps = 1 + (np.diff(np.sort(values, axis=0), axis=0) > 0).sum(axis=0)
    ranks = pd.DataFrame(values).rank()
    centred = (ranks - ranks.mean()).fillna(0).to_numpy(np.float32)
    return _Ranks(unit_length(centred), steps)


def _rank_correlation(one: np.ndarray, two: np.ndarray) -> np.ndarray:
    """The absolute Spearman correlation of each pair of columns, or 0 if too few people vary."""
    missing = np.isnan(one) | np.isnan(two)
    (one, _), (two, _) = (_unit_ranks(np.where(missing, np.nan, side)) for side in (one, two))
    # Two rare mutations may well strike the same two people.
    median = np.median(one, axis=0)
    informative = ((one != median) & ~missing).sum(axis=0) >= _MIN_SHARED_PEOPLE / 2
    enough = (~missing).sum(axis=0) >= _MIN_SHARED_PEOPLE
    return np.abs((one * two).sum(axis=0)) * informative * enough
