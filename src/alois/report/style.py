"""The look that every figure shares."""

import numpy as np
from numpy.typing import ArrayLike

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
# Paul Tol's muted colours, so that a cluster that was found is not taken for a known group.
CLUSTERS = ["#332288", "#DDCC77", "#882255", "#88CCEE", "#117733", "#CC6677", "#999933", "#AA4499"]
UP, DOWN = "#C43C3C", "#3A6FB0"  # as in the heat maps, and no group's colours
INK, MUTED, GREY, FAINT, WHITE = "#1F2933", "#66727F", "#A9B2BB", "#D9DEE3", "#FFFFFF"
TITLE, FONT_SIZE, SMALL, TINY = 8.5, 8, 7, 6  # points

# Evenly spaced colours of ColorBrewer's RdBu, Blues and Purples, and of viridis.
DIVERGING = "053061 2166AC 4393C3 92C5DE D1E5F0 F7F7F7 FDDBC7 F4A582 D6604D B2182B 67001F"
BLUES = "F7FBFF DEEBF7 C6DBEF 9ECAE1 6BAED6 4292C6 2171B5 08519C 08306B"
PURPLES = "FCFBFD EFEDF5 DADAEB BCBDDC 9E9AC8 807DBA 6A51A3 54278F 3F007D"
# From green to dark: the yellow end of viridis would be lost on white.
GREEN_TO_DARK = "7AD151 44BF70 22A884 21918C 2A788E 355F8D 414487 482475 440154"
_UNKNOWN = (205, 205, 205)


def shades(ramp: str, values: ArrayLike | None = None) -> np.ndarray:
    """The RGB bytes of values from 0 to 1, and grey for NaN. By default, the whole ramp."""
    scaled = np.linspace(0, 1, 48) if values is None else np.asarray(values, dtype=float)
    anchors = as_rgb(ramp.split())
    places = np.linspace(0, 1, len(anchors))
    colors = np.stack([np.interp(scaled, places, channel) for channel in anchors.T], axis=-1)
    return np.where(np.isnan(colors), _UNKNOWN, colors.round()).astype(np.uint8)


def signed_shades(values: ArrayLike) -> np.ndarray:
    """The RGB bytes of values from -1, which is blue, to 1, which is red."""
    return shades(DIVERGING, (np.asarray(values, dtype=float) + 1) / 2)


def as_rgb(colors: list[str]) -> np.ndarray:
    """Hexadecimal colours as rows of RGB bytes."""
    return np.frombuffer(bytes.fromhex("".join(colors).replace("#", "")), np.uint8).reshape(-1, 3)


def as_hex(colors: np.ndarray) -> list[str]:
    """Rows of RGB bytes as hexadecimal colours."""
    return ["#" + color.tobytes().hex().upper() for color in colors.astype(np.uint8)]


def ink_on(color: np.ndarray) -> str:
    """The colour of text that can be read on this background."""
    return WHITE if color @ (0.3, 0.59, 0.11) < 128 else INK


def shorten(text: object, n: int = 40) -> str:
    """One line of at most `n` characters. The end is kept too, since it often tells names apart."""
    line = " ".join(str(text).split())
    tail = n // 4
    return line if len(line) <= n else f"{line[: n - tail - 1]}…{line[len(line) - tail :]}"
