"""A result as the page may see it. Every sentence, table, figure and search entry starts here.

What may be shown is decided from the roles of columns and options, before any text is made. Ids
become pseudonyms, levels that may stand for one person or family become numbers, and summaries of
a few people are left out. Values are looked up whole: no text is searched or rewritten.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from alois.core.ledger import DROPPED
from alois.core.options import Options
from alois.core.result import WITHHELD, ResultData
from alois.core.schema import LevelSizes, ResultSchema, Role, TableSchema
from alois.design.cohort_table import COHORT, COHORT_STATISTICS, Statistic, cohort_table
from alois.design.covariates import (
    MAX_LEVELS,
    MIN_GROUP,
    MIN_NAMED_GROUP,
    NAMED_SIZE,
    RARE,
    may_be_people,
)

MIN_SUMMARISED = 5  # people of whom the page gives a summary
SMALL_COUNT = f"<{MIN_GROUP}"
NOT_SHOWN = "not shown"

_NAMED_KINDS = ("feature", "column")  # of what was dropped; the other kinds are people's
_MAX_CODE_DIGITS = 3  # so short a number is a code or a stage as often as it is an id


@dataclass(repr=False, eq=False)
class PublicResult(ResultData):
    """What `public` makes of a result. Only this type reaches the code that writes a report.

    `model` is not masked. A report may read only its classes, its label and its switches.
    """

    schema: ResultSchema = field(default_factory=lambda: ResultSchema(()))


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
        schema=schema,
    )
    if DROPPED in shown:
        shown[DROPPED] = shown[DROPPED].assign(name=_dropped_names(result, masks, options))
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
    ids
        Those ids and the ids of the people who were dropped, apart from short numbers.
    levels, batches
        The alias of each level or batch that is not to be named. No two have the same.
    """

    def __init__(self, result: ResultData, schema: ResultSchema) -> None:
        self._level_facts = schema.level_facts
        tables = list(_declared_tables(result, schema))
        ids = {
            name
            for _, table, declared in tables
            for heading in _with_role(table, declared, Role.ID)
            for name in table[heading].dropna().unique()
        }
        width, ordered = len(str(len(ids))), sorted(ids, key=str)
        self.people = {name: f"person {n:0{width}}" for n, name in enumerate(ordered, 1)}
        dropped = result.get(DROPPED)
        ids |= set(dropped["name"][~dropped["kind"].isin(_NAMED_KINDS)])
        self.ids = {name for name in map(str, ids) if name and not _is_code(name)}
        columns = [
            column
            for _, _, declared in tables
            if declared.level_sizes
            for column in declared.level_sizes(result)
        ]
        batches = [column.sizes for column in columns if column.role == Role.BATCH]
        small = (name for sizes in batches for name in sizes.index[sizes < MIN_NAMED_GROUP])
        self.batches = _numbered(small, "small batch")
        self.levels, self._unnamed_covariates = _level_aliases(
            [column for column in columns if column.role != Role.BATCH], self.ids
        )
        # A batch is also a level of its column, as in the cohort table.
        self.levels |= {name: alias for name, alias in self.batches.items() if not _is_code(name)}

    def table(self, table: pd.DataFrame, declared: TableSchema) -> pd.DataFrame:
        """The table with each column treated as its role asks."""
        aliases = {Role.ID: self.people, Role.LEVEL: self.levels, Role.BATCH: self.batches}
        shown = table.copy(deep=False)
        described = declared.describe(table.columns)
        for (heading, dtype), column in zip(table.dtypes.items(), described, strict=True):
            role = column.role if column else Role.PRIVATE
            if dtype.kind in "biuf" and not (column and role in (Role.ID, Role.PRIVATE)):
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
        declared = {name: spec for one in options for name, spec in one.declared().items()}
        aliases, shown = dict.fromkeys(self.ids, "a person") | self.levels, dict(settings)
        for name in declared.keys() & {name for name, value in settings.items() if value}:
            value = settings[name]
            if declared[name].private:  # the keys of a mapping are names of views
                shown[name] = (
                    dict.fromkeys(value, NOT_SHOWN) if isinstance(value, dict) else NOT_SHOWN
                )
            elif declared[name].names_levels:
                shown[name] = _replaced(value, aliases)
        return shown


def _level_aliases(columns: list[LevelSizes], ids: set[str]) -> tuple[dict[str, str], set[str]]:
    """The aliases of donors and of rare levels, and the columns whose levels may be donors.

    A name has one alias in every column, so that tables can still be joined. A rare level keeps its
    name if that is common in another column. A donor's name, or an id, is kept only if another
    column gives it to more people than one donor could be, or if it is a short number there.
    """
    numbered_by_fit = _numbered(range(MAX_LEVELS), "group").values()
    tallies = [
        (heading, sizes.drop([RARE, "", *numbered_by_fit], errors="ignore"))
        for heading, sizes, _ in columns
    ]
    personal = {
        heading
        for heading, sizes in tallies
        if may_be_people(heading, sizes) or (len(sizes) > 2 and sizes.index.isin(ids).mean() > 0.5)
    }
    others = [sizes for heading, sizes in tallies if heading not in personal]
    largest: dict[str, int] = {}
    for name, size in (level for sizes in others for level in sizes.items()):
        largest[name] = max(size, largest.get(name, 0))

    def is_public(name: str) -> bool:
        return largest.get(name, 0) >= (MIN_GROUP if _is_code(name) else NAMED_SIZE)

    candidates = [name for heading, sizes in tallies if heading in personal for name in sizes.index]
    candidates += [name for name in largest if name in ids]
    donors = _numbered((name for name in candidates if not is_public(name)), "group")
    rare = [name for name, size in largest.items() if size < MIN_GROUP and name not in donors]
    personal |= {heading for heading, sizes in tallies if sizes.index.isin(list(donors)).any()}
    return donors | _numbered(rare, "rare value"), personal


def _is_code(name: object) -> bool:
    return str(name).isdigit() and len(str(name)) <= _MAX_CODE_DIGITS


def _declared_tables(
    result: ResultData, schema: ResultSchema
) -> Iterator[tuple[str, pd.DataFrame, TableSchema]]:
    for name, table in result.tables.items():
        if declared := schema.find(name):
            yield name, table, declared


def _with_role(table: pd.DataFrame, declared: TableSchema, role: Role) -> list[str]:
    described = zip(table, declared.describe(table.columns), strict=True)
    return [heading for heading, column in described if column and column.role == role]


def _numbered(names: Iterable[Any], noun: str) -> dict[Any, str]:
    return {name: f"{noun} {number}" for number, name in enumerate(dict.fromkeys(names), 1)}


def _replaced(value: Any, aliases: dict[str, str]) -> Any:
    """A JSON value in which each string that has an alias is that alias."""
    if isinstance(value, dict):
        return {aliases.get(key, key): _replaced(item, aliases) for key, item in value.items()}
    if isinstance(value, list):
        return [_replaced(item, aliases) for item in value]
    return aliases.get(value, value) if isinstance(value, str) else value


def _dropped_names(result: ResultData, masks: Masks, options: Sequence[type[Options]]) -> pd.Series:
    """Only features and columns are named, and the indicator `doctor=Smith` only by its column.

    Where a file has its features in rows, a column that the user left out is a person.
    """
    dropped, people = result[DROPPED], {*masks.people, *masks.ids, *result.get(WITHHELD)["value"]}
    for name, spec in (item for one in options for item in one.declared().items()):
        if spec.withheld and isinstance(result.settings.get(name), list):  # as in format 1
            people |= set(result.settings[name])
    named = dropped["kind"].isin(_NAMED_KINDS) & ~dropped["name"].isin(people)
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
