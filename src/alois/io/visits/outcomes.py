"""What became of each person: from a diagnosis at each visit, or from an event and its time."""

import numpy as np
import pandas as pd

from alois.core.data.levels import fold_levels
from alois.core.data.visits import State, tidy_time
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.io.tables.reading import require_columns
from alois.io.visits.cells import by_person
from alois.io.visits.layout import VisitLayout
from alois.io.visits.states import event_values, marked_rows

_MIN_EVENTS_ON_VISITS = 5  # events; fewer may all fall on visits by chance
_MIN_PEOPLE_FOR_COPY = 20  # people; among fewer, two columns may agree by chance

Clocks = dict[str, pd.Series]


def person_outcomes(
    table: pd.DataFrame, clocks: Clocks, layout: VisitLayout, label: str, ledger: Ledger
) -> pd.DataFrame:
    """Each row's state, with its person's end, event, competing event and last time seen well.

    `clocks` holds the columns of times, counted from the origin. New people may come without the
    outcome's columns.
    """
    if layout.diagnosis in table:
        outcome = _from_diagnoses(table, clocks[layout.time], layout)
    elif layout.event in table and layout.event_time in clocks:
        outcome = _from_events(table, clocks, layout, label, ledger)
    else:
        unknown = {"state": int(State.UNKNOWN), "end": np.nan, "last_well": np.nan}
        return pd.DataFrame(unknown | {"event": False, "competing": False}, table.index)
    outcome["competing"] = False
    if layout.competing:
        needed = [layout.competing, layout.competing_time or layout.time]
        require_columns(table, needed, f"{label}, which holds outcomes,")
        outcome = _with_competing(outcome, table, clocks, layout, label, ledger)
    if layout.event:
        subject = table[layout.subject]
        outcome["last_well"] = _last_well(outcome, subject, clocks, layout, label, ledger)
    return outcome


def _from_diagnoses(table: pd.DataFrame, time: pd.Series, layout: VisitLayout) -> pd.DataFrame:
    """The end is the first visit in the target state, or else the last diagnosis."""
    subject, words = table[layout.subject], fold_levels(table[layout.diagnosis])
    roles = {State.TARGET: layout.target, State.AT_RISK: layout.at_risk}
    roles[State.CONTROL] = layout.controls
    rules = [words.isna(), *(words.isin(states) for states in roles.values())]
    state = np.select(rules, [State.UNKNOWN, *roles], State.OTHER)
    first_diagnosed = time.where(state == State.TARGET).groupby(subject).transform("min")
    examined = (state != State.UNKNOWN) & ~(time >= first_diagnosed)
    if layout.competing == layout.diagnosis:
        examined &= ~words.isin(event_values(layout.competing_value))
    last_well = time.where(examined).groupby(subject).transform("max").fillna(first_diagnosed)
    end, event = first_diagnosed.fillna(last_well), first_diagnosed.notna()
    return pd.DataFrame({"state": state, "end": end, "last_well": last_well, "event": event})


def _from_events(
    table: pd.DataFrame, clocks: Clocks, layout: VisitLayout, label: str, ledger: Ledger
) -> pd.DataFrame:
    """Without an event or a time, the last visit is the end."""
    subject, cells = table[layout.subject], table[layout.event]
    marked = marked_rows(cells, layout.event_value, "--event", label)
    event = marked.groupby(subject).transform("any")
    known = cells.notna().groupby(subject).transform("any")
    end = _person_time(clocks, str(layout.event_time), subject, layout, label)
    if (open_ended := known & ~event & end.isna()).any() and not layout.competing_time:
        count = subject[open_ended].nunique()
        ledger.note(f"{count:,} people have no event and no end time: it is their last visit.")
    end = end.mask(open_ended, clocks[layout.time].groupby(subject).transform("max")).where(known)
    return pd.DataFrame({"state": int(State.AT_RISK), "end": end, "event": event & end.notna()})


def _with_competing(
    outcome: pd.DataFrame,
    table: pd.DataFrame,
    clocks: Clocks,
    layout: VisitLayout,
    label: str,
    ledger: Ledger,
) -> pd.DataFrame:
    """Whichever event comes first holds. With one time for both, it is that of the event itself."""
    subject, time, cells = table[layout.subject], clocks[layout.time], table[layout.competing]
    marked = marked_rows(cells, layout.competing_value, "--competing", label)
    had_competing, end = marked.groupby(subject).transform("any"), outcome["end"]
    if layout.competing_time not in (None, layout.time):
        when = _person_time(clocks, str(layout.competing_time), subject, layout, label)
        if undated := subject[had_competing & ~outcome["event"] & when.isna()].nunique():
            ledger.note(f"{undated:,} competing events have no time: the last contact is used.")
        when = when.where(had_competing, np.fmax(when, end)).fillna(end)
    elif layout.event:
        when = end
    else:
        when = _time_of_marked_row(marked, end, subject, time, ledger).fillna(end)
    competing = had_competing & end.notna() & (~outcome["event"] | (when < end))
    event = outcome["event"] & ~competing
    end = end.where(event | end.isna(), when)
    last_well = np.minimum(outcome.get("last_well", end), end)
    return outcome.assign(end=end, event=event, competing=competing, last_well=last_well)


def _time_of_marked_row(
    marked: pd.Series, last_seen: pd.Series, subject: pd.Series, time: pd.Series, ledger: Ledger
) -> pd.Series:
    """The time of a competing event that has no column of times: that of the row that marks it.

    A mark on every row says only that it came after the last of them.
    """
    first = time.where(marked).groupby(subject).transform("min")
    if not (first < last_seen).any():
        return first
    last = time.groupby(subject).transform("max").where(first.notna())
    gaps = time.sort_values().groupby(subject).diff()
    ledger.note(
        "The competing event has no time, so it was put half a usual gap after the last visit. "
        "Give --competing-time if the table has it."
    )
    return last.where(last > last_seen, tidy_time(last + gaps[gaps > 0].median() / 2))


def _last_well(
    outcome: pd.DataFrame,
    subject: pd.Series,
    clocks: Clocks,
    layout: VisitLayout,
    label: str,
    ledger: Ledger,
) -> pd.Series:
    """Event times are exact, unless a column says otherwise or they all fall on visits."""
    time, end, event = clocks[layout.time], outcome["end"], outcome["event"]
    if layout.last_well == layout.event_time:
        return end
    if layout.last_well in clocks and layout.last_well != layout.time:
        last_well = _person_time(clocks, str(layout.last_well), subject, layout, label)
        if late := subject[event & (last_well > end)].nunique():
            raise InputError(
                f"In {label}, '{layout.last_well}' lies after the event for {late:,} people. It "
                "must be the last time at which they were seen free of it."
            )
        return np.minimum(last_well.fillna(end), end)
    on_a_visit = (time == end)[event].groupby(subject).any()
    if layout.last_well is None:
        if len(on_a_visit) < _MIN_EVENTS_ON_VISITS or on_a_visit.mean() < 0.95:
            return end
        ledger.note(
            f"The times in '{layout.event_time}' fall on visits, so each onset was taken to lie "
            f"between that visit and the one before. If they are exact, give --last-well "
            f"{layout.event_time}."
        )
    free = (time < end) | ((time == end) & ~event)
    return time.where(free).groupby(subject).transform("max").fillna(end)


def _person_time(
    clocks: Clocks, column: str, subject: pd.Series, layout: VisitLayout, label: str
) -> pd.Series:
    """A time that each person has once."""
    person_time = by_person(clocks[column].rename(column), subject, label)
    first = clocks[layout.time].groupby(subject).transform("min")
    if (person_time < first)[person_time.notna()].groupby(subject).first().mean() > 0.75:
        raise InputError(
            f"In {label}, '{column}' lies before the first visit for most people. It must be on "
            f"the same clock as '{layout.time}'."
        )
    return person_time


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


def _recodes(ours: np.ndarray, theirs: np.ndarray, people: np.ndarray) -> bool:
    both = (ours >= 0) & (theirs >= 0)
    if len(pd.unique(people[both])) < _MIN_PEOPLE_FOR_COPY:
        return False
    ours, theirs = ours[both], theirs[both]
    counts = {len(pd.unique(codes)) for codes in (ours, theirs, ours * (theirs.max() + 1) + theirs)}
    return len(counts) == 1 and counts != {1}


def _ranks_alike(cells: pd.Series, time: pd.Series, people: np.ndarray) -> bool:
    both = (cells.notna() & time.notna()).to_numpy()
    ours, theirs = cells[both], time[both]
    too_few = len(pd.unique(people[both])) < _MIN_PEOPLE_FOR_COPY
    if too_few or min(ours.nunique(), theirs.nunique()) < 3:
        return False
    return bool(max(abs(ours.corr(theirs)), abs(ours.rank().corr(theirs.rank()))) > 0.9999)
