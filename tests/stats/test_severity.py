import numpy as np
import pytest

from alois.stats.severity import differ_in_pattern
from alois.stats.subtypes import partition

STAGES, TWO = [[0, 0], [5, 0], [10, 0]], [[0, 0], [6, 0]]
# The groups' centres, how ill the records say that each is, and the number of subtypes.
DESIGNS = {
    "stages": (STAGES, None, None),
    "recorded stages": (STAGES, [0, 1, 1], None),
    "stages among patients": (STAGES, [1, 1, 1], None),
    "cases and controls": (TWO, None, None),
    "cases who differ on two scores": ([[0, 0], [5, 5]], [0, 1], None),
    "two kinds of patient": ([[5, 0], [0, 5]], None, 2),
    "patients at both ends of a score": (TWO, [1, 1], 2),
    "controls between two kinds": (STAGES, [1, 0, 1], 3),
    "controls and two kinds": ([[0, 0], [6, 0], [0, 6]], [0, 1, 1], 3),
    "the same without records": ([[0, 0], [6, 0], [0, 6]], None, 3),
}


def count_subtypes(centres, illness, rng, people=150):
    groups = np.arange(people) % len(centres)
    points = rng.normal(size=(people, 3))
    points[:, :2] += np.array(centres)[groups]
    points /= points.std(axis=0) / [1, 1 if np.ptp(centres, axis=0)[1] else 0.4, 0.3]
    severity = []
    if illness:
        misdiagnosed = rng.random(people) < 0.1
        severity = [np.array(illness, float)[np.where(misdiagnosed, groups[::-1], groups), None]]
    splits = partition(points, rng)
    chosen = splits._replace(passed=differ_in_pattern(points, splits, severity, [], rng)).chosen
    return splits.chosen is not None, None if chosen is None else splits.counts[chosen]


@pytest.mark.parametrize("name", DESIGNS)
def test_clusters_are_subtypes_only_if_they_differ_in_pattern(name):
    centres, illness, count = DESIGNS[name]
    assert count_subtypes(centres, illness, np.random.default_rng(0)) == (True, count)
