"""`alois.apply`: a saved model on new people."""

from importlib import import_module
from pathlib import Path

from alois.api.result import load
from alois.api.run import analysis_function
from alois.data.ledger import Ledger
from alois.data.result import ResultData
from alois.errors import InputError
from alois.options.apply import ApplyOptions
from alois.options.base import ANALYSES
from alois.runtime.runner import Runner


def analyse(options: ApplyOptions, ledger: Ledger, runner: Runner) -> ResultData:
    saved = options.result
    if isinstance(saved, Path):
        if options.output and Path(options.output).resolve() == saved.resolve():
            raise InputError("The output would replace the model being applied. Choose another -o.")
        saved = load(saved)
    if not isinstance(saved, ResultData) or saved.analysis not in ANALYSES:
        raise InputError("apply takes the result of one of the four analyses, or its folder.")
    if saved.applied:
        raise InputError("That result came from `apply`. Give the result of the analysis itself.")
    choices = [name for name in ("pick", "sheet", "split") if getattr(options, name)]
    if choices and saved.analysis in ("staging", "progression"):
        raise InputError(
            f"A {saved.analysis} model takes no --{choices[0]}. Give a table that holds only the "
            "rows to use."
        )
    # Only the analysis at hand is imported, since each is slow to load.
    apply_saved = import_module(f"alois.api.{saved.analysis}").apply_saved
    found: ResultData = apply_saved(saved, options, ledger, runner)
    found.applied = True
    return found


apply = analysis_function("apply", ApplyOptions, analyse)
