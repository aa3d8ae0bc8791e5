"""Panels with two axes, and grids of them."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from alois.report.drawing.axes import LINE, Axis, spaced
from alois.report.drawing.labels import text_width, widest, wrap
from alois.report.drawing.layout import Layout
from alois.report.drawing.marks import Box, Frame
from alois.report.drawing.sheet import Color, Key, Sheet
from alois.report.style import FAINT, FONT_SIZE, GREY, INK, MUTED, SMALL, TITLE, WHITE

BARE = Axis((0, 1), ticks={})
_PARTS = ("title", "x axis", "x label", "y axis", "y label")  # in the order of drawing
_LABEL_LINE = 0.135  # inches for a line of an axis's label
_TITLE_ROOM = 0.27  # inches above a panel that has a title


class Panel:
    """Axes inside `cell`, which also holds their ticks, labels and title. Marks take values.

    `left` and `under` fix the room for the axes, so that panels line up. `rules` are grid lines.
    """

    def __init__(
        self,
        sheet: Sheet,
        cell: Box,
        x: Axis,
        y: Axis,
        title: object = "",
        *,
        left: float | None = None,
        under: float | None = None,
        rules: bool = False,
        square: bool = False,
        chip: str = "",
    ) -> None:
        self.sheet, self._cell = sheet, cell
        top = cell.top + (_TITLE_ROOM if title else 0.08)
        # The y ticks are chosen first, for about the height that is left.
        y_ticks = y.marked(y.scale(cell.bottom - 0.42, top), vertical=True)
        beside = len(wrap(y.label, cell.bottom - 0.45 - top)) * _LABEL_LINE * bool(y.label)
        names = widest(y_ticks.values(), SMALL, 0.5 * cell.width)
        left = cell.left + (beside + names + 0.17 if left is None else left)
        right = cell.right - 0.16
        x_ticks = x.marked(x.scale(left, right), vertical=False)
        turned = x.names and not all(self._room_for(x_ticks, x.scale(left, right)(list(x_ticks))))
        depth = LINE * bool(x_ticks)
        if turned:
            depth = widest(x_ticks.values(), SMALL, 0.3 * cell.height)
        words = len(wrap(x.label, right - left + 0.2)) * _LABEL_LINE * bool(x.label)
        bottom = cell.bottom - (0.17 + depth + words if under is None else under)
        if square:
            side = min(right - left, bottom - top)
            right, bottom = left + side, top + side
        self.box = Box(left, right, top, bottom)
        self.x = x.scale(left, right)
        self.y = y.scale(top, bottom) if y.names else y.scale(bottom, top)
        ends = (self.y.high, self.y.low) if y.names else (self.y.low, self.y.high)
        starts = [len(sheet.marks)]
        if title:
            # It starts over the plot, unless it needs the margin too.
            needed = text_width(str(title), TITLE, True) + 0.14 * bool(chip)
            start = cell.left + 0.04 if needed > cell.right - left - 0.06 else left
            sheet.title(start, cell.top + 0.13, title, cell.right - start - 0.06, chip)
        starts.append(len(sheet.marks))
        self._x_axis(x_ticks, depth if turned else 0, rules)
        starts.append(len(sheet.marks))
        middle = bottom + 0.1 + depth + words / 2
        sheet.text((left + right) / 2, middle, x.label, self._label_room, align="center", lines=2)
        starts.append(len(sheet.marks))
        self._y_axis(y_ticks, left - cell.left - beside - 0.1, y)
        starts.append(len(sheet.marks))
        at = max(cell.left + 0.03, left - names - 0.13 - beside) + beside / 2
        room, lines = bottom - top + 0.1, max(1, round(beside / _LABEL_LINE))
        sheet.text(at, (top + bottom) / 2, y.label, room, align="center", turn=90, lines=lines)
        parts = dict(zip(_PARTS, map(range, starts, [*starts[1:], len(sheet.marks)]), strict=True))
        named = {"x": x.ticks, "y": y.ticks}
        sheet.frames.append(Frame(self.box, (self.x.low, self.x.high), ends, x.log, parts, named))

    @property
    def _label_room(self) -> float:
        return self.box.width + 2 * min(0.14, self.box.left - self._cell.left - 0.02)

    def _room_for(self, ticks: dict[float, str], places: np.ndarray) -> list[bool]:
        widths = np.array([text_width(text, SMALL) for text in ticks.values()])
        cell = self._cell
        inside = (places - widths / 2 >= cell.left) & (places + widths / 2 <= cell.right)
        return list(inside & np.array(spaced(places, widths + 0.04), dtype=bool))

    def _x_axis(self, ticks: dict[float, str], turned_room: float, rules: bool) -> None:
        sheet, box, places = self.sheet, self.box, self.x(list(ticks))
        if rules:
            sheet.lines(places, box.top, places, box.bottom, FAINT, 0.5)
        sheet.lines(box.left, box.bottom, box.right, box.bottom, MUTED)
        shown = (
            spaced(places, [0.095] * len(ticks)) if turned_room else self._room_for(ticks, places)
        )
        sheet.lines(places[shown], box.bottom, places[shown], box.bottom + 0.03, MUTED)
        for place, text, is_shown in zip(places, ticks.values(), shown, strict=True):
            if is_shown and turned_room:
                y = box.bottom + 0.06
                sheet.text(place, y, text, turned_room, SMALL, align="right", turn=90)
            elif is_shown:
                sheet.text(place, box.bottom + 0.115, text, size=SMALL, align="center")

    def _y_axis(self, ticks: dict[float, str], room: float, axis: Axis) -> None:
        sheet, box, places = self.sheet, self.box, self.y(list(ticks))
        if not axis.names and (ticks or axis.label):
            sheet.lines(box.left, box.top, box.left, box.bottom, MUTED)
            sheet.lines(box.left - 0.03, places, box.left, places, MUTED)
        lines = 2 if len(places) < 2 or abs(places[1] - places[0]) >= 2 * LINE else 1
        shown = spaced(places, [0.095] * len(ticks))
        for place, text, is_shown in zip(places, ticks.values(), shown, strict=True):
            if is_shown:
                sheet.text(box.left - 0.06, place, text, room, SMALL, align="right", lines=lines)

    def line(self, x: Any, y: Any, color: str = INK, width: float = 1.3, **look: Any) -> None:
        """Draw a line through the points."""
        self.sheet.curve(self.x(x), self.y(y), color, width, **look)

    def steps(self, x: Any, y: Any, color: str, width: float = 1.3) -> None:
        """Draw a step function, in which each value holds until the next x."""
        corners = np.column_stack([self.x(x).repeat(2)[1:], self.y(y).repeat(2)[:-1]])
        moves = np.diff(corners.round(2), axis=0, prepend=np.inf).any(axis=1)
        self.sheet.curve(corners[moves, 0], corners[moves, 1], color, width)

    def band(self, x: Any, low: Any, high: Any, color: str, alpha: float = 0.15) -> None:
        """Shade the area between two curves."""
        x, low, high = np.broadcast_arrays(self.x(x), self.y(low), self.y(high))
        self.sheet.curve(np.append(x, x[::-1]), np.append(low, high[::-1]), color, alpha=alpha)

    def dots(self, x: Any, y: Any, color: Color = INK, points: float = 3, alpha: float = 1) -> None:
        """Draw filled dots, so many `points` across."""
        self.sheet.dots(self.x(x), self.y(y), color, points, alpha)

    def rings(self, x: Any, y: Any, color: str, points: float, width: float = 0.9) -> None:
        """Draw open circles, so many `points` across."""
        self.sheet.circles(self.x(x), self.y(y), color, points, width)

    def lines(self, x0: Any, y0: Any, x1: Any, y1: Any, color: Color, width: float = 0.9) -> None:
        """Draw a segment from each (x0, y0) to its (x1, y1)."""
        self.sheet.lines(self.x(x0), self.y(y0), self.x(x1), self.y(y1), color, width)

    def boxes(self, x0: Any, y0: Any, x1: Any, y1: Any, color: Color, alpha: float = 1) -> None:
        """Fill rectangles, given two opposite corners of each."""
        self.sheet.boxes(self.x(x0), self.y(y0), self.x(x1), self.y(y1), color, alpha=alpha)

    def columns(self, heights: Any, color: Color, base: Any = 0) -> None:
        """Draw vertical bars at 0, 1 and so on."""
        at = np.arange(len(heights))
        self.boxes(at - 0.4, base, at + 0.4, np.add(base, np.asarray(heights)), color)

    def bars(self, lengths: Any, color: Color) -> None:
        """Draw horizontal bars at 0, 1 and so on."""
        at = np.arange(len(lengths))
        self.boxes(0, at - 0.35, lengths, at + 0.35, color)

    def level(self, y: Any, color: str = MUTED, width: float = 0.7, dashed: bool = True) -> None:
        """Draw a horizontal line across the panel."""
        box, at = self.box, self.y(y)
        self.sheet.lines(box.left, at, box.right, at, color, width, dashed=dashed)

    def upright(self, x: Any, color: str = MUTED, width: float = 0.7, dashed: bool = True) -> None:
        """Draw a vertical line across the panel."""
        box, at = self.box, self.x(x)
        self.sheet.lines(at, box.top, at, box.bottom, color, width, dashed=dashed)

    def diagonal(self) -> None:
        """Draw the line y = x, dashed."""
        ends = max(self.x.low, self.y.low), min(self.x.high, self.y.high)
        if ends[0] < ends[1]:
            self.line(ends, ends, MUTED, 0.7, dashed=True)


def grid(
    layout: Layout,
    count: int,
    width: float,
    height: float | None = None,
    legend: Iterable[Key] = (),
    *,
    least: float = 1.95,
    across: int = 0,
) -> tuple[Sheet, list[Box]]:
    """A sheet with a legend, and its cells about `width` inches wide: square, without `height`."""
    across = across or layout.across(count, least)
    total = layout.wide(across * width) if height else min(layout.width, across * width)
    sheet, width = Sheet(max(total, min(layout.width, 3.6))), total / across
    top, height = sheet.legend(0.1, 0.03, legend), height or width
    sheet.height = top + height * -(-count // across)
    corners = [(width * (n % across), top + height * (n // across)) for n in range(count)]
    return sheet, [Box(x, x + width, y, y + height) for x, y in corners]


def chart(
    layout: Layout, width: float, height: float, x: Axis, y: Axis, legend: Iterable[Key] = ()
) -> Panel:
    """A figure of one panel."""
    sheet, (cell,) = grid(layout, 1, width, height, legend)
    return Panel(sheet, cell, x, y)


def unit_panel(
    sheet: Sheet, cell: Box, labels: Sequence[str], title: str, top: float = 1, chip: str = ""
) -> Panel:
    """A square from 0 to `top` on both axes, with its diagonal."""
    x, y = (Axis((0, top), label, margin=0.02) for label in labels)
    panel = Panel(sheet, cell, x, y, title, square=True, chip=chip)
    panel.diagonal()
    return panel


def histogram(
    sheet: Sheet, cell: Box, values: Any, x: Axis, counted: str, bins: int = 20, title: str = ""
) -> Panel:
    """A histogram over the span of the x axis. `counted` labels the y axis."""
    values, span = np.asarray(values, dtype=float), (np.nanmin(x.values), np.nanmax(x.values))
    counts, edges = np.histogram(values[np.isfinite(values)], bins, span)
    y = Axis((0, max(counts.max(), 1)), counted, whole=True, floor=True)
    panel, gap = Panel(sheet, cell, x, y, title), 0.04 * (edges[1] - edges[0])
    panel.boxes(edges[:-1] + gap, 0, edges[1:] - gap, counts, GREY)
    return panel


def side_label(sheet: Sheet, top: float, bottom: float, label: str) -> None:
    """Write one vertical label for panels that are stacked."""
    sheet.text(0.1, (top + bottom) / 2, label, bottom - top, FONT_SIZE, align="center", turn=90)


def name_points(panel: Panel, x: Any, y: Any, names: Sequence[str], most: int = 10) -> None:
    """Label up to `most` points, wherever a name covers no earlier name and no given point."""
    x, y, box, placed = panel.x(x), panel.y(y), panel.box, 0
    taken = [(at - 0.02, at + 0.02, level, 0.07) for at, level in zip(x, y, strict=True)]
    for at, level, name in zip(x, y, names, strict=True):
        width = widest([name], 6.5, 1.4)
        for start in (at + 0.05, at - 0.05 - width):
            end = start + width
            clear = all(b < start or a > end or abs(c - level) > half for a, b, c, half in taken)
            if clear and placed < most and box.left < start and end < box.right + 0.14:
                panel.sheet.boxes(start, level - 0.045, end, level + 0.045, WHITE, alpha=0.7)
                panel.sheet.text(start, level, name, width, 6.5)
                taken.append((start - 0.03, end + 0.03, level, 0.11))
                placed += 1
                break
