"""Figures of ancestry and of the scans."""

import numpy as np
import pandas as pd

from alois.report.drawing.axes import Axis
from alois.report.drawing.charts import Panel, grid, histogram
from alois.report.drawing.layout import Layout
from alois.report.drawing.marks import Box
from alois.report.drawing.sheet import Sheet
from alois.report.style import GREY, MUTED, UP, shorten


def ancestry(table: pd.DataFrame, layout: Layout) -> Sheet:
    """Scatter plots of the leading components of ancestry, or a histogram of a single one."""
    scores = table.iloc[:, 1:]
    sheet, cells = grid(layout, max(1, min(3, scores.shape[1] // 2)), 3, 2.8, least=2.6)
    if scores.shape[1] == 1:
        first = scores.iloc[:, 0]
        histogram(sheet, cells[0], first, Axis(first, "Ancestry component 1"), "People", 40)
        return sheet
    for pair, cell in enumerate(cells):
        x, y = scores.iloc[:, 2 * pair], scores.iloc[:, 2 * pair + 1]
        panel = Panel(sheet, cell, *(Axis(one, str(one.name).capitalize()) for one in (x, y)))
        panel.dots(x, y, MUTED, 2.5, alpha=0.5)
    return sheet


def scan(
    points: pd.DataFrame,
    quantiles: pd.DataFrame,
    threshold: float,
    inflation: float,
    layout: Layout,
) -> Sheet:
    """A Manhattan plot, with its quantile plot beside it or, in a narrow column, under it."""
    width, height, side = layout.width, 2.5, 2.4
    if width > 6:
        sheet, cell = Sheet(width, height), Box(0, width - side, 0, height)
        square = Box(width - side, width, 0, height)
    else:
        sheet, cell = Sheet(width, height + side), Box(0, width, 0, height)
        square = Box(0, side, height, height + side)
    (codes, chromosomes), order = pd.factorize(points["chromosome"]), points["order"].to_numpy()
    strength, line = -np.log10(points["p"].to_numpy().clip(1e-300)), -np.log10(threshold)
    x = Axis(order, "SNP", margin=0.01, whole=True)
    if all(chromosomes):
        spans = (order[codes == code] for code in range(len(chromosomes)))
        middles = [(span.min() + span.max()) / 2 for span in spans]
        ticks = {at: shorten(name, 4) for at, name in zip(middles, chromosomes, strict=True)}
        x = Axis(order, "Chromosome", ticks, margin=0.01)
    panel = Panel(sheet, cell, x, Axis((0, line, strength.max()), "-log10 p", floor=True))
    colors = np.where(strength > line, UP, np.where(codes % 2, GREY, MUTED))
    panel.dots(order, strength, colors, 2.5)
    panel.level(line)
    expected, observed = (
        -np.log10(quantiles[column].to_numpy().clip(1e-300)) for column in ("expected", "observed")
    )
    x, y = Axis((0, expected.max()), "Expected -log10 p"), Axis((0, observed.max()), "Observed")
    panel = Panel(sheet, square, x, y, f"λ = {inflation:.2f}")
    panel.diagonal()
    panel.dots(expected, observed, MUTED, 2.5)
    return sheet
