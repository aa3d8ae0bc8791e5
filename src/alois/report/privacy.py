"""A result as the page may see it. Every sentence, table, figure and search entry starts here.

What may be shown is decided from the roles of columns and options, before any text is made. Ids
become pseudonyms, levels that may stand for one person or family become numbers, and summaries of
a few people are left out. Values are looked up whole: no text is searched or rewritten.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import pandas as pd

from alois.core.data.levels import find_level
from alois.core.ledger import DROPPED
from alois.core.options import Options
from alois.core.result import UNNAMED_LEVELS, WITHHELD, ResultData
from alois.core.schema import LevelSizes, ResultSchema, Role, TableSchema
from alois.design.analysis_plan import pair_wordings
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
_Declared = tuple[str, pd.DataFrame, TableSchema]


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
        cells = shown[COHORT_STATISTICS]
        is_number = cells["statistic"] == Statistic.OTHER_LEVELS  # of levels, and not a level
        cells["level"] = cells["level"].mask(is_number, result[COHORT_STATISTICS]["level"])
        shown[COHORT_STATISTICS] = _without_small_cells(cells)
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
        The alias of each level or batch that is not to be named. No two have the same. A level has
        its alias in every column, and a batch only in the columns that define the batches.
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
        columns = list(_level_sizes(result, tables))
        batches = [column.sizes for column in columns if column.role == Role.BATCH]
        columns = [column for column in columns if column.role != Role.BATCH]
        unnamed = [*result.withheld(UNNAMED_LEVELS), *_uncounted_levels(tables)]
        self.levels = _level_aliases(columns, self.ids, unnamed)
        found = result.summary.get("design", {}).get("batches", ())
        self._batch_columns = [*(result.settings.get("batch") or ()), *found]
        batches += [_named(sizes) for name, sizes, _ in columns if name in self._batch_columns]
        small = (name for sizes in batches for name in sizes.index[sizes < MIN_NAMED_GROUP])
        self.batches = _numbered(small, "small batch")
        self._levels_of: dict[str, set[str]] = {}
        for heading, sizes, _ in columns:
            self._levels_of.setdefault(heading, set()).update(sizes.index)
        self._comparisons: dict[str, str] = {}

    def table(self, table: pd.DataFrame, declared: TableSchema) -> pd.DataFrame:
        """The table with each column treated as its role asks."""
        aliases = {Role.ID: self.people, Role.LEVEL: self.levels, Role.BATCH: self.batches}
        shown = table.copy(deep=False)
        described = declared.describe(table.columns)
        covariates = _with_role(table, declared, Role.COVARIATE)
        for (heading, dtype), column in zip(table.dtypes.items(), described, strict=True):
            role = column.role if column else Role.PRIVATE
            if dtype.kind in "biuf" and not (column and role in (Role.ID, Role.PRIVATE)):
                continue
            if role == Role.PRIVATE:
                del shown[heading]
                continue
            values = table[heading]
            if aliases.get(role):
                shown[heading] = values.map(aliases[role]).fillna(values)
            # The column of the sample table that each value comes from.
            sources = table[covariates[0]] if covariates else pd.Series(heading, table.index)
            if role == Role.LEVEL and self.batches:
                in_batch = sources.isin(self._batch_columns) & values.isin(list(self.batches))
                shown[heading] = shown[heading].mask(in_batch, values.map(self.batches))
            elif role == Role.CONTRAST and self.levels:
                for source, texts in values.groupby(sources.to_numpy()):
                    wordings = self._contrasts(texts, str(source) if covariates else None)
                    replaced = (sources == source) & values.isin(list(wordings))
                    shown[heading] = shown[heading].mask(replaced, values.map(wordings))
        return shown

    def _contrasts(self, texts: pd.Series, covariate: str | None) -> dict[str, str]:
        """What stands in for each text that compares levels of a column, if any has an alias.

        All that a pair of levels can give is written from their names and again from their aliases.
        Any other text, such as an order of three levels, is numbered.
        """
        levels = self._levels_of.get(covariate or "", set())
        if covariate is not None and levels.isdisjoint(self.levels):
            return {}
        known = {"": ""}
        # The fit may have numbered or pooled the levels before it compared them.
        for pair in product({*levels, *_group_numbers(len(levels)), RARE}, repeat=2):
            aliased = (self.levels.get(level, level) for level in pair)
            known.update(zip(pair_wordings(*pair), pair_wordings(*aliased), strict=True))
        for text in texts.dropna().unique():
            if text not in known:
                alias = f"comparison {len(self._comparisons) + 1}"
                known[text] = self._comparisons.setdefault(text, alias)
        return known

    def facts(self, facts: dict[str, Any]) -> dict[str, Any]:
        """The summary or a step, with aliases under the keys that hold levels."""

        def alias(name: str) -> str:
            return self.levels.get(name, name)

        return {
            key: _replaced(value, alias) if key in self._level_facts else value
            for key, value in facts.items()
        }

    def settings(
        self, settings: dict[str, Any], options: Sequence[type[Options]]
    ) -> dict[str, Any]:
        """The settings, without participants' files, and with only levels that are public."""
        declared = {name: spec for one in options for name, spec in one.declared().items()}
        shown = dict(settings)
        for name in declared.keys() & {name for name, value in settings.items() if value}:
            value = settings[name]
            if declared[name].private:  # the keys of a mapping are names of views
                shown[name] = (
                    dict.fromkeys(value, NOT_SHOWN) if isinstance(value, dict) else NOT_SHOWN
                )
            elif declared[name].names_levels:
                shown[name] = (
                    {column: _replaced(item, self._typed_level) for column, item in value.items()}
                    if isinstance(value, dict)
                    else _replaced(value, self._typed_level)
                )
        return shown

    def _typed_level(self, typed: str) -> str:
        """An option's value, which is a level or levels joined as in `A,B:C`, for the page."""
        levels = sorted({*self.levels}.union(*self._levels_of.values()))
        if (level := find_level(typed, levels)) is not None:
            return self.levels.get(level, typed)
        for separator in ":,":
            if separator in typed:
                return separator.join(map(self._typed_level, typed.split(separator)))
        return NOT_SHOWN


def _level_sizes(result: ResultData, tables: Sequence[_Declared]) -> Iterator[LevelSizes]:
    """The sizes that schemas give, and those of the levels that stand beside an id."""
    for _, table, declared in tables:
        if declared.level_sizes:
            yield from declared.level_sizes(result)
        elif ids := _with_role(table, declared, Role.ID):
            for heading in _text_levels(table, declared):
                levels = table[heading][~table.duplicated([ids[0], heading])]
                yield LevelSizes(heading, levels.value_counts())


def _uncounted_levels(tables: Sequence[_Declared]) -> list[str]:
    """Every level of a result that cannot tell the size of any, as each may then be one person."""
    levels: list[str] = []
    for _, table, declared in tables:
        headings = _text_levels(table, declared)
        if declared.level_sizes or (headings and _with_role(table, declared, Role.ID)):
            return []
        levels += [level for name in headings for level in table[name].dropna().unique() if level]
    return levels


def _text_levels(table: pd.DataFrame, declared: TableSchema) -> list[str]:
    headings = _with_role(table, declared, Role.LEVEL)
    return [heading for heading in headings if table[heading].dtype.kind not in "biuf"]


def _group_numbers(count: int) -> Iterable[str]:
    return _numbered(range(count), "group").values()


def _named(sizes: pd.Series) -> pd.Series:
    """Without the levels that the fit has already pooled or numbered."""
    return sizes.drop([RARE, "", *_group_numbers(MAX_LEVELS)], errors="ignore")


def _level_aliases(columns: list[LevelSizes], ids: set[str], unnamed: list[str]) -> dict[str, str]:
    """The aliases of donors, of the `unnamed` levels and of rare levels.

    A name has one alias in every column, so that tables can still be joined. A rare level keeps its
    name if that is common in another column. A donor's name, or an id, is kept only if another
    column gives it to more people than one donor could be, or if it is a short number there.
    """
    tallies = [(heading, _named(sizes)) for heading, sizes, _ in columns]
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
    donors = _numbered([*(name for name in candidates if not is_public(name)), *unnamed], "group")
    rare = [name for name, size in largest.items() if size < MIN_GROUP and name not in donors]
    return donors | _numbered(rare, "rare value")


def _is_code(name: object) -> bool:
    return str(name).isdigit() and len(str(name)) <= _MAX_CODE_DIGITS


def _declared_tables(result: ResultData, schema: ResultSchema) -> Iterator[_Declared]:
    for name, table in result.tables.items():
        if declared := schema.find(name):
            yield name, table, declared


def _with_role(table: pd.DataFrame, declared: TableSchema, role: Role) -> list[str]:
    described = zip(table, declared.describe(table.columns), strict=True)
    return [heading for heading, column in described if column and column.role == role]


def _numbered(names: Iterable[Any], noun: str) -> dict[Any, str]:
    return {name: f"{noun} {number}" for number, name in enumerate(dict.fromkeys(names), 1)}


def _replaced(value: Any, alias: Callable[[str], str]) -> Any:
    """A JSON value with the alias of each string."""
    if isinstance(value, dict):
        return {alias(key): _replaced(item, alias) for key, item in value.items()}
    if isinstance(value, list):
        return [_replaced(item, alias) for item in value]
    return alias(value) if isinstance(value, str) else value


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
