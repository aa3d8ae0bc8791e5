"""The steps around every analysis: early refusals, the runner, provenance and saving."""

import hashlib
import inspect
import json
import platform
import textwrap
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from alois.api.result import Result
from alois.api.saved import schema_of
from alois.core.errors import InputError, NumericalError
from alois.core.ledger import DROPPED, Ledger
from alois.core.options import Options, RunOptions, flag
from alois.core.parallel.cluster import connect, single_threaded_blas
from alois.core.parallel.runner import Checkpoints, Progress, Runner
from alois.core.result import WITHHELD, ResultData
from alois.io.results.destination import Destination
from alois.io.results.fingerprints import hash_source
from alois.io.results.folder import as_saved

Keywords = ParamSpec("Keywords")
Chosen = TypeVar("Chosen", bound=Options)
ChosenRun = TypeVar("ChosenRun", bound=RunOptions)
Returned = TypeVar("Returned")
Analyse = Callable[[ChosenRun, Ledger, Runner], ResultData]

_LIBRARIES = ("alois", "numpy", "pandas", "scipy", "scikit-learn", "numba", "jax")
_version = cache(version)


def run(
    analyse: Analyse[ChosenRun], options: ChosenRun, progress: Progress | None = None
) -> Result:
    """Run `analyse`, and save its result if the options name an output folder."""
    if not options.output:
        return _run(analyse, options, progress, None)
    destination = Destination(Path(options.output))
    given = options.inputs().values()
    destination.spare(part for one in given for part in (one if isinstance(one, tuple) else [one]))
    destination.check(options.overwrite)
    with destination.reserved():
        return _run(analyse, options, progress, destination)


def _run(
    analyse: Analyse[ChosenRun],
    options: ChosenRun,
    progress: Progress | None,
    destination: Destination | None,
) -> Result:
    provenance: dict[str, Any] = {
        "settings": options.settings(),
        "inputs": {label: hash_source(item) for label, item in options.inputs().items()},
        "versions": {"python": platform.python_version()}
        | {name: _version(name) for name in _LIBRARIES},
    }
    ledger = Ledger()
    with connect(options.scheduler) as client, single_threaded_blas():
        runner = Runner(options.jobs, client)
        if progress:
            runner.progress = progress
        if destination:
            runner.checkpoints = Checkpoints(destination.checkpoints, _fingerprint(provenance))
        try:
            data = analyse(options, ledger, runner)
            data.require_finite(schema_of(data.analysis).tables)
        except (InputError, NumericalError):
            if runner.checkpoints:
                runner.checkpoints.discard()
            raise
    data[DROPPED] = ledger.dropped()
    # An analysis may record the settings that it really used, such as those of a known layout.
    provenance["settings"] |= data.settings
    _withhold_people(data, provenance["settings"], options)
    data.notes, data.public_notes, data.steps = ledger.notes, ledger.public_notes, ledger.steps
    result = Result(**vars(as_saved(data)) | provenance)
    if destination:
        with runner.step("Writing the result"):
            result.save(destination.path, overwrite=options.overwrite, report=not options.no_report)
    return result


def python_function(
    name: str, options_class: Callable[Keywords, Chosen], act: Callable[[Chosen], Returned]
) -> Callable[Keywords, Returned]:
    """A function whose arguments, defaults and help are those of an options class."""
    specs = options_class.declared()  # type: ignore[attr-defined]
    singular = {spec.plural: keyword for keyword, spec in specs.items() if spec.plural}

    def function(*args: Keywords.args, **kwargs: Keywords.kwargs) -> Returned:
        renamed: Any = {singular.get(keyword, keyword): value for keyword, value in kwargs.items()}
        return act(options_class(*args, **renamed))

    signature = inspect.signature(options_class)
    described = "\n".join(
        f"{keyword}\n{textwrap.indent(textwrap.fill(specs[keyword].help, 84), '    ')}"
        for keyword in signature.parameters
        if specs[keyword].help
    )
    function.__name__ = function.__qualname__ = name
    function.__module__ = "alois"
    function.__doc__ = f"{inspect.getdoc(options_class)}\n\nParameters\n----------\n{described}"
    function.__signature__ = signature.replace(return_annotation=signature.empty)  # type: ignore[attr-defined]
    return function


def analysis_function(
    name: str, options_class: Callable[Keywords, ChosenRun], analyse: Analyse[ChosenRun]
) -> Callable[Keywords, Result]:
    """The public function of an analysis, such as `alois.modules`."""
    return python_function(name, options_class, lambda options: run(analyse, options))


def _withhold_people(data: ResultData, settings: dict[str, Any], options: Options) -> None:
    """Move lists that may name people from the settings to the table `withheld`."""
    for name, spec in options.declared().items():
        values = settings.get(name) if spec.withheld else None
        if values and isinstance(values, list):
            data.withhold(flag(name), values)
            settings[name] = f"{len(values)} given; see the table {WITHHELD.name}"
        elif values and isinstance(values, dict):  # by column, and the columns' names may stay
            for column, value in values.items():
                data.withhold(f"{flag(name)} {column}", [value])
            settings[name] = dict.fromkeys(values, f"see the table {WITHHELD.name}")


def _fingerprint(provenance: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(provenance, sort_keys=True).encode()).hexdigest()
