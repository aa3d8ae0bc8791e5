import numpy as np
import pandas as pd
import pytest

import alois
from alois.analyses.modules.simulation import Planting
from alois.sparse_fa.sampler.chain import standardised
from alois.sparse_fa.sampler.survey import Survey
from alois.sparse_fa.sampler.tight_groups import group_scores, stand_apart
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


def test_no_start_lacks_a_direction_above_a_clear_step_in_the_spectrum():
    energies = np.array([20, 18, 2.2, 2, 1.8, 1.3, 1.25, 0.5])
    assert Survey(6, False, [], [], energies, np.ones(8)).sure_rank == 5


def broken_prior(rank, error):
    return np.full((4, rank), np.nan)


def test_a_number_that_is_not_finite_is_an_error_and_no_result(command, monkeypatch, tmp_path):
    view = Planting(30, {"a": 10}, 1).draw(0).views["a"]
    view.to_csv(tmp_path / "a.csv")
    monkeypatch.setattr("alois.sparse_fa.sampler.spike_slab.Slab.first_guess", broken_prior)
    status, printed = command("modules", "--view", f"a={tmp_path}/a.csv", "-o", tmp_path / "out")
    assert (status, (tmp_path / "out").exists()) == (1, False)
    assert "not finite" in printed


def test_features_that_are_constant_among_some_people_make_no_group_and_no_score():
    values = np.random.default_rng(0).standard_normal((86, 6)).astype(np.float32)
    values[:, :3] = [-0.11, -0.13, -0.07]
    large = np.zeros((0, 86), np.float32)
    for clearly in True, False:
        assert not stand_apart([values], [np.arange(3)], large, clearly).any()
    assert not standardised(values.T)[:3].any()
    assert np.abs(standardised(group_scores([values], np.arange(3))[None])).max() < 86**0.5 + 1
