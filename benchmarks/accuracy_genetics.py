"""Loci, ancestry and kinship: on a simulated imaging study, and on real people, yeast and mice."""

import runpy
import tempfile
from argparse import Namespace
from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import open_bed

import alois
from benchmarks.measure import Figure, Unavailable, real_data

SEEDS = range(501, 511)


def figures():
    yield from hapmap()
    yield from yeast()
    yield from mice()
    yield from imaging()


def findings(result, view):
    """The members in this view of the significant modules."""
    significant = result.modules.query("q < 0.05")["module"]
    return result.members[
        result.members["module"].isin(significant) & (result.members["view"] == view)
    ]


def imaging():
    designs = {"three views": ("mri", "expr"), "MRI and SNPs": ("mri",)}
    rows = [row for seed in SEEDS for row in imaging_runs(seed, designs.values())]
    for index, name in enumerate(designs):
        runs = pd.DataFrame(rows[index :: len(designs)])
        yield Figure(f"Imaging, {name}: true loci found", runs["true_loci"].mean() / 3, 0.9)
        yield Figure(f"Imaging, {name}: false loci", runs["false_loci"].sum(), at_most=1)
        yield Figure(
            f"Imaging, {name}: ancestry findings", runs["ancestry_findings"].sum(), at_most=0
        )
    null = [row for seed in SEEDS for row in imaging_runs(seed + 100, [("mri", "expr")], null=True)]
    claims = sum(row["false_loci"] > 0 for row in null)
    yield Figure(f"Imaging, no true SNP: cohorts of {len(null)} that claim one", claims, at_most=1)


def imaging_runs(seed, designs, null=False):
    if not (path := real_data().parent / "tools" / "imaging_genetics.py").exists():
        raise Unavailable("tools/imaging_genetics.py is not beside the folder of real data")
    tool = runpy.run_path(str(path))
    with tempfile.TemporaryDirectory() as scratch:
        cohort, out = Path(scratch, "cohort"), Path(scratch, "out")
        tool["make"](Namespace(cohort=cohort, seed=seed, people=800, snps=220_000, null=null))
        for names in designs:
            views = {name: cohort / f"{name}.csv" for name in names} | {"snp": cohort / "snp.bed"}
            alois.modules(views, output=out, no_report=True, overwrite=True)
            yield tool["score"](cohort, out)


def hapmap():
    """Two simulated views, whose features differ between each of the eleven populations."""
    folder, rng = real_data() / "hapmap3", np.random.default_rng(0)
    bed = open_bed(folder / "genotypes.bed")
    populations = pd.get_dummies(pd.read_csv(folder / "samples.csv", index_col=0)["population"])
    populations = populations.loc[bed.iid].astype(float)
    views = {
        name: (populations @ rng.normal(0, 0.5, (11, width))).add_prefix(name)
        + rng.standard_normal((len(populations), width))
        for name, width in {"mri": 80, "pet": 40}.items()
    }
    atrophy = rng.standard_normal(len(populations))
    counts = pd.DataFrame(bed.read(np.s_[:, 7000:7050]), columns=bed.sid[7000:7050])
    snp = (counts.mean() - 0.7).abs().idxmin()
    genotypes = {"snp": folder / "genotypes.bed"}
    for name, effect in ("no SNP", 0), ("planted", 0.5):
        score = atrophy + effect * counts[snp].fillna(1).to_numpy()
        mri = views["mri"] + np.outer(score, np.arange(80) < 15)
        result = alois.modules(genotypes | {"mri": mri})
        loci, inflation = findings(result, "snp")["feature"], result.inflation["inflation"]
        detail = f"inflation {inflation.min():.2f} to {inflation.max():.2f}"
        detail += "; it is the planted SNP's" * (snp in set(loci))
        yield Figure(
            f"hapmap3, {name}: findings", (result.modules["q"] < 0.05).sum(), detail=detail
        )
    claims = alois.modules(genotypes | views).modules.query("q < 0.05")
    detail = f"{len(claims)} are significant"
    yield Figure(
        "hapmap3, two such views: unflagged findings", (claims["flag"] == "").sum(), None, 0, detail
    )


def yeast():
    folder = real_data() / "yeast_cross"
    expression, genotypes, markers, hotspots = (
        pd.read_csv(folder / name, index_col=0)
        for name in ("expression.csv.gz", "genotypes.csv.gz", "markers.csv", "hotspots.csv")
    )
    for code in 1, 2:
        result = alois.modules({"genes": expression, "markers": code * genotypes})
        leads = findings(result, "markers").join(markers, on="feature")
        genes = findings(result, "genes")["module"].value_counts()
        leads = leads[leads["module"].isin(genes.index[genes > 1])]
        found = [
            ((leads["chr"] == spot.chr) & ((leads["pos"] - spot.pos).abs() <= 50_000)).any()
            for spot in hotspots.itertuples()
        ]
        missed = ", ".join(hotspots.index[~np.array(found)]) or "none"
        yield Figure(
            f"yeast_cross as 0 and {code}: hotspots of 9", sum(found), 8, None, f"missed: {missed}"
        )


def mice():
    folder = real_data() / "mice"
    result = alois.modules({"traits": folder / "traits.csv", "snp": folder / "genotypes.bed"})
    traits, leads = findings(result, "traits"), result.variants.query("role == 'lead'")
    for trait, chromosome in ("Biochem.ALP", "4"), ("Biochem.HDL", "1"):
        modules = traits["module"][traits["feature"] == trait]
        own = leads[leads["module"].isin(modules) & (leads["chromosome"] == chromosome)]
        yield Figure(
            f"mice: -log10 p of {trait}'s locus on {chromosome}", -np.log10(own["p"].min()), 7
        )
    most = findings(result, "snp")["module"].value_counts().max()
    yield Figure("mice: most SNPs in a finding", most, at_most=200)
