"""From a table of visits and its layout to arrays of times, measurements and outcomes."""

import numpy as np
import pandas as pd

from alois.core.data.levels import fold_levels
from alois.core.data.visits import FollowUp, State, Visits, tidy_time
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.io.ids import canonical_order
from alois.io.visits import cells, outcomes, subgroups
from alois.io.visits.ages import require_ageing
from alois.io.visits.batches import batches_by_visit
from alois.io.visits.layout import VisitLayout, unit_named

# When two rows of one visit disagree, the state that comes later here holds.
_PRECEDENCE = np.array([State.UNKNOWN, State.OTHER, State.CONTROL, State.AT_RISK, State.TARGET])


def assemble(
    table: pd.DataFrame, layout: VisitLayout, label: str, ledger: Ledger, *, fitting: bool
) -> FollowUp:
    """The visits and outcomes in a table. When `fitting`, a copy of the outcome is refused."""
    subject, clock = table[layout.subject], clock_of(table, layout.time, layout, label)
    origin = origin_of(table, clock, layout, label)
    time = tidy_time(clock - origin)
    if time.isna().all():
        raise InputError(f"No row of {label} has a time. Check --time and --origin.")
    require_ageing(table, subject, clock.rename(layout.time), label)
    ledger.drop("visit", "visits", subject[time.isna()], "has no time")
    dated = [name for name in layout.outcome_times if name in table]
    clocks = {name: tidy_time(clock_of(table, name, layout, label) - origin) for name in dated}
    table = _with_undated_facts(table, layout, time)
    outcome = outcomes.person_outcomes(table, clocks | {layout.time: time}, layout, label, ledger)
    inputs = {
        column: fold_levels(table[column], layout.levels[column]).rename(column)
        if column in layout.levels
        else cells.measurements(table, column, label, ledger)
        for _, column in layout.inputs
    }
    if fitting:
        for name, columns in () if layout.adni else layout.modalities.items():
            if all(inputs[column][time.notna()].isna().all() for column in columns):
                raise InputError(
                    f"In {label}, no visit has a value of {a_few(columns)}. Leave '{name}' out."
                )
        labels = [outcome["event"], outcome["competing"], outcome["state"] == State.TARGET]
        labels += [fold_levels(table[name]) for name in (layout.diagnosis, layout.event) if name]
        times = [outcome["end"], outcome["end"] + origin, outcome["end"] - time]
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
    sources = [name for (_, name), part in zip(layout.inputs, coded, strict=True) for _ in part]
    values = _first_static_values(values, sources, np.isin(modality, layout.static), ledger)
    rank = pd.Series(np.argsort(_PRECEDENCE)[outcome["state"]]).groupby([person, time]).max()
    visits = Visits(
        people,
        values.index.get_level_values(0).to_numpy(int),
        values.index.get_level_values(1).to_numpy(float),
        _PRECEDENCE[rank],
        values.to_numpy(float),
        tuple(values.columns),
        modality,
        batches_by_visit(table, person, time, layout),
    )
    ends = outcome.groupby(person).first()
    return FollowUp(
        visits,
        ends["end"].to_numpy(float),
        ends["event"].to_numpy(bool),
        ends["competing"].to_numpy(bool),
        ends["last_well"].to_numpy(float),
        subgroups.traits(table, person, time, layout),
    )


def clock_of(table: pd.DataFrame, column: str, layout: VisitLayout, label: str) -> pd.Series:
    """A column of times as numbers, in the layout's unit."""
    is_other = layout.unit == "months" and unit_named(column) not in ("", "months")
    if is_other and column != layout.time and table[column].dtype.kind == "f":
        raise InputError(
            f"In {label}, '{layout.time}' is read in months, but '{column}' seems to be in "
            f"{unit_named(column)}. Give both in one unit, under headings that say so."
        )
    return cells.times_of(table, column, layout.unit, label, layout.adni)


def origin_of(table: pd.DataFrame, clock: pd.Series, layout: VisitLayout, label: str) -> pd.Series:
    """Each row's time zero, which is its person's."""
    subject = table[layout.subject]
    if layout.origin == layout.time:
        return clock.groupby(subject).transform("min")
    if layout.origin is None:
        return pd.Series(0.0, table.index)
    return cells.by_person(clock_of(table, layout.origin, layout, label), subject, label)


def _with_undated_facts(table: pd.DataFrame, layout: VisitLayout, time: pd.Series) -> pd.DataFrame:
    """What does not change may stand on a row without a time, such as that of enrolment."""
    facts = table[[name for modality, name in layout.inputs if modality in layout.static]]
    if time.notna().all() or facts.empty:
        return table
    undated = facts.where(time.isna(), axis=0).groupby(table[layout.subject]).transform("first")
    return table.assign(**facts.where(facts.notna(), undated))


def _merged(
    values: pd.DataFrame, person: pd.Series, time: pd.Series, ledger: Ledger
) -> pd.DataFrame:
    """One row for each person and time, in that order."""
    grouped = values.groupby([person, time])
    lowest, highest = grouped.min(), grouped.max()
    if clashes := int((lowest < highest).any(axis=1).sum()):
        ledger.note(f"At {clashes:,} visits, rows of the same time disagree: the midpoint is used.")
    return (lowest + highest) / 2


def _first_static_values(
    values: pd.DataFrame, sources: list[str], static: np.ndarray, ledger: Ledger
) -> pd.DataFrame:
    """A static column keeps only a person's first value, so a later one never reaches back."""
    changes = (values.loc[:, static].groupby(level=0).nunique() > 1).any().to_numpy()
    # The note names the input, since an indicator's name holds a level.
    for name in np.array(sources, dtype=object)[static][changes]:
        ledger.note(f"The static column '{name}' changes over time: each first value is used.")
    later = values.notna().groupby(level=0).cumsum() > 1
    return values.mask(later & static)
