"""The figures that all forecasts share."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from alois.report.drawing.axes import Axis, spaced
from alois.report.drawing.charts import Panel, grid, histogram, unit_panel
from alois.report.drawing.labels import widest
from alois.report.drawing.layout import Layout
from alois.report.drawing.marks import Box
from alois.report.drawing.sheet import Key, Sheet
from alois.report.style import BLUES, FONT_SIZE, GREY, INK, SMALL, TINY, ink_on, shades

_FEW_CLASSES = 8  # with more, a confusion matrix has small cells and whole numbers


def intervals(
    panels: Sequence[tuple[str, pd.DataFrame]], label: str, reference: float | None, layout: Layout
) -> Sheet:
    """A forest plot of the models' metrics.

    Each panel has a title, and rows with a model, value, low and high.
    """
    models = list(dict.fromkeys(model for _, rows in panels for model in rows["model"]))
    names = widest(models, SMALL, min(2.2, 0.36 * layout.width)) + 0.05
    across = replace(layout, width=layout.width - names).across(len(panels), 1.3)
    width = (layout.wide(names + 2.4 * max(across, 1.4)) - names) / across
    height = 0.58 + 0.14 * bool(label) + 0.24 * len(models)
    sheet = Sheet(names + width * across, height * -(-len(panels) // across))
    everything = np.concatenate([rows[["low", "value", "high"]] for _, rows in panels])
    for number, (title, rows) in enumerate(panels):
        line, place = divmod(number, across)
        right, first = names + width * (place + 1), place == 0
        cell = Box(0 if first else right - width, right, height * line, height * (line + 1))
        low, value, high = (rows[column].to_numpy(float) for column in ("low", "value", "high"))
        # With a label the panels show one measure, and so share its scale.
        span = everything if label else np.concatenate([low, value, high])
        x = Axis(np.append(span, np.nan if reference is None else reference), label)
        y = Axis.named(models if first else (), count=len(models))
        panel = Panel(sheet, cell, x, y, title, left=0.1 + names * first, rules=True)
        if reference is not None:
            panel.upright(reference)
        at = [models.index(model) for model in rows["model"]]
        colors = [layout.colors.views.get(m) or layout.colors.model(m) for m in rows["model"]]
        panel.lines(low, at, high, at, colors, 1.4)
        panel.dots(value, at, colors, 5)
    return sheet


def model_keys(models: pd.Series, layout: Layout) -> list[Key]:
    """A legend entry for each model."""
    return [Key(model, layout.colors.model(model), "line") for model in models.unique()]


def square_grid(count: int, layout: Layout, legend: Sequence[Key] = ()) -> tuple[Sheet, list[Box]]:
    """A sheet with cells for `count` square panels."""
    return grid(layout, count, 3.6 if count <= 2 else 2.9, legend=legend)


def roc(curves: pd.DataFrame, by: str, layout: Layout) -> Sheet:
    """Each model's ROC curve, in one panel for each value of the column `by`."""
    groups = list(curves.groupby(by, sort=False))
    sheet, cells = square_grid(len(groups), layout, model_keys(curves["model"], layout))
    for cell, (title, rows) in zip(cells, groups, strict=True):
        chip = layout.colors.stages.get(title, "") if by == "stage" else ""
        panel = unit_panel(sheet, cell, ("1 - specificity", "Sensitivity"), str(title), chip=chip)
        for model, curve in list(rows.groupby("model", sort=False))[::-1]:
            rates = curve["false_positive_rate"], curve["true_positive_rate"]
            panel.line(*rates, layout.colors.model(model))
    return sheet


def confusion(
    table: pd.DataFrame, stages: Sequence[str], models: Sequence[str], layout: Layout
) -> Sheet:
    """Each model's confusion matrix, shaded by the proportion of the true class."""
    count, names = len(stages), widest(stages, SMALL, 0.95)
    left, many = names + 0.3, count > _FEW_CLASSES
    across = layout.across(len(models), max(left + 0.3 * count + 0.15, 1.9))
    pitch = min((layout.width / across - left - 0.15) / count, 0.3 if many else 0.5)
    side, turned = pitch * count, names > pitch - 0.04
    under = names + 0.06 if turned else 0.17
    width, height = max(left + side + 0.15, 1.9), side + under + 0.5
    sheet = Sheet(width * across, height * -(-len(models) // across))
    for number, model in enumerate(models):
        x, y = width * (number % across) + left, height * (number // across) + 0.27
        rows = table[table["model"] == model]
        people, share = (rows[c].to_numpy().reshape(count, -1) for c in ("people", "share"))
        colors, centres = shades(BLUES, np.nan_to_num(share)), pitch * (np.arange(count) + 0.5)
        sheet.title(x, y - 0.14, model, width - left)
        sheet.cells(Box(x, x + side, y, y + side), colors)
        for (row, column), cell_count in np.ndenumerate(people):
            decimals = 0 if many or cell_count >= 100 else 1
            text = f"{cell_count:.{decimals}f}".removesuffix(".0")
            size = FONT_SIZE if widest([text]) < pitch - 0.03 else TINY
            if (cell_count >= 0.5 or not many) and widest([text], size) < pitch > 0.09:
                at, ink = (x + centres[column], y + centres[row]), ink_on(colors[row, column])
                sheet.text(*at, text, size=size, align="center", color=ink)
        has_room = spaced(centres, [0.1] * count)
        for centre, name, shown in zip(centres, stages, has_room, strict=True):
            if shown:
                sheet.text(x - 0.05, y + centre, name, names, SMALL, align="right")
            if shown and turned:
                sheet.text(x + centre, y + side + 0.05, name, names, SMALL, align="right", turn=90)
            elif shown:
                sheet.text(x + centre, y + side + 0.1, name, names, SMALL, align="center")
        sheet.text(x - names - 0.17, y + side / 2, "True", align="center", turn=90)
        sheet.text(x + side / 2, y + side + under + 0.1, "Predicted", align="center")
    return sheet


def shuffles(
    rounds: pd.DataFrame, tests: pd.DataFrame, measure: str, label: str, layout: Layout
) -> Sheet:
    """Each test's null distribution, with a line at the observed statistic."""
    keys = [Key("Shuffled labels", GREY), Key("True labels", INK, "line")]
    sheet, cells = grid(layout, len(tests), 4, 2.3, keys, least=2.6)
    lowest = min(0.2 if measure == "auc" else -0.6, rounds[measure].min(), tests[measure].min())
    for cell, (among, observed) in zip(cells, tests[["among", measure]].to_numpy(), strict=True):
        shuffled, x = rounds[measure][rounds["among"] == among], Axis((lowest, 1), label)
        panel = histogram(sheet, cell, shuffled, x, "Shuffles", 64, f"Among {among}")
        panel.upright(observed, INK, 1.4, dashed=False)
    return sheet
