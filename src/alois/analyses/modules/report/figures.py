"""Figures of the fit, the searches and the paper's experiments."""

import numpy as np
import pandas as pd

from alois.report.drawing.axes import Axis
from alois.report.drawing.charts import Panel, chart, grid
from alois.report.drawing.labels import titled
from alois.report.drawing.layout import Layout
from alois.report.drawing.sheet import Key, Sheet
from alois.report.style import GREY, MUTED, PALETTE
from alois.stats.significance import ALPHA

_CHOSEN, _OTHER = PALETTE[0], GREY


def evidence(modules: pd.DataFrame, layout: Layout) -> Sheet:
    """Each module's q-value across views, above its stability."""
    passed = (modules["q"] < ALPHA).to_numpy()
    colors, strength = np.where(passed, _CHOSEN, _OTHER), -np.log10(modules["q"].clip(1e-300))
    keys = [Key(f"q < {ALPHA}", _CHOSEN)] * bool(passed.any())
    keys += [Key("not significant", _OTHER)] * (not passed.all())
    keys += [Key(f"q = {ALPHA}", MUTED, "dashes")]
    sheet, cells = grid(layout, 2, 3 + 0.3 * len(modules), 1.6, keys, across=1)
    x, threshold = Axis.named(modules["module"]), -np.log10(ALPHA)
    y = Axis([0, threshold, *strength], "-log10 q", floor=True)
    upper = Panel(sheet, cells[0], x, y, left=0.6)
    upper.columns(strength, colors)
    upper.level(threshold)
    lower = Panel(sheet, cells[1], x, Axis((0, 1), "Stability", margin=0), left=0.6)
    lower.columns(modules["stability"], colors)
    return sheet


def rank(curve: pd.DataFrame, layout: Layout) -> Sheet:
    """The eigenvalues of the principal components, against those of noise."""
    if "held_out_error" in curve:  # format 1 chose the rank by cross-validation
        values, label, keys = curve["held_out_error"], "Modules", []
        y = Axis(values, "Held-out error (means alone = 1)")
    else:
        values, label = curve["energy"], "Principal component"
        y = Axis([0, *values, *curve["chance"]], "Variance (mean = 1)", floor=True)
        keys = [Key("Data", _CHOSEN, "line"), Key("Chance", MUTED, "dashes")]
    panel = chart(layout, 5, 2.6, Axis(curve["rank"], label, whole=True), y, keys)
    if keys:
        panel.line(curve["rank"], curve["chance"], MUTED, 1, dashed=True)
    panel.line(curve["rank"], values, _CHOSEN)
    panel.dots(curve["rank"], values, _CHOSEN, 3.5)
    return panel.sheet


def convergence(trace: pd.DataFrame, layout: Layout) -> Sheet:
    """The objective at each sweep."""
    x, y = trace["sweep"], trace["objective"]
    panel = chart(layout, 4.5, 2.5, Axis(x, "Sweep", whole=True), Axis(y, "Objective"))
    panel.line(x, y, _CHOSEN, 1)
    panel.dots(x[-1:], y[-1:], _CHOSEN)
    return panel.sheet


def reconstruction(cells: pd.DataFrame, totals: pd.DataFrame, layout: Layout) -> Sheet:
    """Fitted against observed cells, for each view."""
    sheet, places = grid(layout, len(totals), 2.7)
    for place, row in zip(places, totals.itertuples(), strict=True):
        shown = cells.loc[cells["view"] == row.view, ["observed", "fitted"]].to_numpy()
        title = titled(row.view, f": {row.explained:.0%} explained", place.width - 0.12)
        # One span for both, so that the diagonal is the square's own.
        x, y = Axis(shown, "Observed"), Axis(shown, "Fitted")
        panel = Panel(sheet, place, x, y, title, square=True)
        panel.dots(shown[:, 0], shown[:, 1], layout.colors.views[row.view], 2, alpha=0.35)
        panel.diagonal()
    return sheet


def penalty_search(search: pd.DataFrame, layout: Layout) -> Sheet:
    """Held-out against training error, for each set of penalties."""
    x, y = search["training_error"], search["held_out_error"]
    marked = {
        Key("Lowest training error", PALETTE[1], "ring"): (x.idxmin(), 12),
        Key("Chosen: lowest held-out error", _CHOSEN, "ring"): (search["chosen"].idxmax(), 8),
    }
    panel = chart(layout, 5, 2.9, Axis(x, "Training error"), Axis(y, "Held-out error"), marked)
    panel.dots(x, y, _OTHER, 4)
    for key, (row, points) in marked.items():
        panel.rings(x[row], y[row], key.color, points)
    return panel.sheet


def restart_study(study: pd.DataFrame, layout: Layout) -> Sheet:
    """The objective and the relative error from each random start."""
    sheet, cells = grid(layout, 2, 4, 2.4, [Key("Lowest objective", _CHOSEN)], least=3)
    best, x = study["objective"].idxmin(), study["restart"]
    for cell, column in zip(cells, ("objective", "relative_error"), strict=True):
        y = Axis(study[column], column.replace("_", " ").capitalize())
        panel = Panel(sheet, cell, Axis(x, "Random start", whole=True), y)
        panel.dots(x, study[column], _OTHER, 3.5)
        panel.dots(x[best], study[column][best], _CHOSEN, 5.5)
    return sheet


def noise_study(study: pd.DataFrame, layout: Layout) -> Sheet:
    """Each method's recovery, errors and objective as the noise rises."""
    labels = {
        "recovery": "Recovery of planted members",
        "held_out_error": "Held-out error",
        "relative_error": "Relative error (training)",
        "objective": "Objective",
    }
    methods = list(zip(study.groupby("method", sort=False), PALETTE, strict=False))
    keys = [Key(method, color, "line") for (method, _), color in methods]
    sheet, cells = grid(layout, 4, 4, 2.4, keys, across=2)
    for cell, (column, label) in zip(cells, labels.items(), strict=True):
        panel = Panel(sheet, cell, Axis(study["noise"], "Noise"), Axis(study[column], label))
        for number, ((_, rows), color) in enumerate(methods):
            panel.line(rows["noise"], rows[column], color)
            # Rings of different sizes show methods whose lines lie on each other.
            panel.rings(rows["noise"], rows[column], color, 10 - 1.8 * number)
    return sheet


def ablation(changes: pd.DataFrame, modules: pd.DataFrame, layout: Layout) -> Sheet:
    """The members that each module keeps, loses and gains without orthogonality."""
    names = modules["module"]
    lost, gained = (
        changes["module"][changes["change"] == kind]
        .value_counts()
        .reindex(names, fill_value=0)
        .to_numpy()
        for kind in ("lost", "gained")
    )
    kept = modules["members"].to_numpy() - lost
    keys = [Key("Kept", _OTHER), Key("Lost", PALETTE[1]), Key("Gained", _CHOSEN)]
    y = Axis([0, *(kept + lost + gained)], "Members", whole=True, floor=True)
    panel = chart(layout, 3.5 + 0.3 * len(modules), 2.6, Axis.named(names), y, keys)
    for key, counts, base in zip(keys, (kept, lost, gained), (0, kept, kept + lost), strict=True):
        panel.columns(counts, key.color, base)
    return panel.sheet
