from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import stats
from scipy.optimize import linear_sum_assignment

import alois
from alois.analyses.modules.paper.study_design import welch_p
from alois.analyses.modules.report.outline import outline
from alois.analyses.modules.simulation import Planting
from tests.reports import outline_of

SMALL = Planting(
    120, {"expr": 240, "mri": 40, "snp": 120}, 3, 0.8, member_share=0.1, private_factors=1
)
QUICK = {"restarts": 2, "permutations": 499}


@pytest.fixture(scope="module")
def planted():
    return SMALL.draw(0)


@pytest.fixture(scope="module")
def result(planted):
    return alois.modules(planted.views, **QUICK)


def test_blocks_of_linked_snps_are_noise_and_no_modules():
    plan = Planting(200, {"expr": 200, "snp": 1000}, 2, 0.8, member_share=0.1, private_factors=0)
    assert len(alois.modules(plan.draw(0).views, **QUICK).modules) == 2


def loadings(result, planted):
    table = result.loadings.set_index(["view", "feature"])
    return table.reindex(planted.loadings.columns).fillna(0).to_numpy().T


def with_truth(result, planted):
    """The members of the modules that match a planted one, each with its true loading."""
    found = linear_sum_assignment(-planted.overlaps(loadings(result, planted)))[1]
    truth = planted.loadings.set_axis(result.modules["module"][found]).T.stack().rename("true")
    truth.index.names = ["view", "feature", "module"]
    return result.members.merge(truth.reset_index())


def test_planted_modules_are_found_and_private_factors_are_flagged(result, planted):
    assert planted.recovery(loadings(result, planted)) > 0.9
    shared, private = result.modules[:3], result.modules[3:]
    assert (shared["q"] < 0.05).all()
    assert (shared["stability"] > 0.85).all()
    assert (shared["flag"] == "").all()
    assert len(private)
    assert private["flag"].str.contains("one view|no signal").all()
    assert "The rank is" in " ".join(result.findings)


def test_members_are_right_and_have_the_right_direction(result, planted):
    members = with_truth(result, planted)
    true = members[members["true"] != 0]
    assert len(true) > 0.93 * len(members)
    assert len(true) > 0.8 * (planted.loadings != 0).sum().sum()
    agreement = ((true["direction"] == "up") == (true["true"] > 0)).groupby(true["module"]).mean()
    assert set(agreement) <= {0, 1}
    assert true["frequency"].mean() > 0.8


@pytest.mark.parametrize(
    "change",
    [
        {"tail_degrees_of_freedom": 3},
        {"correlation": 0.4},
        {"overlap": 0.4},
        {"missing": 0.2},
        {"absent": 0.3},
    ],
    ids=str,
)
def test_recovery_holds_on_harder_cohorts(change):
    planted = replace(SMALL, **change).draw(1)
    result = alois.modules(planted.views, rank=6, **QUICK)
    assert planted.recovery(loadings(result, planted)) > 0.8
    assert len(result.scores) == SMALL.people


def test_stated_probabilities_are_borne_out_under_a_weak_signal():
    weak = Planting(150, {"a": 500, "b": 500}, 3, 0.3, private_factors=0)
    cohorts = [weak.draw(seed) for seed in range(4)]
    members = pd.concat(with_truth(alois.modules(c.views, rank=5, **QUICK), c) for c in cohorts)
    assert len(members) > 100
    assert (members["true"] != 0).mean() == pytest.approx(members["probability"].mean(), abs=0.06)


def test_unrelated_views_give_no_discoveries():
    unrelated = replace(SMALL, people=60, unrelated=True, missing=0.05, tail_degrees_of_freedom=4)
    found = [
        alois.modules(unrelated.draw(s).views, rank=8, restarts=1, permutations=499)
        for s in range(12)
    ]
    assert pd.concat(r.modules for r in found)["p"].lt(0.05).mean() <= 0.08
    assert sum(r.summary["shared_structure"] for r in found) <= 2
    assert sum("No shared structure" in r.findings[0] for r in found) >= 10


def test_noise_gives_rank_zero_or_no_members_and_still_a_result(tmp_path):
    noise = Planting(80, {"a": 200, "b": 300}, signal=0, private_factors=0).draw(0).views
    result = alois.modules(noise, output=tmp_path / "out")
    assert result.summary["rank"] == 0
    assert "No shared structure" in (tmp_path / "out" / "report.html").read_text("utf-8")
    assert list(alois.load(tmp_path / "out").scores) == ["sample"]
    with pytest.raises(alois.InputError, match="no modules"):
        alois.apply(result, view=noise)
    forced = alois.modules(noise, rank=6, **QUICK)
    assert forced.scores.shape == (80, 7)
    assert forced.members.empty


def test_order_and_threads_change_no_table(result, planted):
    shuffled = {
        name: view.sample(frac=1, random_state=1).sample(frac=1, axis=1, random_state=2)
        for name, view in reversed(planted.views.items())
    }
    for jobs in 1, 3:
        again = alois.modules(views=shuffled, jobs=jobs, **QUICK)
        for name, table in result.tables.items():
            assert_frame_equal(again[name], table, check_exact=True)


def confounded(planted):
    rng = np.random.default_rng(5)
    people = planted.activity.index
    samples = pd.DataFrame(
        {
            "age": rng.normal(70, 8, len(people)),
            "site": rng.choice([3, 11, 7], len(people)),
            "icv": rng.normal(size=len(people)),
        },
        people,
    )
    age, site = (samples["age"] - 70) / 8, (samples["site"] == 7) * 2.0
    views = dict(planted.views)
    for name in "expr", "mri":
        effects = rng.normal(0, 0.6, (2, views[name].shape[1]))
        views[name] = views[name] + np.column_stack([age, site]) @ effects
    views["mri"] = views["mri"].add(samples["icv"], axis=0)
    return views, samples


def test_covariates_are_flagged_or_adjusted_away(planted):
    views, samples = confounded(planted)
    flags = " ".join(alois.modules(views, samples=samples, batch="none", **QUICK).modules["flag"])
    assert all(f"covariate: {name}" in flags for name in samples)
    adjusted = alois.modules(views, samples=samples, adjust="age,site,mri:icv", **QUICK)
    assert "covariate" not in " ".join(adjusted.modules["flag"])
    assert (adjusted.modules["q"] < 0.05).sum() == 3
    assert adjusted.summary["adjusted"]["snp"] == ["age", "site"]
    assert_frame_equal(alois.apply(adjusted, view=views, samples=samples).scores, adjusted.scores)
    with pytest.raises(alois.InputError, match="adjusted for 'age'"):
        alois.apply(adjusted, view=views)


def test_a_long_ld_block_is_flagged(planted):
    rng = np.random.default_rng(0)
    lead = rng.binomial(2, 0.4, (SMALL.people, 1))
    block = np.where(
        rng.random((SMALL.people, 60)) < 0.85, lead, rng.binomial(2, 0.4, (SMALL.people, 60))
    )
    linked = pd.DataFrame(block, planted.activity.index).add_prefix("rs")
    views = planted.views | {"snp": planted.views["snp"].join(linked)}
    assert alois.modules(views, **QUICK).modules["flag"].str.contains("one LD block").any()


def test_a_true_graph_helps_and_a_random_one_does_no_harm():
    planted = Planting(100, {"a": 400, "b": 400}, 3, 0.4, private_factors=0).draw(0)
    rng = np.random.default_rng(0)
    members = [row.index[row != 0] for _, row in planted.loadings["a"].iterrows()]
    true = pd.DataFrame(
        np.vstack([rng.choice(own, (80, 2)) for own in members]), columns=["from", "to"]
    )
    random = pd.DataFrame(rng.choice(planted.views["a"].columns, (800, 2)), columns=["from", "to"])

    def recovery(**graph):
        return planted.recovery(
            loadings(alois.modules(planted.views, rank=3, graph=graph, **QUICK), planted)
        )

    without = recovery()
    assert recovery(a=pd.concat([true, random])) > without + 0.04
    assert recovery(a=random) > without - 0.02


def test_a_pathway_with_many_members_does_not_draw_in_its_other_genes():
    genes, false = np.arange(300), 0
    is_member = (genes < 60) & (genes % 30 < 20)
    pathways = pd.DataFrame(genes[:, None] // 30 == genes // 30, dtype=float)
    for rng in map(np.random.default_rng, range(3)):
        loadings = {"a": np.full(10, 0.9), "b": 0.3 * is_member}
        score = rng.normal(size=(120, 1))
        views = {
            name: pd.DataFrame(score * row + rng.normal(size=(120, len(row)))).add_prefix(name)
            for name, row in loadings.items()
        }
        graph = {"b": pathways.add_prefix("b").add_prefix("b", axis=0)}
        members = alois.modules(views, graph=graph, **QUICK).members.query("view == 'b'")
        assert len(members) >= 15
        false += (~members["feature"].isin(views["b"].columns[is_member])).sum()
    assert false <= 6


def test_graphs_come_as_edges_or_as_a_matrix_within_or_between_views(planted):
    regions, genes = planted.views["mri"].columns, planted.views["expr"].columns
    matrix = pd.DataFrame(np.eye(40, k=1) + np.eye(40, k=-1), regions, regions)
    edges = pd.DataFrame({"a": regions[:-1], "b": regions[1:].str.upper(), "weight": 1.0})
    links = pd.DataFrame({"gene": genes[:5], "region": regions[:5]})
    one, other = (
        alois.modules(planted.views, rank=3, graphs={"mri": graph, "mri:expr": links}, **QUICK)
        for graph in (matrix, edges)
    )
    assert_frame_equal(one.loadings, other.loadings)
    assert "The graph 'mri' gave 39 edges between features." in one.notes
    assert "The graph 'mri:expr' gave 5 edges between features." in one.notes


def test_the_screen_keeps_what_differs_from_controls_and_ignores_the_fitted_groups(planted):
    groups = np.repeat(["CN", "MCI", "AD", "other"], [30, 40, 40, 10])
    samples = pd.DataFrame({"dx": groups}, planted.activity.index)
    expr = planted.views["expr"].copy()
    expr.loc[groups == "CN", expr.columns[:50]] += 3
    options = {"subset": "dx=AD,mci", "screen": "dx=CN", "screen_views": "expr", "rank": 2, **QUICK}
    result = alois.modules(planted.views | {"expr": expr}, samples=samples, **options)
    kept = set(result.loadings.query("view == 'expr'")["feature"])
    assert set(expr.columns[:50]) <= kept
    assert len(kept) < 65
    assert list(result.scores["sample"]) == list(samples.index[30:110])
    samples.iloc[30:110, 0] = np.random.default_rng(0).permutation(groups[30:110])
    again = alois.modules(planted.views | {"expr": expr}, samples=samples, **options)
    assert_frame_equal(again.loadings, result.loadings)


def test_the_screens_p_values_are_welchs(planted):
    view = planted.views["mri"].mask(np.eye(120, 40) > 0)
    expected = stats.ttest_ind(view[:50], view[50:], equal_var=False, nan_policy="omit").pvalue
    np.testing.assert_allclose(welch_p(view[:50], view[50:]), expected, rtol=1e-6)


def test_apply_scores_new_people_with_views_and_features_absent():
    planted = replace(SMALL, people=200).draw(2)
    result = alois.modules({name: view[:140] for name, view in planted.views.items()}, **QUICK)
    expr = planted.views["expr"][140:].iloc[:, ::-1].iloc[:, 60:].assign(extra=1.0)
    new = alois.apply(result, view={"expr": expr, "mri": planted.views["mri"][140:].T})
    r = np.corrcoef(new.scores.iloc[:, 1:4].T, planted.activity[140:].T)[:3, 3:]
    assert np.abs(r).max(axis=0).min() > 0.85
    assert list(new.coverage["share"]) == [0.75, 1, 0]
    alone = alois.apply(result, view={"expr": expr[:1], "mri": planted.views["mri"][140:141]})
    np.testing.assert_allclose(
        alone.scores.iloc[0, 1:].astype(float), new.scores.iloc[0, 1:].astype(float), atol=1e-4
    )
    with pytest.raises(alois.InputError, match="same units"):
        alois.apply(result, view={"expr": 2 ** expr[:8]})


def test_apply_draws_its_permutations_from_the_seed(result, planted):
    samples = pd.DataFrame({"age": np.random.default_rng(0).random(120)}, planted.activity.index)
    strangers = SMALL.draw(1).views
    first, again, other = (
        alois.apply(result, view=strangers, samples=samples, seed=seed).associations["p"]
        for seed in (0, 0, 1)
    )
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize("method", ["osjnmf-c", "jsnmnmf", "jnmf"])
def test_the_papers_preset_is_non_negative_with_z_score_members(method, result):
    planted = replace(SMALL, down_share=0, signal=1.5, private_factors=0).draw(0)
    paper = alois.modules(planted.views, rank=4, preset="paper", method=method, **QUICK)
    assert paper.scores.iloc[:, 1:].min().min() >= 0
    assert paper.loadings.iloc[:, 2:].min().min() >= 0
    by_view = paper.loadings.set_index(["view", "feature"]).groupby("view")
    z = by_view.transform(lambda column: (column - column.mean()) / column.std(ddof=0)).stack()
    assert set(z.index[z > 1.5]) == set(
        paper.members[["view", "feature", "module"]].itertuples(index=False, name=None)
    )
    assert "p_in_sample" in paper.modules
    assert "p_in_sample" not in result.modules
    assert_frame_equal(alois.apply(paper, view=planted.views).scores, paper.scores)


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_the_search_and_experiments_give_tables_and_figures(preset):
    views = Planting(40, {"a": 20, "b": 30}, 2, 1.5, member_share=0.3).draw(0).views
    result = alois.modules(
        views, rank=3, preset=preset, search="quick", experiments="restarts,ablation", **QUICK
    )
    search = result.penalty_search
    assert len(search) == 11
    chosen = search[search["chosen"]].iloc[0]
    assert chosen["held_out_error"] == search["held_out_error"].min()
    assert result.summary["penalties"]["ridge"] == chosen["ridge"]
    assert result.restart_study["objective"].nunique() > 50
    assert set(result.ablation["change"]) <= {"lost", "gained"}
    for name in "penalty_search", "restart_study", "ablation":
        assert result.figure(name).axes


def test_the_grid_spans_the_papers_values_for_the_penalties_in_use():
    views = Planting(20, {"a": 8, "b": 8}, 2, 1.5).draw(0).views
    result = alois.modules(views, rank=2, preset="paper", method="jsnmnmf", search="grid", **QUICK)
    assert len(result.penalty_search.drop_duplicates(["link", "ridge", "sparsity"])) == 5**3
    assert set(result.penalty_search["link"]) == {0.0001, 0.0005, 0.001, 0.005, 0.01}


def test_the_noise_study_shows_recovery_falling_with_noise(monkeypatch, planted):
    small = replace(SMALL, people=60, signal=1.0, down_share=0, private_factors=0)
    cohorts = [replace(small, noise=noise).draw(0) for noise in (0.5, 3)]
    monkeypatch.setattr("alois.analyses.modules.run.paper_simulation", lambda seed: cohorts)
    result = alois.modules(planted.views, rank=1, experiments="noise", **QUICK)
    recovery = result.noise_study.pivot(index="method", columns="noise", values="recovery")
    assert len(recovery) == 5
    assert (recovery[0.5] > recovery[3]).all()
    assert len(result.figure("noise_study").axes) == 4 + 1


@pytest.mark.parametrize("shape", [(6, 2, 1), (7, 3, 5), (12, 40, 12)])
@pytest.mark.parametrize("preset", ["default", "paper"])
def test_the_smallest_studies_run(shape, preset):
    people, features, rank = shape
    views = Planting(people, {"a": features, "b": features}, 1).draw(0).views
    result = alois.modules(views, rank=rank, preset=preset, **QUICK)
    assert np.isfinite(result.scores.iloc[:, 1:].to_numpy()).all()
    assert result.modules["p"].dropna().between(0, 1).all()


def test_one_view_gets_modules_but_no_test(planted):
    result = alois.modules(planted.views["expr"], rank=3, **QUICK)
    assert result.modules["p"].isna().all()
    assert "there is one view" in result.findings[0]


@pytest.mark.parametrize("method", ["osjnmf-c", "jsnmnmf", "jnmf"])
def test_the_factorisations_give_signed_members_tests_and_scores_for_others(method, planted):
    result = alois.modules(planted.views, method=method, **QUICK)
    # Without orthogonality, little holds the rotation of the scores.
    assert planted.recovery(loadings(result, planted)) > (0.85 if method == "osjnmf-c" else 0.6)
    assert (result.modules["q"] < 0.05).sum() >= 2
    assert set(result.members["direction"]) == {"up", "down"}
    assert_frame_equal(alois.apply(result, view=planted.views).scores, result.scores)


def test_a_penalty_means_osjnmf_c_and_changes_its_members(planted, result):
    light, heavy = (alois.modules(planted.views, sparsity=x, rank=4, **QUICK) for x in (0, 0.1))
    assert (result.settings["method"], heavy.settings["method"]) == ("sparse-fa", "osjnmf-c")
    assert set(light.members["feature"]) != set(heavy.members["feature"])
    assert "OSJNMF" not in " ".join(outline_of(result).methods + outline_of(result).references)
    assert "OSJNMF-C" in " ".join(outline(heavy).methods)
    with pytest.raises(alois.InputError, match="sparse-fa has no --search"):
        alois.modules(planted.views, method="sparse-fa", search="quick")


def test_the_estimator_finds_the_modules_and_scores_rows_with_gaps(planted):
    table = pd.concat([planted.views["expr"], planted.views["mri"]], axis=1)
    model = alois.SparseFA(views=[240, 40], n_init=3).fit(table[:90])
    scores = model.transform(table[90:].mask(np.eye(30, 280) > 0))
    r = np.corrcoef(planted.activity[90:].T, scores.T)[:3, 3:]
    assert np.abs(r).max(axis=1).min() > 0.85
    error = (model.inverse_transform(scores) - table[90:]) / table.std()
    assert np.square(error).mean(axis=None) < 1
