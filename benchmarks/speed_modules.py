"""`alois modules` from files to report, against a script that makes one MOFA fit."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import alois
from alois.analyses.modules.simulation import Planting
from benchmarks.measure import Figure, real_data, run_command, seconds
from benchmarks.real_cohorts import real_views

MOFA_RANK = 30
SAMPLES = {
    "breast_tcga": "train_subtype.csv",
    "coread": "COREAD_CMS13_subtypes.csv",
    "abide": "samples.csv",
}


def figures():
    plan = Planting(modules=12, signal=0.3, member_share=0.04, private_factors=3)
    yield _beside_mofa("Planted", {v: t.round(4) for v, t in plan.draw(101).views.items()}, None)
    for name, samples in SAMPLES.items():
        yield _beside_mofa(name, real_views(name), real_data() / name / samples)


def _beside_mofa(name, views, samples):
    with tempfile.TemporaryDirectory() as folder:
        files, out = {view: Path(folder, f"{view}.csv") for view in views}, Path(folder, "out")
        for view, table in views.items():
            table.to_csv(files[view])
        script = [sys.executable, "-m", "benchmarks.mofa", str(MOFA_RANK), *files.values()]
        peer = seconds(partial(subprocess.run, script, check=True), 1)
        flags = [f"--view={view}={file}" for view, file in files.items()]
        flags += [f"--samples={samples}"] * bool(samples)
        ours = min(
            run_command("modules", *flags, "--overwrite", "-o", out).seconds for _ in range(3)
        )
        call = partial(alois.modules, files, samples=samples, output=out, overwrite=True)
        detail = f"{ours:.1f} s against {peer:.1f} s; {seconds(call, 2):.1f} s from Python"
    people, features = max(map(len, views.values())), sum(t.shape[1] for t in views.values())
    return Figure(f"{name}, {people:,} people x {features:,}: times as fast", peer / ours, detail)
