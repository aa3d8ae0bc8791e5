"""Recovery, members and false findings in planted cohorts, with MOFA on the same cohorts."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

import alois
from alois.analyses.modules.simulation import Planting
from alois.interpret.flags import is_finding
from benchmarks.accuracy_methods import loadings_of
from benchmarks.measure import Figure
from benchmarks.mofa import mofa_loadings

SEEDS, RANK, MATCH = range(301, 304), 20, 0.3
STUDY = Planting(modules=12, member_share=0.04, private_factors=3)


def figures():
    for signal in 0.2, 0.25, 0.4:
        yield beside_mofa(f"signal {signal}", replace(STUDY, signal=signal), SEEDS, RANK)
    for name, options in {
        "no `--rank`": {},
        "OSJNMF-C": {"method": "osjnmf-c", "rank": RANK},
    }.items():
        found = [scored(STUDY.draw(seed), **options)["recovery"] for seed in SEEDS]
        yield Figure(f"Recovery: signal 0.4, {name}", np.mean(found), _range(found))
    unrelated = replace(STUDY, unrelated=True)
    tables = [alois.modules(unrelated.draw(seed).views).modules for seed in range(401, 411)]
    yield Figure("Unrelated views: share of p < 0.05", (pd.concat(tables)["p"] < 0.05).mean())
    claims = sum((table["q"] < 0.05).any() for table in tables)
    yield Figure(f"Unrelated views: cohorts of {len(tables)} with a q < 0.05", claims)


def beside_mofa(name, plan, seeds, rank, **options):
    cohorts = [plan.draw(seed) for seed in seeds]
    runs = pd.DataFrame(scored(cohort, rank=rank, **options) for cohort in cohorts)
    peer = [cohort.recovery(mofa_loadings(cohort.views, rank)) for cohort in cohorts]
    right, stated = runs[["right", "stated"]].sum() / runs["listed"].sum()
    right_planted, stated_planted = runs[["right", "stated_planted"]].sum() / runs["planted"].sum()
    findings, others = runs[["findings", "others"]].mean()
    detail = (
        f"{_range(runs['recovery'])}; MOFA {_range(peer)}; members right {right:.2f}, stated "
        f"{stated:.2f}; in planted modules {right_planted:.2f}, stated {stated_planted:.2f}; "
        f"{findings:.1f} findings, {others:.1f} of them unplanted"
    )
    return Figure(f"Recovery: {name}", runs["recovery"].mean(), detail)


def scored(cohort, **options):
    result = alois.modules(cohort.views, **options)
    overlaps, modules = cohort.overlaps(loadings_of(result, cohort)), result.modules["module"]
    planted, found = linear_sum_assignment(-overlaps)
    close = overlaps[planted, found] >= MATCH
    matched, findings = modules[found[close]], modules[is_finding(result.modules)]
    truth = cohort.loadings.iloc[planted[close]].set_axis(matched).T.stack()
    truth = truth[truth != 0].rename_axis(["view", "feature", "module"]).reset_index()
    listed = result.members[result.members["module"].isin([*matched, *findings])]
    of_planted = listed["probability"][listed["module"].isin(matched)]
    return {
        "planted": len(of_planted),
        "stated_planted": of_planted.sum(),
        "recovery": overlaps[planted, found].sum() / len(overlaps),
        "listed": len(listed),
        "right": len(listed.merge(truth)),
        "stated": listed["probability"].sum(),
        "findings": len(findings),
        "others": (~findings.isin(matched)).sum(),
    }


def _range(values):
    return f"{min(values):.2f} to {max(values):.2f}"
