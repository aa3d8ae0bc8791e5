"""Spectra, joined with the sample table that says whose they are."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby

import pandas as pd

from alois.core.data.headings import names_files, names_people, names_samples
from alois.core.data.spectra import Spectra
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.core.options import Source
from alois.design.subjects import NONE
from alois.io.column_types import type_columns
from alois.io.ids import Roster, canonical_order, match_ids, no_shared_ids, refuse_duplicates
from alois.io.missing_codes import without_codes
from alois.io.options import TableOptions
from alois.io.samples import one_spelling
from alois.io.spectra.sources import Reader, list_spectra, names_of_files
from alois.io.table_reader import TableReader
from alois.io.tables.reading import label_of, require_columns, typed


@dataclass(frozen=True)
class Roles:
    """The sample table's columns, by what they mean.

    For `new` spectra any column may be absent, and a stage may be unknown.
    """

    label: str
    subject: str | None = None
    stages: Sequence[str] = ()
    batch: Sequence[str] = ()
    new: bool = False

    @property
    def columns(self) -> list[str]:
        """The names of all columns that have a role."""
        return [self.label, *filter(None, [self.subject]), *(n for n in self.batch if n != NONE)]


def read_spectra(
    source: Source,
    samples: Source | None,
    roles: Roles,
    ledger: Ledger,
    options: TableOptions | None = None,
) -> Spectra:
    """Read the spectra, and each one's subject and stage from the sample table."""
    with TableReader(options, ledger) as reader:
        return _read(source, samples, roles, reader)


def _read(source: Source, samples: Source | None, roles: Roles, reader: TableReader) -> Spectra:
    ledger = reader.ledger
    if roles.label in roles.columns[1:]:
        raise InputError(f"'{roles.label}' is the label, so it cannot be the subject or batch too.")
    cells = pd.DataFrame()
    if samples is not None:
        parts = reader.parts(samples, "samples", main=True)
        tables = [reader.open(part, _AllColumns(), by_visit=True).frame for part in parts]
        cells = pd.concat(tables, ignore_index=True).astype(object)
    ids = {cell for column in cells for cell in cells[column].dropna()}
    readers = _listed(source, ids, samples, reader)
    reader.require_all_used()
    if samples is None:
        rows, label = pd.DataFrame(index=pd.Index(sorted(readers))), "the spectra"
    else:
        rows, label = _join(samples, cells, readers, roles, ledger), label_of(samples)
        require_columns(rows, [] if roles.new else roles.columns, label)
    table = _describe(rows.loc[canonical_order(rows.index)], roles, ledger, label)
    spectra, owners, names = [], [], []
    for name in table.index:
        scans = readers[name]()
        spectra += scans
        owners += [name] * len(scans)
        names += [f"{name}#{n}" for n in range(1, len(scans) + 1)] if len(scans) > 1 else [name]
    if len(spectra) > len(table):
        ledger.note("Several MS1 scans in one file were taken as replicates of its sample.")
    table = table.loc[owners].assign(sample=names).reset_index(drop=True)
    others = [c for c in rows if c not in (roles.subject, roles.label)]
    others = [c for c in others if c in roles.batch or not _is_id(c)]
    require_columns(rows, reader.types, f"{label} (--column-type)")
    covariates = without_codes(rows[others], reader.codes, ledger)
    covariates = type_columns(
        covariates, ledger, declared=reader.types, codes=reader.codes, used=roles.batch
    )
    return Spectra(spectra, table, covariates.loc[owners].reset_index(drop=True))


class _AllColumns:
    def __contains__(self, name: object) -> bool:
        return True


def _listed(
    source: Source, ids: Collection[str], samples: Source | None, reader: TableReader
) -> dict[str, Reader]:
    parts, listings = reader.parts(source, "spectra"), []
    for sheets_of_file in ([*group] for _, group in groupby(parts, lambda part: id(part.source))):
        sheets = [part.sheet for part in sheets_of_file if part.sheet]
        listings.append(list_spectra(sheets_of_file[0].source, sheets, ids, samples, reader.ledger))
    refuse_duplicates([name for named in listings for name in named], label_of(source))
    return {name: read for named in listings for name, read in named.items()}


def _join(
    samples: Source, cells: pd.DataFrame, names: Collection[str], roles: Roles, ledger: Ledger
) -> pd.DataFrame:
    """The rows of the sample table that have a spectrum, indexed by that spectrum's name.

    The column that names most spectra is used, by choice `file` or `sample`. Unlike in
    other sample tables, the first column may repeat: it often names the person.
    """
    label = label_of(samples)
    columns = sorted(cells, key=lambda c: (not names_files(c), not names_samples(c)))
    named = {column: names_of_files(cells[column].dropna().tolist(), names) for column in columns}
    listed = Roster(names)
    key = max(columns, key=lambda column: listed.shared(Roster(named[column])))
    if not (matched := match_ids(named[key], names, ledger, label)):
        raise no_shared_ids(label, named[key], "the spectra", names)
    refuse_duplicates(named[key], f"column '{key}' of {label}")
    if len(matched) < len(cells):
        ledger.note(f"Rows of the sample table without a spectrum: {len(cells) - len(matched):,}.")
    if len(matched) < len(names):
        ledger.note(f"Spectra without a row in the sample table: {len(names) - len(matched):,}.")
    ledger.drop("row", "samples", cells.index[cells[key].isna()] + 1, "names no spectrum")
    ledger.drop("row", "samples", set(named[key]) - set(matched), "has no spectrum")
    ledger.drop("spectrum", "spectra", set(names) - {*matched.values()}, "not in the sample table")
    rows = pd.DataFrame({c: typed(cells[c], c in roles.columns or _is_id(c)) for c in cells})
    rows = rows[cells[key].notna()].set_axis(named[key])
    return rows.loc[list(matched)].set_axis(list(matched.values()))


def _describe(rows: pd.DataFrame, roles: Roles, ledger: Ledger, label: str) -> pd.DataFrame:
    """Each wanted spectrum's subject and stage."""
    stage = _stages(rows, roles, ledger, label)
    if not roles.new:
        ledger.drop("spectrum", "spectra", rows.index[rows[roles.label].isna()], "has no stage")
        unwanted = (stage == "") & rows[roles.label].notna()
        ledger.drop("spectrum", "spectra", rows.index[unwanted], "its class is not among --stages")
        rows, stage = rows[stage != ""], stage[stage != ""]
    table = pd.DataFrame({"subject": _subjects(rows, roles, ledger, label), "stage": stage})
    given = table.groupby("subject")["stage"]
    if (given.nunique() > 1).any():
        subject = given.nunique().idxmax()
        raise InputError(
            f"In {label}, '{subject}' has spectra of the stages "
            f"{a_few(given.get_group(subject).unique())}. A person has one stage: correct the "
            "table, keep one visit for each person, or check --subject."
        )
    return table


def _stages(rows: pd.DataFrame, roles: Roles, ledger: Ledger, label: str) -> pd.Series:
    """Each row's stage, or "" if it has none that is wanted."""
    if roles.label not in rows:
        return pd.Series("", rows.index)
    stage = one_spelling(rows[roles.label], ledger).fillna("")
    if not roles.stages:
        return stage
    present = sorted(set(stage) - {""})
    wanted = match_ids(present, roles.stages, Ledger(), label)
    absent = [name for name in roles.stages if name not in wanted.values()]
    if absent and not roles.new:
        raise InputError(
            f"--stages names {a_few(absent)}, but the spectra's values of '{roles.label}' in "
            f"{label} are {a_few(present)}."
        )
    return stage.map(lambda name: wanted.get(name, ""))


def _subjects(rows: pd.DataFrame, roles: Roles, ledger: Ledger, label: str) -> pd.Series:
    """Replicates split between folds would leak, so a column of people is never ignored."""
    column = roles.subject if roles.subject in rows else None
    if column is None:
        filled = rows.drop(columns=roles.label, errors="ignore").dropna(axis=1, how="all")
        sample_ids = filter(names_samples, filled.dropna(axis=1).columns)
        column = _column_of_people(filled) or next(sample_ids, None)
        if column is None or rows[column].nunique() == len(rows):
            if not roles.new:
                ledger.note("Each row was taken as another person. Name replicates with --subject.")
            return rows.index.to_series() if column is None else rows[column]
        ledger.note(f"Column '{column}' was taken to name the person. --subject names another.")
    if rows[column].isna().any():
        raise InputError(
            f"In {label}, spectrum '{rows[column].isna().idxmax()}' has no '{column}'. Name its "
            "person, so that it stays in one fold with their other spectra."
        )
    return one_spelling(rows[column], ledger)


def _column_of_people(rows: pd.DataFrame) -> str | None:
    """Of several, a full one that joins the most spectra: the others may only number the rows."""
    named = list(filter(names_people, rows.columns))
    return min(named, key=lambda n: (rows[n].isna().any(), rows[n].nunique(), n), default=None)


def _is_id(column: str) -> bool:
    return names_people(column) or names_samples(column) or names_files(column)
