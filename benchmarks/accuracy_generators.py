"""Modules on other kinds of cohort than the planted tool's, beside MOFA."""

from dataclasses import replace

import pandas as pd
from scipy.optimize import linear_sum_assignment

import alois
from alois.simulate.planted_views import Planting
from benchmarks.accuracy_methods import QUICK, loadings_of
from benchmarks.measure import Figure
from benchmarks.mofa import mofa_loadings

SEEDS, RANK = range(101, 104), 14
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


def _beside_mofa(cohort):
    result = alois.modules(cohort.views, rank=RANK, **QUICK)
    overlaps = cohort.overlaps(loadings_of(result, cohort))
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
