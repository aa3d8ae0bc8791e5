"""The colours of the views, groups and subtypes in a report of modules or signatures."""

import pandas as pd

from alois.core.data.levels import control_level, find_level
from alois.core.result import ResultData
from alois.design.covariates import as_groups
from alois.report.drawing.colors import Colors, cluster_colors, view_colors


def factor_colors(result: ResultData) -> Colors:
    """Every column of groups has its levels in order, with the reference first."""
    tables = result.tables
    views = set(result.settings.get("view") or ())
    for name in {"loadings", "reconstruction"} & tables.keys():
        views.update(tables[name]["view"].unique())
    covariates = tables.get("covariates", pd.DataFrame()).iloc[:, 1:]
    levels = {str(n): _levels(c) for n, c in covariates.select_dtypes(exclude="number").items()}
    if compared := result.summary.get("groups"):
        known = levels.setdefault(compared["column"], [])
        known += [name for name, _ in compared["sizes"] if name not in known]
    return Colors(
        views=view_colors(views),
        subtypes=cluster_colors(
            _levels(tables["subtypes"]["subtype"]) if "subtypes" in tables else []
        ),
        levels={name: _reference_first(result, name, own) for name, own in levels.items()},
        ordered=set(result.settings.get("order") or ()),
    )


def _reference_first(result: ResultData, column: str, levels: list[str]) -> list[str]:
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
