"""The figures of a progression result."""

from collections.abc import Callable
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from alois.report.prediction import panel_grid, square_panels
from alois.report.style import FAINT, FONT_SIZE, INK, MUTED, PALETTE, new_figure, shorten

MOST_LINES = 60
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
    ends = stages.get("outcome", flow[:0])
    for x, row in zip(
        np.linspace(0.6, 5.4 + 0.9 * (len(ends) > 4), len(ends)), ends.itertuples(), strict=True
    ):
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


def calibration_curves(calibration: pd.DataFrame) -> Figure:
    groups = list(calibration.groupby("title", sort=False))
    top = min(1, np.ceil(10 * calibration[["predicted", "high"]].max().max() + 0.01) / 10)
    figure, panels = square_panels(len(groups), top)
    for axes, (title, rows) in zip(panels, groups, strict=True):
        for colour, (model, line) in zip(PALETTE, rows.groupby("model", sort=False), strict=False):
            axes.plot(line["predicted"], line["observed"], "o-", color=colour, ms=3, label=model)
            if model == "default":
                axes.vlines(line["predicted"], line["low"], line["high"], color=colour, lw=0.7)
        axes.set(title=title, xlabel="Predicted risk")
    panels[0].set_ylabel("Observed risk")
    panels[0].legend(loc="upper left")
    return figure


def decision_curves(decision: pd.DataFrame) -> Figure:
    groups = list(decision.groupby("title", sort=False))
    top = max(decision["net_benefit"].max(), 0.01)
    figure, panels = panel_grid(len(groups), 3.6 if len(groups) <= 2 else 2.5, 2.8)
    for axes, (title, rows) in zip(panels, groups, strict=True):
        for colour, (model, line) in zip(PALETTE, rows.groupby("model", sort=False), strict=False):
            style = (
                {"color": MUTED, "ls": "--", "lw": 1} if model == "everyone" else {"color": colour}
            )
            axes.plot(line["threshold"], line["net_benefit"], label=model, **style)
        axes.axhline(0, color=MUTED, linewidth=0.8)
        axes.set(title=title, xlabel="Threshold of risk", xlim=(0, 1), ylim=(-top / 5, 1.1 * top))
    panels[0].set_ylabel("Net benefit")
    panels[0].legend(loc="upper right")
    return figure


def incidence_curves(survival: pd.DataFrame, unit: str) -> Figure:
    """A panel for each landmark, with the numbers at risk under it."""
    landmarks = list(survival.groupby("landmark", sort=False))
    columns, lines = min(len(landmarks), 3), -(-len(landmarks) // 3)
    figure = new_figure(max(5.6, 3.1 * columns), 3.8 * lines)
    grid = figure.add_gridspec(2 * lines, columns, height_ratios=[4, 1] * lines)
    top = min(1.02, 1.05 * (1 - survival["low"].min()))
    for number, (landmark, curves) in enumerate(landmarks):
        line, column = divmod(number, columns)
        axes, under = (figure.add_subplot(grid[2 * line + k, column]) for k in (0, 1))
        end = curves["time"].max()
        ticks, groups = _round_ticks(end), list(curves.groupby("risk_group", sort=False))[::-1]
        for place, (group, rows) in enumerate(groups):
            colour, band = _GROUP_COLOURS[group], (rows["time"], 1 - rows["high"], 1 - rows["low"])
            axes.step(rows["time"], 1 - rows["event_free"], where="post", color=colour, label=group)
            axes.fill_between(*band, step="post", color=colour, alpha=0.15, linewidth=0)
            for tick in ticks:
                count = rows["at_risk"][np.isclose(rows["time"], tick)].sum()
                under.text(tick, place, f"{count:,}", ha="center", va="center", color=colour)
        span = -0.07 * end, 1.07 * end
        axes.set(xlim=span, ylim=(0, top), title=f"Landmark {landmark}")
        axes.set_xticks(ticks, [f"{tick:.4g}" for tick in ticks])
        axes.set_xlabel(f"{unit} since the landmark")
        under.set(xlim=span, xticks=[], ylim=(len(groups) - 0.5, -0.5), frame_on=False)
        under.set_yticks(range(len(groups)), [group for group, _ in groups])
        under.tick_params(length=0)
        under.set_title("Number at risk", loc="left", fontsize=FONT_SIZE)
        if column == 0:
            axes.set_ylabel("Cumulative incidence")
    figure.axes[0].legend(loc="upper left", title="Predicted risk")
    return figure


def importance_bars(importance: pd.DataFrame) -> Figure:
    kinds = list(importance.groupby("kind"))
    rows_at_most = max(len(rows) for _, rows in kinds)
    figure = new_figure(8, 1.1 + 0.24 * rows_at_most)
    colours = dict(zip(sorted(set(importance["modality"])), cycle(PALETTE)))
    for axes, (kind, rows) in zip(figure.subplots(1, 2, sharex=True), kinds, strict=True):
        places = range(len(rows))
        axes.barh(places, rows["value"], color=[colours[name] for name in rows["modality"]])
        axes.hlines(places, rows["low"], rows["high"], color=INK, linewidth=0.9)
        axes.axvline(0, color=MUTED, linewidth=0.8)
        axes.set_yticks(places, [shorten(name, 26) for name in rows["name"]])
        axes.set(ylim=(rows_at_most - 0.4, -0.6), xlabel="AUC lost", title=f"By {kind}")
    return figure


def risk_histogram(risks: pd.Series, label: str) -> Figure:
    figure = new_figure(5, 2.6)
    axes = figure.subplots()
    axes.hist(risks, bins=20, range=(0, 1), color=PALETTE[0], edgecolor="white")
    axes.set(xlabel=label, ylabel="People")
    axes.locator_params("y", integer=True)
    return figure


def risk_courses(courses: pd.DataFrame, unit: str, label: str) -> Figure:
    figure = new_figure(6.5, 3.4)
    axes, people = figure.subplots(), courses["subject"].unique()
    shown = people[:: -(-len(people) // MOST_LINES)]
    names = {0: "no event seen", 1: "had the event later"}
    for event, rows in courses.groupby("event"):
        colour = PALETTE[event]
        for _, own in rows[rows["subject"].isin(shown)].groupby("subject"):
            faint = min(1, 0.2 + 3 / len(shown))
            axes.plot(own["landmark"], own["risk"], ".-", color=colour, alpha=faint, lw=0.7, ms=2.5)
        spans = rows.groupby(pd.cut(rows["landmark"], 10), observed=True)
        medians = spans[["landmark", "risk"]].median()[spans["subject"].nunique() >= 5]
        axes.plot(
            medians["landmark"], medians["risk"], color=colour, lw=2.5, zorder=3, label=names[event]
        )
    axes.set(xlabel=f"Time of the visit ({unit.lower()})", ylabel=label, ylim=(0, None))
    if courses["event"].any():
        figure.legend(loc="outside upper right", ncols=2)
    return figure


def _round_ticks(end: float) -> np.ndarray:
    """From 0 to `end`, in the roundest steps that lie on the curves' grid of 60."""
    parts = min((4, 5, 6, 3), key=lambda count: len(f"{end / count:.6g}"))
    return np.linspace(0, end, parts + 1)


def _box(axes: Axes, x: float, y: float, text: str, ha: str = "center", fill: str = FAINT) -> None:
    frame = {"boxstyle": "round,pad=0.6", "facecolor": fill, "edgecolor": MUTED, "linewidth": 0.6}
    axes.text(x, y, text, ha=ha, va="center", bbox=frame, linespacing=1.5)
