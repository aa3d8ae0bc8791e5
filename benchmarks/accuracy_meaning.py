"""Cell types, preservation, pooling and genetic risk on real data, beside metafor and PLINK 2."""

import io
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import alois
from alois.core.ledger import Ledger
from alois.interpret.enrichment import cell_types
from alois.interpret.genes import GeneLists
from alois.interpret.genetic_risk import risk_table
from alois.io.annotations.built_in import brain_cell_types, human_genes
from alois.io.annotations.gene_scores import read_gene_scores
from benchmarks.measure import Figure, Unavailable, false_rate, real_data

CELLS = ("Astrocytes", "Microglia", "Oligodendrocytes", "Neurons", "Endothelial")
METAFOR = """d <- read.csv(file("stdin")); for (g in split(d, d$module)) {
f <- metafor::rma(g$coefficient, sei = g$se, control = list(threshold = 1e-9, stepadj = 0.5))
cat(g$module[1], f$b, f$ci.lb, f$ci.ub, f$I2 / 100, "\\n") }"""


def figures():
    if not (shutil.which("Rscript") and shutil.which("plink2")):
        raise Unavailable("needs R with metafor, and plink2")
    data = real_data()
    ageing, allen = data / "brain_ageing", data / "allen_expression"
    ba11 = alois.modules(
        {"genes": ageing / "ba11/genes.csv.gz"}, samples=ageing / "ba11/samples.csv"
    )
    regions = {name: allen / f"{name}.csv" for name in ("FWM", "HIP", "PCx", "TCx")}
    for name, result in (
        ("ba11", ba11),
        ("allen_expression", alois.modules(regions, samples=allen / "samples.csv")),
    ):
        named = sum(result.modules["name"].str.contains(cells).any() for cells in CELLS)
        yield Figure(f"{name}: cell types that name a module", named, "of 5")
    yield from _preservation(ba11, pd.read_csv(ageing / "kang/genes.csv.gz", index_col=0))
    yield from _random_genes(ba11, pd.read_csv(ageing / "ba11/genes.csv.gz", index_col=0), data)
    yield from _pooling(data / "csf_proteomics")
    with tempfile.TemporaryDirectory() as folder:
        yield _polygenic(data / "alzheimer_risk", Path(folder))


def _preservation(fit, genes):
    module = fit.associations.query("covariate == 'age'").nsmallest(1, "p")["module"].item()
    table = alois.apply(fit, views={"genes": genes}).replication.set_index("module")
    yield Figure("Zsummary of ba11's ageing module in kang", table["z_summary"][module])
    orders = (np.random.default_rng(seed).permutation(genes.columns) for seed in range(10))
    table = pd.concat(
        alois.apply(fit, views={"genes": genes.set_axis(order, axis=1)}).replication
        for order in orders
    ).dropna(subset="z_summary")
    yield Figure(
        "The same with shuffled genes, largest of 10",
        table.query("module == @module").z_summary.max(),
    )
    yield false_rate("Shuffled genes: modules with Zsummary over 2", table["z_summary"] > 2)


def _random_genes(fit, values, data):
    """Each real module's members, swapped for genes of like expression and length."""
    level = values[fit.loadings["feature"]].mean()
    length = human_genes()["length_kb"].reindex(level.index).fillna(0).rank(method="first")
    strata = pd.qcut(level, 20, labels=False) * 10 + pd.qcut(length, 10, labels=False)
    rng, draws = np.random.default_rng(7), []
    for draw in range(20):
        other = level.index.to_series().groupby(strata).transform(rng.permutation)
        members = fit.members
        draws.append(
            members.assign(
                module=members["module"] + f".{draw}", feature=members["feature"].map(other)
            )
        )
    lists = [GeneLists.of("genes", level.index.to_series(), pd.concat(draws), level)]
    best = cell_types(lists, brain_cell_types()).groupby("module", observed=True)["q"].min()
    yield false_rate("Matched random genes: lists with a cell type", best < 0.05)
    scores = read_gene_scores(data / "alzheimer_risk/ad_gwas_genes.gmt", Ledger())
    yield false_rate(
        "Matched random genes: risk at p < 0.05", risk_table(lists, scores, 0).p < 0.05
    )


def _pooling(folder):
    views = {"csf": folder / "proteins.csv.gz"}
    result = alois.modules(views, samples=folder / "samples.csv", outcome="diagnosis")
    best, ours = result.meta_analysis.iloc[0], result.meta_analysis.set_index("module")
    detail = f"95% CI {best.low:.3g} to {best.high:.3g}; I² {best.i2:.0%}; {best.cohorts} cohorts"
    yield Figure("CSF: pooled odds ratio of the Alzheimer's module", best.effect, detail)
    printed = subprocess.check_output(
        ["Rscript", "-e", METAFOR], input=result.cohort_effects.to_csv(), text=True
    )
    theirs = pd.read_csv(io.StringIO(printed), sep=r"\s+", header=None, index_col=0)
    ours = np.c_[np.log(ours[["effect", "low", "high"]]), ours["i2"]], ours.index
    gap = np.abs(ours[0] - theirs.loc[ours[1]].to_numpy()).max()
    yield Figure("Largest gap to metafor in a log odds ratio, its limits or I²", gap)


def _polygenic(source, folder):
    """Half of the weights name the other allele, and 2% of the calls are missing."""
    rng = np.random.default_rng(3)
    for ending in "bim", "fam":
        shutil.copy(source / f"kg3202_ad_snps.{ending}", folder / f"snps.{ending}")
    calls = np.fromfile(source / "kg3202_ad_snps.bed", np.uint8)
    calls[3:][rng.random(len(calls) - 3) < 0.02] = 0b01010101
    calls.tofile(folder / "snps.bed")
    table = pd.read_csv(source / "ad_score_hg38.csv")
    alleles, swapped = ["EFFECT_ALLELE", "OTHER_ALLELE"], table.index[::2]
    table.loc[swapped, alleles] = table.loc[swapped, alleles[::-1]].to_numpy()
    table.loc[swapped, "OR"] **= -1
    bim = pd.read_csv(folder / "snps.bim", sep="\t", names=["CHROM", "ID", "CM", "POS", "A", "B"])
    table = table.merge(bim).assign(BETA=lambda rows: np.log(rows["OR"]))[["ID", *alleles, "BETA"]]
    table.to_csv(folder / "weights.tsv", sep="\t", index=False)
    command = "plink2 --bfile snps --nonfounders --score weights.tsv 1 2 4 header cols=scoresums"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    theirs = pd.read_csv(folder / "plink2.sscore", sep="\t", index_col=0)["SCORE1_SUM"]
    noise = pd.DataFrame(rng.standard_normal((len(theirs), 20)), theirs.index).add_prefix("x")
    result = alois.modules(
        {"snps": folder / "snps.bed", "noise": noise},
        polygenic_scores={"AD": folder / "weights.tsv"},
    )
    ours = result.polygenic_scores.set_index("sample")["AD"]
    gap = (ours - theirs).abs().max()
    return Figure("Largest gap to PLINK 2's --score", gap, f"{len(ours):,} people")
