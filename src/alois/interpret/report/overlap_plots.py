"""Shared members: a Venn diagram for two or three modules, an UpSet plot for more."""

from collections import Counter

import numpy as np
import pandas as pd

from alois.report.drawing.axes import Axis
from alois.report.drawing.charts import Panel
from alois.report.drawing.labels import widest
from alois.report.drawing.layout import Layout
from alois.report.drawing.marks import Box
from alois.report.drawing.sheet import Key, Sheet
from alois.report.style import FAINT, GREY, INK, MUTED, PALETTE, SMALL, TITLE

_MAX_INTERSECTIONS = 24  # columns of an UpSet plot
_PITCH = 0.16  # inches between its rows
_SHARED = PALETTE[0]
_Point = tuple[float, float]
# Centres of unit circles, then where each region's count and each circle's name go.
_VENN: dict[int, tuple[list[_Point], dict[tuple[int, ...], _Point], list[_Point]]] = {
    2: (
        [(-0.55, 0), (0.55, 0)],
        {(0,): (-1, 0), (1,): (1, 0), (0, 1): (0, 0)},
        [(-0.9, -1.15), (0.9, -1.15)],
    ),
    3: (
        [(-0.55, 0), (0.55, 0), (0, 0.95)],
        {
            (0,): (-1, -0.2),
            (1,): (1, -0.2),
            (2,): (0, 1.45),
            (0, 1): (0, -0.38),
            (0, 2): (-0.6, 0.66),
            (1, 2): (0.6, 0.66),
            (0, 1, 2): (0, 0.32),
        },
        [(-0.9, -1.15), (0.9, -1.15), (0, 2.1)],
    ),
}


def venn(members: pd.DataFrame, modules: list[str], layout: Layout) -> Sheet:
    """Draw the members of two or three modules as a Venn diagram, not to scale."""
    centres, regions, names = _VENN[len(modules)]
    counts, radius, origin = _intersections(members, modules), 0.85, np.array([1.7, 1.15])
    sheet = Sheet(3.4, 2.1 if len(modules) == 2 else 3.1)
    for centre, place, module in zip(centres, names, modules, strict=True):
        x, y = origin + radius * np.array(centre)
        sheet.circles(x, y, _SHARED, 144 * radius, 0, alpha=0.15)
        sheet.circles(x, y, MUTED, 144 * radius, 0.8)
        x, y = origin + radius * np.array(place)
        sheet.text(x, y, module, 1.4, TITLE, align="center", bold=True)
    for region, place in regions.items():
        x, y = origin + radius * np.array(place)
        sheet.text(x, y, f"{counts[region]:,}", align="center")
    return sheet


def upset(members: pd.DataFrame, modules: list[str], layout: Layout) -> Sheet:
    """Draw each module's size, and the largest intersections of modules."""
    counts = _intersections(members, modules)
    shared = sorted((g for g in counts if len(g) > 1), key=lambda g: (-counts[g], g))[
        :_MAX_INTERSECTIONS
    ]
    alone = np.array([counts[(row,)] for row in range(len(modules))])
    total = members["module"].value_counts()[modules].to_numpy()
    start = widest(modules, SMALL, 1.2) + min(2.9, 0.4 * layout.width)
    pitch = max(0.18, widest((counts[group] for group in shared), SMALL) + 0.04)
    shared = shared[: int((layout.width - start - 0.05) / pitch)]
    top = 1.25 if shared else 0.3
    sheet = Sheet(start + pitch * len(shared) + 0.05, top + _PITCH * len(modules) + 0.45)
    cell, across = (
        Box(0, start, top - 0.08, sheet.height),
        Axis((0, total.max()), "Members", whole=True),
    )
    panel = Panel(sheet, cell, across, Axis.named(modules), rules=True)
    panel.bars(total, _SHARED)
    panel.bars(alone, GREY)
    sheet.legend(panel.box.left, top - 0.2, [Key("its own", GREY), Key("shared", _SHARED)])
    x, y = start + pitch * (np.arange(len(shared)) + 0.5), panel.y(np.arange(len(modules)))
    sheet.dots(x, y[:, None], FAINT, 4.5)
    for centre, group in zip(x, shared, strict=True):
        bar_top = top - 0.05 - 0.95 * counts[group] / counts[shared[0]]
        sheet.boxes(centre - 0.06, bar_top, centre + 0.06, top - 0.05, _SHARED)
        sheet.text(centre, bar_top - 0.08, counts[group], size=SMALL, align="center")
        sheet.lines(centre, y[group[0]], centre, y[group[-1]], MUTED, 1)
        sheet.dots(centre, y[list(group)], INK, 6)
    return sheet


def _intersections(members: pd.DataFrame, modules: list[str]) -> Counter[tuple[int, ...]]:
    """How many features each exact combination of modules holds."""
    holders: dict[tuple[str, str], list[int]] = {}
    rows = pd.Index(modules).get_indexer(members["module"]).tolist()
    for row, view, feature in zip(rows, members["view"], members["feature"], strict=True):
        holders.setdefault((view, feature), []).append(row)
    return Counter(tuple(sorted(rows)) for rows in holders.values())
