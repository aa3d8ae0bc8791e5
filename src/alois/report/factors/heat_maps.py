"""Heat maps of variance, loadings, covariates and pairs of members."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from alois.plurals import count_text
from alois.report.factors.content import Content, significant
from alois.report.labels import widest
from alois.report.sheet import SMALL, WIDTH, Sheet, ink_on, shades
from alois.report.style import DIVERGING, INK, PALETTE
from alois.report.wording import number_text
from alois.stats.effects import SURVIVAL

MAX_COVARIATES = 30
_MAX_FEATURES = 300  # of one view
_ROW = 0.22
_KEY_HEIGHT = 0.55


class _Grid(NamedTuple):
    sheet: Sheet
    x: np.ndarray  # the centres of its columns and rows
    y: np.ndarray
    left: float
    key_y: float


def variance(table: pd.DataFrame, modules: list[str]) -> Figure:
    percent = 100 * table.pivot(index="view", columns="module", values="explained")
    percent = percent.reindex(columns=modules)
    top = max(float(np.nan_to_num(percent).max()), 0.1)
    colors = shades("Blues", percent.clip(lower=0) / top)
    grid = _by_module(percent, colors, row=0.3)
    size = SMALL if len(modules) <= 25 else 6
    for (i, j), value in np.ndenumerate(percent.to_numpy()):
        if np.isfinite(value):
            text = f"{max(value, 0) + 0:.{int(value < 9.95)}f}"
            ink = ink_on(colors[i, j])
            grid.sheet.text(grid.x[j], grid.y[i], text, size=size, ha="center", color=ink)
    ends = ("0%", f"{number_text(top, 2)}%")
    grid.sheet.color_key(grid.left, grid.key_y, shades("Blues"), "Variance explained", ends)
    return grid.sheet.figure


def associations(table: pd.DataFrame, modules: list[str]) -> Figure:
    covariates = table.sort_values("p", kind="stable")["covariate"].unique()[:MAX_COVARIATES]
    signed = table["effect"].where(table["measure"] != SURVIVAL, np.log(table["effect"].clip(1e-9)))
    effect = table.assign(effect=signed).pivot(index="covariate", columns="module", values="effect")
    effect = effect.reindex(index=covariates, columns=modules)
    colors = _signed_shades(effect)
    labels = {}
    if "contrast" in table:
        pairs = table[["covariate", "contrast"]].to_numpy()
        labels = {name: f"{name}: {contrast}" for name, contrast in pairs if contrast}
    grid = _by_module(effect.rename(index=labels), colors, _ROW)
    links = significant(table)
    _mark(grid, colors, effect, links["covariate"], links["module"])
    grid.sheet.color_key(grid.left, grid.key_y, shades(DIVERGING), "Effect", ("-1", "1"))
    return grid.sheet.figure


def loadings(content: Content) -> Figure:
    """Modules in rows, and one block of features for each view."""
    modules, table = content.modules, content["loadings"]
    values = table[modules].fillna(0).to_numpy(float)
    values = values / np.abs(values).max(axis=0).clip(1e-30)
    views = {view: _leading(values, content, view) for view in content.views}
    left, gap = widest(modules, limit=1.2) + 0.15, 0.1
    room = max(WIDTH, left + 0.6 * len(views)) - left - gap * len(views)
    weight = np.sqrt([len(rows) for rows in views.values()])
    widths = room * (0.5 * weight / weight.sum() + 0.5 / len(views))
    names = [content.labels(view, table["feature"].iloc[rows]) for view, rows in views.items()]
    names = [n if width / len(n) >= 0.11 else [] for n, width in zip(names, widths, strict=True)]
    row = float(np.clip(2.6 / len(modules), 0.15, 0.45))
    bottom = 0.5 + row * len(modules)
    key_y = bottom + 0.2 + widest((name for block in names for name in block), SMALL, 1.4)
    sheet = Sheet(left + room + gap * len(views), key_y + 0.4)
    for i, module in enumerate(modules):
        sheet.text(left - 0.07, 0.5 + row * (i + 0.5), module, 1.2, ha="right")
    for number, (view, rows) in enumerate(views.items()):
        x, width = left + widths[:number].sum() + gap * number, widths[number]
        sheet.title(x, view, width)
        total = count_text((table["view"] == view).sum(), "feature")
        sheet.text(x, 0.28, f"{len(rows)} of {total}" if width > 1.5 else len(rows), width, SMALL)
        sheet.boxes(x, 0.39, x + width, 0.46, PALETTE[(number + 2) % len(PALETTE)])
        sheet.cells(x, 0.5, width, bottom - 0.5, _signed_shades(values[rows].T))
        centres = x + width * (np.arange(len(rows)) + 0.5) / len(rows)
        _column_labels(sheet, centres, bottom, names[number], 1.4)
    sheet.color_key(left, key_y, shades(DIVERGING), "Scaled loading", ("-1", "1"))
    return sheet.figure


def pairs(content: Content, module: str) -> Figure:
    panels = list(islice(_pair_panels(content, module), 3))
    panel, cell = WIDTH / 3, 0.15
    labels = [(content.labels(a, r.index), content.labels(b, r.columns)) for a, b, r, _ in panels]
    key_y = 0.5 + max(cell * len(rows) + widest(columns, SMALL, 1.3) for rows, columns in labels)
    sheet = Sheet(panel * len(panels), key_y + 0.4)
    for number, (a, b, r, marks) in enumerate(panels):
        rows, columns = labels[number]
        room = widest(rows, SMALL, panel - cell * r.shape[1] - 0.2)
        left = panel * number + room + 0.1
        x, y = left + cell * (np.arange(r.shape[1]) + 0.5), 0.3 + cell * (np.arange(len(r)) + 0.5)
        sheet.title(panel * number + 0.04, f"{a} and {b}", panel - 0.2)
        colors = _signed_shades(r)
        sheet.cells(left, 0.3, cell * r.shape[1], cell * len(r), colors)
        for centre, name in zip(y, rows, strict=True):
            sheet.text(left - 0.05, centre, name, room, SMALL, ha="right")
        _column_labels(sheet, x, 0.3 + cell * len(r), columns, 1.3)
        _mark(_Grid(sheet, x, y, left, key_y), colors, r, *marks)
    sheet.color_key(0.04, key_y, shades(DIVERGING), "Correlation", ("-1", "1"))
    return sheet.figure


def _pair_panels(
    content: Content, module: str
) -> Iterator[tuple[str, str, pd.DataFrame, np.ndarray]]:
    """Two views, their correlations and the pairs to mark. Regions come first, then strength."""
    anatomical = set(content["regions"]["view"]) if content.has("regions") else set()
    tested, cells = content.of("pairs", module), content.of("pair_grid", module)
    ranked = tested.sort_values("p", kind="stable").groupby(["view_a", "view_b"], sort=False)
    for (a, b), rows in sorted(ranked, key=lambda item: anatomical.isdisjoint(item[0])):
        own = cells[(cells["view_a"] == a) & (cells["view_b"] == b)]
        (i, index), (j, columns) = pd.factorize(own["feature_a"]), pd.factorize(own["feature_b"])
        values = np.full((len(index), len(columns)), np.nan)
        values[i, j] = own["r"]
        r = pd.DataFrame(values, index, columns)
        marks = significant(rows)[["feature_a", "feature_b"]].to_numpy().T
        # Rows have more room for the long names of regions.
        yield (b, a, r.T, marks[::-1]) if b in anatomical else (a, b, r, marks)


def module_labels(modules: Sequence[str], pitch: float) -> tuple[float, dict[str, Any]]:
    """The height of a row of names above columns, and how they are set: upright if need be."""
    if widest(modules, SMALL) < pitch - 0.04:
        return 0.22, {"ha": "center", "verticalalignment": "baseline", "size": SMALL}
    return widest(modules, SMALL, 1) + 0.12, {"rotation": 90, "size": SMALL, "room": 1}


def _by_module(table: pd.DataFrame, colors: np.ndarray, row: float) -> _Grid:
    """A labelled heat map with one column a module, and room for a key below."""
    left = widest(table.index, limit=3) + 0.15
    pitch = float(np.clip((WIDTH - left - 0.05) / table.shape[1], 0.18, 0.5))
    top, look = module_labels(list(table.columns), pitch)
    right, bottom = left + pitch * table.shape[1], top + row * len(table)
    sheet = Sheet(max(right, left + 1.3) + 0.05, bottom + _KEY_HEIGHT)
    x, y = np.arange(left + pitch / 2, right, pitch), np.arange(top + row / 2, bottom, row)
    sheet.cells(left, top, right - left, bottom - top, colors)
    sheet.lines(x[1:] - pitch / 2, top, x[1:] - pitch / 2, bottom, "white", 1)
    sheet.lines(left, y[1:] - row / 2, right, y[1:] - row / 2, "white", 1)
    for centre, module in zip(x, table.columns, strict=True):
        sheet.text(centre, top - 0.06, module, **look)
    for centre, name in zip(y, table.index, strict=True):
        sheet.text(left - 0.07, centre, name, 3, ha="right")
    return _Grid(sheet, x, y, left, bottom + 0.17)


def _leading(values: np.ndarray, content: Content, view: str) -> np.ndarray:
    """Rows of the view's largest loadings in each module, grouped by top module and sign."""
    rows = np.flatnonzero(content["loadings"]["view"] == view)
    size = np.abs(values[rows])
    each = min(len(rows), int(np.clip(_MAX_FEATURES // size.shape[1], 1, 25)))
    if size.shape[1] <= 4:  # few enough for every feature to be named
        each = min(each, max(2, 56 // size.shape[1] // len(content.views)))
    leading = np.unique(np.argpartition(-size, each - 1, axis=0)[:each])
    if (visible := size[leading].max(axis=1) > 0.05).any():
        leading = leading[visible]
    rows, top = rows[leading], size[leading].argmax(axis=1)
    return rows[np.lexsort((-values[rows, top], top))]


def _signed_shades(values: pd.DataFrame | np.ndarray) -> np.ndarray:
    return shades(DIVERGING, (np.clip(np.asarray(values, dtype=float), -1, 1) + 1) / 2)


def _column_labels(sheet: Sheet, x: np.ndarray, y: float, names: list[str], room: float) -> None:
    for centre, name in zip(x, names, strict=False):
        sheet.text(centre, y + 0.05, name, room, SMALL, rotation=90, ha="right")


def _mark(
    grid: _Grid, colors: np.ndarray, table: pd.DataFrame, rows: Collection, columns: Collection
) -> None:
    i, j = table.index.get_indexer(rows), table.columns.get_indexer(columns)
    i, j = i[i >= 0], j[i >= 0]
    inks = np.array([ink_on(color) for color in colors[i, j]], dtype=object)
    for ink in ("white", INK):
        grid.sheet.cloud(grid.x[j[inks == ink]], grid.y[i[inks == ink]], ink, 3.5)
