"""Which column of a table of visits means what, and its unit of time. A saved model keeps this."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from alois.core.data.visits import UNNAMED_UNIT
from alois.core.errors import InputError, a_few

MAX_MODALITIES = 16
MAX_COLUMNS = 500
_NAMES = {
    "days": r"(?<!birth)day",
    "weeks": r"week|wks?(?![a-z])",
    "months": r"month|mths?(?![a-z])",
    "years": r"year|yrs?(?![a-z])|(?<![a-z])age",
}


@dataclass(frozen=True)
class VisitLayout:
    """The roles of a table's columns and states. Its fields are keys of `model.json`."""

    subject: str
    time: str
    origin: str | None = None
    diagnosis: str | None = None
    target: list[str] = field(default_factory=list)
    at_risk: list[str] = field(default_factory=list)
    controls: list[str] = field(default_factory=list)
    event: str | None = None
    event_value: str | None = None
    event_time: str | None = None
    last_well: str | None = None
    competing: str | None = None
    competing_value: str | None = None
    competing_time: str | None = None
    censored: dict[str, int] = field(default_factory=dict)  # people by unexplained value
    subgroups: list[str] = field(default_factory=list)
    batches: list[str] = field(default_factory=list)
    modalities: dict[str, list[str]] = field(default_factory=dict)
    static: list[str] = field(default_factory=list)  # the modalities that do not change
    baselines: list[str] = field(default_factory=list)  # those of them from a table of their own
    levels: dict[str, list[str]] = field(default_factory=dict)  # of each column of text
    adni: bool = False
    unit: str = ""  # of time, where it is known

    @property
    def inputs(self) -> list[tuple[str, str]]:
        """Modality and column, in an order that the order of the options does not change."""
        return sorted((m, column) for m, columns in self.modalities.items() for column in columns)

    @property
    def measurements(self) -> list[str]:
        """The inputs that may have batch effects: all but categories and facts such as age."""
        facts = set(self.static) - set(self.baselines)
        return [name for m, name in self.inputs if m not in facts and name not in self.levels]

    @property
    def outcome_columns(self) -> list[str]:
        """The columns that hold the outcome or its times."""
        return [n for n in (self.diagnosis, self.event, self.competing, *self.outcome_times) if n]

    @property
    def outcome_times(self) -> list[str]:
        """The columns of the outcome's times, apart from the time of the visit."""
        named = (self.event_time, self.competing_time, self.last_well)
        return [name for name in dict.fromkeys(named) if name and name != self.time]

    @property
    def competing_name(self) -> str:
        """The competing event, as `COL` or `COL=VALUE`."""
        return "=".join(part for part in (self.competing, self.competing_value) if part)

    def with_only(self, inputs: Collection[str]) -> "VisitLayout":
        """The layout with only these inputs."""
        kept = {m: [c for c in columns if c in inputs] for m, columns in self.modalities.items()}
        return replace(
            self,
            modalities={name: columns for name, columns in kept.items() if columns},
            levels={name: words for name, words in self.levels.items() if name in inputs},
        )

    @property
    def clocks(self) -> list[str]:
        """Every column that holds times."""
        return [name for name in (self.time, self.origin, *self.outcome_times) if name]

    def check_inputs(self) -> None:
        """Refuse inputs that are absent, repeated, too many, or the id or outcome itself."""
        columns = [column for _, column in self.inputs]
        if not columns or not all(self.modalities.values()):
            raise InputError(
                "Name the measurements to forecast from, with --modality NAME=COL,COL, --static "
                "or --baseline. A modality needs at least one column."
            )
        if twice := [name for name, count in Counter(columns).items() if count > 1]:
            raise InputError(f"{a_few(twice)} is named in two modalities. Keep it in one.")
        if named := [name for name in columns if name in self.outcome_columns]:
            raise InputError(
                f"{a_few(named)} is the outcome, so it cannot be an input too. Leave it out of "
                "--modality and --static."
            )
        if self.subject in columns:
            raise InputError(f"'{self.subject}' holds the ids, so it cannot be an input too.")
        if len(self.modalities) > MAX_MODALITIES or len(columns) > MAX_COLUMNS:
            raise InputError(
                f"The limits are {MAX_MODALITIES} modalities and {MAX_COLUMNS} input columns, "
                f"and there are {len(self.modalities)} and {len(columns):,}. Reduce wide data to "
                "scores with `alois modules`, and give those as --baseline."
            )


def missing_flags(flags: list[str], label: str, columns: list[str]) -> InputError:
    """The error for a table that cannot be read without these options."""
    return InputError(
        f"Give {', '.join(flags)}. Only ADNI's tables, on their own clock, need none "
        f"of these. The columns of {label} are {a_few(columns, 30)}."
    )


def unit_of(layout: VisitLayout, given: str | None = None) -> str:
    """From what the table is known to hold, the option, or else the time column's name."""
    if layout.unit and given and layout.unit != given:
        raise InputError(f"The times of this table are counted in {layout.unit}, not in {given}.")
    return layout.unit or given or unit_named(layout.time) or UNNAMED_UNIT


def unit_named(heading: str) -> str:
    """The unit of time that a heading names, if any."""
    return next(
        (unit for unit, pattern in _NAMES.items() if re.search(pattern, heading.lower())), ""
    )
