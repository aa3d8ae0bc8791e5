import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import alois
from alois.analyses.modules.options import ModulesOptions
from alois.analyses.modules.run import analyse
from alois.analyses.modules.simulation import Planting
from alois.api.run import run
from alois.core.parallel.cluster import connect
from alois.core.parallel.runner import Checkpoints, Runner
from alois.genetics.scan import Scan
from tests.io import test_same_results as small
from tests.io.test_genotypes import write_bed

VIEWS = Planting(40, {"a": 30, "b": 40}, 2, 1.0, member_share=0.2).draw(0).views
RESAMPLING = "Starts"


@pytest.fixture(scope="module")
def local():
    return alois.modules(VIEWS, rank=3)


def interrupted(options):
    def progress(label, done, total):
        if (label, done) == (RESAMPLING, 4):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(analyse, options, progress)


def resumed_from(options):
    seen = {}
    result = run(analyse, options, lambda label, done, total: seen.setdefault(label, done))
    return result, seen[RESAMPLING]


def test_an_interrupted_run_resumes_from_its_finished_pieces(tmp_path, local):
    options = partial(ModulesOptions, VIEWS, rank=3, output=tmp_path / "out", no_report=True)
    interrupted(options(jobs=1))
    assert not (tmp_path / "out").exists()
    result, done = resumed_from(options(jobs=2))
    assert done == 4
    small.assert_identical(result, local)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


@pytest.mark.parametrize("change", [{"seed": 1}, {"view": VIEWS | {"a": VIEWS["a"] ** 2}}])
def test_changed_inputs_or_settings_start_afresh(tmp_path, change):
    options = {"view": VIEWS, "rank": 3, "output": tmp_path / "out", "no_report": True}
    interrupted(ModulesOptions(**options))
    assert resumed_from(ModulesOptions(**options | change))[1] == 0


@pytest.mark.parametrize("jobs", [-1, 0, 1, 3])
def test_pieces_keep_their_order_and_an_error_in_one_reaches_the_caller(jobs):
    def later_first(number):
        time.sleep(0.01 / number)
        return number

    assert Runner(jobs).map("step", later_first, range(1, 7)) == [1, 2, 3, 4, 5, 6]
    assert Runner(jobs).map("step", later_first, []) == []
    with pytest.raises(ZeroDivisionError):
        Runner(jobs).map("step", later_first, [1, 0, 2])


def test_a_piece_that_was_cut_short_is_done_again(tmp_path):
    Runner(checkpoints=Checkpoints(tmp_path, "run")).map("step", str, [1, 2, 3])
    piece = next((tmp_path / "run").glob("*.1.*"))
    piece.write_bytes(piece.read_bytes()[:-2])
    assert Runner(checkpoints=Checkpoints(tmp_path, "run")).map("step", int, [1, 2, 3]) == [
        "1",
        2,
        "3",
    ]


def test_an_unreachable_scheduler_is_a_plain_error(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("alois.core.parallel.cluster.CONNECT_SECONDS", 1)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # held, and never listening
        with pytest.raises(alois.InputError, match="No Dask scheduler answered"):
            alois.modules(VIEWS, scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A real scheduler and two worker processes, on loopback."""
    distributed = pytest.importorskip("distributed")
    folder = tmp_path_factory.mktemp("cluster")
    shared = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        "scheduler.json",
    ]
    # Dask's memory manager would drop an idle worker's copy of the data, at times of its own.
    without_eviction = {"DASK_DISTRIBUTED__SCHEDULER__ACTIVE_MEMORY_MANAGER__START": "False"}
    with ExitStack() as stack:

        def start(*arguments):
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, *shared],
                cwd=folder,
                env=os.environ | without_eviction,
                stderr=subprocess.DEVNULL,
            )
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        scheduler = start("scheduler", "--port", "0")
        workers = [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        deadline = time.monotonic() + 120
        while not (folder / "scheduler.json").exists():
            assert time.monotonic() < deadline, "the scheduler did not start"
            time.sleep(0.1)
        file = str(folder / "scheduler.json")
        with distributed.Client(scheduler_file=file, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        yield address, workers, scheduler


def test_data_reach_each_worker_once(cluster):
    class Cargo:
        """Takes a new name each time that it is unpacked."""

        def __init__(self):
            self.arrival = time.time_ns()

        def __reduce__(self):
            return type(self), ()

    with connect(cluster[0]) as client:
        assert not client.amm.running()
        work = partial(lambda cargo, item: cargo.arrival, Cargo())
        assert len(set(Runner(client=client).map("step", work, range(12)))) <= 2


@pytest.mark.parametrize("analysis", [small.signatures, small.staging, small.progression])
def test_the_other_analyses_give_their_local_tables_on_a_cluster(cluster, analysis):
    tables, analyse_tables = analysis()
    small.assert_identical(analyse_tables(**tables, scheduler=cluster[0]), analyse_tables(**tables))


@pytest.mark.parametrize("seen", [True, False])
def test_workers_read_their_own_snps_if_they_see_the_file(cluster, tmp_path, monkeypatch, seen):
    rng, people = np.random.default_rng(0), VIEWS["a"].index
    counts = pd.DataFrame(rng.binomial(2, 0.4, (40, 30)), people).add_prefix("rs")
    views = {"a": VIEWS["a"], "snp": write_bed(tmp_path / "snp.bed", counts)}
    options = partial(ModulesOptions, views, restarts=1, permutations=19)
    expected, reads, scanning = run(analyse, options()), [], [False]
    if not seen:
        monkeypatch.setattr("alois.core.parallel.runner.workers_share", lambda *given: False)
    correlations = Scan.correlations
    # Only this process is patched.
    monkeypatch.setattr(
        Scan, "correlations", lambda *a: reads.append(scanning[0]) or correlations(*a)
    )

    def progress(label, done, total):
        scanning[0] = label.startswith("Scanning") and done < total

    small.assert_identical(run(analyse, options(scheduler=cluster[0]), progress), expected)
    assert any(reads) != seen


def test_workers_do_not_see_a_file_that_differs_there(cluster, tmp_path):
    (tmp_path / "here").write_text("x")
    with connect(cluster[0]) as client:
        assert Runner(client=client).workers_see([tmp_path / "here"])
        assert not Runner(client=client).workers_see([Path("pyproject.toml")])  # in our folder


def test_a_cluster_gives_the_local_tables_even_if_a_worker_is_killed(cluster, local):
    address, workers, _ = cluster
    small.assert_identical(alois.modules(VIEWS, rank=3, scheduler=address), local)

    def kill_midway(label, done, total):
        if (label, done) == (RESAMPLING, 2):
            workers[0].kill()

    survived = run(analyse, ModulesOptions(VIEWS, rank=3, scheduler=address), kill_midway)
    assert workers[0].wait(10) != 0
    small.assert_identical(survived, local)


def test_a_scheduler_that_dies_is_a_plain_error_and_the_run_resumes(cluster, tmp_path, local):
    address, _, scheduler = cluster  # the last test to use it
    options = partial(ModulesOptions, VIEWS, rank=3, output=tmp_path / "out", no_report=True)

    def kill(label, done, total):
        if label == RESAMPLING and done == total:
            scheduler.kill()
            scheduler.wait()

    with pytest.raises(alois.InputError, match="stopped answering"):
        run(analyse, options(scheduler=address), kill)
    result, done = resumed_from(options())
    assert done == 8
    small.assert_identical(result, local)
