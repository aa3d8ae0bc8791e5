"""Levels of a category that too few people have to be features of a model."""

from dataclasses import replace

import numpy as np
import pandas as pd

from alois.core.data.views import Cohort, View, category_of
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.design.covariates import NAMED_SIZE, may_be_people

MIN_LEVEL_SIZE = 5  # people; the effect of a rarer level is mostly its carriers' own labels


def without_rare_levels(cohort: Cohort, people: np.ndarray, ledger: Ledger) -> Cohort:
    """The cohort without the indicators of rare levels. `people` says whose each sample is.

    Those levels are thereby pooled, as zero in every indicator that is left. So is a level that
    only new data have, and a model needs none of their names.
    """
    views = {}
    for name, view in cohort.views.items():
        rare = _rare_indicators(view, people)
        columns = a_few(pd.unique(category_of(view.features)[rare]).tolist())
        if rare.all():
            raise InputError(
                f"Too few people share any level of {columns}, and '{name}' has nothing else. "
                "Merge levels, or leave it out."
            )
        if rare.any():
            ledger.drop("feature", name, view.values.columns[rare], "a level that few people have")
            ledger.note(f"In '{name}', the levels of {columns} that few people have were pooled.")
        views[name] = view.of_features(~rare) if rare.any() else view
    return replace(cohort, views=views)


def are_rare(column: str, sizes: pd.Series) -> np.ndarray:
    """A mask of the levels that a model may not name, from the number of people who have each."""
    personal = may_be_people(column, sizes[sizes > 1])  # the rest may be misspellings
    return sizes.to_numpy() < (NAMED_SIZE if personal else MIN_LEVEL_SIZE)


def _rare_indicators(view: View, people: np.ndarray) -> np.ndarray:
    category = category_of(view.features)
    rare = np.zeros(len(category), bool)
    for column in set(category) - {""}:
        carriers = view.values.loc[:, category == column] == 1
        sizes = carriers.groupby(people).any().sum()
        levels = sizes.rename(lambda feature: feature.partition("=")[2])
        rare[category == column] = are_rare(column, levels)
    return rare
