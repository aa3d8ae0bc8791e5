"""Measurements of one cohort: people in rows, one table a view."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from alois.core.data.columns import as_quantity, indicators
from alois.core.data.genotypes import SnpSource
from alois.core.data.kinds import ViewKind, infer_kind
from alois.core.data.levels import fold_levels
from alois.core.data.timeline import Timeline
from alois.core.errors import InputError, a_few


@dataclass(frozen=True)
class View:
    """One kind of measurement.

    `values` is float32, people by features, with NaN where a value is missing. `features` has one
    row for each of its columns and holds what the file said of them: any of `gene`, `region`,
    `chromosome`, `position`, `counted_allele`, `other_allele` and `category`. `kind` is that of
    the values as they were read.
    """

    values: pd.DataFrame
    features: pd.DataFrame
    kind: ViewKind = ViewKind.CONTINUOUS
    snps: SnpSource | None = None  # of genotypes as they were read: all that passed, before pruning

    @classmethod
    def of(cls, values: pd.DataFrame) -> "View":
        """A view of these values, with its kind inferred."""
        values = values.astype("float32")
        kind = infer_kind(values.to_numpy(), list(values.columns))
        return cls(values, pd.DataFrame(index=values.columns), kind)

    def of_features(self, kept: np.ndarray) -> "View":
        """The view restricted to a mask of features."""
        return View(self.values.loc[:, kept], self.features[kept], self.kind, self.snps)

    def blanked(self, features: Sequence[str]) -> "View":
        """The view with every value of these features missing."""
        blanks = dict.fromkeys(features, np.float32(np.nan))
        return replace(self, values=self.values.assign(**blanks)) if blanks else self

    def of_people(self, kept: np.ndarray) -> "View":
        """The view restricted to a mask of people, without its source of SNPs."""
        return View(self.values[kept], self.features, self.kind)


@dataclass(frozen=True)
class Cohort:
    """Views and sample table, joined by id.

    People, features and views are in a canonical order, so the order in the files shapes no
    result. Every view and `samples` share one index: everyone who is in at least one view. Someone
    absent from a view has a row of NaN there. Without a sample table, `samples` has no columns.
    Its columns are typed, as in `data.columns`.
    """

    views: dict[str, View]
    samples: pd.DataFrame
    timeline: Timeline | None = None  # with `--time`, as it was read: each row is then one visit

    @property
    def people(self) -> pd.Index:
        """The ids of the people, in canonical order."""
        return self.samples.index

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Each view's values, by its name."""
        return {name: view.values for name, view in self.views.items()}

    @property
    def arrays(self) -> Iterator[np.ndarray]:
        """Each view's values in turn."""
        return (view.values.to_numpy() for view in self.views.values())

    @property
    def measured(self) -> np.ndarray:
        """A mask of those who have a value in any view."""
        return np.any([view.values.notna().any(axis=1) for view in self.views.values()], axis=0)

    def of_people(self, kept: np.ndarray) -> "Cohort":
        """The cohort restricted to a mask of people."""
        views = {name: view.of_people(kept) for name, view in self.views.items()}
        return Cohort(views, self.samples[kept], self.timeline)

    def of_measured(self) -> "Cohort":
        """The cohort without the people who have no value in any view."""
        kept = self.measured
        return self if kept.all() else self.of_people(kept)


def indicator_table(cells: pd.Series) -> pd.DataFrame:
    """A column of categories as features: one a level, named `column=level`."""
    levels = sorted(fold_levels(cells).dropna().unique())
    names = [f"{cells.name}={level}" for level in levels]
    return pd.DataFrame(indicators(cells, levels), cells.index, names, dtype="float32")


def without_levels(features: Iterable[str]) -> list[str]:
    """Feature names for the page: an indicator such as `doctor=Smith` goes by its column."""
    return list(dict.fromkeys(name.partition("=")[0] for name in features))


def category_of(features: pd.DataFrame) -> np.ndarray:
    """The column that each feature is a level of, or "" for a measurement."""
    return (
        features.reindex(columns=["category"])["category"].to_numpy(object, na_value="").astype(str)
    )


def columns_as_view(table: pd.DataFrame) -> View:
    """Typed columns of a sample table as a view, with categories dummy-coded."""
    parts, features = [], []
    for name, cells in table.items():
        numbers = as_quantity(cells)
        parts.append(indicator_table(cells) if numbers is None else numbers.to_frame())
        features += [(name, name if numbers is None else "")] * parts[-1].shape[1]
    values = pd.concat(parts, axis=1).astype("float32")
    return View(values, pd.DataFrame(features, values.columns, ["column", "category"]))


def require_column(samples: pd.DataFrame, column: str, flag: str) -> None:
    """Refuse the option `flag` if the sample table lacks its column."""
    if column not in samples:
        raise InputError(
            f"The sample table has no column '{column}' for {flag}. {columns_hint(samples)}"
        )


def columns_hint(samples: pd.DataFrame) -> str:
    """A sentence that lists the sample table's columns, for an error message."""
    if samples.columns.empty:
        return "Give a sample table with --samples."
    return f"The sample table's columns are {a_few(samples.columns, 30)}."


def view_slices(sizes: Sequence[int]) -> list[slice]:
    """The columns of each view, in a matrix that holds views of these widths side by side."""
    return [slice(*ends) for ends in pairwise(np.cumsum([0, *sizes]).tolist())]
