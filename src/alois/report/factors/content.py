"""A result's tables, as the shared sections look them up."""

from functools import cached_property
from typing import TypeAlias

import numpy as np
import pandas as pd

from alois.data.result import ResultData
from alois.report.blocks import Plot, Section, Table

ALPHA = 0.05
Block: TypeAlias = str | Plot | Table | Section


class Content:
    def __init__(self, result: ResultData) -> None:
        self.result = result
        self.noun = "signature" if result.analysis == "signatures" else "module"
        self._rows: dict[str, dict[str, np.ndarray]] = {}

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self.result.tables[name]

    def has(self, name: str) -> bool:
        return len(self.result.tables.get(name, ())) > 0

    def of(self, name: str, module: str) -> pd.DataFrame:
        """One module's rows of a table; none if the table is absent."""
        if not self.has(name):
            return pd.DataFrame()
        if name not in self._rows:
            self._rows[name] = self[name].groupby("module").indices
        return self[name].iloc[self._rows[name].get(module, [])]

    @cached_property
    def modules(self) -> list[str]:
        if "modules" in self.result.tables:
            return list(self["modules"]["module"])
        return list(self["scores"].columns[1:]) if "scores" in self.result.tables else []

    @cached_property
    def views(self) -> list[str]:
        return list(self["loadings"]["view"].unique()) if self.has("loadings") else []

    def in_view(self, view: str) -> str:
        """Words that name a view, where there is more than one."""
        return f" in {view}" if len(self.views) > 1 else ""


def significant(table: pd.DataFrame) -> pd.DataFrame:
    """Rows that pass every correction that their table has, strongest first."""
    if table.empty:
        return table
    corrected = table.filter(["q", "q_weighted", "p_corrected"])
    return table[(corrected < ALPHA).all(axis=1)].sort_values("p", kind="stable")


def by_size(members: pd.DataFrame) -> pd.DataFrame:
    return members.sort_values("loading", key=abs, ascending=False, kind="stable")
