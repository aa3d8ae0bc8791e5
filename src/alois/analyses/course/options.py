"""Options of `alois course`."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from alois.core import parsers
from alois.core.options import REQUIRED, ApplyOptions, RunOptions, Source, file_option, option
from alois.design.options import batch_option
from alois.io.options import ReadingOptions

MAX_SUBTYPES = 6


def _views(help: str) -> Any:
    return file_option(
        REQUIRED, help, parsers.named_sources, metavar="NAME=FILE", repeat=True, plural="views"
    )


def _controls(default: Any, help: str) -> Any:
    def parse(value: Any) -> dict[str, tuple[str, ...]]:
        if len(named := parsers.named(parsers.several(str))(value)) > 1:
            raise ValueError("one column, as COL=VALUE")
        return named

    return option(default, help, parse, metavar="COL=VALUE", names_levels=True)


def _subject() -> Any:
    help = "Column that names the person, if there are several samples of each."
    return option(None, help, metavar="COL", names_ids=True)


@dataclass
class CourseOptions(RunOptions, ReadingOptions):
    """Find the order in which markers change, and each person's subtype and stage (SuStaIn)."""

    MAIN_OPTIONS = "view samples controls output subtypes subject time adjust batch"
    PAPER_OPTIONS = "published"

    view: Mapping[str, Source] = _views("A table of markers, with a name of your choice.")
    _: KW_ONLY
    samples: Source | None = file_option(None, "Table that says who the controls are.")
    controls: Mapping[str, Sequence[str]] = _controls(
        REQUIRED, "The healthy, against whom every marker is scored."
    )
    subtypes: int | str = option(
        "auto",
        "Number of subtypes. By default it is chosen on held-out people.",
        parsers.auto_or(parsers.whole(1, MAX_SUBTYPES)),
        metavar="N|auto",
    )
    max_subtypes: int = option(
        4, "Most subtypes to try.", parsers.whole(1, MAX_SUBTYPES), metavar="N"
    )
    subject: str | None = _subject()
    batch: Sequence[str] | str = batch_option()
    adjust: Sequence[str] | str = option(
        (),
        "Covariates of the z-scores, or none. By default age, sex and head size, where the sample "
        "table has them.",
        parsers.names,
        metavar="COL,COL",
    )
    published: bool = option(
        False, "Fit the published model, with independent noise and equally likely stages."
    )


@dataclass(kw_only=True)
class CourseApplyOptions(ApplyOptions, ReadingOptions):
    """Options of `alois apply` for a result of `course`."""

    USAGE = "Give each new view as --view NAME=FILE, under the name that it had in the fit."

    view: Mapping[str, Source] = _views("A view, under the name that it had in the fit.")
    samples: Source | None = file_option(None, "Table with one row a sample.")
    controls: Mapping[str, Sequence[str]] = _controls(
        {}, "The healthy, from whom a new site's norms are learned, if not as in the fit."
    )
    subject: str | None = _subject()
