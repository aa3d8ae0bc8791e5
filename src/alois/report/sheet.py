"""A figure laid out in inches, from its top left corner.

A report has hundreds of small figures. Matplotlib's ticks and layout engines would take most of
the time, and cannot promise that a long name fits. Here each label is cut to the room it has.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.font_manager import FontProperties
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from alois.report.labels import BOLD_WIDTH, Label, fit, text_width, widest
from alois.report.style import FAINT, FONT_SIZE, INK, MUTED, new_figure
from alois.report.wording import number_text

WIDTH = 9.0  # of the page's column
SMALL = 7
Scale = Callable[[Any], Any]  # from values to inches


class Sheet:
    def __init__(self, width: float, height: float) -> None:
        self.figure = new_figure(width, height, arranged=False)
        self.axes = self.figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
        self.axes.set_axis_off()

    def text(
        self,
        x: float,
        y: float,
        text: object,
        room: float = 99,
        size: float = FONT_SIZE,
        **look: Any,
    ) -> None:
        """Text, cut to `room` inches. It is centred on `y` and starts at `x`, unless told."""
        look = {"verticalalignment": "center_baseline", "rotation_mode": "anchor"} | look
        font = FontProperties(size=size, weight=look.pop("weight", "normal"))
        shown = fit(text, room / BOLD_WIDTH if font.get_weight() == "bold" else room, size)
        self.axes.add_artist(Label(x, y, shown, fontproperties=font, **look))

    def title(self, x: float, text: object, room: float, y: float = 0.12) -> None:
        self.text(x, y, text, room, 8.5, weight="bold")

    def path(self, path: Path, color: str, width: float = 0.6, **look: Any) -> None:
        path.should_simplify = False
        look = {"fill": False, "clip_on": False, "snap": False} | look
        self.axes.add_artist(PathPatch(path, color=color, linewidth=width, **look))

    def lines(
        self, x0: Any, y0: Any, x1: Any, y1: Any, color: str, width: float = 0.6, **look: Any
    ) -> None:
        ends = np.stack(np.broadcast_arrays(x0, y0, x1, y1), axis=-1).reshape(-1, 2)
        if len(ends):
            codes = np.tile([Path.MOVETO, Path.LINETO], len(ends) // 2)
            self.path(Path(ends, codes), color, width, **look)

    def cloud(self, x: ArrayLike, y: ArrayLike, color: str, points: float = 3, **look: Any) -> None:
        """Dots of one size and colour, as a single path of very short round strokes."""
        self.lines(x, y, np.asarray(x) + 0.001, y, color, points, capstyle="round", **look)

    def dots(self, x: ArrayLike, y: ArrayLike, points: ArrayLike, color: Any) -> None:
        """`points` are diameters."""
        self.axes.scatter(
            x, y, np.square(points), color, edgecolors="white", linewidths=0.5, zorder=2
        )

    def boxes(self, x0: Any, y0: Any, x1: Any, y1: Any, color: str, **look: Any) -> None:
        corners = np.stack(np.broadcast_arrays(x0, y0, x1, y0, x1, y1, x0, y1), axis=-1)
        if corners.size:
            outline = Path.make_compound_path_from_polys(corners.reshape(-1, 4, 2))
            self.path(outline, color, 0, fill=True, **look)

    def cells(self, x: float, y: float, width: float, height: float, colors: np.ndarray) -> None:
        """A heat map, from an array of rows by columns by RGBA."""
        # Enlarged, so that viewers that smooth images still show sharp cells.
        rows, columns = (max(1, min(12, 600 // n)) for n in colors.shape[:2])
        pixels = (colors * 255).astype(np.uint8).repeat(rows, axis=0).repeat(columns, axis=1)
        extent = (x, x + width, y + height, y)
        self.axes.imshow(pixels, extent=extent, aspect="auto", interpolation="none")

    def x_axis(
        self, left: float, right: float, top: float, bottom: float, values: Any, label: str
    ) -> Scale:
        """An axis under a panel, with grid lines. Its numbers and label take 0.4 inches."""
        scale, ticks = _scale(left, right, values)
        self.lines(scale(ticks), top, scale(ticks), bottom, FAINT, 0.5)
        self.lines(left, bottom, right, bottom, MUTED)
        for tick in ticks:
            self.text(scale(tick), bottom + 0.11, _tick_text(tick, ticks), size=SMALL, ha="center")
        self.text((left + right) / 2, bottom + 0.29, label, right - left + 0.3, ha="center")
        return scale

    def y_axis(self, left: float, top: float, bottom: float, values: Any, label: str) -> Scale:
        """An axis beside a panel. Its numbers and label take 0.65 inches."""
        scale, ticks = _scale(bottom, top, values)
        self.lines(left, top, left, bottom, MUTED)
        self.lines(left - 0.03, scale(ticks), left, scale(ticks), MUTED)
        for tick in ticks:
            self.text(left - 0.05, scale(tick), _tick_text(tick, ticks), size=SMALL, ha="right")
        x = left - 0.17 - widest([_tick_text(tick, ticks) for tick in ticks], SMALL)
        self.text(max(x, 0.08), (top + bottom) / 2, label, bottom - top, ha="center", rotation=90)
        return scale

    def color_key(
        self, x: float, y: float, colors: np.ndarray, label: str, ends: Sequence[str]
    ) -> None:
        """A bar 1.2 inches long with its label above and its ends' values below."""
        self.text(x, y, label, size=SMALL)
        self.cells(x, y + 0.09, 1.2, 0.09, colors[None])
        self.text(x, y + 0.27, ends[0], size=SMALL)
        self.text(x + 1.2, y + 0.27, ends[1], size=SMALL, ha="right")

    def legend(
        self, x: float, y: float, entries: Iterable[tuple[str, str]], room: float = 1.6
    ) -> None:
        """Labels with their colours, in a row."""
        for label, color in entries:
            self.cloud(x + 0.04, y, color, 6)
            self.text(x + 0.13, y, label, room, SMALL)
            x += 0.3 + min(room, text_width(label, SMALL))


def shades(name: str, values: ArrayLike | None = None) -> np.ndarray:
    """Colours of values from 0 to 1, light grey for NaN; by default, the whole map."""
    scaled = np.linspace(0, 1, 48) if values is None else np.asarray(values, dtype=float)
    return np.where(np.isnan(scaled)[..., None], (0.9, 0.9, 0.9, 1), colormaps[name](scaled))


def ink_on(color: np.ndarray) -> str:
    return "white" if color[:3] @ (0.3, 0.59, 0.11) < 0.5 else INK


def _scale(start: float, end: float, values: ArrayLike) -> tuple[Scale, np.ndarray]:
    low, high = float(np.min(values)), float(np.max(values))
    margin = 0.04 * (high - low) or 0.5
    low, high = low - margin, high + margin
    # Long numbers need more room each.
    pitch = 0.3 if 0.1 < max(abs(low), abs(high)) < 1000 else 0.7
    locator = MaxNLocator(int(np.clip(abs(end - start) / pitch, 2, 7)), steps=[1, 2, 5, 10])
    ticks = np.asarray(locator.tick_values(low, high))

    def scale(value: Any) -> Any:
        return start + (np.asarray(value, dtype=float) - low) / (high - low) * (end - start)

    return scale, ticks[(ticks >= low) & (ticks <= high)]


def _tick_text(tick: float, ticks: np.ndarray) -> str:
    return number_text(0.0 if abs(tick) < 1e-9 * np.abs(ticks).max() else tick, 6)
