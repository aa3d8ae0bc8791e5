"""A sheet as a Matplotlib figure, and so as PDF or PNG. A usual run never imports this."""

import io
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.ft2font import FT2Font
from matplotlib.image import imread
from matplotlib.patches import PathPatch
from matplotlib.path import Path as Outline
from matplotlib.transforms import Bbox, TransformedBbox

from alois.core.errors import InputError, a_few
from alois.report.drawing.labels import FONT
from alois.report.drawing.marks import DASHES, Box, Frame, Image, Mark, Shape, Text
from alois.report.drawing.panel_axes import PanelAxes
from alois.report.drawing.sheet import Sheet

_SETTINGS: dict[Any, Any] = {
    "pdf.fonttype": 42,  # TrueType: journals refuse the default, Type 3
    "ps.fonttype": 42,
    "savefig.dpi": 300,
    "svg.fonttype": "none",
    "svg.hashsalt": "alois",
    "text.hinting": "no_hinting",  # so that letters are as wide as the layout took them to be
    "image.composite_image": False,
}
_ONE_AT_A_TIME = threading.RLock()  # the settings are global, and must be put back in order


class _PaperFigure(Figure):
    """Saves with real fonts, whatever the user's settings, and shows without pyplot."""

    def savefig(self, *arguments: Any, **keywords: Any) -> None:  # type: ignore[override]
        with _fixed_settings():
            super().savefig(*arguments, **keywords)

    def _repr_svg_(self) -> str:
        buffer = io.StringIO()
        self.savefig(buffer, format="svg", metadata={"Date": None})
        return buffer.getvalue()


def as_figure(sheet: Sheet, width: float, scale: float = 1, font: str | None = None) -> Figure:
    """The sheet, scaled and centred in a figure `width` inches wide.

    Each panel has axes in its own units, to draw on or to change. The last axes hold all the marks.
    """
    with _fixed_settings():
        figure = _PaperFigure((width, scale * sheet.height))
        spare = (width / scale - sheet.width) / 2
        whole = Axes(figure, (0, 0, 1, 1), xlim=(-spare, sheet.width + spare), zorder=-1)
        whole.set(ylim=(sheet.height, 0), autoscale_on=False)
        panels = [_add_frame(figure, whole, frame) for frame in sheet.frames]
        figure.add_axes(whole).set_axis_off()
        families = [*filter(None, [font and _family(font)]), FONT]
        lacking, artists = _lacking(sheet, families), list[Artist]()
        for order, mark in enumerate(sheet.marks):
            if isinstance(mark, Text):
                shown = mark._replace(text=mark.text.translate(lacking))
                artists.append(_add_text(whole, shown, scale, families, order))
            elif isinstance(mark, Shape):
                artists.append(_add_shape(whole, mark, scale, order))
            else:
                artists.append(_add_image(whole, mark, order))
        for panel, frame in zip(panels, sheet.frames, strict=True):
            parts = {part: [artists[n] for n in places] for part, places in frame.parts.items()}
            own = {n for one in sheet.frames for places in one.parts.values() for n in places}
            drawn = (n for n, mark in enumerate(sheet.marks) if _lies_in(mark, frame.box))
            parts["data"] = [artists[n] for n in drawn if n not in own]
            panel.adopt(frame, parts, (whole.transData - panel.transData).frozen())
    if lacking:
        warnings.warn(
            f"The font lacks {a_few(map(chr, lacking))}, so '\ufffd' stands in the figure. "
            "Name a font that has them with --font (font= in Python).",
            stacklevel=2,
        )
    return figure


def save(figure: Figure, path: Path, dpi: int) -> None:
    """Save a figure without a date, so that the same result gives the same bytes."""
    figure.savefig(path, dpi=dpi, metadata={"CreationDate": None} if path.suffix == ".pdf" else {})


@contextmanager
def _fixed_settings() -> Iterator[None]:
    defaults = {k: v for k, v in matplotlib.rcParamsDefault.items() if not k.startswith("backend")}
    with _ONE_AT_A_TIME, matplotlib.rc_context(defaults | _SETTINGS):
        yield


def _family(font: str) -> str:
    """The name of an installed font, from that name in any case or from a font's file."""
    fonts = font_manager.fontManager
    if (path := Path(font).expanduser()).is_file():
        try:
            font = font_manager.get_font(path).family_name
        except RuntimeError as error:
            raise InputError(f"--font: '{font}' is not a font's file.") from error
        if all(entry.fname != str(path) for entry in fonts.ttflist):
            fonts.addfont(path)
    names = {name.casefold(): name for name in sorted(fonts.get_font_names())}
    if font.casefold() not in names:
        raise InputError(
            f"--font: '{font}' is not installed. Give a .ttf file, or one of "
            f"{a_few(names.values(), 12)}."
        )
    family = names[font.casefold()]
    # Matplotlib would embed PostScript outlines as TrueType, which not every reader can show.
    profile = _face(family, bold=False).get_sfnt_table("maxp")
    if not profile or profile["version"][0] < 1:
        raise InputError(f"--font: '{family}' has no TrueType outlines. Give a .ttf font.")
    return family


def _face(family: str, bold: bool) -> FT2Font:
    return font_manager.get_font(font_manager.findfont(_properties([family], 10, bold)))


def _lacking(sheet: Sheet, families: Sequence[str]) -> dict[int, str]:
    """A visible stand-in for each character that none of the fonts has."""
    used = {(ord(c), m.bold) for m in sheet.marks if isinstance(m, Text) for c in m.text}
    faces = {bold: [_face(family, bold) for family in families] for bold in (False, True)}
    return {
        code: "\ufffd"
        for code, bold in sorted(used)
        if not any(face.get_char_index(code) for face in faces[bold])
    }


def _properties(families: Sequence[str], size: float, bold: bool) -> FontProperties:
    return FontProperties(family=list(families), size=size, weight="bold" if bold else "normal")


def _add_frame(figure: Figure, whole: Axes, frame: Frame) -> PanelAxes:
    box = frame.box
    corners = whole.transLimits.transform([(box.left, box.bottom), (box.right, box.top)])
    axes = PanelAxes(figure, Bbox(corners).bounds, xscale="log" if frame.log_x else "linear")
    figure.add_axes(axes).set(xlim=frame.x, ylim=frame.y)
    return axes


def _lies_in(mark: Mark, box: Box) -> bool:
    """Whether the mark's first point does, as every point of a panel's data must."""
    if isinstance(mark, Shape):
        x, y = mark.parts[0][0]
    else:
        x, y = (mark.x, mark.y) if isinstance(mark, Text) else (mark.box.left, mark.box.top)
    return bool(
        box.left - 1e-6 <= x <= box.right + 1e-6 and box.top - 1e-6 <= y <= box.bottom + 1e-6
    )


def _add_text(axes: Axes, mark: Text, scale: float, families: Sequence[str], order: int) -> Artist:
    return axes.text(
        mark.x,
        mark.y,
        mark.text,
        fontproperties=_properties(families, scale * mark.size, mark.bold),
        color=mark.color,
        horizontalalignment=mark.align,
        rotation=mark.turn,
        rotation_mode="anchor",
        parse_math=False,
        zorder=order,
    )


def _add_shape(axes: Axes, mark: Shape, scale: float, order: int) -> Artist:
    lengths = np.array([len(part) for part in mark.parts])
    codes = np.full(lengths.sum(), Outline.LINETO)
    codes[lengths.cumsum() - lengths] = Outline.MOVETO
    outline = Outline(np.concatenate(list(mark.parts)), codes)
    outline.should_simplify = False  # that would drop the strokes that stand for dots
    patch = PathPatch(
        outline,
        facecolor=(mark.inside or "none") if mark.width else mark.color,
        edgecolor=mark.color,
        alpha=mark.alpha,
        linewidth=scale * mark.width,
        linestyle=(0, DASHES) if mark.dashed else "solid",
        capstyle="round" if mark.rounded else "butt",
        joinstyle="round",
        snap=False,
        clip_on=mark.clip is not None,
        zorder=order,
    )
    axes.add_artist(patch)
    if box := mark.clip:
        limits = Bbox.from_extents(box.left, box.bottom, box.right, box.top)
        patch.set_clip_box(TransformedBbox(limits, axes.transData))
    return patch


def _add_image(axes: Axes, mark: Image, order: int) -> Artist:
    box = mark.box
    return axes.imshow(
        imread(io.BytesIO(mark.png)),
        extent=(box.left, box.right, box.bottom, box.top),
        aspect="auto",
        interpolation="bilinear" if mark.smooth else "none",
        zorder=order,
    )
