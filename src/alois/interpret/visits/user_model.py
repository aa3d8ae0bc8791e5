"""The model that `--model` writes, fitted for each module."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from alois.core.errors import InputError
from alois.core.parallel.runner import Runner
from alois.design.analysis_plan import AnalysisPlan
from alois.design.covariates import is_groups
from alois.design.formula import SCORE, TIME, Formula, Terms
from alois.interpret.visits.changes import Question, coefficient_rows
from alois.stats.mixed import fit_mixed
from alois.stats.regression.estimates import covariate_basis
from alois.stats.regression.slopes import ProportionalOdds, fit_glm


def formula_rows(
    formula: Formula,
    scores: pd.DataFrame,
    features: Mapping[str, pd.DataFrame],
    plan: AnalysisPlan,
    runner: Runner,
) -> Iterator[pd.DataFrame]:
    """The rows of `changes`. Where the response is just the score, each feature is modelled too."""
    names, samples = set(formula.variables.values()), plan.samples.index
    # A baseline score also serves the visits at which no view was measured.
    table, first = plan.variables(of_samples=formula.needs_each(SCORE))
    at_baseline = samples.get_indexer(table.index[first])
    rows = np.where(table.index.isin(samples), samples.get_indexer(table.index), at_baseline)
    # Batches are allowed for in every model.
    batches = np.hstack(
        [np.zeros((len(samples), 0)), *(plan.coded[n] for n in plan.batches if n not in names)]
    )[rows]
    person = first if plan.timeline or plan.clusters is None else plan.clusters
    has_slopes = plan.timeline and names & {TIME, plan.timeline.time}
    time = (
        table[TIME if TIME in names else plan.timeline.time].to_numpy(float)
        if plan.timeline and has_slopes
        else None
    )

    def fitted(terms: Terms, values: pd.DataFrame) -> pd.DataFrame:
        design = np.hstack([terms.design, batches])
        if is_groups(terms.response):
            found = _logistic(terms, design, person, formula, plan)
        else:
            contrasts = np.eye(design.shape[1])[1 : len(terms.names)]
            fit = fit_mixed(
                values.to_numpy(), design, person, time, contrasts=contrasts, runner=runner
            )
            found = coefficient_rows(fit, values.columns, terms.names[1:])
        grouped_by = dict(zip(terms.names, terms.grouped_by, strict=True))
        return found.assign(
            question=Question.FORMULA.value,
            covariate=found["term"].map(grouped_by),
            is_leading=found["term"],
        )

    if formula.response == SCORE and SCORE not in formula.predictor_names:
        terms = formula.terms(table.assign(**{SCORE: 0.0}), first)
        for view, values in {"": scores, **features}.items():
            if values.shape[1]:
                found = fitted(terms, values.reindex(table.index))
                yield found.assign(
                    response=found["variable"],
                    **{"feature" if view else "module": found["variable"]},
                    view=view,
                )
        return
    for module in scores.columns if SCORE in names else [""]:
        terms = formula.terms(table.assign(**{SCORE: scores[module]}) if module else table, first)
        found = fitted(terms, terms.response.to_frame())
        response = (
            formula.response.replace(SCORE, module)
            if SCORE in formula.response_names
            else formula.response
        )
        yield found.assign(response=response, module=module)


def _logistic(
    terms: Terms, design: np.ndarray, person: np.ndarray, formula: Formula, plan: AnalysisPlan
) -> pd.DataFrame:
    """A logistic or ordinal model, with errors that are robust to repeated samples."""
    if terms.response.nunique() > 2 and formula.response not in plan.ordered:
        raise InputError(
            f"--model: '{formula.response}' has more than two groups, and no order. Give one with "
            f"--order {formula.response}=A,B,C."
        )
    known = ~np.isnan(design).any(axis=1) & terms.response.notna().to_numpy()
    units = np.unique(person[known], return_inverse=True)[1]
    clusters = units if units.max() + 1 < len(units) else None
    model, rows = ProportionalOdds(terms.response.cat.codes.to_numpy(int)[known]), []
    for place, name in enumerate(terms.names[1:], 1):
        others = covariate_basis(np.delete(design[known], place, axis=1))
        if others.shape[1] < covariate_basis(design[known]).shape[1]:
            sd = design[known, place].std()
            found = fit_glm(
                (design[known, place : place + 1] - design[known, place].mean()) / sd,
                model,
                others,
                clusters,
            )
            effect, low, high, se = (
                part[0] / sd for part in (found.value, *found.interval, found.error)
            )
            rows.append((name, effect, low, high, found.p[0], se))
    table = pd.DataFrame(rows, columns=["term", "effect", "low", "high", "p", "se"]).dropna()
    return table.assign(variable="", df=np.nan, people=units.max() + 1, samples=len(units))
