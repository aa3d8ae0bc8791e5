"""Splits of people into training and test sets. They depend on strata and seed, on nothing else."""

from typing import NamedTuple

import numpy as np


class Fold(NamedTuple):
    """One split into training and test people.

    `train` and `test` hold ascending indices of people. `repeat` and `number` count from 0.
    """

    repeat: int
    number: int
    train: np.ndarray
    test: np.ndarray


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
