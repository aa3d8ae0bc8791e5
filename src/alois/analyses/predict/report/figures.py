"""The figures of a `predict` result. None shows a participant's id."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from alois.report.drawing.axes import Axis
from alois.report.drawing.charts import Panel, chart, grid, histogram, unit_panel
from alois.report.drawing.layout import Layout
from alois.report.drawing.sheet import Key, Sheet
from alois.report.style import DOWN, GREY, INK, MUTED, UP, shorten
from alois.supervised.report.figures import square_grid
from alois.supervised.schema import probability_column

_MAX_CLASS_COLORS = 9  # with more classes, each bar names its own


def panel(table: pd.DataFrame, stages: Sequence[str], layout: Layout) -> Sheet:
    """Bars of the panel's weights and selection frequencies.

    Among several classes, a bar has the colour of the class that its weight is for.
    """
    weight, several = table["weight"].to_numpy(), len(stages) > 2
    colors, keys = np.where(weight > 0, UP, DOWN), list[Key]()
    if several:
        colors = table["stage"].map(layout.colors.stages).to_numpy(str)
        keys = [Key(f"for {s}", c) for s, c in layout.colors.stages.items() if c in colors]
    names = table["feature"].map(shorten)
    if table["view"].nunique() > 1:
        names += " (" + table["view"].map(lambda name: shorten(name, 16)) + ")"
    if len(stages) > _MAX_CLASS_COLORS:
        names, keys = names + ", for " + table["stage"].map(lambda name: shorten(name, 16)), []
    sheet, (cell,) = grid(layout, 1, 7, 0.7 + 0.19 * len(table), keys)
    split = cell.right - max(1.25, 0.28 * cell.width)
    towards = f", towards {shorten(stages[1], 24)}" if len(stages) == 2 else ""
    x, y = Axis([0, *weight], f"Weight{towards}"), Axis.named(names)
    weights = Panel(sheet, cell._replace(right=split), x, y, rules=True, under=0.56)
    weights.bars(weight, colors)
    weights.upright(0, dashed=False)
    x, y = Axis((0, 1), "Share of folds that chose it", margin=0), Axis.named((), count=len(table))
    chosen = Panel(sheet, cell._replace(left=split), x, y, left=0.12, rules=True, under=0.56)
    chosen.bars(table["frequency"], GREY)
    return sheet


def panel_curve(
    curve: pd.DataFrame, full_score: float, chosen: int, label: str, layout: Layout
) -> Sheet:
    """Held-out accuracy against panel size, with that of all features as a dashed line."""
    size, color = curve["size"], layout.colors.model("panel")
    keys = [
        Key("Panel, with 95% interval", color, "line"),
        Key("All features", INK, "dashes"),
        Key("Size of the saved panel", MUTED, "line"),
    ]
    x = Axis([*size, chosen], "Features in the panel", {n: f"{n:,.0f}" for n in size}, log=True)
    y = Axis([full_score, *curve[["low", "value", "high"]].to_numpy().ravel()], label)
    axes = chart(layout, 6, 2.7, x, y, keys)
    axes.band(size, curve["low"], curve["high"], color)
    axes.level(full_score, INK, 0.9)
    axes.upright(chosen, width=0.9, dashed=False)
    axes.line(size, curve["value"], color)
    axes.dots(size, curve["value"], color, 4)
    return axes.sheet


def calibration(table: pd.DataFrame, layout: Layout) -> Sheet:
    """Each class's observed proportion against its mean predicted probability."""
    groups = list(table.groupby("stage", sort=False))
    sheet, cells = square_grid(len(groups), layout)
    for cell, (stage, rows) in zip(cells, groups, strict=True):
        labels = ("Predicted probability", "Observed share")
        axes = unit_panel(sheet, cell, labels, stage, chip=layout.colors.stages[stage])
        axes.line(rows["predicted"], rows["observed"])
        axes.dots(rows["predicted"], rows["observed"], points=4)
    return sheet


def against_truth(predictions: pd.DataFrame, label: str, layout: Layout) -> Sheet:
    """Each person's predicted value against the observed one, in a panel for each model."""
    groups = list(predictions.groupby("model", sort=False))
    sheet, cells = square_grid(len(groups), layout)
    span = predictions[["observed", "predicted"]].to_numpy(float)
    for cell, (model, rows) in zip(cells, groups, strict=True):
        x, y = Axis(span, f"Observed {shorten(label, 24)}"), Axis(span, "Predicted")
        axes = Panel(sheet, cell, x, y, model, square=True)
        axes.diagonal()
        axes.dots(rows["observed"], rows["predicted"], layout.colors.model(model), 3, alpha=0.6)
    return sheet


def new_people(
    predictions: pd.DataFrame, stages: Sequence[str], label: str, layout: Layout
) -> Sheet:
    """A histogram of the predictions."""
    if not stages:
        values, name = predictions["predicted"], f"Predicted {shorten(label)}"
    elif len(stages) == 2:
        values = predictions[probability_column(stages[1])]
        name = f"Probability of {shorten(stages[1])}"
    else:
        values = predictions[[probability_column(stage) for stage in stages]].max(axis=1)
        name = "Probability of the likeliest class"
    sheet, (cell,) = grid(layout, 1, 5.5, 2.4)
    histogram(sheet, cell, values, Axis((0, 1) if stages else values, name), "People")
    return sheet
