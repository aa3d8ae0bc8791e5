"""The people of a fit are recognised, strangers are not, and the model gives no values away."""

import numpy as np
import pandas as pd
import pytest

from alois.core.result import ResultData
from alois.prepare.fitted_people import FittedPeople
from tests.prepare.cohorts import ALIKE, factors, table


def saved(views, shared=False):
    result = ResultData("predict")
    FittedPeople.learn(views, next(iter(views.values())).index.to_numpy()).save_in(result)
    if shared:
        result.tables.clear()
    return FittedPeople.saved_in(result)


def recognised(people, values, prefix="Q"):
    new = table(values, prefix)
    return people.recognise({"a": new}, new.index.to_numpy())


CHANGES = {
    "rounded": lambda x, rng: x.round(1),
    "noisy": lambda x, rng: x + 0.2 * rng.normal(size=x.shape),
    "fewer features": lambda x, rng: x[:, :170],
    "natural logs": lambda x, rng: x * np.log(2),
    "z-scores": lambda x, rng: (x - x.mean(axis=0)) / x.std(axis=0),
    "centred samples": lambda x, rng: x - np.median(x, axis=1, keepdims=True),
}


@pytest.mark.parametrize("change", CHANGES)
def test_recognised_under_new_ids_by_a_shared_model(change):
    rng = np.random.default_rng(0)
    values = 8 + factors(rng, 160, size=1)
    people = saved({"b": table(rng.normal(size=(100, 9))), "a": table(values[:100])}, shared=True)
    found = recognised(people, CHANGES[change](values[40:], rng))
    np.testing.assert_array_equal(found, np.arange(40, 160) < 100)


def test_one_person_alone():
    values = factors(np.random.default_rng(0), 101, 60)
    people = saved({"a": table(values[:100])})
    assert recognised(people, values[:1].round(2)).all()
    assert not recognised(people, values[100:]).any()


@pytest.mark.parametrize("features", [6, 12, 25])
def test_a_group_is_recognised_in_a_narrow_view(features):
    values = np.random.default_rng(0).normal(size=(220, features))
    found = recognised(saved({"a": table(values[:120])}, shared=True), values[80:].round(3))
    assert found[:40].mean() > 0.9
    assert found[40:].mean() < 0.05


@pytest.mark.parametrize("kind", ALIKE)
def test_strangers_with_the_same_ids(kind):
    values = ALIKE[kind](np.random.default_rng(0), 400)
    assert not recognised(saved({"a": table(values[:200])}), values[200:], "P").any()


@pytest.mark.parametrize("cases", [np.arange(300) < 150, np.arange(300) % 2])
def test_cohorts_that_list_their_cases_alike(cases):
    first, second = np.random.default_rng(0).normal(size=(2, 300, 10)) + 3 * cases[:, None]
    assert not recognised(saved({"a": table(first)}), second, "P").any()


@pytest.mark.parametrize(("features", "visits"), [(8, 100), (300, 1)])
def test_a_later_visit_is_known_by_its_id(features, visits):
    rng = np.random.default_rng(0)
    first, later = rng.normal(size=(100, features)) + 0.8 * rng.normal(size=(2, 100, features))
    assert recognised(saved({"a": table(first)}), later[:visits], "P").all()


def test_an_older_result_knows_nobody():
    assert not recognised(FittedPeople.saved_in(ResultData("predict")), np.eye(3), "P").any()


@pytest.mark.parametrize("features", [5, 30, 200])
def test_the_model_holds_no_id_and_only_coarse_values(features):
    values = table(np.random.default_rng(0).normal(size=(2000, features)))
    result, people = ResultData("predict"), FittedPeople.learn({"a": values}, values.index)
    people.save_in(result)
    assert all(array.dtype.kind in "biuf" for array in result.arrays.values())
    # Even with the true values to train on, the bits leave much of their variance unexplained.
    bits = people.sketches["a"].signs()[[rows[0] for rows in people.rows.values()]]
    residuals = values - bits @ np.linalg.lstsq(bits, values)[0]
    assert residuals.var().min() > 0.25
    again = ResultData("predict")
    FittedPeople.learn({"a": values}, values.index).save_in(again)
    np.testing.assert_equal(again.arrays, result.arrays)
    pd.testing.assert_frame_equal(again["withheld"], result["withheld"])


def test_copies_in_the_fit_are_recognised_and_a_common_profile_is_not():
    values = np.random.default_rng(0).normal(size=(100, 60))
    values[1], values[90:] = values[0], values[90]
    fit, clusters = table(values), np.r_[0, np.arange(99)]
    people = FittedPeople.learn({"a": fit}, fit.index.to_numpy(), clusters)
    assert recognised(people, values[[0, 90]]).tolist() == [True, False]


def test_a_view_with_none_of_its_values_recognises_nobody():
    values = np.random.default_rng(0).normal(size=(50, 8))
    assert not recognised(saved({"a": table(values)}), np.full((3, 8), np.nan)).any()
