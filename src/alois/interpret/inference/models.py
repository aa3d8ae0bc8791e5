"""Each outcome on each module, beside the covariates: the table `models`."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from alois.core.parallel.runner import Runner
from alois.design.covariates import MIN_GROUP, is_groups
from alois.design.study_design import Design, contrast_name
from alois.design.survival_outcome import Outcome
from alois.stats.effects import ODDS, SLOPE, SURVIVAL
from alois.stats.regression.estimates import Estimates, covariate_basis
from alois.stats.regression.likelihoods import ProportionalHazards, ProportionalOdds
from alois.stats.regression.slopes import likeliest_slopes, linear_slopes
from alois.stats.significance import benjamini_hochberg

LINEAR, LOGISTIC, ORDINAL, COX = "linear", "logistic", "ordinal", "Cox"
MEASURES = {LINEAR: SLOPE, LOGISTIC: ODDS, ORDINAL: ODDS, COX: SURVIVAL}
MOST_STAGES = 8  # a number with more values is no scale of stages
TOO_FEW, SEPARATED = "too few people", "no finite estimate"
_SPARE = 3  # people beyond the model's terms


class Question(NamedTuple):
    """One model. `values` holds numbers, codes or times, and NaN for those who are left out."""

    outcome: str
    contrast: str
    model: str
    values: np.ndarray
    event: np.ndarray | None = None


def model_table(scores: pd.DataFrame, design: Design, runner: Runner) -> pd.DataFrame:
    asked = list(questions(design, design.outcomes))
    if not asked:
        return pd.DataFrame()
    work = partial(answer, scores, design, design.covariates)
    table = pd.concat(runner.map("Fitting adjusted models", work, asked), ignore_index=True)
    # The leading outcomes were chosen before any test, so the rest do not count against them.
    families = table.groupby(table["outcome"].isin(design.leading_names))["p"]
    table.insert(table.columns.get_loc("p") + 1, "q", families.transform(benjamini_hochberg))
    return table


def questions(design: Design, outcomes: Sequence[str]) -> Iterator[Question]:
    """Those of these columns, then those of survival."""
    for name in outcomes:
        column = design.columns[name]
        if not is_groups(column):
            staged = column.nunique() <= MOST_STAGES and not (column.dropna() % 0.5).any()
            yield Question(name, "", ORDINAL if staged else LINEAR, column.to_numpy(float))
            continue
        if name in design.ordered and len(levels := column.cat.categories) > 2:
            codes = np.where(column.isna(), np.nan, column.cat.codes)
            yield Question(name, " < ".join(levels), ORDINAL, codes)
        for pair in design.contrasts(name):
            is_first = np.where(column.isin(pair), column == pair[0], np.nan)
            yield Question(name, contrast_name(*pair), LOGISTIC, is_first)
    yield from (survival_question(outcome, design) for outcome in design.survival)


def survival_question(outcome: Outcome, design: Design) -> Question:
    people = design.samples.index
    event = outcome.event.reindex(people, fill_value=False).to_numpy(bool)
    return Question(outcome.name, "", COX, outcome.time.reindex(people).to_numpy(float), event)


def answer(
    scores: pd.DataFrame, design: Design, covariates: Sequence[str], question: Question
) -> pd.DataFrame:
    """A row for each score, per its standard deviation. A row of NaN leaves that person out."""
    matrix, standard = design.matrix(covariates), (scores / scores.std().clip(1e-30)).to_numpy()
    rows = ~np.isnan(np.column_stack([question.values, matrix, standard])).any(axis=1)
    found = _estimates(standard[rows], matrix[rows], design.clusters_of(rows), question, rows)
    note = TOO_FEW if found is None else np.where(np.isnan(found.value), SEPARATED, "")
    found = found or Estimates(*np.full((3, scores.shape[1]), np.nan))
    sizes = np.array([found.value, *found.interval])
    effect, low, high = sizes if question.model == LINEAR else np.exp(sizes)
    return pd.DataFrame(
        {
            "module": scores.columns,
            "outcome": question.outcome,
            "contrast": question.contrast,
            "model": question.model,
            "measure": MEASURES[question.model],
            "effect": effect,
            "low": low,
            "high": high,
            "p": found.p,
            "n": rows.sum(),
            "coefficient": found.value,
            "se": np.where(np.isnan(found.value), np.nan, found.error),
            "note": note,
        }
    )


def _estimates(
    scores: np.ndarray,
    covariates: np.ndarray,
    clusters: np.ndarray | None,
    question: Question,
    rows: np.ndarray,
) -> Estimates | None:
    values, units = question.values[rows], np.arange(len(scores)) if clusters is None else clusters
    if len(np.unique(units)) < 2 * MIN_GROUP or (question.model != COX and not np.ptp(values)):
        return None
    basis = covariate_basis(covariates)
    if len(values) < basis.shape[1] + 2 + _SPARE:
        return None
    if question.model == LINEAR:
        return linear_slopes(scores, values, basis, clusters)
    model = (
        ProportionalOdds(np.unique(values, return_inverse=True)[1])
        if question.event is None
        else ProportionalHazards(values, question.event[rows])
    )
    if len(np.unique(units[model.telling])) < MIN_GROUP:
        return None
    return likeliest_slopes(scores, model, basis, clusters)
