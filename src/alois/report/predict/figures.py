"""The figures of a `predict` result. None shows a participant's id."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from alois.report.prediction import panel_grid, square_panels
from alois.report.style import DOWN, GREY, MUTED, PALETTE, UP, new_figure, shorten


def panel(table: pd.DataFrame, stages: Sequence[str]) -> Figure:
    figure = new_figure(8, 0.9 + 0.22 * len(table))
    weights, frequencies = figure.subplots(1, 2, sharey=True, width_ratios=[2, 1])
    names = table["feature"].map(shorten)
    if table["view"].nunique() > 1:
        names += " (" + table["view"].map(lambda name: shorten(name, 16)) + ")"
    if len(stages) > 2:
        names += ", for " + table["stage"].map(lambda name: shorten(name, 16))
    places = np.arange(len(table))
    weights.barh(places, table["weight"], color=np.where(table["weight"] > 0, UP, DOWN).tolist())
    weights.axvline(0, color=MUTED, linewidth=0.6)
    weights.set_yticks(places, names)
    towards = f", towards {shorten(stages[1], 24)}" if len(stages) == 2 else ""
    weights.set(xlabel=f"Weight{towards}", ylim=(len(table) - 0.4, -0.6))
    frequencies.barh(places, table["frequency"], color=GREY)
    frequencies.set(xlabel="Share of folds that chose it", xlim=(0, 1))
    return figure


def panel_curve(curve: pd.DataFrame, whole: float, chosen: int, label: str) -> Figure:
    figure = new_figure(6, 2.8)
    axes = figure.subplots()
    axes.fill_between(curve["size"], curve["low"], curve["high"], alpha=0.15, linewidth=0)
    axes.plot(curve["size"], curve["value"], "o-", markersize=3, label="Panel, with 95% interval")
    axes.axhline(whole, color=MUTED, linestyle="--", linewidth=0.9, label="All features")
    axes.axvline(chosen, color=PALETTE[1], linewidth=0.9, label="Size of the saved panel")
    axes.set(xscale="log", xlabel="Features in the panel", ylabel=label)
    axes.set_xticks(curve["size"], curve["size"])
    axes.minorticks_off()
    axes.legend(loc="lower right", frameon=False)
    return figure


def calibration(table: pd.DataFrame) -> Figure:
    groups = list(table.groupby("stage", sort=False))
    figure, panels = square_panels(len(groups))
    for axes, (stage, rows) in zip(panels, groups, strict=True):
        axes.plot(rows["predicted"], rows["observed"], "o-", markersize=4)
        axes.set(title=shorten(stage, 24), xlabel="Predicted probability")
    panels[0].set_ylabel("Observed share")
    return figure


def against_truth(predictions: pd.DataFrame, label: str) -> Figure:
    groups = list(predictions.groupby("model", sort=False))
    figure, panels = panel_grid(len(groups), 2.9, 3.1)
    ends = predictions["observed"].min(), predictions["observed"].max()
    for axes, (model, rows) in zip(panels, groups, strict=True):
        axes.plot(ends, ends, color="0.6", linewidth=0.8, linestyle="--")
        points = rows["observed"], rows["predicted"]
        axes.scatter(*points, s=10, alpha=0.6, linewidths=0, rasterized=len(rows) > 500)
        axes.set(title=str(model), xlabel=f"Observed {shorten(label, 24)}")
    panels[0].set_ylabel("Predicted")
    return figure


def new_people(predictions: pd.DataFrame, stages: Sequence[str], label: str) -> Figure:
    figure = new_figure(5.5, 2.4)
    axes = figure.subplots()
    if not stages:
        values, name = predictions["predicted"], f"Predicted {shorten(label)}"
    elif len(stages) == 2:
        values, name = predictions[f"p_{stages[1]}"], f"Probability of {shorten(stages[1])}"
    else:
        values = predictions[[f"p_{stage}" for stage in stages]].max(axis=1)
        name = "Probability of the likeliest class"
    axes.hist(values, 20, range=(0, 1) if stages else None, histtype="stepfilled")
    axes.set(xlabel=name, ylabel="People")
    return figure
