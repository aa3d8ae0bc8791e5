"""The figures of a staging result. None shows a participant's id."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy

from alois.report.drawing.axes import LINE, Axis, spaced
from alois.report.drawing.charts import Panel, chart, grid, histogram, side_label
from alois.report.drawing.layout import Layout
from alois.report.drawing.marks import Box
from alois.report.drawing.sheet import Key, Sheet
from alois.report.style import GREY, INK, MUTED, SMALL, WHITE, shorten
from alois.supervised.schema import probability_column

_MAX_PLANES = 5  # stages, in the square grid of projections
MAX_ROWS = 10  # stages, in a figure that gives each a row
_NAMED_PEAKS = 6  # more labels would cover each other
_POINTS_PER_INCH = 150  # of a spectrum's outline


def mean_spectra(
    table: pd.DataFrame, markers: pd.DataFrame, is_profile: bool, layout: Layout
) -> Sheet:
    """Each stage's mean spectrum in a row of its own, with the leading markers labelled."""
    groups = list(table.groupby("stage", sort=False))[:MAX_ROWS]
    named = np.sort(markers["mz"].head(_NAMED_PEAKS))
    top, row = 0.45 * bool(len(named)), 1.15 if len(groups) < 6 else 0.9
    sheet = Sheet(layout.width, top + row * len(groups) + 0.14)
    x = Axis(table["mz"][table["mz"] > 0], margin=0.02, log=True)
    y = Axis((0, table["intensity"].max()), floor=True)
    for number, (stage, rows) in enumerate(groups):
        cell = Box(0, sheet.width, top + row * number, top + row * (number + 1))
        panel, color = Panel(sheet, cell, x, y, left=0.55), layout.colors.stages[stage]
        panel.upright(named, GREY, 0.5)
        mz, height = rows.loc[rows["mz"] > 0, ["mz", "intensity"]].to_numpy().T
        if is_profile:
            kept = _outline(panel.x(mz), height)
            panel.line(mz[kept], height[kept], color, 0.7)
        else:
            panel.lines(mz, 0, mz, height, color, 0.8)
        at = panel.box.right, panel.box.top + 0.07
        sheet.text(*at, stage, 1.8, align="right", color=color, bold=True)
    places = panel.x(named)
    for mz, at, shown in zip(named, places, spaced(places, [LINE] * len(named)), strict=True):
        if shown:
            sheet.text(at, top + 0.04, f"{mz:,.0f}", top, SMALL, turn=90)
    sheet.text((panel.box.left + panel.box.right) / 2, sheet.height - 0.11, "m/z", align="center")
    side_label(sheet, 0.05, sheet.height - 0.05, "Mean intensity (% of the tallest)")
    return sheet


def _outline(places: np.ndarray, height: np.ndarray) -> np.ndarray:
    """Of the points that fall on one spot, the lowest and the highest, so that no peak is lost."""
    spots = (places * _POINTS_PER_INCH).astype(int)
    order = np.lexsort((height, spots))
    changes = np.diff(spots[order], prepend=-1, append=-1) != 0
    return np.sort(order[changes[:-1] | changes[1:]])


def projection_grid(table: pd.DataFrame, stages: Sequence[str], layout: Layout) -> Sheet:
    """Each stage's people (columns) in the plane of each stage's eigenmatrix (rows)."""
    shown, left = stages[:_MAX_PLANES], 0.62
    width = (layout.wide(left + 2 * len(shown)) - left) / len(shown)
    height = float(np.clip(width, 1.25, 1.9))
    sheet = Sheet(left + width * len(shown))
    keys = [Key("held out", MUTED), Key("in training", MUTED, "ring")]
    top = sheet.legend(left, 0.03, keys) + 0.27
    sheet.height = top + height * len(shown)
    for column, stage in enumerate(shown):
        at, label = left + width * (column + 0.5), f"People: {stage}"
        sheet.text(at, top - 0.1, label, width - 0.06, SMALL, align="center", lines=2)
    for row, plane in enumerate(shown):
        points = table[table["eigenmatrix"] == plane]
        x, y = Axis(points["first"]), Axis(points["second"], f"Eigenmatrix: {shorten(plane, 14)}")
        for column, stage in enumerate(shown):
            right, first = left + width * (column + 1), column == 0
            cell_top, cell_bottom = top + height * row, top + height * (row + 1)
            cell = Box(0 if first else right - width, right, cell_top, cell_bottom)
            upright = y if first else replace(y, label="", ticks={})
            panel = Panel(sheet, cell, x, upright, left=0.04 + left * first)
            people, color = points[points["stage"] == stage], layout.colors.stages[stage]
            held_out, size = people["held_out"].to_numpy(bool), 4 if len(people) < 300 else 2.5
            across, up = people["first"], people["second"]
            panel.rings(across[~held_out], up[~held_out], color, size - 0.6, 0.6)
            panel.dots(across[held_out], up[held_out], color, size)
    return sheet


def votes(
    predictions: pd.DataFrame, stages: Sequence[str], models: dict[str, str], layout: Layout
) -> Sheet:
    """One stacked bar a person, grouped by true stage and sorted by its share."""
    height = 1.65 if len(stages) <= MAX_ROWS else 2.4
    sheet, cells = grid(layout, len(models), 9, height, _keys(stages, layout), across=1)
    for cell, (model, title) in zip(cells, models.items(), strict=True):
        rows = predictions[(predictions["model"] == model) & (predictions["predicted"] != "")]
        known = [stage for stage in [*stages, ""] if (rows["stage"] == stage).any()]
        by = {stage: probability_column(stage or stages[0]) for stage in known}
        groups = [rows[rows["stage"] == s].sort_values(by[s], ascending=False) for s in known]
        tops = pd.concat(groups)[[*map(probability_column, stages)]].cumsum(axis=1).to_numpy()
        sizes = np.array([len(group) for group in groups])
        x = _by_stage([stage or "unknown" for stage in known], sizes)
        panel = Panel(sheet, cell, x, Axis((0, 1), title, margin=0))
        edges = np.arange(len(rows) + 1).repeat(2)[1:-1]
        for top, stage in reversed([*zip(tops.T, stages, strict=True)]):
            outline = [0, *edges, len(rows)], [0, *top.repeat(2), 0]
            panel.line(*outline, layout.colors.stages[stage], 0)
        panel.upright(sizes.cumsum()[:-1], WHITE, 2.5, dashed=False)
    _shared_x_label(panel, "People, by true stage")
    return sheet


def dendrogram(
    merges: pd.DataFrame, leaves: pd.DataFrame, stages: Sequence[str], layout: Layout
) -> Sheet:
    """The tree of people, above a strip that gives each one's stage."""
    drawn = hierarchy.dendrogram(merges.to_numpy(float), no_plot=True)
    across, heights = np.array(drawn["icoord"]) / 10, np.array(drawn["dcoord"])
    x = Axis((0, len(leaves)), ticks={}, margin=0.005)
    y = Axis((0, heights.max()), "Frobenius distance", floor=True)
    panel = chart(layout, 9, 3, x, y, _keys(stages, layout))
    panel.sheet.shapes(np.stack([panel.x(across), panel.y(heights)], axis=-1), MUTED, 0.5)
    stage_at = leaves.set_index("leaf")["stage"][drawn["leaves"]]
    edges, top = panel.x(np.arange(len(leaves) + 1)), panel.box.bottom + 0.02
    colors = [layout.colors.stages[stage] for stage in stage_at]
    panel.sheet.boxes(edges[:-1], top, edges[1:], top + 0.12, colors)
    return panel.sheet


def distance_curves(table: pd.DataFrame, stages: Sequence[str], layout: Layout) -> Sheet:
    """One curve for each held-out person, through their distances to the training people."""
    sizes = table.groupby("training_stage", sort=False)["training_subject"].nunique()
    shown, height = stages[:MAX_ROWS], 1.45 if len(stages) <= MAX_ROWS else 2
    sheet, cells = grid(layout, len(shown), 9, height, across=1)
    x, y = _by_stage(sizes.index, sizes.to_numpy()), Axis(table["distance"])
    for cell, stage in zip(cells, shown, strict=True):
        color = layout.colors.stages[stage]
        panel = Panel(sheet, cell, x, y, f"Held-out people: {stage}", left=0.62, chip=color)
        curves = table["distance"][table["stage"] == stage].to_numpy().reshape(-1, sizes.sum())
        for curve in curves:
            panel.line(np.arange(sizes.sum()) + 0.5, curve, color, 0.5, alpha=0.6)
        panel.upright(sizes.cumsum().iloc[:-1], dashed=False)
    side_label(sheet, 0, sheet.height, "Frobenius distance")
    _shared_x_label(panel, "Training people, by stage")
    return sheet


def similarity_histogram(values: pd.Series, limit: float, layout: Layout) -> Sheet:
    """The new spectra's similarity to the training spectra, with the limit for declining one."""
    sheet, (cell,) = grid(layout, 1, 5.5, 2.4)
    x = Axis((min(values.min(), limit, 0), 1), "Correlation with the nearest typical spectrum")
    histogram(sheet, cell, values.clip(upper=1), x, "Spectra", 60).upright(limit, INK, 1.2, False)
    return sheet


def _by_stage(names: Sequence[str], sizes: np.ndarray) -> Axis:
    ticks = dict(zip(sizes.cumsum() - sizes / 2, (shorten(n, 20) for n in names), strict=True))
    return Axis((0, sizes.sum()), ticks=ticks, margin=0, names=True)


def _shared_x_label(last: Panel, label: str) -> None:
    last.sheet.text((last.box.left + last.box.right) / 2, last.sheet.height, label, align="center")
    last.sheet.height += 0.12


def _keys(stages: Sequence[str], layout: Layout) -> list[Key]:
    """The stages' legend. It is empty where colours repeat, and could not be told apart."""
    colors = [layout.colors.stages[stage] for stage in stages]
    distinct = len(set(colors)) == len(colors)
    return [Key(s, c) for s, c in zip(stages, colors, strict=True) if distinct]
