"""Views and sample tables with a row for each person and visit, beside those with one a person."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from alois.core.data.timeline import Timeline
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.io.adni import visit_codes
from alois.io.adni.tables import DATES
from alois.io.ids import Roster, match_ids
from alois.io.samples import SampleTable
from alois.io.views.combining import Measurements
from alois.io.views.view_table import ViewTable
from alois.io.visits.layout import unit_named
from alois.io.visits.matching import Clock, VisitRows, match_visits, visit_rows

_KEY = "sample id"


class KnownVisits(NamedTuple):
    """Every visit's subject and time, by its sample's id, before the inputs are joined."""

    table: pd.DataFrame
    clock: Clock
    unit: str

    def rows_for(self, ids: Sequence[str], label: str, ledger: Ledger) -> pd.Series | None:
        """If these ids are people's and not samples', each visit's position among them."""
        roster, people = Roster(ids), self.table["subject"]
        if roster.shared(Roster(people)) <= roster.shared(Roster(self.table.index)):
            return None
        place = pd.Series(range(len(ids)), ids)
        rows = people.map(match_ids(people.unique(), ids, ledger, label)).map(place).dropna()
        ledger.drop("person", "visits", place.index.delete(rows.astype(int)), "has no visit")
        return rows.astype(int)

    def timeline(self, samples: pd.DataFrame) -> Timeline:
        """The visits with their typed rows of the sample table."""
        unit = "years" if self.unit == "days" else self.unit or unit_named(self.clock.time)
        return Timeline(samples, self.clock.subject, self.clock.time, unit)

    def described(self, table: pd.DataFrame, people: pd.Index) -> pd.DataFrame:
        """The sample table at every visit of those who have a sample among `people`.

        A column in which nobody has two values, such as sex, holds for all of a person's visits.
        """
        subjects = self.table["subject"]
        subjects = subjects[subjects.isin(subjects.reindex(people))]
        table = table.reindex(subjects.index)
        grouped = table.groupby(subjects)
        facts = table.columns[grouped.nunique().max() <= 1]
        times = self.table["time"][subjects.index].astype(float)
        times = pd.to_datetime(times, unit="D").dt.round("s") if self.unit == "days" else times
        filled = table.assign(**grouped[facts].transform("first")) if len(facts) else table
        return filled.assign(**{self.clock.subject: subjects, self.clock.time: times})


def key_by_visit(
    views: Sequence[ViewTable],
    given: list[SampleTable],
    others: Sequence[Roster],
    clock: Clock,
    ledger: Ledger,
) -> KnownVisits | None:
    """Give each table that has visits a column of samples' ids, in place. None if none has any.

    The sample tables come first, so their times are the visits'. `others` are the ids of views that
    are no tables.
    """
    rows_of = partial(visit_rows, clock=clock, ledger=ledger)
    of_samples = {
        n: rows_of(one.frame, split=(), label=one.label, role=f"sample table {n + 1}")
        for n, one in enumerate(given)
    }
    of_views = {
        view: rows_of(
            view.table.frame,
            split=view.options.split,
            label=view.label,
            role=f"{view.name} {n + 1}",
        )
        for n, view in enumerate(views)
    }
    tables = [
        rows
        for part in (of_samples, of_views)
        for rows in sorted(filter(None, part.values()), key=lambda one: -len(one.rows))
    ]
    if not any(one.rows["time"].notna().any() for one in tables):
        return None
    visits = match_visits(tables, clock.window, ledger)
    untimed = [*others] + [
        Roster(ids)
        for view in views
        if not of_views[view]
        for ids in (view.headings, *(view.table.frame[n].dropna() for n in view.candidates[:12]))
    ]
    own: dict[
        str, str
    ] = {}  # where a view goes by the sample table's own ids of samples, they stay
    for n, rows in of_samples.items():
        own = _own_ids(given[n], rows, clock, untimed) | own if rows else own
    for n, rows in of_samples.items():
        if rows:
            given[n] = given[n]._replace(
                frame=_keyed(given[n].frame, rows, clock, own), candidates=[_KEY]
            )
    for view, rows in of_views.items():
        if rows:
            frame, hints = _keyed(view.table.frame, rows, clock, own), view.table.hints
            view.table = view.table._replace(frame=frame, hints=hints._replace(people="rows"))
            view.candidates = [_KEY]
    unit = next(one.unit for one in tables if one.rows["time"].notna().any())
    return KnownVisits(visits.rename(index=own), clock, unit)


def no_visits(clock: Clock, columns: Sequence[str]) -> InputError:
    """The error for inputs of which none has both the subject and the time."""
    return InputError(
        f"No table has both '{clock.subject}' (--subject) and values of '{clock.time}' (--time). "
        f"The columns of the input are {a_few(dict.fromkeys(columns), 30)}."
    )


def at_every_visit(part: Measurements, rows: pd.Series) -> Measurements:
    """A view that was measured once, with each person's row at each of their visits."""
    samples, places = list(rows.index), rows.to_numpy()

    def repeated(table: pd.DataFrame | None) -> pd.DataFrame | None:
        return None if table is None else table.reindex(part.people).iloc[places].set_axis(samples)

    snps = part.snps and replace(part.snps, calls=partial(_columns, part.snps.calls, places))
    return replace(
        part,
        values=part.values[places],
        people=samples,
        described=repeated(part.described),
        covariates=repeated(part.covariates),
        snps=snps,
    )


def _columns(calls: object, places: np.ndarray, which: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(calls(which)[:, places])  # type: ignore[operator]


def _own_ids(
    table: SampleTable, rows: VisitRows, clock: Clock, wanted: Sequence[Roster]
) -> dict[str, str]:
    used = rows.rows.dropna(subset="sample")
    columns = (
        table.frame.loc[used.index, name] for name in table.candidates if name != clock.subject
    )
    unique = [cells for cells in columns if cells.is_unique and cells.notna().all()]
    shared = [max((Roster(cells).shared(other) for other in wanted), default=0) for cells in unique]
    people = max((Roster(used["subject"]).shared(other) for other in wanted), default=0)
    is_matched = any(shared) and (max(shared) >= people or max(shared) > len(used) / 2)
    return dict(zip(used["sample"], unique[np.argmax(shared)], strict=True)) if is_matched else {}


def _keyed(frame: pd.DataFrame, rows: VisitRows, clock: Clock, own: dict[str, str]) -> pd.DataFrame:
    samples = rows.rows["sample"].dropna().map(lambda name: own.get(name, name))
    keys = [
        clock.subject,
        clock.time,
        _KEY,
    ]
    if clock.subject in visit_codes.IDS:
        keys += [*visit_codes.IDS, *visit_codes.COLUMNS, *DATES]
    keyed = frame.loc[samples.index, frame.columns.difference(keys, sort=False)]
    return pd.concat([samples.rename(_KEY).astype(object), keyed], axis=1).reset_index(drop=True)
