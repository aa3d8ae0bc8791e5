"""Folds for cross-validation, and bootstrap intervals. Both take people as their unit.

    weights = resamples(n_people, repeats=10, seed=0)
    draws = np.array([auc(truth, score[repeat], weights[repeat]) for repeat in range(10)])
    interval(draws), interval(draws - draws_of_another_model)

Models that share `weights` share their resamples, so the second interval is paired.
"""

from typing import NamedTuple

import numpy as np

LEVEL = 0.95  # the confidence level


class Fold(NamedTuple):
    """One split into training and test people.

    `train` and `test` hold ascending indices of people. `repeat` and `number` count from 0.
    """

    repeat: int
    number: int
    train: np.ndarray
    test: np.ndarray

    def of_members(self, clusters: np.ndarray) -> "Fold":
        """From a split of clusters to that of the people who have these cluster numbers."""
        return _fold(self.repeat, self.number, np.isin(clusters, self.test))


def person_folds(strata: np.ndarray, *, folds: int, repeats: int, seed: int) -> list[Fold]:
    """Repeated stratified folds, with one entry of `strata` a person. Strata may be tiny."""
    splits = []
    for repeat in range(repeats):
        # People are dealt like cards, one stratum after another, so fold sizes differ by one.
        position = np.empty(len(strata), dtype=int)
        position[np.concatenate(_shuffled_strata(strata, seed, repeat))] = np.arange(len(strata))
        splits += [_fold(repeat, number, position % folds == number) for number in range(folds)]
    return splits


def holdout_folds(strata: np.ndarray, *, test_share: float, repeats: int, seed: int) -> list[Fold]:
    """Repeated stratified splits. A stratum of two or more has someone on each side."""
    splits = []
    for repeat in range(repeats):
        held_out = np.zeros(len(strata), dtype=bool)
        for people in _shuffled_strata(strata, seed, repeat):
            wanted = max(1, round(test_share * len(people)))
            held_out[people[: min(wanted, len(people) - 1)]] = True
        splits.append(_fold(repeat, 0, held_out))
    return splits


def _shuffled_strata(strata: np.ndarray, seed: int, repeat: int) -> list[np.ndarray]:
    order = np.random.default_rng([seed, repeat]).permutation(len(strata))
    shuffled = np.asarray(strata)[order]
    return [order[shuffled == stratum] for stratum in np.unique(shuffled)]


def _fold(repeat: int, number: int, held_out: np.ndarray) -> Fold:
    return Fold(repeat, number, np.flatnonzero(~held_out), np.flatnonzero(held_out))


class Interval(NamedTuple):
    """An estimate with its confidence limits."""

    value: float
    low: float
    high: float


def resamples(n_people: int, *, repeats: int = 1, rounds: int = 2000, seed: int) -> np.ndarray:
    """How often each person is drawn: (repeats, 1 + rounds / repeats, people).

    The first row of each repeat is the sample itself. The rounds are shared out among the repeats.
    """
    per_repeat = -(-rounds // repeats)
    rng = np.random.default_rng([seed, n_people])
    counts = np.ones((repeats, 1 + per_repeat, n_people), dtype=np.uint8)
    for repeat, row in np.ndindex(repeats, per_repeat):
        drawn = rng.integers(n_people, size=n_people)
        counts[repeat, 1 + row] = np.bincount(drawn, minlength=n_people)
    return counts


def interval(draws: np.ndarray) -> Interval:
    """The mean over repeats, with the percentile bootstrap interval of draws from `resamples`.

    Draws of all repeats are pooled, not averaged: repeats reuse the same people, so they must not
    narrow the interval, and the luck of a split belongs in it.
    """
    draws = np.atleast_2d(draws)
    observed, drawn = (part[~np.isnan(part)] for part in (draws[:, 0], draws[:, 1:]))
    if not (observed.size and drawn.size):
        return Interval(np.nan, np.nan, np.nan)
    value = float(observed.mean())
    low, high = np.quantile(drawn, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    return Interval(value, min(float(low), value), max(float(high), value))
