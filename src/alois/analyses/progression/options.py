"""Options of `alois progression`."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from alois.core import parsers
from alois.core.errors import InputError
from alois.core.options import REQUIRED, ApplyOptions, RunOptions, Source, file_option, option
from alois.design.options import batch_option
from alois.io.options import TableOptions

MAX_HORIZONS = 24
MAX_LANDMARKS = 12
TIME_UNITS = ("days", "weeks", "months", "years")
_STATES = parsers.several(str)


def _horizons(value: Any) -> tuple[float, ...]:
    horizons = tuple(sorted(set(parsers.several(parsers.number())(value))))
    if len(horizons) > MAX_HORIZONS or any(horizon <= 0 for horizon in horizons):
        raise ValueError(f"1 to {MAX_HORIZONS} times, each over 0")
    return horizons


def _landmarks(value: Any) -> float | tuple[float, ...]:
    landmarks = tuple(sorted(set(parsers.several(parsers.number())(value))))
    if not 0 < len(landmarks) <= MAX_LANDMARKS:
        raise ValueError(f"1 to {MAX_LANDMARKS} times")
    return landmarks if len(landmarks) > 1 else landmarks[0]


@dataclass
class ProgressionOptions(RunOptions, TableOptions):
    """Forecast an event, such as conversion to dementia, from the visits up to a landmark.

    An ADNIMERGE file needs no other option.
    """

    MAIN_OPTIONS = "output subject time diagnosis modality landmark horizons join baseline batch"

    visits: Source = file_option(
        REQUIRED, "Table with one row a visit.", metavar="VISITS", positional=True
    )
    _: KW_ONLY
    subject: str | None = option(None, "Column of each person's id.", metavar="COL")
    time: str | None = option(
        None, "Column of each visit's time: numbers, or dates (counted in days).", metavar="COL"
    )
    time_unit: str | None = option(
        None, "Unit of the times, if the column's name does not say it.", choices=TIME_UNITS
    )
    origin: str | None = option(
        None,
        "Column of each person's time zero, such as age at entry. Name the time column itself to "
        "start at the first visit, as dates do anyway.",
        metavar="COL",
    )
    diagnosis: str | None = option(None, "Column of the state at each visit.", metavar="COL")
    target: Sequence[str] = option(
        (), "States that count as the event. Dementia, if there is one.", _STATES, metavar="A,B"
    )
    at_risk: Sequence[str] = option(
        (),
        "States from which to forecast. MCI if there is one, else all but the target.",
        _STATES,
        metavar="A,B",
    )
    controls: Sequence[str] = option(
        (),
        "States milder than those at risk, for reverters and pre-training. CN, if there is one.",
        _STATES,
        metavar="A,B",
        names_levels=True,
    )
    event: str | None = option(
        None, "Column that says who had the event: 0 or 1, or the value.", metavar="COL[=VALUE]"
    )
    event_time: str | None = option(
        None, "Column of the time of the event or last contact, on the same clock.", metavar="COL"
    )
    last_well: str | None = option(
        None,
        "With --event: column of the time last seen free of it. Onset lies between the two times.",
        metavar="COL",
    )
    competing: str | None = option(
        None,
        "Column that says who had an event that rules the other out, such as death: 0 or 1, or "
        "the value. It may be the column of --event or --diagnosis.",
        metavar="COL[=VALUE]",
    )
    competing_time: str | None = option(
        None,
        "Column of the time of the competing event or last contact, if it has its own.",
        metavar="COL",
    )
    modality: Mapping[str, Sequence[str]] = option(
        {},
        "Columns that are measured together. Each modality gets its own GRU.",
        parsers.named(parsers.names),
        metavar="NAME=COL,COL",
        repeat=True,
        plural="modalities",
    )
    static: Sequence[str] = option(
        (), "Columns that do not change, such as sex.", parsers.names, metavar="COL,COL"
    )
    known: Sequence[str] = option(
        (),
        "Inputs whose values or gaps nearly tell the outcome, yet were known by the landmark.",
        parsers.names,
        metavar="COL,COL",
    )
    baseline: Mapping[str, Source] = file_option(
        {},
        "A table with one row a person, known at entry, as a further modality.",
        parsers.named_sources,
        metavar="NAME=FILE",
        repeat=True,
    )
    join: Sequence[Source] = file_option(
        (), "A further table of visits or people, for its columns.", parsers.sources, repeat=True
    )
    landmark: float | Sequence[float] | None = option(
        None,
        "When forecasts are made, by one model. Each is shown no later visit.",
        _landmarks,
        metavar="T,T",
    )
    horizons: Sequence[float] = option(
        (), "How far beyond the landmark to forecast.", _horizons, metavar="T,T"
    )
    batch: Sequence[str] | str = batch_option()
    subgroups: Sequence[str] = option(
        (),
        "Columns by which to break accuracy down. By default sex, age and the first batch.",
        parsers.names,
        metavar="COL,COL",
    )
    folds: int = option(5, "Folds of the cross-validation.", parsers.whole(2, 20), metavar="N")
    repeats: int = option(10, "Repeats of the folds.", parsers.whole(1, 100), metavar="N")
    units: Mapping[str, int] = option(
        {},
        "Size of a modality's GRU: 4, or for ADNIMERGE the published sizes.",
        parsers.named(parsers.whole(1, 64)),
        metavar="NAME=N",
        repeat=True,
    )
    no_ablations: bool = option(
        False, "Fit only `default` and the three models that it blends, in under half the time."
    )

    @property
    def landmarks(self) -> tuple[float, ...]:
        """The landmarks as a tuple, which is empty if none was given."""
        return () if self.landmark is None else parsers.several(float)(self.landmark)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.diagnosis and (self.event or self.event_time):
            raise InputError("Give either --diagnosis, or --event with --event-time, not both.")
        if bool(self.event) != bool(self.event_time):
            raise InputError("--event and --event-time go together. Give both.")
        if self.last_well and not self.event:
            raise InputError("--last-well goes with --event. A --diagnosis gives that time itself.")
        if self.competing_time and not self.competing:
            raise InputError("--competing-time needs --competing, to say who had that event.")
        if self.event and (self.target or self.at_risk or self.controls):
            raise InputError("--target, --at-risk and --controls name states of a --diagnosis.")


@dataclass
class ProgressionApplyOptions(ApplyOptions, TableOptions):
    """Forecast new people's risks with a saved model."""

    USAGE = "Give a table of visits, as in alois apply DIR VISITS, and any --join and --baseline."

    data: Source = file_option(REQUIRED, "The new people's visits.", positional=True)
    _: KW_ONLY
    baseline: Mapping[str, Source] = file_option(
        {},
        "A table with one row a person, under its name in the fit.",
        parsers.named_sources,
        metavar="NAME=FILE",
        repeat=True,
    )
    join: Sequence[Source] = file_option(
        (), "A further table of visits.", parsers.sources, repeat=True
    )
    batch: Sequence[str] | str = batch_option()
    latest: bool = option(
        False, "Forecast from each person's latest visit, and show their risk over time."
    )
    time_unit: str | None = option(
        None, "Unit of the times, which are converted to the fit's.", choices=(*TIME_UNITS, "same")
    )
