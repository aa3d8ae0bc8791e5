"""Covariates and batches, taken out of the expression while it keeps its log2 units."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from alois.analyses.signatures.groups import Groups
from alois.analyses.signatures.preparation import VIEW
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.core.nested_arrays import as_arrays, from_arrays
from alois.core.result import ResultData
from alois.design.analysis_plan import AnalysisPlan
from alois.design.covariate_design import Covariate, batches_in, design_matrix, record_adjustment
from alois.design.study_design import Design
from alois.prepare.scaling import ViewScaling


class Adjustment(NamedTuple):
    """The covariates of the expression, and their effects on each feature."""

    covariates: Sequence[Covariate]
    scaling: ViewScaling

    @classmethod
    def learn(cls, logs: np.ndarray, design: Design, ledger: Ledger) -> Self | None:
        """Learn the effects from logs with NaN for gaps. None if there is nothing to take out."""
        if not (covariates := design.covariates_of(VIEW, ledger)):
            return None
        matrix = design_matrix(covariates, design.samples, ledger, [logs])
        if matrix.shape[1] > len(matrix) / 2:
            raise InputError(
                f"The covariates and batches ask for {matrix.shape[1] - 1} effects from "
                f"{len(matrix)} samples. Give fewer in --adjust or --batch."
            )
        scaling = ViewScaling.learn(logs, matrix, False, batches_in(covariates, design.samples))
        return cls(covariates, scaling._replace(scale=np.where(scaling.scale, scaling.scale, 1)))

    def apply(self, logs: np.ndarray, samples: pd.DataFrame, ledger: Ledger) -> np.ndarray:
        """The logs as they would be at the average covariates and batch. NaN stays NaN."""
        record_adjustment(VIEW, self.covariates, samples, ledger)
        matrix = design_matrix(self.covariates, samples, ledger, [logs])
        batches = batches_in(self.covariates, samples)
        scaling, matrix = self.scaling.with_new_batches(logs, matrix, batches)
        return (scaling.residuals(logs, matrix) + scaling.effects[0]).astype(np.float32)

    def of_features(self, features: np.ndarray) -> Self:
        """The same adjustment for the features at these positions."""
        return self._replace(scaling=self.scaling.of_features(features))

    def save_in(self, result: ResultData) -> None:
        """Put the adjustment in the result's `arrays` and `model`."""
        result.model["covariates"] = [covariate.save_in(result) for covariate in self.covariates]
        result.arrays |= as_arrays(self.scaling, "scaling.")

    @classmethod
    def saved_in(cls, result: ResultData) -> Self | None:
        """The adjustment that `save_in` put in a result, if there is one."""
        if "covariates" not in result.model:
            return None
        covariates = [Covariate.saved_in(result, entry) for entry in result.model["covariates"]]
        return cls(covariates, from_arrays(ViewScaling, result.arrays, "scaling."))


def with_groups_protected(logs: pd.DataFrame, groups: Groups, plan: AnalysisPlan) -> pd.DataFrame:
    """The compared samples' logs, in which differences of means are the groups' adjusted effects.

    The factorisations take out the batches without the groups, which shrinks those differences
    wherever the batches are unbalanced.
    """
    nuisance = plan.adjustment()[logs.index.get_indexer(groups.labels.index)]
    if not nuisance.size:
        return logs
    logs, members = logs.loc[groups.labels.index], np.eye(len(groups.levels))[groups.codes]
    within = nuisance - members @ np.linalg.lstsq(members, nuisance)[0]
    return logs - (nuisance @ np.linalg.pinv(within, 1e-8)).astype(np.float32) @ logs.to_numpy()
