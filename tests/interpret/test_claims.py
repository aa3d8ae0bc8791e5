import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import alois
from alois.analyses.modules.view_association import ViewTest
from alois.core.data.levels import control_level
from alois.core.ledger import Ledger
from alois.core.parallel.runner import Runner
from alois.design.analysis_plan import make_plan
from alois.design.options import InferenceOptions
from alois.design.study_design import Design
from alois.interpret.associations import association_table
from alois.interpret.inference.models import model_table
from alois.interpret.inference.replication import ReplicationSample
from alois.stats.group_test import kruskal_wallis_test
from alois.stats.subtypes import partition
from benchmarks.accuracy_null_cohorts import null_cohort
from tests.reports import methods_of


def cohort(seed, people=150, effect=2.0):
    """Two modules of ten features. The first, with mixed signs, goes with dementia."""
    rng = np.random.default_rng(seed)
    ids, scores = [f"ID{seed}x{i}" for i in range(people)], rng.normal(size=(people, 2))
    loadings = np.zeros((2, 70))
    loadings[0, :10], loadings[1, 10:20] = [1.5] * 7 + [-1.5] * 3, 1
    view = pd.DataFrame(scores @ loadings + rng.normal(size=(people, 70)), ids).add_prefix("f")
    age = rng.normal(75, 7, people)
    risk = effect * scores[:, 0] + (age - 75) / 10 + rng.logistic(size=people)
    columns = {
        "dx": np.where(risk > 0, "Dementia", "No Dementia"),
        "Age": age.round(1),
        "sex": rng.choice(["F", "M"], people),
        "APOE4": rng.choice([0, 1, 2], people, p=[0.5, 0.35, 0.15]),
    }
    return view, pd.DataFrame(columns, ids)


@pytest.fixture(scope="module")
def fitted():
    view, samples = cohort(0)
    return alois.modules({"v": view}, samples=samples, restarts=2)


def verdicts(fitted, view, samples=None):
    return alois.apply(fitted, view={"v": view}, samples=samples).replication


@pytest.mark.parametrize(
    ("levels", "control"),
    [
        (["AD dementia", "healthy control"], 1),
        (["AD", "MCI", "NCI"], 2),
        (["CU", "CI"], 0),
        (["Dementia", "No Dementia"], 1),
        (["Demented", "Nondemented", "Converted"], 1),
        (["disease control", "healthy_control", "non-AD dementia"], 1),
        (["0", "1"], 0),
        (["abnormal", "Normal"], 1),
        (["AD", "normal pressure hydrocephalus"], None),
        (["A", "B", "C"], None),
        (["old control", "young control"], None),
    ],
)
def test_a_control_is_known_by_its_name_or_not_at_all(levels, control):
    assert control_level(levels) == (None if control is None else levels[control])


def test_default_settings_give_the_adjusted_odds_ratio(fitted):
    scores = fitted.tables["scores"].set_index("sample")["M1"].astype(float)
    table = cohort(0)[1].assign(score=scores / scores.std(), ill=lambda t: 1 * (t.dx == "Dementia"))
    peer = smf.logit("ill ~ score + Age + sex + APOE4", table).fit(disp=0)
    row = fitted.models.query("module == 'M1'").iloc[0]
    assert row["contrast"] == "Dementia vs No Dementia"
    expected = np.exp([peer.params["score"], *peer.conf_int().loc["score"]])
    assert row[["effect", "low", "high"]].tolist() == pytest.approx(expected, 1e-4)
    assert row["p"] == pytest.approx(peer.pvalues["score"], 1e-3)
    link = fitted.associations.query("module == 'M1' and covariate == 'dx'").iloc[0]
    assert np.sign(link["effect"]) == np.sign(row["coefficient"])
    assert "adjusted for Age, sex and APOE4" in " ".join(fitted.findings)


def test_features_are_up_or_down_as_measured(fitted):
    called = fitted.differences.set_index("feature")["direction"]
    assert called[[f"f{i}" for i in range(10)]].tolist() == ["up"] * 7 + ["down"] * 3
    assert (called != "").sum() <= 12
    assert {"forest", "volcano", "score_pairs"} <= set(fitted.figures)


def test_methods_name_only_what_ran(fitted):
    methods = methods_of(fitted)
    assert all(word in methods for word in ("logistic", "moderated", "remaining third", "k-means"))
    assert not any(
        word in methods for word in ("Cox", "proportional-odds", "cluster-robust", "Freedman")
    )


def test_one_view_is_tested_on_held_out_people(fitted):
    assert fitted.replication["verdict"].tolist() == ["replicated"] * 2
    assert fitted.replication["link"].tolist() == ["holds", ""]
    assert fitted.replication["people"].tolist() == [50, 50]


def test_each_part_of_a_verdict_can_fail(fitted):
    view, samples = cohort(1)
    renamed = samples.rename(columns={"dx": "status"}).replace({"No Dementia": "HC"})
    assert verdicts(fitted, view, renamed)["link"].tolist() == ["holds", ""]
    for effect, link in [(0, "not confirmed"), (-2, "reversed")]:
        row = verdicts(fitted, *cohort(1, effect=effect)).iloc[0]
        assert (row["verdict"], row["link"]) == ("structure only", link)
    turned = verdicts(fitted, view.assign(**{name: -view[name] for name in ("f0", "f3", "f8")}))
    assert turned["directions"].tolist() == ["not kept", "kept"]
    rng = np.random.default_rng(0)
    noise = view.apply(rng.permutation)
    assert set(verdicts(fitted, noise)["verdict"]) == {"not replicated"}
    one_factor = noise.add(rng.normal(size=150), axis=0)
    assert set(verdicts(fitted, one_factor)["verdict"]) == {"not replicated"}


def test_a_link_that_parts_the_groups_fully_is_tested_too(fitted):
    row = verdicts(fitted, *cohort(1, people=20, effect=-100)).iloc[0]
    assert np.isnan(row["effect"])
    assert (row["verdict"], row["link"]) == ("structure only", "reversed")
    view, samples = cohort(0, people=30, effect=100)
    parted = alois.modules({"v": view}, samples=samples, restarts=2)
    assert "no finite estimate" in set(parted.models["note"])
    assert "reversed" in set(verdicts(parted, *cohort(1, effect=-2))["link"])


def test_a_module_of_which_little_is_left_is_weaker(fitted):
    view, noise = cohort(1, people=600)[0], np.random.default_rng(0).normal(size=(600, 70))
    assert set(verdicts(fitted, (view + 3 * noise) / 3)["verdict"]) == {"weaker"}


def test_too_few_people_are_no_evidence_against_a_module(fitted):
    view = cohort(1)[0]
    tables = [verdicts(fitted, view[start : start + 10]) for start in range(0, 150, 10)]
    assert set(pd.concat(tables)["verdict"]) <= {"replicated", "inconclusive"}
    assert "inconclusive" in set(pd.concat(tables)["verdict"])


def test_preservation_falls_as_noise_is_added(fitted):
    view, noise = cohort(1)[0], cohort(2)[0].apply(np.random.default_rng(0).permutation).to_numpy()
    whole, partial, none = (
        verdicts(fitted, np.cos(angle) * view + np.sin(angle) * noise)["preservation"].to_numpy()
        for angle in (0, np.pi / 4, np.pi / 2)
    )
    assert np.array([whole, partial, none]) == pytest.approx(np.outer([1, 0.5, 0], [1, 1]), abs=0.2)


def test_views_that_were_tied_must_be_tied_again():
    rng = np.random.default_rng(0)
    views = {v: pd.DataFrame(rng.normal(size=(80, 1)) + rng.normal(size=(80, 6))) for v in "ab"}
    members = pd.DataFrame(
        {"view": list("ab") * 6, "feature": np.arange(12) // 2, "loading": 1, "module": "M1"}
    )
    design = make_plan(Design(pd.DataFrame(index=range(80))), InferenceOptions(), Ledger())
    new = ReplicationSample(views, members, ["M1"], design, np.ones(80, bool), rng)
    assert new.structures()["p"].item() < 1e-3 < 0.05 < new.structures({"M1": "ab"})["p"].item()


def test_contrasts_order_and_reference():
    rng = np.random.default_rng(0)
    samples = pd.DataFrame({"arm": pd.Categorical(np.resize(["early", "late", "middle"], 90))})
    scores = pd.DataFrame({"M1": rng.normal(size=90) + np.resize([0, 2, 1], 90)})

    def models(**options):
        design = make_plan(Design(samples), InferenceOptions(**options), Ledger())
        return model_table(scores, design, Runner()).set_index("contrast")["effect"]

    with pytest.raises(alois.InputError, match="--reference arm=LEVEL"):
        models(outcome="arm")
    with pytest.raises(alois.InputError, match="no group 'lat'"):
        models(reference="arm=lat")
    named, ordered = models(reference="arm=LATE"), models(order="arm=early,middle,late")
    assert list(named.index) == ["early vs late", "middle vs late", "middle vs early"]
    assert named["early vs late"] == pytest.approx(1 / ordered["late vs early"])
    assert ordered["early < middle < late"] > 2


def test_adjusting_skewed_values_makes_no_link_to_what_goes_with_age():
    rng = np.random.default_rng(0)
    age = rng.normal(size=100)
    samples = pd.DataFrame({"age": age, "frailty": age + 0.7 * rng.normal(size=100)})
    fixed, values = np.c_[np.ones(100), age], np.exp(3 * rng.normal(size=(100, 60)))
    scores = pd.DataFrame(values - fixed @ np.linalg.lstsq(fixed, values)[0])
    naive, adjusted = (
        association_table(
            scores,
            make_plan(Design(samples, adjust={"": names}), InferenceOptions(), Ledger()),
            Runner(),
            0,
        )
        for names in ([], ["age"])
    )
    assert (naive["q"] < 0.05).mean() > 0.4
    assert set(adjusted["covariate"]) == {"frailty"}
    assert adjusted["q"].min() > 0.05
    held, columns = np.split(scores.to_numpy(), [10], axis=1)
    assert np.mean(ViewTest(held, fixed, None, 499, rng).p(columns) < 0.05) < 0.1


@pytest.mark.parametrize("kind", ["repeated", "related"])
def test_clustered_cohorts_keep_the_level(kind):
    samples, measured = null_cohort(kind, np.random.default_rng(0))
    clusters, scores = pd.factorize(samples.iloc[:, -1])[0], pd.DataFrame(measured(60))
    samples = samples[["diagnosis", "level"]]
    design = make_plan(Design(samples, clusters), InferenceOptions(), Ledger())
    codes = samples["diagnosis"].cat.codes.to_numpy(int)
    groups = kruskal_wallis_test(
        scores.to_numpy(), codes, rounds=499, seed=0, runner=Runner(), clusters=clusters
    )
    tables = association_table(scores, design, Runner(), 0), model_table(scores, design, Runner())
    for p in (groups.p_alone, *(table["p"] for table in tables)):
        assert np.mean(p < 0.05) < 0.11


def test_the_number_of_subtypes_may_be_none():
    rng = np.random.default_rng(0)
    noise, centres = rng.normal(size=(120, 3)), np.array([[0, 0, 0], [5, 0, 0], [2, 5, 0]])
    for points, count in [
        (noise, None),
        (np.exp(noise).clip(max=6) * [1, 0.3, 0.2], None),
        (noise + centres[np.arange(120) % 2], 2),
        (noise + centres[np.arange(120) % 3], 3),
    ]:
        found = partition(points, rng)
        assert (None if found.chosen is None else found.counts[found.chosen]) == count


def test_subtypes_are_held_against_the_sample_table_and_saved(fitted):
    assert "subtypes" not in fitted.tables
    view, samples = cohort(2, people=90)
    samples["published"] = np.resize(["x", "x", "y"], 90)
    view.iloc[2::3, 10:20] += 7
    # Without a diagnosis, the high and the low of one score may be cases and controls.
    assert "subtypes" not in alois.modules({"v": view}, samples=samples[["published"]]).tables
    by_sex = samples.assign(sex=np.resize(["f", "f", "m"], 90))
    assert "subtypes" not in alois.modules({"v": view}, samples=by_sex, restarts=2).tables
    result = alois.modules({"v": view}, samples=samples, restarts=2)
    assert result.subtypes["subtype"].value_counts().tolist() == [60, 30]
    assert result.subtype_associations.iloc[0][["covariate", "agreement"]].tolist() == [
        "published",
        1,
    ]
    assert alois.apply(result, view={"v": view}).subtypes.equals(result.subtypes)


def test_signatures_say_up_only_of_what_is_higher():
    view, samples = cohort(3, people=30)
    samples["dx"] = np.resize(["KO", "ALL"], 30)
    given = {"samples": samples, "group": "dx", "method": "ica", "rank": 3, "restarts": 3}
    result = alois.signatures(view + 8, scale="log", z_cut=1, reference="dx=KO", **given)
    levelled = view.sub((view - view.mean()).median(axis=1), axis=0)
    means = levelled.groupby(samples["dx"]).mean()
    higher = result.members["feature"].map(means.loc["ALL"] > means.loc["KO"])
    assert higher.equals((result.members["direction"] == "up").rename("feature"))
    assert set(result.differences["contrast"]) == {"ALL vs KO"}
    asked = alois.signatures(view + 8, scale="log", **given)
    assert any("--reference dx=LEVEL" in sentence for sentence in asked.findings)


def structure(parts, tied=None, clusters=None):
    """The statistics of one module, whose members are all the features of these views."""
    views = {name: pd.DataFrame(values) for name, values in parts.items()}
    members = pd.DataFrame(
        [(name, feature, 1, "M1") for name, view in views.items() for feature in view],
        columns=["view", "feature", "loading", "module"],
    )
    samples = pd.DataFrame(index=views["a"].index)
    design = make_plan(Design(samples, clusters=clusters), InferenceOptions(), Ledger())
    everyone, rng = np.ones(len(samples), bool), np.random.default_rng(0)
    return ReplicationSample(views, members, ["M1"], design, everyone, rng).structures(tied).iloc[0]


def test_two_tied_views_cannot_vouch_for_a_third():
    rng = np.random.default_rng(0)
    shared, own = rng.normal(size=(2, 80, 1))
    scores = {"a": shared, "b": shared, "c": own}
    parts = {view: score + rng.normal(size=(80, 6)) for view, score in scores.items()}
    assert structure(parts, {"M1": "ab"})["p"] < 1e-3 < 0.05 < structure(parts, {"M1": "abc"})["p"]


def test_a_module_of_change_within_people_replicates():
    rng, person = np.random.default_rng(0), np.repeat(np.arange(30), 4)
    change = np.tile([-1.5, -0.5, 0.5, 1.5], 30)[:, None]
    parts = {v: change + rng.normal(size=(30, 6))[person] + rng.normal(size=(120, 6)) for v in "ab"}
    assert structure(parts, {"M1": "ab"}, person)["p"] < 1e-3


def test_gaps_do_not_lower_a_modules_coherence():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(600, 1)) + rng.normal(size=(600, 10))
    with_gaps = np.where(rng.random(values.shape) < 0.4, np.nan, values)
    whole, partial = (structure({"a": part})["coherence"] for part in (values, with_gaps))
    assert partial == pytest.approx(whole, abs=0.04)
