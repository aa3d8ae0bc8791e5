"""Missing cells and missing views, filled in the units in which they were read."""

import numpy as np
import pandas as pd

from alois.analyses.modules.saved_model import SavedModel, SavedView
from alois.analyses.modules.scoring import scaled_panels, view_design
from alois.core.data.views import Cohort, view_slices
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.prepare.cohort import CohortPreparation


def imputed_tables(
    saved: SavedModel, preparation: CohortPreparation, read: Cohort, prepared: Cohort
) -> dict[str, pd.DataFrame]:
    """`imputed_VIEW` for each of the model's views, and for the people of `prepared`."""
    if not saved.projection:
        raise InputError("A fit with --preset paper cannot impute. Fit without the preset.")
    models, sizes = saved.imputers or [saved.projection], [len(v.features) for v in saved.views]
    given = saved.by_position(scaled_panels(saved, prepared, Ledger()))
    scores = [model.scores(given, sizes).T.astype(np.float32) for model in models]
    tables = {}
    for view, columns in zip(saved.views, view_slices(sizes), strict=True):
        pairs = zip(scores, models, strict=True)
        scaled = sum(
            z @ model.loadings[:, columns] + model.intercept[columns] for z, model in pairs
        )
        values = view.scaling.invert(np.divide(scaled, len(models)), _design(view, prepared))
        whole = pd.DataFrame(values, prepared.people, view.features)
        if view.name in prepared.views:
            # A row that was set aside as outlying is replaced too.
            usable = prepared.views[view.name].values.notna().any(axis=1)
            measured = read.views[view.name]
            measured = measured.of_people(measured.values.index.isin(usable.index[usable]))
            whole = _filled(measured.values, preparation.invert(view.name, whole, measured))
        else:
            whole = preparation.invert(view.name, whole)
        tables[f"imputed_{view.name}"] = whole.rename_axis("sample").reset_index()
    return tables


def _design(view: SavedView, cohort: Cohort) -> np.ndarray:
    """An absent view's covariates may be absent too. They then stand at the fit's average."""
    if all(covariate.name in cohort.samples for covariate in view.covariates):
        return view_design(view, cohort, Ledger())
    return np.eye(1, len(view.scaling.effects)).repeat(len(cohort.people), axis=0)


def _filled(measured: pd.DataFrame, expected: pd.DataFrame) -> pd.DataFrame:
    """The measured cells stay. The gaps of a feature outside the model take its median."""
    names = measured.columns.union(expected.columns, sort=False)
    whole = measured.reindex(index=expected.index, columns=names)
    guesses = expected.reindex(columns=names).to_numpy(np.float32, copy=True)
    outside = ~names.isin(expected.columns)
    guesses[:, outside] = whole.loc[:, outside].median()
    return pd.DataFrame(np.where(whole.isna(), guesses, whole), *whole.axes, dtype=np.float32)
