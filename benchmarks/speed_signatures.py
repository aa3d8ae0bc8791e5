"""nsNMF beside the R package NMF, and 100 ICA runs beside a loop over scikit-learn's FastICA."""

import shutil
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

import alois
from alois.analyses.signatures.demo import simulate_expression
from benchmarks.measure import Figure, seconds, speedup

PEOPLE, FEATURES, ITERATIONS, COMPONENTS = 16, 6398, 2000, 13

# R's own clock of the updates leaves out its start-up and its checks of the input.
_R = f"""
suppressMessages(library(NMF))
values <- t(as.matrix(read.table(commandArgs(TRUE)[1])))
fits <- lapply(1:3, function(seed) nmf(values, 2, "nsNMF", seed = seed, .stop = {ITERATIONS}L))
cat(min(sapply(fits, function(fit) runtime(fit)[["elapsed"]] / niter(fit))))
"""


def literal_nsnmf(values, scores, loadings, theta, iterations):
    """The published updates, with genes in rows as they are printed. Metagenes sum to 1."""
    V, W, H = values.T, loadings.T / loadings.sum(axis=1), scores.T
    rank = W.shape[1]
    S = (1 - theta) * np.eye(rank) + theta / rank * np.ones((rank, rank))
    for _ in range(iterations):
        WS = W @ S
        H = H * (WS.T @ (V / (WS @ H))) / WS.sum(axis=0)[:, None]
        SH = S @ H
        W = W * ((V / (W @ SH)) @ SH.T) / SH.sum(axis=1)
        W = W / W.sum(axis=0)
    return H.T, W.T


def figures():
    values = simulate_expression(PEOPLE, FEATURES, COMPONENTS, members=150).values.to_numpy()
    with threadpool_limits(1):
        yield _nsnmf(values)
        yield _ica(np.log2(values))
    for people, features in ((16, 22_000), (800, 49_000)):
        yield _whole_analysis(people, features)


def _nsnmf(values):
    model = alois.NonSmoothNMF(2, n_restarts=1, max_iter=ITERATIONS, tol=0)
    model.fit(values)  # compiles, if the cache is cold
    ours = seconds(lambda: model.fit(values))
    peer, name = _in_r(values), "the R package NMF"
    if peer is None:
        random = np.random.default_rng(0)
        start = random.random((PEOPLE, 2)), random.random((2, FEATURES))
        peer, name = seconds(lambda: literal_nsnmf(values, *start, 0.5, ITERATIONS)), "NumPy"
    return speedup(f"nsNMF, 2,000 iterations at 16 x 6,398, against {name}", ours, peer)


def _in_r(values):
    """Seconds for as many iterations as ours, or None without R and its package."""
    if not shutil.which("Rscript"):
        return None
    with tempfile.TemporaryDirectory() as folder:
        table, script = Path(folder, "values.txt"), Path(folder, "time.R")
        np.savetxt(table, values)
        script.write_text(_R)
        done = subprocess.run(["Rscript", script, table], capture_output=True, text=True)
    return None if done.returncode else float(done.stdout) * ITERATIONS


def _ica(logs):
    centred = (logs - logs.mean(axis=0)).T

    def loop():
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            for seed in range(100):
                FastICA(COMPONENTS, random_state=seed).fit(centred)

    ours = seconds(lambda: alois.StableICA(COMPONENTS, n_restarts=100).fit(logs))
    name = "100 ICA runs and their matching at 16 x 6,398, against scikit-learn's runs alone"
    return speedup(name, ours, seconds(loop, 2))


def _whole_analysis(people, features):
    study = simulate_expression(people, features, 8, members=300)
    samples = study.samples.reset_index()
    taken = seconds(lambda: alois.signatures(study.values, samples=samples, group="group"), 1)
    name = f"Seconds for the default analysis of {people} x {features:,}"
    return Figure(name, taken, detail="all cores, from a data frame, no report")
