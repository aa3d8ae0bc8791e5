"""Forest plots, volcano plots, and one module against another."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from alois.design.covariates import as_groups
from alois.interpret.report.covariate_plots import sample_columns
from alois.interpret.report.module_result import ModuleResult
from alois.interpret.schema import SCORES, SUBTYPES
from alois.report.drawing.axes import Axis
from alois.report.drawing.charts import Panel, grid, name_points
from alois.report.drawing.labels import widest
from alois.report.drawing.layout import Layout
from alois.report.drawing.marks import Box
from alois.report.drawing.sheet import Key, Sheet
from alois.report.style import DOWN, GREY, MUTED, SMALL, UP, shorten
from alois.report.wording import number_text, p_text
from alois.stats.effects import SLOPE
from alois.stats.significance import ALPHA

MAX_POINTS = 2000  # of a scatter plot, which keeps the page small
_ROW, _TWO_LINES = 0.19, 0.25  # inches
_LABELLED_FEATURES = 10  # features of a volcano
_WIDEST_RATIO = 50  # an interval is cut at this or its inverse, unless most estimates are large
_MAX_GROUPS = 18  # that a legend has room for


def interval_text(effect: float, low: float, high: float, between: str = " ({} to {})") -> str:
    """An estimate, followed by its confidence limits in the template `between`."""
    value, *ends = (
        f"{v:.2f}" if 0.1 <= abs(v) < 100 else number_text(v, 2) for v in (effect, low, high)
    )
    return value + between.format(*ends)


def forest(
    panels: Sequence[tuple[str, pd.DataFrame]], labels: Mapping[str, str], layout: Layout
) -> Sheet:
    """Draw forest plots. A panel is a title, and the rows of `models` for one comparison."""
    # A journal's page has no room for many panels in one column.
    across = layout.across(len(panels), 4, most=2) if layout.for_print and len(panels) > 3 else 1
    narrow = layout.width / across < 6  # then names and estimates take two lines
    left = widest(labels.values(), SMALL, 1.2 if narrow else 2.6) + 0.15
    sheet, top = Sheet(layout.wide(left + 5.6)), 0.0
    for number, (title, rows) in enumerate(panels):
        width, column = sheet.width / across, number % across
        top = top if column else sheet.height
        bottom = top + 0.87 + (_TWO_LINES if narrow else _ROW) * len(rows)
        cell = Box(width * column, width * (column + 1), top, bottom)
        sheet.title(cell.left + 0.04, top + 0.12, title, width - 0.1)
        _intervals(sheet, cell, rows, [labels[module] for module in rows["module"]], left, narrow)
        sheet.height = max(sheet.height, bottom)
    return sheet


def _intervals(
    sheet: Sheet, cell: Box, rows: pd.DataFrame, names: list[str], left: float, narrow: bool
) -> None:
    measure, sizes = rows["measure"].iloc[0], rows[["low", "effect", "high"]].to_numpy(float)
    if measure == SLOPE:
        drawn, x = sizes, Axis([0, *sizes.ravel()])
    else:
        ratios = np.nan_to_num(sizes[:, 1], nan=1)
        reach = max(_WIDEST_RATIO, 10 * np.median(np.maximum(ratios, 1 / ratios)))
        drawn = sizes.clip(1 / reach, reach)
        x = Axis([0.8, 1.25, *drawn.ravel()], log=True)
    # A number is never cut: the plot gives way.
    texts = [interval_text(effect, low, high) for low, effect, high in sizes]
    needed = widest((t.partition(" ")[2] for t in texts), 6.5) if narrow else widest(texts, SMALL)
    room, top = max(0.93 if narrow else 1.55, needed), cell.top + 0.3
    left = min(left, max(0.5, cell.width - room - 1.5))
    estimates, q = cell.right - room - 0.6, cell.right - 0.55
    plot = Box(cell.left, estimates + 0.08, top, cell.bottom - 0.2)
    panel = Panel(sheet, plot, x, Axis.named(names), left=left, rules=True)
    panel.upright(float(measure != SLOPE), width=0.9, dashed=False)
    label = (
        rows["label"].iloc[0] if "label" in rows else f"{measure.capitalize()} per SD of the score"
    )
    label += f" (n = {rows['n'].max():,})"
    centre = (panel.box.left + panel.box.right) / 2
    sheet.text(centre, plot.bottom + 0.02, label, 2 * (centre - cell.left), SMALL, align="center")
    for at, heading in ((estimates, "Estimate" if narrow else "Estimate (95% CI)"), (q, "q")):
        sheet.text(at, top, heading, size=SMALL, color=MUTED)
    for number, row in enumerate(rows.itertuples()):
        y = panel.y(number)
        if row.note:
            sheet.text(estimates, y, row.note, room + 0.5, SMALL, lines=1 + narrow)
            continue
        text = texts[number]
        lines = zip((-0.055, 0.055), text.split(" ", 1), strict=True) if narrow else [(0, text)]
        for shift, line in lines:
            sheet.text(estimates, y + shift, line, room, 6.5 if narrow else SMALL)
        sheet.text(q, y, p_text(row.q), 0.53, SMALL)
        color = (UP if row.coefficient > 0 else DOWN) if row.q < ALPHA else MUTED
        (low, middle, high), cut = panel.x(drawn[number]), drawn[number] != sizes[number]
        sheet.lines(low, y, high, y, color, 1.2)
        sheet.dots(middle, y, color, 5.5, alpha=0.3 if cut[1] else 1)
        # An arrow says that the interval runs on.
        for end, back, is_cut in ((low, 0.05, cut[0]), (high, -0.05, cut[2])):
            if is_cut:
                sheet.curve([end + back, end, end + back], [y - 0.04, y, y + 0.04], color, 1)


def volcanoes(panels: Sequence[tuple[str, str, pd.DataFrame]], layout: Layout) -> Sheet:
    """Draw volcano plots.

    A panel is a title, an axis label, and rows of `differences` with a `label`, the smallest p
    first.
    """
    across = layout.across(len(panels), 3.5)
    sheet, cells = grid(layout, len(panels), 5.6, 3.3, across=across)
    for cell, (title, label, rows) in zip(cells, panels, strict=True):
        sheet.title(cell.left + 0.04, cell.top + 0.12, title, cell.width - 0.2)
        x, y = rows["difference"].to_numpy(), -np.log10(rows["p"].to_numpy().clip(1e-300))
        direction, x_limit = rows["direction"].to_numpy(), 1.1 * np.nanmax(np.abs(x))
        sides = {"": GREY, "down": DOWN, "up": UP}
        keys = [
            Key(f"{(direction == side).sum():,} {side}", sides[side]) for side in ("down", "up")
        ]
        below = cell._replace(top=sheet.legend(cell.left + 0.5, cell.top + 0.22, keys))
        y_axis = Axis((0, max(np.nanmax(y), 2)), "-log10 p")
        panel = Panel(sheet, below, Axis((-x_limit, x_limit), label), y_axis, rules=True)
        for side, color in sides.items():
            chosen = direction == side
            panel.dots(x[chosen], y[chosen], color, 3 if len(rows) > 200 else 5, alpha=0.7)
        passed = np.flatnonzero(direction[:_LABELLED_FEATURES] != "")
        name_points(panel, x[passed], y[passed], list(rows["label"].iloc[passed]))
    return sheet


def score_pairs(
    result: ModuleResult, columns: Sequence[str], labels: Mapping[str, str], layout: Layout
) -> Sheet:
    """Draw one score against another, coloured by subtype and by the first of these columns.

    The two modules are those whose ranks differ most between the groups.
    """
    scores, colorings = result[SCORES].set_index("sample"), []
    if result.has(SUBTYPES):
        subtypes = result[SUBTYPES].set_index("sample")["subtype"]
        colorings.append(("Subtypes that were found", as_groups(subtypes), layout.colors.subtypes))
    covariates = sample_columns(result)
    for name in [name for name in columns if name in covariates.columns[1:]][:1]:
        groups = as_groups(covariates.set_index(covariates.columns[0])[name].replace("", None))
        colorings.append((name, groups, layout.colors.groups(name)))
    pair = list(scores.columns[:2])
    if colorings:
        first = colorings[0][1].reindex(scores.index)
        ranks = scores.rank()  # or one outlying person would choose the pair
        between = ranks.groupby(first, observed=True).transform("mean").var() / ranks.var()
        pair = list(between.fillna(0).nlargest(2).index)
    colorings = colorings or [("Scores", pd.Series(), {})]
    shown = scores[pair].iloc[:: -(-len(scores) // MAX_POINTS)]
    sheet, cells = grid(layout, len(colorings), 4.5, 4, least=3.5)
    for cell, (name, groups, colors) in zip(cells, colorings, strict=True):
        sheet.title(cell.left + 0.04, cell.top + 0.12, name, cell.width - 0.2)
        groups = groups.reindex(shown.index).to_numpy(object)
        colors = {level: color for level, color in colors.items() if (groups == level).any()}
        colors = dict(list(colors.items())[:_MAX_GROUPS])
        keys = [Key(shorten(level, 24), color) for level, color in colors.items()]
        below = cell._replace(top=sheet.legend(cell.left + 0.1, cell.top + 0.22, keys, cell.right))
        panel = Panel(sheet, below, *(Axis(scores[module], labels[module]) for module in pair))
        point_colors = [colors.get(level, GREY) for level in groups]
        panel.dots(
            shown[pair[0]],
            shown[pair[1]],
            point_colors,
            4.5 if len(point_colors) < 500 else 3,
            alpha=0.8,
        )
    return sheet
