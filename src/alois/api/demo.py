"""`alois.demo`: every analysis on simulated data."""

from pathlib import Path
from typing import Any

from alois.api.catalogue import ANALYSES
from alois.api.result import Result
from alois.api.run import python_function, run
from alois.api.shared_options import DemoOptions
from alois.errors import InputError
from alois.io.results.destination import Destination
from alois.io.results.fingerprints import hash_source
from alois.runtime.runner import Progress
from alois.simulate.views import demo_cohort


def run_demo(options: DemoOptions, progress: Progress | None = None) -> dict[str, Result]:
    """Write inputs to `inputs/ANALYSIS` in the output folder, and each result to `ANALYSIS`."""
    folder = Path(options.output)
    chosen = [options.analysis] if options.analysis else list(ANALYSES)
    for name in chosen:
        Destination(folder / name).check(options.overwrite)
    shared = {
        key: getattr(options, key)
        for key in ("seed", "jobs", "scheduler", "no_report", "overwrite")
    }
    results: dict[str, Result] = {}
    for name in chosen:
        # The chain: the modules' people come to the clinic, and their scores feed the forecast.
        chained = name == "progression" and "modules" in results
        more = {"activity": demo_cohort(options.seed).activity[0]} if chained else {}
        keywords = _write_inputs(name, folder / "inputs" / name, options.seed, more)
        if chained:
            keywords["baseline"] = {"modules": folder / "modules" / "tables" / "scores.tsv"}
        declared = ANALYSES[name]
        results[name] = run(
            declared.fit,
            declared.options(**keywords | shared, output=folder / name),
            _prefixed(name, progress),
        )
    return results


def _write_inputs(name: str, folder: Path, seed: int, more: dict[str, Any]) -> dict[str, Any]:
    """Simulated files replace only those that an earlier demo wrote and nobody has changed."""
    record = folder.with_suffix(".sha256")
    if any(folder.glob("*")) and not (
        record.exists() and record.read_text() == hash_source(folder)
    ):
        raise InputError(f"'{folder}' holds files that the demo did not write. Choose another -o.")
    folder.mkdir(parents=True, exist_ok=True)
    keywords: dict[str, Any] = ANALYSES[name].demo(folder, seed, **more)
    record.write_text(hash_source(folder))
    return keywords


def _prefixed(name: str, progress: Progress | None) -> Progress | None:
    if progress is None:
        return None
    return lambda label, done, total: progress(f"{name}: {label}", done, total)


demo = python_function("demo", DemoOptions, run_demo)
