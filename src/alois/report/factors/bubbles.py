"""Enriched gene sets as bubbles: size is the number of genes, colour is the q-value."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from alois.report.factors.heat_maps import module_labels
from alois.report.labels import widest
from alois.report.sheet import SMALL, WIDTH, Sheet, shades
from alois.report.style import FAINT, GREY, MUTED, SEQUENTIAL
from alois.report.wording import p_text
from alois.stats.significance import ALPHA

_ROW = 0.21
_MAX_SETS = 40
_LARGEST = 12.5  # points across


def of_module(hits: pd.DataFrame) -> Figure:
    labels = hits["gene_set"]
    if hits["view"].nunique() > 1:
        labels = hits["view"] + ": " + labels
    left = widest(labels, limit=4.4) + 0.15
    right, bottom = left + 2.7, 0.1 + _ROW * len(hits)
    sheet = Sheet(right + 1.65, max(bottom + 0.42, 1.1))
    y = _rows(sheet, labels, left, right, 0.07)
    scale = sheet.x_axis(
        left, right, 0.05, bottom, [0, 1.05 * hits["fold"].max()], "Fold enrichment"
    )
    colors = _colors(sheet, hits, right + 0.3, 0.12)
    _bubbles(sheet, scale(hits["fold"]), y, hits, colors, (right + 0.3, 0.65))
    return sheet.figure


def across_modules(hits: pd.DataFrame, modules: list[str], passed: bool = True) -> Figure:
    """Sets that have not `passed` correction are all grey."""
    hits = hits.drop_duplicates(["module", "gene_set"])
    leading = hits.groupby("module").head(int(np.clip(24 // len(modules), 1, 8))).head(_MAX_SETS)
    column = pd.Index(modules)
    order = np.argsort(column.get_indexer(leading["module"]), kind="stable")
    sets = pd.Index(leading["gene_set"].iloc[order].unique())
    hits = hits[hits["gene_set"].isin(sets)]
    left = widest(sets, limit=float(np.clip(WIDTH - 0.2 - 0.19 * len(modules), 2.6, 4.6))) + 0.15
    pitch = float(np.clip((WIDTH - left - 0.05) / len(modules), 0.19, 0.45))
    top, look = module_labels(modules, pitch)
    right, bottom = left + pitch * len(modules), top + _ROW * len(sets)
    sheet = Sheet(max(right + 0.05, 3.2), bottom + 0.6)
    x, y = left + pitch * (np.arange(len(modules)) + 0.5), _rows(sheet, sets, left, right, top)
    sheet.lines(x, top, x, bottom, FAINT, 0.5)
    for centre, module in zip(x, modules, strict=True):
        sheet.text(centre, top - 0.06, module, **look)
    x, y = x[column.get_indexer(hits["module"])], y[sets.get_indexer(hits["gene_set"])]
    key = max(0.05, min(left, right - 2.9))
    colors = _colors(sheet, hits, key, bottom + 0.2) if passed else GREY
    if not passed:
        sheet.legend(key, bottom + 0.4, [("not significant", GREY)])
    _bubbles(sheet, x, y, hits, colors, (key + 1.6, bottom + 0.2))
    return sheet.figure


def _rows(sheet: Sheet, labels: pd.Series, left: float, right: float, top: float) -> np.ndarray:
    y = top + _ROW * (np.arange(len(labels)) + 0.5)
    sheet.lines(left, y, right, y, FAINT, 0.5)
    for centre, label in zip(y, labels, strict=True):
        sheet.text(left - 0.08, centre, label, left - 0.15 + 1e-6, ha="right")
    return y


def _colors(sheet: Sheet, hits: pd.DataFrame, x: float, y: float) -> np.ndarray:
    """Each set's colour by its q-value. The key is drawn at x and y."""
    smallest = float(np.clip(hits["q"].min(), 1e-300, ALPHA / 10))
    strength = np.log(hits["q"].clip(smallest) / ALPHA) / np.log(smallest / ALPHA)
    # From green to dark: the map's yellow end would be lost on white.
    colors, key = (shades(SEQUENTIAL, 0.8 * (1 - s)) for s in (strength, np.linspace(0, 1, 48)))
    sheet.color_key(x, y, key, "q", (str(ALPHA), p_text(smallest)))
    return colors


def _bubbles(
    sheet: Sheet,
    x: np.ndarray,
    y: np.ndarray,
    hits: pd.DataFrame,
    colors: np.ndarray | str,
    size_key: tuple[float, float],
) -> None:
    most = hits["overlap"].max()
    sheet.dots(x, y, _LARGEST * np.sqrt(hits["overlap"] / most).clip(0.3), colors)
    sheet.text(*size_key, "Genes", size=SMALL)
    for place, count in enumerate(sorted({hits["overlap"].min(), most})):
        at = (size_key[0] + 0.09 + 0.6 * place, size_key[1] + 0.2)
        sheet.cloud(*at, MUTED, _LARGEST * max(np.sqrt(count / most), 0.3))
        sheet.text(at[0] + 0.13, at[1], count, size=SMALL)
