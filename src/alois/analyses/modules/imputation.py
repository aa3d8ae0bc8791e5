"""Missing cells and missing views, filled in the units in which they were read."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from alois.analyses.modules.saved_model import SavedModel, SavedView
from alois.analyses.modules.schema import IMPUTED_VIEW
from alois.analyses.modules.scoring import scaled_panels
from alois.core.data.views import Cohort
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.core.parallel.runner import Runner
from alois.design.covariate_design import design_matrix
from alois.prepare.cohort import CohortPreparation
from alois.prepare.scaled_view import ScaledView
from alois.sparse_fa.module_model import Seed
from alois.sparse_fa.projection import Projection
from alois.sparse_fa.search import search

CHAINS = 6  # from different searches: the mean of their predictions beats that of any one
DRAWS = 40  # few, since the chains are averaged too


def fit_imputers(panels: Sequence[ScaledView], seed: Seed, runner: Runner) -> list[Projection]:
    """Sparse factor models with all their factors, whose mean prediction is the imputation."""
    seeds = [(*seed, index) for index in range(CHAINS)]
    return runner.map("Fitting the imputation", partial(_fit_imputer, panels), seeds)


def imputed_tables(
    saved: SavedModel, preparation: CohortPreparation, read: Cohort, prepared: Cohort
) -> dict[str, pd.DataFrame]:
    """The table `imputed_VIEW` for each of the model's views, and for the people of `prepared`."""
    if not saved.factors.projection:
        raise InputError("A fit with --preset paper cannot impute. Fit without the preset.")
    panels = scaled_panels(saved, prepared, Ledger())
    models = saved.imputers or [saved.equations()]
    scores = [saved.project(model, panels).T.astype(np.float32) for model in models]
    loadings = [saved.by_view(model.loadings) for model in models]
    intercepts = [saved.by_view(model.intercept) for model in models]
    tables = {}
    for view in saved.views:
        name = view.name
        total = sum(z @ loadings[m][name] + intercepts[m][name] for m, z in enumerate(scores))
        values = view.scaling.invert(np.divide(total, len(models)), _design(view, prepared))
        predicted = pd.DataFrame(values, prepared.people, view.features)
        if name in prepared.views:
            # A row that was set aside as outlying is replaced too.
            usable = prepared.views[name].values.notna().any(axis=1)
            measured = read.views[name]
            measured = measured.of_people(measured.values.index.isin(usable.index[usable]))
            # A feature that nearly everyone has under its limit is not modelled, yet has a value.
            others = prepared.views[name].values.drop(columns=view.features, errors="ignore")
            medians = np.tile(others.median().to_numpy(np.float32), (len(predicted), 1))
            predicted = predicted.join(pd.DataFrame(medians, predicted.index, others.columns))
            imputed = _filled(measured.values, preparation.invert(name, predicted, measured))
        else:
            imputed = preparation.invert(name, predicted)
        tables[f"{IMPUTED_VIEW.prefix}{name}"] = imputed.rename_axis("sample").reset_index()
    return tables


def _fit_imputer(panels: Sequence[ScaledView], seed: Seed) -> Projection:
    chain = search(panels, {}, None, np.random.default_rng(seed))
    chain.burn_in(DRAWS)
    return Projection.of(chain.posterior(), panels)


def _design(view: SavedView, cohort: Cohort) -> np.ndarray:
    """The view's covariates. If they are absent, like the view, they are set to the fit's mean."""
    if all(covariate.name in cohort.samples for covariate in view.covariates):
        return design_matrix(view.covariates, cohort.samples, Ledger())
    return np.eye(1, len(view.scaling.effects)).repeat(len(cohort.people), axis=0)


def _filled(measured: pd.DataFrame, predicted: pd.DataFrame) -> pd.DataFrame:
    """The measured cells, with predictions in the gaps, or medians for a feature not modelled."""
    names = measured.columns.union(predicted.columns, sort=False)
    measured = measured.reindex(index=predicted.index, columns=names)
    fill = predicted.reindex(columns=names).to_numpy(np.float32, copy=True)
    unmodelled = ~names.isin(predicted.columns)
    fill[:, unmodelled] = measured.loc[:, unmodelled].median()
    return pd.DataFrame(np.where(measured.isna(), fill, measured), *measured.axes, dtype=np.float32)
