"""A module's leading members, view by view."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from alois.report.labels import widest
from alois.report.sheet import SMALL, WIDTH, Sheet
from alois.report.style import DOWN, UP

_SHOWN = 12
_ROW = 0.15
_PANELS_ACROSS = 3


def members(ranked: pd.DataFrame) -> Figure:
    """`ranked` holds one module's members, largest loading first."""
    views = list(ranked.groupby("view"))
    across = min(len(views), _PANELS_ACROSS)
    width = min(WIDTH / across, 4.2)
    height = 0.78 + _ROW * min(_SHOWN, max(len(rows) for _, rows in views))
    sheet = Sheet(width * across, height * -(-len(views) // across))
    for number, (view, rows) in enumerate(views):
        x, y = width * (number % across), height * (number // across)
        shown = rows.head(_SHOWN)
        sheet.title(x + 0.04, f"{view} ({len(rows):,})", width - 0.2, y + 0.12)
        room = widest(shown["label"], SMALL, width - 1.5)
        left, loading = x + room + 0.12, shown["loading"].to_numpy()
        box = (left, x + width - 0.25, y + 0.26, y + height - 0.46)
        scale = sheet.x_axis(*box, [0, *loading], "Loading")
        centres = y + 0.29 + _ROW * (np.arange(len(shown)) + 0.5)
        up = loading > 0
        for chosen, color in ((up, UP), (~up, DOWN)):
            at = centres[chosen]
            sheet.boxes(scale(0), at - 0.05, scale(loading[chosen]), at + 0.05, color)
        for centre, name in zip(centres, shown["label"], strict=True):
            sheet.text(left - 0.04, centre, name, room, SMALL, ha="right")
    return sheet.figure
