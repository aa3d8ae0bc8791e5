"""The scan beside PLINK 2's --glm, and a whole study with millions of imputed SNPs."""

import os
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from alois.core.data.genotypes import SnpSource
from alois.core.parallel.threads import thread_map
from alois.genetics.scan import Scan
from alois.io.genotypes.plink import read_bed
from benchmarks.measure import Figure, Unavailable, run_command, seconds, speedup

PEOPLE = pd.Index([f"per{number}" for number in range(800)], name="#IID")


def figures():
    if not shutil.which("plink2"):
        raise Unavailable("plink2 is not installed")
    with tempfile.TemporaryDirectory() as folder:
        yield beside_plink(Path(folder))
        yield from imputed(Path(folder))


def plink(folder, *arguments):
    subprocess.run(["plink2", *map(str, arguments)], cwd=folder, check=True, capture_output=True)


def beside_plink(folder):
    plink(folder, "--dummy", len(PEOPLE), 220_000, "acgt", "--seed", 1, "--make-bed", "--out", "a")
    rng, threads = np.random.default_rng(0), len(os.sched_getaffinity(0))
    traits, covariates = (rng.standard_normal((len(PEOPLE), count)) for count in (20, 10))
    for name, values in {"traits": traits, "covariates": covariates}.items():
        pd.DataFrame(values, PEOPLE).add_prefix(name).to_csv(folder / name, sep="\t")
    glm = "--bfile a --pheno traits --covar covariates --glm hide-covar --pfilter 1e-5 --threads"
    peer = seconds(partial(plink, folder, *glm.split(), threads))
    design = np.column_stack([np.ones(len(PEOPLE)), covariates])

    def ours(genotypes):
        turned = np.zeros(len(genotypes.variants), bool)
        source = SnpSource(genotypes.variants, PEOPLE, genotypes.calls, turned)
        scan = Scan.of(source, PEOPLE, design, traits)
        with thread_map(threads) as each:
            blocks = each(scan.correlations, scan.blocks())
            return [scan.p(r[np.abs(r) > scan.critical_r(1e-5)]) for r in blocks]

    return speedup(
        "The scan, against PLINK 2", seconds(partial(ours, read_bed(folder / "a.bed"))), peer
    )


def imputed(folder):
    arguments = len(PEOPLE), 5_000_000, "acgt", "dosage-freq=0.05"
    plink(folder, "--dummy", *arguments, "--seed", 1, "--make-pgen", "--out", "b")
    rng = np.random.default_rng(0)
    regions = rng.standard_normal((len(PEOPLE), 6)).repeat(25, axis=1)[:, :140]
    table = pd.DataFrame(regions + rng.standard_normal(regions.shape), PEOPLE.rename("id"))
    table.add_prefix("region").to_csv(folder / "mri.csv")
    views = "--view", f"mri={folder}/mri.csv", "--view", f"snp={folder}/b.pgen"
    cost = run_command("modules", *views, "-o", folder / "out")
    name = "800 people, 140 regions, 5 million imputed SNPs: peak GB"
    yield Figure(name, cost.gigabytes, detail=f"{cost.seconds / 60:.1f} minutes")
