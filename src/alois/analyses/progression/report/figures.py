"""The figures of a progression result."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from alois.report.drawing.axes import Axis
from alois.report.drawing.charts import Panel, chart, grid, histogram, unit_panel
from alois.report.drawing.labels import widest, wrap
from alois.report.drawing.layout import Layout
from alois.report.drawing.marks import Box
from alois.report.drawing.sheet import Key, Sheet
from alois.report.privacy import MIN_SUMMARISED
from alois.report.style import FAINT, INK, MUTED, PALETTE, SMALL, WHITE
from alois.supervised.report.figures import model_keys, square_grid

MAX_LINES = 60  # more people's lines could not be told apart
_RISK_COLORS = {"high": PALETTE[1], "middle": PALETTE[3], "low": PALETTE[0]}
_LINE_HEIGHT = 0.14  # inches


def flow_chart(flow: pd.DataFrame, layout: Layout) -> Sheet:
    """Draw the flow of people from the table to their outcomes."""
    stages = {stage: list(rows.itertuples()) for stage, rows in flow.groupby("stage")}
    sheet = Sheet(min(layout.width, 7))
    x = 0.22 * sheet.width if sheet.width < 6 else 0.4 * sheet.width

    def lines(stage: str, room: float) -> list[str]:
        texts = (f"{row.people:,} {row.group}" for row in stages.get(stage, ()))
        return [line for text in texts for line in wrap(text, room, SMALL, 3)]

    top = _box(sheet, x, 0.05, lines("all", 2 * x - 0.3))
    below = top + 0.45
    if excluded := lines("excluded", sheet.width - x - 0.65):
        half = widest(excluded, SMALL) / 2 + 0.1
        below = _box(sheet, x + 0.35 + half, top + 0.15, excluded, WHITE) + 0.15
        _arrow(sheet, [x, x + 0.35], [(top + below) / 2] * 2)
    _arrow(sheet, [x, x], [top, below])
    top = _box(sheet, x, below, lines("cohort", 2 * x - 0.3))
    sheet.height, ends = top + 0.05, stages.get("outcome", [])
    for place, row in enumerate(ends):
        each = sheet.width / len(ends)
        at, names = each * (place + 0.5), wrap(row.group, each - 0.08, SMALL, 3)
        _arrow(sheet, [x, x, at, at], [top, top + 0.2, top + 0.2, top + 0.45])
        bottom = _box(sheet, at, top + 0.45, [*names, f"{row.people:,}"], widest_box=each - 0.04)
        sheet.height = max(sheet.height, bottom + 0.05)
    return sheet


def availability_bars(
    availability: pd.DataFrame, time: Callable[[float], str], layout: Layout
) -> Sheet:
    """Draw the number of people with each modality and a known outcome, at each horizon."""
    names, horizons = availability["modality"].unique(), np.unique(availability["horizon"])
    keys = [Key(name, layout.colors.views[name]) for name in names]
    known = availability["converted"] + availability["free"]
    x = Axis.named(map(time, horizons), "Horizon")
    y = Axis((0, known.max()), "People with a known outcome", whole=True, floor=True)
    panel, width = chart(layout, 3 + 0.35 * len(availability), 2.7, x, y, keys), 0.8 / len(names)
    for number, key in enumerate(keys):
        rows = availability[availability["modality"] == key.label]
        start = np.searchsorted(horizons, rows["horizon"]) + (number + 0.05) * width - 0.4
        panel.boxes(start, 0, start + 0.9 * width, known[rows.index], key.color, alpha=0.35)
        panel.boxes(start, 0, start + 0.9 * width, rows["converted"], key.color)
    return panel.sheet


def calibration_curves(calibration: pd.DataFrame, layout: Layout) -> Sheet:
    """Draw observed against predicted risk, in a panel for each title."""
    groups = list(calibration.groupby("title", sort=False))
    top = min(1, np.ceil(10 * calibration[["predicted", "high"]].max().max() + 0.01) / 10)
    sheet, cells = square_grid(len(groups), layout, model_keys(calibration["model"], layout))
    for cell, (title, rows) in zip(cells, groups, strict=True):
        panel = unit_panel(sheet, cell, ("Predicted risk", "Observed risk"), title, top)
        for model, line in list(rows.groupby("model", sort=False))[::-1]:
            x, color = line["predicted"], layout.colors.model(model)
            panel.line(x, line["observed"], color)
            panel.dots(x, line["observed"], color, 3.5)
            if model == "default":
                panel.lines(x, line["low"], x, line["high"], color, 0.7)
    return sheet


def decision_curves(decision: pd.DataFrame, layout: Layout) -> Sheet:
    """Draw net benefit against the threshold, in a panel for each title."""
    groups = list(decision.groupby("title", sort=False))
    top = max(decision["net_benefit"].max(), 0.01)
    keys = model_keys(decision["model"][decision["model"] != "everyone"], layout)
    keys.append(Key("everyone", MUTED, "dashes"))
    sheet, cells = grid(layout, len(groups), 3.6, 2.7, keys)
    for cell, (title, rows) in zip(cells, groups, strict=True):
        x = Axis((0, 1), "Threshold of risk", margin=0)
        panel = Panel(sheet, cell, x, Axis((-top / 5, 1.1 * top), "Net benefit", margin=0), title)
        panel.level(0, dashed=False)
        for model, line in list(rows.groupby("model", sort=False))[::-1]:
            look = {"dashed": model == "everyone", "clip": panel.box}
            panel.line(line["threshold"], line["net_benefit"], layout.colors.model(model), **look)
    return sheet


def incidence_curves(survival: pd.DataFrame, unit: str, layout: Layout) -> Sheet:
    """Draw each risk group's cumulative incidence and numbers at risk, at each landmark."""
    landmarks = list(survival.groupby("landmark", sort=False))
    present = [group for group in _RISK_COLORS if (survival["risk_group"] == group).any()]
    keys = [Key(f"{group} predicted risk", _RISK_COLORS[group], "line") for group in present]
    sheet, cells = grid(layout, len(landmarks), 5.6, 3.6, keys, least=2.8)
    y = Axis((0, min(1, 1 - survival["low"].min())), "Cumulative incidence", floor=True)
    for cell, (landmark, curves) in zip(cells, landmarks, strict=True):
        ticks = _round_ticks(curves["time"].max())
        table = cell.bottom - 0.24 - _LINE_HEIGHT * len(present)
        x = Axis(ticks, f"{unit} since the landmark", {t: f"{t:.4g}" for t in ticks}, margin=0.08)
        panel = Panel(sheet, cell._replace(bottom=table), x, y, f"Landmark {landmark}", left=0.6)
        sheet.text(cell.left + 0.1, table + 0.04, "Number at risk", size=SMALL, color=MUTED)
        for place, group in enumerate(present, 1):
            rows, color = curves[curves["risk_group"] == group], _RISK_COLORS[group]
            if rows.empty:
                continue
            time, at = rows["time"].to_numpy(), table + 0.04 + _LINE_HEIGHT * place
            band = (1 - rows[end].to_numpy().repeat(2)[:-1] for end in ("high", "low"))
            panel.band(time.repeat(2)[1:], next(band), next(band), color)
            panel.steps(time, 1 - rows["event_free"], color)
            sheet.text(cell.left + 0.1, at, group, size=SMALL, color=color)
            for tick in ticks:
                count = f"{rows['at_risk'].to_numpy()[np.isclose(time, tick)].sum():,}"
                sheet.text(panel.x(tick), at, count, size=SMALL, align="center")
    return sheet


def importance_bars(importance: pd.DataFrame, layout: Layout) -> Sheet:
    """Draw the AUC lost without each input and each modality."""
    kinds, across = list(importance.groupby("kind")), layout.across(2, 3.4)
    x = Axis([0, *importance[["low", "value", "high"]].to_numpy().ravel()], "AUC lost")
    sheet, most = Sheet(layout.wide(8)), max(len(rows) for _, rows in kinds)
    width = sheet.width / across
    left = widest(importance["name"], SMALL, 0.45 * width) + 0.15
    for place, (kind, rows) in enumerate(kinds):
        count, column = most if across > 1 else len(rows), place % across
        top = 0 if across > 1 else sheet.height
        sheet.height = top + 0.75 + 0.22 * count
        cell = Box(width * column, width * (column + 1), top, sheet.height)
        y, at = Axis.named(rows["name"], count=count), np.arange(len(rows))
        panel = Panel(sheet, cell, x, y, f"By {kind}", left=left, rules=True)
        panel.bars(rows["value"], [layout.colors.views[name] for name in rows["modality"]])
        panel.lines(rows["low"], at, rows["high"], at, INK)
        panel.upright(0, dashed=False)
    return sheet


def risk_histogram(risks: pd.Series, label: str, layout: Layout) -> Sheet:
    """Draw the distribution of people's risks."""
    sheet, (cell,) = grid(layout, 1, 5, 2.6)
    histogram(sheet, cell, risks, Axis((0, 1), label), "People")
    return sheet


def risk_courses(courses: pd.DataFrame, unit: str, label: str, layout: Layout) -> Sheet:
    """Draw the risk at each visit for a sample of people, with the medians of everyone."""
    people = courses["subject"].unique()
    shown = courses[courses["subject"].isin(people[:: -(-len(people) // MAX_LINES)])]
    colors, opacity = (PALETTE[0], PALETTE[1]), min(1, 0.2 + 3 / shown["subject"].nunique())
    keys = [Key("no event seen", colors[0], "line"), Key("had the event later", colors[1], "line")]
    x = Axis(courses["landmark"], f"Time of the visit ({unit.lower()})")
    y = Axis((0, courses["risk"].max()), label, floor=True)
    panel = chart(layout, 6.5, 3.3, x, y, keys if courses["event"].any() else ())
    times, risks, events = (shown[column].to_numpy() for column in ("landmark", "risk", "event"))
    for (event, _), rows in shown.groupby(["event", "subject"]).indices.items():
        panel.line(times[rows], risks[rows], colors[int(event)], 0.7, alpha=opacity)
    panel.dots(times, risks, [colors[int(event)] for event in events], 2, alpha=opacity)
    for event, rows in courses.groupby("event"):
        spans = rows.groupby(pd.cut(rows["landmark"], 10), observed=True)
        medians = spans[["landmark", "risk"]].median()[spans["subject"].nunique() >= MIN_SUMMARISED]
        panel.line(medians["landmark"], medians["risk"], colors[int(event)], 2.5)
    return panel.sheet


def _round_ticks(end: float) -> np.ndarray:
    """From 0 to `end`, in the roundest steps that lie on the curves' grid of 60."""
    parts = min((4, 5, 6, 3), key=lambda count: len(f"{end / count:.6g}"))
    return np.linspace(0, end, parts + 1)


def _box(
    sheet: Sheet, x: float, top: float, lines: list[str], fill: str = FAINT, widest_box: float = 99
) -> float:
    """Centred on `x`. Returns where it ends."""
    half = min(widest(lines, SMALL) + 0.2, widest_box) / 2
    bottom = top + _LINE_HEIGHT * len(lines) + 0.14
    corners = x + half * np.array([-1, 1, 1, -1, -1]), [top, top, bottom, bottom, top]
    sheet.curve(*corners, MUTED, 0.6, rounded=True, inside=fill)
    for number, line in enumerate(lines):
        y = top + 0.07 + _LINE_HEIGHT * (number + 0.5)
        if fill == WHITE:
            sheet.text(x - half + 0.1, y, line, size=SMALL)
        else:
            sheet.text(x, y, line, size=SMALL, align="center")
    return bottom


def _arrow(sheet: Sheet, x: Sequence[float], y: Sequence[float]) -> None:
    sheet.curve(x, y, MUTED, 0.8)
    tip = np.array([x[-1], y[-1]])
    back = 0.07 * np.sign([x[-2], y[-2]] - tip)
    head = np.array([(0, 0), back + 0.4 * back[::-1], back - 0.4 * back[::-1]])
    sheet.shapes([tip + head], MUTED)
