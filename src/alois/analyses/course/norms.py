"""Normative scores: each marker as a z-score against the controls."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import stdtr

from alois.core.data.views import Cohort
from alois.core.errors import InputError, a_few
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
from alois.design.study_design import Design
from alois.prepare.scaling import ViewScaling
from alois.stats.regression.estimates import covariate_basis, residuals
from alois.stats.shrinkage import across_batches

MIN_CONTROLS, MIN_CASES = 20, 10  # people; the SD of 20 is still uncertain by a sixth
_MAX_TIED = 2 / 3  # of the controls; as with CDR, the SD is then that of a few exceptions
_LOG_EVIDENCE = 2  # in log likelihood, as of a test at 5%


@dataclass(frozen=True)
class Norm:
    """The controls' distribution of one view's markers, given covariates and batches."""

    features: pd.Index
    offsets: np.ndarray  # added before the logarithm; NaN for a marker that is not logged
    covariates: Sequence[Covariate]
    scaling: ViewScaling
    errors: np.ndarray  # the root of the covariance of the covariates' effects on a z-score

    @classmethod
    def learn(cls, view: str, controls: pd.DataFrame, design: Design, ledger: Ledger) -> Self:
        """Learn from the controls' samples, which are those of the `design`."""
        measured = controls.notna().any(axis=1).to_numpy()
        covariates = design.covariates_of(view, ledger, measured)
        matrix = design_matrix(covariates, design.samples, Ledger())
        require_enough_people(matrix, design.subjects[measured].nunique(), view)
        offsets = np.array([_log_offset(values, matrix) for values in controls.to_numpy(float).T])
        values, batches = logged_values(controls, offsets), batches_in(covariates, design.samples)
        scaling = ViewScaling.learn(
            values.to_numpy(), matrix, False, batches, shrink=across_batches
        )
        # Batches come last. The tests that use these errors compare people within a batch.
        terms = slice(1, 1 + sum(one.width for one in covariates if not one.is_batch))
        variances, axes = np.linalg.eigh(np.linalg.pinv(matrix.T @ matrix)[terms, terms])
        errors = axes * np.sqrt(variances.clip(0)) @ axes.T
        norm = cls(controls.columns, offsets, covariates, scaling, errors)
        return norm.of_features(scaling.scale > 0)

    def of_features(self, kept: np.ndarray) -> Self:
        """The norm of some of the markers."""
        parts = self.features[kept], self.offsets[kept], self.covariates
        return type(self)(*parts, self.scaling.of_features(kept), self.errors)

    def design(self, samples: pd.DataFrame, ledger: Ledger) -> np.ndarray:
        """The samples' covariates and batches.

        A missing one is the average. An estimate from the markers would take disease for age.
        """
        return design_matrix(self.covariates, samples, ledger)

    def standard_errors(self, samples: pd.DataFrame) -> pd.DataFrame:
        """The error that the covariates' effects give each z-score, in independent parts."""
        terms = self.design(samples, Ledger())[:, 1 : 1 + len(self.errors)]
        return pd.DataFrame(terms @ self.errors, samples.index)

    def z_scores(
        self, table: pd.DataFrame, samples: pd.DataFrame, is_control: np.ndarray, ledger: Ledger
    ) -> pd.DataFrame:
        """Score anyone. A batch that the norm lacks is judged by its own controls, if enough."""
        values = logged_values(table.reindex(columns=self.features), self.offsets).to_numpy()
        design, scaling = self.design(samples, ledger), self.scaling
        for batches in batches_in(self.covariates, samples):
            for rows in batches.new:
                if (rows & is_control).sum() >= MIN_NEW_BATCH:
                    own = batches._replace(new=[rows & is_control])
                    scaling = scaling.with_new_batches(values, design, [own])[0]
                    design = np.c_[design, rows]
        z = scaling.residuals(values, design) / scaling.scale
        return pd.DataFrame(z, table.index, self.features, float)

    def save_in(self, result: ResultData, number: int) -> list[dict]:
        """Write the arrays into a result, and return the entry for its model."""
        result.arrays |= as_arrays(self.scaling, f"norm_{number}.") | {
            f"norm_{number}.features": self.features.to_numpy(str),
            f"norm_{number}.offsets": self.offsets,
            f"norm_{number}.errors": self.errors,
        }
        return [covariate.save_in(result) for covariate in self.covariates]

    @classmethod
    def saved_in(cls, result: ResultData, number: int, entry: list[dict]) -> Self:
        """Read what `save_in` wrote."""
        return cls(
            pd.Index(result.arrays[f"norm_{number}.features"].tolist(), object),
            result.arrays[f"norm_{number}.offsets"],
            [Covariate.saved_in(result, one) for one in entry],
            from_arrays(ViewScaling, result.arrays, f"norm_{number}."),
            result.arrays[f"norm_{number}.errors"],
        )


def learn_norms(
    cohort: Cohort, design: Design, is_control: np.ndarray, ledger: Ledger
) -> dict[str, Norm]:
    """The norms of the markers that vary among enough controls, and that enough others have.

    A control counts once in each batch, so that what became of them later does not move the norm.
    That is by the first of their samples with the most markers.
    """
    time = design.timeline.times[cohort.people] if design.timeline else 0
    keys = design.samples[list(design.batches)].set_axis(range(len(design.batches)), axis=1)
    keys = keys.assign(person=design.subjects, time=time).sort_values("time", kind="stable")
    norms = dict[str, Norm]()
    for name, table in cohort.tables.items():
        counts = (table.count(axis=1) * is_control)[keys.index]
        fullest = counts[counts > 0].sort_values(ascending=False, kind="stable").index
        first = keys.loc[fullest].drop(columns="time").drop_duplicates().index
        controls, others = table[table.index.isin(first)], table[~is_control]
        sizes = [one.notna().groupby(design.subjects).any().sum() for one in (controls, others)]
        is_known = (sizes[0] >= MIN_CONTROLS) & (sizes[1] >= MIN_CASES)
        reason = f"under {MIN_CONTROLS} controls or {MIN_CASES} others have it"
        if len(rare := table.columns[~is_known]):
            ledger.drop("feature", name, rare, reason)
            ledger.note(f"Left out of '{name}', as {reason} at the visit used: {a_few(rare)}.")
        controls = controls.loc[:, is_known]
        is_tied = np.array([_is_tied(values) for _, values in controls.items()], bool)
        if len(tied := controls.columns[is_tied]):
            ledger.drop("feature", name, tied, "most controls have one value")
            ledger.note(
                f"Most controls have one value of {a_few(tied)}, so it has no z-score. In the "
                "sample table, such a measure is tested against the stages."
            )
        if not is_tied.all():
            own = replace(design.of_people(controls.index), batches=design.batches)
            norms[name] = Norm.learn(name, controls.loc[:, ~is_tied], own, ledger)
    return norms


def _is_tied(values: pd.Series) -> bool:
    return bool(values.nunique() < 3 or values.value_counts(normalize=True).max() > _MAX_TIED)


def usual_range(z: pd.DataFrame) -> np.ndarray:
    """Each marker's 1st and 99th percentiles in whole numbers, and its interquartile range."""
    low, first, third, high = z.quantile([0.01, 0.25, 0.75, 0.99]).to_numpy()
    return np.array([np.floor(low), np.ceil(high), (third - first).round(1)])


def require_same_units(z: pd.DataFrame, fitted: np.ndarray) -> None:
    """Refuse markers whose median lies beyond nearly all of the fit, or that hardly vary."""
    # Patients alone may be at either end of that range, and a single one well past it.
    margin, middle = 2 + 8 / z.count().clip(1), z.median()
    spread = (z.quantile(0.75) - z.quantile(0.25)).where(z.count() >= MIN_CONTROLS)
    is_odd = (middle < fitted[0] - margin) | (middle > fitted[1] + margin)
    if (is_odd := is_odd | (5 * spread < fitted[2].clip(max=1)) & (spread > 0)).any():
        raise InputError(
            f"The values of {a_few(name for _, name in z.columns[is_odd])} are unlike any in the "
            "fit, so they seem to be in other units. Give them as in the fit, or with at least "
            f"{MIN_NEW_BATCH} controls, who can then set the scale."
        )


def difference(
    z: np.ndarray, is_case: np.ndarray, design: np.ndarray, without_norm: np.ndarray
) -> tuple[float, float]:
    """The cases' mean z-score less the controls', and its p-value with HC3 errors.

    The covariates are fitted again, or the error of the norm would pass for a difference. The
    people of a batch `without_norm` share its shift, so they are one cluster.
    """
    if not (known := ~np.isnan(z)).any():
        return 0.0, 1.0
    basis = covariate_basis(design[known, 1:])
    group, values = residuals(np.c_[is_case[known], z[known]], basis).T
    cluster = pd.factorize(np.where(without_norm == "", np.arange(len(z)), without_norm)[known])[0]
    size = group @ group
    fewest = min(len(set(cluster[is_case[known] == side])) for side in (True, False))
    if size < 1 or fewest < 2:
        return 0.0, 1.0
    effect = group @ values / size
    leverage = 1 / len(group) + (basis**2).sum(axis=1) + group**2 / size
    left = (values - effect * group) / (1 - leverage).clip(0.05)
    t = abs(effect) * size / max(np.linalg.norm(np.bincount(cluster, group * left)), 1e-12)
    return effect, 2 * stdtr(fewest - 1, -t)


def _log_offset(values: np.ndarray, design: np.ndarray) -> float:
    """NaN, unless the logarithm is clearly more normal by Box and Cox's likelihood."""
    known = ~np.isnan(values)
    values, basis = values[known], covariate_basis(design[known, 1:])
    if values.min() < 0 or values.min() == values.max():
        return np.nan
    # Rounded, so that the model holds no one's value.
    offset = float(f"{np.quantile(values[values > 0], 0.05) / 2:.1g}") * (values.min() == 0)
    logs = np.log(values + offset)
    raw, logged = residuals(np.c_[values, logs], basis).std(axis=0).clip(1e-30)
    return offset if len(values) * np.log(raw / logged) - logs.sum() > _LOG_EVIDENCE else np.nan


def logged_values(table: pd.DataFrame, offsets: np.ndarray) -> pd.DataFrame:
    """A value of zero or less, where no control had one, counts as far below them all."""
    values = table.to_numpy(float)
    logs = np.log(np.maximum(values + np.nan_to_num(offsets), np.finfo(np.float32).tiny))
    return pd.DataFrame(np.where(np.isnan(offsets), values, logs), *table.axes)
