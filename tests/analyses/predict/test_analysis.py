import numpy as np
import pandas as pd
import pytest

import alois
from alois.analyses.predict.demo import MARKERS, simulate_clinic
from alois.analyses.predict.report.outline import outline
from alois.simulate.spectra import simulate_spectra
from tests.analyses.predict.conftest import QUICK, figure, predict


def table(values):
    found = pd.DataFrame(values).rename(index="S{:03}".format).rename_axis("id")
    return found if isinstance(values, dict) else found.add_prefix("f")


def headline(result):
    return outline(result).findings[0]


def test_it_finds_the_planted_markers_and_the_view_that_holds_them(fitted):
    assert figure(fitted) > 0.8
    assert figure(fitted, "panel") > figure(fitted) - 0.04
    assert list(fitted.panel.columns[:4]) == ["view", "feature", "weight", "frequency"]
    assert fitted.panel["feature"][0] in (*MARKERS, "region_1", "region_2")
    weights = fitted.panel.set_index("feature")["weight"]
    assert weights["protein_001"] > 0 > weights["protein_003"]
    gains = fitted.comparisons.query("metric == 'auc'").set_index(["model", "against"])
    assert gains["value"]["default", "without:csf"] > gains["value"]["default", "without:mri"]
    assert gains["low"]["views_and_yardstick", "yardstick"] > 0
    assert set(fitted.batch_metrics["batch"]) == {"north", "south", "west"}
    assert headline(fitted).startswith("The views predict diagnosis")


def test_probabilities_follow_the_cohorts_share_of_a_rare_class():
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 6))
    risk = 1 / (1 + np.exp(2.5 - 1.5 * X[:, 0]))
    result = predict(
        {"x": table(X)}, table({"diagnosis": np.where(random.random(600) < risk, "AD", "CN")})
    )
    for model in ("default", "panel"):
        found = result.predictions["p_AD"][result.predictions["model"] == model].to_numpy()
        assert np.abs(found - risk).mean() < 0.04
    assert figure(result, metric="sensitivity") > 0.65


def test_wide_noise_gives_chance_for_the_whole_and_the_panel():
    samples = table({"diagnosis": ["AD", "CN"] * 30})
    noises = (table(np.random.default_rng(seed).normal(size=(60, 2200))) for seed in range(3))
    results = [predict({"genes": noise}, samples) for noise in noises]
    for model in ("default", "panel"):
        assert np.mean([figure(result, model) for result in results]) < 0.6
    assert all(headline(result).startswith("There is no evidence") for result in results)
    assert "Do not report" in outline(results[0]).findings[2]


def test_nothing_is_learned_from_the_held_out_side(clinic):
    options = {"adjust": "age", "modules": 2, "rank_normal": "csf", "folds": 2}
    csf, samples = clinic.views["csf"][:60].iloc[:, :20].copy(), clinic.samples[:60].copy()
    before = predict({"csf": csf}, samples, **options)
    held_out = before.folds.query("fold == 1")["subject"].tolist()
    csf.loc[held_out[5:]] *= np.random.default_rng(0).uniform(0.5, 2, 20)
    samples.loc[held_out[5:], "age"] += 5
    after = predict({"csf": csf}, samples, **options)
    ours, theirs = (
        r.predictions[r.predictions["subject"].isin(held_out[:5])] for r in (before, after)
    )
    assert "modules" in set(ours["model"])
    pd.testing.assert_frame_equal(*(t.drop(columns="weight") for t in (ours, theirs)), atol=1e-6)


@pytest.mark.parametrize("changing", [False, True])
def test_a_persons_samples_stay_together_even_without_the_option(changing):
    random, person = np.random.default_rng(0), np.arange(180) // 3
    views = {"x": table(random.normal(size=(60, 40))[person] + 0.1 * random.normal(size=(180, 40)))}
    diagnosis = np.array(["AD", "CN"] * 30)[person]
    diagnosis[:12:3] = "AD" if changing else diagnosis[:12:3]
    result = predict(views, table({"patient": [f"who{n}" for n in person], "diagnosis": diagnosis}))
    assert figure(result) < 0.68
    assert len(result.predictions.query("model == 'default'")) == (180 if changing else 60)
    assert "who1" not in result.cohort.to_string()


def test_a_family_stays_in_one_fold_and_each_member_is_predicted():
    random, family = np.random.default_rng(0), np.arange(120) // 3
    views = {"x": table(random.normal(size=(40, 30))[family] + 0.3 * random.normal(size=(120, 30)))}
    samples = table(
        {"family": [f"F{n}" for n in family], "diagnosis": np.array(["AD", "CN"])[family % 2]}
    )
    result = predict(views, samples)
    assert result.folds.set_index("subject")["fold"].groupby(samples["family"]).nunique().max() == 1
    assert set(result.predictions["subject"]) == set(samples.index)


def test_a_signal_that_is_only_the_site_is_not_claimed():
    random, site = np.random.default_rng(0), np.arange(150) % 2
    sick = random.random(150) < np.where(site, 0.85, 0.15)
    views = {"x": table(random.normal(size=(150, 20)) + site[:, None])}
    samples = table({"diagnosis": np.where(sick, "AD", "CN"), "site": np.array(["a", "b"])[site]})
    result = predict(views, samples)
    assert figure(result) < 0.65 < figure(result, "batch_only")
    assert result.summary["batch_p"] < 0.01
    assert "no evidence" in headline(result) and "beyond" in headline(result)
    assert figure(predict(views, samples, batch="none")) > 0.7


def test_a_view_that_only_patients_have_is_not_claimed():
    random, sick = np.random.default_rng(0), np.arange(90) < 45
    views = {"x": table(random.normal(size=(90, 9))), "pet": table(random.normal(size=(45, 9)))}
    result = predict(views, table({"diagnosis": np.where(sick, "AD", "CN")}))
    assert result.summary["coverage_p"] < 0.01
    assert not headline(result).startswith("The views predict")


def test_the_panel_holds_the_features_of_a_module_that_predicts():
    random = np.random.default_rng(0)
    X, activity = random.normal(size=(120, 30)), random.normal(size=120)
    X[:, :10] += activity[:, None]
    samples = table({"score": activity + 0.3 * random.normal(size=120)})
    result = predict({"x": table(X)}, samples, "score", modules=1, folds=2)
    assert figure(result, "modules", "r2") > 0.7
    assert figure(result, "panel", "r2") > figure(result, metric="r2") - 0.05


def test_a_number_and_ordered_stages(clinic, tmp_path):
    views = {"csf": clinic.views["csf"]}
    number = predict(views, clinic.samples, "MMSE", batch="site", output=tmp_path / "mmse")
    rows = number.predictions.query("model == 'default'")
    assert figure(number, metric="r2") > 0.45
    assert np.polyfit(rows["predicted"], rows["observed"], 1)[0] == pytest.approx(1, abs=0.2)
    assert "logistic" not in " ".join(outline(number).methods)
    stage = pd.cut(clinic.samples["MMSE"], [0, 23, 26, 30], labels=["AD", "MCI", "CN"])
    staged = predict(views, clinic.samples.assign(stage=stage), "stage", stages="CN,MCI,AD")
    assert staged.lean["median_lean"].is_monotonic_increasing


def test_fifty_classes_of_views_and_twenty_of_spectra():
    random, kind = np.random.default_rng(0), np.arange(200) // 4
    views = {"x": table(2 * random.normal(size=(50, 8))[kind] + 0.5 * random.normal(size=(200, 8)))}
    result = predict(views, table({"diagnosis": [f"k{n}" for n in kind]}), folds=2, max_panel=4)
    assert figure(result, metric="accuracy") > 0.8
    spectra = simulate_spectra({f"k{n}": 4 for n in range(20)}, peaks=30, replicates=1)
    options = QUICK | {"folds": 2, "label": "stage", "subject": "patient"}
    staged = alois.staging(spectra.long_table(), samples=spectra.samples, **options)
    assert staged.predictions.filter(like="p_k").shape[1] == 20


@pytest.mark.parametrize("alone", [False, True])
def test_a_text_column_is_a_predictor_in_the_fit_and_for_one_new_person(clinic, alone):
    noise = simulate_clinic(240, proteins=6, effect=0).views["csf"]
    view = noise.iloc[:, : 0 if alone else 6].assign(APOE=clinic.samples["APOE"])
    result = predict({"blood": view}, clinic.samples[["diagnosis"]])
    assert result.panel["feature"][0].startswith("APOE=")
    risks = [
        alois.apply(result, view={"blood": view[:1].assign(APOE=genotype)}).predictions["p_AD"][0]
        for genotype in ("E3/E3", "e3/e4")
    ]
    assert risks[1] > risks[0] + 0.1


@pytest.mark.parametrize(
    ("label", "copy"),
    [
        ("diagnosis", lambda s: (s["diagnosis"] == "AD") * 2 + 1),
        ("diagnosis", lambda s: s["diagnosis"].str.lower().mask(s.index == "P0001", "unsure")),
        ("diagnosis", lambda s: (s["diagnosis"] == "AD") + s["age"] / 1000),
        ("diagnosis", lambda s: s["diagnosis"]),
        ("MMSE", lambda s: np.log(31 - s["MMSE"]).mask(s["age"] > 80)),
    ],
)
def test_an_input_that_is_the_label_is_refused(clinic, label, copy):
    mri, samples = clinic.views["mri"], clinic.samples
    for name in ("extra", label):
        with pytest.raises(alois.InputError, match="is the label"):
            predict({"mri": mri.assign(**{name: copy(samples)})}, samples, label)
    for option in ("predictors", "yardstick", "adjust"):
        with pytest.raises(alois.InputError, match="is the label"):
            predict({"mri": mri}, samples.assign(extra=copy(samples)), label, **{option: "extra"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "dx"}, "no column 'dx'"),
        ({"adjust": "diagnosis"}, "is the label"),
        ({"stages": "control,MCI"}, "Nobody's 'diagnosis' is"),
        ({"stages": "AD"}, "2 to 50 classes"),
        ({"batch": "age"}, "batches of"),
    ],
)
def test_a_wrong_design_is_refused(clinic, options, message):
    with pytest.raises(alois.InputError, match=message):
        predict(clinic.views, clinic.samples, **options)


def test_threads_change_nothing_and_the_default_model_can_be_shuffled(clinic):
    views, samples = {"csf": clinic.views["csf"][:70].iloc[:, :6]}, clinic.samples
    options = {"shuffle_test": "default", "permutations": 19, "folds": 2}
    one, two = (predict(views, samples, **options, jobs=jobs) for jobs in (1, 2))
    assert one.shuffle_test["p"][0] == 0.05
    for name in ("predictions", "panel", "shuffles"):
        pd.testing.assert_frame_equal(one[name], two[name])


def test_the_real_csf_panel(data):
    folder = data / "ad_csf"
    views, samples = {"csf": folder / "predictors.csv"}, folder / "diagnosis.csv"
    result = alois.predict(views, samples=samples, label="diagnosis", jobs=1)
    assert figure(result) >= 0.90 and figure(result, "panel") >= figure(result) - 0.02
    assert {"tau", "VEGF", "Cystatin_C"} <= set(result.panel["feature"])
