"""Further tables, of visits or of people, brought into the table of visits."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from alois.core.data.cells import parse_numbers
from alois.core.data.columns import ColumnType, infer_type
from alois.core.data.headings import names_covariate, names_subgroup
from alois.core.data.levels import fold_levels
from alois.core.data.visits import tidy_time
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.core.options import Source
from alois.io.adni import visit_codes
from alois.io.adni.timing import times_of_visits
from alois.io.adni.visits import with_merged_names
from alois.io.ids import match_ids, no_shared_ids, refuse_duplicates
from alois.io.missing_codes import without_codes
from alois.io.results.at_landmark import at_landmark, require_same_origin
from alois.io.samples import read_samples
from alois.io.table_reader import Part, TableReader
from alois.io.tables.reading import Table, is_unnamed, label_of, require_columns
from alois.io.visits.assembly import clock_of, origin_of
from alois.io.visits.cells import MAX_INPUT_LEVELS, is_text, iso_dates, times_of, unit_of_times
from alois.io.visits.layout import VisitLayout


def open_visits(part: Part, subject: str, clocks: Sequence[str], reader: TableReader) -> Table:
    """Open a table and blank its missing-value codes, except in the ids and the `clocks`."""
    ids = {subject, *visit_codes.IDS}
    reader.clock = [subject, next(iter(clocks), "")]
    table = reader.open(part, ids, by_visit=True)
    frame = without_codes(table.frame, reader.codes, reader.ledger, {*ids, *clocks})
    return table._replace(frame=frame)


def join(
    main: pd.DataFrame,
    part: Part,
    layout: VisitLayout,
    landmarks: Sequence[float],
    reader: TableReader,
) -> pd.DataFrame:
    """Add the columns and values that `main` lacks. Rows of visits later merge by time."""
    label, subject, time, ledger = part.label, layout.subject, layout.time, reader.ledger
    table = open_visits(part, subject, layout.clocks, reader)
    other = with_merged_names(table.frame) if layout.adni else table.frame
    key = subject
    if subject in visit_codes.IDS and subject not in other:
        key = visit_codes.subject_column(other)
    require_columns(other, [key], label)
    keys = {key, subject, time, *visit_codes.IDS, *table.hints.bookkeeping}
    new = [name for name in other.columns if name not in main.columns and name != key]
    shared = [name for name in other.columns if name in main.columns and name not in keys]
    ids = _matched_ids(other[key], main[subject], label, "join", ledger)
    other = other.assign(**{subject: ids}).dropna(subset=subject)
    if layout.unit == "days":  # two files may spell their dates differently
        main = _with_iso_dates(main, layout, "the table of visits")
        other = _with_iso_dates(other, layout, label)
    if visit_codes.are_in(other) and visit_codes.are_in(main):
        times = times_of_visits(main, other, layout, landmarks, label)
        if times.isna().all():
            raise InputError(f"No visit code of {label} is in the table of visits, for its person.")
        ledger.drop("row", "join", other[subject][times.isna()], "its visit is not in the table")
        other = other.assign(**{time: times}).dropna(subset=time)
        # They would pass for the main table's own, in the next join.
        new = [name for name in new if name not in table.hints.bookkeeping]
    by = [subject, time] if time in other else [subject]
    if time not in other:
        refuse_duplicates(other[subject], label, f"Give it a column '{time}', or one row a person.")
    other = _gaps_only(main, other, by, shared, ledger)
    if not new and other[shared].isna().all(axis=None):
        raise InputError(f"The table of visits has every value of {label} already. Leave it out.")
    if time in other:
        rows = other[[subject, time, *shared, *new]].dropna(axis=1, how="all")
        columns = [*main, *(name for name in new if name != time)]
        return pd.concat([main, rows], ignore_index=True).reindex(columns=columns)
    facts = other.set_index(subject).reindex(main[subject]).set_axis(main.index)
    filled = {
        name: main[name].where(main[name].notna(), facts[name])
        for name in shared
        if facts[name].count()
    }
    return pd.concat([main.assign(**filled), facts[new]], axis=1)


def _with_iso_dates(table: pd.DataFrame, layout: VisitLayout, label: str) -> pd.DataFrame:
    if layout.time not in table:
        return table
    return table.assign(**{layout.time: iso_dates(clock_of(table, layout.time, layout, label))})


def _gaps_only(
    main: pd.DataFrame, other: pd.DataFrame, by: list[str], shared: list[str], ledger: Ledger
) -> pd.DataFrame:
    """`other` without the values that `main` has for the same person and time."""
    if not shared:
        return other
    firsts = main.groupby(by)[shared].first().reset_index().astype(dict.fromkeys(by, object))
    existing = other[by].astype(object).merge(firsts, "left", by).set_axis(other.index)[shared]
    filled = (existing.isna() & other[shared].notna()).sum()
    unused = pd.Series({name: _differing(existing[name], other[name]) for name in shared})
    fates = {"filled gaps": filled, "were not used, as they differ from those": unused}
    for text, counts in fates.items():
        if len(counts := counts[counts > 0]):
            listed = ", ".join(f"{name} {count:,}" for name, count in counts.head(12).items())
            ledger.note(f"Values of a joined table {text} in the table of visits: {listed}.")
    return other.assign(**other[shared].where(existing.isna()))


def _differing(one: pd.Series, two: pd.Series) -> int:
    close = np.isclose(parse_numbers(one), parse_numbers(two))
    return int((one.notna() & two.notna() & ~close & (fold_levels(one) != fold_levels(two))).sum())


def add_baselines(
    main: pd.DataFrame,
    sources: Mapping[str, Source],
    layout: VisitLayout,
    landmark: float,
    reader: TableReader,
) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """The table with each baseline's columns as `NAME:COLUMN`, and those names by baseline."""
    columns, ledger, subject = {}, reader.ledger, layout.subject
    for name, source in sources.items():
        early = at_landmark(source, partial(_are_early, main, layout, landmark, ledger), ledger)
        table = read_samples(early, reader, ids=main[subject].unique(), role=name)
        ids = _matched_ids(table.index.to_series(), main[subject], label_of(source), name, ledger)
        unusable = [column for column in table if _is_identifier(table[column], subject)]
        ledger.drop("column", name, unusable, "looks like an identifier")
        table = table.drop(columns=unusable).set_axis(ids)[ids.notna().to_numpy()]
        table = table.add_prefix(f"{name}:")
        columns[name] = list(table.columns)
        main = main.drop(columns=table.columns, errors="ignore").join(table, on=subject)
    return main, columns


def _are_early(
    main: pd.DataFrame, layout: VisitLayout, landmark: float, ledger: Ledger, visits: pd.DataFrame
) -> pd.Series:
    """Which of an earlier run's visits lie at or before the landmark, on the clock of that run."""
    column, label = visits.columns.drop("age_at_visit", errors="ignore")[-1], "the table of visits"
    if column in visit_codes.COLUMNS and visit_codes.are_in(main):
        main = main.assign(**{column: visit_codes.visits(main)})
    if column not in main:
        raise InputError(
            f"A --baseline was timed by '{column}', which {label} lacks, so it cannot be cut at "
            "the landmark. Give both analyses the same --time."
        )
    clock = clock_of(main, layout.time, layout, label)
    origin = origin_of(main, clock, layout, label)
    limits, own_times = origin + landmark, clock
    if column != layout.time:  # then the last visit before the landmark sets the limit
        own_times = times_of(main, column, unit_of_times(main[column]), label, layout.adni)
        limits = own_times.where(tidy_time(clock - origin) <= landmark)
    limits = limits.groupby(main[layout.subject]).max()
    people = visits["subject"].map(
        match_ids(visits["subject"].unique(), limits.index, Ledger(), "a baseline")
    )
    times = times_of(visits, column, unit_of_times(visits[column]), "a baseline")
    ages = [name for name in main if names_covariate(name, "age") or names_subgroup(name, "age")]
    if ages and "age_at_visit" in visits:
        earlier = {"person": people, "time": times, "age": visits["age_at_visit"]}
        own = {"person": main[layout.subject], "time": own_times}
        own["age"] = parse_numbers(main[ages[0]])
        require_same_origin(pd.DataFrame(earlier), pd.DataFrame(own), column)
    elif not (unit_of_times(visits[column]) or names_covariate(column, "age")):
        ledger.note(
            f"A --baseline was cut at the landmark by '{column}', which must count from the same "
            "origin in both analyses. With an age in both tables, that would be checked."
        )
    return tidy_time(times - people.map(limits)) <= 0


def _matched_ids(
    ids: pd.Series, reference: pd.Series, label: str, role: str, ledger: Ledger
) -> pd.Series:
    ours, theirs = ids.dropna().unique(), reference.unique()
    matched = match_ids(ours, theirs, ledger, label)
    if not matched:
        raise no_shared_ids(label, ours, "the table of visits", theirs)
    ledger.drop("person", role, set(ours) - matched.keys(), "not in the table of visits")
    return ids.astype(object).map(matched)


def _is_identifier(cells: pd.Series, subject: str) -> bool:
    named = cells.name == subject or is_unnamed(str(cells.name))
    typed = infer_type(cells, used=True) in (ColumnType.ID, ColumnType.DATE)
    return named or typed or (is_text(cells) and cells.nunique() > MAX_INPUT_LEVELS)
