import numpy as np
import pandas as pd
import pytest
from scipy import stats

from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.core.result import ResultData
from alois.design.analysis_plan import make_plan
from alois.design.cohort_table import cohort_statistics, cohort_table
from alois.design.covariates import classify
from alois.design.options import Survival
from alois.design.study_design import Design
from alois.design.survival_outcome import find_outcome
from alois.interpret.associations import associate
from alois.interpret.options import InterpretationOptions
from alois.io.column_types import type_columns
from alois.stats import effects
from alois.stats.survival import kaplan_meier


def associations(scores, **columns):
    people = [f"P{i}x" for i in range(len(scores))]
    samples, scores = pd.DataFrame(columns, people), pd.DataFrame(scores).add_prefix("M")
    result = ResultData("modules", {"scores": scores.assign(sample=people)})
    associate(result, make_plan(Design(samples), InterpretationOptions(), Ledger()))
    return result.tables["associations"]


@pytest.mark.parametrize("strength", [0.25, 3])
def test_each_kind_of_column_gets_its_textbook_test(strength):
    rng = np.random.default_rng(1)
    age, three = rng.normal(size=90), rng.choice(["a", "b", "c"], 90)
    score = np.exp(strength * (age + (three == "c")) + rng.normal(size=90))
    two = np.where(age > 0, "old", "young")
    table = associations(score, age=age, two=two, three=three).set_index("covariate")
    u = stats.mannwhitneyu(score[age <= 0], score[age > 0], use_continuity=False)
    h = stats.kruskal(*(score[three == level] for level in "abc"))
    rho = stats.spearmanr(score, age).statistic
    expected = {
        "two": (2 * u.statistic / (age > 0).sum() / (age <= 0).sum() - 1, u.pvalue),
        "three": (np.sqrt(h.statistic / 89), h.pvalue),
        "age": (rho, 2 * stats.norm.sf(abs(rho) * np.sqrt(89))),
    }
    for name, (effect, p) in expected.items():
        assert table.loc[name, "effect"] == pytest.approx(effect)
        assert table.loc[name, "p"] == pytest.approx(p, rel=0.35, abs=1e-3 * (p > 1e-5))
    assert table["effect"].between(table["low"], table["high"]).all()
    assert table.loc["two", "pattern"] == "higher in 'old' than in 'young'"
    np.testing.assert_allclose(table["q"], stats.false_discovery_control(table["p"]))


def test_small_groups_get_their_exact_p_value():
    table = associations(np.arange(8.0), group=list("aaaabbbb"))
    assert table["p"].item() == pytest.approx(2 / 70, rel=0.2)


def test_level_holds_for_mostly_zero_scores_and_rare_groups():
    rng = np.random.default_rng(2)
    scores = rng.exponential(size=(100, 50)) * (rng.random((100, 50)) < 0.04)
    rare = {f"c{i}": rng.permutation(["x"] * 3 + ["y"] * 97) for i in range(20)}
    table = associations(scores, **rare)
    assert (table["p"] < 0.05).mean() < 0.06
    assert (table["p"] < 0.005).mean() < 0.01
    assert table["q"].min() > 0.05


def test_intervals_cover_the_truth():
    rng = np.random.default_rng(3)
    x, noise = rng.normal(size=(2, 600, 40))
    auc = stats.mannwhitneyu(x[:, :15] + 1, x[:, 15:], axis=1).statistic / (15 * 25)
    rho = stats.pearsonr(*stats.rankdata([x, x + noise], axis=2), axis=1).statistic
    f = stats.f_oneway(*(x[:, i::4] + 0.4 * i for i in range(4)), axis=1).statistic
    r = 1.96 / np.sqrt(39)
    for (low, high), truth in [
        (
            effects.auc_interval(auc, 0.5 + 1.96 * np.sqrt(41 / 12 / 15 / 25), 40),
            stats.norm.cdf(2**-0.5),
        ),
        (effects.spearman_interval(rho, r), 6 / np.pi * np.arcsin(2**-1.5)),
        (effects.eta_squared_interval(3 * f / (3 * f + 36), 0.193, 40, 4), 0.2 / 1.2),
    ]:
        assert 0.92 < np.mean((low <= truth) & (truth <= high)) < 0.985


def test_an_interval_holds_no_effect_just_when_p_says_so():
    rng = np.random.default_rng(6)
    age = rng.normal(size=60)
    scores = np.exp(rng.normal(size=(60, 40)) + 0.28 * age[:, None])
    groups = {"two": np.where(age > 0, "a", "b"), "three": pd.qcut(age, 3, list("abc"))}
    table = associations(scores, age=age, **groups)
    assert 0.2 < (table["p"] < 0.05).mean() < 0.8
    assert ((table["low"] > 0) | (table["high"] < 0)).equals(table["p"] < 0.05)


def test_survival_curve_is_kaplan_and_meiers():
    rng = np.random.default_rng(4)
    time, event = np.ceil(rng.exponential(3, 60)), rng.random(60) < 0.7
    curve = stats.ecdf(stats.CensoredData.right_censored(time, ~event)).sf
    np.testing.assert_allclose(kaplan_meier(np.c_[time, event])[1][1:], curve.probabilities)


def test_survival_is_tested_as_one_outcome(result):
    table = result.tables["associations"]
    rows = table[table["covariate"] == "survival (years, died)"].set_index("module")
    assert rows.loc["M2", "q"] < 1e-4 < 0.05 < rows.loc["M1", "q"]
    assert rows.loc["M2", "low"] > 1
    assert not table["covariate"].isin(["years", "died"]).any()


@pytest.mark.parametrize("given", ["t,e=2", ["t,e=2"], ("t", "e=2"), [("t", "e=2")]])
def test_survival_is_named_in_any_natural_form(given):
    assert InterpretationOptions(survival=given).survival == (Survival("t", "e", "2"),)


def test_an_event_column_must_say_what_the_event_is():
    samples = pd.DataFrame({"t": np.arange(12.0), "status": [0.0, 1, 2] * 4})
    assert find_outcome(samples, Survival("t", "status", "2")).event.sum() == 4
    for named, message in [
        (Survival("t", "status"), "status=VALUE"),
        (Survival("t", "status", "7"), "'0', '1', '2'"),
        (Survival("days", "status"), "'days'.*'t', 'status'"),
    ]:
        with pytest.raises(InputError, match=message):
            find_outcome(samples, named)


def test_identifiers_are_neither_tested_nor_shown():
    rng, n = np.random.default_rng(5), 60
    identifiers = {
        "RID": rng.choice(5000, n, replace=False).astype(float),
        "donor_id": rng.choice(10**9, n).astype(float),
        "patient": [f"K{i // 6}" for i in range(n)],
        "code": [f"H14.{i}" for i in range(n)],
        "row": rng.permutation(n) + 1.0,
        "stem": [f"AB{i // 5:02d}" for i in range(n)],
    }
    real = {
        "ICV": rng.normal(1.5e6, 1e5, n).round(),
        "age": rng.normal(73, 7, n).round(),
        "site_id": rng.choice([3.0, 11, 27], n),
        "sample": rng.choice(["tumour", "normal"], n),
    }
    samples = pd.DataFrame(identifiers | real, [f"AB{i // 5:02d}_{i % 5}" for i in range(n)])
    samples = type_columns(samples, Ledger())
    found = classify(samples)
    assert set(found.usable) == set(real)
    assert found.usable["site_id"].dtype == "category"
    assert set(cohort_statistics(samples)["characteristic"]) == {"n", *real}


def test_columns_are_read_as_people_type_them():
    samples = pd.DataFrame(
        {
            "age": ["81", "77", "90-94", "100+", "85", "unknown", "79", "<60"],
            "sex": ["Male", "Male", "Male", "F", "F", "F", "Dr Jones", np.nan],
        }
    )
    found = classify(type_columns(samples, Ledger())).usable
    np.testing.assert_array_equal(found["age"], [81, 77, 92, 100, 85, np.nan, 79, 60])
    assert found["sex"].value_counts().to_dict() == {"F": 3, "Male": 3, "(rare levels)": 1}


def test_cohort_table_by_group():
    samples = pd.DataFrame(
        {"dx": list("aaabbb"), "age": [70, 72, 74, 80, 82, np.nan], "sex": list("FFMMMF")}
    )
    table = cohort_table(cohort_statistics(samples, "dx")).set_index(["characteristic", "summary"])
    assert list(table.loc["n", ""]) == ["6", "3", "3"]
    assert list(table.loc["age", "mean (SD)"]) == ["75.6 (5.18)", "72 (2)", "81 (1.41)"]
    assert list(table.loc["age", "missing"]) == ["1", "0", "1"]
    assert list(table.loc["sex", "F, n (%)"]) == ["3 (50%)", "2 (67%)", "1 (33%)"]
