"""Cell types, names, genetic risk, pooling, and transfer to another platform."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from bed_reader import open_bed, to_bed
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from statsmodels.stats.meta_analysis import combine_effects

import alois
from alois.analyses.modules.demo import write_cortex_demo
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.interpret.enrichment import cell_types
from alois.interpret.genes import GeneLists
from alois.interpret.genetic_risk import risk_table
from alois.interpret.naming import module_names
from alois.io.annotations.built_in import brain_cell_types, human_genes, symbols_of
from alois.io.annotations.gene_scores import read_gene_scores
from alois.stats.meta_analysis import pool

QUICK = {"restarts": 2, "permutations": 999}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cortex")
    alois.modules(**write_cortex_demo(folder, 1), **QUICK, output=folder / "fit")
    return folder


@pytest.fixture(scope="module")
def fit(folder):
    return alois.load(folder / "fit")


def module_of(result, name):
    return result.modules.loc[result.modules["name"].str.startswith(name), "module"].item()


def applied(folder, change=lambda genes: genes, **options):
    genes = change(pd.read_csv(folder / "new_genes.csv", index_col=0))
    options.setdefault("samples", folder / "new_samples.csv")
    return alois.apply(folder / "fit", views={"genes": genes}, **options)


def test_each_cell_type_names_one_module_with_the_direction_of_its_markers(fit):
    for cells in "Microglia", "Neurons", "Astrocytes", "Oligodendrocytes":
        module = module_of(fit, cells)
        direction = fit.members.query("module == @module and hub")["direction"].unique().item()
        assert fit.modules.set_index("module")["name"][module] == f"{cells} {direction}"
    assert {"summary", "meta_analysis", "M1_hubs"} <= set(fit.figures)


def test_a_set_that_is_enriched_both_ways_names_a_module_by_its_clearer_side():
    members = pd.DataFrame({"module": ["M1"], "view": "v", "feature": "g", "loading": 1.0})
    rows = {"direction": ["up", "down"], "p": [1e-12, 1e-9], "fold": [9, 12], "overlap": 10}
    sets = pd.DataFrame(rows).assign(module="M1", gene_set="Synapse", source="", q=1e-8)
    assert module_names(pd.Series(["M1"]), members, sets.assign(q_weighted=1e-8)) == ["Synapse up"]


def test_only_the_microglial_module_carries_risk(fit):
    assert list(fit.genetic_risk.query("q < 0.05")["module"]) == [module_of(fit, "Microglia")]


def test_each_sites_model_is_statsmodels(fit, folder):
    module = module_of(fit, "Microglia")
    people = pd.read_csv(folder / "samples.csv", index_col=0).join(fit.scores.set_index("sample"))
    people["ill"] = (people["diagnosis"] == "AD") * 1
    people["score"] = people[module] / people[module].std()
    for row in fit.cohort_effects.query("module == @module").itertuples():
        theirs = smf.logit("ill ~ score + age + sex", people[people["site"] == row.cohort]).fit()
        assert row.coefficient / row.se == pytest.approx(theirs.tvalues["score"], abs=0.25)
    assert fit.meta_analysis.query("q < 0.05")["module"].isin([module]).any()


def test_sites_too_small_for_their_own_estimates_are_not_pooled(folder):
    samples = pd.read_csv(folder / "samples.csv")
    samples["site"] = [f"S{max(n // 6, 8) if n >= 24 else 0}" for n in range(len(samples))]
    result = alois.modules({"genes": folder / "genes.csv"}, samples=samples, **QUICK)
    assert (result.models["q"] < 0.05).any() and "meta_analysis" not in result.tables


def test_a_link_that_is_reversed_in_one_cohort_is_said_to_differ(folder):
    samples = pd.read_csv(folder / "samples.csv")
    is_ill = (samples["diagnosis"] == "AD") ^ (samples["site"] == samples["site"].min())
    samples["diagnosis"] = np.where(is_ill, "AD", "control")
    result = alois.modules({"genes": folder / "genes.csv"}, samples=samples, **QUICK)
    assert "The cohorts disagree on AD" in " ".join(result.findings)


def test_a_table_of_significant_genes_alone_is_a_list():
    hits = pd.DataFrame({"gene": ["APOE", "BIN1", "TREM2", "CLU"], "p": [1e-90, 1e-20, 1e-9, 1e-7]})
    one, other = (read_gene_scores(table, Ledger()) for table in (hits, hits[["gene"]]))
    assert one.equals(other) and one["score"].sum() == 4


@given(st.integers(2, 12), st.integers(0, 10**6))
def test_pooling_maximises_the_restricted_likelihood(count, seed):
    rng = np.random.default_rng(seed)
    errors = rng.uniform(0.05, 1, count)
    estimates = rng.normal(0, np.hypot(errors, rng.choice([0, 0.5, 3])))

    def deviance(tau2):  # of the contrasts with the first study
        contrasts = np.eye(count)[1:] - np.eye(count)[0]
        covariance, left = contrasts * (errors**2 + tau2) @ contrasts.T, contrasts @ estimates
        return np.linalg.slogdet(covariance)[1] + left @ np.linalg.solve(covariance, left)

    ours = pool(estimates, errors)
    assert deviance(ours.tau2) <= minimize_scalar(deviance, bounds=(0, 200)).fun + 1e-6
    theirs = combine_effects(estimates, errors**2 + ours.tau2)
    assert (ours.value, ours.error) == pytest.approx((theirs.mean_effect_fe, theirs.sd_eff_w_fe))


def test_modules_are_preserved_on_another_scale_and_pooled_with_the_fit(fit, folder):
    second = applied(folder, output=folder / "second")
    cells = [module_of(fit, name) for name in ("Microglia", "Neurons")]
    assert (second.replication.set_index("module")["z_summary"][cells] > 10).all()
    assert "scaled as in the fit" not in (folder / "second/report.html").read_text("utf-8")
    assert any("standardised within" in note for note in second.notes)
    assert set(second.meta_analysis["cohorts"]) == {2} and set(second.meta_analysis["n"]) == {300}
    applied(folder, lambda genes: genes[:45], output=folder / "half")
    third = applied(folder, lambda genes: genes[45:], pool={"half": folder / "half"})
    assert set(third.cohort_effects["cohort"]) == {"fit", "half", "new cohort"}
    with pytest.raises(InputError, match="share people"):
        applied(folder, lambda genes: genes[35:], pool={"half": folder / "half"})


@pytest.mark.parametrize(
    ("column", "levels", "reference", "link"),
    [
        ("diagnosis", ("AD", "control"), {"diagnosis": "AD"}, "holds"),
        ("dx", ("case", "HC"), {}, "holds"),
        ("diagnosis", ("MCI", "control"), {}, ""),
        ("smoker", ("yes", "no"), {}, ""),
    ],
)
def test_only_the_same_contrast_is_compared_with_the_fits(
    fit, folder, column, levels, reference, link
):
    samples = pd.read_csv(folder / "new_samples.csv")
    samples[column] = np.where(samples.pop("diagnosis") == "AD", *levels)
    second = applied(folder, samples=samples, outcome=column, reference=reference)
    assert second.replication.set_index("module")["link"][module_of(fit, "Microglia")] == link
    assert ("meta_analysis" in second.tables) == bool(link)


def test_no_module_is_preserved_among_shuffled_genes(folder):
    def shuffle(genes):
        return genes.set_axis(np.random.default_rng(0).permutation(genes.columns), axis=1)

    table = applied(folder, shuffle).replication
    assert not (table["z_summary"] > 2.5).any() and "replicated" not in set(table["verdict"])


def test_another_platforms_ids_are_matched_by_gene(folder):
    def as_ensembl(genes):
        ids = human_genes()["ensembl"].dropna().str.split().str[0]
        return genes.loc[:, genes.columns.isin(ids.index)].rename(columns=ids)

    by_id, by_name = (applied(folder, *change).scores for change in ([as_ensembl], []))
    assert by_id["M1"].corr(by_name["M1"]) > 0.99


def test_accessions_become_symbols_and_symbols_stay():
    groups = pd.Series(["P63104", "sp|P10636-2|TAU_HUMAN", "Q9ZZZ9;P02649", "ENSG00000130203.9"])
    assert list(symbols_of(groups)) == ["YWHAZ", "MAPT", "APOE", "APOE"]
    assert symbols_of(pd.Series(["APOE", "P2RY12", "B3GAT1", "C1QC"])).empty


def drawn(weights, expression, lists=100):
    rng, genes = np.random.default_rng(0), weights.index.to_series()
    members = pd.DataFrame(
        (f"M{number}", "v", gene)
        for number in range(lists)
        for gene in rng.choice(genes, 150, False, weights / weights.sum())
    ).set_axis(["module", "view", "feature"], axis=1)
    return GeneLists.of("v", genes, members, expression)


def test_well_expressed_genes_are_no_cell_type():
    genes, markers = human_genes().index[::3], brain_cell_types()
    noise = np.random.default_rng(1).standard_normal(len(genes))
    expression = pd.Series(noise + 1.5 * genes.isin(markers.genes), genes)
    table = cell_types([drawn(expression.rank() ** 3, expression)], markers).groupby("module")
    assert (table["p"].min() < 0.005).mean() > 0.5
    assert (table["q"].min() < 0.05).mean() <= 0.05


def test_long_genes_and_one_locus_are_no_genetic_risk():
    known = human_genes().dropna(subset="length_kb")[::3]
    z = np.random.default_rng(2).standard_normal(len(known)) + known["length_kb"].rank(pct=True)
    scores = read_gene_scores(z.rename("ZSTAT").reset_index(), Ledger())
    table = risk_table([drawn(known["length_kb"].rank(), None)], scores, 0)
    assert (table["p"] < 0.05).mean() <= 0.1
    cluster = human_genes().index[human_genes().index.str.startswith("MS4A")]
    genes = known.index.union(cluster).to_series()
    members = pd.DataFrame({"module": "M1", "view": "v", "feature": [*cluster, *known.index[:30]]})
    listed = read_gene_scores(pd.DataFrame({"gene": [*cluster, *known.index[40::40]]}), Ledger())
    assert risk_table([GeneLists.of("v", genes, members)], listed, 0)["p"].item() > 0.05


def test_magmas_output_is_read_by_entrez_id(tmp_path):
    (path := tmp_path / "ad.genes.out").write_text(
        "GENE   CHR      START       STOP  NSNPS  NPARAM      N    ZSTAT          P\n"
        "348     19   45409039   45412650     12       4  54162   7.9000  1.4e-15\n"
        "54209    6   41126244   41130924      9       3  54162   3.1000  0.00097\n"
        "1        19   58858172   58864865     11       4  54162   0.2500  0.4013\n"
    )
    assert read_gene_scores(path, Ledger())["score"].to_dict() == pytest.approx(
        {"APOE": 6, "TREM2": 3.1, "A1BG": 0.25}, abs=0.01
    )
    with pytest.raises(InputError, match="no column 'p' or 'z'"):
        read_gene_scores(pd.DataFrame({"gene": ["APOE", "CLU"], "FDR": [0.01, 0.9]}), Ledger())


@pytest.mark.parametrize("form", ["plain", "swapped", "by place", "odds ratios", "declared"])
def test_a_polygenic_score_is_the_weighted_count_with_gaps_at_the_mean(folder, tmp_path, form):
    weights = pd.read_csv(folder / "weights.csv")
    with open_bed(folder / "snps.bed") as bed:
        counts, described = pd.DataFrame(bed.read(dtype=float), bed.iid), bed.properties
    counts.iloc[::5, ::7] = np.nan
    to_bed(tmp_path / "snps.bed", counts.to_numpy(copy=True), properties=described)
    counts, beta = counts.fillna(counts.mean()), weights["effect_weight"].copy()
    if form == "swapped":
        weights.loc[::2, ["effect_allele", "other_allele"]] = "A", "G"
        counts.iloc[:, ::2] = 2 - counts.iloc[:, ::2]
    elif form == "by place":
        place = {"chr_name": "chr1", "chr_position": described["bp_position"]}
        weights = weights.drop(columns="rsID").assign(**place)
    elif form == "odds ratios":
        weights = weights.drop(columns="effect_weight").assign(OR=np.exp(beta))
    elif form == "declared":
        weights["effect_weight"] = np.exp(beta)
    (tmp_path / "PGS.txt").write_text(
        "#pgs_id=PGS0\n#weight_type=OR\n" + weights.to_csv(sep="\t", index=False)
    )
    result = alois.apply(
        folder / "fit",
        views={"genes": folder / "genes.csv", "snps": tmp_path / "snps.bed"},
        polygenic_scores={"PRS": tmp_path / "PGS.txt"},
    )
    scores = result.polygenic_scores.set_index("sample")["PRS"]
    np.testing.assert_allclose(scores[counts.index], counts @ beta, atol=1e-5)
