"""Text in a figure: its width, and how it is cut or wrapped to fit."""

import json
import re
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.resources import files

from alois.report.style import FONT_SIZE, TITLE, shorten

FONT = "DejaVu Sans"  # it comes with Matplotlib, and is wider than Arial and Helvetica
_NOT_IN_XML = re.compile("[\x00-\x08\x0e-\x1b\ud800-\udfff\ufffe\uffff]")
_WORD = re.compile(r"[^ _-]*[ _-]|[^ _-]+")


@lru_cache(4096)
def text_width(text: str, size: float = FONT_SIZE, bold: bool = False) -> float:
    """The text's width in inches. A character that the font table lacks counts as one em."""
    advances = _advances()["bold" if bold else "regular"]
    return sum(advances.get(character, 1000) for character in text) * size / 72_000


def widest(
    texts: Iterable[object], size: float = FONT_SIZE, limit: float = 99, bold: bool = False
) -> float:
    """The width of the widest text in inches, up to `limit`."""
    widths = (text_width(_one_line(text), size, bold) for text in texts)
    return min(limit, max(widths, default=0) + 0.001)


def fit(text: object, room: float, size: float = FONT_SIZE, bold: bool = False) -> str:
    """The text on one line, shortened to `room` inches if it is wider."""
    line = _one_line(text)
    width = text_width(line, size, bold)
    if width <= room:
        return line
    length = min(len(line), int(1.3 * len(line) * room / width) + 2)
    while length > 2 and text_width(shorten(line, length), size, bold) > room:
        length -= 1
    return shorten(line, max(length, 2))


def titled(name: object, tail: str, room: float) -> str:
    """A title in which only the name may be cut."""
    return fit(name, room - text_width(tail, TITLE, True), TITLE, True) + tail


def wrap(
    text: object, room: float, size: float = FONT_SIZE, lines: int = 2, bold: bool = False
) -> list[str]:
    """Lines of `room` inches, broken after spaces, hyphens and underscores. The last may be cut."""
    rest, done = _one_line(text), list[str]()
    while len(done) < lines - 1 and text_width(rest, size, bold) > room:
        head = ""
        for word in _WORD.findall(rest):
            if text_width((head + word).rstrip(), size, bold) > room:
                break
            head += word
        if not head:
            break
        done.append(head.rstrip())
        rest = rest[len(head) :]
    return [*done, fit(rest, room, size, bold)]


def _one_line(text: object) -> str:
    return _NOT_IN_XML.sub("\ufffd", shorten(text, 200))


@cache
def _advances() -> dict[str, dict[str, int]]:
    """In thousandths of an em, as tools/font_widths.py wrote them."""
    table = json.loads((files("alois.report") / "assets" / "font_widths.json").read_bytes())
    characters = table.pop("characters")
    return {weight: dict(zip(characters, row, strict=True)) for weight, row in table.items()}
