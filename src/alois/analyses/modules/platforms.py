"""Carry modules to a cohort that was measured on another platform."""

from dataclasses import replace

import numpy as np
import pandas as pd

from alois.analyses.modules.options import ModulesApplyOptions
from alois.analyses.modules.saved_model import SavedModel, SavedView
from alois.core.data.annotations import Annotations, fold
from alois.core.data.kinds import DISCRETE, WIDE, infer_kind
from alois.core.data.views import Cohort, View
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.core.result import ResultData
from alois.design.covariate_design import design_matrix
from alois.interpret.genes import map_features
from alois.interpret.schema import FEATURE_GENES
from alois.io.annotations.genes import read_gene_map
from alois.prepare.cohort import CohortPreparation
from alois.prepare.scaling import CLIP_SD, robust_scale
from alois.prepare.transform import Preparation
from alois.prepare.units import odd_features

MIN_PEOPLE = 10  # fewer give no mean and SD to standardise by
_MAX_SHIFT = 1.0  # SDs; no disease moves the median feature of a profile so far
_MIN_SHARED = 0.2  # of the model's features, by name; with fewer, genes are matched


def carried_views(
    model: SavedModel,
    preparation: CohortPreparation,
    read: Cohort,
    saved: ResultData,
    options: ModulesApplyOptions,
    ledger: Ledger,
) -> dict[str, View]:
    """The profiles that are on another scale than the fit's, prepared and brought to that scale.

    Each feature is standardised within the new cohort. That would hide a real difference in level,
    so it is never done to a panel of a few markers.
    """
    carried = {}
    for fitted in model.views:
        view = read.views.get(fitted.name)
        if (
            view is None
            or view.kind in DISCRETE
            or len(fitted.features) < WIDE
            or view.values.notna().any(axis=1).sum() < MIN_PEOPLE
        ):
            continue
        design = design_matrix(fitted.covariates, read.samples, Ledger())
        by_gene = _by_gene(fitted, view, saved, options, ledger)
        if by_gene is None and _is_on_scale(fitted, preparation, read, design):
            continue
        kind = infer_kind(view.values.to_numpy(), list(view.values.columns), fitted.name)
        own = Preparation.learn(view.values.to_numpy(), kind)
        logs = pd.DataFrame(own.apply(view.values.to_numpy()), *view.values.axes)
        of_fit = preparation.views.get(fitted.name)
        if was_levelled := of_fit is not None and of_fit.reference is not None:
            logs = logs.sub((logs - logs.median()).median(axis=1), axis=0)
        logs = logs if by_gene is None else logs[by_gene.to_numpy()].set_axis(by_gene.index, axis=1)
        logs = logs.loc[:, logs.columns.isin(fitted.features) & (logs.std() > 0)]
        scaling = fitted.scaling.of_features(fitted.features.get_indexer(logs.columns))
        expected = design @ scaling.effects
        spread = np.sqrt(scaling.scale**2 + expected.var(axis=0))
        # An outlying person must set no mean or SD.
        middle, reach = logs.median(), CLIP_SD * robust_scale(logs.to_numpy())[1]
        reach = np.where(reach > 0, reach, np.inf)
        usual = logs.clip(middle - reach, middle + reach, axis=1)
        values = (logs - usual.mean()) / usual.std() * spread + expected.mean(axis=0)
        carried[fitted.name] = View(
            values.astype("float32"), pd.DataFrame(index=logs.columns), view.kind
        )
        ledger.step(
            "other_platform",
            fitted.name,
            by_gene=by_gene is not None,
            is_logged=own.offset is not None,
            is_levelled=was_levelled or own.reference is not None,
        )
        ledger.note(
            f"'{fitted.name}' is not on the scale of the fit, so each feature was standardised "
            "within this cohort. Scores compare its people with each other, and not with the fit's."
        )
    return carried


def _is_on_scale(
    fitted: SavedView, preparation: CohortPreparation, read: Cohort, design: np.ndarray
) -> bool:
    alone = replace(read, views={fitted.name: read.views[fitted.name]})
    if not alone.views[fitted.name].values.columns.isin(fitted.features).any():
        return True  # and is refused for that
    try:
        values = preparation.apply(alone, Ledger()).views[fitted.name].values.reindex(read.people)
        odd_features(fitted.name, values, fitted.features, fitted.scaling, design, Ledger())
    except InputError:
        return False
    left = values.reindex(columns=fitted.features) - design @ fitted.scaling.effects
    is_range_scaled = np.isinf(fitted.scaling.limits).any()
    return bool(
        is_range_scaled or (left.median() / fitted.scaling.scale).abs().median() < _MAX_SHIFT
    )


def _by_gene(
    fitted: SavedView, view: View, saved: ResultData, options: ModulesApplyOptions, ledger: Ledger
) -> pd.Series | None:
    """For the model's features, the best expressed of their gene here. None if names serve."""
    if fitted.features.isin(view.values.columns).mean() >= _MIN_SHARED:
        return None
    gene_map = None if options.gene_map is None else read_gene_map(options.gene_map, ledger)
    genes = map_features({fitted.name: view}, Annotations(gene_map=gene_map), 0, ledger)[
        fitted.name
    ]
    ranked = genes[
        view.values[genes.index].mean().sort_values(ascending=False, kind="stable").index
    ]
    features = pd.Series(ranked.index, fold(ranked))[~fold(ranked).duplicated()]
    table = saved.get(FEATURE_GENES)
    named = table[table["view"] == fitted.name].set_index("feature")["gene"]
    wanted = named.reindex(fitted.features).astype(object).fillna(fitted.features.to_series())
    matched = features.reindex(fold(wanted)).set_axis(fitted.features).dropna()
    return matched if len(matched) > fitted.features.isin(view.values.columns).sum() else None
