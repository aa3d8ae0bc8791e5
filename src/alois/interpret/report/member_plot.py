"""A module's leading members, view by view."""

import numpy as np
import pandas as pd

from alois.report.drawing.axes import Axis
from alois.report.drawing.charts import Panel
from alois.report.drawing.labels import titled, widest
from alois.report.drawing.layout import Layout
from alois.report.drawing.marks import Box
from alois.report.drawing.sheet import Sheet
from alois.report.style import DOWN, SMALL, UP

_MAX_BARS = 12  # of one view
_ROW = 0.15  # inches


def members(ranked: pd.DataFrame, layout: Layout) -> Sheet:
    """Draw bars of loadings. `ranked` holds one module's members, largest loading first."""
    member_views, labels, loadings = (
        ranked[column].to_numpy() for column in ("view", "label", "loading")
    )
    views = [(view, np.flatnonzero(member_views == view)) for view in sorted(set(member_views))]
    names = widest((label for _, rows in views for label in labels[rows[:_MAX_BARS]]), SMALL, 1.5)
    across = layout.across(len(views), names + 1.3, most=3)
    width = layout.wide(4.2 * across) / across
    sheet = Sheet(width * across)
    # One scale, so that a weak view does not look strong.
    span = np.concatenate([[0], *(loadings[rows[:_MAX_BARS]] for _, rows in views)])
    for first in range(0, len(views), across):
        band, top = views[first : first + across], sheet.height
        count = min(_MAX_BARS, max(len(rows) for _, rows in band))
        sheet.height += 0.72 + _ROW * count
        for place, (view, rows) in enumerate(band):
            cell = Box(width * place, width * (place + 1), top, sheet.height)
            loading = loadings[rows[:_MAX_BARS]]
            x, y = Axis(span, "Loading"), Axis.named(labels[rows[:_MAX_BARS]], count=count)
            title = titled(view, f" ({len(rows):,})", width - 0.26)
            panel = Panel(sheet, cell, x, y, title, rules=True, chip=layout.colors.views[view])
            panel.bars(loading, np.where(loading > 0, UP, DOWN))
    return sheet
