"""A module's regions on a transparent brain, seen from the left, from above and from the right."""

import json
from functools import cache
from importlib.resources import files

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.path import Path

from alois.report.sheet import SMALL, WIDTH, Sheet
from alois.report.style import DOWN, MUTED, UP

_INCHES_PER_MM = 0.0115
_NAMED = 12
_MIDLINE = 3  # millimetres within which a region is seen from both sides
# Title, outline, the axes that run right and up, whether it is mirrored, and where the origin lies.
_VIEWS = (
    ("Left", "side", "y", "z", -1, (0.95, 1.5)),
    ("From above", "top", "x", "y", 1, (3.25, 1.2)),
    ("Right", "side", "y", "z", 1, (5.55, 1.5)),
)


def glass_brain(placed: pd.DataFrame) -> Figure:
    """`placed` holds members with their coordinates, largest loading first."""
    sheet = Sheet(WIDTH, 2.55)
    regions = placed.drop_duplicates(["region", "direction"])
    size = regions["loading"].abs()
    regions = regions.assign(
        points=5 + 8 * size / max(size.max(), 1e-30),
        number=np.arange(1, len(regions) + 1),
        color=np.where(regions["direction"] == "up", UP, DOWN),
    )
    for title, outline, across, up, mirror, origin in _VIEWS:
        scale = _INCHES_PER_MM * np.array([mirror, -1])
        for color, width, vertices, codes in _outlines()[outline]:
            sheet.path(Path(origin + scale * vertices, codes), color, width, capstyle="round")
        seen = regions if outline == "top" else regions[mirror * regions["x"] >= -_MIDLINE]
        x, y = (origin + scale * seen[[across, up]].to_numpy()).T
        # The largest are drawn last, so that their numbers lie on their own dots.
        sheet.dots(x[::-1], y[::-1], seen["points"][::-1], list(seen["color"])[::-1])
        _number_dots(sheet, x, y, seen)
        centre = origin[0] - (0 if outline == "top" else 0.2 * mirror)
        sheet.text(centre, 0.12, title, ha="center", color=MUTED)
    sheet.text(2.5, 0.45, "L", color=MUTED)
    sheet.text(3.95, 0.45, "R", color=MUTED)
    sheet.legend(6.7, 0.12, [("up", UP), ("down", DOWN)])
    for row, region in enumerate(regions.head(_NAMED).itertuples()):
        sheet.legend(
            6.7, 0.4 + 0.16 * row, [(f"{region.number}  {region.region}", region.color)], room=2.1
        )
    if len(regions) > _NAMED:
        sheet.text(6.83, 0.4 + 0.16 * _NAMED, f"and {len(regions) - _NAMED} more", size=SMALL)
    return sheet.figure


def _number_dots(sheet: Sheet, x: np.ndarray, y: np.ndarray, seen: pd.DataFrame) -> None:
    """Only where the dot is large enough, and no larger one covers it."""
    for i, region in enumerate(seen[seen["number"] <= _NAMED].itertuples()):
        if region.points >= 8 and (np.hypot(x[:i] - x[i], y[:i] - y[i]) > 0.14).all():
            sheet.text(x[i], y[i], region.number, size=6, ha="center", color="white")


@cache
def _outlines() -> dict[str, list[tuple[str, float, np.ndarray, np.ndarray]]]:
    """Curves in millimetres, written by tools/brain_atlas.py."""
    text = (files("alois.report") / "assets" / "brain_outlines.json").read_text("utf-8")
    return {
        view: [
            (pen["color"], pen["width"], np.reshape(pen["points"], (-1, 2)), np.array(pen["codes"]))
            for pen in pens
        ]
        for view, pens in json.loads(text).items()
    }
