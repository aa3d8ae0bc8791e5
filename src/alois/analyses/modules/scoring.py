"""The saved model, and the scores that it gives to anyone: the fitted people or a second cohort."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from alois.analyses.modules.fit_quality import quality_tables
from alois.analyses.modules.preparation import PreparedView
from alois.data.ledger import Ledger
from alois.data.result import ResultData
from alois.data.views import Cohort
from alois.errors import InputError, a_few
from alois.models.covariate_design import Covariate, design_matrix
from alois.models.modules.module_model import ModuleFit
from alois.models.view_scaling import ViewScaling
from alois.solvers.factors.panel import Panel
from alois.solvers.factors.shrinkage import posterior_scores
from alois.solvers.factors.view_posterior import ViewProjection
from alois.solvers.nmf.nonnegative_scores import nonnegative_scores
from alois.solvers.nmf.tiles import view_slices


def store_model(
    result: ResultData,
    views: Sequence[PreparedView],
    fit: ModuleFit,
    names: list[str],
    ridge: float,
) -> None:
    result.model = {
        "modules": names,
        "ridge": ridge,
        "views": [
            {
                "name": view.name,
                "features": list(view.features.index),
                "alleles": view.features.filter(like="_allele").to_dict("list"),
                "covariates": [asdict(covariate) for covariate in view.covariates],
            }
            for view in views
        ],
    }
    result.arrays = {"loadings": fit.loadings, **fit.projection}
    for index, view in enumerate(views):
        result.arrays |= {
            f"{name}_{index}": array for name, array in view.scaling._asdict().items()
        }


def known_features(saved: ResultData) -> dict[str, pd.DataFrame]:
    return {
        view["name"]: pd.DataFrame(view["alleles"], view["features"])
        for view in saved.model["views"]
    }


def score_tables(
    saved: ResultData, panels: Mapping[str, Panel], people: pd.Index
) -> dict[str, pd.DataFrame]:
    """`scores`, and how well they account for the views that are there."""
    arrays, names = saved.arrays, saved.model["modules"]
    columns = view_slices([len(view["features"]) for view in saved.model["views"]])
    here = [
        (index, columns[index])
        for index, view in enumerate(saved.model["views"])
        if view["name"] in panels
    ]
    loadings = [arrays["loadings"][:, part] for _, part in here]
    centres = [np.zeros(len(names))] * len(here)
    if not names:
        scores = np.zeros((0, len(people)))
    elif "weights" in arrays:
        centres = [arrays["centre"][:, index] for index, _ in here]
        views = [
            ViewProjection(weights, arrays["weights"][:, part], arrays["doubt"][:, index], centre)
            for (index, part), weights, centre in zip(here, loadings, centres, strict=True)
        ]
        scores = posterior_scores(views, list(panels.values()))
    else:
        matrix = np.hstack([panel.with_gaps() for panel in panels.values()])
        scores = nonnegative_scores(matrix, np.hstack(loadings), saved.model["ridge"]).T
    table = pd.DataFrame(scores.T.astype(np.float32), people.rename("sample"), names).reset_index()
    return {"scores": table, **quality_tables(dict(panels), loadings, scores, names, centres)}


def apply_modules(saved: ResultData, cohort: Cohort, ledger: Ledger) -> ResultData:
    panels, coverage = {}, []
    for index, view in enumerate(saved.model["views"]):
        name, features = view["name"], pd.Index(view["features"])
        found = (
            features.isin(cohort.views[name].values.columns).sum() if name in cohort.views else 0
        )
        coverage.append((name, len(features), found, found / len(features)))
        if name in cohort.views:
            scaling = ViewScaling(
                *(saved.arrays[f"{part}_{index}"] for part in ViewScaling._fields)
            )
            panels[name] = _scaled(view, scaling, cohort, ledger)
        else:
            ledger.note(f"The view '{name}' is absent, so the scores rest on the others.")
    measured = np.any([panel.present for panel in panels.values()], axis=0)
    ledger.drop("person", "views", cohort.people[~measured], "has none of the model's features")
    panels = {name: panel.of_people(measured) for name, panel in panels.items()}
    tables = score_tables(saved, panels, cohort.people[measured])
    tables["coverage"] = pd.DataFrame(coverage, columns=["view", "in_model", "found", "share"])
    return ResultData(
        "modules", tables, {"people": measured.sum(), "rank": len(saved.model["modules"])}
    )


def _scaled(view: dict[str, Any], scaling: ViewScaling, cohort: Cohort, ledger: Ledger) -> Panel:
    name, given = view["name"], cohort.views[view["name"]].values
    found = pd.Index(view["features"]).isin(given.columns)
    if not found.any():
        raise InputError(
            f"'{name}' has none of the model's features. The model has "
            f"{a_few(view['features'], 4)}; the file has {a_few(given.columns, 4)}."
        )
    if not found.all():
        ledger.note(f"'{name}' has {found.sum():,} of the model's {len(found):,} features.")
    ledger.drop("feature", name, given.columns.difference(view["features"]), "not in the model")
    covariates = [Covariate(**covariate) for covariate in view["covariates"]]
    design = design_matrix(covariates, cohort.samples, ledger)
    values = given.reindex(columns=view["features"]).to_numpy(np.float32)
    _refuse_other_units(name, values, design, scaling)
    return scaling.panel(values, design)


def _refuse_other_units(
    name: str, values: np.ndarray, design: np.ndarray, scaling: ViewScaling
) -> None:
    """Linear values in place of logged ones, say, would give meaningless scores."""
    step = max(1, values.shape[1] // 2000)
    scaled = (values[:, ::step] - design @ scaling.effects[:, ::step]) / scaling.scale[::step]
    low, high = scaling.limits[:, ::step]
    outside = (scaled < low - 0.5) | (scaled > np.where(np.isinf(high), 1, high) + 0.5)
    known = ~np.isnan(scaled)
    if outside.sum() > known.sum() / 2 > 0:
        raise InputError(
            f"{outside.sum() / known.sum():.0%} of the values of '{name}' are outside the range "
            "that the model was fitted on. Give them in the same units and transformation."
        )
