"""From a table, once its ids are known, to a matrix of people by features."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from alois.data.annotations import date_like
from alois.data.ledger import Ledger
from alois.errors import InputError, a_few
from alois.io.ids import refuse_duplicates
from alois.io.tables.id_columns import id_columns, names_ids, text_columns
from alois.io.tables.long_tables import remedy_for_repeats, split_rows
from alois.io.tables.reading import Table, coerce, is_unnamed, not_a_number, typed
from alois.io.views.measurements import Measurements, describe_features
from alois.options.reading import ReadingOptions

_TRUTHS = {"TRUE": "1", "True": "1", "true": "1", "FALSE": "0", "False": "0", "false": "0"}
_SUMMARY = r"(?i)(?:grand )?totals?:?|sum|mean|average|median"  # added in a spreadsheet
_DESCRIBES = "describes the features"
_ANNOTATION = re.compile(
    r"(?i)(gene|probe|entrez|ensembl|hugo|hgnc|transcript|uniprot)([_ .]?[a-z]+)*|symbol|name"
    r"|description|locuslink|chr|chrom|chromosome|start|end|stop|strand|length|pos|position"
)


@dataclass(eq=False)
class ViewTable:
    """A view's table, while it may still be open which way round it is."""

    name: str
    label: str
    table: Table
    options: ReadingOptions

    @cached_property
    def candidates(self) -> list[str]:
        """The columns that may hold the ids of the rows."""
        if self.table.annotations:
            return [self.table.frame.columns[0]]
        found = id_columns(self.table.frame, self.options.id_column)
        if not (found := [name for name in found if name not in self.options.split]):
            raise InputError(
                f"{self.label} has no column of ids: its first, '{self.table.frame.columns[0]}', "
                "holds measurements. Add one, or name it with --id-column."
            )
        return found

    @property
    def headings(self) -> list[str]:
        """The ids of the people, if features are in rows."""
        names = self.table.frame.columns[self.table.annotations :]
        return [name for name in names if name != self.candidates[0] and not is_unnamed(name)]


def measure(view: ViewTable, people_column: str | None, ledger: Ledger) -> dict[str, Measurements]:
    """The view, or those that `--split` makes of it. No `people_column` means features in rows."""
    frame = view.table.frame
    columns = [name for name in view.options.split if name in frame.columns]
    if not columns:
        return {view.name: _measure(view, view.name, frame, people_column, ledger)}
    parts = {f"{view.name}_{k}": part for k, part in split_rows(frame, columns, view.label).items()}
    return {name: _measure(view, name, part, people_column, ledger) for name, part in parts.items()}


def _measure(
    view: ViewTable, name: str, frame: pd.DataFrame, people_column: str | None, ledger: Ledger
) -> Measurements:
    key, transposed = people_column or view.candidates[0], people_column is None
    if nameless := int(frame[key].isna().sum()):
        ledger.note(f"Rows of view '{name}' that have no id were left out: {nameless:,}.")
        frame = frame[frame[key].notna()].reset_index(drop=True)
    if not transposed and (totals := frame[key].map(str).str.fullmatch(_SUMMARY)).any():
        ledger.note(f"In view '{name}', {a_few(frame[key][totals])} was taken to be no person.")
        frame = frame[~totals].reset_index(drop=True)
    rows = list(typed(frame[key], as_text=True))
    if len(set(rows)) < len(rows):
        refuse_duplicates(rows, view.label, _remedy(frame, key, transposed))
    aside = _not_measurements(view, frame, key, transposed)
    values, kept_rows, kept_columns = _numbers(frame, {key, *aside}, rows, view.label)
    aside |= dict.fromkeys(
        frame.columns.difference([key, *aside, *kept_columns]), "text, not numbers"
    )
    for column, reason in aside.items():
        # The page names what is listed as a column, so that must never be a person.
        may_be_person = transposed and reason != _DESCRIBES
        ledger.drop("row" if may_be_person else "column", name, [column], reason)
    wordy = [row for row, kept in zip(rows, kept_rows, strict=True) if not kept]
    ledger.drop("column" if transposed else "row", name, wordy, "text, not numbers")
    rows = [row for row, kept in zip(rows, kept_rows, strict=True) if kept]
    if not values.size:
        raise InputError(
            f"{view.label} has no column of numbers. Its columns are {a_few(frame.columns)}."
        )
    described = pd.DataFrame(view.table.described) if view.table.described else None
    if transposed:
        features = describe_features(rows, frame.loc[kept_rows, [n for n in frame if n in aside]])
        ledger.note(f"View '{name}' was read with features in rows and people in columns.")
        format = f"{view.table.format}, features in rows"
        return Measurements(
            view.label, format, values.T, kept_columns, features, described, source=view.name
        )
    features = describe_features(kept_columns)
    format = f"{view.table.format}, people in rows"
    return Measurements(view.label, format, values, rows, features, described, source=view.name)


def _remedy(frame: pd.DataFrame, key: str, transposed: bool) -> str:
    if not transposed:
        return remedy_for_repeats(frame, key, can_split=True)
    if date_like(frame[key][frame[key].duplicated()]):
        return "A spreadsheet seems to have turned gene names into dates. Restore the names."
    return "Give each row its own name, such as its probe, and the genes in a column 'gene'."


def _not_measurements(
    view: ViewTable, frame: pd.DataFrame, key: str, transposed: bool
) -> dict[str, str]:
    """Columns that are set aside by their heading, each with the reason."""
    aside, ignored = {}, set(view.options.ignore_columns)
    for position, name in enumerate(frame.columns):
        if name == key:
            continue
        if name in ignored:
            aside[name] = "named in --ignore-columns"
        elif is_unnamed(name):
            aside[name] = "no heading"
        elif position < view.table.annotations or (transposed and _ANNOTATION.fullmatch(name)):
            aside[name] = _DESCRIBES
        elif transposed and re.fullmatch(_SUMMARY, name):
            aside[name] = "a summary, not a person"
        elif names_ids(name):
            aside[name] = "an id, not a measurement"
    return aside


def _numbers(
    frame: pd.DataFrame, skipped: set[str], rows: list[str], label: str
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The matrix, a mask of its rows, and its columns.

    A row or column with words and no number is a note, and is left out. A word anywhere else is a
    fault in the data.
    """
    texts = set(text_columns(frame))
    columns = [name for name in frame.columns if name not in skipped]
    values = np.empty((len(columns), len(frame)), np.float32).T
    words = {}
    plain = np.array([name not in texts for name in columns], bool)
    positions = frame.columns.get_indexer(columns)
    with np.errstate(over="ignore"):
        for part in np.array_split(np.flatnonzero(plain), 1 + values.size // 4_000_000):
            values[:, part] = frame.iloc[:, positions[part]].to_numpy("float64")
        for n in np.flatnonzero(~plain):
            cells = frame[columns[n]]
            values[:, n] = coerce(cells.map(lambda cell: _TRUTHS.get(cell, cell)))
            words[n] = cells.notna().to_numpy() & np.isnan(values[:, n])
    kept_rows, kept = np.ones(len(frame), bool), np.ones(len(columns), bool)
    if words:
        missing = np.isnan(values)
        kept[[n for n, wrong in words.items() if wrong.any() and missing[:, n].all()]] = False
        count = sum((wrong for n, wrong in words.items() if kept[n]), np.zeros(len(frame), int))
        kept_rows = ~((count > max(1, kept.sum() / 2)) & missing.all(axis=1))
    faults = [(r, n) for n in words if kept[n] for r in np.flatnonzero(words[n] & kept_rows)[:1]]
    if np.isinf(values).any():
        faults.append(tuple(np.argwhere(np.isinf(values))[0]))
    if faults:
        row, n = min(faults)
        raise not_a_number(label, f"'{rows[row]}'", columns[n], frame[columns[n]].iloc[row])
    if not (kept.all() and kept_rows.all()):
        values = values[np.ix_(kept_rows, kept)]
    return values, kept_rows, [name for name, keep in zip(columns, kept, strict=True) if keep]
