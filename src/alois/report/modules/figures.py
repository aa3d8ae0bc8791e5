"""Figures of the fit, the searches and the paper's experiments."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from alois.report.style import MUTED, PALETTE, new_figure, shorten
from alois.stats.significance import ALPHA

_SHARED, _OTHER = PALETTE[0], "#9AA5B1"


def evidence(modules: pd.DataFrame) -> Figure:
    figure = new_figure(min(9, 3 + 0.25 * len(modules)), 3.2)
    top, bottom = figure.subplots(2, sharex=True)
    colours = np.where(modules["q"] < ALPHA, _SHARED, _OTHER)
    top.bar(modules["module"], -np.log10(modules["q"]), color=colours)
    top.axhline(-np.log10(ALPHA), color=MUTED, linestyle="--", linewidth=0.8)
    top.set(ylabel="-log10 q", ylim=(0, None))
    bottom.bar(modules["module"], modules["stability"], color=colours)
    bottom.set(ylabel="Stability", ylim=(0, 1), xlim=(-0.7, len(modules) - 0.3))
    bottom.tick_params("x", labelrotation=90 * (len(modules) > 14))
    if len(modules) > 60:
        bottom.xaxis.set_major_locator(MaxNLocator(40, integer=True))
    return figure


def rank(curve: pd.DataFrame) -> Figure:
    figure = new_figure(5, 2.7)
    axes = figure.subplots()
    if "held_out_error" in curve:
        axes.plot(curve["rank"], curve["held_out_error"], marker="o", markersize=3)
        axes.set(xlabel="Modules", ylabel="Held-out error (means alone = 1)")
    else:
        axes.plot(curve["rank"], curve["energy"], marker="o", markersize=3, label="Data")
        axes.plot(curve["rank"], curve["chance"], color=MUTED, linestyle="--", label="Chance")
        axes.set(xlabel="Direction among people", ylabel="Variance (mean = 1)", ylim=(0, None))
        axes.legend()
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def convergence(trace: pd.DataFrame) -> Figure:
    figure = new_figure(4.5, 2.5)
    axes = figure.subplots()
    axes.plot(trace["sweep"], trace["objective"])
    axes.set(xlabel="Sweep", ylabel="Objective")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def reconstruction(cells: pd.DataFrame, totals: pd.DataFrame) -> Figure:
    across = min(len(totals), 4)
    down = -(-len(totals) // across)
    figure = new_figure(2.25 * across + 0.3, 2.3 * down)
    for place, row in enumerate(totals.itertuples(), 1):
        axes, shown = figure.add_subplot(down, across, place), cells[cells["view"] == row.view]
        axes.scatter(
            shown["observed"], shown["fitted"], s=4, alpha=0.4, linewidths=0, rasterized=True
        )
        axes.axline((0, 0), slope=1, color=MUTED, linewidth=0.8)
        axes.set(
            title=f"{shorten(row.view, 14)}: {row.explained:.0%} explained",
            xlabel="Observed",
            ylabel="Fitted",
        )
    return figure


def penalty_search(search: pd.DataFrame) -> Figure:
    figure = new_figure(5, 3)
    axes = figure.subplots()
    x, y = search["training_error"], search["held_out_error"]
    axes.scatter(x, y, s=14, color=_OTHER, rasterized=len(x) > 500)
    for label, row, marker, colour in (
        ("Lowest training error", x.idxmin(), "s", PALETTE[1]),
        ("Chosen: lowest held-out error", search["chosen"].idxmax(), "o", _SHARED),
    ):
        axes.scatter(
            x[row], y[row], s=70, marker=marker, facecolors="none", edgecolors=colour, label=label
        )
    axes.set(xlabel="Training error", ylabel="Held-out error")
    axes.ticklabel_format(useOffset=False)
    axes.locator_params(axis="x", nbins=5)
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def restart_study(study: pd.DataFrame) -> Figure:
    figure = new_figure(8, 2.6)
    best = study["objective"].idxmin()
    for axes, (column, label) in zip(
        figure.subplots(1, 2),
        {"objective": "Objective", "relative_error": "Relative error"}.items(),
        strict=True,
    ):
        axes.scatter(study["restart"], study[column], s=10, color=_OTHER)
        axes.scatter(study["restart"][best], study[column][best], s=24, label="Lowest objective")
        axes.set(xlabel="Random start", ylabel=label)
        axes.ticklabel_format(useOffset=False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center")
    return figure


def noise_study(study: pd.DataFrame) -> Figure:
    labels = {
        "recovery": "Recovery of planted members",
        "held_out_error": "Held-out error",
        "relative_error": "Relative error (training)",
        "objective": "Objective",
    }
    figure = new_figure(8, 5)
    for axes, (column, label) in zip(figure.subplots(2, 2).flat, labels.items(), strict=True):
        for marker, (method, rows) in zip(
            "osD^v", study.groupby("method", sort=False), strict=False
        ):
            axes.plot(rows["noise"], rows[column], marker=marker, markersize=4, label=method)
        axes.set(xlabel="Noise", ylabel=label)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=5)
    return figure


def ablation(changes: pd.DataFrame, modules: pd.DataFrame) -> Figure:
    figure = new_figure(min(9, 3.5 + 0.25 * len(modules)), 2.7)
    axes, names = figure.subplots(), modules["module"]
    lost, gained = (
        changes["module"][changes["change"] == kind]
        .value_counts()
        .reindex(names, fill_value=0)
        .to_numpy()
        for kind in ("lost", "gained")
    )
    kept = modules["members"].to_numpy() - lost
    axes.bar(names, kept, color=_OTHER, label="Kept")
    axes.bar(names, lost, bottom=kept, color=PALETTE[1], label="Lost")
    axes.bar(names, gained, bottom=kept + lost, color=_SHARED, label="Gained")
    axes.set(ylabel="Members")
    axes.tick_params("x", labelrotation=90 * (len(modules) > 14))
    figure.legend(loc="outside upper center", ncols=3)
    return figure
