"""Regressions of each outcome on each module's score and the covariates: the table `models`."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from alois.core.parallel.runner import Runner
from alois.design.analysis_plan import AnalysisPlan, contrast_name
from alois.design.covariates import MIN_GROUP, is_groups
from alois.design.survival_outcome import Outcome
from alois.stats.effects import ODDS, SLOPE, SURVIVAL
from alois.stats.regression.estimates import Estimates, covariate_basis
from alois.stats.regression.slopes import ProportionalHazards, ProportionalOdds, fit_glm, fit_ols
from alois.stats.significance import benjamini_hochberg

_MAX_STAGES = 8  # a number with more distinct values is modelled as continuous
_MIN_RESIDUAL_DF = 3  # people beyond the model's terms, from whom the error is estimated


class Regression(StrEnum):
    """A kind of model. Each value is its word in the column `model`."""

    LINEAR = "linear"
    LOGISTIC = "logistic"
    ORDINAL = "ordinal"
    COX = "Cox"

    @property
    def measure(self) -> str:
        """The name of the model's effect size."""
        return {Regression.LINEAR: SLOPE, Regression.COX: SURVIVAL}.get(self, ODDS)


class NoEstimate(StrEnum):
    """Why a model has no estimate. Each value is its words in the column `note`."""

    TOO_FEW = "too few people"
    SEPARATION = "no finite estimate"


class ModelSpec(NamedTuple):
    """One regression to fit. `values` holds numbers, codes or times, and NaN for those left out."""

    outcome: str
    contrast: str
    model: Regression
    values: np.ndarray
    event: np.ndarray | None = None


def model_table(scores: pd.DataFrame, design: AnalysisPlan, runner: Runner) -> pd.DataFrame:
    """Fit every outcome on every score, and control the false discovery rate."""
    specs = list(model_specs(design, design.outcomes))
    if not specs:
        return pd.DataFrame()
    work = partial(fit_model, scores, design, design.covariates)
    table = pd.concat(runner.map("Fitting adjusted models", work, specs), ignore_index=True)
    # The leading outcomes were chosen before any test, so the rest do not count against them.
    families = table.groupby(table["outcome"].isin(design.leading_names))["p"]
    table.insert(table.columns.get_loc("p") + 1, "q", families.transform(benjamini_hochberg))
    return table


def model_specs(design: AnalysisPlan, outcomes: Sequence[str]) -> Iterator[ModelSpec]:
    """The regressions for these columns, then those for the survival outcomes."""
    for name in outcomes:
        column = design.columns[name]
        if not is_groups(column):
            staged = column.nunique() <= _MAX_STAGES and not (column.dropna() % 0.5).any()
            yield ModelSpec(
                name,
                "",
                Regression.ORDINAL if staged else Regression.LINEAR,
                column.to_numpy(float),
            )
            continue
        if name in design.ordered and len(levels := column.cat.categories) > 2:
            codes = np.where(column.isna(), np.nan, column.cat.codes)
            yield ModelSpec(name, " < ".join(levels), Regression.ORDINAL, codes)
        for pair in design.contrasts(name):
            is_first = np.where(column.isin(pair), column == pair[0], np.nan)
            yield ModelSpec(name, contrast_name(*pair), Regression.LOGISTIC, is_first)
    yield from (survival_spec(outcome, design) for outcome in design.survival)


def survival_spec(outcome: Outcome, design: AnalysisPlan) -> ModelSpec:
    """The Cox regression of one survival outcome."""
    people = design.samples.index
    event = outcome.event.reindex(people, fill_value=False).to_numpy(bool)
    return ModelSpec(
        outcome.name, "", Regression.COX, outcome.time.reindex(people).to_numpy(float), event
    )


def fit_model(
    scores: pd.DataFrame, design: AnalysisPlan, covariates: Sequence[str], spec: ModelSpec
) -> pd.DataFrame:
    """Fit g(outcome) = b * score + covariates for each standardised score, with Wald tests of b.

    The link g is the identity, the (cumulative) logit or the log hazard. A person with a missing
    value is left out. Where b is not finite, the test is the score test.
    """
    standardised = (scores / scores.std().clip(1e-30)).to_numpy()
    matrix = design.matrix(covariates, standardised)
    rows = ~np.isnan(np.column_stack([spec.values, matrix, standardised])).any(axis=1)
    fit = partial(_estimates, matrix[rows], design.clusters_of(rows), spec, rows)
    estimates = fit(standardised[rows])
    reason = NoEstimate.TOO_FEW if estimates is None else NoEstimate.SEPARATION
    estimates = estimates or Estimates(*np.full((3, scores.shape[1]), np.nan))
    tests, separated = np.array(estimates), np.isnan(estimates.value)
    if reason is NoEstimate.SEPARATION and separated.any():
        tests[:, separated] = fit(standardised[rows][:, separated], score_test=True)
    coefficients = np.array([estimates.value, *estimates.interval])
    effect, low, high = coefficients if spec.model == Regression.LINEAR else np.exp(coefficients)
    return pd.DataFrame(
        {
            "module": scores.columns,
            "outcome": spec.outcome,
            "contrast": spec.contrast,
            "model": spec.model.value,
            "measure": spec.model.measure,
            "effect": effect,
            "low": low,
            "high": high,
            "p": Estimates(*tests).p,
            "n": rows.sum(),
            "coefficient": estimates.value,
            "se": np.where(np.isnan(estimates.value), np.nan, estimates.error),
            "note": np.where(np.isnan(estimates.value), reason.value, ""),
            "statistic": tests[0] / tests[1],
        }
    )


def _estimates(
    covariates: np.ndarray,
    clusters: np.ndarray | None,
    spec: ModelSpec,
    rows: np.ndarray,
    scores: np.ndarray,
    score_test: bool = False,
) -> Estimates | None:
    values, units = spec.values[rows], np.arange(len(scores)) if clusters is None else clusters
    if len(np.unique(units)) < 2 * MIN_GROUP or (
        spec.model != Regression.COX and not np.ptp(values)
    ):
        return None
    basis = covariate_basis(covariates)
    if len(values) < basis.shape[1] + 2 + _MIN_RESIDUAL_DF:
        return None
    if spec.model == Regression.LINEAR:
        return fit_ols(scores, values, basis, clusters)
    model = (
        ProportionalOdds(np.unique(values, return_inverse=True)[1])
        if spec.event is None
        else ProportionalHazards(values, spec.event[rows])
    )
    if len(np.unique(units[model.telling])) < MIN_GROUP:
        return None
    return fit_glm(scores, model, basis, clusters, score_test=score_test)
