"""Options that give the columns of the sample table their roles."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from alois.core import parsers
from alois.core.options import Options, option


class Survival(NamedTuple):
    """Two columns of the sample table, and the value of the second that marks an event."""

    time: str
    event: str
    value: str | None = None


def _outcomes(value: Any) -> tuple[Survival, ...]:
    """`"time,event"`, `("time", "event=2")`, or several of either."""
    items = [value] if isinstance(value, str | Survival) else list(value)
    if len(items) == 2 and all(isinstance(item, str) and "," not in item for item in items):
        items = [items]
    return tuple(dict.fromkeys(map(_outcome, items)))


def _outcome(value: Any) -> Survival:
    if isinstance(value, Survival):
        return value
    columns = parsers.names(value)
    if len(columns) != 2:
        raise ValueError("two columns, as TIME,EVENT or TIME,EVENT=VALUE")
    event, _, marker = columns[1].partition("=")
    return Survival(columns[0], event.strip(), marker.strip() or None)


def batch_option() -> Any:
    """Declare `--batch`."""
    return option(
        (),
        "Columns of sites, scanners or plates, to allow for. Headings such as site, batch and "
        "cohort are found by themselves; none turns that off.",
        parsers.names,
        metavar="COL,COL",
    )


def ancestry_option() -> Any:
    """Declare `--ancestry`."""
    return option(
        "auto",
        "Components of ancestry to allow for, where there are genotypes.",
        parsers.auto_or(parsers.whole(0, 100)),
        metavar="N|auto",
    )


def adjust_option() -> Any:
    """Declare `--adjust`."""
    return option(
        (),
        "Covariates to take out of all views, or as VIEW:COL out of one.",
        parsers.names,
        metavar="COL,COL",
    )


@dataclass(kw_only=True)
class InferenceOptions(Options):
    """The options that choose outcomes and covariates, in a fit and in `apply`."""

    subject: str | None = option(
        None,
        "Column that names the person or family, whose samples then count as one. A heading such "
        "as donor_id is found by itself; none turns that off.",
        metavar="COL",
        names_ids=True,
    )
    batch: Sequence[str] | str = batch_option()
    outcome: Sequence[str] | str = option(
        (),
        "Outcomes to model on each module. By default every usable column, led by the diagnosis.",
        parsers.names,
        metavar="COL,COL",
    )
    covariates: Sequence[str] | str = option(
        (),
        "Covariates of those models and of the differences between groups, or none. By default "
        "age, sex and APOE, where the sample table has them.",
        parsers.names,
        metavar="COL,COL",
    )
    reference: Mapping[str, str] = option(
        {},
        "The group that the others are compared with, if its name does not say so.",
        parsers.named(str),
        metavar="COL=LEVEL",
        repeat=True,
        names_levels=True,
    )
    order: Mapping[str, Sequence[str]] = option(
        {},
        "Groups from lowest to highest, to model them as an ordinal outcome too. CN, MCI and "
        "dementia are ordered by themselves.",
        parsers.named(parsers.several(str)),
        metavar="COL=A,B,C",
        repeat=True,
        names_levels=True,
    )
    model: str | None = option(
        None,
        "Your own model, such as 'MMSE ~ score * time + age', in which score is each module's.",
        metavar="FORMULA",
    )
    survival: Sequence[Any] | str = option(
        (),
        "Columns of follow-up time and event, to test against each module.",
        _outcomes,
        metavar="TIME,EVENT[=VALUE]",
        repeat=True,
    )

    @property
    def named_outcomes(self) -> list[str]:
        """The columns that an option makes an outcome."""
        timed = [column for named in self.survival for column in named[:2]]
        return [*self.outcome, *self.reference, *self.order, *timed]

    def reference_of(self, column: str | None) -> str | None:
        """The reference level that `--reference` or `--order` gives a column, if any."""
        order = self.order.get(column or "", ())
        return self.reference.get(column or "") or next(iter(order), None)
