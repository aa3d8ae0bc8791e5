"""A whole `alois modules` run, with its rank search, restarts and test, against one MOFA fit."""

import tempfile
from functools import partial
from pathlib import Path

import alois
from alois.simulate.planted_views import Planting
from benchmarks.measure import run_command, seconds, speedup, timed
from benchmarks.mofa import mofa_loadings


def figures():
    views = Planting(modules=12, signal=0.3, member_share=0.04, private_factors=3).draw(101).views
    peer = timed(partial(mofa_loadings, views, 20))[1]
    with tempfile.TemporaryDirectory() as folder:
        flags = []
        for name, view in views.items():
            view.round(4).to_csv(Path(folder, f"{name}.csv"))
            flags += ["--view", f"{name}={folder}/{name}.csv"]
        command = ["modules", *flags, "--no-report", "--overwrite", "-o", f"{folder}/out"]
        ours = min(run_command(*command).seconds for _ in range(2))
    yield speedup("The whole command, against one MOFA fit at rank 20", ours, peer, 1)
    yield speedup("The same from Python", seconds(partial(alois.modules, views), 2), peer, 1)
