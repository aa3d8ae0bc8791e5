"""An axis: the values that it spans, where they fall on a sheet, and its ticks."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from alois.report.drawing.labels import text_width
from alois.report.style import SMALL

LINE = 0.115  # inches that a line of small text needs


@dataclass(frozen=True)
class Scale:
    """From values to inches: `low` falls at `start`, and `high` at `end`."""

    start: float
    end: float
    low: float
    high: float
    log: bool = False

    def __call__(self, values: Any) -> Any:
        """The places of these values, in inches."""
        low, high, values = self.low, self.high, np.asarray(values, dtype=float)
        if self.log:
            low, high, values = math.log(low), math.log(high), np.log(values)
        return self.start + (values - low) * ((self.end - self.start) / (high - low))


@dataclass(frozen=True)
class Axis:
    """An axis that spans `values`, plus a `margin` as a share of that span.

    Without `ticks`, round numbers are chosen.
    """

    values: Any
    label: str = ""
    ticks: Mapping[float, str] | None = None
    margin: float = 0.04
    whole: bool = False
    log: bool = False
    names: bool = False  # the ticks are names, which run downwards and may be turned to fit
    floor: bool = False  # no margin under the lowest value, on which bars stand

    @classmethod
    def named(cls, names: Iterable[object], label: str = "", count: int = 0) -> "Axis":
        """An axis with names at 0, 1 and so on, and room for at least `count`."""
        ticks = {float(place): str(name) for place, name in enumerate(names)}
        return cls((-0.6, max(count, len(ticks)) - 0.4), label, ticks, margin=0, names=True)

    def scale(self, start: float, end: float) -> Scale:
        """The scale that puts the axis's span, with its margins, between two places."""
        values = np.asarray(self.values, dtype=float)
        values = values[np.isfinite(values)]
        low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 1.0)
        if self.log:
            stretch = (high / low) ** self.margin if high > low else 2
            return Scale(start, end, low / stretch, high * stretch, log=True)
        flat = high - low <= 1e-12 * abs(high)
        margin = max(0.5, 0.01 * abs(high)) if flat else self.margin * (high - low)
        return Scale(start, end, low - margin * (not self.floor), high + margin)

    def marked(self, scale: Scale, vertical: bool) -> dict[float, str]:
        """The ticks that lie on the scale. Those that are chosen here have room for their text."""
        if self.ticks is not None:
            return _within(self.ticks, scale)
        length, ticks = abs(scale.end - scale.start), dict[float, str]()
        choices = _ratios(scale) if self.log else _round_numbers(scale, self.whole)
        for finer in choices:
            if len(ticks) > 1 and len(finer) > max(3, min(8 + 6 * self.log, length / 0.3)):
                break
            widths = [2 * LINE if vertical else text_width(t, SMALL) + 0.1 for t in finer.values()]
            gaps = np.abs(np.diff(scale(list(finer))))
            if len(ticks) > 1 and (gaps < np.add(widths[1:], widths[:-1]) / 2).any():
                break
            ticks = finer
        return ticks


def spaced(places: Iterable[float], sizes: Iterable[float]) -> list[bool]:
    """Which of these labels, in their order along a line, can stand without touching."""
    kept, last = [], (math.inf, 0.0)
    for place, size in zip(places, sizes, strict=True):
        kept.append(abs(place - last[0]) >= (size + last[1]) / 2 - 1e-6)
        last = (place, size) if kept[-1] else last
    return kept


def _within(ticks: Mapping[float, str], scale: Scale) -> dict[float, str]:
    slack = 1e-9 * (scale.high - scale.low)
    return {at: text for at, text in ticks.items() if scale.low - slack <= at <= scale.high + slack}


def _round_numbers(scale: Scale, whole: bool) -> Iterable[dict[float, str]]:
    """Ticks at steps of 1, 2 or 5 times a power of ten, from the coarsest."""
    top = math.floor(math.log10(scale.high - scale.low))
    for power in range(top, top - 2, -1):
        for digit in (10, 5, 2):
            step = digit * 10.0**power
            if whole and step < 1:
                return
            first, last = math.ceil(scale.low / step - 1e-9), math.floor(scale.high / step + 1e-9)
            decimals = max(0, -power - (digit == 10))
            form = "z.6g" if decimals > 7 or power > 7 else f"z,.{decimals}f"
            yield {n * step: f"{n * step:{form}}" for n in range(first, last + 1)}


def _ratios(scale: Scale) -> Iterable[dict[float, str]]:
    powers = range(math.floor(math.log10(scale.low)), math.ceil(math.log10(scale.high)) + 1)
    steps: Sequence[Sequence[float]] = ((1,), (1, 3), (1, 2, 5), (1, 1.5, 2, 3, 5, 7))
    for digits in steps:
        values = (digit * 10.0**power for power in powers for digit in digits)
        yield (ticks := _within({value: f"{value:,.10g}" for value in values}, scale))
    if len(ticks) < 3:
        yield from _round_numbers(scale, whole=False)
