"""Planted copies and replicates are found, and people who are merely alike are not joined."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from alois.core.ledger import Ledger
from alois.prepare.duplicates import duplicate_pairs, find_duplicates
from alois.prepare.neighbours import nearest_neighbours
from tests.prepare.cohorts import ALIKE, factors, table, with_gaps


def same_partition(found, planted):
    return np.array_equal(found[:, None] == found, planted[:, None] == planted)


@pytest.mark.parametrize("kind", ALIKE)
@pytest.mark.parametrize("count", [4, 40, 300])
def test_people_who_are_alike_stay_apart(kind, count):
    values = ALIKE[kind](np.random.default_rng(count), count)
    assert find_duplicates({"a": table(values)}, Ledger()) is None


@pytest.mark.parametrize("times", [2, 3, 5])
def test_every_sample_may_be_a_replicate(times):
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(30), times)
    values = factors(rng, 30, 500)[person] + 0.4 * rng.normal(size=(len(person), 500))
    found = find_duplicates({"a": table(with_gaps(rng, values, 0.1))}, Ledger())
    assert same_partition(found, person)


def test_rounded_copies_in_one_view_of_two():
    rng = np.random.default_rng(0)
    person = np.r_[np.arange(100), [3] * 9, 7]
    copied = rng.normal(size=(100, 10))[person]
    copied[100:] = copied[100:].round(2)
    views = {"a": table(rng.normal(size=(110, 50))), "b": table(copied)}
    assert same_partition(find_duplicates(views, Ledger()), person)
    assert set(duplicate_pairs(views)["view"]) == {"b"}


def test_copies_in_five_measures():
    values = np.random.default_rng(0).normal(size=(100, 5))
    found = find_duplicates({"a": table(np.r_[values, values[:9].round(2)])}, Ledger())
    assert same_partition(found, np.r_[np.arange(100), np.arange(9)])


def test_narrow_views_tell_together():
    rng = np.random.default_rng(0)
    person = np.r_[np.arange(100), np.arange(10)]
    views = {name: table(rng.integers(0, 9, (100, 4))[person]) for name in "abcd"}
    assert same_partition(find_duplicates(views, Ledger()), person)


def test_only_new_pairs_are_reported():
    person = np.r_[np.arange(50), 0, 1]
    views, ledger = {"a": table(np.random.default_rng(0).normal(size=(50, 40))[person])}, Ledger()
    assert find_duplicates(views, ledger, known=person) is None
    assert not ledger.notes
    pairs = duplicate_pairs(views, known=np.r_[np.arange(50), 0, 50])
    assert pairs[["sample", "duplicate"]].to_numpy().tolist() == [["P1", "P51"]]


def test_failed_absent_and_filled_rows_are_no_duplicates():
    values = 8 + np.random.default_rng(0).normal(size=(100, 60))
    values[:3], values[3:6], values[6:9] = 0, np.nan, values[9:].mean(axis=0)
    views = {"a": table(values), "empty": table(np.full((100, 2), np.nan))}
    assert find_duplicates(views, Ledger()) is None


def test_a_large_cohort():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(3200, 60))
    values[-50:] = values[:50] + 0.1 * rng.normal(size=(50, 60))
    found = find_duplicates({"a": table(values)}, Ledger())
    assert same_partition(found, np.r_[np.arange(3150), np.arange(50)])


def test_neighbours_are_those_of_a_full_search():
    points = np.random.default_rng(0).normal(size=(60, 5))
    rows, distances = nearest_neighbours(points, 4, queries=20)
    expected = cdist(points[:20], points[20:], "sqeuclidean") / 5
    np.testing.assert_array_equal(rows, 20 + expected.argsort(axis=1)[:, :4])
    np.testing.assert_allclose(distances, np.sort(expected, axis=1)[:, :4], rtol=1e-5)
