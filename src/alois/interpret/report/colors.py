"""The colours of the views, groups and subtypes in a report of modules or signatures."""

import pandas as pd

from alois.core.data.levels import control_level, find_level
from alois.design.covariates import as_groups
from alois.interpret.schema import COVARIATES, LOADINGS, SUBTYPES
from alois.report.drawing.colors import Colors, cluster_colors, view_colors
from alois.report.privacy import PublicResult


def factor_colors(result: PublicResult) -> Colors:
    """The report's colours. Each categorical covariate has its reference level first."""
    views = set(result.settings.get("view") or ())
    for table in (LOADINGS, "reconstruction"):  # new people have no loadings
        if table in result:
            views.update(result[table]["view"].unique())
    covariates = result.get(COVARIATES).iloc[:, 1:]
    levels = {str(n): _levels(c) for n, c in covariates.select_dtypes(exclude="number").items()}
    if compared := result.summary.get("groups"):
        known = levels.setdefault(compared["column"], [])
        known += [name for name, _ in compared["sizes"] if name not in known]
    return Colors(
        views=view_colors(views),
        subtypes=cluster_colors(_levels(result.get(SUBTYPES)["subtype"])),
        levels={name: _reference_first(result, name, names) for name, names in levels.items()},
        ordered=set(result.settings.get("order") or ()),
    )


def _reference_first(result: PublicResult, column: str, levels: list[str]) -> list[str]:
    named = (result.settings.get("order") or {}).get(column) or [
        result.summary.get("design", {}).get("references", {}).get(column)
        or (result.settings.get("reference") or {}).get(column)
        or control_level(levels)
    ]
    first = (find_level(name, levels) for name in named if name)
    return list(dict.fromkeys([*filter(None, first), *levels]))


def _levels(values: pd.Series) -> list[str]:
    present = [value for value in values.unique() if not pd.isna(value) and value != ""]
    return list(as_groups(pd.Series(present)).cat.categories)
