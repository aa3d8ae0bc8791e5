import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import alois
from tests.analyses.modules.regimes import Regime, f1, listed_members

QUICK = {"restarts": 2, "permutations": 499, "orientation": "people-in-rows"}
ODD = "P00003"
FAULTS = {
    "zeros": lambda row: 0 * row,
    "a code": lambda row: 0 * row - 999,
    "a dim array": lambda row: row - 4,
    "a failed scan": lambda row: 10 + 6 * (row - 10),
}


def cohort(signal=1.0):
    views, truth = Regime(60, (20, 200), 2, 10, signal, 0).draw(np.random.default_rng(0))
    return {name: view + 10 for name, view in views.items()}, truth


def spoiled(view, fault, people=(ODD,)):
    view = view.copy()
    view.loc[list(people)] = fault(view.loc[list(people)])
    return view


@pytest.fixture(scope="module")
def blank():
    views, _ = cohort()
    return alois.modules(views | {"b": views["b"].drop(ODD)}, **QUICK)


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_an_outlying_row_counts_as_missing_in_the_fit_in_check_and_in_apply(fault, blank):
    views, _ = cohort()
    views["b"] = spoiled(views["b"], fault)
    result, applied = alois.modules(views, **QUICK), alois.apply(blank, view=views)
    assert_frame_equal(result.members, blank.members)
    assert_frame_equal(applied.scores, blank.scores)
    for found in result, applied:
        assert found.outliers[["sample", "view"]].to_numpy().tolist() == [[ODD, "b"]]
        assert "1 outlying person" in " ".join(found.findings)
    assert ODD in repr(alois.check(view=views, orientation="people-in-rows"))


def test_nobody_is_outlying_in_an_ordinary_cohort(blank):
    assert blank.outliers.empty


@pytest.mark.parametrize("keep", [False, True])
@pytest.mark.parametrize("count", [1, 3])
def test_people_coded_in_both_views_make_no_finding(count, keep):
    views, _ = cohort(signal=0)
    views = {n: spoiled(v, FAULTS["a code"], v.index[:count]) for n, v in views.items()}
    result = alois.modules(views, keep_outliers=keep, **QUICK)
    assert len(result.scores) == 60 - count * (not keep)
    assert result.modules.query("q < 0.05 and flag == ''").empty


def test_a_few_wild_cells_erase_no_member():
    views, truth = cohort()
    views["b"].iloc[3, ::6] = 9999 + np.arange(34)
    result = alois.modules(views, **QUICK)
    assert f1(truth, listed_members(result, views)) > 0.95


def test_a_subgroup_is_not_set_aside():
    views, _ = cohort()
    views["b"] = spoiled(views["b"], FAULTS["a dim array"], views["b"].index[:8])
    assert alois.modules(views, **QUICK).outliers.empty


def test_a_second_cohort_that_is_shifted_as_a_whole_is_judged_by_itself(blank):
    views, _ = cohort()
    views["b"] = spoiled(views["b"] + 2.5, FAULTS["a failed scan"])
    applied = alois.apply(blank, view=views)
    assert list(applied.outliers["sample"]) == [ODD]
    assert any("standardised within" in note for note in applied.notes)
    assert not pd.isna(applied.scores).any(axis=None)
