"""The GRUs of a 10 x 5 cross-validation at the published size, in JAX and in PyTorch.

Each side runs on one core in a fresh process, so compiling counts. Both get the same encoded
visits, starting weights, batches, penalties and steps, and should end at the same risks.
"""

import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from alois.analyses.progression.cohort import LandmarkCohort
from alois.analyses.progression.landmarks import training_examples
from alois.analyses.progression.models.gru_design import Design, Networks
from alois.analyses.progression.models.gru_network import Weights
from alois.analyses.progression.models.hazard import incidence
from alois.analyses.progression.models.histories import Scale, fine_edges
from alois.analyses.progression.options import ProgressionOptions
from alois.analyses.progression.reading import read_visits
from alois.core.ledger import Ledger
from alois.simulate.visits import simulate_adni, simulate_trajectories
from alois.stats.validation.resampling import person_folds
from benchmarks.measure import Figure, run_command, speedup

MEMBERS = 5
REPEATS = 10


def figures():
    yield _long_history()
    import torch  # noqa: F401  (without it, the rest is skipped)

    ours, our_risks = _on_one_core(_in_jax)
    theirs, their_risks = _on_one_core(_in_torch)
    name = f"GRUs of {REPEATS} x 5 folds, 1,618 people, against PyTorch"
    yield speedup(name, ours, theirs)
    gap = np.abs(our_risks - their_risks).max()
    yield Figure("Largest gap between the two trained networks' risks", gap)


def _long_history():
    table = simulate_trajectories(10_000)
    one = table.query("end > 5").head(1)
    daily = one.loc[one.index.repeat(730)].assign(subject="daily", years=np.arange(730) / 365)
    flags = "--subject subject --time years --event event --event-time end --landmark 2 "
    flags += "--horizons 3 --modality m=memory,fluency,volume --folds 2 --repeats 1 --jobs 1"
    peaks = []
    for visits in (table, pd.concat([table, daily])):
        with tempfile.TemporaryDirectory() as folder:
            visits.to_csv(path := Path(folder, "visits.csv"), index=False)
            cost = run_command("progression", path, *flags.split(), "-o", Path(folder, "out"))
            peaks.append(cost.gigabytes)
    name = "10,000 people: peak memory with one history of 730 visits, over that without"
    detail = f"{peaks[1]:.2f} GB against {peaks[0]:.2f} GB"
    return Figure(name, peaks[1] / peaks[0], detail=detail)


def _on_one_core(work):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _pin) as pool:
        return pool.submit(work).result()


def _pin():
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def _folds():
    """The design, examples and members' rows of each fold. Neither side is timed on this."""
    study = read_visits(ProgressionOptions(simulate_adni().adnimerge), Ledger())
    horizons, follow_up = np.array(study.horizons), study.follow_up
    cohort = LandmarkCohort(follow_up, study.landmarks[0], horizons)
    names, modality = np.unique(follow_up.visits.modality, return_inverse=True)
    units = np.array([study.units[name] for name in names])
    for fold in person_folds(cohort.strata, folds=5, repeats=REPEATS, seed=0):
        others = np.setdiff1d(np.arange(len(follow_up.end)), cohort.people[fold.test])
        examples = training_examples(follow_up.take(others), study.landmarks, horizons[-1])
        design = Design(Scale.fit(examples.histories), modality, units, fine_edges(horizons))
        yield design, examples, examples.person % MEMBERS != np.arange(MEMBERS)[:, None]


def _in_jax():
    from alois.analyses.progression.models.gru_fitting import Schedule, fit_members

    spent, schedule = 0, Schedule(1.0, 0.03, None)
    for number, (design, examples, shown) in enumerate(_folds()):
        random, start = np.random.default_rng(number), time.process_time()
        members = fit_members(design, examples, shown, schedule, random, fused=True)
        spent += time.process_time() - start
        if number == 0:
            last = Networks(design, Weights(*(part[None] for part in members[-1])), np.arange(4))
            risks = last.risk(examples.histories)[0]
    return spent, risks


def _in_torch():
    import torch

    from alois.analyses.progression.models.gru_fitting import Schedule
    from benchmarks import torch_gru

    torch.set_num_threads(1)
    torch.optim.Adam([torch.zeros(1, requires_grad=True)])  # its first use imports for seconds
    spent, schedule = 0, Schedule(1.0, 0.03, None)
    for number, (design, examples, shown) in enumerate(_folds()):
        random, start = np.random.default_rng(number), time.process_time()
        sequences, cut = design.encode(examples.histories), examples.periods(design.edges)
        batches = torch_gru.batches(design, sequences, cut, examples.primary, random)
        masks = design.masks(sequences, fused=True, straight=True)
        for rows in shown:
            weights = design.start(masks, cut.take(rows), random)
            network = torch_gru.Network(design, weights, design.penalties(masks, schedule.alpha))
            steps = schedule.steps_for(len(rows))
            torch_gru.train(network, batches, rows / rows.mean(), steps, schedule.learning_rate)
        spent += time.process_time() - start
        if number == 0:
            everyone = torch_gru.tensors(design, sequences, np.arange(len(rows)))
            odds = network(*everyone, torch.ones(len(rows))).detach().numpy()
            risks = incidence(odds[None])[0]
    return spent, risks
