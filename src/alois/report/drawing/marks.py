"""What a figure is made of. Places are in inches from its top left corner, and sizes in points."""

import struct
import zlib
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

Align: TypeAlias = Literal["left", "center", "right"]


class Box(NamedTuple):
    """A rectangle, by the places of its sides."""

    left: float
    right: float
    top: float
    bottom: float

    @property
    def width(self) -> float:
        """The width in inches."""
        return self.right - self.left

    @property
    def height(self) -> float:
        """The height in inches."""
        return self.bottom - self.top


class Shape(NamedTuple):
    """Runs of straight lines, each an array of points. With no `width`, they are filled."""

    parts: Sequence[np.ndarray] | np.ndarray
    color: str
    width: float
    alpha: float = 1
    dashed: bool = False
    rounded: bool = False
    clip: Box | None = None
    inside: str = ""  # a colour that fills what the lines enclose


class Text(NamedTuple):
    """One line, anchored on its baseline. It turns anticlockwise, in degrees."""

    x: float
    y: float
    text: str
    size: float
    color: str
    bold: bool
    align: Align
    turn: float


class Image(NamedTuple):
    """A PNG that fills a box."""

    box: Box
    png: bytes
    smooth: bool


class Frame(NamedTuple):
    """A panel's place, and the values at its left, right, bottom and top."""

    box: Box
    x: tuple[float, float]
    y: tuple[float, float]
    log_x: bool
    parts: Mapping[str, range]  # the sheet's marks that are its title, its axes and their labels
    named_ticks: Mapping[str, Mapping[float, str] | None]  # by axis, unless they are round numbers


Mark: TypeAlias = Shape | Text | Image
DASHES = (4, 2.5)  # on and off, in widths of the line


def as_png(pixels: np.ndarray) -> bytes:
    """A PNG of rows by columns by RGB. Writing it takes less time than importing Pillow."""
    height, width, _ = pixels.shape
    # Each row is stored less the one above it, which is PNG's filter 2.
    rows = np.diff(pixels.reshape(height, -1), axis=0, prepend=np.uint8(0))
    chunks = (
        b"IHDR" + struct.pack(">2I5B", width, height, 8, 2, 0, 0, 0),
        b"IDAT" + zlib.compress(np.insert(rows, 0, 2, axis=1).tobytes(), 4),
        b"IEND",
    )
    framed = (struct.pack(f">I{len(c)}sI", len(c) - 4, c, zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)
