"""Covariates as the columns of a regression, coded alike in the fit and on a second cohort."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from alois.data.columns import as_quantity, indicators
from alois.data.ledger import Ledger
from alois.data.levels import fold_levels
from alois.errors import InputError, a_few


@dataclass(frozen=True)
class Covariate:
    """A number, centred and scaled, or a category as centred indicators.

    A missing value, or a level that the fit never saw, stands at the cohort's average.
    """

    name: str
    levels: Sequence[str]  # empty for a number
    means: Sequence[float]
    scale: float = 1.0

    @classmethod
    def learn(cls, values: pd.Series, ledger: Ledger) -> "Covariate":
        name, numbers = str(values.name), as_quantity(values)
        if numbers is not None and numbers.nunique() > 2:
            known = numbers.dropna()
            learned = cls(name, [], [float(known.mean())], float(known.std()))
        else:
            known = fold_levels(values.dropna())
            shares = known.value_counts(normalize=True).sort_index()
            learned = cls(name, list(shares.index), list(shares))
            ledger.note(f"'{name}' was adjusted for as a category with {len(shares)} levels.")
        if known.nunique() < 2:
            raise InputError(f"--adjust: '{name}' has one value or none among the fitted people.")
        if lacking := len(values) - len(known):
            ledger.note(
                f"{lacking} people have no usable '{name}', and were adjusted as if average."
            )
        return learned

    def columns(self, values: pd.Series, ledger: Ledger) -> np.ndarray:
        if not self.levels:
            numbers = as_quantity(values)
            if numbers is None:
                found = a_few(values.dropna().unique(), 3)
                raise InputError(f"'{self.name}' was a number in the fit, but holds {found}.")
            return np.nan_to_num((numbers.to_numpy(float)[:, None] - self.means[0]) / self.scale)
        coded = indicators(values, self.levels)
        known = ~np.isnan(coded[:, 0])
        if unseen := int((~known & values.notna()).sum()):
            ledger.note(
                f"{unseen} people have a '{self.name}' that the fit never saw, "
                "and were adjusted as if average."
            )
        return np.nan_to_num(coded - np.array(self.means))[:, 1:]


def design_matrix(
    covariates: Sequence[Covariate], samples: pd.DataFrame, ledger: Ledger
) -> np.ndarray:
    """An intercept, then each covariate's columns."""
    if absent := [covariate.name for covariate in covariates if covariate.name not in samples]:
        raise InputError(f"The fit adjusted for {a_few(absent)}. Give those columns in --samples.")
    columns = [covariate.columns(samples[covariate.name], ledger) for covariate in covariates]
    return np.hstack([np.ones((len(samples), 1)), *columns])
