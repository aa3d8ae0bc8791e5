"""Modules on other kinds of cohort than the planted tool's, beside MOFA, and by method."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

import alois
from alois.analyses.modules.paper.experiments import noise_study
from alois.runtime.runner import Runner
from alois.simulate.planted_views import Planting, paper_simulation
from benchmarks.measure import Figure
from benchmarks.mofa import mofa_loadings

SEEDS, RANK = range(101, 104), 14
QUICK = {"restarts": 4}
BASE = Planting(200, {"mri": 120, "snp": 1200, "expr": 1800}, modules=6, signal=0.28)
KINDS = {
    "200 people": BASE,
    "heavy tails (t, 3 df)": replace(BASE, tail_freedom=3),
    "correlated modules (r = 0.5)": replace(BASE, correlation=0.5),
    "half of the members shared": replace(BASE, overlap=0.5),
    "normal scores": replace(BASE, skewed=False),
    "60 people": replace(BASE, people=60, signal=0.55),
    "1,000 people": replace(BASE, people=1000, signal=0.13),
    "20% of cells missing": replace(BASE, missing=0.2),
    "30% of people lack a view": replace(BASE, absent=0.3),
}


def figures():
    for name, plan in KINDS.items():
        runs = pd.DataFrame(_beside_mofa(plan.draw(seed)) for seed in SEEDS)
        right, stated = (
            runs[column].sum() / runs["listed"].sum() for column in ("right", "stated")
        )
        detail = f"MOFA {runs['mofa'].mean():.2f}; members right {right:.2f}, stated {stated:.2f}"
        yield Figure(f"Recovery: {name}", runs["ours"].mean(), detail=detail)
    yield from _methods()
    study = noise_study(paper_simulation(101), 0, Runner(-1)).groupby("method", sort=False).mean()
    for method, row in study.iterrows():
        errors = f"training error {row['relative_error']:.3f}, held-out {row['held_out_error']:.3f}"
        yield Figure(
            f"Noise study: {method}", row["recovery"], detail=errors * (method != "default")
        )


def _loadings(result, cohort):
    table = result.loadings.set_index(["view", "feature"])
    return table.reindex(cohort.loadings.columns).fillna(0).to_numpy().T


def _beside_mofa(cohort):
    result = alois.modules(cohort.views, rank=RANK, **QUICK)
    overlaps = cohort.overlaps(_loadings(result, cohort))
    planted, found = linear_sum_assignment(-overlaps)
    counted = (overlaps[planted, found] >= 0.3) | (result.modules["q"].to_numpy()[found] < 0.05)
    truth = cohort.loadings.iloc[planted[counted]].set_axis(
        result.modules["module"][found[counted]]
    )
    truth = truth.T.stack().rename("value").rename_axis(["view", "feature", "module"])
    members = result.members.merge(truth.reset_index())
    return {
        "ours": overlaps[planted, found].mean(),
        "mofa": cohort.recovery(mofa_loadings(cohort.views, RANK)),
        "listed": len(members),
        "right": (members["value"] != 0).sum(),
        "stated": members["probability"].sum(),
    }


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
    return [cohort.recovery(_loadings(fit, cohort)) for fit in fits]
