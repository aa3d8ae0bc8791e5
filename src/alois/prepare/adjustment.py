"""Covariates and batches taken out of a matrix that keeps its units.

Whatever follows is then the same with them and without.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from alois.core.data.levels import fold_levels
from alois.core.ledger import Ledger
from alois.core.nested_arrays import as_arrays, from_arrays
from alois.core.result import ResultData
from alois.design.covariate_design import (
    MIN_NEW_BATCH,
    Covariate,
    batches_in,
    design_matrix,
    require_enough_people,
)
from alois.design.study_design import EVERY_VIEW, Design
from alois.prepare.scaling import ViewScaling
from alois.stats.regression.estimates import covariate_basis, residuals
from alois.stats.significance import ALPHA

_KEY = "adjustment"


@dataclass(frozen=True)
class Adjustment:
    """The effects of covariates and batches on some `columns`. By default it changes nothing."""

    covariates: Sequence[Covariate] = ()
    columns: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    scaling: ViewScaling | None = None

    @classmethod
    def learn(cls, view: str, values: np.ndarray, design: Design, ledger: Ledger) -> Self:
        """Learn the effects of all that the design takes out of this view, on every column."""
        if not (covariates := design.covariates_of(view, ledger)):
            return cls()
        matrix = design_matrix(covariates, design.samples, ledger, [values])
        require_enough_people(matrix, len(values), view)
        scaling = ViewScaling.learn(values, matrix, False, batches_in(covariates, design.samples))
        varies = scaling.scale > 0
        return cls(covariates, np.flatnonzero(varies), scaling.of_features(varies))

    @classmethod
    def of_batches(
        cls,
        values: np.ndarray,
        batches: pd.DataFrame,
        person: np.ndarray,
        protected: np.ndarray,
    ) -> Self:
        """Learn from rows with these batches and people. Effects of `protected` columns stay.

        Columns that do not differ between batches are left alone: the means of many small batches
        would only add noise to them.
        """
        if batches.empty:
            return cls()
        # A batch is as large as its number of people, or its effect could be one person's values.
        distinct = batches[~pd.MultiIndex.from_arrays([person, *batches.T.to_numpy()]).duplicated()]
        covariates = Design(distinct, batches=list(batches)).covariates_of(EVERY_VIEW, Ledger())
        differs = np.zeros(values.shape[1], bool)
        for covariate in covariates:
            differs |= _differs(values, covariate.cells(batches), person, protected)
        if not differs.any():
            return cls()
        design, members = (
            design_matrix(covariates, batches, Ledger(), [values]),
            batches_in(covariates, batches),
        )
        scaling = ViewScaling.learn(values[:, differs], design, False, members, protected)
        kept = (scaling.scale > 0) & scaling.effects[1:].any(axis=0)
        if not kept.any():
            return cls()
        return cls(covariates, np.flatnonzero(differs)[kept], scaling.of_features(kept))

    def apply(
        self, values: np.ndarray, samples: pd.DataFrame, person: np.ndarray | None = None
    ) -> np.ndarray:
        """The values as at the average covariates and batch. NaN stays NaN.

        A batch that the fit lacks is harmonised from its own rows if `person` shows that it has
        enough people. Otherwise it is taken to be average.
        """
        if self.scaling is None or not len(values):
            return values
        members = batches_in(self.covariates, samples)
        people = np.zeros(len(values)) if person is None else person
        for one in members:
            one.new[:] = [rows for rows in one.new if len(set(people[rows])) >= MIN_NEW_BATCH]
        part, design = (
            values[:, self.columns],
            design_matrix(self.covariates, samples, Ledger(), [values]),
        )
        scaling, design = self.scaling.with_new_batches(part, design, members)
        harmonised = values.copy()
        harmonised[:, self.columns] = scaling.residuals(part, design) + scaling.effects[0]
        return harmonised

    def of_features(self, features: np.ndarray) -> Self:
        """The same adjustment for a matrix of the columns at these positions."""
        if self.scaling is None:
            return self
        places = pd.Index(self.columns).get_indexer(pd.Index(features))
        scaling = self.scaling.of_features(places[places >= 0])
        return type(self)(self.covariates, np.flatnonzero(places >= 0), scaling)

    def record(self, view: str, batches: pd.DataFrame, ledger: Ledger) -> None:
        """Record the step for the methods text, if anything is harmonised."""
        if names := [one.name for one in self.covariates if one.name in batches]:
            ledger.step("harmonisation", view, batches=names)
            ledger.step("harmonised_features", count=len(self.columns))

    def save_in(self, result: ResultData) -> None:
        """Write the correction into the result's model and arrays."""
        if self.scaling is not None:
            result.model[_KEY] = [covariate.save_in(result) for covariate in self.covariates]
            result.arrays |= as_arrays(self.scaling, f"{_KEY}.") | {f"{_KEY}.columns": self.columns}

    @classmethod
    def saved_in(cls, result: ResultData) -> Self:
        """Read the correction from a result. It changes nothing if none was saved."""
        if _KEY not in result.model:
            return cls()
        return cls(
            [Covariate.saved_in(result, entry) for entry in result.model[_KEY]],
            result.arrays[f"{_KEY}.columns"],
            from_arrays(ViewScaling, result.arrays, f"{_KEY}."),
        )


def _differs(
    values: np.ndarray, batch: pd.Series, person: np.ndarray, protected: np.ndarray
) -> np.ndarray:
    """A mask of the columns whose level or spread differs between batches.

    The tests are the F-test and Brown and Forsythe's, on each person's mean residual in a batch.
    """
    levels = pd.factorize(fold_levels(batch).fillna(""))[0]
    pairs, unit = np.unique(np.c_[levels, person], axis=0, return_inverse=True)
    filled = pd.DataFrame(values)
    left = residuals(filled.fillna(filled.mean()).fillna(0).to_numpy(), covariate_basis(protected))
    means = pd.DataFrame(left).where(filled.notna()).groupby(unit).mean()
    grouped = means.groupby(pairs[:, 0])
    # Deviations within a small batch depend on each other, which makes the test far too liberal.
    is_large = grouped.transform("count") >= MIN_NEW_BATCH
    deviations = (means - grouped.transform("median")).abs().where(is_large)
    return np.fmin(*(_one_way_p(one, pairs[:, 0]) for one in (means, deviations))) < ALPHA / 2


def _one_way_p(table: pd.DataFrame, group: np.ndarray) -> np.ndarray:
    """Each column's p-value in a one-way analysis of variance, or NaN if it has too few values."""
    grouped = table.groupby(group)
    groups = (grouped.count() > 0).sum()
    within, degrees = ((table - grouped.transform("mean")) ** 2).sum(), table.count() - groups
    between = ((table - table.mean()) ** 2).sum() - within
    return np.asarray(fdtrc(groups - 1, degrees, (between / (groups - 1)) / (within / degrees)))
