"""What each method's penalties add, with a true graph and under noise."""

import numpy as np
import pandas as pd

import alois
from alois.analyses.modules.paper.experiments import noise_study
from alois.analyses.modules.simulation import Planting, paper_simulation
from alois.core.parallel.runner import Runner
from benchmarks.measure import Figure

QUICK = {"restarts": 4}


def figures():
    yield from _methods()
    study = noise_study(paper_simulation(101), 0, Runner(-1)).groupby("method", sort=False).mean()
    for method, row in study.iterrows():
        errors = f"training error {row['relative_error']:.3f}, held-out {row['held_out_error']:.3f}"
        yield Figure(
            f"Noise study: {method}", row["recovery"], detail=errors * (method != "default")
        )


def loadings_of(result, cohort):
    table = result.loadings.set_index(["view", "feature"])
    return table.reindex(cohort.loadings.columns).fillna(0).to_numpy().T


def _methods():
    """Half of the given graph's edges join members of one module, and half are random."""
    plan = Planting(150, {"mri": 120, "expr": 1200}, modules=4, signal=0.3)
    cohorts = [plan.draw(seed) for seed in range(101, 106)]
    for method in "jnmf", "jsnmnmf", "osjnmf-c", "sparse-fa":
        found = np.mean([_with_and_without_graphs(cohort, method) for cohort in cohorts], axis=0)
        yield Figure(f"`--method {method}`, true graphs", found[1], detail=f"none: {found[0]:.2f}")


def _with_and_without_graphs(cohort, method):
    rng, graphs = np.random.default_rng(0), {}
    for u, v in ("mri", "mri"), ("expr", "expr"), ("mri", "expr"):
        ends = []
        for truth in cohort.loadings[u], cohort.loadings[v]:
            count = cohort.loadings[v].shape[1] // 8
            own = [rng.choice(row.index[row != 0], count) for _, row in truth.iterrows()]
            ends.append(np.concatenate([*own, rng.choice(truth.columns, count * len(own))]))
        graphs[u if u == v else f"{u}:{v}"] = pd.DataFrame({"from": ends[0], "to": ends[1]})
    fits = (
        alois.modules(cohort.views, method=method, rank=9, graphs=g, **QUICK) for g in ({}, graphs)
    )
    return [cohort.recovery(loadings_of(fit, cohort)) for fit in fits]
