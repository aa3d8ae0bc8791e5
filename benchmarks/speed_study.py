"""A study of ADNI's size through `alois modules`, with default settings."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import alois
from alois.analyses.modules.simulation import Planting
from benchmarks.measure import Figure, run_command
from benchmarks.speed_reading import PEOPLE, write_genotypes


def figures():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        flags = write_study(folder)
        cost = run_command("modules", *flags, "-o", folder / "out")
        modules = alois.load(folder / "out").modules
    detail = f"rank {len(modules)}; {(modules['q'] < 0.05).sum()} significant, of 8 planted"
    study = "800 people; 140 regions, 600,000 SNPs, 49,000 probes"
    yield Figure(f"{study}: minutes", cost.seconds / 60, detail=detail)
    yield Figure("The same: peak memory in GB", cost.gigabytes)


def write_study(folder):
    """Real expression has dozens of factors of its own, which take the rank search to its limit."""
    plan = Planting(
        len(PEOPLE), {"mri": 140, "expr": 49_000}, private_factors=20, member_share=0.02
    )
    for name, view in plan.draw(7).views.items():
        view.set_axis(PEOPLE).T.round(3).to_csv(folder / f"{name}.csv")
    write_genotypes(folder / "snp.bed", 600_000)
    rng = np.random.default_rng(7)
    samples = {"age": rng.normal(73, 7, len(PEOPLE)), "sex": rng.choice(["F", "M"], len(PEOPLE))}
    pd.DataFrame(samples, PEOPLE).to_csv(folder / "samples.csv")
    views = [
        f"--view={name}={folder / name}.{kind}"
        for name, kind in (("mri", "csv"), ("snp", "bed"), ("expr", "csv"))
    ]
    return [*views, "--samples", folder / "samples.csv"]
