"""A result as the page may see it. Every sentence, table, figure and search entry starts here.

What may be shown is decided from the roles of columns and options, before any text is made. Ids
become pseudonyms, levels that may stand for one person or family become numbers, and summaries of
a few people are left out. Values are looked up whole: no text is searched or rewritten.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import Any

import pandas as pd

from alois.core.data.levels import are_diagnoses, find_level
from alois.core.ledger import DROPPED
from alois.core.options import Options
from alois.core.result import COMMON_LEVELS, UNNAMED_LEVELS, WITHHELD, ResultData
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

    Of `model`, a report may read only the classes, the label and the switches.
    """

    schema: ResultSchema = field(default_factory=lambda: ResultSchema(()))


def public(
    result: ResultData, schema: ResultSchema, options: Sequence[type[Options]]
) -> PublicResult:
    """A copy of the result without what could single a person out.

    A table, or a column of text, that the schema does not declare is left out.
    """
    masks = Masks(result, schema)
    settings = masks.settings(result.settings, options)
    shown = PublicResult(
        result.analysis,
        tables={
            name: masks.table(table, declared)
            for name, table, declared in _declared_tables(result, schema)
            if declared.people is None or declared.people(result) >= MIN_SUMMARISED
        },
        summary=masks.facts(result.summary),
        model=masks.model(result.model, settings),
        applied=result.applied,
        settings=settings,
        inputs=result.inputs,
        versions=result.versions,
        notes=result.public_notes,
        steps=masks.steps(result.steps, result.settings, settings),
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


def unnamed_levels(result: ResultData) -> list[str]:
    """The groups and classes of a result that may be people, whatever its tables count."""
    unnamed, classes = result.withheld(UNNAMED_LEVELS), list(result.model.get("stages", ()))
    if classes and not result.applied and not are_diagnoses(classes):
        sizes = _named(pd.Series(result.summary["stage_sizes"], classes))
        if len(sizes) and may_be_people(result.settings["label"], sizes):
            unnamed += [name for name in sizes.index if not _is_code(name)]
    return unnamed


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
    classes
        Those of `levels` that are classes of a model. They have their alias in any cell or heading.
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
        self._unnamed = unnamed_levels(result)
        unnamed = [*self._unnamed, *_uncounted_levels(tables)]
        self.levels = _level_aliases(columns, self.ids, unnamed)
        classes = (name for name in result.model.get("stages", ()) if name in self._unnamed)
        self.classes = {name: self.levels[name] for name in classes}
        found = result.summary.get("design", {}).get("batches", ())
        self._batch_columns = [*(result.settings.get("batch") or ()), *found]
        batches += [_named(sizes) for name, sizes, _ in columns if name in self._batch_columns]
        small = (name for sizes in batches for name in sizes.index[sizes < MIN_NAMED_GROUP])
        self.batches = _numbered(small, "small batch")
        self._levels_of: dict[str, set[str]] = {}
        for heading, sizes, _ in columns:
            self._levels_of.setdefault(heading, set()).update(sizes.index)
        for heading, levels in result.summary.get(COMMON_LEVELS, {}).items():
            self._levels_of.setdefault(heading, set()).update(levels)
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
        if self.classes:
            shown = shown.replace(self.classes).rename(columns=self._heading)
        return shown

    def _heading(self, heading: str) -> str:
        """A heading that is a class, or that ends in one as `p_CLASS` does, with its alias."""
        start, _, end = heading.partition("_")
        with_alias = f"{start}_{self.classes[end]}" if end in self.classes else heading
        return self.classes.get(heading, with_alias)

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
            key: _replaced(value, alias if key in self._level_facts else self._class)
            for key, value in facts.items()
        }

    def steps(
        self, steps: list[dict[str, Any]], settings: dict[str, Any], shown: dict[str, Any]
    ) -> list[dict[str, Any]]:
        """The steps. A fact that repeats the levels of a setting has them as they are `shown`."""
        by_column = [name for name, value in settings.items() if isinstance(value, dict)]
        return [
            self.facts(step)
            | {
                key: shown[name]
                for key in step
                for name in by_column
                if step[key] == settings[name]
            }
            for step in steps
        ]

    def model(self, model: dict[str, Any], shown: dict[str, Any]) -> dict[str, Any]:
        """The model, with aliases for its classes and with its contrast as the `shown` settings."""
        masked = {"stages": _replaced(list(model.get("stages", ())), self._class)}
        if self._unnamed:
            masked["contrast"] = shown.get("contrast")
        return {key: masked.get(key, value) for key, value in model.items()}

    def _class(self, name: str) -> str:
        level = find_level(name, list(self.classes))
        return name if level is None else self.classes[level]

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
            elif declared[name].names_levels and isinstance(value, dict):
                shown[name] = {
                    column: _replaced(item, partial(self._typed_level, column=column))
                    for column, item in value.items()
                }
            else:
                alias = self._typed_level if declared[name].names_levels else self._class
                shown[name] = _replaced(value, alias)
        return shown

    def _typed_level(self, typed: str, column: str | None = None) -> str:
        """An option's value, which is a level or levels joined as in `A,B:C`, for the page."""
        aliases = self.levels | (self.batches if column in self._batch_columns else {})
        levels = sorted({*aliases}.union(*self._levels_of.values()))
        if (level := find_level(typed, levels)) is not None:
            return aliases.get(level, typed)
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
