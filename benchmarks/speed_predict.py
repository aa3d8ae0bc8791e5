"""`predict` against the same nested search in scikit-learn, and on a cohort of full size."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import alois
from benchmarks.labelled_cohorts import labelled, standardised_folds
from benchmarks.measure import Figure, run_command, speedup
from benchmarks.nested_search import peer_predictions


def figures():
    yield from large_cohort()
    yield from against_scikit_learn()


def against_scikit_learn():
    """Ours is the whole analysis, from the files. The peer only fits three models in each fold."""
    alois.predict(**labelled("ad_csf diagnosis"), repeats=1, trees=20)  # compiles
    for name in ("ad_csf diagnosis", "csf_proteomics diagnosis"):
        start = time.process_time()
        result = alois.predict(**labelled(name), repeats=1)
        ours, folds = time.process_time() - start, list(standardised_folds(name, result.folds))
        start = time.process_time()
        for known, truth, new, _ in folds:
            peer_predictions(known, truth, new)
        yield speedup(name, ours, time.process_time() - start)


def large_cohort():
    random, ids = np.random.default_rng(0), pd.Index([f"S{n}" for n in range(800)], name="id")
    values = random.standard_normal((800, 50_000), np.float32)
    sick = values[:, :10].sum(axis=1) + random.normal(0, 2, 800) > 0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with open(folder / "genes.csv", "w") as file:
            print("id", *(f"g{n}" for n in range(50_000)), sep=",", file=file)
            for person, row in zip(ids, values, strict=True):
                print(person, ",".join(map("{:.2f}".format, row.tolist())), sep=",", file=file)
        pd.DataFrame({"dx": np.where(sick, "AD", "CN")}, ids).to_csv(folder / "samples.csv")
        inputs = "--view", f"genes={folder / 'genes.csv'}", "--samples", folder / "samples.csv"
        cost = run_command(
            "predict", *inputs, "--label", "dx", "--repeats", 1, "-o", folder / "out"
        )
        found = alois.load(folder / "out").panel["feature"].isin([f"g{n}" for n in range(10)])
    detail = f"one repeat, {cost.seconds:.0f} s; {found.sum()} of its {len(found)} markers are true"
    yield Figure("800 people x 50,000 features: GB", cost.gigabytes, detail=detail)
