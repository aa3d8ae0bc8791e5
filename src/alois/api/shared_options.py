"""Options of `apply`, `check` and `demo`, which gather those of every analysis."""

from dataclasses import KW_ONLY, MISSING, Field, dataclass, field, fields, make_dataclass, replace
from pathlib import Path
from typing import Any

from alois.analyses import ANALYSES
from alois.core import parsers
from alois.core.errors import InputError
from alois.core.options import ApplyOptions, Option, Options, RunOptions, flag, option
from alois.interpret.options import InterpretationOptions
from alois.io.check_options import CheckedInputs
from alois.io.options import ReadingOptions


def _borrowed(entry: Field[Any], help: str) -> tuple[str, Any, Any]:
    """An analysis's option, left as typed for the analysis's own class to parse."""
    spec: Option = entry.metadata["option"]
    parse = spec.parse if spec.is_input or spec.names_covariates else lambda value: value
    metadata = {"option": replace(spec, help=help, parse=parse, choices=())}
    default = False if entry.default is False else None
    return entry.name, Any, field(default=default, metadata=metadata, kw_only=not spec.positional)


def _apply_flags() -> Any:
    common = {entry.name for entry in fields(ApplyOptions)}
    owners: dict[str, dict[str, Field[Any]]] = {}
    for analysis, declared in ANALYSES.items():
        for entry in fields(declared.apply_options):
            if entry.name not in common:
                owners.setdefault(entry.name, {})[analysis] = entry
    borrowed = []
    for entries in owners.values():
        texts: dict[str, list[str]] = {}
        for analysis, entry in entries.items():
            texts.setdefault(entry.metadata["option"].help.removesuffix("."), []).append(analysis)
        help = " ".join(f"{text} ({', '.join(names)})." for text, names in texts.items())
        borrowed.append(_borrowed(entry, help))
    return make_dataclass("ApplyFlags", borrowed, bases=(ApplyOptions,))


def _check_flags() -> Any:
    """Every analysis's options, so that `check` can replace its name on an unchanged line."""
    common = {entry.name for c in (ReadingOptions, InterpretationOptions) for entry in fields(c)}
    borrowed = {}
    for analysis, declared in ANALYSES.items():
        for entry in fields(declared.options):
            if entry.name in common | {"view", "samples"} or entry.metadata["option"].positional:
                continue
            if entry.name in declared.checked.split():
                borrowed[entry.name] = _borrowed(entry, f"As in `alois {analysis}`.")
            else:  # without help, it stays out of `--help`
                borrowed.setdefault(entry.name, _borrowed(entry, ""))
    return make_dataclass("CheckFlags", borrowed.values(), bases=(Options,))


ApplyFlags: Any = _apply_flags()
CheckFlags: Any = _check_flags()


@dataclass
class AnyApplyOptions(ApplyFlags):
    """Use a saved model on new people. Give the inputs as you gave them to the analysis."""

    def for_analysis(self, analysis: str) -> ApplyOptions:
        """The analysis's own options. One that it does not take is refused, not ignored."""
        options_class = ANALYSES[analysis].apply_options
        taken, given = {entry.name: entry for entry in fields(options_class)}, self.given()
        for name in sorted(given.keys() - taken.keys()):
            what = "file after its folder" if name == "data" else flag(name)
            raise InputError(f"A {analysis} model takes no {what}. {options_class.USAGE}")
        for name, entry in taken.items():
            if name not in given and entry.default is entry.default_factory is MISSING:
                raise InputError(f"This is a {analysis} model. {options_class.USAGE}")
        return options_class(**given)


@dataclass
class CheckOptions(CheckedInputs, InterpretationOptions, CheckFlags):
    """Show what would be read, matched and dropped, fitting nothing.

    Put `check` in place of an analysis's name. Flags that do not bear on reading are ignored.
    """


# Each demo's analysis, and the function that writes its inputs.
DEMOS = {name: (one, one.demo) for name, one in ANALYSES.items()} | {
    name: (one, write) for one in ANALYSES.values() for name, write in one.further_demos.items()
}


@dataclass
class DemoOptions(RunOptions):
    """Run every analysis on a simulated cohort, or one of them."""

    analysis: str | None = option(
        None,
        f"One of {', '.join(DEMOS)}.",
        choices=tuple(DEMOS),
        metavar="ANALYSIS",
        positional=True,
    )
    _: KW_ONLY
    output: Path | str = option(
        "alois-demo",
        "Folder for the inputs and results.",
        parsers.source,
        metavar="DIR",
        short="-o",
    )
