"""Blocks that all forecasts share. `metrics` has model, metric, value, low and high."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from alois.report.blocks import Plot, Table
from alois.report.style import PALETTE, new_figure, shorten

NOT_ESTIMABLE = "not estimable"
_COLUMNS = 4  # panels in a row
_SPELLINGS = {"auc": "AUC", "brier": "Brier score", "ppv": "PPV", "npv": "NPV"}
_SPELLINGS |= {"r2": "R²", "mae": "Mean absolute error", "rmse": "RMSE"}


def metric_label(metric: str) -> str:
    return _SPELLINGS.get(metric, metric.replace("_", " ").capitalize())


def interval_text(row: "pd.Series", *, signed: bool = False, digits: int = 2) -> str:
    """`0.84 (0.79 to 0.89)`, from a row with value, low and high."""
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

    def draw() -> Figure:
        models = list(dict.fromkeys(metrics["model"]))
        groups = list(metrics.groupby(panel, sort=False))
        figure, panels = panel_grid(len(groups), 2.4, 0.9 + 0.26 * len(models), margin=1.6)
        for axes, (title, rows) in zip(panels, groups, strict=True):
            places = [models.index(model) for model in rows["model"]]
            colours = [PALETTE[0] if model == "default" else "0.35" for model in rows["model"]]
            axes.hlines(places, rows["low"], rows["high"], colors=colours, linewidth=1.4)
            axes.scatter(rows["value"], places, c=colours, s=22, zorder=3)
            if reference is not None:
                axes.axvline(reference, color="0.6", linewidth=0.8, linestyle="--")
            axes.set_yticks(range(len(models)), [shorten(model, 26) for model in models])
            axes.set(ylim=(len(models) - 0.5, -0.5), xlabel=label)
            axes.set_title(metric_label(str(title)) if panel == "metric" else str(title))
        return figure

    return Plot(name, caption, draw)


def roc_plot(curves: pd.DataFrame, caption: str, *, panel: str) -> Plot:
    """Each model's curve, in one panel for each value of the column `panel`."""

    def draw() -> Figure:
        groups = list(curves.groupby(panel, sort=False))
        figure, panels = square_panels(len(groups))
        for axes, (title, rows) in zip(panels, groups, strict=True):
            for colour, (key, curve) in zip(cycle(PALETTE), rows.groupby("model", sort=False)):
                rates = curve["false_positive_rate"], curve["true_positive_rate"]
                axes.plot(*rates, color=colour, label=shorten(str(key), 24))
            axes.set(title=str(title), xlabel="1 - specificity")
        panels[0].set_ylabel("Sensitivity")
        panels[0].legend(loc="lower right", frameon=False)
        return figure

    return Plot("roc", caption, draw)


def square_panels(count: int, top: float = 1.0) -> tuple[Figure, list[Axes]]:
    """Panels from 0 to `top` on both axes, each with its diagonal."""
    side = 3.6 if count <= 2 else 2.5
    figure, panels = panel_grid(count, side, side + 0.4)
    limits = (-0.01 * top, 1.01 * top)
    for axes in panels:
        axes.plot([0, top], [0, top], color="0.6", linewidth=0.8, linestyle="--")
        axes.set(xlim=limits, ylim=limits, aspect="equal")
    return figure, panels


def panel_grid(
    count: int, width: float, height: float, *, margin: float = 0.4
) -> tuple[Figure, list[Axes]]:
    """Panels of this size in inches that share their vertical axis, in as many rows as needed."""
    columns, rows = min(count, _COLUMNS), -(-count // _COLUMNS)
    figure = new_figure(max(margin + width * columns, 4.6), height * rows)
    panels = list(np.ravel(figure.subplots(rows, columns, sharey=True)))
    for spare in panels[count:]:
        spare.remove()
    return figure, panels[:count]
