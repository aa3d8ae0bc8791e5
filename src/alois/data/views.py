"""Measurements of one cohort: people in rows, one table a view."""

from dataclasses import dataclass

import pandas as pd

from alois.errors import InputError, a_few


@dataclass(frozen=True)
class View:
    """One kind of measurement.

    `values` is float32, people by features, with NaN where a value is missing. `features` has one
    row for each of its columns and holds what the file said of them: any of `gene`, `chromosome`,
    `position`, `counted_allele` and `other_allele`.
    """

    values: pd.DataFrame
    features: pd.DataFrame

    @classmethod
    def of(cls, values: pd.DataFrame) -> "View":
        return cls(values.astype("float32"), pd.DataFrame(index=values.columns))


@dataclass(frozen=True)
class Cohort:
    """Views and sample table, joined by id.

    People, features and views are in a canonical order, so the order in the files shapes no
    result. Every view and `samples` share one index: everyone who is in at least one view. Someone
    absent from a view has a row of NaN there. Without a sample table, `samples` has no columns.
    """

    views: dict[str, View]
    samples: pd.DataFrame

    @property
    def people(self) -> pd.Index:
        return self.samples.index


def require_column(samples: pd.DataFrame, column: str, flag: str) -> None:
    if column not in samples:
        raise InputError(
            f"The sample table has no column '{column}' for {flag}. {columns_hint(samples)}"
        )


def columns_hint(samples: pd.DataFrame) -> str:
    if samples.columns.empty:
        return "Give a sample table with --samples."
    return f"The sample table's columns are {a_few(samples.columns, 30)}."
