"""The figures of a progression result."""

from collections.abc import Callable
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from alois.report.prediction import square_panels
from alois.report.style import FAINT, MUTED, PALETTE, new_figure, shorten

_GROUP_COLOURS = {"low": PALETTE[0], "middle": PALETTE[3], "high": PALETTE[1]}
_ARROW = {"arrowstyle": "-|>", "color": MUTED, "linewidth": 0.8, "shrinkA": 0, "shrinkB": 0}


def flow_chart(flow: pd.DataFrame) -> Figure:
    stages = dict(list(flow.groupby("stage")))
    excluded = stages.get("excluded", flow[:0])
    depth = 0.9 + 0.17 * len(excluded)  # inches between the first two boxes
    bottom = -depth - (1.25 if "outcome" in stages else 0.3)
    figure = new_figure(7, 0.3 - bottom, arranged=False)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, 7), ylim=(bottom, 0.3))
    axes.set_axis_off()

    def lines(rows: pd.DataFrame) -> list[str]:
        return [f"{row.people:,} {row.group}" for row in rows.itertuples()]

    _box(axes, 3, 0, lines(stages["all"])[0])
    axes.annotate("", (3, 0.15 - depth), (3, -0.15), arrowprops=_ARROW)
    if len(excluded):
        axes.annotate("", (3.6, -depth / 2), (3, -depth / 2), arrowprops=_ARROW)
        _box(axes, 3.7, -depth / 2, "\n".join(lines(excluded)), ha="left", fill="white")
    _box(axes, 3, -depth, lines(stages["cohort"])[0])
    for number, row in enumerate(stages.get("outcome", flow[:0]).itertuples()):
        x = 0.9 + 1.4 * number
        axes.plot([3, 3, x], [-depth - 0.15, -depth - 0.4, -depth - 0.4], color=MUTED, lw=0.8)
        axes.annotate("", (x, -depth - 0.67), (x, -depth - 0.4), arrowprops=_ARROW)
        _box(axes, x, -depth - 0.9, f"{row.group}\n{row.people:,}")
    return figure


def availability_bars(availability: pd.DataFrame, time: Callable[[float], str]) -> Figure:
    names = list(dict.fromkeys(availability["modality"]))
    horizons = list(availability.groupby("horizon"))
    figure = new_figure(min(9, 3 + 0.45 * len(availability)), 2.8)
    axes, width = figure.subplots(), 0.8 / len(names)
    for number, (colour, name) in enumerate(zip(cycle([MUTED, *PALETTE]), names)):
        rows = availability[availability["modality"] == name]
        places = np.arange(len(horizons)) + (number + 0.5) * width - 0.4
        axes.bar(places, rows["converted"], 0.9 * width, color=colour, label=shorten(name, 24))
        axes.bar(places, rows["free"], 0.9 * width, rows["converted"], color=colour, alpha=0.35)
    axes.set_xticks(range(len(horizons)), [time(horizon) for horizon, _ in horizons])
    axes.set(xlabel="Horizon", ylabel="People with a known outcome")
    figure.legend(loc="outside right upper")
    return figure


def calibration_curves(calibration: pd.DataFrame, time: Callable[[float], str]) -> Figure:
    horizons = list(calibration.groupby("horizon"))
    top = min(1, np.ceil(10 * calibration[["predicted", "high"]].max().max() + 0.01) / 10)
    figure, panels = square_panels(len(horizons), top)
    for axes, (horizon, rows) in zip(panels, horizons, strict=True):
        for colour, (model, line) in zip(PALETTE, rows.groupby("model", sort=False), strict=False):
            axes.plot(line["predicted"], line["observed"], "o-", color=colour, ms=3, label=model)
            if model == "default":
                axes.vlines(line["predicted"], line["low"], line["high"], color=colour, lw=0.7)
        axes.set(title=f"Horizon {time(horizon)}", xlabel="Predicted risk")
    panels[0].set_ylabel("Observed risk")
    panels[0].legend(loc="upper left")
    return figure


def survival_curves(survival: pd.DataFrame, unit: str) -> Figure:
    figure = new_figure(5.6, 3.2)
    axes = figure.subplots()
    for group, rows in survival.groupby("risk_group", sort=False):
        colour, label = _GROUP_COLOURS[group], f"{group} risk ({rows['at_risk'].iloc[0]:,})"
        axes.step(rows["time"], rows["event_free"], where="post", color=colour, label=label)
        band = rows["time"], rows["low"], rows["high"]
        axes.fill_between(*band, step="post", color=colour, alpha=0.15, linewidth=0)
    since = f"{unit.capitalize() or 'Time'} since the landmark"
    axes.set(xlabel=since, ylabel="Share free of the event", ylim=(0, 1.02))
    axes.margins(x=0)
    axes.legend(loc="lower left")
    return figure


def risk_histogram(risks: pd.Series, horizon: str) -> Figure:
    figure = new_figure(5, 2.6)
    axes = figure.subplots()
    axes.hist(risks, bins=20, range=(0, 1), color=PALETTE[0], edgecolor="white")
    axes.set(xlabel=f"Risk within {horizon} of the landmark", ylabel="People")
    axes.locator_params("y", integer=True)
    return figure


def _box(axes: Axes, x: float, y: float, text: str, ha: str = "center", fill: str = FAINT) -> None:
    frame = {"boxstyle": "round,pad=0.6", "facecolor": fill, "edgecolor": MUTED, "linewidth": 0.6}
    axes.text(x, y, text, ha=ha, va="center", bbox=frame, linespacing=1.5)
