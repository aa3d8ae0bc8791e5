"""What an analysis finds, as plain tables, arrays and JSON values."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from alois.core.errors import a_few, require_finite
from alois.core.schema import Column, Role, TableSchema

WITHHELD = TableSchema(
    "withheld",
    "What may name people, and so is kept off the page and out of `run.json` and `model/`.",
    (
        Column("label", Role.PRIVATE, "The option or column that the value belongs to."),
        Column("value", Role.PRIVATE, "The value."),
    ),
    read_by_apply=True,
)
# The label in `withheld` of levels that the page must number, whatever their sizes in the tables.
UNNAMED_LEVELS = "unnamed levels"
# The key in a summary of levels that an option names and many people have, by column. It is needed
# where no table counts them, as for people who were not fitted.
COMMON_LEVELS = "common_levels"


@dataclass(repr=False, eq=False)
class ResultData:
    """The content of a result folder. `alois.Result` adds saving and drawing to it.

    A table is reached by its schema, as in `result[SCORES]`, and keeps everything in named columns:
    its index is not saved. `summary` holds single facts for the report. `model` and `arrays` hold
    what `apply` needs. `texts` are further files, by name. An analysis fills those five, and the
    rest is filled for it.
    """

    analysis: str
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    summary: dict[str, Any] = field(default_factory=dict)
    model: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)
    applied: bool = False  # made by `apply`, from an earlier result's model
    settings: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, str] = field(default_factory=dict)  # label to SHA-256
    versions: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    public_notes: list[str] = field(default_factory=list)  # the notes as the page words them
    steps: list[dict[str, Any]] = field(default_factory=list)  # as `Ledger.step` records them

    def __getitem__(self, table: TableSchema | str) -> pd.DataFrame:
        if (name := _name_of(table)) not in self.tables:
            raise KeyError(f"No table '{name}'. This result has {a_few(self.tables, 50)}.")
        return self.tables[name]

    def __setitem__(self, table: TableSchema | str, rows: pd.DataFrame) -> None:
        self.tables[_name_of(table)] = rows

    def __contains__(self, table: TableSchema | str) -> bool:
        return _name_of(table) in self.tables

    def get(self, table: TableSchema) -> pd.DataFrame:
        """The table, or one with its columns and no rows if the run did not make it."""
        return self.tables[table.name] if table in self else table.from_rows([])

    def withhold(self, label: str, values: Sequence[str]) -> None:
        """Keep in a table what may name people. `run.json` and `model/` must be free to share."""
        rows = pd.DataFrame({"label": label, "value": list(values)}, dtype=object)
        if WITHHELD in self:
            rows = pd.concat([self[WITHHELD], rows])
        self[WITHHELD] = rows.drop_duplicates()

    def withheld(self, label: str) -> list[str]:
        """The values under this label. There are none if the model came without its tables."""
        table = self.get(WITHHELD)
        return list(table["value"][table["label"] == label])

    def require_finite(self, tables: Sequence[TableSchema]) -> None:
        """Raise `NumericalError` if a column that must be complete holds NaN or an infinity."""
        for table in tables:
            if table in self:
                declared = table.describe(self[table].columns)
                complete = [bool(column and column.complete) for column in declared]
                require_finite(f"The table '{table.name}'", self[table].loc[:, complete])


def _name_of(table: TableSchema | str) -> str:
    return table.name if isinstance(table, TableSchema) else table


class _Siblings:
    """A result's tables, in the `attrs` of each. Pandas copies those deeply, and compares them."""

    def __init__(self, tables: dict[str, pd.DataFrame]) -> None:
        self.tables = tables

    def __deepcopy__(self, memo: object) -> "_Siblings":
        return self


def link_tables(result: ResultData, names: Sequence[str]) -> None:
    """Let these tables lead to the others, as files in one folder do."""
    for name in set(names) & set(result.tables):
        result.tables[name].attrs["alois"] = _Siblings(result.tables)


def tables_beside(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The tables of the result that this one came from, if it was linked to them."""
    return dict(table.attrs["alois"].tables) if "alois" in table.attrs else {}
