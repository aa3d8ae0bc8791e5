"""Covariates as the columns of a regression, coded alike in the fit and on a second cohort."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from alois.core.data.columns import ColumnType, as_quantity, indicators, type_of
from alois.core.data.headings import names_codes
from alois.core.data.levels import fold_levels
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.core.result import ResultData

_SAMPLES_OF_A_PERSON = 10  # levels that are typically larger than this are groups
_MIN_DONOR_LEVELS = 4  # two or three levels are groups, however small


@dataclass(frozen=True)
class Covariate:
    """The coding of one covariate: a standardised number, or centred dummy variables.

    A missing value, or a level that the fit never saw, stands at the cohort's average.
    """

    name: str
    levels: Sequence[str]  # empty for a number
    means: Sequence[float]
    scale: float = 1.0
    personal: bool = False  # its levels may be people or families

    @classmethod
    def learn(cls, values: pd.Series, ledger: Ledger) -> "Covariate":
        """Learn the coding from the fitted people. A number with two values is a category."""
        name, numbers = str(values.name), as_quantity(values)
        if numbers is not None and numbers.nunique() > 2:
            known = numbers.dropna()
            learned = cls(name, [], [float(known.mean())], float(known.std()))
        else:
            known = fold_levels(values.dropna())
            shares = known.value_counts(normalize=True).sort_index()
            personal = _must_withhold_levels(known, values)
            learned = cls(name, list(shares.index), list(shares), personal=personal)
            ledger.note(f"'{name}' was adjusted for as a category with {len(shares)} levels.")
        if known.nunique() < 2:
            raise InputError(f"--adjust: '{name}' has one value or none among the fitted people.")
        if n_missing := len(values) - len(known):
            ledger.note(
                f"{n_missing} people have no usable '{name}', and were adjusted as if average."
            )
        return learned

    def save_in(self, result: ResultData) -> dict[str, Any]:
        """Return its entry for `model.json`, withholding levels that may name people."""
        if not self.personal:
            return asdict(self)
        result.withhold(f"levels of {self.name}", self.levels)
        return asdict(self) | {"levels": [f"withheld {n}" for n in range(len(self.levels))]}

    @classmethod
    def saved_in(cls, result: ResultData, entry: dict[str, Any]) -> "Covariate":
        """Restore a covariate from its entry, with any withheld levels that the result has."""
        levels = result.withheld(f"levels of {entry['name']}") or entry["levels"]
        return replace(cls(**entry), levels=levels)

    def columns(self, values: pd.Series, ledger: Ledger) -> np.ndarray:
        """Its columns of the design matrix. The first level is the reference and has none."""
        if not self.levels:
            numbers = as_quantity(values)
            if numbers is None:
                examples = a_few(values.dropna().unique(), 3)
                raise InputError(f"'{self.name}' was a number in the fit, but holds {examples}.")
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
    """The design matrix: an intercept, then each covariate's columns."""
    if absent := [covariate.name for covariate in covariates if covariate.name not in samples]:
        raise InputError(f"The fit adjusted for {a_few(absent)}. Give those columns in --samples.")
    columns = [covariate.columns(samples[covariate.name], ledger) for covariate in covariates]
    return np.hstack([np.ones((len(samples), 1)), *columns])


def _must_withhold_levels(levels: pd.Series, column: pd.Series) -> bool:
    """Many small levels may be donors whatever the column is called, unless it names sites.

    This only keeps names out of the saved model, so it suspects as few as four plain words.
    `covariates.may_be_people` renames levels in the tables, and so asks for more evidence.
    """
    sizes = levels.value_counts()
    small = len(sizes) >= _MIN_DONOR_LEVELS and sizes.median() <= _SAMPLES_OF_A_PERSON
    are_ids = type_of(column) == ColumnType.ID
    return bool(are_ids or (small and not names_codes(str(column.name))))
