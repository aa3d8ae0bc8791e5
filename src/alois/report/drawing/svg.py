"""A sheet as SVG. Text stays text, so that it can be searched and edited."""

from base64 import b64encode
from html import escape

import numpy as np

from alois.report.drawing.labels import FONT
from alois.report.drawing.marks import DASHES, Box, Image, Shape, Text
from alois.report.drawing.sheet import Sheet
from alois.report.style import INK

_STEPS = 720  # to the inch. Whole tenths of a point are finer than print, and quick to write.
_ANCHORS = {"left": "", "center": ' text-anchor="middle"', "right": ' text-anchor="end"'}


def as_svg(sheet: Sheet) -> str:
    """The sheet as an SVG document."""
    width, height = f"{72 * sheet.width:.1f}", f"{72 * sheet.height:.1f}"
    lines = [
        '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
        f'width="{width}pt" height="{height}pt" viewBox="0 0 {width} {height}" '
        f'font-family="\'{FONT}\', Helvetica, Arial, sans-serif" fill="{INK}" '
        # Without this, a browser rounds each letter's width and long labels outgrow their room.
        'text-rendering="geometricPrecision" stroke-linejoin="round">',
        f'<rect width="{width}" height="{height}" fill="#FFFFFF"/>',
    ]
    images: dict[tuple[bytes, str], int] = {}
    for number, mark in enumerate(sheet.marks):
        if isinstance(mark, Text):
            lines.append(_text(mark))
        elif isinstance(mark, Shape):
            lines.append(_shape(mark, number))
        else:
            lines.append(_image(mark, number, images))
    return "\n".join([*lines, "</svg>\n"])


def _text(mark: Text) -> str:
    x, y = f"{72 * mark.x:.1f}", f"{72 * mark.y:.1f}"
    look = _ANCHORS[mark.align] + ' font-weight="bold"' * mark.bold
    if mark.color != INK:
        look += f' fill="{mark.color}"'
    if mark.turn:
        look += f' transform="rotate({-mark.turn:.1f} {x} {y})"'
    return f'<text x="{x}" y="{y}" font-size="{mark.size}"{look}>{escape(mark.text, False)}</text>'


def _shape(mark: Shape, number: int) -> str:
    width, before = 10 * mark.width, ""
    if width:
        look = f'fill="{mark.inside or "none"}" stroke="{mark.color}" stroke-width="{width:.3g}"'
        look += ' stroke-linecap="round"' * mark.rounded
        if mark.dashed:
            look += f' stroke-dasharray="{DASHES[0] * width:.3g} {DASHES[1] * width:.3g}"'
    else:
        look = f'fill="{mark.color}"'
    if mark.alpha < 1:
        look += f' {"stroke" if width else "fill"}-opacity="{mark.alpha:.2f}"'
    if mark.clip:
        box = Box(*(round(_STEPS * side) for side in mark.clip))
        place = f'x="{box.left}" y="{box.top}" width="{box.width}" height="{box.height}"'
        before = f'<clipPath id="c{number}"><rect {place}/></clipPath>'
        look += f' clip-path="url(#c{number})"'
    whole = isinstance(mark.parts, np.ndarray)
    runs = [np.asarray(mark.parts)] if whole else [part[None] for part in mark.parts]
    path = "".join(map(_path, runs)).replace(" -", "-")
    return f'{before}<path transform="scale(.1)" {look} d="{path}"/>'


def _path(parts: np.ndarray) -> str:
    """Parts of equal length, each as its first point and the steps from there."""
    count, points, _ = parts.shape
    steps = np.floor(parts * _STEPS + 0.5).astype(int)
    steps[:, 1:] -= steps[:, :-1].copy()
    return ("M%d %dl" + " ".join(["%d %d"] * (points - 1))) * count % tuple(steps.ravel().tolist())


def _image(mark: Image, number: int, known: dict[tuple[bytes, str], int]) -> str:
    """An image that recurs at one size is stored once."""
    box, stored = mark.box, ""
    size = f'width="{72 * box.width:.2f}" height="{72 * box.height:.2f}"'
    first = known.setdefault((mark.png, size), number)
    if first == number:
        sharp = "" if mark.smooth else ' style="image-rendering:pixelated"'
        stored = (
            f'<defs><image id="i{number}" {size} preserveAspectRatio="none"{sharp} '
            f'xlink:href="data:image/png;base64,{b64encode(mark.png).decode()}"/></defs>'
        )
    return f'{stored}<use xlink:href="#i{first}" x="{72 * box.left:.2f}" y="{72 * box.top:.2f}"/>'
