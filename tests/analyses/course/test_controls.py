"""What the controls can and cannot say about the other people."""

import numpy as np
import pandas as pd
import pytest

import alois
from alois.core.errors import InputError
from tests.analyses.course.small import CN, cross_section, sequence


def weak_markers(seed, link=0.0):
    """Thirty controls and 210 cases, whose severity follows their sex by `link`."""
    rng, ill = np.random.default_rng(seed), np.arange(240) >= 30
    is_male = rng.random(240) < 0.5
    severity = ill * (rng.uniform(0.3, 2, 240) + link * is_male)
    inputs = cross_section(rng.standard_normal((240, 4)) + severity[:, None], ill)
    inputs["samples"]["sex"] = np.where(is_male, "M", "F")
    return alois.course(**inputs, max_subtypes=1).associations.set_index("covariate").loc["sex"]


def test_the_error_of_the_controls_effect_of_sex_is_no_link_to_sex():
    links = pd.DataFrame(map(weak_markers, range(20)))
    assert (links["p"] < 0.05).sum() <= 2  # about a quarter are, without the design effect
    assert ((links["low"] < 0) & (links["high"] > 0)).sum() >= 18
    assert weak_markers(0, link=1.5)["p"] < 0.01


@pytest.mark.parametrize("name", ["age", "sex"])
def test_controls_who_are_unlike_most_cases_are_refused(name):
    markers, time, rng = sequence(0)
    inputs = cross_section(markers, ill := time > 0)
    is_male = ill & (rng.random(300) < 0.7)
    columns = {"age": rng.normal(45 + 30 * ill, 5), "sex": np.where(is_male, "M", "F")}
    inputs["samples"][name] = columns[name]
    for command in alois.course, alois.check:
        with pytest.raises(InputError, match=f"outside the controls' range of '{name}'"):
            command(**inputs)
    assert alois.course(**inputs, adjust="none", max_subtypes=1).summary["fitted"] == 300


def test_a_sex_that_no_control_has_is_staged_but_shapes_nothing():
    markers, time, rng = sequence(0)
    is_male = (time > 0) & (rng.random(300) < 0.3)
    results = []
    for shift in 0, 3:
        inputs = cross_section(markers + np.outer(is_male, [0, 0, 0, 0, 0, shift]), time > 0)
        inputs["samples"]["sex"] = np.where(is_male, "M", "F")
        results.append(alois.course(**inputs, subtypes=1))
    pd.testing.assert_frame_equal(results[0].sequences, results[1].sequences)
    assert len(results[1].stages) == 300 and results[1].summary["fitted"] == (~is_male).sum()


def test_markers_that_everyone_has_at_a_later_visit_only_are_used():
    markers, time, rng = sequence(0)
    inputs = cross_section(markers, time > 0)
    later, samples = inputs["view"]["m"].reset_index(), inputs["samples"].reset_index()
    first = later.assign(x0=np.nan, x1=np.nan)
    first.iloc[:, 3:] += rng.normal(0, 0.3, (300, 4))
    view = pd.concat([first.assign(years=0), later.assign(years=1)])
    visits = {"subject": "id", "time": "years", "subtypes": 1}
    result = alois.course({"m": view}, samples=samples, **visits, **CN)
    assert result.markers["used"].sum() == 6 and result.sequences["feature"].iloc[0] == "x0"


def test_new_controls_are_found_under_another_label_or_said_to_be_absent(one_sequence):
    markers, time, _ = sequence(7)
    inputs = cross_section(markers + 3 * np.eye(6)[0], time > 0)
    same, renamed, unknown = (
        alois.apply(
            one_sequence, views=inputs["view"], samples=inputs["samples"].replace("CN", label)
        )
        for label in ("CN", "Control", "Q")
    )
    pd.testing.assert_frame_equal(same.stages, renamed.stages)
    assert ["assays were assumed" in " ".join(one.notes) for one in (same, unknown)] == [0, 1]


def test_a_reversed_marker_is_refused_but_not_one_that_does_not_differ(one_sequence):
    markers, time, rng = sequence(7)
    with pytest.raises(InputError, match=r"'x2'.* opposite"):
        alois.apply(one_sequence, **cross_section(markers * [1, 1, -1, 1, 1, 1], time > 0))
    markers[:, 2] = rng.standard_normal(300)
    assert len(alois.apply(one_sequence, **cross_section(markers, time > 0)).stages) == 300


def with_head_size(seed, is_missing):
    markers, time, rng = sequence(seed)
    size = rng.standard_normal(300)
    inputs = cross_section(markers + 1.5 * size[:, None], time > 0)
    inputs["samples"]["ICV"] = np.where(is_missing(time, rng), np.nan, 1500 + 100 * size)
    return alois.course(**inputs, subtypes=1), time


def test_a_covariate_that_no_patient_has_does_not_absorb_the_disease():
    result, time = with_head_size(0, lambda time, rng: time > 0)
    stages = result.stages.set_index("sample")["stage"][[f"P{n}" for n in range(300)]]
    assert (
        result.markers["used"].all() and np.corrcoef(stages[time > 0], time[time > 0])[0, 1] > 0.5
    )


def test_a_covariate_that_many_lack_is_still_adjusted_for():
    result, _ = with_head_size(1, lambda time, rng: rng.random(300) < 0.3)
    assert result.associations.set_index("covariate")["p"]["ICV"] > 0.05


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_other_labels_of_sex_are_refused_and_an_absent_marker_warns_of_nothing():
    markers, time, rng = sequence(2)
    inputs = cross_section(markers, time > 0)
    inputs["samples"]["sex"] = rng.choice(["F", "M"], 300)
    result, views = alois.course(**inputs, subtypes=1), {"m": inputs["view"]["m"].iloc[:, 1:]}
    assert len(alois.apply(result, views=views, samples=inputs["samples"]).stages) == 300
    with pytest.raises(InputError, match="labels of the fit"):
        relabelled = inputs["samples"].replace({"F": "Female", "M": "Male"})
        alois.apply(result, views=views, samples=relabelled)
