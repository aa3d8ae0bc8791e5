"""A table as its profile reads it."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from alois.core.data.cells import as_text
from alois.core.data.kinds import ViewKind
from alois.core.errors import a_few
from alois.core.ledger import Ledger
from alois.io.profiles import Profile, compiled, first_match
from alois.io.tables.id_columns import text_columns
from alois.io.tables.reading import Table, coerce, typed
from alois.io.tables.stacks import distinct


def apply_profile(table: Table, profile: Profile, ledger: Ledger) -> Table:
    """Name the columns, leave out controls, blank what is missing, and record the rest as hints."""
    if table.stack is not None and (row := first_match(profile.header, table.stack.index)):
        table = _renamed(table, table.stack.loc[row])
    frame, hints = table.frame, table.hints
    ids = first_match(profile.ids, frame.columns)
    if ids and frame[ids].dtype.kind != "O":
        frame = frame.assign(**{ids: typed(frame[ids], as_text=True).set_axis(frame.index)})

    def headed(pattern: str) -> tuple[str, ...]:
        return tuple(filter(compiled(pattern).fullmatch, frame.columns)) if pattern else ()

    hints = hints._replace(
        profile=hints.profile or profile,
        kind=ViewKind(profile.kind) if profile.kind else hints.kind,
        people=profile.people or hints.people,
        ids=ids or hints.ids,
        covariates=hints.covariates + headed(profile.covariates),
        bookkeeping=hints.bookkeeping + headed(profile.bookkeeping),
        categories=hints.categories + headed(profile.categories),
    )
    table = table._replace(frame=_without_missing(frame, profile, hints.categories, ledger))
    table = table._replace(
        hints=hints._replace(genes={**hints.genes, **_genes(table, profile, ids)})
    )
    for rule in profile.exclude:
        table = _without(table, rule, profile)
    return table._replace(format=profile.name) if profile.ids or profile.start else table


def _renamed(table: Table, names: pd.Series) -> Table:
    named = names[names != ""]
    new = dict(zip(named.index, distinct(list(named), list(named.index)), strict=True))
    assert table.stack is not None
    return table._replace(
        frame=table.frame.rename(columns=new), stack=table.stack.rename(columns=new)
    )


def _genes(table: Table, profile: Profile, ids: str | None) -> dict[str, str]:
    """Each feature's first gene, from a row of the stack or a column beside the features."""
    frame, genes = table.frame, pd.Series(dtype=object)
    key = first_match(profile.feature, frame.columns) or ids
    if table.stack is not None and (label := first_match(profile.gene, table.stack.index)):
        genes = table.stack.loc[label]
    elif key and (column := first_match(profile.gene, frame.columns)):
        genes = frame[[key, column]].dropna().drop_duplicates(key).set_index(key)[column]
    return {name: re.split(r"[;|\s]", str(gene))[0] for name, gene in genes.items() if gene}


def _without_missing(
    frame: pd.DataFrame, profile: Profile, spared: tuple[str, ...], ledger: Ledger
) -> pd.DataFrame:
    blanked = {}
    for name in text_columns(frame) if profile.missing else ():
        if (is_word := frame[name].isin(profile.missing)).any():
            blanked[name] = typed(frame[name].mask(is_word), False).set_axis(frame.index)
    if profile.codes:
        numbers = frame.select_dtypes("float").drop(columns=list(spared), errors="ignore")
        is_code = numbers.isin(profile.codes)
        coded = is_code.columns[is_code.any() & ~((numbers < 0) & ~is_code).any()]
        blanked |= {name: coerce(frame[name]).mask(is_code[name]) for name in coded}
        if len(coded):
            ledger.note(
                f"The codes for missing of {profile.name} were read as such in {a_few(coded)}."
            )
    return frame.assign(**blanked) if blanked else frame


def _without(table: Table, rule: Mapping[str, str], profile: Profile) -> Table:
    """Leave out the rows, or by a row of the stack the columns, that a rule picks."""
    frame, stack, hints = table.frame, table.stack, table.hints
    pattern, ids = compiled(rule.get("is") or rule["is_not"]), hints.ids or frame.columns[0]

    def picked(cells: pd.Series) -> np.ndarray:
        texts = as_text(cells).fillna("")
        levels = [
            one for one in texts.unique() if one and bool(pattern.fullmatch(one)) == ("is" in rule)
        ]
        return np.asarray(texts.isin(levels))

    if stack is not None and (label := first_match(rule.get("column", ""), stack.index)):
        names = [name for name in stack.columns[picked(stack.loc[label])] if name in frame]
        if rule["of"] == "column":
            return table._replace(hints=hints._replace(bookkeeping=(*hints.bookkeeping, *names)))
        frame = frame.drop(columns=names)
    elif column := first_match(rule["column"], frame.columns) if "column" in rule else ids:
        rows = picked(frame[column])
        named = rule["of"] == "feature" and first_match(profile.header, frame.columns)
        names, frame = list(frame[named or ids][rows].dropna().unique()), frame[~rows]
    else:
        return table
    left_out = (*hints.left_out, (rule["of"], names, rule["reason"]))
    return table._replace(frame=frame, hints=hints._replace(left_out=left_out))  # type: ignore[arg-type]
