"""`alois.demo`: every analysis on simulated data."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import joblib

from alois.analyses.modules.demo import demo_cohort
from alois.api.result import Result, load
from alois.api.run import python_function, run
from alois.api.shared_options import DEMOS, DemoOptions
from alois.core.errors import InputError
from alois.core.parallel.runner import Progress, Runner, silent
from alois.io.results.destination import Destination
from alois.io.results.fingerprints import hash_source

# The modules' people come to the clinic, and their scores feed the forecast.
# The cortex study follows in the same process, which has compiled what it needs.
_CHAIN = ["modules", "progression", "cortex"]


def run_demo(options: DemoOptions, progress: Progress | None = None) -> dict[str, Path]:
    """Write inputs to `inputs/ANALYSIS` in the output folder, and each result to `ANALYSIS`."""
    chosen = [options.analysis] if options.analysis else list(DEMOS)
    folders = {name: Path(options.output, name) for name in chosen}
    for folder in folders.values():
        Destination(folder).check(options.overwrite)
    if options.analysis or options.scheduler or joblib.effective_n_jobs(options.jobs or 1) == 1:
        _run_in_turn(chosen, options, progress)
        return folders
    # Small studies spend their time in Python and in compiling, where threads cannot help.
    others = [name for name in chosen if name not in _CHAIN]
    threads = joblib.effective_n_jobs(options.jobs) // 2
    apart = replace(options, output=Path(options.output).absolute(), jobs=threads)
    pending = joblib.Parallel(2, "loky", "generator")([joblib.delayed(_run_apart)(others, apart)])
    _run_in_turn(_CHAIN, options, progress)
    with Runner(progress=progress or silent).step(f"Finishing {', '.join(others)}"):
        list(pending)
    return folders


def _run_apart(names: list[str], options: DemoOptions) -> None:
    _run_in_turn(names, options)
    gc.freeze()  # or the command would wait while its worker collected garbage on the way out


@contextmanager
def _without_full_collections() -> Iterator[None]:
    """Imports and compilers make millions of objects, and searching them takes a tenth of the time.

    Young garbage is still collected, and the demo's data are too small for the rest to matter.
    """
    thresholds = gc.get_threshold()
    gc.set_threshold(*thresholds[:2], 2**30)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


@_without_full_collections()
def _run_in_turn(names: list[str], options: DemoOptions, progress: Progress | None = None) -> None:
    folder, keys = Path(options.output), ("seed", "jobs", "scheduler", "no_report", "overwrite")
    shared = {key: getattr(options, key) for key in keys}
    for name in names:
        chained = name == "progression" and "modules" in names
        more = {"activity": demo_cohort(options.seed).activity[0]} if chained else {}
        keywords = _write_inputs(name, folder / "inputs" / name, options.seed, more)
        if chained:
            keywords["baseline"] = {"modules": folder / "modules" / "tables" / "scores.tsv"}
        declared = DEMOS[name][0]
        chosen = declared.options(**keywords | shared, output=folder / name)
        run(declared.fit, chosen, _prefixed(name, progress))


def _write_inputs(name: str, folder: Path, seed: int, more: dict[str, Any]) -> dict[str, Any]:
    """Simulated files replace only those that an earlier demo wrote and nobody has changed."""
    record = folder.with_suffix(".sha256")
    if any(folder.glob("*")) and not (
        record.exists() and record.read_text() == hash_source(folder)
    ):
        raise InputError(f"'{folder}' holds files that the demo did not write. Choose another -o.")
    folder.mkdir(parents=True, exist_ok=True)
    keywords: dict[str, Any] = DEMOS[name][1](folder, seed, **more)
    record.write_text(hash_source(folder))
    return keywords


def _prefixed(name: str, progress: Progress | None) -> Progress | None:
    if progress is None:
        return None
    return lambda label, done, total: progress(f"{name}: {label}", done, total)


def _results(options: DemoOptions) -> dict[str, Result]:
    return {name: load(folder) for name, folder in run_demo(options).items()}


demo = python_function("demo", DemoOptions, _results)
