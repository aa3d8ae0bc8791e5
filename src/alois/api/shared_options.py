"""Options of `apply`, `check` and `demo`, which gather those of every analysis."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, MISSING, Field, dataclass, field, fields, make_dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from alois.api.catalogue import ANALYSES
from alois.errors import InputError
from alois.options import parsers
from alois.options.apply import ApplyOptions
from alois.options.base import Option, Options, RunOptions, Source, file_option, flag, option
from alois.options.interpretation import InterpretationOptions
from alois.options.reading import ReadingOptions

Own = TypeVar("Own", bound=Options)


def _borrowed(entry: Field[Any], help: str) -> tuple[str, Any, Any]:
    """An analysis's option, left as typed for the analysis's own class to parse."""
    spec: Option = entry.metadata["option"]
    parse = spec.parse if spec.is_input or spec.names_covariates else lambda value: value
    metadata = {"option": replace(spec, help=help, parse=parse, choices=())}
    default = False if entry.default is False else None
    return entry.name, Any, field(default=default, metadata=metadata, kw_only=not spec.positional)


def _given(options: Options) -> dict[str, Any]:
    """Click gives an empty tuple for a repeatable flag that was not used."""
    return {
        name: value
        for name, value in vars(options).items()
        if not (value is None or value is False or (isinstance(value, tuple | dict) and not value))
    }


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
    """So that `check` can stand in for an analysis's name on a line that is otherwise unchanged."""
    own = {entry.name for c in (ReadingOptions, InterpretationOptions) for entry in fields(c)}
    borrowed = {}
    for analysis, declared in ANALYSES.items():
        for entry in fields(declared.options):
            if entry.name in own | {"view", "samples"} or entry.metadata["option"].positional:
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
        """Refuses an option that this analysis does not take, rather than ignore it."""
        own_class = ANALYSES[analysis].apply_options
        own, given = {entry.name: entry for entry in fields(own_class)}, _given(self)
        for name in sorted(given.keys() - own.keys()):
            what = "file after its folder" if name == "data" else flag(name)
            raise InputError(f"A {analysis} model takes no {what}. {own_class.USAGE}")
        for name, entry in own.items():
            if name not in given and entry.default is entry.default_factory is MISSING:
                raise InputError(f"This is a {analysis} model. {own_class.USAGE}")
        return own_class(**given)


@dataclass
class CheckOptions(ReadingOptions, InterpretationOptions, CheckFlags):
    """Show what would be read, matched and dropped, fitting nothing.

    Put `check` in place of an analysis's name. Flags that do not bear on reading are ignored.
    """

    data: Sequence[Source] = file_option(
        (),
        "Views, expression, spectra or visits.",
        parsers.sources,
        metavar="INPUTS",
        positional=True,
        repeat=True,
    )
    _: KW_ONLY
    view: Mapping[str, Source] = file_option(
        {},
        "One kind of measurement, with a name of your choice.",
        parsers.named_sources,
        metavar="NAME=FILE",
        repeat=True,
        plural="views",
    )
    samples: Source | None = file_option(None, "Table with one row a sample.")

    @property
    def keeps_categories(self) -> bool:
        return bool(self.label)

    @property
    def only_input(self) -> Source | None:
        return self.data[0] if len(self.data) == 1 and not self.view else None

    def for_analysis(self, analysis: type[Own], **inputs: Source) -> Own:
        """The analysis's own options, from the flags that were given."""
        own = {entry.name for entry in fields(analysis)}
        return analysis(**{k: v for k, v in _given(self).items() if k in own} | inputs)


@dataclass
class DemoOptions(RunOptions):
    """Run every analysis on a simulated cohort, or one of them."""

    analysis: str | None = option(
        None,
        f"One of {', '.join(ANALYSES)}.",
        choices=tuple(ANALYSES),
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
