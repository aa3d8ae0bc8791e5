"""The look that every figure shares."""

import io
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

# Okabe and Ito's colours, then two of Paul Tol's: all are told apart under colour blindness.
PALETTE = [
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#E69F00",
    "#CC79A7",
    "#56B4E9",
    "#332288",
    "#882255",
    "#6B6B6B",
]
DIVERGING = "RdBu_r"
SEQUENTIAL = "viridis"
UP, DOWN = PALETTE[1], PALETTE[0]
INK, MUTED, GREY, FAINT = "#1F2933", "#66727F", "#A9B2BB", "#D9DEE3"
FONT_SIZE = 8

_STYLE: dict[Any, Any] = {
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.labelsize": 9,
    "axes.linewidth": 0.6,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 9,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "font.size": FONT_SIZE,
    "grid.color": FAINT,
    "grid.linewidth": 0.5,
    "image.cmap": SEQUENTIAL,
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "savefig.dpi": 200,
    "svg.fonttype": "none",  # text stays text: small, quick and editable
    "svg.hashsalt": "alois",  # the same result gives the same bytes
    "text.color": INK,
    "text.parse_math": False,
    **{f"{axis}tick.color": MUTED for axis in "xy"},
    **{f"{axis}tick.labelcolor": INK for axis in "xy"},
    **{f"{axis}tick.major.width": 0.6 for axis in "xy"},
    **{f"{axis}tick.major.size": 2.5 for axis in "xy"},
}
_ONE_AT_A_TIME = threading.RLock()  # the settings are global, and must be put back in order
_PATH_DATA = re.compile(r'<path d="[^"]*"')
_EXTRA_DIGITS = re.compile(r"(?<=\.\d\d)\d+|\n")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class _ShownFigure(Figure):
    """Shows in a notebook although pyplot was never imported."""

    def _repr_svg_(self) -> str:
        with report_style():
            return as_svg(self)


@contextmanager
def report_style() -> Iterator[None]:
    """Matplotlib's defaults with ours on top, whatever the user's own settings are."""
    defaults = {k: v for k, v in matplotlib.rcParamsDefault.items() if not k.startswith("backend")}
    with _ONE_AT_A_TIME, matplotlib.rc_context(defaults | _STYLE), warnings.catch_warnings():
        # The viewer's fonts draw SVG text, so a glyph that Matplotlib's font lacks is no loss.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def new_figure(width: float, height: float, *, arranged: bool = True) -> Figure:
    """A figure of this size in inches. The page's column is about 9 inches wide.

    With `arranged=False` the caller places the axes, which draws several times faster.
    """
    return _ShownFigure((width, height), layout="constrained" if arranged else None)


def as_svg(figure: Figure) -> str:
    buffer = io.StringIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    # A hundredth of a point is finer than any printer, and the file is a third smaller.
    svg = _PATH_DATA.sub(lambda path: _EXTRA_DIGITS.sub("", path[0]), buffer.getvalue())
    # Without this, a browser rounds each letter's width and long labels outgrow their room.
    svg = svg.replace("<svg ", '<svg text-rendering="geometricPrecision" ', 1)
    return _NOT_IN_XML.sub("\ufffd", svg)


def shorten(text: object, n: int = 40) -> str:
    """One line of at most `n` characters. The end is kept too, since it often tells names apart."""
    line = " ".join(str(text).split())
    tail = n // 4
    return line if len(line) <= n else f"{line[: n - tail - 1]}…{line[len(line) - tail :]}"
