"""A figure as a list of marks, laid out in inches from its top left corner.

A report has hundreds of small figures. Matplotlib's import, ticks and layout engines would take
most of a run, and cannot promise that a long name fits. Here each label is cut to the room it has.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from alois.report.drawing.labels import text_width, wrap
from alois.report.drawing.marks import Align, Box, Frame, Image, Mark, Shape, Text, as_png
from alois.report.style import FONT_SIZE, INK, SMALL, TITLE, WHITE

Color = str | Sequence[str] | np.ndarray  # one for all, or one each
LEGEND_ROW = 0.16  # inches
KEY_WIDTH = 1.2  # inches, of a colour bar
_HALF_HEIGHT, _LEADING = 0.37, 1.15  # of capitals and of lines, in ems
_LAYERS = 6  # in which translucent dots are drawn
_MANY_DOTS = 1500  # beyond which hidden dots are left out, to keep the file small


class Key(NamedTuple):
    """An entry of a legend."""

    label: str
    color: str
    mark: Literal["dot", "ring", "line", "dashes", "none"] = "dot"


class Sheet:
    """A figure's marks, each over those before it. `height` may be set once it is known."""

    def __init__(self, width: float, height: float = 0) -> None:
        self.width, self.height = float(width), float(height)
        self.marks: list[Mark] = []
        self.frames: list[Frame] = []

    def text(
        self,
        x: Any,
        y: Any,
        text: object,
        room: float = 99,
        size: float = FONT_SIZE,
        *,
        align: Align = "left",
        color: str = INK,
        bold: bool = False,
        turn: float = 0,
        lines: int = 1,
    ) -> None:
        """Text on at most so many lines of `room` inches, with its middle at `y`."""
        shown = wrap(text, room + 1e-6, size, lines, bold)
        sine, cosine = math.sin(math.radians(turn)), math.cos(math.radians(turn))
        for number, line in enumerate(shown):
            down = (_HALF_HEIGHT + _LEADING * (number - (len(shown) - 1) / 2)) * size / 72
            if line and math.isfinite(x + y):
                at = float(x + down * sine), float(y + down * cosine)
                self.marks.append(Text(*at, line, size, color, bold, align, turn))

    def title(self, x: float, y: float, text: object, room: float, chip: str = "") -> None:
        """Write a bold title, after a square of the colour `chip` if one is given."""
        if chip:
            self.boxes(x, y - 0.045, x + 0.09, y + 0.045, chip)
        indent = 0.14 * bool(chip)
        self.text(x + indent, y, text, room - indent, TITLE, bold=True)

    def shapes(
        self, parts: Sequence[np.ndarray] | np.ndarray, color: Color, width: float = 0, **look: Any
    ) -> None:
        """Filled outlines or, with a `width`, lines. An array's parts with a NaN are left out."""
        if not isinstance(color, str):
            colors = np.asarray(color)
            for one in dict.fromkeys(colors.tolist()):
                self.shapes(np.asarray(parts)[colors == one], one, width, **look)
            return
        if isinstance(parts, np.ndarray):
            parts = parts[np.isfinite(parts).all(axis=(1, 2))]
        if len(parts):
            self.marks.append(Shape(parts, color, float(width), **look))

    def curve(self, x: Any, y: Any, color: str, width: float = 0, **look: Any) -> None:
        """One outline or line, which passes over points that are not known."""
        points = _points(1, x, y)[:, 0]
        points = points[np.isfinite(points).all(axis=1)]
        if len(points) > 1:
            self.shapes([points], color, width, **look)

    def lines(
        self, x0: Any, y0: Any, x1: Any, y1: Any, color: Color, width: float = 0.6, **look: Any
    ) -> None:
        """Draw a segment from each (x0, y0) to its (x1, y1)."""
        self.shapes(_points(2, x0, y0, x1, y1), color, width, **look)

    def boxes(self, x0: Any, y0: Any, x1: Any, y1: Any, color: Color, **look: Any) -> None:
        """Fill rectangles, given two opposite corners of each."""
        self.shapes(_points(4, x0, y0, x1, y0, x1, y1, x0, y1), color, **look)

    def dots(self, x: Any, y: Any, color: Color, points: float = 3, alpha: float = 1) -> None:
        """Dots so many points across, as very short round strokes."""
        spots = _points(1, x, y)
        if not isinstance(color, str):
            colors = np.asarray(color)
            for one in dict.fromkeys(colors.tolist()):
                across, down = spots[colors == one, 0].T
                self.dots(across, down, one, points, alpha)
            return
        # A shape does not darken where it covers itself, so crowding shows only between layers.
        layers = _LAYERS if alpha < 1 and len(spots) > 30 else 1
        for layer in range(layers):
            drawn = spots[layer::layers]
            if len(spots) > _MANY_DOTS:  # those that would hide each other are drawn once
                grain = (drawn[:, 0] * 144 / points).round()
                drawn = drawn[np.unique(grain @ (1e6, 1), return_index=True)[1]]
            strokes = drawn + np.array([(0, 0), (1 / 720, 0)])
            self.shapes(strokes, color, points, alpha=alpha, rounded=True)

    def bubbles(self, x: Any, y: Any, colors: Iterable[str], points: Iterable[float]) -> None:
        """A few dots, each of its own size, with a white rim."""
        for across, down, color, size in zip(x, y, colors, points, strict=True):
            stroke = [np.array([(across, down), (across + 1 / 720, down)])]
            self.shapes(stroke, WHITE, size + 0.8, rounded=True)
            self.shapes(stroke, color, size, rounded=True)

    def circles(self, x: Any, y: Any, color: str, points: float, width: float, **look: Any) -> None:
        """Draw open circles, so many `points` across."""
        angle = np.linspace(0, 2 * np.pi, int(np.clip(2 * points, 12, 90)) + 1)
        ring = points / 144 * np.column_stack([np.cos(angle), np.sin(angle)])
        self.shapes(_points(1, x, y) + ring, color, width, rounded=True, **look)

    def cells(self, box: Box, colors: np.ndarray) -> None:
        """A heat map, from rows by columns by RGB bytes."""
        # Enlarged, so that viewers that smooth images still show sharp cells.
        rows, columns = (max(1, min(12, 400 // n)) for n in colors.shape[:2])
        pixels = colors.repeat(rows, axis=0).repeat(columns, axis=1)
        self.marks.append(Image(box, as_png(pixels), smooth=False))

    def color_key(
        self, x: float, y: float, colors: np.ndarray, label: str, ends: Sequence[str]
    ) -> None:
        """A bar with its label above, at `y`, and its ends' values 0.27 inches lower."""
        self.text(x, y, label, self.width - x, SMALL)
        self.cells(Box(x, x + KEY_WIDTH, y + 0.09, y + 0.18), colors[None])
        self.text(x, y + 0.27, ends[0], size=SMALL)
        self.text(x + KEY_WIDTH, y + 0.27, ends[1], size=SMALL, align="right")

    def legend(self, left: float, top: float, keys: Iterable[Key], right: float = 99) -> float:
        """Keys in as many rows as they need. Returns where the last row ends."""
        right, x, y, drawn = min(right, self.width - 0.04), left, top + LEGEND_ROW / 2, False
        for label, color, mark in keys:
            indent = {"none": 0, "dot": 0.13, "ring": 0.13}.get(mark, 0.26)
            room = min(text_width(str(label), SMALL), 2.6, right - left - indent)
            if x > left and x + indent + room > right:
                x, y = left, y + LEGEND_ROW
            if mark == "dot":
                self.dots(x + 0.045, y, color, 6)
            elif mark == "ring":
                self.circles(x + 0.045, y, color, 5.5, 0.9)
            elif mark != "none":
                self.lines(x, y, x + 0.21, y, color, 1.1, dashed=mark == "dashes")
            self.text(x + indent, y, label, room, SMALL)
            x, drawn = x + indent + room + 0.16, True
        return y + LEGEND_ROW / 2 if drawn else top


def _points(each: int, *coordinates: Any) -> np.ndarray:
    """Parts by points by 2, from x and y in turn. Single numbers are shared by all parts."""
    columns = [np.asarray(one, dtype=float) for one in coordinates]
    points = np.empty((*np.broadcast(*columns).shape, 2 * each))
    for place, column in enumerate(columns):
        points[..., place] = column
    return points.reshape(-1, each, 2)
