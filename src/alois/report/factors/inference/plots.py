"""Forest plots, volcano plots, and one module against another."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from alois.report.labels import text_width, widest
from alois.report.sheet import SMALL, WIDTH, Scale, Sheet
from alois.report.style import DOWN, FAINT, GREY, INK, MUTED, PALETTE, UP
from alois.report.wording import number_text, p_text
from alois.stats.effects import SLOPE
from alois.stats.significance import ALPHA

MOST_POINTS = 2000
_ROW = 0.19
_NAMED = 10  # features of a volcano
_WIDEST_RATIO = 50  # an interval is drawn up to this, and down to its inverse


def interval_text(effect: float, low: float, high: float, between: str = " ({} to {})") -> str:
    value, *ends = (
        f"{v:.2f}" if 0.1 <= abs(v) < 100 else number_text(v, 2) for v in (effect, low, high)
    )
    return value + between.format(*ends)


def forest(panels: Sequence[tuple[str, pd.DataFrame]], labels: Mapping[str, str]) -> Figure:
    """Each panel has a title, and rows of `models` for one outcome and contrast."""
    heights = [0.95 + _ROW * len(rows) for _, rows in panels]
    left = widest(labels.values(), SMALL, 2.6) + 0.2
    sheet, right = Sheet(left + 5.6, sum(heights)), left + 3.2
    for (title, rows), bottom, height in zip(panels, np.cumsum(heights), heights, strict=True):
        top, measure = bottom - height + 0.36, rows["measure"].iloc[0]
        y, base = top + _ROW * (np.arange(len(rows)) + 0.5), top + _ROW * len(rows)
        sheet.title(0.04, title, left + 5.4, top - 0.24)
        label = f"{measure.capitalize()} per SD of the score (n = {rows['n'].max():,})"
        sizes = rows[["low", "effect", "high"]].to_numpy(float)
        if measure == SLOPE:
            scale = sheet.x_axis(left, right, top, base, [0, *sizes[np.isfinite(sizes)]], label)
        else:
            sizes = np.log(sizes.clip(1 / _WIDEST_RATIO, _WIDEST_RATIO))
            scale = _ratio_axis(sheet, (left, right, top, base), sizes, label)
        sheet.lines(scale(0), top, scale(0), base, MUTED, 0.9)
        for x, heading in ((right + 0.15, "Estimate (95% CI)"), (right + 1.75, "q")):
            sheet.text(x, top - 0.07, heading, size=SMALL, color=MUTED)
        for row, at, (low, middle, high) in zip(rows.itertuples(), y, scale(sizes), strict=True):
            sheet.text(left - 0.1, at, labels[row.module], left - 0.12, SMALL, ha="right")
            text = row.note or interval_text(row.effect, row.low, row.high)
            sheet.text(right + 0.15, at, text, 1.55, SMALL)
            if not row.note:
                color = (UP if row.coefficient > 0 else DOWN) if row.q < ALPHA else MUTED
                sheet.lines(low, at, high, at, color, 1.2)
                sheet.cloud(middle, at, color, 5.5)
                sheet.text(right + 1.75, at, p_text(row.q), size=SMALL)
    return sheet.figure


def _ratio_axis(sheet: Sheet, box: Sequence[float], logs: np.ndarray, label: str) -> Scale:
    left, right, top, bottom = box
    ends = np.append(logs[np.isfinite(logs)], np.log([0.8, 1.25]))
    low, high = ends.min() - 0.05, ends.max() + 0.05

    def scale(value: np.ndarray | float) -> np.ndarray:
        return np.asarray(left + (value - low) / (high - low) * (right - left))

    steps = [1, 1.25, 1.5, 2, 3] if high - low < 1.5 else [1, 2, 5, 10, 50]
    for tick in sorted({*steps, *(1 / step for step in steps)}):
        if low <= np.log(tick) <= high:
            x = float(scale(np.log(tick)))
            sheet.lines(x, top, x, bottom, FAINT, 0.5)
            sheet.text(x, bottom + 0.11, number_text(tick, 2 + (tick > 1)), size=SMALL, ha="center")
    sheet.lines(left, bottom, right, bottom, MUTED)
    sheet.text((left + right) / 2, bottom + 0.29, label, ha="center")
    return scale


def volcanoes(panels: Sequence[tuple[str, str, pd.DataFrame]]) -> Figure:
    """A title, an axis label, and rows of `differences` with a `label`, the smallest p first."""
    across = 1 if len(panels) == 1 else 2
    width, height = 5.6 if across == 1 else WIDTH / 2, 3.5
    sheet = Sheet(width * across, height * -(-len(panels) // across))
    for number, (title, label, rows) in enumerate(panels):
        x0, y0 = width * (number % across), height * (number // across)
        left, right, top, bottom = x0 + 0.6, x0 + width - 0.2, y0 + 0.45, y0 + height - 0.5
        sheet.title(x0 + 0.04, title, width - 0.2, y0 + 0.12)
        evidence, reach = -np.log10(rows["p"].clip(1e-300)), 1.1 * rows["difference"].abs().max()
        x = sheet.x_axis(left, right, top, bottom, [-reach, reach], label)(rows["difference"])
        y = sheet.y_axis(left, top, bottom, [0, max(evidence.max(), 2)], "-log10 p")(evidence)
        sides = [(side, rows["direction"].to_numpy() == side) for side in ("", "down", "up")]
        for (_, chosen), color in zip(sides, (GREY, DOWN, UP), strict=True):
            # Dots that would hide each other are drawn once.
            spots = np.unique((np.column_stack([x, y])[chosen] * 50).round(), axis=0) / 50
            sheet.cloud(spots[:, 0], spots[:, 1], color, 3 if len(rows) > 200 else 5, alpha=0.7)
        counts = [f"{chosen.sum():,} {side}" for side, chosen in sides[1:]]
        sheet.legend(left, top - 0.13, zip(counts, (DOWN, UP), strict=True))
        passed = np.flatnonzero(rows["direction"].to_numpy()[:_NAMED] != "")
        _name_points(sheet, x[passed], y[passed], list(rows["label"].iloc[passed]), left, right)
    return sheet.figure


def _name_points(
    sheet: Sheet, x: np.ndarray, y: np.ndarray, names: list[str], left: float, right: float
) -> None:
    """Each name goes beside its point, if it covers no earlier name and no named point."""
    taken = [(at - 0.02, at + 0.02, level) for at, level in zip(x, y, strict=True)]
    for at, level, name in zip(x, y, names, strict=True):
        width = min(text_width(name, 6.5) + 0.01, 1.4)
        for start in (at + 0.05, at - 0.05 - width):
            clear = all(
                b < start or a > start + width or abs(c - level) > 0.11 for a, b, c in taken
            )
            if clear and left < start < right + 0.15 - width:
                sheet.text(start, level, name, width, 6.5, color=INK)
                taken.append((start, start + width, level))
                break


def score_pairs(
    panels: Sequence[tuple[pd.DataFrame, pd.Series]], labels: Mapping[str, str]
) -> Figure:
    """Two columns of scores, and the groups that colour their rows, under the groups' name."""
    width, height = WIDTH / 2, 3.9
    sheet = Sheet(width * len(panels), height)
    for number, (scores, groups) in enumerate(panels):
        left, right, top, bottom = (
            width * number + 0.65,
            width * (number + 1) - 0.2,
            0.6,
            height - 0.5,
        )
        (first, a), (second, b) = scores.items()
        x = sheet.x_axis(left, right, top, bottom, a, labels[first])(a)
        y = sheet.y_axis(left, top, bottom, b, labels[second])(b)
        shown = np.arange(len(a)) % -(-len(a) // MOST_POINTS) == 0
        levels = list(groups.cat.categories)
        sheet.title(width * number + 0.04, groups.name, width - 0.2)
        unknown = shown & groups.isna().to_numpy()
        sheet.cloud(x[unknown], y[unknown], GREY, 4, alpha=0.7)
        for level, color in zip(levels, PALETTE, strict=False):
            chosen = shown & (groups == level).to_numpy()
            sheet.cloud(x[chosen], y[chosen], color, 4.5, alpha=0.8)
        entries = list(zip(levels, PALETTE, strict=False))
        for row in range(2):
            sheet.legend(left - 0.4, 0.3 + 0.15 * row, entries[4 * row : 4 * row + 4], 0.75)
    return sheet.figure
