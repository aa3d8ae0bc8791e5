"""Figures of a module's genes: enriched sets as bubbles, and the protein network on a circle."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from alois.interpret.report.heat_maps import bands, column_names
from alois.report.drawing.axes import Axis
from alois.report.drawing.charts import Panel
from alois.report.drawing.labels import widest
from alois.report.drawing.layout import Layout
from alois.report.drawing.marks import Box
from alois.report.drawing.sheet import Key, Sheet
from alois.report.style import CLUSTERS, FAINT, GREEN_TO_DARK, GREY, MUTED, SMALL, as_hex, shades
from alois.report.wording import p_text
from alois.stats.significance import ALPHA

_ROW, _TWO_LINES = 0.21, 0.26  # inches
_PITCH = 0.18  # inches between modules, at least
_MAX_SETS = 40  # rows that fit a page
_LARGEST = 12  # points across
_KEYS = 2.9  # inches that both keys take
MIN_EDGES = 3  # fewer make no picture
MAX_GENES = 48  # whose names fit around the circle
_COLORED_CLUSTERS = 8  # colours that can be told apart
_LEGEND = 1.6  # inches


class _Bubbles(NamedTuple):
    colors: np.ndarray
    points: np.ndarray


def of_module(hits: pd.DataFrame, layout: Layout) -> Sheet:
    """Draw one module's gene sets by their fold enrichment."""
    labels = hits["gene_set"]
    if hits["view"].nunique() > 1:
        labels = hits["view"] + ": " + labels
    room = widest(labels, SMALL, min(4.4, 0.58 * layout.width))
    row = _ROW if room >= widest(labels, SMALL) else _TWO_LINES
    sheet = Sheet(layout.wide(max(room + 3, _KEYS + 0.2)), row * len(hits) + 1.05)
    cell = Box(0, sheet.width, 0, sheet.height - 0.5)
    x, y = Axis((0, 1.06 * hits["fold"].max()), "Fold enrichment"), Axis.named([""] * len(hits))
    panel = Panel(sheet, cell, x, y, left=room + 0.15, rules=True)
    centres = panel.y(np.arange(len(hits)))
    _rows(sheet, labels, centres, panel.box.left, panel.box.right)
    bubbles = _keyed(sheet, hits, min(room + 0.15, sheet.width - _KEYS), cell.bottom + 0.08)
    sheet.bubbles(panel.x(hits["fold"]), centres, *bubbles)
    return sheet


def across_modules(
    hits: pd.DataFrame, modules: list[str], layout: Layout, *, passed: bool = True
) -> Sheet:
    """Draw gene sets by modules. Sets that have not `passed` correction are all grey."""
    hits = hits.drop_duplicates(["module", "gene_set"])
    leading = hits.groupby("module").head(int(np.clip(24 // len(modules), 1, 8))).head(_MAX_SETS)
    order = np.argsort(pd.Index(modules).get_indexer(leading["module"]), kind="stable")
    sets = pd.Index(leading["gene_set"].iloc[order].unique())
    hits = hits[hits["gene_set"].isin(sets)]
    left = widest(sets, SMALL, float(np.clip(layout.width - 0.2 - _PITCH * len(modules), 2, 4.6)))
    row, left = _ROW if left >= widest(sets, SMALL) else _TWO_LINES, left + 0.15
    parts = bands(len(modules), layout.width - left - 0.05, _PITCH)
    pitch = min((layout.width - left - 0.05) / len(modules[parts[0]]), 0.45)
    sheet = Sheet(max(left + pitch * len(modules[parts[0]]) + 0.05, _KEYS + 0.1))
    x, y = np.empty(len(hits)), np.empty(len(hits))
    for part in parts:
        column = pd.Index(modules[part]).get_indexer(hits["module"])
        in_band = column >= 0
        shown = sets[sets.isin(hits["gene_set"][in_band])]
        across = left + pitch * (np.arange(len(modules[part])) + 0.5)
        top = column_names(sheet, across, sheet.height, modules[part], pitch)
        down, bottom = top + row * (np.arange(len(shown)) + 0.5), top + row * len(shown)
        _rows(sheet, shown, down, left, across[-1] + pitch / 2)
        sheet.lines(across, top, across, bottom, FAINT, 0.5)
        x[in_band], y[in_band] = (
            across[column[in_band]],
            down[shown.get_indexer(hits["gene_set"][in_band])],
        )
        sheet.height = bottom + 0.1
    bubbles = _keyed(sheet, hits, min(left, sheet.width - _KEYS), sheet.height + 0.1, passed)
    sheet.bubbles(x, y, *bubbles)
    sheet.height += 0.5
    return sheet


def _rows(sheet: Sheet, labels: Sequence[str], y: np.ndarray, left: float, right: float) -> None:
    sheet.lines(left, y, right, y, FAINT, 0.5)
    for centre, label in zip(y, labels, strict=True):
        sheet.text(left - 0.08, centre, label, left - 0.15, SMALL, align="right", lines=2)


def _keyed(sheet: Sheet, hits: pd.DataFrame, x: float, y: float, passed: bool = True) -> _Bubbles:
    """Each set's colour and size. Their keys are drawn at x and y."""
    q, genes = hits["q"].to_numpy(), hits["overlap"].to_numpy()
    if passed:
        smallest = float(np.clip(q.min(), 1e-300, ALPHA / 10))
        strength = np.log(q.clip(smallest) / ALPHA) / np.log(smallest / ALPHA)
        colors = np.array(as_hex(shades(GREEN_TO_DARK, strength)))
        sheet.color_key(x, y, shades(GREEN_TO_DARK), "q", (str(ALPHA), p_text(smallest)))
    else:
        colors = np.full(len(hits), GREY)
        sheet.legend(x, y + 0.12, [Key("not significant", GREY)])
    points = _LARGEST * np.sqrt(genes / genes.max()).clip(0.3)
    sheet.text(x + 1.6, y, "Genes", size=SMALL)
    for place, one in enumerate(dict.fromkeys([genes.argmin(), genes.argmax()])):
        sheet.dots(x + 1.69 + 0.6 * place, y + 0.2, MUTED, points[one])
        sheet.text(x + 1.82 + 0.6 * place, y + 0.2, genes[one], size=SMALL)
    return _Bubbles(colors, points)


def network(genes: pd.DataFrame, edges: pd.DataFrame, layout: Layout) -> Sheet:
    """Draw the best connected genes, coloured by cluster and sized by degree."""
    shown = genes.nlargest(MAX_GENES, "degree")
    ends = edges[["gene_a", "gene_b"]].to_numpy()
    ends = ends[np.isin(ends, shown["gene"]).all(axis=1)]
    if len(ends):
        shown = shown[shown["gene"].isin(ends.ravel())]
    clusters = np.unique(shown["cluster"][shown["cluster"] > 0])[:_COLORED_CLUSTERS]
    color_of = dict(zip(clusters, CLUSTERS, strict=False))
    group = np.where(shown["cluster"].isin(clusters), shown["cluster"], np.inf)
    shown = shown.iloc[np.argsort(group, kind="stable")]
    colors = np.array([color_of.get(cluster, GREY) for cluster in shown["cluster"]])
    room = widest(shown["gene"], SMALL, 0.95, bold=True)
    radius = min(0.55 + 0.018 * len(shown), layout.width / 2 - room - 0.15)
    centre = radius + room + 0.15
    beside = 2 * centre + _LEGEND <= layout.width
    sheet = Sheet(2 * centre + _LEGEND * beside)
    angle = 2 * np.pi * ((np.arange(len(shown)) + 0.5) / len(shown) - 0.25)
    outward = np.column_stack([np.cos(angle), np.sin(angle)])
    a, b = (pd.Index(shown["gene"]).get_indexer(end) for end in ends.T)
    _chords(sheet, outward * radius, centre, a, b, colors)
    x, y = (centre + radius * outward).T
    largest = min(10, 72 * 2 * np.pi * radius / len(shown))
    sheet.bubbles(
        x, y, colors, largest * (0.4 + 0.6 * np.sqrt(shown["degree"] / shown["degree"].max()))
    )
    for gene, hub, (dx, dy) in zip(shown["gene"], shown["hub"], outward, strict=True):
        turn = -np.degrees(np.arctan2(dy, dx)) + (180 if dx < 0 else 0)
        x, y = centre + (radius + 0.1) * np.array([dx, dy])
        sheet.text(
            x, y, gene, room, SMALL, align="right" if dx < 0 else "left", bold=hub, turn=turn
        )
    sizes = genes["cluster"].value_counts()
    keys = [Key(f"Cluster {c} ({sizes[c]} genes)", color) for c, color in color_of.items()]
    keys += [Key("Other genes", GREY)] * (GREY in colors and bool(keys))
    left = 2 * centre if beside else 0.1
    bottom = sheet.legend(left, 0.2 if beside else 2 * centre, keys)
    if shown["hub"].any():
        sheet.text(left, bottom + 0.1, "Hubs are in bold", size=SMALL, color=MUTED)
    sheet.height = max(2 * centre, bottom + 0.22)
    return sheet


def _chords(
    sheet: Sheet,
    places: np.ndarray,
    centre: float,
    a: np.ndarray,
    b: np.ndarray,
    colors: np.ndarray,
) -> None:
    """Edges bow towards the centre. Those inside a cluster take its colour."""
    middle = (places[a] + places[b]) / 2
    pull = 0.75 * np.linalg.norm(middle, axis=1, keepdims=True) / np.linalg.norm(places[0])
    t = np.linspace(0, 1, 11 if len(a) < 100 else 8)[:, None]
    bezier = np.hstack([(1 - t) ** 2, 2 * t * (1 - t), t**2])
    curves = centre + bezier @ np.stack([places[a], pull * middle, places[b]], axis=1)
    edge_colors = np.where(colors[a] == colors[b], colors[a], GREY)
    order = np.argsort(edge_colors != GREY, kind="stable")
    sheet.shapes(curves[order], edge_colors[order], 0.9 if len(a) < 100 else 0.45, alpha=0.7)
