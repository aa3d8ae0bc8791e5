"""Further tables, of visits or of people, brought into the table of visits."""

from collections.abc import Mapping, Sequence

import pandas as pd

from alois.data.ledger import Ledger
from alois.errors import InputError
from alois.io.adni import visits as adni_visits
from alois.io.ids import match_ids, no_shared_ids, refuse_duplicates
from alois.io.samples import read_samples
from alois.io.tables.reading import is_unnamed, label_of, read_table, require_columns
from alois.io.visits.cells import MOST_LEVELS, is_text
from alois.io.visits.layout import VisitLayout
from alois.options.base import Source


def join(
    main: pd.DataFrame,
    source: Source,
    layout: VisitLayout,
    landmarks: Sequence[float],
    ledger: Ledger,
) -> pd.DataFrame:
    """Add the columns that `main` lacks. A table of visits adds rows, which later merge by time."""
    label, subject, time = label_of(source), layout.subject, layout.time
    other = read_table(source, ledger, text={subject, *adni_visits.IDS})
    key = subject
    if layout.adni:
        other = adni_visits.without_codes(other, ledger)
        key = subject if subject in other else adni_visits.subject_column(other)
    require_columns(other, [key], label)
    new = [name for name in other.columns if name not in main.columns and name != key]
    if not new:
        raise InputError(f"The table of visits has every column of {label} already. Leave it out.")
    other = other.assign(**{subject: _partners(other[key], main[subject], label, "join", ledger)})
    other = other.dropna(subset=subject)
    if layout.adni and adni_visits.has_visit_codes(other) and adni_visits.has_visit_codes(main):
        times = adni_visits.joined_times(main, other, subject, time, landmarks, label)
        if times.isna().all():
            raise InputError(f"No visit code of {label} is in the table of visits, for its person.")
        ledger.drop("row", "join", other[subject][times.isna()], "its visit is not in the table")
        other = other.assign(**{time: times}).dropna(subset=time)
    if time in other:
        return pd.concat([main, other[[subject, time, *new]]], ignore_index=True)
    refuse_duplicates(other[subject], label, f"Give it a column '{time}', or one row a person.")
    return main.join(other.set_index(subject)[new], on=subject)


def add_baselines(
    main: pd.DataFrame, sources: Mapping[str, Source], subject: str, ledger: Ledger
) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """The table with each baseline's columns as `NAME:COLUMN`, and those names by baseline."""
    columns = {}
    for name, source in sources.items():
        table = read_samples(source, ledger, ids=main[subject].unique())
        ids = _partners(table.index.to_series(), main[subject], label_of(source), name, ledger)
        unusable = [column for column in table if _is_identifier(table[column], subject)]
        ledger.drop("column", name, unusable, "looks like an identifier")
        table = table.drop(columns=unusable).set_axis(ids)[ids.notna().to_numpy()]
        table = table.add_prefix(f"{name}:")
        columns[name] = list(table.columns)
        main = main.drop(columns=table.columns, errors="ignore").join(table, on=subject)
    return main, columns


def _partners(
    ids: pd.Series, reference: pd.Series, label: str, role: str, ledger: Ledger
) -> pd.Series:
    ours, theirs = ids.dropna().unique(), reference.unique()
    matched = match_ids(ours, theirs, ledger, label)
    if not matched:
        raise no_shared_ids(label, ours, "the table of visits", theirs)
    ledger.drop("person", role, set(ours) - matched.keys(), "not in the table of visits")
    return ids.astype(object).map(matched)


def _is_identifier(cells: pd.Series, subject: str) -> bool:
    named = cells.name in (subject, *adni_visits.IDS) or is_unnamed(str(cells.name))
    return named or (is_text(cells) and cells.nunique() > MOST_LEVELS)
