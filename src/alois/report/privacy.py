"""A result as the page may see it. Every sentence, table, figure and search entry starts here.

What may be shown is decided from the roles of columns and options, before any text is made. Ids
become pseudonyms, levels that may stand for one person or family become numbers, and summaries of
a few people are left out. Values are looked up whole: no text is searched or rewritten.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from typing import Any

import pandas as pd

from alois.core.ledger import DROPPED
from alois.core.options import Option, Options, flag
from alois.core.result import ResultData
from alois.core.schema import ResultSchema, Role, TableSchema
from alois.design.cohort_table import COHORT, COHORT_STATISTICS, Statistic, cohort_table
from alois.design.covariates import MAX_LEVELS, MIN_GROUP, RARE, may_be_people

MIN_SUMMARISED = 5  # people of whom the page gives a summary
SMALL_COUNT = f"<{MIN_GROUP}"
NOT_SHOWN = "not shown"
_MIN_NAMED_BATCH = 10  # people; a smaller batch may be a day on which one family came


class PublicResult(ResultData):
    """What `public` makes of a result. Only this type reaches the code that writes a report."""


def public(
    result: ResultData, schema: ResultSchema, options: Sequence[type[Options]]
) -> PublicResult:
    """A copy of the result without what could single a person out.

    A table, or a column of text, that the schema does not declare is left out.
    """
    masks = Masks(result, schema)
    shown = PublicResult(
        result.analysis,
        tables={
            name: masks.table(table, declared)
            for name, table, declared in _declared_tables(result, schema)
            if declared.people is None or declared.people(result) >= MIN_SUMMARISED
        },
        summary=masks.facts(result.summary),
        model=result.model,
        applied=result.applied,
        settings=masks.settings(result.settings, options),
        inputs=result.inputs,
        versions=result.versions,
        notes=result.public_notes,
        steps=[masks.facts(step) for step in result.steps],
    )
    if DROPPED in shown:
        shown[DROPPED] = shown[DROPPED].assign(name=_dropped_names(result, masks))
    if COHORT_STATISTICS in shown:
        shown[COHORT_STATISTICS] = _without_small_cells(shown[COHORT_STATISTICS])
        shown[COHORT] = cohort_table(shown[COHORT_STATISTICS])
    return shown


def too_few(people: int, table: str) -> str:
    """The sentence that stands in for a summary of so few people, or else nothing."""
    return f"So few are not summarised here: see the table {table}." * (0 < people < MIN_SUMMARISED)


class Masks:
    """What stands in for each id, level and batch of one result.

    Attributes
    ----------
    people
        The pseudonym of each id. It is the same in every table, so that tables can still be joined.
    levels, batches
        The alias of each level or batch that is not to be named.
    """

    def __init__(self, result: ResultData, schema: ResultSchema) -> None:
        self._level_facts = schema.level_facts
        tables = list(_declared_tables(result, schema))
        ids = {
            name
            for _, table, declared in tables
            for heading in _with_role(table, declared, Role.ID)
            for name in table[heading].unique()
        }
        width = len(str(len(ids)))
        self.people = {name: f"person {n:0{width}}" for n, name in enumerate(sorted(ids), 1)}
        self.levels: dict[str, str] = {}
        self.batches: dict[str, str] = {}
        self._unnamed_covariates: set[str] = set()
        named: set[str] = set()
        for _, _, declared in tables:
            for heading, sizes, role in (
                declared.level_sizes(result) if declared.level_sizes else ()
            ):
                if role == Role.BATCH:
                    self.batches |= _numbered(sizes.index[sizes < _MIN_NAMED_BATCH], "small batch")
                else:
                    named |= self._add_levels(heading, sizes)
        self.levels = {level: alias for level, alias in self.levels.items() if level not in named}

    def table(self, table: pd.DataFrame, declared: TableSchema) -> pd.DataFrame:
        """The table with each column treated as its role asks."""
        aliases = {Role.ID: self.people, Role.LEVEL: self.levels, Role.BATCH: self.batches}
        shown = table.copy(deep=False)
        described = declared.describe(table.columns)
        for (heading, dtype), column in zip(table.dtypes.items(), described, strict=True):
            role = column.role if column else Role.PRIVATE
            if dtype.kind in "biuf":
                continue
            if role == Role.PRIVATE:
                del shown[heading]
            elif aliases.get(role):
                shown[heading] = table[heading].map(aliases[role]).fillna(table[heading])
            elif role == Role.CONTRAST and self._unnamed_covariates:
                covariates = table[_with_role(table, declared, Role.COVARIATE)]
                hidden = covariates.isin(self._unnamed_covariates).any(axis=1) | covariates.empty
                shown[heading] = table[heading].mask(hidden & (table[heading] != ""), NOT_SHOWN)
        return shown

    def facts(self, facts: dict[str, Any]) -> dict[str, Any]:
        """The summary or a step, with aliases under the keys that hold levels."""
        return {
            key: _replaced(value, self.levels) if key in self._level_facts else value
            for key, value in facts.items()
        }

    def settings(
        self, settings: dict[str, Any], options: Sequence[type[Options]]
    ) -> dict[str, Any]:
        """The settings, with aliases for levels and without the names of participants' files."""
        declared: dict[str, Option] = {
            f.name: f.metadata["option"] for one in options for f in fields(one)
        }
        aliases, shown = dict.fromkeys(self.people, "a person") | self.levels, dict(settings)
        for name in declared.keys() & {name for name, value in settings.items() if value}:
            value = settings[name]
            if declared[name].private:  # the keys of a mapping are names of views
                shown[name] = (
                    dict.fromkeys(value, NOT_SHOWN) if isinstance(value, dict) else NOT_SHOWN
                )
            elif declared[name].names_levels:
                shown[name] = _replaced(value, aliases)
        return shown

    def _add_levels(self, heading: str, sizes: pd.Series) -> set[str]:
        """Give aliases to those levels of one column that need them, and return the others."""
        sizes = sizes.drop([RARE, ""], errors="ignore")
        if set(sizes.index) <= set(_numbered(range(MAX_LEVELS), "group").values()):
            return set()  # the fit has numbered them already
        are_ids = len(sizes) > 2 and sizes.index.isin(list(self.people)).mean() > 0.5
        if are_ids or may_be_people(heading, sizes):
            self.levels |= _numbered(sizes.index, "group")
            self._unnamed_covariates.add(heading)
            return set()
        self.levels |= _numbered(sizes.index[sizes < MIN_GROUP], "rare value")
        return set(sizes.index[sizes >= MIN_GROUP])


def _declared_tables(
    result: ResultData, schema: ResultSchema
) -> Iterator[tuple[str, pd.DataFrame, TableSchema]]:
    for name, table in result.tables.items():
        if declared := schema.find(name):
            yield name, table, declared


def _with_role(table: pd.DataFrame, declared: TableSchema, role: Role) -> list[str]:
    return [c.name for c in declared.columns if c.role == role and c.name in table]


def _numbered(names: Iterable[Any], noun: str) -> dict[Any, str]:
    return {name: f"{noun} {number}" for number, name in enumerate(names, 1)}


def _replaced(value: Any, aliases: dict[str, str]) -> Any:
    """A JSON value in which each string that has an alias is that alias."""
    if isinstance(value, dict):
        return {aliases.get(key, key): _replaced(item, aliases) for key, item in value.items()}
    if isinstance(value, list):
        return [_replaced(item, aliases) for item in value]
    return aliases.get(value, value) if isinstance(value, str) else value


def _dropped_names(result: ResultData, masks: Masks) -> pd.Series:
    """Only features and columns are named, and the indicator `doctor=Smith` only by its column.

    Where a file has its features in rows, a column that the user left out is a person.
    """
    dropped, ignored = result[DROPPED], result.settings.get("ignore_columns")
    people = {*masks.people, *result.withheld(flag("ignore_columns"))}
    people |= set(ignored) if isinstance(ignored, list) else set()  # as format 1 kept them
    named = dropped["kind"].isin(["feature", "column"]) & ~dropped["name"].isin(people)
    return dropped["name"].where(named, "").map(lambda name: name.partition("=")[0])


def _without_small_cells(cells: pd.DataFrame) -> pd.DataFrame:
    """Without groups of a few people, summaries of a few values, and counts of one or two."""
    sizes = cells[cells["statistic"] == Statistic.SIZE]
    cells = cells[cells["group"].isin(sizes["group"][sizes["count"] >= MIN_SUMMARISED])]
    counts = cells["statistic"].isin([Statistic.COUNT, Statistic.OTHER_LEVELS])
    summaries = counts | cells["statistic"].isin([Statistic.MEAN, Statistic.MEDIAN])
    text = cells["text"].mask(counts & cells["count"].between(1, MIN_GROUP - 1), SMALL_COUNT)
    text = text.mask(summaries & (cells["observed"] < MIN_SUMMARISED), "")
    return cells.drop(columns=["observed", "count"]).assign(text=text)
