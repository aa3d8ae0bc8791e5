import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import alois
from alois import InputError
from alois.analyses.signatures.groups import choose_groups
from alois.core.ledger import Ledger
from benchmarks.accuracy_signatures import misplaced, recovery


def scores_of(result):
    return result.scores.set_index("sample")


def best(result, method="ica"):
    return result.modules.query("method == @method").sort_values("p").iloc[0]


def relabelled(study, labels):
    return study.samples.assign(group=labels).reset_index()


def test_tables_begin_with_the_fixed_columns(fit):
    names = ["IC1", "IC2", "IC3", "NMF1", "NMF2", "NMF3"]
    assert list(fit.scores) == ["sample", *names]
    assert list(fit.loadings) == ["view", "feature", *names]
    assert list(fit.modules)[:4] == ["module", "p", "q", "stability"]
    assert list(fit.modules["module"]) == names
    assert list(fit.members)[:5] == ["module", "view", "feature", "direction", "loading"]
    assert list(fit.clusters)[:2] == ["sample", "cluster"]
    assert list(fit.clusters["cluster"]) == list(scores_of(fit)[names[3:]].idxmax(axis=1))


def test_the_disease_signature_is_found_with_its_genes(fit, study):
    top, truth = best(fit), study.loadings["signature1"]
    assert top["p"] < 0.01
    is_case = study.samples["group"] == "AD"
    assert top["auc"] == pytest.approx(roc_auc_score(is_case, scores_of(fit)[top["module"]]))
    members = fit.members.query("module == @top.module").set_index("feature")
    signs = np.where(members["direction"] == "up", 1, -1)
    assert (np.sign(truth[members.index]) == signs).mean() > 0.95
    assert len(members) > 0.7 * np.count_nonzero(truth)
    assert top["members_by_chance"] == pytest.approx(600 * 0.01242, rel=1e-3)


def test_gene_lists_give_the_change_in_the_cases(fit, study):
    logs, is_case = np.log2(study.values), study.samples["group"] == "AD"
    change = logs[is_case].mean() - logs[~is_case].mean()
    change = (change - change.median())[fit.genes["feature"]].to_numpy()
    np.testing.assert_allclose(fit.genes["log2_change"], change, atol=0.06)
    assert list(fit.genes["direction"]) == list(
        np.where(fit.genes["log2_change"] > 0, "up", "down")
    )
    assert list(fit.genes["gene"]) == list(study.gene_map[fit.genes["feature"]])
    lists, found_by = fit.summary["genes"], fit.genes["found_by"].value_counts()
    assert lists["shared"] == found_by["both"] > 3 * lists["expected"]
    assert lists["union"] == len(fit.genes) == lists["ica"] + lists["nsnmf"] - lists["shared"]
    listed = fit.genes.merge(
        fit.members[fit.members["module"].isin(lists["modules"])], on="feature"
    )
    assert (listed["direction_x"] == listed["direction_y"]).mean() > 0.9


def test_a_gene_with_two_probes_is_listed_once(run, study):
    twice = pd.concat([study.values, (1.5 * study.values).add_suffix("b")], axis=1)
    genes = pd.concat([study.gene_map, study.gene_map.add_suffix("b")])
    listed = run(data=twice, gene_map=genes.reset_index(), method="ica").genes
    assert listed["gene"].is_unique
    assert len(listed) > 20


def test_the_search_over_both_methods_is_paid_for(run, study):
    weak = relabelled(study, np.where(study.samples["sex"] == "F", "AD", "Control"))
    alone, both = run(samples=weak, method="ica").modules, run(samples=weak).modules.iloc[:3]
    np.testing.assert_array_equal(alone["p_alone"], both["p_alone"])
    assert (both["p"] >= alone["p"]).all()
    assert both["p"].min() > alone["p"].min() > alone["p_alone"].min()


def test_the_groups_shape_nothing_but_the_sign(run, fit):
    blind = run(group=None)
    np.testing.assert_allclose(scores_of(blind).abs(), scores_of(fit).abs())
    assert blind.modules[["p", "q"]].isna().all(axis=None)
    assert "genes" not in blind.tables
    assert "group" in set(blind.associations["covariate"])


def test_reversing_the_contrast_reverses_every_direction(run, fit):
    turned = run(contrast=("control", "AD"))
    both = fit.members.merge(turned.members, on=["module", "feature"])
    assert len(both) == len(fit.members)
    assert (both["direction_x"] != both["direction_y"]).all()


def test_three_groups_are_tested_together(run, study):
    stage = pd.qcut(study.scores["signature1"], 3, ["early", "middle", "late"]).astype(str)
    result = run(samples=relabelled(study, stage))
    assert best(result)["p"] < 0.01
    assert best(result)["group"] in ("early", "late")
    assert len(result.scores) == 24
    pooled = run(samples=relabelled(study, stage), contrast="late,middle:early", method="ica")
    assert pooled.summary["groups"]["sizes"] == [["early", 8], ["late,middle", 16]]


def test_a_contrast_keeps_only_its_groups(run, study):
    labels = np.resize(["a:1", "b", "c"], 24)
    result = run(samples=relabelled(study, labels), contrast="a:1:c", method="ica")
    assert list(result.scores["sample"]) == list(study.samples.index[labels != "b"])
    assert (result.dropped["kind"] == "person").sum() == 8


@pytest.mark.parametrize(
    ("case", "control"), [(1, 0), ("AD", "Control"), ("yes", "no"), ("Dementia", "No dementia")]
)
def test_controls_are_recognised_without_a_contrast(run, study, case, control):
    labels = [case if group == "AD" else control for group in study.samples["group"]]
    result = run(samples=relabelled(study, labels), method="ica")
    assert result.summary["groups"]["case"] == str(case)


def test_samples_without_a_group_are_fitted_but_not_tested(run, study):
    result = run(samples=relabelled(study, study.samples["group"].iloc[4:]), method="ica")
    assert (len(result.scores), len(result.groups)) == (24, 20)


def test_order_and_threads_change_no_table(run, fit, study):
    turned = study.values.sample(frac=1, random_state=0).T.sample(frac=1, random_state=1)
    again = run(data=turned, samples=study.samples.iloc[::-1].reset_index(), jobs=2)
    for name, table in fit.tables.items():
        pd.testing.assert_frame_equal(again[name], table, check_exact=True, obj=name)


def test_the_paper_preset_fits_one_component_a_sample(run, study):
    result = run(data=study.values.iloc[:10], preset="paper", rank=None, restarts=2)
    assert result.modules["method"].value_counts().to_dict() == {"ica": 10, "nsnmf": 2}
    assert result.summary["nsnmf"]["iterations"] == 2000


def test_ranks_are_chosen_when_none_is_given(run, study):
    result = run(rank=None, restarts=12, nmf_rank=2)
    assert result.modules["method"].value_counts().to_dict() == {"ica": 3, "nsnmf": 2}
    assert recovery(study.scores, scores_of(result).filter(like="IC")) > 0.97


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"group": "dx"}, "no column 'dx'.*'age', 'group', 'mmse', 'sex'|'group', 'age', 'sex'"),
        ({"samples": None}, "--samples"),
        ({"contrast": "Severe:Control"}, r"'AD' \(12\), 'Control' \(12\)"),
        ({"contrast": "AD:AD"}, "two different groups"),
        ({"contrast": "AD"}, "CASE:CONTROL"),
        ({"contrast": "AD:Control", "group": None}, "needs --group"),
        ({"group": "age"}, "2 to 20 groups.*associations"),
        ({"rank": 24}, "23 at most"),
        ({"nmf_rank": 30}, "--nmf-rank 30"),
    ],
)
def test_bad_settings_are_refused_with_what_is_there(run, changes, message):
    with pytest.raises(InputError, match=message):
        run(**changes)


def test_too_few_samples_are_refused(run, study):
    with pytest.raises(InputError, match=r"at least 3 samples.*'Control' \(22\), 'AD' \(2\)"):
        run(samples=relabelled(study, ["AD"] * 2 + ["Control"] * 22), contrast="AD:Control")
    with pytest.raises(InputError, match=r"at least 4 samples.* has 3 "):
        run(data=study.values.iloc[:3], group=None)


@pytest.mark.parametrize("rank", [2, 3])
def test_the_leukaemias_are_clustered(data, rank):
    labels = data / "golub" / "labels.csv"
    given = {"samples": labels, "method": "nsnmf", "rank": rank, "restarts": 6}
    clusters = alois.signatures(data / "golub" / "expression.csv.gz", **given).clusters
    truth = pd.read_csv(labels, index_col=0)["label"][clusters["sample"]]
    assert misplaced(clusters["cluster"], truth.str[:3] if rank == 2 else truth) <= 2


def test_the_alzheimers_arrays_from_the_command_line(data, command, tmp_path, monkeypatch):
    monkeypatch.chdir(data / "gse1297")
    given = "expression_mas5.csv.gz --samples samples.csv --group group --contrast Severe:Control"
    quick = "--method ica --restarts 20 --no-report"
    status, printed = command("signatures", *given.split(), *quick.split(), "-o", tmp_path / "out")
    assert status == 0, printed
    result = alois.load(tmp_path / "out")
    assert result.modules["auc"].max() >= 0.85
    assert result.summary["groups"]["rounds"] == 11_440
    assert not result.loadings["feature"].str.startswith("AFFX").any()


@pytest.mark.parametrize("controls", ["healthy control", "cognitively normal", "CN"])
def test_controls_are_never_taken_for_the_cases(controls):
    samples = pd.DataFrame({"dx": ["AD dementia", controls] * 4})
    assert choose_groups(samples, "dx", None, Ledger()).case == "AD dementia"
