"""Heat maps of variance, loadings, covariates and pairs of members."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from alois.interpret.report.module_result import ModuleResult, significant
from alois.interpret.report.sentences import shown_pairs
from alois.interpret.schema import LOADINGS, PAIR_GRID, PAIRS, REGIONS
from alois.report.drawing.axes import LINE
from alois.report.drawing.labels import titled, widest
from alois.report.drawing.layout import Layout
from alois.report.drawing.marks import Box
from alois.report.drawing.sheet import KEY_WIDTH, Sheet
from alois.report.style import (
    BLUES,
    DIVERGING,
    PURPLES,
    SMALL,
    TINY,
    TITLE,
    WHITE,
    ink_on,
    shades,
    signed_shades,
)
from alois.report.wording import number_text
from alois.stats.effects import GROUPS, SURVIVAL

MAX_COVARIATES = 30  # rows that fit a page
_KEY_HEIGHT = 0.5  # inches
_LOADINGS_HEIGHT = 9.5  # inches, past which views share a band
_VISIBLE = 0.15  # of a module's largest loading
_CELL = 0.15  # inches


class _Grid(NamedTuple):
    sheet: Sheet
    x: np.ndarray  # the centre of each cell, by row and column
    y: np.ndarray
    key: tuple[float, float]


class _Pairs(NamedTuple):
    title: str
    rows: list[str]
    columns: list[str]
    r: np.ndarray
    marked: np.ndarray


def variance(table: pd.DataFrame, modules: list[str], layout: Layout) -> Sheet:
    """Draw the percentage of each view's variance that each module explains."""
    views = sorted(set(table["view"]))
    percent = 100 * _matrix(table["explained"], table["view"], views, table["module"], modules)
    top = max(float(np.nan_to_num(percent).max()), 0.1)
    colors = shades(BLUES, percent / top)
    chips = [layout.colors.views[view] for view in views]
    grid = _by_module(layout, views, modules, colors, (0.2, 0.28), chips)
    size = SMALL if len(modules) < 2 or grid.x[0, 1] - grid.x[0, 0] > 0.24 else TINY
    for at, value in np.ndenumerate(percent):
        if np.isfinite(value):
            text, ink = f"{max(value, 0):z.{int(value < 9.95)}f}", ink_on(colors[at])
            grid.sheet.text(grid.x[at], grid.y[at], text, size=size, align="center", color=ink)
    ends = ("0%", f"{number_text(top, 2)}%")
    grid.sheet.color_key(*grid.key, shades(BLUES), "Variance explained", ends)
    return grid.sheet


def associations(table: pd.DataFrame, modules: list[str], layout: Layout) -> Sheet:
    """Draw each covariate's effect on each score, with a dot where it is significant."""
    first = table.sort_values("p", kind="stable").drop_duplicates("covariate").head(MAX_COVARIATES)
    names = list(first["covariate"])
    signed = table["effect"].where(table["measure"] != SURVIVAL, np.log(table["effect"].clip(1e-9)))
    effect = _matrix(signed, table["covariate"], names, table["module"], modules)
    # Among several groups an effect has no sign, and red would read as "higher".
    unsigned = (first["measure"] == GROUPS).to_numpy()
    colors = np.where(unsigned[:, None, None], shades(PURPLES, effect), signed_shades(effect))
    contrasts = first["contrast"] if "contrast" in first else [""] * len(names)
    labels = [f"{n}: {c}" if c else n for n, c in zip(names, contrasts, strict=True)]
    keys = [(DIVERGING, "Effect", "-1")] * (not unsigned.all())
    keys += [(PURPLES, "Among several groups", "0")] * bool(unsigned.any())
    grid = _by_module(layout, labels, modules, colors, (0.13, 0.24), keys=len(keys))
    links = significant(table)
    marked = _matrix(links["p"], links["covariate"], names, links["module"], modules) >= 0
    _mark(grid.sheet, grid.x[marked], grid.y[marked], colors[marked])
    for place, (ramp, label, low) in enumerate(keys):
        x = grid.key[0] + (KEY_WIDTH + 0.3) * place
        grid.sheet.color_key(x, grid.key[1], shades(ramp), label, (low, "1"))
    return grid.sheet


def loadings(result: ModuleResult, layout: Layout) -> Sheet:
    """Draw loadings: a row a module, and for each view as many features as can be named."""
    modules, table, gap = result.modules, result[LOADINGS], 0.15
    values = np.nan_to_num(table[modules].to_numpy(float))
    values = values / np.abs(values).max(axis=0).clip(1e-30)
    left, row = widest(modules, SMALL, 1.2) + 0.12, float(np.clip(1.6 / len(modules), LINE, 0.3))
    room, height = layout.width - left - 0.05, row * len(modules)
    rows_of = table.groupby("view").indices
    across = -(-len(rows_of) // max(1, int(_LOADINGS_HEIGHT / (height + 1.5))))
    if not layout.for_print:  # the page can be long enough for each module's leading feature
        across = min(across, max(1, int(room / (LINE * len(modules) + gap))))
    most = max(int(((room + gap) / across - gap) / LINE), 6)
    sheet, x, top = Sheet(layout.width), np.inf, 0.0
    for view in result.views:
        rows = _leading(values, rows_of[view], most)
        names = result.labels(view, table["feature"].iloc[rows])
        pitch = min(most * LINE / len(rows), 0.17)
        width, tail = pitch * len(rows), f" ({len(rows)} of {len(rows_of[view]):,})"
        slot = max(width, min(widest([view + tail], TITLE, bold=True) + 0.15, most * LINE))
        if x + slot > left + room + 1e-6:
            x, top = left, sheet.height + 0.27
            for i, module in enumerate(modules):
                sheet.text(left - 0.06, top + row * (i + 0.5), module, 1.2, SMALL, align="right")
        title = titled(view, tail, slot - 0.14) if slot > 1.8 else view
        sheet.title(x, top - 0.12, title, slot, layout.colors.views[view])
        sheet.cells(Box(x, x + width, top, top + height), signed_shades(values[rows].T))
        centres = x + pitch * (np.arange(len(rows)) + 0.5)
        sheet.height = max(sheet.height, _names_under(sheet, centres, top + height, names) + 0.05)
        x += slot + gap
    sheet.color_key(left, sheet.height + 0.07, shades(DIVERGING), "Scaled loading", ("-1", "1"))
    sheet.height += _KEY_HEIGHT
    return sheet


def pairs(result: ModuleResult, module: str, layout: Layout) -> Sheet:
    """Draw the correlations of a module's members, for up to three pairs of views."""
    panels = list(islice(_pair_panels(result, module), 3))
    across = layout.across(len(panels), 2.7)
    width = min(layout.width / across, 4)
    sheet, top = Sheet(width * across), 0.0
    for number, (title, rows, columns, r, marked) in enumerate(panels):
        if not number % across:
            top = sheet.height + 0.28
        start = width * (number % across)
        room = widest(rows, SMALL, width - _CELL * len(columns) - 0.2)
        left = start + room + 0.1
        x, y = (
            at + _CELL * (np.arange(n) + 0.5) for at, n in ((left, len(columns)), (top, len(rows)))
        )
        sheet.title(start + 0.04, top - 0.15, title, width - 0.2)
        colors, bottom = signed_shades(r), top + _CELL * len(rows)
        sheet.cells(Box(left, left + _CELL * len(columns), top, bottom), colors)
        for centre, name in zip(y, rows, strict=True):
            sheet.text(left - 0.05, centre, name, room, SMALL, align="right")
        sheet.height = max(sheet.height, _names_under(sheet, x, bottom, columns) + 0.05)
        _mark(sheet, x[marked.nonzero()[1]], y[marked.nonzero()[0]], colors[marked])
    sheet.color_key(0.04, sheet.height + 0.07, shades(DIVERGING), "Correlation", ("-1", "1"))
    sheet.height += _KEY_HEIGHT
    return sheet


def _pair_panels(result: ModuleResult, module: str) -> Iterator[_Pairs]:
    """Views of regions come first, then the pairs of views with the strongest link."""
    anatomical = set(result[REGIONS]["view"]) if result.has(REGIONS) else set()
    keys = ["view_a", "view_b", "feature_a", "feature_b"]
    tested = shown_pairs(result, result.rows_of(PAIRS, module))
    grid, passed = result.rows_of(PAIR_GRID, module), significant(tested)
    cells, r = np.column_stack([grid[key] for key in keys]), grid["r"].to_numpy()
    marks = set(zip(*(passed[key] for key in keys), strict=True))
    order = np.argsort(tested["p"].to_numpy(), kind="stable")
    ranked = dict.fromkeys(zip(*(tested[key].to_numpy()[order] for key in keys[:2]), strict=True))
    for a, b in sorted(ranked, key=anatomical.isdisjoint):
        in_views = (cells[:, 0] == a) & (cells[:, 1] == b)
        (i, rows), (j, columns) = pd.factorize(cells[in_views, 2]), pd.factorize(cells[in_views, 3])
        values = np.full((len(rows), len(columns)), np.nan)
        marked = np.zeros(values.shape, bool)
        values[i, j], marked[i, j] = r[in_views], [tuple(cell) in marks for cell in cells[in_views]]
        rows, columns = result.labels(a, rows), result.labels(b, columns)
        if b in anatomical:  # rows have more room for the long names of regions
            yield _Pairs(f"{b} and {a}", columns, rows, values.T, marked.T)
        else:
            yield _Pairs(f"{a} and {b}", rows, columns, values, marked)


def bands(count: int, room: float, pitch: float) -> list[slice]:
    """Columns in as few equal bands as let each have `pitch` inches."""
    each = -(-count // -(-count // max(1, int(room / pitch + 1e-6))))
    return [slice(start, start + each) for start in range(0, count, each)]


def column_names(
    sheet: Sheet, x: np.ndarray, top: float, names: Sequence[str], pitch: float
) -> float:
    """Names over their columns, upright if need be. Returns where the columns start."""
    level = widest(names, SMALL) < pitch - 0.04
    bottom = top + (0.22 if level else widest(names, SMALL, 1) + 0.12)
    for centre, name in zip(x, names, strict=True):
        if level:
            sheet.text(centre, bottom - 0.09, name, size=SMALL, align="center")
        else:
            sheet.text(centre, bottom - 0.05, name, 1, SMALL, turn=90)
    return bottom


def _by_module(
    layout: Layout,
    names: Sequence[str],
    modules: list[str],
    colors: np.ndarray,
    cell: tuple[float, float],
    chips: Sequence[str] = (),
    keys: int = 1,
) -> _Grid:
    """A heat map with a column a module, in cells of at least this size, and room for keys."""
    (least, row), indent = cell, 0.13 * bool(chips)
    room = widest(names, SMALL, min(3, 0.38 * layout.width))
    left, key_room = room + indent + 0.12, (KEY_WIDTH + 0.3) * keys
    parts = bands(len(modules), layout.width - left - 0.05, least)
    pitch = min((layout.width - left - 0.05) / len(modules[parts[0]]), 0.5)
    sheet = Sheet(max(left + pitch * len(modules[parts[0]]), key_room) + 0.05)
    x, y = np.empty(colors.shape[:2]), np.empty(colors.shape[:2])
    for part in parts:
        across = left + pitch * (np.arange(len(modules[part])) + 0.5)
        top = column_names(sheet, across, sheet.height, modules[part], pitch)
        down = top + row * (np.arange(len(names)) + 0.5)
        box = Box(left, across[-1] + pitch / 2, top, top + row * len(names))
        sheet.cells(box, colors[:, part])
        sheet.lines(across[1:] - pitch / 2, top, across[1:] - pitch / 2, box.bottom, WHITE, 1)
        sheet.lines(left, down[1:] - row / 2, box.right, down[1:] - row / 2, WHITE, 1)
        for centre, name in zip(down, names, strict=True):
            sheet.text(left - indent - 0.06, centre, name, room, SMALL, align="right", lines=2)
        if chips:
            sheet.boxes(left - 0.14, down - 0.045, left - 0.05, down + 0.045, chips)
        x[:, part], y[:, part], sheet.height = across, down[:, None], box.bottom + 0.07
    key = min(left, sheet.width - key_room), sheet.height + 0.1
    sheet.height += _KEY_HEIGHT
    return _Grid(sheet, x, y, key)


def _matrix(
    values: pd.Series, rows: pd.Series, names: list[str], columns: pd.Series, modules: list[str]
) -> np.ndarray:
    i, j = pd.Index(names).get_indexer(rows), pd.Index(modules).get_indexer(columns)
    matrix, kept = np.full((len(names), len(modules)), np.nan), (i >= 0) & (j >= 0)
    matrix[i[kept], j[kept]] = values.to_numpy(float)[kept]
    return matrix


def _leading(values: np.ndarray, rows: np.ndarray, most: int) -> np.ndarray:
    """Each module's largest loading, then each one's second, and so on; grouped by top module."""
    size = np.abs(values[rows])
    ranked = np.argsort(-size, axis=0, kind="stable")[:most]
    sizes = np.take_along_axis(size, ranked, axis=0)
    turns = np.argsort(-sizes, axis=1, kind="stable")
    ranked, sizes = (np.take_along_axis(table, turns, axis=1) for table in (ranked, sizes))
    leading = pd.unique(ranked[sizes >= min(_VISIBLE, sizes.max())])[:most]
    rows, top = rows[leading], size[leading].argmax(axis=1)
    return rows[np.lexsort((-values[rows, top], top))]


def _names_under(sheet: Sheet, x: np.ndarray, y: float, names: list[str]) -> float:
    room = widest(names, SMALL, 1.5)
    for centre, name in zip(x, names, strict=True):
        sheet.text(centre, y + 0.05, name, room, SMALL, turn=90, align="right")
    return y + 0.05 + room


def _mark(sheet: Sheet, x: np.ndarray, y: np.ndarray, under: np.ndarray) -> None:
    sheet.dots(x, y, [ink_on(color) for color in under], 3.5)
