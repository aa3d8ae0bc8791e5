"""Options of `alois check`."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, Field, dataclass, fields, make_dataclass
from typing import Any, TypeVar

from alois.options import parsers
from alois.options.base import Options, Source, file_option, option
from alois.options.interpretation import InterpretationOptions
from alois.options.modules import ModulesOptions
from alois.options.progression import ProgressionOptions
from alois.options.reading import ReadingOptions
from alois.options.signatures import SignaturesOptions
from alois.options.staging import StagingOptions

Analysis = TypeVar("Analysis", bound=Options)

_OWN = {"data", "view", "samples", "spectra", "visits"}
_USED = {  # these change what is read
    "staging": "label subject stages batch",
    "progression": "time origin diagnosis target at_risk controls event event_time modality "
    "static baseline join landmark horizons competing competing_time last_well",
}


def _as_typed(value: Any) -> Any:
    return value


def _borrowed(entry: Field[Any]) -> tuple[str, Any, Any]:
    """An analysis's flag, taken as typed. Without help, it stays out of `--help`."""
    spec = entry.metadata["option"]
    owner = next((name for name, flags in _USED.items() if entry.name in flags.split()), None)
    kept = {key: getattr(spec, key) for key in ("metavar", "repeat", "short", "plural")}
    default = False if entry.default is False else None if spec.names_covariates else ()
    text = f"As in `alois {owner}`." if owner else ""
    return (
        entry.name,
        Any,
        option(default, text, spec.parse if spec.names_covariates else _as_typed, **kept),
    )


def _analysis_flags() -> Any:
    """So that `check` can stand in for an analysis's name on a line that is otherwise unchanged."""
    shared = {entry.name for c in (ReadingOptions, InterpretationOptions) for entry in fields(c)}
    classes = (StagingOptions, ProgressionOptions, ModulesOptions, SignaturesOptions)
    entries = {entry.name: entry for options in classes for entry in fields(options)}
    borrowed = [_borrowed(entry) for name, entry in entries.items() if name not in _OWN | shared]
    return make_dataclass("AnalysisFlags", borrowed, bases=(Options,), kw_only=True)


AnalysisFlags: Any = _analysis_flags()


@dataclass
class CheckOptions(ReadingOptions, InterpretationOptions, AnalysisFlags):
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

    def for_analysis(self, analysis: type[Analysis], **inputs: Source) -> Analysis:
        """The analysis's own options, from the flags that were given."""
        given = {entry.name: getattr(self, entry.name, ()) for entry in fields(analysis)}
        typed = {
            k: v for k, v in given.items() if not (isinstance(v, tuple) and not v) and v is not None
        }
        return analysis(**typed | inputs)
