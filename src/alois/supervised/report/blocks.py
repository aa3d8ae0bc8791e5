"""Blocks that all forecasts share. `metrics` has model, metric, value, low and high."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from alois.report.blocks import Plot, Table
from alois.supervised.report import figures

NOT_ESTIMABLE = "not estimable"
_SPELLINGS = {"auc": "AUC", "brier": "Brier score", "ppv": "PPV", "npv": "NPV"}
_SPELLINGS |= {"r2": "R²", "mae": "Mean absolute error", "rmse": "RMSE"}


def metric_label(metric: str) -> str:
    """A metric's name as the page spells it."""
    return _SPELLINGS.get(metric, metric.replace("_", " ").capitalize())


def interval_text(row: "pd.Series", *, signed: bool = False, digits: int = 2) -> str:
    """Text such as `0.84 (0.79 to 0.89)`, from a row with value, low and high."""
    if pd.isna(row["value"]):
        return NOT_ESTIMABLE
    form = f"{'+' if signed else ''}z.{digits}f"
    span = "" if pd.isna(row["low"]) else f" ({row['low']:{form}} to {row['high']:{form}})"
    return f"{row['value']:{form}}{span}"


def metrics_table(
    metrics: pd.DataFrame,
    caption: str,
    *,
    by: Sequence[str] = ("model",),
    source: str = "metrics",
    signed: bool = False,
    digits: int = 2,
) -> Table:
    """One row for each value of `by` and one column a metric, both in the order given."""
    rows: dict[tuple[object, ...], dict[str, object]] = {}
    for _, row in metrics.iterrows():
        cells = rows.setdefault(tuple(row[list(by)]), {name: row[name] for name in by})
        cells[metric_label(row["metric"])] = interval_text(row, signed=signed, digits=digits)
    return Table(pd.DataFrame(rows.values()).fillna(""), caption, source)


def metrics_plot(
    metrics: pd.DataFrame,
    caption: str,
    *,
    name: str = "metrics",
    panel: str = "metric",
    label: str = "",
    reference: float | None = None,
) -> Plot:
    """A dot and interval for each model, in one panel for each value of the column `panel`."""
    titled = [
        (metric_label(str(title)) if panel == "metric" else str(title), rows)
        for title, rows in metrics.groupby(panel, sort=False)
    ]
    return Plot(name, caption, partial(figures.intervals, titled, label, reference))


def roc_plot(curves: pd.DataFrame, caption: str, *, panel: str) -> Plot:
    """Each model's curve, in one panel for each value of the column `panel`."""
    return Plot("roc", caption, partial(figures.roc, curves, panel))
