import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from alois.core.data.annotations import GeneSets
from alois.core.errors import InputError
from alois.interpret.enrichment import enrich
from alois.interpret.genes import GeneLists
from alois.stats.significance import hypergeometric_p


def lists_of(genes, **features):
    rows = [(module, "v", name) for module, names in features.items() for name in names]
    members = pd.DataFrame(rows, columns=["module", "view", "feature"])
    return GeneLists.of("v", pd.Series(genes, dtype=object), members)


@given(st.integers(1, 30_000), st.data())
def test_tails_equal_scipys(total, data):
    drawn = data.draw(st.integers(1, min(total, 3000)))
    sizes = np.array(data.draw(st.lists(st.integers(1, min(total, 900)), min_size=1, max_size=4)))
    possible = (st.integers(max(0, drawn + size - total), min(size, drawn)) for size in sizes)
    overlap = np.array([data.draw(counts) for counts in possible])
    expected = stats.hypergeom.sf(overlap - 1, total, sizes, drawn)
    np.testing.assert_allclose(
        hypergeometric_p(overlap, sizes, drawn, total), expected, 1e-8, 1e-290
    )


def test_table_equals_a_count_by_hand_and_corrects_over_sets_without_a_hit(study, result):
    table = result.tables["enrichment"].query("module == 'M2'").set_index(["direction", "gene_set"])
    measured = set(study.cohort.views["expr"].values.columns)
    members = result.tables["members"].query("module == 'M2' and view == 'expr'")
    sides = {side: set(rows["feature"]) for side, rows in members.groupby("direction")}
    sets = {name: set(genes) & measured for name, genes in study.options["gene_sets"][0].items()}
    p = {
        (side, name): stats.hypergeom.sf(len(genes & own) - 1, len(measured), len(genes), len(own))
        for side, own in sides.items()
        for name, genes in sets.items()
    }
    np.testing.assert_allclose(table.loc[list(p), "p"], list(p.values()), 1e-9)
    q = stats.false_discovery_control(list(p.values()))
    np.testing.assert_allclose(table.loc[list(p), "q"], q, 1e-9)
    side, name = table.index[0]
    assert name == "process 2"
    assert set(table["genes"].iloc[0].split(", ")) == sets[name] & sides[side]
    assert (table["overlap"] == 0).any()


def test_a_gene_counts_once_and_case_is_folded_for_matching_only():
    genes = {"p1": "Apoe", "p2": "Apoe", "p3": "Apoe", "p4": "App"}
    genes |= {f"q{i}": f"Other{i}" for i in range(30)}
    sets = GeneSets.of({"lipids": ["APOE", "APOE", "apoe", "APP", "UNMEASURED"]})
    row = enrich(lists_of(genes, M1=["p1", "p2", "p4", "no gene"]), sets, 1, 500).iloc[0]
    assert list(row[["overlap", "set_size", "query_size", "background"]]) == [2, 2, 2, 32]
    assert row["genes"] == "Apoe, App"


def test_random_snps_do_not_enrich_the_sets_of_long_genes():
    rng = np.random.default_rng(0)
    snps_in_gene = np.r_[np.full(60, 25), np.ones(940, dtype=int)]
    genes = pd.Series(np.repeat([f"G{i}" for i in range(1000)], snps_in_gene)).rename(str)
    drawn = {f"M{i}": rng.choice(genes.index, 80, replace=False) for i in range(100)}
    sets = GeneSets.of({"long": [f"G{i}" for i in range(60)]})
    table = enrich(lists_of(genes, **drawn), sets, 5, 500)
    assert (table["q"] < 0.05).all()
    assert (table["q_weighted"] < 0.05).mean() <= 0.05


def test_the_background_is_what_entered_the_model(study):
    loadings = study.result.tables["loadings"]
    members = study.result.tables["members"]
    kept = loadings[loadings["feature"].isin(members["feature"]) | (loadings.index % 2 == 0)]
    table = study.with_tables(loadings=kept).interpreted(network=None).tables["enrichment"]
    assert set(table["background"]) == {(kept["view"] == "expr").sum()}


def test_views_without_genes_are_skipped_with_a_note(result):
    assert set(result.tables["enrichment"]["view"]) == {"expr"}
    assert any("gene sets" in note and "'mri', 'snp'" in note for note in result.notes)


def test_members_are_written_as_a_gmt(result):
    lines = {line.split("\t")[0]: line for line in result.texts["members.gmt"].splitlines()}
    members = result.tables["members"].query("module == 'M3' and view == 'expr'")
    assert lines["M3_expr"].split("\t")[2:] == sorted(members["feature"])


@pytest.mark.parametrize("beside_a_good_file", [False, True])
def test_sets_of_other_names_are_refused_with_names_from_each_side(study, beside_a_good_file):
    entrez = [{"set": [str(number) for number in range(348, 400)]}]
    with pytest.raises(InputError, match=r"almost none.*'348'.*'GENE0'"):
        study.interpreted(gene_sets=study.options["gene_sets"] * beside_a_good_file + entrez)


def test_a_size_filter_that_leaves_nothing_is_refused(study):
    with pytest.raises(InputError, match="--min-set-size"):
        study.interpreted(min_set_size=400)
