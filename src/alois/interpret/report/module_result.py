"""A result's tables, as the shared sections look them up."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from alois.core.schema import TableSchema
from alois.interpret.schema import (
    FEATURE_GENES,
    FITTED_COPIES,
    LOADINGS,
    MEMBERS,
    MODULES,
    REGIONS,
    SCORES,
)
from alois.report.privacy import PublicResult
from alois.stats.significance import ALPHA


@dataclass(repr=False, eq=False)
class ModuleResult(PublicResult):
    """A public result whose rows can be looked up by module. The page calls a module `noun`."""

    noun: str = "module"

    def __post_init__(self) -> None:
        self._positions: dict[str, dict[str, np.ndarray]] = {}
        self._records: dict[str, dict[str, dict[str, Any]]] = {}
        self._significant: dict[str, dict[str, list[Any]]] = {}

    def has(self, table: TableSchema) -> bool:
        """Whether the table is there and has rows."""
        return table in self and len(self[table]) > 0

    def rows_of(self, table: TableSchema, module: str) -> pd.DataFrame:
        """One module's rows of a table; none if the table is absent."""
        if not self.has(table):
            return pd.DataFrame()
        if table.name not in self._positions:
            self._positions[table.name] = self[table].groupby("module").indices
        return self[table].iloc[self._positions[table.name].get(module, [])]

    def row(self, table: TableSchema, module: str) -> dict[str, Any]:
        """A module's only row of a table. It is empty if the table or the row is absent."""
        if table.name not in self._records:
            rows = self.get(table).to_dict("records")
            self._records[table.name] = {row["module"]: row for row in rows}
        return self._records[table.name].get(module, {})

    def significant_rows(self, table: TableSchema, module: str) -> list[Any]:
        """One module's significant rows of a table, strongest first."""
        if table.name not in self._significant:
            self._significant[table.name] = {}
            for row in significant(self.get(table)).itertuples():
                self._significant[table.name].setdefault(row.module, []).append(row)
        return self._significant[table.name].get(module, [])

    @cached_property
    def fitted(self) -> "ModuleResult":
        """What is known of the fit that found these modules."""
        if not self.applied:
            return self
        tables = {original.name: self[copy] for original, copy in FITTED_COPIES if copy in self}
        return replace(self, tables=tables, applied=False)

    @cached_property
    def modules(self) -> list[str]:
        """The modules' names, in the order of the tables."""
        return list(self[MODULES]["module"] if MODULES in self else self.get(SCORES).columns[1:])

    @cached_property
    def views(self) -> list[str]:
        """The names of the views that were modelled."""
        return list(self.get(LOADINGS)["view"].unique())

    @cached_property
    def _labels(self) -> dict[tuple[str, str], str]:
        labels = {}
        if self.has(FEATURE_GENES):
            rows = self[FEATURE_GENES].itertuples(index=False)
            labels = {(view, feature): f"{gene} ({feature})" for view, feature, gene in rows}
        if self.has(REGIONS):
            # A region's name is shorter than its column's, but will do only where it is as exact.
            table = self[REGIONS]
            shared = table.duplicated(["view", "region"], keep=False)
            table = table[~shared & ~table.duplicated(["view", "feature"], keep=False)]
            labels |= table.set_index(["view", "feature"])["region"].to_dict()
        return labels

    def labels(self, view: str, features: Iterable[str]) -> list[str]:
        """Features as figures and sentences name them: a probe or a SNP goes by its gene."""
        return [self._labels.get((view, feature), feature) for feature in features]

    def leading_members(self, module: str) -> pd.DataFrame:
        """A module's members, largest loading first, each with its `label`."""
        table, rows = self._ranked
        return table.iloc[rows[module]] if module in rows else pd.DataFrame()

    @cached_property
    def first_members(self) -> dict[str, tuple[str, float]]:
        """The label and loading of each module's leading member."""
        table, rows = self._ranked
        return {
            m: (table["label"].iat[positions[0]], table["loading"].iat[positions[0]])
            for m, positions in rows.items()
        }

    @cached_property
    def _ranked(self) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
        if not self.has(MEMBERS):
            return pd.DataFrame(), {}
        members = self[MEMBERS]
        ranked = members.iloc[np.argsort(-members["loading"].abs().to_numpy(), kind="stable")]
        keys = zip(ranked["view"], ranked["feature"], strict=True)
        ranked = ranked.assign(label=[self._labels.get(key, key[1]) for key in keys])
        return ranked, ranked.groupby("module").indices

    def in_view(self, view: str) -> str:
        """Words that name a view, where there is more than one."""
        return f" in {view}" if len(self.views) > 1 else ""


def significant(table: pd.DataFrame) -> pd.DataFrame:
    """Rows that pass every correction that their table has, strongest first."""
    if table.empty:
        return table
    corrected = [table[c].to_numpy() for c in ("q", "q_weighted", "p_corrected") if c in table]
    rows = np.flatnonzero(np.max(corrected, axis=0) < ALPHA)
    return table.iloc[rows[np.argsort(table["p"].to_numpy()[rows], kind="stable")]]
