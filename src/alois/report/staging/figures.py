"""The figures of a staging result. None shows a participant's id."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator
from scipy.cluster import hierarchy

from alois.report.style import INK, MUTED, PALETTE, new_figure, shorten

MOST_PLANES = 5
MOST_ROWS = 10  # stages, in a figure that gives each a row
_NAMED_PEAKS = 6


def mean_spectra(table: pd.DataFrame, markers: pd.DataFrame, is_profile: bool) -> Figure:
    stages = list(dict.fromkeys(table["stage"]))[:MOST_ROWS]
    figure = new_figure(9, 0.9 + 1.15 * len(stages))
    panels = figure.subplots(len(stages), sharex=True, sharey=True)
    named = markers["mz"].head(_NAMED_PEAKS).sort_values()
    for axes, (stage, colour) in zip(panels, _colours(stages).items(), strict=True):
        rows = table[table["stage"] == stage]
        if is_profile:
            axes.plot(rows["mz"], rows["intensity"], color=colour, linewidth=0.7)
        else:
            axes.vlines(rows["mz"], 0, rows["intensity"], color=colour, linewidth=0.8)
        for mz in named:
            axes.axvline(mz, color=MUTED, linewidth=0.5, linestyle=":", zorder=0)
        axes.text(
            0.99, 0.85, shorten(stage, 24), transform=axes.transAxes, ha="right", color=colour
        )
    panels[-1].set(xscale="log", xlabel="m/z")
    low, high = table["mz"].min(), table["mz"].max()
    panels[-1].xaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 5, 7)))
    panels[-1].xaxis.set_major_formatter("{x:,g}")
    panels[-1].minorticks_off()
    labelled = named[np.diff(np.log(named), prepend=-np.inf) > np.log(high / low) / 70]
    top = panels[0].secondary_xaxis("top")
    top.set_xticks(labelled, [f"{mz:,.0f}" for mz in labelled], rotation=90)
    top.minorticks_off()
    top.spines["top"].set_visible(False)
    figure.supylabel("Mean intensity (% of the tallest)", fontsize=9)
    return figure


def projection_grid(table: pd.DataFrame, stages: Sequence[str]) -> Figure:
    shown = stages[:MOST_PLANES]
    figure = new_figure(0.8 + 2 * len(shown), 0.6 + 1.8 * len(shown))
    grid = figure.subplots(len(shown), len(shown), sharex="row", sharey="row")
    for row, plane in zip(grid, shown, strict=True):
        for axes, (stage, colour) in zip(row, _colours(shown).items(), strict=True):
            points = table[(table["eigenmatrix"] == plane) & (table["stage"] == stage)]
            faces = np.where(points["held_out"], colour, "none").tolist()
            style = {"s": 14, "linewidths": 0.6, "rasterized": len(points) > 500}
            axes.scatter(points["first"], points["second"], c=faces, edgecolors=colour, **style)
            if plane == shown[0]:
                axes.set_title(f"People: {shorten(stage, 20)}")
        row[0].set_ylabel(f"Eigenmatrix: {shorten(plane, 14)}")
    return figure


def votes(predictions: pd.DataFrame, stages: Sequence[str], models: dict[str, str]) -> Figure:
    """One stacked bar a person, grouped by true stage and sorted by its share."""
    figure = new_figure(9, 0.7 + 1.5 * len(models))
    panels = np.atleast_1d(figure.subplots(len(models), sharex=True))
    for axes, (model, title) in zip(panels, models.items(), strict=True):
        rows = predictions[(predictions["model"] == model) & (predictions["predicted"] != "")]
        known = [stage for stage in [*stages, ""] if (rows["stage"] == stage).any()]
        groups = [
            rows[rows["stage"] == stage].sort_values(f"p_{stage or stages[0]}", ascending=False)
            for stage in known
        ]
        tops = pd.concat(groups)[[f"p_{stage}" for stage in stages]].cumsum(axis=1).to_numpy()
        for top, colour in reversed([*zip(tops.T, _colours(stages).values(), strict=True)]):
            axes.stairs(top, fill=True, color=colour, linewidth=0, rasterized=len(top) > 1000)
        sizes = np.array([len(group) for group in groups])
        axes.vlines(sizes.cumsum()[:-1], 0, 1, color="white", linewidth=2.5)
        axes.set_xticks(sizes.cumsum() - sizes / 2, [shorten(s or "unknown", 20) for s in known])
        axes.set(xlim=(0, len(rows)), ylim=(0, 1), ylabel=title)
    _turn_if_many(panels[-1])
    panels[-1].set_xlabel("People, by true stage")
    _stage_legend(figure, stages)
    return figure


def dendrogram(merges: pd.DataFrame, leaves: pd.DataFrame, stages: Sequence[str]) -> Figure:
    figure = new_figure(9, 3.2)
    tree, strip = figure.subplots(2, sharex=True, height_ratios=[12, 1])
    drawn = hierarchy.dendrogram(merges.to_numpy(float), no_plot=True)
    # One path with breaks in it, where SciPy would draw a line for every merge.
    x, y = (
        np.pad(drawn[k], [(0, 0), (0, 1)], constant_values=np.nan) for k in ("icoord", "dcoord")
    )
    tree.plot(x.ravel() / 10, y.ravel(), color=MUTED, linewidth=0.6)
    tree.set(ylabel="Frobenius distance", ylim=(0, None), xticks=[], xlim=(0, len(leaves)))
    stage_at = leaves.set_index("leaf")["stage"][drawn["leaves"]].to_numpy()
    for stage, colour in _colours(stages).items():
        strip.stairs((stage_at == stage).astype(float), fill=True, color=colour, linewidth=0)
    strip.set_axis_off()
    _stage_legend(figure, stages)
    return figure


def distance_curves(table: pd.DataFrame, stages: Sequence[str]) -> Figure:
    stages = stages[:MOST_ROWS]
    figure = new_figure(9, 0.7 + 1.3 * len(stages))
    panels = figure.subplots(len(stages), sharex=True, sharey=True)
    sizes = table.groupby("training_stage", sort=False)["training_subject"].nunique()
    for axes, (stage, colour) in zip(panels, _colours(stages).items(), strict=True):
        curves = table["distance"][table["stage"] == stage].to_numpy().reshape(-1, sizes.sum())
        axes.plot(np.arange(sizes.sum()) + 0.5, curves.T, color=colour, linewidth=0.6, alpha=0.7)
        for edge in sizes.cumsum().iloc[:-1]:
            axes.axvline(edge, color=MUTED, linewidth=0.6)
        axes.set_title(f"Held-out people: {shorten(stage, 30)}", loc="left")
    panels[-1].set_xticks(sizes.cumsum() - sizes / 2, [shorten(name, 20) for name in sizes.index])
    _turn_if_many(panels[-1])
    panels[-1].set(xlabel="Training people, by stage", xlim=(0, sizes.sum()))
    figure.supylabel("Frobenius distance", fontsize=9)
    return figure


def likeness(values: pd.Series, limit: float) -> Figure:
    figure = new_figure(5.5, 2.4)
    axes = figure.subplots()
    axes.hist(values, 60, range=(min(values.min(), limit, 0), 1), histtype="stepfilled")
    axes.axvline(limit, color=PALETTE[1])
    axes.set(xlabel="Correlation with the nearest typical spectrum", ylabel="Spectra")
    return figure


def _turn_if_many(axes: Axes) -> None:
    if len(axes.get_xticks()) > MOST_ROWS:
        axes.tick_params(axis="x", labelrotation=90)


def _colours(stages: Sequence[str]) -> dict[str, str]:
    return dict(zip(stages, cycle([*PALETTE, INK])))


def _stage_legend(figure: Figure, stages: Sequence[str]) -> None:
    if len(stages) > MOST_ROWS:  # the colours repeat, and could not be told apart
        return
    patches = [Patch(color=colour) for colour in _colours(stages).values()]
    names = [shorten(stage, 20) for stage in stages]
    figure.legend(patches, names, loc="outside upper center", ncols=min(len(stages), 5))
