"""One bootstrap of people for every measure, model and landmark, so that all are paired."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from alois.analyses.progression.accuracy.censoring import censoring_weights, status
from alois.analyses.progression.accuracy.clinical import concordance
from alois.analyses.progression.cohort import LandmarkCohort, everyone_in
from alois.analyses.progression.onsets import Onsets
from alois.stats.validation.intervals import resamples

BOOTSTRAP_SAMPLES = 2000
_CELLS_AT_ONCE = 200_000  # weights in one block of resamples, which bounds memory

Draws = dict[tuple[str, ...], np.ndarray]  # each is (repeats, 1 + resamples)


class Resamples(NamedTuple):
    """Some resamples of a cohort, scored at one horizon. Weights are (resamples, rows).

    A row is a person as a case or as a control: one whose onset may lie on either side of the
    horizon is both, in part. Only concordance needs a row for each possible onset.
    """

    person: np.ndarray
    truth: np.ndarray
    counts: np.ndarray
    weight: np.ndarray  # the counts, weighted for censoring
    cohort_weight: np.ndarray  # that of the cohort itself
    repeat: int
    concordance: Callable[[np.ndarray], np.ndarray]  # of each person's risk

    def of(self, values: np.ndarray) -> np.ndarray:
        """From (repeats, people) to this repeat's rows."""
        return values[self.repeat, self.person]


def draw_people(cohorts: Sequence[LandmarkCohort], repeats: int, seed: int) -> list[np.ndarray]:
    """For each cohort, how often its members are drawn: (repeats, 1 + resamples, people)."""
    everyone = everyone_in(cohorts)
    counts = resamples(len(everyone), repeats=repeats, rounds=BOOTSTRAP_SAMPLES, seed=seed)
    return [counts.take(np.searchsorted(everyone, c.people), axis=-1) for c in cohorts]


def bootstrap(
    onsets: Onsets,
    horizon: float,
    drawn: np.ndarray,
    measure: Callable[[Resamples], Iterable[tuple[Any, np.ndarray]]],
) -> Draws:
    """The bootstrap distribution of each named statistic that `measure` yields."""
    is_case, by_name = status(onsets.outcomes, horizon) == 1, defaultdict(list)
    rows, place = np.unique(2 * onsets.person + is_case, return_inverse=True)
    person, truth = rows // 2, rows % 2.0
    shares = np.bincount(place, onsets.weight)
    cohort_weight = np.bincount(place, censoring_weights(onsets.outcomes, horizon, onsets.weight))
    merging = csr_array((np.ones(len(place)), (place, np.arange(len(place)))))
    blocks = min(drawn.shape[1], drawn.shape[1] * len(place) // _CELLS_AT_ONCE + 1)
    for repeat, rounds in enumerate(drawn):
        for block in np.array_split(rounds, blocks):
            counts = block.take(onsets.person, axis=1) * onsets.weight
            weight = censoring_weights(onsets.outcomes, horizon, counts)
            merged = block.take(person, axis=1) * shares, (merging @ weight.T).T.copy()
            ordered = partial(_concordance, onsets, horizon, counts, weight)
            for name, values in measure(
                Resamples(person, truth, *merged, cohort_weight, repeat, ordered)
            ):
                by_name[name].append(values)
    return {name: np.concatenate(parts).reshape(len(drawn), -1) for name, parts in by_name.items()}


def _concordance(
    onsets: Onsets, horizon: float, counts: np.ndarray, weight: np.ndarray, risk: np.ndarray
) -> np.ndarray:
    return concordance(onsets.outcomes, risk[onsets.person], horizon, counts, weight)


def averaged(draws: Sequence[Draws]) -> Draws:
    """The mean over landmarks, within each resample."""
    return {name: np.mean([each[name] for each in draws], axis=0) for name in draws[0]}
