"""The scores that a saved model gives to anyone: the fitted people or a second cohort."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from alois.analyses.modules.fit_quality import quality_tables
from alois.analyses.modules.nmf.nonnegative_scores import nonnegative_scores
from alois.analyses.modules.saved_model import SavedModel, SavedView
from alois.core.data.views import Cohort, view_slices
from alois.core.errors import InputError, a_few, require_finite
from alois.core.ledger import Ledger
from alois.core.result import ResultData
from alois.design.covariate_design import design_matrix
from alois.prepare.scaled_view import Panel


def score_tables(
    saved: SavedModel, panels: Mapping[str, Panel], people: pd.Index
) -> dict[str, pd.DataFrame]:
    """`scores`, and how well they account for the views that are there."""
    names, sizes = saved.modules, [len(view.features) for view in saved.views]
    given = saved.by_position(panels)
    columns = [view_slices(sizes)[index] for index in given]
    loadings = [saved.loadings[:, part] for part in columns]
    if saved.projection:
        scores, intercept = saved.projection.scores(given, sizes), saved.projection.intercept
    else:
        matrix = np.hstack([panel.with_gaps() for panel in given.values()])
        scores = nonnegative_scores(matrix, np.hstack(loadings), saved.ridge).T
        intercept = np.zeros(sum(sizes), np.float32)
    require_finite("The scoring of people", scores)
    scores = scores[: len(names)].astype(np.float32)
    table = pd.DataFrame(scores.T, people.rename("sample"), names).reset_index()
    intercepts = [intercept[part] for part in columns]
    return {"scores": table, **quality_tables(dict(panels), loadings, scores, names, intercepts)}


def scaled_panels(saved: SavedModel, cohort: Cohort, ledger: Ledger) -> dict[str, Panel]:
    panels = {}
    for view in saved.views:
        if view.name in cohort.views:
            values, design = _values(view, cohort, ledger), view_design(view, cohort, ledger)
            if view.covariates:
                ledger.step("adjustment", view.name, covariates=[c.name for c in view.covariates])
            panels[view.name] = view.scaling.panel(values, design)
        else:
            ledger.note(f"The view '{view.name}' is absent, so the scores rest on the others.")
    return panels


def view_design(view: SavedView, cohort: Cohort, ledger: Ledger) -> np.ndarray:
    return design_matrix(view.covariates, cohort.samples, ledger)


def apply_modules(saved: SavedModel, cohort: Cohort, ledger: Ledger) -> ResultData:
    panels = scaled_panels(saved, cohort, ledger)
    ledger.step("scoring", given=list(panels))
    measured = np.any([panel.present for panel in panels.values()], axis=0)
    ledger.drop("person", "views", cohort.people[~measured], "has none of the model's features")
    panels = {name: panel.of_people(measured) for name, panel in panels.items()}
    tables = score_tables(saved, panels, cohort.people[measured])
    given = {name: view.values.columns for name, view in cohort.views.items()}
    coverage = pd.DataFrame(
        [
            (v.name, len(v.features), v.features.isin(given.get(v.name, ())).sum())
            for v in saved.views
        ],
        columns=["view", "in_model", "found"],
    )
    tables["coverage"] = coverage.assign(share=coverage["found"] / coverage["in_model"])
    return ResultData("modules", tables, {"people": measured.sum(), "rank": len(saved.modules)})


def refuse_other_units(saved: SavedModel, cohort: Cohort) -> None:
    """Linear values in place of logged ones, say, would give meaningless scores."""
    for view in saved.views:
        if view.name not in cohort.views:
            continue
        step = max(1, len(view.features) // 2000)
        values = cohort.views[view.name].values.reindex(columns=view.features[::step]).to_numpy()
        scaling, design = (
            view.scaling.of_features(slice(None, None, step)),
            view_design(view, cohort, Ledger()),
        )
        scaled, (low, high) = (values - design @ scaling.effects) / scaling.scale, scaling.limits
        outside = (scaled < low - 0.5) | (scaled > np.where(np.isinf(high), 1, high) + 0.5)
        known = ~np.isnan(scaled)
        if outside.sum() > known.sum() / 2 > 0:
            raise InputError(
                f"{outside.sum() / known.sum():.0%} of the values of '{view.name}' are outside "
                "the model's range. Give them in the same units and transformation as in the fit."
            )


def _values(view: SavedView, cohort: Cohort, ledger: Ledger) -> np.ndarray:
    given = cohort.views[view.name].values
    found = view.features.isin(given.columns)
    if not found.any():
        raise InputError(
            f"'{view.name}' has none of the model's features. The model has "
            f"{a_few(view.features, 4)}; the file has {a_few(given.columns, 4)}."
        )
    if not found.all():
        ledger.note(f"'{view.name}' has {found.sum():,} of the model's {len(found):,} features.")
    ledger.drop("feature", view.name, given.columns.difference(view.features), "not in the model")
    return given.reindex(columns=view.features).to_numpy(np.float32)
