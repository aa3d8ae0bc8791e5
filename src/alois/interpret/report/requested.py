"""A module's scores against any column of the sample table, on request."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from alois.core.errors import InputError, a_few
from alois.core.result import ResultData
from alois.interpret.report import covariate_plots
from alois.interpret.report.content import Content
from alois.report.blocks import Plot
from alois.report.privacy import PublicResult


def covariate_plots_of(result: PublicResult, name: str, modules: Sequence[str] = ()) -> list[Plot]:
    """One for each of these modules, or of all."""
    content = Content(result)
    if not content.modules:
        raise InputError("Only modules and signatures have scores to draw against a covariate.")
    if unknown := [module for module in modules if module not in content.modules]:
        raise InputError(
            f"There is no {content.noun} {a_few(unknown)}. There are {a_few(content.modules, 40)}."
        )
    columns = covariate_plots.sample_columns(result)
    _require_shown(result, columns, name)
    plots = []
    for module in modules or content.modules:
        tests = content.of("associations", module).itertuples()
        link = next((test for test in tests if test.covariate == name), None)
        caption = f"The score of {module} by {name}."
        if name in result.summary.get("design", {}).get("adjusted", ()):
            caption += " It was adjusted for, and so was not tested."
        if len(columns) > (most := covariate_plots.MAX_POINTS_ON_REQUEST):
            caption += f" Points show about {most:,} people; lines use everyone."
        draw = partial(covariate_plots.against_one, content["scores"], columns, module, name, link)
        plots.append(Plot(f"{module}_by_{name}", caption, draw))
    return plots


def _require_shown(result: ResultData, columns: pd.DataFrame, name: str) -> None:
    """A result keeps no column of ids or dates, and no rare or personal names of groups."""
    names = [str(column) for column in columns.columns[1:]]
    timed = [n.removesuffix(": time") for n in names if n.endswith(": time")]
    timed = [outcome for outcome in timed if f"{outcome}: event" in names]
    parts = {f"{outcome}: {part}" for outcome in timed for part in ("time", "event")}
    shown = [*(n for n in names if n not in parts), *timed]
    if name in shown:
        return
    dropped = result.tables.get("dropped", pd.DataFrame(columns=["kind", "name", "reason"]))
    reasons = dropped["reason"][(dropped["kind"] == "column") & (dropped["name"] == name)]
    why = f" ({reasons.iloc[0]})" if len(reasons) else ""
    rest = f"It has {a_few(shown, 40)}." if shown else "Run the analysis with --samples."
    raise InputError(f"This result keeps no column '{name}' to draw{why}. {rest}")
