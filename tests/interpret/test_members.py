"""Overlap, pairs and networks: what is said of the members themselves."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from alois.core.data.views import Cohort, View
from alois.core.ledger import Ledger
from alois.core.parallel.runner import Runner
from alois.core.result import ResultData
from alois.interpret.genes import GeneLists
from alois.interpret.network import describe_networks
from alois.interpret.overlap import describe_overlap
from alois.interpret.pairs import strongest_pairs
from alois.io.annotations.network import read_network


def test_escape_rates_overlap_and_disentangledness_by_hand():
    loadings = {"A": [3, 1, 1, 0], "B": [-1, 1, 0, 0], "C": [0, 0, 1, 0]}
    held = [("A", "f"), ("A", "g"), ("A", "h"), ("B", "g"), ("C", "h")]
    tables = {
        "modules": pd.DataFrame({"module": list("ABC"), "q": [0.01, 0.01, 0.5]}),
        "loadings": pd.DataFrame({"view": "v", "feature": list("fghi"), **loadings}),
        "members": pd.DataFrame(held, columns=["module", "feature"]).assign(
            view="v", direction="up"
        ),
    }
    describe_overlap(ResultData("modules", tables))
    # C is not significant, so A's member h still escapes.
    assert list(tables["modules"]["escape_rate"]) == [2 / 3, 0, 0]
    assert list(tables["disentangledness"]["share"]) == [0.75, 0.5, 0.5]
    assert tables["overlap"].to_numpy().tolist() == [
        ["A", "B", 1, 0.75, 1 / 3],
        ["A", "C", 1, 0.75, 1 / 3],
    ]


def cohort_of(a, b):
    views = {n: View.of(pd.DataFrame(x).add_prefix(n)) for n, x in (("a", a), ("b", b))}
    return Cohort(views, pd.DataFrame(index=range(len(a))))


def pairs_of(cohort, measured=None, spent=0):
    rows = [("M", n, f, 1.0) for n, view in cohort.views.items() for f in view.values]
    members = pd.DataFrame(rows, columns=["module", "view", "feature", "loading"])
    return strongest_pairs(members, cohort, measured or cohort, spent)[0]


def test_a_pair_is_found_among_the_people_who_have_both():
    rng = np.random.default_rng(0)
    a, b = rng.binomial(2, 0.3, (120, 30)).astype(float), rng.normal(size=(120, 40))
    b[:, 7] -= 2 * a[:, 3]
    a[:20], b[100:, 7], b[:, 0] = np.nan, np.nan, np.nan
    top = pairs_of(cohort_of(a, b)).iloc[0]
    normal = stats.norm.ppf(stats.rankdata(b[:100, 7]) / 101)
    expected = stats.pearsonr(a[20:100, 3], normal[20:])
    assert list(top[["feature_a", "feature_b", "n"]]) == ["a3", "b7", 80]
    np.testing.assert_allclose(list(top[["r", "p"]]), expected, 1e-6)
    assert top["p_corrected"] == pytest.approx(1200 * expected.pvalue)


@pytest.mark.parametrize("kind", ["rare", "heavy-tailed", "rare and adjusted"])
def test_the_best_of_all_pairs_is_not_significant_by_chance(kind):
    rng, found = np.random.default_rng(1), 0
    for _ in range(20):
        shape = (2, 80, 100)
        values = rng.lognormal(0, 2, shape) if kind == "heavy-tailed" else rng.random(shape) < 0.03
        design = np.column_stack([np.ones(80), rng.normal(size=80)])
        adjusted = values - design @ np.linalg.pinv(design) @ values
        fitted = cohort_of(*(adjusted if "adjusted" in kind else values))
        found += (
            pairs_of(fitted, cohort_of(*values), "adjusted" in kind)["p_corrected"].min() < 0.05
        )
    assert found <= 2


def networks(edges, size, **lists):
    names = pd.Index([f"G{i:03d}" for i in range(size)])
    network = read_network(pd.DataFrame(names.to_numpy()[edges]), Ledger(), 0.4)
    result = ResultData("modules")
    members = {k: np.sort(v) for k, v in lists.items()}
    view = GeneLists("v", names, np.ones(size), np.zeros(size, int), members, {})
    describe_networks(result, [view], network, Runner(), 0)
    return result.tables


def test_a_clique_is_a_cluster_and_a_star_has_a_hub():
    rng = np.random.default_rng(2)
    clique = [(a, b) for a in range(6) for b in range(6)]
    star = [(10, leaf) for leaf in range(11, 19)]
    edges = np.vstack([clique, star, rng.integers(20, 300, (700, 2))])
    tables = networks(edges, 300, M=np.arange(20))
    test, genes = tables["network"].iloc[0], tables["network_genes"].set_index("gene")
    assert (test["edges"], test["p"]) == (15 + 8, 1 / 2001)
    assert list(genes.index[genes["cluster"] > 0]) == [f"G00{i}" for i in range(6)]
    assert list(genes.iloc[0][["degree", "hub"]]) == [8, True]
    assert len(tables["network_edges"]) == 23


def test_lists_of_well_connected_genes_are_no_surprise():
    rng = np.random.default_rng(3)
    weight = rng.pareto(2, 500) + 1
    weight /= weight.sum()
    edges = rng.choice(500, (4000, 2), p=weight)
    lists = {f"M{i}": rng.choice(500, 40, replace=False, p=weight) for i in range(60)}
    table = networks(edges, 500, **lists)["network"]
    assert table["edges"].mean() > 2 * 4000 * (40 / 500) ** 2
    assert table["edges"].mean() == pytest.approx(table["expected"].mean(), rel=0.08)
    assert (table["p"] < 0.05).sum() <= 7


def test_tables_do_not_depend_on_threads(study, result):
    for name, table in study.interpreted(jobs=2).tables.items():
        pd.testing.assert_frame_equal(table, result.tables[name], check_exact=True)


def test_a_subset_cohort_gives_the_pairs_and_covariates(study):
    people = study.cohort.people[:70]
    views = {name: View.of(view.values.loc[people]) for name, view in study.cohort.views.items()}
    fitted = Cohort(views, study.cohort.samples.loc[people])
    subset = study.with_tables(scores=study.result.tables["scores"].head(70))
    tables = subset.interpreted(fitted=fitted, network=None).tables
    assert {*tables["pairs"]["n"], *tables["associations"]["n"], *tables["kept"]["people"]} == {70}
