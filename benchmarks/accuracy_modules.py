"""Recovery, members and false positives of `alois.modules` on planted cohorts and real ones."""

import runpy
import tempfile
from argparse import Namespace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import alois
from benchmarks.measure import Figure, Unavailable, real_data
from benchmarks.mofa import mofa_loadings

SEEDS = range(301, 311)
QUICK = {"no_report": True}


def figures():
    yield from _real()
    tool = real_data().parent / "tools" / "planted.py"
    if not tool.exists():
        raise Unavailable("tools/planted.py is not beside the folder of real data")
    planted = runpy.run_path(str(tool))
    for signal, target in (0.25, 0.58), (0.3, 0.72), (0.4, 0.88):
        runs = pd.DataFrame(_run(planted, seed, signal, rank=20) for seed in SEEDS)
        yield Figure(f"Recovery at signal {signal}", runs["recovery"].mean(), target)
        stated = (runs["stated"] * runs["listed"]).sum() / runs["listed"].sum()
        right = (runs["member_precision"] * runs["listed"]).sum() / runs["listed"].sum()
        detail = f"stated {stated:.2f}; {runs['listed'].mean():,.0f} listed a cohort"
        yield Figure(
            f"Members that are right at signal {signal}",
            right,
            0.9 if signal == 0.4 else None,
            detail=detail,
        )
    yield Figure("Recall of members at signal 0.4", runs["member_recall"].mean(), 0.7)
    yield Figure("Directions right at signal 0.4", runs["directions_right"].mean(), 0.98)
    yield Figure("Planted modules with q < 0.05, of 12", runs["significant_planted"].mean(), 10)
    yield Figure(
        "Other modules with q < 0.05", (runs["significant"] - runs["significant_planted"]).mean()
    )
    runs = pd.DataFrame(_run(planted, seed, 0.4) for seed in SEEDS[:5])
    detail = (
        f"ranks {runs['modules'].min()} to {runs['modules'].max()}; 12 are shared and 6 private"
    )
    yield Figure(
        "Recovery at signal 0.4 with no `--rank`", runs["recovery"].mean(), 0.84, detail=detail
    )
    runs = pd.DataFrame(_run(planted, seed, 0.4, rank=20, method="osjnmf-c") for seed in SEEDS[:5])
    yield Figure("The same by `--method osjnmf-c`, at rank 20", runs["recovery"].mean(), 0.78)
    runs = pd.DataFrame(
        _run(planted, seed, 0.3, unrelated=True, rank=20) for seed in range(401, 411)
    )
    yield Figure(
        "Unrelated views: share of p < 0.05",
        runs["p_below_0.05"].sum() / runs["modules"].sum(),
        at_most=0.08,
    )
    yield Figure(
        "Unrelated views: cohorts of 10 with a q < 0.05", (runs["significant"] > 0).sum(), at_most=2
    )
    found = [_mofa_recovery(planted, seed, 0.25) for seed in SEEDS[:3]]
    yield Figure("MOFA's recovery at signal 0.25", np.mean(found), detail="the first three seeds")


def _make(planted, cohort, seed, signal, unrelated=False):
    sizes = {"people": 273, "features": [140, 2956, 4026]}
    planted["make"](
        Namespace(cohort=cohort, signal=signal, seed=seed, unrelated=unrelated, **sizes)
    )
    views = {name: cohort / f"{name}.csv" for name in planted["VIEWS"]}
    return views, pd.read_csv(cohort / "truth.tsv", sep="\t")


def _mofa_recovery(planted, seed, signal):
    with tempfile.TemporaryDirectory() as scratch:
        files, truth = _make(planted, Path(scratch), seed, signal)
        views = {name: pd.read_csv(file, index_col=0) for name, file in files.items()}
    loadings = pd.DataFrame(mofa_loadings(views, 20).T, pd.concat(views, axis=1).columns)
    return planted["recovery"](truth, loadings)[0]


def _run(planted, seed, signal, unrelated=False, **options):
    with tempfile.TemporaryDirectory() as scratch:
        cohort, out = Path(scratch, "cohort"), Path(scratch, "out")
        views, truth = _make(planted, cohort, seed, signal, unrelated)
        result = alois.modules(views, output=out, **QUICK, **options)
        matched = planted["recovery"](truth, result.loadings.set_index(["view", "feature"]))[1]
        counted = [*matched.values(), *result.modules.query("q < 0.05")["module"]]
        listed = result.members[result.members["module"].isin(counted)]["probability"]
        return planted["score"](cohort, out) | {"listed": len(listed), "stated": listed.mean()}


def _real():
    folder = real_data() / "coread"
    views = {name: folder / f"COREAD_CMS13_{name}.csv" for name in ("gex", "muts", "cnv")}
    msi = pd.read_csv(folder / "COREAD_CMS13_subtypes.csv", index_col=0)["msi"].dropna() == "msi"
    best = []
    for seed in range(5):
        scores = (
            alois.modules(views, rank=10, seed=seed, **QUICK)
            .scores.set_index("sample")
            .loc[msi.index]
        )
        best.append(max(abs(roc_auc_score(msi, scores[m]) - 0.5) + 0.5 for m in scores))
    yield Figure("coread: best module against MSI, AUC", best[0], 0.89, detail=_spread(best))

    folder = real_data() / "breast_tcga"
    train, test = (
        pd.read_csv(folder / f"{part}_subtype.csv", index_col=0)["subtype"]
        for part in ("train", "test")
    )
    views = {name: folder / f"train_{name}.csv" for name in ("mrna", "mirna", "protein")}
    classifier = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced"))
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=5, random_state=0)
    results = [alois.modules(views, rank=10, seed=seed, **QUICK) for seed in range(5)]
    scores = [result.scores.set_index("sample").loc[train.index] for result in results]
    within = [
        cross_val_score(classifier, s, train, cv=folds, scoring="balanced_accuracy").mean()
        for s in scores
    ]
    yield Figure(
        "breast_tcga: subtype from the scores, balanced accuracy",
        within[0],
        0.94,
        detail=_spread(within),
    )
    new = alois.apply(
        results[0], view={name: folder / f"test_{name}.csv" for name in ("mrna", "mirna")}
    )
    predicted = classifier.fit(scores[0], train).predict(
        new.scores.set_index("sample").loc[test.index]
    )
    yield Figure(
        "breast_tcga: the same on the test set, with no protein",
        balanced_accuracy_score(test, predicted),
    )


def _spread(values):
    return f"seeds 0 to 4: {min(values):.3f} to {max(values):.3f}"
