"""A module's protein network on a circle, where no label can cover another."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.path import Path

from alois.report.labels import BOLD_WIDTH, widest
from alois.report.sheet import SMALL, Sheet
from alois.report.style import GREY, MUTED, PALETTE

MIN_EDGES = 3
MAX_GENES = 48
_COLORED_CLUSTERS = 8


def network(genes: pd.DataFrame, edges: pd.DataFrame) -> Figure:
    shown = genes.nlargest(MAX_GENES, "degree")
    edges = edges[edges["gene_a"].isin(shown["gene"]) & edges["gene_b"].isin(shown["gene"])]
    if len(edges):
        shown = shown[shown["gene"].isin([*edges["gene_a"], *edges["gene_b"]])]
    clusters = np.unique(shown["cluster"][shown["cluster"] > 0])[:_COLORED_CLUSTERS]
    color_of = dict(zip(clusters, PALETTE, strict=False))
    group = np.where(shown["cluster"].isin(clusters), shown["cluster"], np.inf)
    shown = shown.iloc[np.argsort(group, kind="stable")]
    colors = np.array([color_of.get(cluster, GREY) for cluster in shown["cluster"]])
    radius, room = 0.55 + 0.018 * len(shown), BOLD_WIDTH * widest(shown["gene"], SMALL, 0.9)
    centre = radius + room + 0.15
    sheet = Sheet(2 * centre + 1.9, max(2 * centre, 0.8 + 0.2 * len(clusters)))
    angle = 2 * np.pi * ((np.arange(len(shown)) + 0.5) / len(shown) - 0.25)
    outward = np.column_stack([np.cos(angle), np.sin(angle)])
    a, b = (pd.Index(shown["gene"]).get_indexer(edges[end]) for end in ("gene_a", "gene_b"))
    _chords(sheet, outward * radius, centre, a, b, colors)
    x, y = (centre + radius * outward).T
    sheet.dots(x, y, 4 + 6 * np.sqrt(shown["degree"] / shown["degree"].max()), list(colors))
    for gene, (dx, dy) in zip(shown.itertuples(), outward, strict=True):
        turn = -np.degrees(np.arctan2(dy, dx)) + (180 if dx < 0 else 0)
        look = {"rotation": turn, "ha": "right" if dx < 0 else "left"}
        look |= {"weight": "bold"} if gene.hub else {}
        x, y = centre + (radius + 0.1) * np.array([dx, dy])
        sheet.text(x, y, gene.gene, room, SMALL, **look)
    sizes = genes["cluster"].value_counts()
    entries = [(f"Cluster {c} ({sizes[c]} genes)", color) for c, color in color_of.items()]
    entries += [("Other genes", GREY)] * (GREY in colors and bool(entries))
    for row, entry in enumerate(entries):
        sheet.legend(2 * centre + 0.1, 0.3 + 0.2 * row, [entry])
    if shown["hub"].any():
        sheet.text(
            2 * centre + 0.1, 0.3 + 0.2 * len(entries), "Hubs are in bold", size=SMALL, color=MUTED
        )
    return sheet.figure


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
    curves = centre + np.stack([places[a], pull * middle, places[b]], axis=1)
    own = np.where(colors[a] == colors[b], colors[a], GREY)
    for color in sorted(set(own), key=lambda color: (color != GREY, color)):
        chosen = curves[own == color]
        codes = np.tile([Path.MOVETO, Path.CURVE3, Path.CURVE3], len(chosen))
        width = 0.9 if len(a) < 100 else 0.45
        sheet.path(Path(chosen.reshape(-1, 2), codes), color, width, alpha=0.7)
