"""`predict` on real labelled sets, beside its parts and scikit-learn; and on shuffled labels."""

import numpy as np
import pandas as pd

import alois
from alois.stats.validation import metrics
from benchmarks.labelled_cohorts import SETS, labelled, standardised_folds
from benchmarks.measure import Figure, real_data
from benchmarks.nested_search import peer_predictions

SPINAL_FLUID = ("ad_csf diagnosis", "csf_proteomics diagnosis")
PARTS = ("logistic", "sparse_logistic", "linear", "sparse_linear", "forest")
WITH_PEERS = (*SPINAL_FLUID, "breast_tcga subtype")
NOISE_COHORTS = 12


def figures():
    yield from noise()
    for name in SETS:
        yield from real_set(name)
    yield from sites()
    yield from new_tumours()


def _values(result, metric):
    return result.metrics.query("metric == @metric").set_index("model")["value"]


def real_set(name):
    result = alois.predict(**labelled(name), repeats=1 if name.startswith("abide") else 3)
    metric = "auc" if result.model["stages"] else "r2"
    found = _values(result, metric)
    parts = found.filter(PARTS)
    detail = f"{metric} {found['default']:.3f}; " + _listed(parts) + f"; panel {found['panel']:.3f}"
    yield Figure(f"{name}: default minus best part", found["default"] - parts.max(), detail=detail)
    if name in SPINAL_FLUID:
        yield Figure(f"{name}: AUC", found["default"])
        gap, size = found["default"] - found["panel"], f"{len(result.panel)} features"
        yield Figure(f"{name}: AUC lost by the panel", gap, detail=size)
    if name in WITH_PEERS:
        peers = _peers(name, result)
        gap = found["default"] - peers.max()
        yield Figure(f"{name}: default minus best of scikit-learn", gap, detail=_listed(peers))


def _listed(values):
    return ", ".join(f"{model} {value:.3f}" for model, value in values.items())


def _peers(name, result):
    rows = []
    for _, folds in result.folds.groupby("repeat"):
        truths, found = [], []
        for known, truth, new, new_truth in standardised_folds(name, folds):
            truths.append(new_truth)
            found.append(peer_predictions(known, truth, new, "liblinear"))
        pooled = {model: np.vstack([one[model] for one in found]) for model in found[0]}
        rows.append({m: float(metrics.auc(np.concatenate(truths), p)) for m, p in pooled.items()})
    return pd.DataFrame(rows).mean()


def sites():
    result = alois.predict(**labelled("csf_proteomics diagnosis"), batch="cohort", repeats=1)
    for row in result.batch_metrics.query("model == 'default' and metric == 'auc'").itertuples():
        detail = f"{row.low:.2f} to {row.high:.2f}"
        yield Figure(f"csf_proteomics, {row.batch} held out: AUC", row.value, detail=detail)


def new_tumours():
    fitted, folder = alois.predict(**labelled("breast_tcga subtype"), repeats=1), real_data()
    views = {name: folder / "breast_tcga" / f"test_{name}.csv" for name in ("mrna", "mirna")}
    applied = alois.apply(fitted, view=views, samples=folder / "breast_tcga" / "test_subtype.csv")
    found = _values(applied, "balanced_accuracy")["default"]
    detail = f"accuracy {_values(applied, 'accuracy')['default']:.3f}; no protein"
    yield Figure("breast_tcga, 70 test tumours: balanced accuracy", found, detail=detail)


def noise():
    ids = pd.Index([f"S{number}" for number in range(60)], name="id")
    samples, results = pd.DataFrame({"dx": ["AD", "CN"] * 30}, ids), []
    for seed in range(NOISE_COHORTS):
        genes = pd.DataFrame(np.random.default_rng(seed).normal(size=(60, 20_000)), ids)
        options = {"label": "dx", "repeats": 1, "seed": seed, "jobs": 1}
        results.append(alois.predict({"genes": genes.add_prefix("g")}, samples=samples, **options))
    aucs = pd.DataFrame([_values(result, "auc") for result in results])
    for model in ("default", "panel"):
        detail = f"standard error {aucs[model].sem():.3f}"
        yield Figure(f"Noise, 60 x 20,000: AUC, {model}", aucs[model].mean(), detail=detail)
    passed = np.mean([result.shuffle_test["p"][0] <= 0.05 for result in results])
    yield Figure("Noise: share with p <= 0.05", passed, detail=f"of {NOISE_COHORTS} cohorts")
