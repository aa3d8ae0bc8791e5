"""A module's protein network on a circle, where no label can cover another."""

import numpy as np
import pandas as pd

from alois.report.drawing.labels import widest
from alois.report.drawing.layout import Layout
from alois.report.drawing.sheet import Key, Sheet
from alois.report.style import CLUSTERS, GREY, MUTED, SMALL

MIN_EDGES = 3  # fewer make no picture
MAX_GENES = 48  # whose names fit around the circle
_COLORED_CLUSTERS = 8  # colours that can be told apart
_LEGEND = 1.6  # inches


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
