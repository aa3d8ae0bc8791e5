"""The tables that describe the modules and their fit."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from alois.analyses.modules.fitting import FactorModules
from alois.analyses.modules.module_list import ModuleList
from alois.analyses.modules.options import ModulesOptions
from alois.analyses.modules.preparation import PreparedView, feature_names
from alois.analyses.modules.schema import CONVERGENCE, RANK, VIEW_TESTS
from alois.interpret.flags import Flagged, write_flags
from alois.interpret.schema import LOADINGS, MEMBERS, MODULES


def module_tables(
    modules: ModuleList, views: Sequence[PreparedView], flags: list[list[Flagged]]
) -> dict[str, pd.DataFrame]:
    """The tables `modules`, `members` and `loadings`."""
    features, view_names = feature_names(views), np.array([view.name for view in views], object)
    columns = {
        "module": np.array(modules.names, object),
        "p": modules.test.p,
        "q": modules.test.q,
        "stability": modules.stability,
        "members": modules.members.sum(axis=1),
        "flag": np.array([write_flags(raised) for raised in flags], object),
        "views": np.array([", ".join(view_names[tied]) for tied in modules.test.tied], object),
        "origin": modules.origin,
    }
    loadings = pd.DataFrame(modules.loadings.T, columns=modules.names)
    return {
        MODULES.name: pd.DataFrame(columns),
        MEMBERS.name: _members_table(modules, features),
        LOADINGS.name: pd.concat([features, loadings], axis=1),
    }


def fit_tables(
    modules: ModuleList,
    factors: FactorModules,
    views: Sequence[PreparedView],
    options: ModulesOptions,
) -> dict[str, pd.DataFrame]:
    """The tables `view_tests` and `convergence`, and `rank` if the data chose it."""
    test, objectives = modules.test, factors.fit.objectives
    pairs = pd.MultiIndex.from_product(
        [modules.names, [view.name for view in views]], names=["module", "held_out_view"]
    )
    view_tests = pd.DataFrame({"match": test.view_match.ravel(), "p": test.view_p.ravel()}, pairs)
    sweeps = np.arange(1, len(objectives) + 1)
    tables = {
        VIEW_TESTS.name: view_tests.reset_index(),
        CONVERGENCE.name: pd.DataFrame({"sweep": sweeps, "objective": objectives}),
    }
    if factors.spectrum is not None and not options.given_rank:
        tables[RANK.name] = factors.spectrum
    return tables


def _members_table(modules: ModuleList, features: pd.DataFrame) -> pd.DataFrame:
    """The members by module and view, the largest loading first."""
    rows, columns = np.nonzero(modules.members)
    view_order = pd.factorize(features["view"])[0][columns]
    order = np.lexsort((-np.abs(modules.loadings[rows, columns]), view_order, rows))
    rows, columns = cells = rows[order], columns[order]
    return pd.DataFrame(
        {
            "module": np.array(modules.names, object)[rows],
            **{name: features[name].to_numpy()[columns] for name in ("view", "feature")},
            "direction": np.where(modules.loadings[cells] < 0, "down", "up"),
            "loading": modules.loadings[cells],
            "probability": modules.probability[cells],
            "frequency": modules.frequency[cells],
        }
    )
