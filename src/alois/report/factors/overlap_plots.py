"""Shared members: a Venn diagram for two or three modules, an UpSet plot for more."""

from collections import Counter

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.path import Path

from alois.report.labels import widest
from alois.report.sheet import SMALL, Sheet
from alois.report.style import FAINT, INK, MUTED, PALETTE

_MAX_GROUPS = 24
_PITCH = 0.16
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


def venn(members: pd.DataFrame, modules: list[str]) -> Figure:
    centres, regions, names = _VENN[len(modules)]
    counts, radius, origin = _groups(members, modules), 0.85, np.array([1.7, 1.15])
    sheet = Sheet(3.4, 2.1 if len(modules) == 2 else 3.1)
    for centre, place, module, color in zip(centres, names, modules, PALETTE, strict=False):
        circle = Path.circle(tuple(origin + radius * np.array(centre)), radius)
        sheet.path(circle, color, 0, fill=True, alpha=0.2)
        sheet.path(circle, color, 1)
        x, y = origin + radius * np.array(place)
        sheet.text(x, y, module, 1.4, 9, ha="center", weight="bold", color=color)
    for region, place in regions.items():
        x, y = origin + radius * np.array(place)
        sheet.text(x, y, f"{counts[region]:,}", size=9, ha="center")
    return sheet.figure


def upset(members: pd.DataFrame, modules: list[str]) -> Figure:
    counts = _groups(members, modules)
    shared = sorted((g for g in counts if len(g) > 1), key=lambda g: (-counts[g], g))[:_MAX_GROUPS]
    alone = np.array([counts[(row,)] for row in range(len(modules))])
    total = members["module"].value_counts()[modules].to_numpy()
    left = widest(modules, SMALL, 1.2) + 0.12
    pitch = max(0.22, widest((counts[group] for group in shared), SMALL) + 0.04)
    start, top = left + 2.75, 1.25 if shared else 0.3
    bottom = top + _PITCH * len(modules)
    sheet = Sheet(start + pitch * len(shared) + 0.05, bottom + 0.45)
    y = top + _PITCH * (np.arange(len(modules)) + 0.5)
    scale = sheet.x_axis(left, start - 0.25, top, bottom, [0, total.max()], "Members")
    sheet.boxes(scale(0), y - 0.055, scale(alone), y + 0.055, PALETTE[0])
    sheet.boxes(scale(alone), y - 0.055, scale(total), y + 0.055, PALETTE[3])
    sheet.legend(left, top - 0.15, [("its own", PALETTE[0]), ("shared", PALETTE[3])])
    for centre, module in zip(y, modules, strict=True):
        sheet.text(left - 0.05, centre, module, 1.2, SMALL, ha="right")
    x = start + pitch * (np.arange(len(shared)) + 0.5)
    sheet.cloud(*np.meshgrid(x, y), FAINT, 4.5)
    for centre, group in zip(x, shared, strict=True):
        bar_top = top - 0.05 - 0.95 * counts[group] / counts[shared[0]]
        sheet.boxes(centre - 0.07, bar_top, centre + 0.07, top - 0.05, PALETTE[3])
        sheet.text(centre, bar_top - 0.08, counts[group], size=SMALL, ha="center")
        sheet.lines(centre, y[group[0]], centre, y[group[-1]], MUTED, 1)
        sheet.cloud(centre, y[list(group)], INK, 6)
    return sheet.figure


def _groups(members: pd.DataFrame, modules: list[str]) -> Counter[tuple[int, ...]]:
    """How many features each exact combination of modules holds."""
    holders: dict[tuple[str, str], list[int]] = {}
    rows = pd.Index(modules).get_indexer(members["module"]).tolist()
    for row, view, feature in zip(rows, members["view"], members["feature"], strict=True):
        holders.setdefault((view, feature), []).append(row)
    return Counter(tuple(sorted(rows)) for rows in holders.values())
