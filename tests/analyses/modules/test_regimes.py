import numpy as np
import pandas as pd
import pytest

import alois
from alois.analyses.modules.simulation import Planting
from alois.interpret.flags import is_finding
from tests.analyses.modules.regimes import Regime, correlated_modules, f1, listed_members, precision

QUICK = {"restarts": 4, "permutations": 499, "orientation": "people-in-rows"}


@pytest.mark.parametrize("seed", range(12))
def test_planted_members_are_found_whatever_the_size_signal_and_gaps(seed):
    rng = np.random.default_rng(seed)
    regime = Regime.random(rng, most_cells=40_000, clear=True)
    views, truth = regime.draw(rng)
    result = alois.modules(views, **QUICK)
    assert f1(truth, listed_members(result, views)) >= 0.8, regime
    assert result.summary["converged"]


@pytest.mark.parametrize(
    "regime",
    [
        Regime(107, (16, 16), 4, 4, 3.0, 0),
        Regime(20, (12, 30), 2, 4, 20.0, 0),
        Regime(20_000, (3,), 1, 3, 1.0, 0),
        Regime(60, (6000,), 1, 6, 2.0, 0),
    ],
    ids=["narrow and strong", "almost no noise", "three features", "six among thousands"],
)
def test_the_corners_give_just_the_planted_modules(regime):
    views, truth = regime.draw(np.random.default_rng(0))
    result = alois.modules(views, **QUICK)
    assert len(result.modules) == regime.modules
    assert f1(truth, listed_members(result, views)) > 0.9


@pytest.mark.parametrize("shape", [(20, 20), (20, 500), (30, 500), (50, 2000), (2000, 10)])
def test_noise_gives_no_module_though_some_features_correlate_by_chance(shape):
    values = pd.DataFrame(np.random.default_rng(0).standard_normal(shape))
    assert alois.modules(values.add_prefix("P", axis=0).add_prefix("f"), **QUICK).modules.empty


def test_weak_correlated_modules_are_told_apart_and_their_probabilities_hold():
    views, truth = correlated_modules(np.random.default_rng(1))
    result = alois.modules(views, **QUICK)
    found = listed_members(result, views)
    right = precision(truth, found)
    assert right == pytest.approx(result.members["probability"].mean(), abs=0.05)
    assert right * found.sum() / truth.sum() >= 0.5


@pytest.mark.parametrize(("count", "loading", "r"), [(2, 1, 0.65), (2, 2, 0.5), (5, 1.2, 0.6)])
def test_strong_correlated_modules_do_not_become_a_general_factor_and_contrasts(count, loading, r):
    rng, truth = np.random.default_rng(count), np.eye(count, 7, dtype=bool).repeat(30, axis=1)
    scores = rng.multivariate_normal(np.zeros(count), r + (1 - r) * np.eye(count), 200)
    values = loading * scores @ truth + rng.standard_normal((200, 210))
    views = {"a": pd.DataFrame(values).add_prefix("P", axis=0).add_prefix("f")}
    found = listed_members(alois.modules(views, **QUICK), views)
    assert len(found) == count and f1(truth, found) > 0.95


@pytest.mark.parametrize("rank", ["auto", 6])
def test_sums_of_other_features_make_no_module(rank):
    views, truth = Regime(200, (18,), 3, 6, 1.5, 0).draw(np.random.default_rng(0))
    parts = views["a"]
    views["a"] = parts.assign(
        left=parts.iloc[:, :2].sum(axis=1), right=parts.iloc[:, 2:5].sum(axis=1)
    )
    result = alois.modules(views, rank=rank, **QUICK)
    assert (result.modules["members"] > 0).sum() == 3
    assert f1(truth, listed_members(result, {"a": parts})) > 0.9


def test_a_private_factor_that_runs_through_a_narrow_view_is_no_finding():
    rng = np.random.default_rng(0)
    views, _ = Regime(800, (16, 60), 2, 6, 1.0, 0).draw(rng)
    views["a"] += np.outer(rng.standard_normal(800), rng.uniform(1, 2, 16))
    modules = alois.modules(views, **QUICK).modules
    assert list(modules["views"]) == ["a, b", "a, b", ""]
    assert modules["flag"].iloc[2] == "one view: a"
    assert modules["stability"].min() > 0.99
    assert list(modules["members"]) == [12, 12, 16]


def test_a_finding_names_only_the_views_that_it_ties():
    views, _ = Regime(150, (30, 40), 2, 6, 1.0, 0).draw(np.random.default_rng(0))
    views["c"] = Regime(150, (30,), 2, 6, 1.0, 0).draw(np.random.default_rng(1))[0]["a"]
    result = alois.modules(views, **QUICK)
    assert list(result.modules.query("q < 0.05")["views"]) == ["a, b", "a, b"]
    assert result.findings[0].endswith("M1 and M2 across a and b.")


def test_a_small_tight_module_is_found_beside_many_broad_factors():
    rng = np.random.default_rng(0)
    broad = rng.standard_normal((120, 60)) * 0.4 / np.arange(1, 61) ** 0.5
    values = broad @ rng.standard_normal((60, 3000)) + rng.standard_normal((120, 3000))
    values[:, :6] += 5 * (sex := rng.integers(2, size=(120, 1)))
    view = pd.DataFrame(values).add_prefix("P", axis=0).add_prefix("g")
    result = alois.modules(view, **QUICK)
    scores = result.scores.set_index("sample").loc[view.index]
    module = scores.corrwith(pd.Series(sex[:, 0], view.index)).abs().idxmax()
    members = set(result.members["feature"][result.members["module"] == module])
    assert members >= set(view.columns[:6])
    assert len(members) <= 9


def broad_background(rng, people, features, factors=60):
    broad = rng.standard_normal((people, factors)) * 0.5 / np.arange(1, factors + 1) ** 0.5
    values = broad @ rng.standard_normal((factors, features)) + rng.standard_normal(
        (people, features)
    )
    return pd.DataFrame(values).add_prefix("P", axis=0)


def test_broad_factors_neither_hide_a_small_module_nor_shatter_a_large_one():
    rng = np.random.default_rng(0)
    views = {name: broad_background(rng, 150, 500).add_prefix(name) for name in "ab"}
    truth = pd.DataFrame(rng.standard_normal((150, 2)), views["a"].index, ["small", "large"])
    for view in views.values():
        view.iloc[:, :15] += np.outer(truth["small"], 0.7 * rng.choice([-1, 1], 15))
        view.iloc[:, 300:] += np.outer(truth["large"], rng.uniform(0.6, 1.4, 200))
    result = alois.modules(views, **QUICK)
    assert is_finding(result.modules).sum() == 2
    scores = result.scores.set_index("sample")
    for _, score in truth.items():
        best, second = scores.corrwith(score).abs().nlargest(2)
        assert best > 0.9 and second < 0.4
    assert result.modules["members"].iloc[0] > 360


def test_a_module_that_no_view_shows_alone_is_a_finding():
    rng = np.random.default_rng(0)
    score = rng.standard_normal(240)
    views = {name: broad_background(rng, 240, 40, 2).add_prefix(name) for name in "ab"}
    for view in views.values():
        view.iloc[:, 0] += 1.5 * score
    result = alois.modules(views, **QUICK)
    assert list(is_finding(result.modules)[:2]) == [True, False]
    assert set(result.members.query("module == 'M1'")["feature"]) == {"a0", "b0"}
    assert (result.view_tests.query("module == 'M1'")["match"] < 0.5).all()


def test_a_member_is_core_in_the_module_that_it_loads_on_most():
    rng = np.random.default_rng(0)
    loadings = np.kron(np.eye(2), np.ones(8))
    loadings[:, 0] = 0.8, 1.6
    values = rng.standard_normal((400, 2)) @ loadings + rng.standard_normal((400, 16))
    result = alois.modules(pd.DataFrame(values).add_prefix("P", axis=0).add_prefix("f"), **QUICK)
    shared = result.members.query("feature == 'f0'").sort_values("loading", key=abs)
    assert list(shared["core"]) == [False, True]
    assert result.members["core"].sum() == 16
    assert (result.modules["r_hat"] < 1.05).all()


def test_a_number_that_is_not_finite_is_an_error_and_no_result(command, monkeypatch, tmp_path):
    view = Planting(30, {"a": 10}, 1).draw(0).views["a"]
    view.to_csv(tmp_path / "a.csv")
    monkeypatch.setattr("alois.sparse_fa.view_chain.NOISE_FLOOR", np.nan)
    status, printed = command("modules", "--view", f"a={tmp_path}/a.csv", "-o", tmp_path / "out")
    assert (status, (tmp_path / "out").exists()) == (1, False)
    assert "not finite" in printed
