"""A module's scores against any column of the sample table, on request."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from alois.core.errors import InputError, a_few
from alois.core.ledger import DROPPED
from alois.interpret.report import covariate_plots
from alois.interpret.report.module_result import ModuleResult
from alois.interpret.schema import ASSOCIATIONS, SCORES, survival_headings
from alois.report.blocks import Plot
from alois.report.privacy import PublicResult


def covariate_plots_of(shown: PublicResult, name: str, modules: Sequence[str] = ()) -> list[Plot]:
    """A plot of the score by the covariate `name`, for each of these modules or of all."""
    result = ModuleResult(**vars(shown))
    if not result.modules:
        raise InputError("Only modules and signatures have scores to draw against a covariate.")
    if unknown := [module for module in modules if module not in result.modules]:
        raise InputError(
            f"There is no module {a_few(unknown)}. There are {a_few(result.modules, 40)}."
        )
    columns = covariate_plots.sample_columns(result)
    _require_shown(result, columns, name)
    plots = []
    for module in modules or result.modules:
        tests = result.rows_of(ASSOCIATIONS, module).itertuples()
        link = next((test for test in tests if test.covariate == name), None)
        caption = f"The score of {module} by {name}."
        if name in result.summary.get("design", {}).get("adjusted", ()):
            caption += " It was adjusted for, and so was not tested."
        if len(columns) > (most := covariate_plots.MAX_POINTS_ON_REQUEST):
            caption += f" Points show about {most:,} people; lines use everyone."
        draw = partial(covariate_plots.one_covariate, result[SCORES], columns, module, name, link)
        plots.append(Plot(f"{module}_by_{name}", caption, draw))
    return plots


def _require_shown(result: PublicResult, columns: pd.DataFrame, name: str) -> None:
    """A result keeps no column of ids or dates, and no rare or personal names of groups."""
    names = [str(column) for column in columns.columns[1:]]
    stems = dict.fromkeys(heading.rpartition(": ")[0] for heading in names)
    survival_outcomes = [stem for stem in stems if set(survival_headings(stem)) <= set(names)]
    parts = {heading for outcome in survival_outcomes for heading in survival_headings(outcome)}
    shown = [*(n for n in names if n not in parts), *survival_outcomes]
    if name in shown:
        return
    dropped = result.get(DROPPED)
    reasons = dropped["reason"][(dropped["kind"] == "column") & (dropped["name"] == name)]
    why = f" ({reasons.iloc[0]})" if len(reasons) else ""
    rest = f"It has {a_few(shown, 40)}." if shown else "Run the analysis with --samples."
    raise InputError(f"This result keeps no column '{name}' to draw{why}. {rest}")
