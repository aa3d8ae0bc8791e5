"""Each kind of artefact, in the analyses of views. Staging and progression have their own."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import alois
from alois.interpret.flags import is_finding
from tests.analyses.predict.conftest import figure, predict

N = 150
IDS = pd.Index([f"S{number:03}" for number in range(N)], name="id")


def table(values, ids=IDS):
    frame = pd.DataFrame(values, ids)
    return frame if isinstance(values, dict) else frame.add_prefix("f")


def diagnoses(ill, **columns):
    return table({"diagnosis": np.where(ill, "AD", "CN"), **columns})


def following(score, rng, width=40):
    """A view in which a quarter of the features rise with the score, and a quarter fall."""
    return table(rng.normal(size=(N, width)) + np.outer(score, np.resize([1, 0, -1, 0], width)))


def modules(views, samples, **options):
    return alois.modules(views, samples=samples, restarts=2, permutations=999, jobs=1, **options)


def signatures(view, samples, **options):
    quick = {"method": "ica", "rank": 3, "restarts": 3, "permutations": 499, "jobs": 1}
    return alois.signatures(view + 8, samples=samples, scale="log", **quick | options)


def differences(result):
    return (result.differences["q"] < 0.05).sum()


def confounded(kind, rng):
    """What both the views and the diagnosis follow, its columns, and the options it needs."""
    if kind in ("site", "blank site"):
        cause = rng.choice([-1.0, 1.0], N)
        site = np.where(cause > 0, "Lund", "Turku").astype(object)
        site[: 20 * (kind == "blank site")] = None
        return cause, {"site": site}, {}
    if kind == "one named site":
        cause = rng.choice([-1.0, 1.0], N)
        return cause, {"site": np.where(cause > 0, "Lund", None)}, {}
    if kind == "plates of each site":
        site, plate = rng.integers(2, size=(2, N))
        return 2.0 * (site == plate) - 1, {"site": site + 1, "plate": plate + 1}, {}
    if kind == "small sites":
        site = np.arange(N) % 40
        return rng.normal(size=40)[site], {"site": [f"clinic {n}" for n in site]}, {}
    age = rng.uniform(50, 90, N)
    if kind == "curved age":
        return ((age - 70) / 11) ** 2 - 1, {"age": age}, {"adjust": "age"}
    recorded = np.where(np.arange(N) < 25, np.nan, age)
    return (age - 70) / 11, {"age": recorded}, {"adjust": "age"}


KINDS = ["site", "blank site", "one named site", "plates of each site", "curved age", "missing age"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_confounder_gives_no_claim(kind):
    rng = np.random.default_rng(0)
    cause, columns, options = confounded(kind, rng)
    views = {"a": following(cause, rng), "b": following(cause, rng)}
    samples = diagnoses(rng.random(N) < expit(1.5 * cause), **columns)
    fit = modules(views, samples, **options)
    assert not is_finding(fit.modules).any() and differences(fit) <= 1
    assert "subtypes" not in fit.tables
    found = signatures(views["a"], samples, group="diagnosis", **options)
    assert found.modules["q"].min() > 0.05 and differences(found) <= 1


@pytest.mark.parametrize("kind", [*KINDS, "small sites"])
def test_a_confounder_lends_no_accuracy(kind):
    aucs = []
    for rng in map(np.random.default_rng, range(4)):
        cause, columns, options = confounded(kind, rng)
        samples = diagnoses(rng.random(N) < expit(1.5 * cause), **columns)
        aucs.append(figure(predict({"a": following(cause, rng)}, samples, **options)))
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.08)


def test_a_curved_default_covariate_gives_no_difference():
    rng = np.random.default_rng(0)
    cause, columns, _ = confounded("curved age", rng)
    samples = diagnoses(rng.random(N) < expit(2 * cause), **columns)
    fit = modules({"a": following(cause, rng)}, samples)
    assert differences(fit) <= 1 and fit.models["q"].min() > 0.05


def test_a_true_effect_survives_unbalanced_sites():
    rng = np.random.default_rng(0)
    cause, columns, _ = confounded("site", rng)
    ill = rng.random(N) < expit(cause)
    burden = 2 * ill + rng.normal(size=N)
    views = {n: following(burden, rng) + np.outer(cause, rng.normal(size=40)) for n in "ab"}
    samples = diagnoses(ill, **columns)
    fit = modules(views, samples)
    assert is_finding(fit.modules).sum() == 1 and 40 <= differences(fit) <= 45
    found = signatures(views["a"], samples, group="diagnosis")
    assert found.modules["q"].min() < 0.01
    assert found.members["log2_change"].abs().max() == pytest.approx(2.3, abs=0.6)
    predicted = predict(views, samples)
    assert figure(predicted) > 0.85
    rows = predicted.predictions.query("model == 'default'")
    by_cell = rows["p_AD"].groupby([rows["stage"].to_numpy(), columns["site"]]).mean().unstack()
    assert (by_cell["Lund"] - by_cell["Turku"]).abs().max() < 0.15


@pytest.mark.parametrize(("gain", "score_sd"), [(2.5, 1), (1, 2.5)])
def test_sites_that_differ_in_spread_give_scores_that_do_not(gain, score_sd):
    rng, wide = np.random.default_rng(0), np.arange(N) < 60
    score = 0.6 * rng.normal(size=N) * np.where(wide, score_sd, 1)
    views = {n: following(score, rng).mul(np.where(wide, gain, 1), axis=0) for n in "ab"}
    samples = table({"scanner": np.where(wide, "GE", "Philips")})
    fit = modules(views, samples)
    pd.testing.assert_frame_equal(alois.apply(fit, view=views, samples=samples).scores, fit.scores)
    scores = fit.scores["M1"]
    assert scores[wide].std() / scores[~wide].std() == pytest.approx(1, abs=0.25)


def test_a_batch_that_is_the_diagnosis_is_the_first_line():
    rng, ill = np.random.default_rng(0), np.arange(N) < 70
    views = {"a": following(ill, rng), "snp": table(rng.binomial(2, 0.2 + 0.2 * ill, (30, N)).T)}
    samples = diagnoses(ill, plate=np.where(ill, "first", "second"))
    predicted = predict(views, samples)
    found = signatures(views["a"], samples, group="diagnosis")
    for result in modules({"a": views["a"]}, samples), found, predicted:
        assert "diagnosis cannot be told apart from the batch (plate)" in result.findings[0]
    assert figure(predicted) == pytest.approx(0.5, abs=0.03) and found.modules["q"].min() > 0.05


@pytest.mark.parametrize("label", ["diagnosis", "memory"])
@pytest.mark.parametrize("cause", ["age", "ancestry"])
def test_snps_that_do_nothing_predict_nothing(cause, label):
    rng = np.random.default_rng(0)
    risk = rng.normal(size=N) if cause == "age" else rng.choice([-1.0, 1.0], N)
    frequencies = 0.35 + np.outer(risk * (cause == "ancestry"), rng.uniform(-0.2, 0.2, 300))
    samples = diagnoses(rng.random(N) < expit(1.5 * risk), memory=risk + 0.7 * rng.normal(size=N))
    options = {"adjust": "age"} if cause == "age" else {}
    snps = table(rng.binomial(2, frequencies)).add_prefix("rs")
    result = predict({"snp": snps}, samples.assign(age=70 + 8 * risk), label, **options)
    assert figure(result) < 0.63 if label == "diagnosis" else figure(result, metric="r2") < 0.05


def test_gaps_that_follow_the_label_are_refused_or_hidden():
    rng, ill = np.random.default_rng(0), np.arange(N) % 2 == 0
    view = table(rng.normal(size=(N, 30)))
    with pytest.raises(alois.InputError, match="whether 'f0' is missing gives away the label"):
        predict({"a": view.assign(f0=view["f0"].where(ill))}, diagnoses(ill))
    gaps = rng.random(view.shape) < np.where(ill, 0.35, 0.1)[:, None]
    assert figure(predict({"a": view.mask(gaps)}, diagnoses(ill))) < 0.63


@pytest.mark.parametrize("rising", [0, 4])
def test_one_part_of_a_composition_differs_alone(rising):
    rng, ill = np.random.default_rng(0), np.arange(N) % 2 == 0
    amounts = rng.gamma([60, 25, 12, 8, 5], size=(N, 5))
    amounts[ill, rising] *= 1.6
    shares = table(amounts / amounts.sum(axis=1, keepdims=True))
    found = modules({"cells": shares}, diagnoses(ill)).differences.query("q < 0.05")
    assert found["feature"].tolist() == [f"f{rising}"]


def test_copies_count_as_one_person():
    rng, rows = np.random.default_rng(0), np.arange(N) // 2
    view = table(rng.normal(size=(N, 120))[rows] + 0.1 * rng.normal(size=(N, 120)))
    samples = diagnoses((rng.random(N) < 0.5)[rows])
    predicted, fit = predict({"a": view}, samples), modules({"a": view}, samples)
    found = signatures(view, samples, group="diagnosis")
    assert figure(predicted) < 0.65 and differences(fit) <= 1 and differences(found) <= 1
    assert [len(result.duplicates) for result in (predicted, fit, found)] == [N / 2] * 3
    assert "S000 = S001" in str(alois.check(view={"a": view}, samples=samples))


@pytest.fixture(scope="module")
def fits():
    """A fit of each analysis, and the function that draws a cohort like theirs."""

    def draw(seed):
        rng = np.random.default_rng(seed)
        ill = rng.random(N) < 0.5
        module = np.outer(1.5 * ill + rng.normal(size=N), np.arange(120) < 10)
        return table(8 + module + rng.normal(size=module.shape)), diagnoses(ill)

    view, samples = draw(0)
    fitted = {
        "modules": modules({"a": view}, samples),
        "signatures": signatures(view - 8, samples, group="diagnosis"),
        "predict": predict({"a": view}, samples),
    }
    return fitted, draw


def apply(fit, view, samples=None):
    inputs = {"data": view} if fit.analysis == "signatures" else {"view": {"a": view}}
    return alois.apply(fit, samples=samples, jobs=1, **inputs)


@pytest.mark.parametrize("analysis", ["modules", "signatures", "predict"])
def test_the_fits_people_confirm_nothing_and_their_namesakes_do(fits, analysis):
    fit, (view, samples), strangers = fits[0][analysis], fits[1](0), fits[1](1)
    renamed = (part.rename(index="new {}".format) for part in (view.round(2), samples))
    again, second = apply(fit, *renamed), apply(fit, *strangers)
    assert "already seen the people of 150 samples" in again.findings[0]
    claims = "metrics" if analysis == "predict" else "models"
    assert claims in second.tables and claims not in again.tables
    assert "already seen" not in second.findings[0]
    if analysis != "predict":
        assert "replicated" in {*second.replication["verdict"]} - {*again.replication["verdict"]}
        assert len(again.scores) == N


@pytest.mark.parametrize("analysis", ["modules", "signatures", "predict"])
def test_another_logarithm_is_refused_or_corrected(fits, analysis):
    fit, view = fits[0][analysis], fits[1](1)[0]
    if analysis in ("signatures", "modules"):
        ours, theirs = (apply(fit, values).scores.iloc[:, 1] for values in (view, view * np.log(2)))
        assert np.std(ours - theirs) < 0.15 * ours.std()
    else:
        with pytest.raises(alois.InputError, match="natural logs"):
            apply(fit, view * np.log(2))


def test_the_controls_of_a_screen_cannot_confirm_it():
    rng = np.random.default_rng(0)
    views, samples = {"a": table(rng.normal(size=(N, 1500)))}, diagnoses(np.arange(N) < 75)
    fit = modules(views, samples, subset="diagnosis=AD", screen="diagnosis=CN", rank=1)
    assert "models" not in alois.apply(fit, view=views, samples=samples).tables


def test_a_site_in_which_the_model_fails_is_the_verdict():
    rng, site = np.random.default_rng(0), np.arange(N) % 5
    ill = rng.random(N) < 0.5
    view = following(np.where(site == 0, -1, 1) * (ill - 0.5), rng)
    result = predict({"a": view}, diagnoses(ill, site=np.array(list("ABCDE"))[site]))
    assert result.findings[0].endswith("but not in 1 held-out batch.")
    assert "sensitivity is" in result.findings[-1] and "It fails in A" in result.findings[-1]


@pytest.mark.parametrize("analysis", [modules, predict])
def test_an_age_in_months_is_refused(analysis):
    rng = np.random.default_rng(0)
    ill, age = rng.random(N) < 0.5, rng.uniform(50, 90, N)
    fit = analysis({"a": following(ill, rng)}, diagnoses(ill, age=age), adjust="age")
    with pytest.raises(alois.InputError, match="values of 'age' lie around"):
        apply(fit, following(ill, rng), diagnoses(ill, age=12 * age))


def test_the_fits_people_are_recognised_in_a_rounded_part_of_a_narrow_view():
    rng = np.random.default_rng(0)
    ill = rng.random(N) < 0.5
    view, samples = following(ill, rng, width=12), diagnoses(ill)
    renamed = (part.rename(index="new {}".format) for part in (view.round(1).iloc[:, 1:], samples))
    assert "people of 150 samples" in apply(predict({"a": view}, samples), *renamed).findings[0]


def test_failed_rows_are_outliers_of_predict_and_no_duplicates():
    rng = np.random.default_rng(0)
    ill = rng.random(N) < 0.5
    view = following(ill, rng) + 20
    view.iloc[:2] = 0
    result = predict({"a": view}, diagnoses(ill))
    assert list(result.outliers["sample"]) == list(IDS[:2]) and "duplicates" not in result.tables
