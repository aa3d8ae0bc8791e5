"""Modules planted in real views that share nothing else."""

from functools import cache

import numpy as np
import pandas as pd

import alois
from alois.interpret.flags import is_finding
from benchmarks.measure import Figure, real_data

FILES = {
    "thickness": "abide/thickness.csv",
    "csf": "csf_proteomics/proteins.csv.gz",
    "ba11": "brain_ageing/ba11/genes.csv.gz",
    "mrna": "breast_tcga/train_mrna.csv",
    "mirna": "breast_tcga/train_mirna.csv",
    "cytof": "labour/cytof.csv.gz",
    "plasma": "labour/proteins.csv.gz",
}
PAIRS = [
    ("thickness", "csf"),
    ("thickness", "ba11"),
    ("mrna", "mirna"),
    ("csf", "ba11"),
    ("cytof", "plasma"),
]
SEEDS, MODULES, SAME_SCORE = range(501, 505), 4, 0.6


def figures():
    for signal in 0.3, 0.24:
        runs = pd.DataFrame(scored(pair, signal, seed) for pair in PAIRS for seed in SEEDS)
        total, by_pair = runs.sum(numeric_only=True), runs.groupby("pair", sort=False)["found"]
        detail = ", ".join(f"{pair} {n / MODULES:.2f}" for pair, n in by_pair.mean().items())
        name = f"Signal {signal}"
        yield Figure(f"{name}: planted modules that are findings", runs["found"].mean() / 4, detail)
        yield Figure(f"{name}: findings that are false", total["false"] / total["findings"])
        stated = f"stated {total['stated'] / total['listed']:.3f}"
        yield Figure(f"{name}: members that are right", total["right"] / total["listed"], stated)
    null = [scored(pair, 0, seed + more) for pair in PAIRS for seed in SEEDS for more in (0, 50)]
    claims = sum(run["findings"] > 0 for run in null)
    yield Figure(f"Nothing planted: runs of {len(null)} with a finding", claims)


@cache
def standardised(name):
    """Skewed intensities are logged, and features with many gaps or few values left out."""
    table = pd.read_csv(real_data() / FILES[name], index_col=0).select_dtypes("number")
    if table.min().min() >= 0 and table.skew().median() > 1:
        table = np.log2(table + table.where(table > 0).min() / 2)
    table = table.loc[:, (table.count() > 0.7 * len(table)) & (table.nunique() > 10)]
    return ((table - table.mean()) / table.std()).to_numpy()


def spiked(pair, signal, seed):
    """Each view's rows are drawn apart, so that only the planted scores tie the views."""
    rng, people = np.random.default_rng(seed), min(len(standardised(name)) for name in pair)
    ids = [f"S{number:04}" for number in range(people)]
    scores, views, members = pd.DataFrame(rng.standard_normal((people, MODULES)), ids), {}, {}
    for name in pair:
        values = rng.permutation(rng.permutation(standardised(name))[:people], axis=1)[:, :2000]
        features = np.array([f"{name}_{column}" for column in range(values.shape[1])])
        for module, score in scores.items():
            chosen = rng.permutation(len(features))[: np.clip(len(features) // 8, 4, 30)]
            sizes = rng.uniform(0.75, 1.25, len(chosen)) * rng.choice([-1, 1], len(chosen))
            values[:, chosen] += signal * np.outer(score, sizes)
            members.setdefault(module, set()).update(features[chosen])
        views[name] = pd.DataFrame(values, ids, features)
    return views, scores, members


def scored(pair, signal, seed, **options):
    views, truth, true_members = spiked(pair, signal, seed)
    result = alois.modules(views, orientation="people-in-rows", **options)
    findings = result.modules["module"][is_finding(result.modules)]
    scores, found, right, stated = result.scores.set_index("sample"), [], [], []
    for module in findings:
        r = truth.corrwith(scores[module]).abs()
        if signal and r.max() >= SAME_SCORE:
            found.append(r.idxmax())
            listed = result.members[result.members["module"] == module]
            right += list(listed["feature"].isin(true_members[r.idxmax()]))
            stated += list(listed["probability"])
    return {
        "pair": " + ".join(pair),
        "findings": len(findings),
        "found": len(set(found)),
        "false": len(findings) - len(found),
        "listed": len(right),
        "right": sum(right),
        "stated": sum(stated),
    }
