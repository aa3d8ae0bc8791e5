"""One line of text in a figure: its width, how to cut it to fit, and a quick way to draw it."""

import math
import unicodedata
from collections.abc import Iterable
from functools import cache
from typing import Any

from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from alois.report.style import FONT_SIZE, shorten

BOLD_WIDTH = 1.13  # over that of plain letters
_SHARE_BEFORE_ANCHOR = {"left": 0.0, "center": 0.5, "right": 1.0}
_HALF_HEIGHT = 0.37  # of capitals, in ems


class Label(Text):
    """Text that is placed from its letters' known widths, as typesetting it took half the time.

    It is anchored at its baseline or at the middle of its capitals, and turns about its anchor.
    """

    def draw(self, renderer: Any) -> None:
        if not (self.get_visible() and self.get_text()):
            return
        size, turn = self.get_fontproperties().get_size(), math.radians(self.get_rotation())
        width = 72 * text_width(self.get_text(), size)
        width *= BOLD_WIDTH if self.get_fontweight() == "bold" else 1
        back = renderer.points_to_pixels(
            width * _SHARE_BEFORE_ANCHOR[self.get_horizontalalignment()]
        )
        centred = self.get_verticalalignment() != "baseline"
        down = renderer.points_to_pixels(_HALF_HEIGHT * size * centred)
        x, y = self.get_transform().transform(self.get_position())
        x += down * math.sin(turn) - back * math.cos(turn)
        y -= down * math.cos(turn) + back * math.sin(turn)
        if renderer.flipy():
            y = renderer.get_canvas_width_height()[1] - y
        pen = renderer.new_gc()
        pen.set_foreground(self.get_color())
        font = self.get_fontproperties()
        renderer.draw_text(pen, x, y, self.get_text(), font, self.get_rotation(), mtext=self)
        pen.restore()


def text_width(text: str, size: float = FONT_SIZE) -> float:
    """In inches."""
    return sum(map(_advance, text)) * size / 72


def widest(texts: Iterable[object], size: float = FONT_SIZE, limit: float = 99) -> float:
    return min(limit, max((text_width(str(text), size) for text in texts), default=0)) + 0.001


def fit(text: object, room: float, size: float = FONT_SIZE) -> str:
    line = shorten(text, 200)
    length = len(line)
    while length > 2 and text_width(shorten(line, length), size) > room:
        length -= 1
    return shorten(line, length)


@cache
def _advance(character: str) -> float:
    """A character's width in ems."""
    if unicodedata.east_asian_width(character) in "WF":
        return 1.0
    font = FontProperties(family="DejaVu Sans", size=1)
    with_it, without = (
        text_to_path.get_text_width_height_descent(text, font, False)[0]
        for text in (f"|{character}|", "||")
    )
    return with_it - without
