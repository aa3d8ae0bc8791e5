"""The scores that a saved model gives to anyone: the fitted people or a second cohort."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from alois.analyses.modules.fit_quality import quality_tables
from alois.analyses.modules.nmf.starts import nonnegative_scores
from alois.analyses.modules.saved_model import SavedModel, SavedView
from alois.analyses.modules.schema import COVERAGE
from alois.core.data.views import Cohort
from alois.core.errors import InputError, a_few, require_finite
from alois.core.ledger import Ledger
from alois.core.result import ResultData
from alois.design.covariate_design import design_matrix, record_adjustment
from alois.design.study_design import Design
from alois.interpret.schema import SCORES
from alois.prepare.adjustment import Adjustment
from alois.prepare.scaled_view import ScaledView
from alois.prepare.units import odd_features, refuse_other_covariates


def score_people(saved: SavedModel, panels: Mapping[str, ScaledView]) -> np.ndarray:
    """Modules by people, from the views in `panels`."""
    if saved.factors.projection:
        scores = saved.project(saved.equations(), panels)
    else:
        matrix = np.hstack([panel.with_gaps() for panel in panels.values()])
        loadings = saved.by_view(saved.loadings)
        given = np.hstack([loadings[view] for view in panels])
        scores = nonnegative_scores(matrix, given, saved.factors.ridge).T
    require_finite("The scoring of people", scores)
    return scores[: len(saved.modules)].astype(np.float32)


def score_tables(
    saved: SavedModel, panels: Mapping[str, ScaledView], people: pd.Index
) -> dict[str, pd.DataFrame]:
    """The table `scores`, and those of how well the scores explain the views in `panels`."""
    names, factors, scores = saved.modules, saved.factors, score_people(saved, panels)
    zeros = np.zeros(factors.loadings.shape[1], np.float32)
    intercept = saved.by_view(factors.projection.intercept if factors.projection else zeros)
    table = pd.DataFrame(scores.T, people.rename("sample"), names).reset_index()
    quality = quality_tables(panels, saved.by_view(saved.loadings), intercept, scores, names)
    return {SCORES.name: table, **quality}


def learn_score_adjustment(result: ResultData, design: Design) -> Adjustment:
    """The batches' effects on the scores.

    Features can have one spread in every batch and still correlate more in some. Their scores then
    vary more there, so those are harmonised in turn, as in CovBat (Chen et al. 2022).
    """
    scores = result[SCORES].set_index("sample").to_numpy()
    person = np.arange(len(scores)) if design.clusters is None else design.clusters
    batches = design.samples[list(design.batches) if scores.size else []]
    return Adjustment.of_batches(scores, batches, person, scores[:, :0])


def harmonise_scores(
    result: ResultData, adjustment: Adjustment, design: Design, ledger: Ledger
) -> None:
    """Take the batches' effects out of the table `scores`."""
    if any(covariate.name in design.samples for covariate in adjustment.covariates):
        scores = result[SCORES].set_index("sample")
        values = adjustment.apply(scores.to_numpy(), design.samples, np.arange(len(scores)))
        result[SCORES] = pd.DataFrame(values, *scores.axes).reset_index()
        ledger.step("harmonised_scores")


def scaled_panels(saved: SavedModel, cohort: Cohort, ledger: Ledger) -> dict[str, ScaledView]:
    """The model's views that this cohort has, adjusted and scaled as in the fit."""
    panels = {}
    for view in saved.views:
        if view.name in cohort.views:
            values = _values(view, cohort, ledger)
            record_adjustment(view.name, view.covariates, cohort.samples, ledger)
            scaling, design = view.scaling_in(cohort, ledger)
            panels[view.name] = scaling.panel(values, design)
        else:
            ledger.note(f"The view '{view.name}' is absent, so the scores rest on the others.")
    return panels


def apply_modules(
    saved: SavedModel, cohort: Cohort, ledger: Ledger
) -> tuple[ResultData, dict[str, ScaledView]]:
    """The result of scoring a second cohort, before its interpretation, and its scaled views."""
    panels = scaled_panels(saved, cohort, ledger)
    ledger.step("scoring", given=list(panels))
    measured = np.any([panel.present for panel in panels.values()], axis=0)
    ledger.drop("person", "views", cohort.people[~measured], "has none of the model's features")
    panels = {name: panel.of_people(measured) for name, panel in panels.items()}
    tables = score_tables(saved, panels, cohort.people[measured])
    given = {name: view.values.columns for name, view in cohort.views.items()}
    matched = {view.name: view.features.isin(given.get(view.name, ())) for view in saved.views}
    tables[COVERAGE.name] = COVERAGE.from_rows(
        (name, len(mask), mask.sum(), mask.mean()) for name, mask in matched.items()
    )
    summary = {"people": measured.sum(), "rank": len(saved.modules)}
    return ResultData("modules", tables, summary), panels


def with_units_checked(saved: SavedModel, cohort: Cohort, ledger: Ledger) -> Cohort:
    """The cohort, unless a view is in other units than the fit's."""
    views = dict(cohort.views)
    for view in (view for view in saved.views if view.name in views):
        refuse_other_covariates(view.covariates, cohort.samples)
        design = design_matrix(view.covariates, cohort.samples, Ledger())
        given = views[view.name]
        odd = odd_features(view.name, given.values, view.features, view.scaling, design, ledger)
        views[view.name] = given.blanked(odd)
    return Cohort(views, cohort.samples)


def _values(view: SavedView, cohort: Cohort, ledger: Ledger) -> np.ndarray:
    given = cohort.views[view.name].values
    matched = view.features.isin(given.columns)
    if not matched.any():
        raise InputError(
            f"'{view.name}' has none of the model's features. The model has "
            f"{a_few(view.features, 4)}; the file has {a_few(given.columns, 4)}."
        )
    if not matched.all():
        ledger.note(
            f"'{view.name}' has {matched.sum():,} of the model's {len(matched):,} features."
        )
    ledger.drop("feature", view.name, given.columns.difference(view.features), "not in the model")
    return given.reindex(columns=view.features).to_numpy(np.float32)
