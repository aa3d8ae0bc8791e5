"""The tables that describe a fit."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from alois.analyses.modules.fitting import Found
from alois.analyses.modules.preparation import PreparedView
from alois.analyses.modules.significance import CrossViewTest
from alois.sparse_fa.module_model import ModuleFit


def feature_names(views: Sequence[PreparedView]) -> pd.DataFrame:
    return pd.concat(
        [pd.DataFrame({"view": view.name, "feature": view.features.index}) for view in views],
        ignore_index=True,
    )


def modules_table(
    found: Found, names: list[str], views: Sequence[PreparedView], flags: list[str]
) -> pd.DataFrame:
    labels = np.array([view.name for view in views], object)
    columns = {
        "module": np.array(names, object),
        "p": found.test.p,
        "q": found.test.q,
        "stability": found.stability,
        "members": found.fit.members.sum(axis=1),
        "flag": np.array(flags, object),
        "views": np.array([", ".join(labels[tied]) for tied in found.test.tied], object),
    }
    return pd.DataFrame(columns)


def loadings_table(features: pd.DataFrame, fit: ModuleFit, names: list[str]) -> pd.DataFrame:
    return pd.concat([features, pd.DataFrame(fit.loadings.T, columns=names)], axis=1)


def members_table(
    features: pd.DataFrame, fit: ModuleFit, names: list[str], frequency: np.ndarray
) -> pd.DataFrame:
    """By module and view, the largest loading first."""
    modules, columns = np.nonzero(fit.members)
    view_order = pd.factorize(features["view"])[0][columns]
    order = np.lexsort((-np.abs(fit.loadings[modules, columns]), view_order, modules))
    cells = modules[order], columns[order]
    return pd.DataFrame(
        {
            "module": np.array(names, object)[cells[0]],
            **{name: features[name].to_numpy()[cells[1]] for name in ("view", "feature")},
            "direction": np.where(fit.loadings[cells] < 0, "down", "up"),
            "loading": fit.loadings[cells],
            "probability": fit.probability[cells],
            "frequency": frequency[cells],
        }
    )


def view_tests_table(
    test: CrossViewTest, names: list[str], views: Sequence[PreparedView]
) -> pd.DataFrame:
    index = pd.MultiIndex.from_product(
        [names, [view.name for view in views]], names=["module", "held_out_view"]
    )
    return pd.DataFrame(
        {"match": test.view_match.ravel(), "p": test.view_p.ravel()}, index
    ).reset_index()
