"""The declaration of a result's tables: their columns, meanings and roles.

The manual's table reference, the workbook's notes and what the page may show all follow from it.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any, NamedTuple, Self

import pandas as pd


class Role(Enum):
    """What a column holds. `alois.report.privacy` decides from this what the page may show."""

    ID = "id"
    """A person, sample or spectrum. The page sees a pseudonym."""
    COVARIATE = "covariate"
    """The name of a column of the sample table. The row's levels are levels of that column."""
    LEVEL = "level"
    """A value of a column of the sample table. The page sees a number if it may be a donor."""
    CONTRAST = "contrast"
    """Text that names levels, such as `AD vs control`. The page sees it with their aliases."""
    BATCH = "batch"
    """A batch. The page sees a number if the batch is small."""
    NAME = "name"
    """A module, view, feature, class or model, or words that alois chose. It is shown as it is."""
    COUNT = "count"
    """A number of things, or a position among them."""
    ESTIMATE = "estimate"
    """A statistic, a p-value or a setting, which describes no one person."""
    MEASUREMENT = "measurement"
    """A number that belongs to one person. The page may plot it without a name."""
    PRIVATE = "private"
    """Text that is removed from the page's copy of the result."""


class Column(NamedTuple):
    """One column. Its meaning is a sentence, for the manual and the workbook.

    Most columns may hold NaN for "not defined". In a `complete` one, that is a numerical failure.
    """

    name: str
    role: Role
    meaning: str
    complete: bool = False


class LevelSizes(NamedTuple):
    """How many people have each level of a column of the sample table, or are in each batch."""

    heading: str
    sizes: pd.Series
    role: Role = Role.LEVEL


@dataclass(frozen=True)
class TableSchema:
    """One table of a result. A run may lack the table, or some of its columns.

    Attributes
    ----------
    name
        The table's name in `Result.tables`, and the stem of its file.
    meaning
        What one row is and when the table is made, in a sentence or two.
    columns
        The columns with fixed names, in their order.
    further
        The remaining columns, if the data name them: one for each module, say.
    saved_with_model
        Whether `apply` needs the table, so that `model/` holds a copy. It must hold no id.
    read_by_apply
        Whether `apply` also uses the table if `tables/` came with the model. It may hold ids.
    prefix
        For a family of tables such as `imputed_VIEW`, the start that their names share.
    people
        Given the result, the number of people whom the table summarises. The page leaves the table
        out if they are too few. It is needed only where `apply` can make the table.
    level_sizes
        Given the result, the sizes of the levels or batches that this table can tell. Without it,
        the levels of a table that also has an id are counted from its rows.
    """

    name: str
    meaning: str
    columns: tuple[Column, ...]
    further: Column | None = None
    saved_with_model: bool = False
    read_by_apply: bool = False
    prefix: str | None = None
    people: Callable[[Any], int] | None = None
    level_sizes: Callable[[Any], Iterable[LevelSizes]] | None = None

    @property
    def column_names(self) -> list[str]:
        """The fixed columns' names."""
        return [column.name for column in self.columns]

    def describe(self, headings: Sequence[str]) -> list[Column | None]:
        """The declaration of each of a table's columns, or None for one that has none."""
        declared = {column.name: column for column in self.columns}
        return [declared.get(heading, self.further) for heading in headings]

    def from_rows(self, rows: Iterable[Sequence[Any]]) -> pd.DataFrame:
        """A table from rows that hold every fixed column, in order."""
        return pd.DataFrame(list(rows), columns=self.column_names)

    def with_columns(self, *columns: Column) -> Self:
        """The table as an analysis extends it. A column of a known name replaces the earlier."""
        merged = {column.name: column for column in (*self.columns, *columns)}
        return replace(self, columns=tuple(merged.values()))


@dataclass(frozen=True)
class ResultSchema:
    """Every table that an analysis or its `apply` can make. `api` adds `dropped` and `withheld`.

    `level_facts` are the keys of the summary and of recorded steps under which levels of the sample
    table may stand. The page sees those levels as it sees a column with the role `LEVEL`.
    """

    tables: tuple[TableSchema, ...]
    level_facts: tuple[str, ...] = ()

    def find(self, name: str) -> TableSchema | None:
        """The declaration of the table of this name."""
        exact = (table for table in self.tables if table.name == name)
        family = (table for table in self.tables if table.prefix and name.startswith(table.prefix))
        return next(exact, None) or next(family, None)
