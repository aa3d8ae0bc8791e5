"""What interpretation finds in real tumours, and how often it finds something in noise."""

import numpy as np
import pandas as pd
from scipy.stats import hypergeom

import alois
from alois.core.ledger import Ledger
from alois.core.parallel.runner import Runner
from alois.core.result import ResultData
from alois.design.analysis_plan import make_plan
from alois.design.options import InferenceOptions
from alois.design.study_design import Design
from alois.interpret.associations import associate
from alois.interpret.enrichment import enrich
from alois.interpret.genes import GeneLists
from alois.interpret.network import describe_networks
from alois.io.annotations.gene_sets import read_gene_sets
from alois.io.annotations.genes import read_gene_map
from alois.io.annotations.network import read_network
from benchmarks.measure import Figure, false_rate, real_data

SHUFFLES, LISTS = 200, 400
GENE_SETS = ("GO_Biological_Process_2021.enrichr.gmt", "ReactomePathways.gmt")


def figures():
    data = real_data()
    sets = [data / "gene_sets" / name for name in GENE_SETS]
    network = data / "ppi/string_v12_no_textmining.tsv.gz"
    samples = data / "coread/COREAD_CMS13_subtypes.csv"
    views = {name: data / f"coread/COREAD_CMS13_{name}.csv" for name in ("gex", "muts", "cnv")}
    result = alois.modules(views=views, samples=samples, rank=10, gene_sets=sets, network=network)
    yield from _coread(result)
    yield from _hippocampus(data / "gse1297", sets, network)
    yield from _shuffled_covariates(result.scores, pd.read_csv(samples, index_col=0))
    yield from _random_lists(data / "gse1297/probe_to_gene.csv", sets, network)


def _coread(result):
    msi = result.associations.query("covariate == 'msi'").iloc[0]
    auc = f"{msi['module']}, AUC {(1 + abs(msi['effect'])) / 2:.2f}"
    yield Figure("coread: q of the best link to MSI", msi["q"], detail=auc)
    table = result.enrichment
    yield _enriched("coread: modules", table)
    counts = table[["overlap", "background", "set_size", "query_size"]].to_numpy() - [1, 0, 0, 0]
    distinct, which = np.unique(counts, axis=0, return_inverse=True)
    gap = np.abs(table["p"] / hypergeom.sf(*distinct.T)[which] - 1).max()
    name = "coread: largest relative gap to scipy.stats.hypergeom"
    yield Figure(name, gap, detail=f"{len(table):,} p-values")
    dense = result.network.query("q < 0.05")["module"].nunique()
    yield Figure("coread: modules with more STRING edges than chance, at q < 0.05", dense)


def _hippocampus(folder, sets, network):
    result = alois.signatures(
        folder / "expression_mas5.csv.gz",
        samples=folder / "samples.csv",
        method="ica",
        rank=10,
        gene_map=folder / "probe_to_gene.csv",
        gene_sets=sets,
        network=network,
    )
    yield _enriched("gse1297: of 10 components, those", result.enrichment)
    dense = result.network.query("q < 0.05")["module"].nunique()
    yield Figure("gse1297: those with more STRING edges than chance, at q < 0.05", dense)


def _enriched(what, table):
    count, best = _any(table, "module", "q_weighted").sum(), table.iloc[0]
    detail = f"smallest p: {best['gene_set']}, q = {best['q']:.2g}"
    return Figure(f"{what} with a gene set at q < 0.05", count, detail=detail)


def _shuffled_covariates(scores, samples):
    rng, tables = np.random.default_rng(0), []
    for seed in range(SHUFFLES):
        shuffled = samples.set_axis(rng.permutation(samples.index))
        options = InferenceOptions(survival="osMo,osStat")
        design = make_plan(Design(shuffled.reindex(scores["sample"])), options, Ledger())
        result = ResultData("modules", {"scores": scores, "cohort": pd.DataFrame()})
        associate(result, design, seed=seed)
        tables.append(result.tables["associations"].assign(run=seed))
    table = pd.concat(tables)
    yield false_rate("Shuffled covariates: tests with p < 0.05", table["p"] < 0.05)
    yield false_rate("Shuffled covariates: tests with p < 0.001", table["p"] < 0.001, 0.001)
    yield false_rate("Shuffled covariates: runs with any q < 0.05", _any(table, "run", "q"))


def _random_lists(gene_map, sets, network):
    probes, ledger = read_gene_map(gene_map, Ledger()), Ledger()
    sets, rng = read_gene_sets(sets, ledger)[0], np.random.default_rng(1)
    genes = pd.Series(probes.unique(), probes.unique())

    def draw(features):
        picks = [rng.choice(features.index, rng.integers(20, 400), False) for _ in range(LISTS)]
        rows = [(f"L{i}", "v", name) for i, names in enumerate(picks) for name in names]
        return GeneLists.of(
            "v", features, pd.DataFrame(rows, columns=["module", "view", "feature"])
        )

    table = enrich(lists := draw(genes), sets, 5, 500)
    yield false_rate("Random genes: tests with p < 0.05", table["p"] < 0.05)
    yield false_rate("Random genes: lists with any set at q < 0.05", _any(table, "module", "q"))
    table = enrich(draw(probes), sets, 5, 500)
    plain = f"{_any(table, 'module', 'q').mean():.3f} by the plain q"
    name = "Random probes: lists with any set that the report would name"
    yield false_rate(name, _any(table, "module", "q_weighted"), detail=plain)
    result = ResultData("modules")
    describe_networks(result, [lists], read_network(network, ledger, 0.4), Runner(), 0)
    yield false_rate("Random genes: networks with p < 0.05", result.tables["network"]["p"] < 0.05)


def _any(table, family, column):
    return table.groupby(family, observed=True)[column].min() < 0.05
