"""`course` in a large study, and beside pySuStaIn on one core each."""

import contextlib
import io
import pickle
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import alois
from alois.analyses.course.fitting import first_model, fit_course, position_shares
from alois.analyses.course.model import Study, log_likelihoods
from alois.core.parallel.cluster import single_threaded_blas
from alois.core.parallel.runner import Runner
from alois.simulate.course import simulate_course
from benchmarks.accuracy_course import accuracy, first_visits
from benchmarks.measure import Figure, run_command, speedup


def figures():
    yield _large_study()
    yield from beside_pysustain(simulate_course(500, 2, seed=301))


def beside_pysustain(cohort):
    """The peer gets our z-scores and events, with two subtypes, 10 starts and 10,000 MCMC steps."""
    options = cohort.inputs | {"controls": "diagnosis=CN", "jobs": 1}
    alois.course(**options, subtypes=1)  # compiles
    result, whole = timed(lambda: alois.course(**options))
    truth = first_visits(result, cohort)
    z = result.z_scores.set_index("sample").loc[truth["sample"]].to_numpy()
    study = Study(z, (truth["diagnosis"] == "CN").to_numpy(), is_published=True)

    def fit():
        model = fit_course(study, 2, 2, Runner(jobs=1)).model
        position_shares(study, model, Runner(jobs=1))
        return model

    with single_threaded_blas():
        (model, ours), (theirs, peer) = timed(fit), timed(lambda: _pysustain(study))
    yield speedup("The published model with two subtypes, and its uncertainty", ours, peer)
    yield speedup("Our default run, with cross-validation and all visits", whole, peer)
    gap = log_likelihoods(model, study).sum() - theirs["samples_likelihood"].max()
    yield Figure("Log likelihood of the published model, less pySuStaIn's best", gap)
    called = {
        "pySuStaIn": truth.assign(stage=theirs["ml_stage"], subtype=theirs["ml_subtype"]),
        "First visits": truth.merge(result.single_visit_stages),
        "All visits": truth.merge(result.stages),
    }
    for name, table in called.items():
        spearman, right, _ = accuracy(table)
        yield Figure(
            f"{name}: Spearman r of stage with true time",
            spearman,
            f"{right:.3f} of subtypes right",
        )


def timed(work):
    """The result of one call, and its processor time."""
    start = time.process_time()
    return work(), time.process_time() - start


def _pysustain(study):
    from pySuStaIn.ZscoreSustain import ZscoreSustain

    start = first_model(study)
    events = np.zeros((len(start.top), 3))
    events[start.marker, start.threshold.astype(int) - 1] = start.threshold
    names = list(map(str, range(len(events))))
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        peer = ZscoreSustain(
            study.z, events, start.top, names, 10, 2, 10_000, folder, "s", False, 0
        )
        peer.run_sustain_algorithm()
        return pickle.loads(Path(folder, "pickle_files/s_subtype1.pickle").read_bytes())


def _large_study():
    """Most markers are measured twice, with other noise, and 3% of the cells are missing."""
    cohort, rng = simulate_course(5000, 3, seed=302), np.random.default_rng(302)
    first = cohort.truth["years"] == 0
    signal = cohort.truth[first].iloc[:, 4:].to_numpy()
    values = signal[:, np.arange(25) % signal.shape[1]] + rng.standard_normal((len(signal), 25))
    values[rng.random(values.shape) < 0.03] = np.nan
    samples = cohort.samples[first].drop(columns="years").set_index("subject")
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(values, samples.index).add_prefix("x").to_csv(f"{folder}/markers.csv")
        samples.to_csv(f"{folder}/samples.csv")
        inputs = f"--view=m={folder}/markers.csv", f"--samples={folder}/samples.csv"
        cost = run_command("course", *inputs, "--controls=diagnosis=CN", "-o", f"{folder}/out")
        found = alois.load(f"{folder}/out").summary["subtypes"]
    detail = f"{cost.gigabytes:.2f} GB; {found} subtypes of 3"
    return Figure("Seconds for 5,000 people and 25 markers, files to report", cost.seconds, detail)
