"""The figures of `course`."""

import numpy as np
import pandas as pd

from alois.interpret.report.brain import draw_maps, maps_of
from alois.report.drawing.axes import Axis
from alois.report.drawing.charts import Panel, chart, grid
from alois.report.drawing.labels import widest
from alois.report.drawing.layout import Layout
from alois.report.drawing.sheet import Key, Sheet
from alois.report.style import FAINT, GREY, INK, SMALL, as_hex, as_rgb

_THRESHOLD_COLORS = {1: "#D55E00", 2: "#AA3377", 3: "#0B4F9E"}
_ROW = 0.155  # inches
_STAGE_BINS = 20


def positional_variance(positions: pd.DataFrame, markers: pd.DataFrame, layout: Layout) -> Sheet:
    """One diagram for each subtype, with the `markers` as rows."""
    keys = [Key(f"z = {z:g}", _THRESHOLD_COLORS[z]) for z in sorted(set(positions["threshold"]))]
    subtypes, last = positions.groupby("subtype"), positions["position"].max()
    sheet, cells = grid(layout, len(subtypes), 7, _ROW * len(markers) + 0.8, keys, across=1)
    left = widest(markers["label"], SMALL, 0.4 * sheet.width) + 0.2
    for (name, rows), cell in zip(subtypes, cells, strict=True):
        x = Axis((0.5, last + 0.5), "Stage", margin=0, whole=True)
        panel = Panel(sheet, cell, x, Axis.named(markers["label"]), name, left=left)
        between = np.arange(1, len(markers)) - 0.5
        panel.lines(0.5, between, last + 0.5, between, FAINT, 0.4)
        rows = rows.merge(markers.assign(row=np.arange(len(markers))))
        rows = rows.sort_values("probability").drop_duplicates(["row", "position"], keep="last")
        # The square root keeps a position that is spread over ten stages in sight.
        strength = np.sqrt(rows["probability"].to_numpy()[:, None] / 0.6).clip(0, 1).round(1)
        colors = 255 - strength * (255 - as_rgb(list(rows["threshold"].map(_THRESHOLD_COLORS))))
        at, row = rows["position"], rows["row"]
        panel.boxes(at - 0.5, row - 0.42, at + 0.5, row + 0.42, as_hex(colors))
    return sheet


def stages_by_group(groups: dict[str, pd.DataFrame], last: int, layout: Layout) -> Sheet:
    """A histogram of the stages of each group, stacked by subtype. Stage 0 has its own bar."""
    colors = {**layout.colors.subtypes, "": GREY}
    keys = [Key(name, color) for name, color in layout.colors.subtypes.items()]
    sheet, cells = grid(layout, len(groups), 3, 2.1, keys)
    width = -(-last // _STAGE_BINS)
    ends = np.arange(-(-last // width) + 1) * width + 0.5
    for (title, rows), cell in zip(groups.items(), cells, strict=True):
        bins = -(-rows["stage"] // width)
        counts = pd.crosstab(bins, rows["subtype"]).reindex(range(len(ends)), fill_value=0)
        x = Axis((0.5 - width, ends[-1]), "Stage", whole=True)
        y = Axis((0, counts.sum(axis=1).max()), "People", whole=True, floor=True)
        panel, base = Panel(sheet, cell, x, y, title), np.zeros(len(ends))
        for name, heights in counts.items():
            panel.boxes(
                ends - 0.93 * width, base, ends - 0.07 * width, base + heights, colors[name]
            )
            base = base + heights.to_numpy()
    return sheet


def model_choice(table: pd.DataFrame, layout: Layout) -> Sheet:
    """The held-out log likelihood of each model, over that of the one without order."""
    gain, margin = (
        table["log_likelihood"] - table["log_likelihood"].iloc[0],
        2 * table["se"].fillna(0),
    )
    names = ["No order", *map(str, table["subtypes"][1:])]
    y = Axis(np.r_[gain - margin, gain + margin], "Gain in log likelihood per person")
    panel, at = chart(layout, 4, 2.6, Axis.named(names, "Subtypes"), y), table["subtypes"]
    panel.lines(at, gain - margin, at, gain + margin, GREY)
    panel.line(at, gain, INK, 0.8)
    panel.dots(at, gain, INK, 4)
    panel.rings(at[table["chosen"]], gain[table["chosen"]], INK, 10)
    return panel.sheet


def brains(stages: dict[int, pd.DataFrame], layout: Layout) -> Sheet:
    """The regions' expected z-scores at each stage. They are in the column `loading`."""
    maps = [
        (view, f"Stage {stage}, {title}", rows)
        for stage, table in stages.items()
        for view, title, rows in maps_of(table, with_members_only=False)
    ]
    return draw_maps(maps, "Expected z-score", "Past z = 1", layout)
