"""How an option is declared, and the options that every analysis takes."""

import os
from collections.abc import Iterator
from dataclasses import MISSING, dataclass, field, fields
from pathlib import Path
from typing import Any, ClassVar, TypeAlias

from alois.core import parsers
from alois.core.errors import InputError

# A path or an object in memory. Naming pandas or anndata here would slow `alois --help`.
Source: TypeAlias = Any
REQUIRED: Any = MISSING


@dataclass(frozen=True)
class Option:
    """What the command line and the Python function both need to know of one option."""

    help: str
    parse: parsers.Parser = str
    metavar: str | None = None
    choices: tuple[str, ...] = ()
    repeat: bool = False  # the flag may be given many times
    positional: bool = False
    short: str | None = None
    plural: str | None = None  # a second keyword in Python: `views=` for `view=`
    is_input: bool = False  # files or frames, which are hashed into run.json
    shapes_result: bool = True  # false where any value gives the same tables
    reads: bool = False  # it says how to read a column, and not what the analysis does with it
    names_ids: bool = False  # its column holds ids, whatever its heading and values suggest
    names_levels: bool = False  # it names values of a column, which may be donors or people
    private: bool = False  # its value may name a participant, so only `withheld` has it
    withheld: bool = False  # its values may be a list of people, so run.json leaves them out

    @property
    def names_covariates(self) -> bool:
        """Whether the option names columns that the analysis uses."""
        return (self.metavar or "").startswith("COL") and not self.reads


def option(default: Any, help: str, parse: parsers.Parser = str, **more: Any) -> Any:
    """Declare a field of an options class. A default of False makes a switch."""
    metadata = {"option": Option(help, bool if default is False else parse, **more)}
    if isinstance(default, dict):
        return field(default_factory=default.copy, metadata=metadata)
    return field(default=default, metadata=metadata)


def file_option(default: Any, help: str, parse: parsers.Parser = parsers.files, **more: Any) -> Any:
    """Declare an option that names input data. A file may be named after a participant."""
    more = {"metavar": "FILE", "private": True} | more
    return option(default, help, parse, is_input=True, **more)


def flag(name: str) -> str:
    """An option's name on the command line."""
    return "--" + name.replace("_", "-")


@dataclass(kw_only=True)
class Options:
    """Brings each value to its parsed form, whichever interface gave it."""

    # Names between spaces. `--help` leads with the first, and puts the second apart.
    MAIN_OPTIONS = PAPER_OPTIONS = ""

    def __post_init__(self) -> None:
        for entry in fields(self):
            spec: Option = entry.metadata["option"]
            value = getattr(self, entry.name)
            if value is None and entry.default_factory is not MISSING:
                value = entry.default_factory()
            elif value is None:
                if entry.default is MISSING:
                    raise InputError(f"{flag(entry.name)} is required. {spec.help}")
                value = entry.default
            setattr(self, entry.name, None if value is None else _parse(entry.name, spec, value))

    def settings(self) -> dict[str, Any]:
        """The values that shape the result, as JSON. Files appear by name, without their folder."""
        return {name: _plain(value) for name, spec, value in self._all() if spec.shapes_result}

    def inputs(self) -> dict[str, Source]:
        """Every file or frame that was given, under a label such as `view:mri`."""
        sources: dict[str, Source] = {}
        for name, spec, value in self._all():
            if not spec.is_input or value is None:
                continue
            if spec.repeat and isinstance(value, tuple):
                value = dict(enumerate(value, 1))
            if spec.repeat:
                sources |= {f"{name}:{key}": item for key, item in value.items()}
            else:
                sources[name] = value
        return sources

    def given(self) -> dict[str, Any]:
        """The options that have a value. An unused repeatable flag is an empty tuple."""
        return {
            name: value
            for name, value in vars(self).items()
            if not (
                value is None or value is False or (isinstance(value, tuple | dict) and not value)
            )
        }

    def named_columns(self) -> set[str]:
        """The columns that the analysis uses: those of each option whose metavar starts `COL`."""
        names = set()
        for _, spec, value in self._all():
            if spec.names_covariates and value:
                names |= {value} if isinstance(value, str) else set(value)
        # `--adjust mri:icv` names a view too.
        return names | {name.partition(":")[2] for name in names if ":" in name}

    def id_columns(self) -> set[str]:
        """The columns that options declare to hold ids."""
        return {value for _, spec, value in self._all() if spec.names_ids and value}

    @classmethod
    def declared(cls) -> dict[str, Option]:
        """The declaration of each option, by its name."""
        return {entry.name: entry.metadata["option"] for entry in fields(cls)}

    def _all(self) -> Iterator[tuple[str, Option, Any]]:
        return ((name, spec, getattr(self, name)) for name, spec in self.declared().items())


@dataclass(kw_only=True)
class RunOptions(Options):
    """The options of every command that runs an analysis."""

    output: Path | str | None = option(
        None,
        "Folder to write the result to.",
        parsers.source,
        metavar="DIR",
        short="-o",
        shapes_result=False,
    )
    seed: int = option(0, "Seed of every random choice.", parsers.whole(0, 2**32 - 1), metavar="N")
    jobs: int = option(
        -1,
        "Threads to use; -1 uses every core.",
        parsers.whole(-1, 4096),
        metavar="N",
        shapes_result=False,
    )
    scheduler: str | None = option(
        None, "Run on this Dask scheduler's workers.", metavar="ADDRESS", shapes_result=False
    )
    no_report: bool = option(
        False, "Write tables and model only: no page, figures or workbook.", shapes_result=False
    )
    overwrite: bool = option(
        False, "Replace an earlier result in the output folder.", shapes_result=False
    )


def _parse(name: str, spec: Option, value: Any) -> Any:
    try:
        if spec.choices and value not in spec.choices:
            raise ValueError("one of " + ", ".join(spec.choices))
        return spec.parse(value)
    except ValueError as wanted:
        given = f", not '{value}'" if isinstance(value, str | int | float) else ""
        raise InputError(f"{flag(name)} takes {wanted}{given}.") from None


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, os.PathLike):
        return Path(value).name
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    return f"<{type(value).__name__}>"


@dataclass
class ApplyOptions(RunOptions):
    """The saved result that is to be applied."""

    USAGE: ClassVar[str] = ""  # how to give the new data, for a message

    result: Source = file_option(
        REQUIRED,
        "The earlier result.",
        parsers.source,
        metavar="DIR",
        positional=True,
        private=False,
    )
