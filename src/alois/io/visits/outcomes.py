"""What became of each person: from a diagnosis at each visit, or from an event and its time."""

from dataclasses import replace

import numpy as np
import pandas as pd

from alois.data.ledger import Ledger
from alois.data.levels import fold_level, fold_levels
from alois.data.visits import State
from alois.errors import InputError, a_few
from alois.io.tables.reading import coerce
from alois.io.visits.cells import by_person, levels_of
from alois.io.visits.layout import VisitLayout

_YES, _NO = {"1", "true", "yes", "y"}, {"0", "false", "no", "n"}
_DEMENTIA = {"dementia", "demented", "ad"}
_IMPAIRED = {"mci", "emci", "lmci"}
_NORMAL = {"cn", "nl", "nc", "smc", "normal", "control"}
_FEWEST_FOR_A_COPY = 20  # people; among fewer, two columns may agree by chance


def with_states(layout: VisitLayout, cells: pd.Series, label: str, ledger: Ledger) -> VisitLayout:
    """The layout with each state's role, from the options or else from the usual names."""
    found = set(levels_of(cells, label))
    named = [
        [fold_level(s) for s in given] for given in (layout.target, layout.at_risk, layout.controls)
    ]
    every = [state for states in named for state in states]
    holds = f"In {label}, column '{cells.name}' holds {a_few(sorted(found), 30)}"
    if absent := set(every) - found:
        raise InputError(f"{holds}, but not {a_few(sorted(absent))}.")
    if len(set(every)) < len(every):
        raise InputError("A state may be named in only one of --target, --at-risk and --controls.")
    free = found - set(every)
    target = set(named[0]) or free & (_YES if found <= _YES | _NO else _DEMENTIA)
    if not target:
        raise InputError(f"{holds}. Name the state to forecast with --target.")
    at_risk = set(named[1]) or free & _IMPAIRED or free - target
    if not at_risk:
        raise InputError(f"{holds}, so no one is at risk of {a_few(sorted(target))}.")
    free -= target | at_risk
    controls = set(named[2]) or free & _NORMAL or _milder(free, at_risk, target)
    if other := free - controls:
        ledger.note(
            f"The states {a_few(sorted(other))} are neither at risk, the target nor controls: "
            "they count as free of the event."
        )
    return replace(
        layout, target=sorted(target), at_risk=sorted(at_risk), controls=sorted(controls)
    )


def from_diagnoses(
    cells: pd.Series, subject: pd.Series, time: pd.Series, layout: VisitLayout
) -> pd.DataFrame:
    """Each row's state, end and event. The end is the first target, or else the last diagnosis."""
    words = fold_levels(cells)
    roles = {State.TARGET: layout.target, State.AT_RISK: layout.at_risk}
    roles[State.CONTROL] = layout.controls
    rules = [words.isna(), *(words.isin(states) for states in roles.values())]
    state = np.select(rules, [State.UNKNOWN, *roles], State.OTHER)
    onset = time.where(state == State.TARGET).groupby(subject).transform("min")
    last = time.where(state != State.UNKNOWN).groupby(subject).transform("max")
    return pd.DataFrame({"state": state, "end": onset.fillna(last), "event": onset.notna()})


def from_events(
    cells: pd.Series,
    event_time: pd.Series,
    subject: pd.Series,
    time: pd.Series,
    layout: VisitLayout,
    label: str,
    ledger: Ledger,
) -> pd.DataFrame:
    """Each row's state, end and event. Without an event or a time, the last visit is the end."""
    words = fold_levels(cells)
    if layout.event_value is None and not words.dropna().isin(_YES | _NO).all():
        raise InputError(
            f"In {label}, column '{cells.name}' holds {a_few(sorted(words.dropna().unique()))}. "
            f"Say which value is the event, as in --event {cells.name}=VALUE."
        )
    values = (
        _YES if layout.event_value is None else set(map(fold_level, layout.event_value.split(",")))
    )
    event = words.isin(values).groupby(subject).transform("any")
    known = words.notna().groupby(subject).transform("any")
    end, visits = by_person(event_time, subject, label), time.groupby(subject)
    if (end < visits.transform("min")).groupby(subject).first().mean() > 0.75:
        raise InputError(
            f"In {label}, '{layout.event_time}' lies before the first visit for most people. It "
            f"must be on the same clock as '{layout.time}'."
        )
    if (open_ended := known & ~event & end.isna()).any():
        count = subject[open_ended].nunique()
        ledger.note(f"{count:,} people have no event and no end time: it is their last visit.")
    end = end.mask(open_ended, visits.transform("max")).where(known)
    return pd.DataFrame({"state": int(State.AT_RISK), "end": end, "event": event & end.notna()})


def refuse_copies(
    inputs: dict[str, pd.Series],
    labels: list[pd.Series],
    times: list[pd.Series],
    subject: pd.Series,
) -> None:
    """Refuse an input that recodes one of the outcome's labels, or ranks rows as its time does."""
    people = pd.factorize(subject)[0]
    codes = [pd.factorize(label)[0] for label in labels]
    for name, cells in inputs.items():
        ours, known = pd.factorize(cells)[0], cells.notna().to_numpy()
        forms = (ours, known.astype(int))  # a column may also be filled for cases alone
        copied = any(_recodes(form, theirs, people) for form in forms for theirs in codes)
        if cells.dtype.kind == "f":
            copied = copied or any(_ranks_alike(cells, time, people) for time in times)
        if copied:
            raise InputError(
                f"The input '{name}' is a copy of the outcome or of its time. Leave it out: a "
                "forecast may use only what is known by the landmark."
            )


def _milder(states: set[str], at_risk: set[str], target: set[str]) -> set[str]:
    """Where states are numbers that rise towards the target, those below the states at risk."""
    every = sorted(states | at_risk | target)
    number = dict(zip(every, coerce(pd.Series(every, dtype=object)), strict=True))
    lowest = min(number[state] for state in at_risk)
    rising = all(number[state] > lowest for state in target)
    return {state for state in states if rising and number[state] < lowest}


def _recodes(ours: np.ndarray, theirs: np.ndarray, people: np.ndarray) -> bool:
    both = (ours >= 0) & (theirs >= 0)
    if len(pd.unique(people[both])) < _FEWEST_FOR_A_COPY:
        return False
    ours, theirs = ours[both], theirs[both]
    counts = {len(pd.unique(codes)) for codes in (ours, theirs, ours * (theirs.max() + 1) + theirs)}
    return len(counts) == 1 and counts != {1}


def _ranks_alike(cells: pd.Series, time: pd.Series, people: np.ndarray) -> bool:
    both = (cells.notna() & time.notna()).to_numpy()
    ours, theirs = cells[both], time[both]
    if (
        len(pd.unique(people[both])) < _FEWEST_FOR_A_COPY
        or min(ours.nunique(), theirs.nunique()) < 3
    ):
        return False
    return bool(max(abs(ours.corr(theirs)), abs(ours.rank().corr(theirs.rank()))) > 0.9999)
