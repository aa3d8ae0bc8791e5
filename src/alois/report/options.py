"""Options of `alois report`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

from alois.core import parsers
from alois.core.errors import InputError
from alois.core.options import REQUIRED, Options, flag, option

_WIDTHS = {"single": 89.0, "double": 183.0}  # millimetres, of a journal's columns
_LIMITS = (80, 300)  # millimetres; labels do not fit in less


def column_width(value: Any) -> float:
    """A figure's width in millimetres, from a number or from `single` or `double`."""
    try:
        return _WIDTHS.get(str(value).lower()) or parsers.number(*_LIMITS)(value)
    except ValueError:
        raise ValueError("single, double, or millimetres from {} to {}".format(*_LIMITS)) from None


def _each(value: Any) -> tuple[str, ...]:
    """Names that are not split at commas, which a column's name may hold."""
    return tuple(dict.fromkeys([value] if isinstance(value, str) else value))


@dataclass
class ReportOptions(Options):
    """Redraw a saved result's report, fitting nothing."""

    folder: Path = option(
        REQUIRED, "A result's folder.", parsers.source, metavar="DIR", positional=True
    )
    _: KW_ONLY
    format: Sequence[str] = option(
        (),
        "Also write the figures for a paper, as pdf, png or svg.",
        parsers.several(parsers.one_of(("pdf", "png", "svg"))),
        metavar="KIND,KIND",
    )
    width: Sequence[float] = option(
        (),
        "Their width: single (89 mm), double (183 mm, the default) or millimetres.",
        parsers.several(column_width),
        metavar="WIDTH,WIDTH",
    )
    figure: Sequence[str] = option(
        (), "Write only these for a paper.", parsers.names, metavar="NAME,NAME"
    )
    dpi: int = option(300, "Dots to the inch of a PNG.", parsers.whole(72, 1200), metavar="N")
    font: str | None = option(
        None, "An installed font, such as Arial, or a .ttf file, for a paper.", metavar="FONT"
    )
    covariate: Sequence[str] = option(
        (),
        "Also draw the modules' scores against this column of the sample table.",
        _each,
        metavar="COL",
        repeat=True,
    )
    module: Sequence[str] = option(
        (), "Draw only these against a --covariate.", parsers.names, metavar="NAME,NAME"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.module and not self.covariate:
            raise InputError(f"{flag('module')} goes with --covariate.")
        # Any option of the figures for a paper asks for them.
        if self.width or self.figure or self.font or self.dpi != ReportOptions.dpi:
            self.format = self.format or ("pdf", "png")
        if self.format:
            self.width = self.width or (_WIDTHS["double"],)
