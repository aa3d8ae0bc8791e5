"""From a table, once its ids are known, to a matrix of people by features."""

import re
from functools import partial
from itertools import takewhile

import numpy as np
import pandas as pd

from alois.core.data import headings
from alois.core.data.annotations import date_like
from alois.core.data.cells import looks_like_quantities
from alois.core.data.columns import ColumnType, infer_type
from alois.core.data.kinds import WIDE
from alois.core.data.levels import fold_levels
from alois.core.data.views import indicator_table
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.design.covariates import DONOR_CODE, holds_donors
from alois.io.ids import refuse_duplicates
from alois.io.tables.id_columns import remedy_for_repeats, split_rows, text_columns, with_ids
from alois.io.tables.reading import coerce, is_unnamed, not_a_number, refuse_repeats, typed
from alois.io.views import plausibility
from alois.io.views.combining import Measurements, describe_features
from alois.io.views.families import auxiliary_features
from alois.io.views.long_tables import VIEW
from alois.io.views.view_table import ViewTable

_BOOLEANS = {"TRUE": "1", "True": "1", "true": "1", "FALSE": "0", "False": "0", "false": "0"}
_MAX_LEVELS = 50  # a column with more is free text, and is not dummy-coded
_DESCRIBES = "describes the features"
_AN_ID = "an id, not a measurement"
_CONTROL = plausibility.CONTROL
_SAMPLE_TYPE = re.compile(r"(?i)sample[_ .]?type")
_ANNOTATION = re.compile(
    r"(?i)(gene|probe|entrez|ensembl|hugo|hgnc|transcript|uniprot)([_ .]?[a-z]+)*|symbol|name"
    r"|description|locuslink|chr|chrom|chromosome|start|end|stop|strand|length|pos|position"
)
_P_VALUE = re.compile(r"(?i)[pq][-_. ]?val(ue)?")
_TEST = re.compile(r"t|B|F|LR|stat")  # beside a p-value, in the tables of limma, edgeR and DESeq2


def measure(view: ViewTable, people_column: str | None, ledger: Ledger) -> dict[str, Measurements]:
    """The view, or those that `--split` makes of it. No `people_column` means features in rows."""
    frame, is_long = view.table.frame, view.table.hints.is_long
    columns = [name for name in frame if name in view.options.split or (is_long and name == VIEW)]
    if not (view.options.measure_of(view.name) and view.family[1]):
        view.refuse_unused_measure()
    if not columns:
        return {view.name: _measure(view, view.name, frame, people_column, ledger)}
    parts = split_rows(frame, columns, view.label)
    if is_long:  # each view has features of its own
        parts = {key: part.dropna(axis=1, how="all") for key, part in parts.items()}
    named = {f"{view.name}_{key}": part for key, part in parts.items()}
    return {name: _measure(view, name, part, people_column, ledger) for name, part in named.items()}


def _measure(
    view: ViewTable, name: str, frame: pd.DataFrame, people_column: str | None, ledger: Ledger
) -> Measurements:
    transposed = people_column is None
    key = people_column or view.feature_column(frame)
    frame, covariates = _rows_of_data(view, name, frame, key, transposed, ledger)
    rows = list(typed(frame[key], as_text=True))
    excluded = _not_measurements(view, frame, key, transposed, covariates)
    values, kept_rows, columns = _numbers(frame, {key, *excluded}, rows, view.label)
    texts = frame.columns.difference([key, *excluded, *columns])
    levels, other_names = {}, []
    if not transposed:
        ids = [c for c in excluded if excluded[c] == _AN_ID and headings.names_people(c)]
        words = frame[[*ids, *texts]].set_axis(rows)[kept_rows]
        other_names = [list(cells.astype(str)) for _, cells in words.items() if cells.is_unique]
        if donors := _donor_columns(view, words):
            excluded |= dict.fromkeys(donors, _AN_ID)
            texts = texts.difference(donors)
            covariates = _with_donors(covariates, words[donors[0]], name, ledger)
        levels = _levels(view, words[texts])
    excluded |= dict.fromkeys(texts.difference(list(levels)), "text, not numbers")
    listed = {*ledger.listed("column", name), *ledger.listed("row", name)}  # by another file
    for column, reason in excluded.items():
        # The page names what is listed as a column, so that must never be a person.
        may_be_person = transposed and reason != _DESCRIBES
        if column not in listed:
            ledger.drop("row" if may_be_person else "column", name, [column], reason)
    text_rows = [row for row, kept in zip(rows, kept_rows, strict=True) if not kept]
    ledger.drop("column" if transposed else "row", name, text_rows, "text, not numbers")
    rows = [row for row, kept in zip(rows, kept_rows, strict=True) if kept]
    if not values.size and not levels:
        raise InputError(
            f"{view.label} has no column of numbers. Its columns are {a_few(frame.columns)}."
        )
    format = f"{view.table.format}, {'features' if transposed else 'people'} in rows"
    if transposed:
        ledger.note(f"View '{name}' was read with features in rows and people in columns.")
        features = describe_features(
            rows, frame.loc[kept_rows, [n for n in frame if n in excluded]]
        )
        part = Measurements(view.label, format, values.T, columns, features)
    else:
        features = describe_features([view.table.repeats.get(n, n) for n in columns])
        part = Measurements(view.label, format, values, rows, features)
    part.source, part.covariates = view.name, covariates
    _keep_plausible(part, view, name, other_names, ledger)
    for column, table in levels.items():
        part.values = np.hstack([part.values, table.loc[part.people]])
        part.features = pd.concat(
            [part.features, pd.DataFrame({"category": column}, table.columns)]
        )
    return view.finished(part, transposed, ledger)


def _rows_of_data(
    view: ViewTable, name: str, frame: pd.DataFrame, key: str, transposed: bool, ledger: Ledger
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows that are people or features, and the covariates that stand in the table."""
    if nameless := int(frame[key].isna().sum()):
        ledger.note(f"Rows of view '{name}' that have no id were left out: {nameless:,}.")
        frame = with_ids(frame, key, view.label, name, ledger, of_people=not transposed)
        frame = frame.reset_index(drop=True)
    covariates = _covariates(view, frame, key, transposed)
    exclusion = partial(_feature_exclusion, view, covariates) if transposed else _person_exclusion
    reasons = frame[key].map(lambda row: exclusion(str(row))).astype(object)
    if not transposed:
        reasons = reasons.mask(_are_controls(frame), _CONTROL)
    if (others := reasons.notna()).any():
        for row, reason in dict(zip(frame[key][others], reasons[others], strict=True)).items():
            ledger.drop("feature" if transposed else "row", name, [row], reason)
        frame = frame[~others].reset_index(drop=True)
        covariates = covariates if transposed else _covariates(view, frame, key, transposed)
    repeated = list(frame[key][frame[key].duplicated()])
    if repeated and not (transposed and _may_be_symbols(repeated, len(frame))):
        refuse_duplicates(typed(frame[key], True), view.label, _remedy(frame, key, transposed))
    if transposed or not _may_be_symbols(list(view.table.repeats.values()), frame.shape[1]):
        refuse_repeats(view.table.repeats, view.label)
    return frame, covariates


def _may_be_symbols(repeated: list[str], count: int) -> bool:
    """A few repeats among many features are genes' symbols. More suggest a long table."""
    are_symbols = not any(
        re.search(r"[\s:]", name) for name in repeated
    )  # unlike isomers of a lipid
    return (
        are_symbols and count >= WIDE / 2 and len(repeated) < count / 2 and not date_like(repeated)
    )


def _are_controls(table: pd.DataFrame) -> pd.Series:
    """A mask of the rows that a column such as `Sample Type` sets apart from the plain samples."""
    for name in filter(_SAMPLE_TYPE.fullmatch, table.columns[:100]):
        types = fold_levels(table[name])
        if (is_sample := types.isin(["sample", "unknown", "experimental"])).any():
            return types.notna() & ~is_sample
    return pd.Series(False, table.index)


def _keep_plausible(
    part: Measurements, view: ViewTable, name: str, other_names: list[list[str]], ledger: Ledger
) -> None:
    """Take out what its values show to be no person or no measurement, and repeated features."""
    others = plausibility.not_people(
        part.values, part.people, view.is_listed if view.listed else None, view.label, other_names
    )
    if (stack := view.table.stack) is not None and part.people[0] in stack:
        controls = _are_controls(stack[part.people].T.replace("", None))
        others |= dict.fromkeys(map(int, np.flatnonzero(controls)), _CONTROL)
    for row, reason in others.items():
        ledger.drop("row", name, [part.people[row]], reason)
    if others:
        part.values = np.delete(part.values, list(others), axis=0)
        part.people = [person for row, person in enumerate(part.people) if row not in others]
    names = list(part.features.index)
    if view.table.hints.profile and view.table.hints.profile.gene:
        found = {}  # such an export holds measurements only
    else:
        found = plausibility.not_measurements(part.values, names)
    auxiliary = auxiliary_features(names)
    found |= {n: auxiliary[one] for n, one in enumerate(names) if one in auxiliary}
    found = {n: reason for n, reason in found.items() if names[n] not in view.spared}
    # The design must know of plates and batches.
    facts = {
        names[n]: part.values[:, n]
        for n in found
        if headings.names_run(names[n]) and headings.names_nuisance(names[n])
    }
    part.covariates = pd.concat([part.covariates, pd.DataFrame(facts, part.people)], axis=1)
    if not part.features.index.is_unique:
        means = pd.DataFrame(part.values).mean().fillna(-np.inf)
        weaker = np.delete(np.arange(len(names)), means.groupby(names).idxmax())
        found |= dict.fromkeys(map(int, weaker), "repeats the name of a feature with a higher mean")
    for column, reason in found.items():
        ledger.drop("feature", name, [names[column]], reason)
    if found:
        kept = np.delete(np.arange(len(names)), list(found))
        part.values, part.features = part.values[:, kept], part.features.iloc[kept]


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
    found = [n for n in found if headings.names_people(n) or not looks_like_quantities(words[n])]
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
    names = [name for name in (frame[key] if transposed else frame.columns) if name != key]
    if len(names) >= (WIDE / 2 if transposed else WIDE):  # `age` may head a table of genes
        is_predictor = view.options.keeps_categories and not transposed
        # `CHIP` is a protein too, but a batch has no fractions.
        leading = takewhile(
            lambda n: (
                headings.names_clinical(n)
                or (
                    headings.names_nuisance(n)
                    and not (
                        headings.names_batch(n) and not transposed and _has_fractions(frame[n])
                    )
                )
            ),
            names,
        )
        chosen += [
            n
            for n in leading
            if n not in (*view.spared, *chosen)
            and not (is_predictor and not headings.names_diagnosis(n) and n.lower() != "label")
        ]
    if not chosen:
        return pd.DataFrame()
    table = frame[frame[key].isin(chosen)] if transposed else frame[[key, *chosen]]
    table = table.drop_duplicates(key).set_index(key)
    return table.T if transposed else table


def _has_fractions(column: pd.Series) -> bool:
    return column.dtype.kind == "f" and bool((column % 1 > 0).any())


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
    bookkeeping = set(view.table.hints.bookkeeping)
    is_chosen = transposed or (view.options.measure_of(view.name) and not view.table.hints.is_long)
    samples = set(view.family[1].values()) if is_chosen else set()
    tested = transposed and any(map(headings.names_statistic, frame.columns))
    for position, name in enumerate(frame.columns):
        if name == key or (name in view.spared and name not in ignored and not transposed):
            continue
        if name in ignored:
            excluded[name] = "named in --ignore-columns"
        elif is_unnamed(name):
            excluded[name] = "no heading"
        elif name in samples:
            continue
        elif samples and not transposed and name not in covariates:
            excluded[name] = "not of --measure"
        elif not transposed and _P_VALUE.fullmatch(name):
            excluded[name] = "a statistic, not a measurement"
        elif (
            position < view.table.annotations
            or (samples and transposed)
            or (transposed and (name in bookkeeping or _ANNOTATION.fullmatch(name)))
        ):
            excluded[name] = _DESCRIBES
        elif transposed and (reason := _person_exclusion(name)):
            excluded[name] = reason
        elif tested and (headings.names_statistic(name) or _TEST.fullmatch(name)):
            excluded[name] = "a statistic, not a person"
        elif not transposed and (reason := _feature_exclusion(view, covariates, name)):
            excluded[name] = reason
        elif headings.names_ids(name):
            excluded[name] = _AN_ID
        elif name in view.picked or name in bookkeeping:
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
