"""A result's tables, as the shared sections look them up."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from alois.core.result import ResultData
from alois.stats.significance import ALPHA


class Content:
    def __init__(self, result: ResultData) -> None:
        self.result = result
        self.noun = "signature" if result.analysis == "signatures" else "module"
        self._rows: dict[str, dict[str, np.ndarray]] = {}
        self._records: dict[str, dict[str, dict[str, Any]]] = {}
        self._passed: dict[str, dict[str, list[Any]]] = {}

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
    def fitted(self) -> "Content":
        """What is known of the fit that found these modules."""
        if not self.result.applied:
            return self
        tables = self.result.tables.items()
        own = {name.removeprefix("fitted_"): t for name, t in tables if name.startswith("fitted_")}
        return Content(ResultData(self.result.analysis, own))

    def row(self, name: str, module: str) -> dict[str, Any]:
        """Of a table with one row a module. It is empty if the table or the row is absent."""
        if name not in self._records:
            rows = self[name].to_dict("records") if self.has(name) else []
            self._records[name] = {row["module"]: row for row in rows}
        return self._records[name].get(module, {})

    def passed(self, name: str, module: str) -> list[Any]:
        """One module's significant rows of a table, strongest first."""
        if name not in self._passed:
            self._passed[name] = {}
            for row in significant(self.result.tables.get(name, pd.DataFrame())).itertuples():
                self._passed[name].setdefault(row.module, []).append(row)
        return self._passed[name].get(module, [])

    @cached_property
    def modules(self) -> list[str]:
        if "modules" in self.result.tables:
            return list(self["modules"]["module"])
        return list(self["scores"].columns[1:]) if "scores" in self.result.tables else []

    @cached_property
    def views(self) -> list[str]:
        return list(self["loadings"]["view"].unique()) if self.has("loadings") else []

    @cached_property
    def _labels(self) -> dict[tuple[str, str], str]:
        labels = {}
        if self.has("feature_genes"):
            rows = self["feature_genes"].itertuples(index=False)
            labels = {(view, feature): f"{gene} ({feature})" for view, feature, gene in rows}
        if self.has("regions"):
            # A region's name is shorter than its column's, but will do only where it is as exact.
            table = self["regions"]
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
            m: (table["label"].iat[own[0]], table["loading"].iat[own[0]]) for m, own in rows.items()
        }

    @cached_property
    def _ranked(self) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
        if not self.has("members"):
            return pd.DataFrame(), {}
        members = self["members"]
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
