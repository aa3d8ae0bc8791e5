"""From a table, once its ids are known, to a matrix of people by features."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from alois.core.data import headings
from alois.core.data.annotations import date_like
from alois.core.data.columns import ColumnType, infer_type
from alois.core.data.views import indicator_table
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.design.covariates import DONOR_CODE, holds_donors
from alois.io.ids import refuse_duplicates
from alois.io.options import ReadingOptions
from alois.io.tables.id_columns import id_columns, remedy_for_repeats, split_rows, text_columns
from alois.io.tables.reading import Table, coerce, is_unnamed, not_a_number, typed
from alois.io.views.combining import Measurements, describe_features

_BOOLEANS = {"TRUE": "1", "True": "1", "true": "1", "FALSE": "0", "False": "0", "false": "0"}
_MAX_LEVELS = 50  # a column with more is free text, and is not dummy-coded
_DESCRIBES = "describes the features"
_AN_ID = "an id, not a measurement"
_ANNOTATION = re.compile(
    r"(?i)(gene|probe|entrez|ensembl|hugo|hgnc|transcript|uniprot)([_ .]?[a-z]+)*|symbol|name"
    r"|description|locuslink|chr|chrom|chromosome|start|end|stop|strand|length|pos|position"
)
_TEST = re.compile(r"t|B|F|LR|stat")  # beside a p-value, in the tables of limma, edgeR and DESeq2


@dataclass(eq=False)
class ViewTable:
    """A view's table, while it may still be open which way round it is."""

    name: str
    label: str
    table: Table
    options: ReadingOptions
    picked: Collection[str] = ()  # columns by which its rows were picked
    wanted: Collection[str] = ()  # covariates that an option names, and no sample table has
    spared: Collection[str] = ()  # features, whatever their names suggest

    @cached_property
    def candidates(self) -> list[str]:
        """The columns that may hold the ids of the rows."""
        if self.table.annotations:
            return [self.table.frame.columns[0]]
        columns = id_columns(self.table.frame, self.options.id_column)
        if not (columns := [name for name in columns if name not in self.options.split]):
            raise InputError(
                f"{self.label} has no column of ids: its first, '{self.table.frame.columns[0]}', "
                "holds measurements. Add one, or name it with --id-column."
            )
        return columns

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
    covariates = _covariates(view, frame, key, transposed)
    exclusion = partial(_feature_exclusion, view, covariates) if transposed else _person_exclusion
    reasons = frame[key].map(lambda row: exclusion(str(row)))
    if (others := reasons.notna()).any():
        for row, reason in zip(frame[key][others], reasons[others], strict=True):
            ledger.drop("feature" if transposed else "row", name, [row], reason)
        frame = frame[~others].reset_index(drop=True)
    rows = list(typed(frame[key], as_text=True))
    if len(set(rows)) < len(rows):
        refuse_duplicates(rows, view.label, _remedy(frame, key, transposed))
    excluded = _not_measurements(view, frame, key, transposed, covariates)
    values, kept_rows, kept_columns = _numbers(frame, {key, *excluded}, rows, view.label)
    texts = frame.columns.difference([key, *excluded, *kept_columns])
    levels = {}
    if not transposed:
        ids = [c for c in excluded if excluded[c] == _AN_ID and headings.names_people(c)]
        words = frame[[*ids, *texts]].set_axis(rows)[kept_rows]
        if donors := _donor_columns(view, words):
            excluded |= dict.fromkeys(donors, _AN_ID)
            texts = texts.difference(donors)
            covariates = _with_donors(covariates, words[donors[0]], name, ledger)
        levels = _levels(view, words[texts])
    excluded |= dict.fromkeys(texts.difference(list(levels)), "text, not numbers")
    if levels:
        values = np.hstack([values, *levels.values()])
        kept_columns += [level for table in levels.values() for level in table]
    listed = {*ledger.listed("column", name), *ledger.listed("row", name)}  # by another file
    for column, reason in excluded.items():
        if column in listed:
            continue
        # The page names what is listed as a column, so that must never be a person.
        may_be_person = transposed and reason != _DESCRIBES
        ledger.drop("row" if may_be_person else "column", name, [column], reason)
    text_rows = [row for row, kept in zip(rows, kept_rows, strict=True) if not kept]
    ledger.drop("column" if transposed else "row", name, text_rows, "text, not numbers")
    rows = [row for row, kept in zip(rows, kept_rows, strict=True) if kept]
    if not values.size:
        raise InputError(
            f"{view.label} has no column of numbers. Its columns are {a_few(frame.columns)}."
        )
    if transposed:
        annotations = frame.loc[kept_rows, [n for n in frame if n in excluded]]
        features = describe_features(rows, annotations)
        ledger.note(f"View '{name}' was read with features in rows and people in columns.")
        values, people = values.T, kept_columns
    else:
        genes = pd.DataFrame({"gene": [view.table.hints.genes.get(n) for n in kept_columns]})
        features, people = describe_features(kept_columns, genes), rows
        if levels:
            features["category"] = pd.Series({n: c for c, table in levels.items() for n in table})
    return Measurements(
        view.label,
        f"{view.table.format}, {'features' if transposed else 'people'} in rows",
        values,
        people,
        features,
        pd.DataFrame(view.table.described) if view.table.described else None,
        kind=view.table.hints.kind,
        covariates=covariates.reindex(people) if covariates.shape[1] else None,
        source=view.name,
    )


def _levels(view: ViewTable, texts: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """By column of categories, such as a genotype, its indicators."""
    if not view.options.keeps_categories:
        return {}
    return {
        str(name): indicator_table(cells)
        for name, cells in texts.items()
        if _was_fitted(view, str(name))
        or (infer_type(cells) == ColumnType.CATEGORY and cells.nunique() <= _MAX_LEVELS)
    }


def _was_fitted(view: ViewTable, column: str) -> bool:
    """Whether a fit had levels of this column. A few new people could not show that it has any."""
    return any(feature.startswith(f"{column}=") for feature in view.spared)


def _donor_columns(view: ViewTable, words: pd.DataFrame) -> list[str]:
    """The columns that say whose each sample is, with the surest and then the finest first."""
    found = [name for name in words if holds_donors(words[name]) and not _was_fitted(view, name)]
    return sorted(found, key=lambda c: (not headings.names_people(c), -words[c].nunique(), c))


def _with_donors(
    covariates: pd.DataFrame, donors: pd.Series, view: str, ledger: Ledger
) -> pd.DataFrame:
    """Hand the donors on to the sample table, under a heading by which the design finds them."""
    if not headings.names_people(str(donors.name)):
        ledger.note(
            f"'{donors.name}' of view '{view}' seems to name donors, so it is no feature. It "
            f"joined the sample table as '{DONOR_CODE}'."
        )
        donors = donors.rename(DONOR_CODE)
    return pd.concat([covariates, donors], axis=1)


def _covariates(view: ViewTable, frame: pd.DataFrame, key: str, transposed: bool) -> pd.DataFrame:
    """People by the variables that describe them, though they stand among the measurements."""
    named = {*view.wanted, *view.table.hints.covariates}
    chosen = [
        name
        for name in (frame[key] if transposed else frame.columns.drop(key))
        if name not in view.spared and (name in named or headings.names_head_size(str(name)))
    ]
    if not chosen:
        return pd.DataFrame()
    table = frame[frame[key].isin(chosen)] if transposed else frame[[key, *chosen]]
    table = table.drop_duplicates(key).set_index(key)
    return table.T if transposed else table


def _person_exclusion(name: str) -> str | None:
    return "a summary, not a person" if headings.names_summary(name) else None


def _feature_exclusion(view: ViewTable, covariates: pd.DataFrame, name: str) -> str | None:
    if name in covariates.columns:
        return "a covariate, not a feature"
    unassigned = headings.names_unassigned_reads(name) and name not in view.spared
    return "reads that belong to no gene" if unassigned else None


def _remedy(frame: pd.DataFrame, key: str, transposed: bool) -> str:
    if not transposed:
        return remedy_for_repeats(frame, key, can_split=True)
    if date_like(frame[key][frame[key].duplicated()]):
        return "A spreadsheet seems to have turned gene names into dates. Restore the names."
    return "Give each row its own name, such as its probe, and the genes in a column 'gene'."


def _not_measurements(
    view: ViewTable, frame: pd.DataFrame, key: str, transposed: bool, covariates: pd.DataFrame
) -> dict[str, str]:
    """Columns that are set aside by their heading, each with the reason."""
    excluded, ignored = {}, set(view.options.ignore_columns)
    tested = transposed and any(map(headings.names_statistic, frame.columns))
    for position, name in enumerate(frame.columns):
        if name == key or (name in view.spared and name not in ignored and not transposed):
            continue
        if name in ignored:
            excluded[name] = "named in --ignore-columns"
        elif is_unnamed(name):
            excluded[name] = "no heading"
        elif position < view.table.annotations or (transposed and _ANNOTATION.fullmatch(name)):
            excluded[name] = _DESCRIBES
        elif transposed and (reason := _person_exclusion(name)):
            excluded[name] = reason
        elif tested and (headings.names_statistic(name) or _TEST.fullmatch(name)):
            excluded[name] = "a statistic, not a person"
        elif not transposed and (reason := _feature_exclusion(view, covariates, name)):
            excluded[name] = reason
        elif headings.names_ids(name):
            excluded[name] = _AN_ID
        elif name in view.picked or name in view.table.hints.bookkeeping:
            excluded[name] = "describes the record, and is no measurement"
    return excluded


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
            values[:, n] = coerce(cells.map(lambda cell: _BOOLEANS.get(cell, cell)))
            words[n] = cells.notna().to_numpy() & np.isnan(values[:, n])
    kept_rows, kept = np.ones(len(frame), bool), np.ones(len(columns), bool)
    if words:
        missing = np.isnan(values)
        kept[[n for n, wrong in words.items() if wrong.any() and missing[:, n].all()]] = False
        count = sum((wrong for n, wrong in words.items() if kept[n]), np.zeros(len(frame), int))
        kept_rows = ~((count > max(1, kept.sum() / 2)) & missing.all(axis=1))
    bad_cells = [(r, n) for n in words if kept[n] for r in np.flatnonzero(words[n] & kept_rows)[:1]]
    if np.isinf(values).any():
        bad_cells.append(tuple(np.argwhere(np.isinf(values))[0]))
    if bad_cells:
        row, n = min(bad_cells)
        raise not_a_number(label, f"'{rows[row]}'", columns[n], frame[columns[n]].iloc[row])
    if not (kept.all() and kept_rows.all()):
        values = values[np.ix_(kept_rows, kept)]
    return values, kept_rows, [name for name, keep in zip(columns, kept, strict=True) if keep]
