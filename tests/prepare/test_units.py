"""Other units are refused by name, and other people are not."""

import numpy as np
import pytest

from alois.core.errors import InputError
from alois.prepare.units import refuse_other_units
from tests.prepare.cohorts import ALIKE, table


def check(fit, new):
    mean, sd = np.nanmean(fit, axis=0), np.nanstd(fit, axis=0)
    return refuse_other_units("a", table((new - mean) / np.where(sd > 0, sd, np.nan)), mean, sd)


def logs(count, features=80):
    return 8 + np.random.default_rng(count).normal(size=(count, features))


def panel(count):
    rng = np.random.default_rng(count)
    age, volume = rng.normal(72, 8, count), rng.normal(3.5, 0.5, count)
    score, sex = rng.normal(27, 2, count).round().clip(0, 30), rng.random(count) < 0.5
    return np.c_[age, volume, rng.lognormal(3, 0.8, count), score, sex]


@pytest.mark.parametrize("count", [1, 60])
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda x: x * np.log(2), "be natural logs, where the fit had log2"),
        (lambda x: x * np.log10(2), "be log10, where the fit had log2"),
        (lambda x: 2**x, "be unlogged, where the fit had log2"),
        (lambda x: x - 8, "z-scores"),
        (lambda x: x * 100, "be percentages"),
        (lambda x: x + 50, "outside the model's range|other units"),
    ],
)
def test_a_view_on_another_scale(change, cause, count):
    with pytest.raises(InputError, match=f"'a'.*({cause})"):
        check(logs(200), change(logs(count)))


@pytest.mark.parametrize("count", [1, 60])
@pytest.mark.parametrize(("feature", "factor"), [(0, 12), (1, 1000), (1, 0.001), (2, 1000)])
def test_one_feature_of_a_panel(feature, factor, count):
    new = panel(count)
    new[:, feature] *= factor
    with pytest.raises(InputError, match=f"'a', the values of 'f{feature}' are"):
        check(panel(200), new)


@pytest.mark.parametrize("count", [1, 3, 60])
def test_old_and_severely_ill_women_pass(count):
    new = panel(count) * [1, 0.6, 4, 0.3, 0] + [18, 0, 0, 0, 1]
    assert check(panel(200), new) == []


@pytest.mark.parametrize("count", [1, 60])
@pytest.mark.parametrize("shift", [-2.5, 2.5, 3.5])
def test_a_shift_of_every_feature_is_no_other_logarithm(shift, count):
    assert check(logs(200), logs(count) + shift) == []


def test_a_few_odd_probes_stop_nothing():
    new = logs(40, 1000)
    new[:, :3] *= 1000
    assert check(logs(200, 1000), new) == ["f0", "f1", "f2"]


@pytest.mark.parametrize("kind", [kind for kind in ALIKE if kind != "sites"])
def test_new_people_of_the_same_kind_pass(kind):
    values = ALIKE[kind](np.random.default_rng(0), 260).astype(float)
    for new in (values[200:], values[200:206], *values[200:215, None]):
        assert check(values[:200], new) == []
