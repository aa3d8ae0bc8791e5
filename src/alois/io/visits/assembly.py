"""From a table of visits and its layout to arrays of times, measurements and outcomes."""

import numpy as np
import pandas as pd

from alois.core.data.levels import fold_levels
from alois.core.data.visits import FollowUp, State, Visits, tidy_time
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.io.ids import canonical_order
from alois.io.tables.reading import numbers
from alois.io.visits import cells, outcomes, subgroups
from alois.io.visits.layout import VisitLayout

# When two rows of one visit disagree, the state that comes later here holds.
_PRECEDENCE = np.array([State.UNKNOWN, State.OTHER, State.CONTROL, State.AT_RISK, State.TARGET])


def assemble(
    table: pd.DataFrame, layout: VisitLayout, label: str, ledger: Ledger, *, fitting: bool
) -> FollowUp:
    subject, clock = table[layout.subject], clock_of(table, layout.time, layout, label)
    origin = origin_of(table, clock, layout, label)
    time = tidy_time(clock - origin)
    if time.isna().all():
        raise InputError(f"No row of {label} has a time. Check --time and --origin.")
    ledger.drop("visit", "visits", subject[time.isna()], "has no time")
    dated = [name for name in layout.outcome_times if name in table]
    clocks = {name: tidy_time(clock_of(table, name, layout, label) - origin) for name in dated}
    fate = outcomes.fates(table, clocks | {layout.time: time}, layout, label, ledger)
    inputs = {
        column: fold_levels(table[column], layout.levels[column]).rename(column)
        if column in layout.levels
        else cells.measurements(table, column, label, ledger)
        for _, column in layout.inputs
    }
    if fitting:
        labels = [fate["event"], fate["competing"], fate["state"] == State.TARGET]
        labels += [fold_levels(table[name]) for name in (layout.diagnosis, layout.event) if name]
        times = [fate["end"], fate["end"] + origin, fate["end"] - time]
        outcomes.refuse_copies(inputs, labels, times, subject)
    coded = [
        cells.indicators(inputs[column], layout.levels[column], label, ledger)
        if column in layout.levels
        else inputs[column].to_frame()
        for _, column in layout.inputs
    ]
    modality = tuple(m for (m, _), part in zip(layout.inputs, coded, strict=True) for _ in part)
    people = pd.Index(canonical_order(subject[time.notna()].unique()), dtype=object)
    person = pd.Series(people.get_indexer(subject)).where(time.notna())
    values = _merged(pd.concat(coded, axis=1), person, time, ledger)
    values = _once(values, np.isin(modality, layout.static), ledger)
    rank = pd.Series(np.argsort(_PRECEDENCE)[fate["state"]]).groupby([person, time]).max()
    visits = Visits(
        people,
        values.index.get_level_values(0).to_numpy(int),
        values.index.get_level_values(1).to_numpy(float),
        _PRECEDENCE[rank],
        values.to_numpy(float),
        tuple(values.columns),
        modality,
    )
    ends = fate.groupby(person).first()
    return FollowUp(
        visits,
        ends["end"].to_numpy(float),
        ends["event"].to_numpy(bool),
        ends["competing"].to_numpy(bool),
        ends["well"].to_numpy(float),
        subgroups.traits(table, person, time, layout),
    )


def clock_of(table: pd.DataFrame, column: str, layout: VisitLayout, label: str) -> pd.Series:
    if layout.unit == "days":
        return cells.days(table, column, label, month_first=layout.adni).rename(column)
    return numbers(table, column, label)


def origin_of(table: pd.DataFrame, clock: pd.Series, layout: VisitLayout, label: str) -> pd.Series:
    subject = table[layout.subject]
    if layout.origin == layout.time:
        return clock.groupby(subject).transform("min")
    if layout.origin is None:
        return pd.Series(0.0, table.index)
    return cells.by_person(clock_of(table, layout.origin, layout, label), subject, label)


def _merged(
    values: pd.DataFrame, person: pd.Series, time: pd.Series, ledger: Ledger
) -> pd.DataFrame:
    """One row for each person and time, in that order."""
    grouped = values.groupby([person, time])
    lowest, highest = grouped.min(), grouped.max()
    if clashes := int((lowest < highest).any(axis=1).sum()):
        ledger.note(f"At {clashes:,} visits, rows of the same time disagree: the midpoint is used.")
    return (lowest + highest) / 2


def _once(values: pd.DataFrame, static: np.ndarray, ledger: Ledger) -> pd.DataFrame:
    """A static column keeps only a person's first value, so a later one never reaches back."""
    facts = values.loc[:, static]
    for name in facts.columns[(facts.groupby(level=0).nunique() > 1).any()]:
        ledger.note(f"The static column '{name}' changes over time: each first value is used.")
    later = values.notna().groupby(level=0).cumsum() > 1
    return values.mask(later & static)
