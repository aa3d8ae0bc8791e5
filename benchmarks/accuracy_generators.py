"""Modules on other kinds of cohort than the planted tool's, beside MOFA, and step by step."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

import alois
from alois.analyses.modules.experiments import noise_study
from alois.analyses.modules.preparation import prepare_views
from alois.analyses.modules.priors import build_model
from alois.data.ledger import Ledger
from alois.data.views import Cohort, View
from alois.options.modules import ModulesOptions
from alois.runtime.runner import Runner
from alois.simulate.planted_views import Planting, paper_simulation
from alois.solvers.factors.shrinkage import shrink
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
    steps = pd.DataFrame(_by_step(BASE.draw(seed)) for seed in range(101, 111))
    for step, recovery in steps.mean().items():
        yield Figure(f"Step: {step}", recovery)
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
    result = alois.modules(cohort.views, rank=RANK, restarts=1)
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


def _by_step(cohort):
    """Before the shrinkage, loadings are a regression on the scores."""
    views = {name: View.of(view) for name, view in cohort.views.items()}
    options = ModulesOptions(cohort.views)
    prepared = prepare_views(Cohort(views, cohort.activity[[]]), options, Ledger())
    model = build_model(prepared, {}, options, Runner())
    unlinked = replace(model, panels=[view.panel for view in prepared])
    values, seed = np.hstack([panel.values for panel in model.panels]), (0,)

    def regressed(scores):
        return np.linalg.pinv((scores - scores.mean(axis=1, keepdims=True)).T) @ values

    start = model.ica_scores(RANK, seed)
    found = {
        "`--preset paper`": _loadings(
            alois.modules(cohort.views, rank=RANK, preset="paper", restarts=1), cohort
        ),
        "scaling and ICA start, linkage ignored": regressed(unlinked.ica_scores(RANK, seed)),
        "with linkage as noise": regressed(start),
        "then OSJNMF-C": regressed(model.factorise(model.start(RANK, seed)).factors.scores[:-1]),
        "then shrinkage (the default)": model.fit(RANK, seed).loadings,
        "the default without OSJNMF-C": np.hstack(
            [v.loadings for v in shrink(model.panels, start).views]
        ),
        "regression on the true scores": regressed(cohort.activity.to_numpy().T),
    }
    return {step: cohort.recovery(loadings) for step, loadings in found.items()}
