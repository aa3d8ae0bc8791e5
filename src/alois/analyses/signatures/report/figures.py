"""The figures of signatures. Samples appear by position and group, never by id."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from alois.report.drawing.axes import Axis
from alois.report.drawing.charts import Panel, chart, grid, name_points, side_label
from alois.report.drawing.labels import widest
from alois.report.drawing.layout import Layout
from alois.report.drawing.marks import Box
from alois.report.drawing.sheet import Key, Sheet
from alois.report.style import (
    BLUES,
    DIVERGING,
    DOWN,
    FAINT,
    GREY,
    INK,
    MUTED,
    PALETTE,
    SMALL,
    UP,
    WHITE,
    as_rgb,
    shades,
    shorten,
    signed_shades,
)
from alois.report.wording import number_text

MAX_HINTON_SAMPLES = 120  # more would leave no square visible
_NAMED_GENES = 8  # more labels would cover each other
_STRIP_HEIGHT = 0.11  # inches


class Profile(NamedTuple):
    """A gene profile. `features` has `value`, `name`, `weight` and, for members, `direction`."""

    features: pd.DataFrame
    x_label: str
    y_label: str
    cuts: tuple[float, ...] = ()


# Each `groups` below is a categorical that is named after its column of the sample table.


def hinton(scores: pd.DataFrame, groups: pd.Series, layout: Layout) -> Sheet:
    """A Hinton diagram, with components in rows and samples in columns, ordered by group."""
    order = groups.sort_values(kind="stable").index
    shown = min(len(order), MAX_HINTON_SAMPLES)
    order = order[np.linspace(0, len(order) - 1, shown).round().astype(int)]
    values = scores.loc[order].to_numpy().T
    (rank, people), left = values.shape, widest(scores.columns, SMALL, 1) + 0.12
    sheet = Sheet(layout.wide(max(left + 0.3 * people, 4)))
    pitch = (sheet.width - left - 0.05) / people
    row, top = float(np.clip(pitch, 0.13, 0.3)), sheet.legend(left, 0.03, _keys(groups, layout))
    top = _group_strip(sheet, left, sheet.width - 0.05, top + 0.04, groups[order], layout)
    sheet.boxes(left, top, sheet.width - 0.05, top + row * rank, "#9AA3AC")
    # Scaled row by row, or the strongest component would shrink all the others to dots.
    area = np.abs(values) / np.abs(values).max(axis=1, keepdims=True).clip(1e-300)
    half = 0.45 * min(pitch, row) * np.sqrt(area)
    x, y = left + pitch * (np.arange(people) + 0.5), top + row * (np.arange(rank)[:, None] + 0.5)
    colors = np.where(values > 0, WHITE, "#000000").ravel()
    sheet.boxes(x - half, y - half, x + half, y + half, colors)
    for centre, name in zip(y[:, 0], scores.columns, strict=True):
        sheet.text(left - 0.06, centre, name, 1, SMALL, align="right")
    sheet.height = top + row * rank + 0.25
    sheet.text(x.mean(), sheet.height - 0.12, "Samples", align="center")
    return sheet


def component(
    scores: pd.Series, groups: pd.Series, profile: Profile | None, layout: Layout
) -> Sheet:
    """The scores by group, above the gene profile."""
    sheet, cells = grid(layout, 1 if profile is None else 2, 8, 2, _keys(groups, layout), across=1)
    order = pd.DataFrame({"group": groups, "score": scores}).sort_values(["group", "score"])
    at, colors = np.arange(len(order)), _colors(order["group"].rename(groups.name), layout)
    x = Axis((-1, len(order)), "Samples", {}, margin=0)
    panel = Panel(sheet, cells[0], x, Axis([0, *scores], f"{scores.name} score"), left=0.62)
    panel.level(0, dashed=False)
    panel.columns(order["score"], colors)
    panel.lines(at - 0.4, order["score"], at + 0.4, order["score"], colors, 1.2)  # shows zeros
    if profile is not None:
        _profile(sheet, cells[1], profile)
    return sheet


def _profile(sheet: Sheet, cell: Box, profile: Profile) -> None:
    features = profile.features
    values, direction = features["value"].to_numpy(), features["direction"].to_numpy()
    x = Axis((0, len(values) - 1), profile.x_label, {}, margin=0.01)
    y = Axis(np.append(values, profile.cuts), profile.y_label, margin=0.08)
    panel = Panel(sheet, cell, x, y, left=0.62)
    for side, color, size in (("", GREY, 2), ("up", UP, 3), ("down", DOWN, 3)):
        at = np.flatnonzero(direction == side)
        panel.dots(at, values[at], color, size)
    panel.level(profile.cuts)
    members = np.flatnonzero(direction != "")
    named = members[np.argsort(-features["weight"].to_numpy()[members], kind="stable")][:20]
    names = [shorten(name, 14) for name in features["name"].iloc[named]]
    name_points(panel, named, values[named], names, _NAMED_GENES)


def sorted_data(
    binned: dict[str, np.ndarray], groups: dict[str, pd.Series], layout: Layout
) -> Sheet:
    """One heat map a metagene, under its samples' groups in the same order."""
    sheet, cells = grid(layout, len(binned), 2.7, 3, _keys(next(iter(groups.values())), layout))
    limit = max(np.quantile(np.abs(np.stack(list(binned.values()))), 0.99), 1e-9)
    for cell, (name, values) in zip(cells, binned.items(), strict=True):
        left, right = cell.left + 0.22, cell.right - 0.08
        sheet.title(left, cell.top + 0.13, name, right - left)
        top = _group_strip(sheet, left, right, cell.top + 0.25, groups[name], layout)
        sheet.cells(Box(left, right, top, cell.bottom - 0.25), signed_shades(values / limit))
        label = "Samples, by falling score"
        sheet.text((left + right) / 2, cell.bottom - 0.13, label, right - left, align="center")
        if not cell.left:
            side_label(sheet, top, cell.bottom - 0.25, "Features, by falling share")
    ends = [number_text(end, 2) for end in (-limit, limit)]
    sheet.color_key(0.22, sheet.height + 0.08, shades(DIVERGING), "Mean z-score", ends)
    sheet.height += 0.48
    return sheet


def consensus_map(shares: np.ndarray, groups: pd.Series, layout: Layout) -> Sheet:
    """A heat map of the consensus matrix, under its samples' groups."""
    sheet = Sheet(min(layout.width, 4.3))
    left, right = 0.22, sheet.width - 0.1
    top = sheet.legend(left, 0.03, _keys(groups, layout))
    top = _group_strip(sheet, left, right, top + 0.04, groups, layout)
    bottom = top + right - left
    sheet.cells(Box(left, right, top, bottom), shades(BLUES, shares))
    sheet.curve([left, right, right, left, left], [top, top, bottom, bottom, top], MUTED, 0.5)
    side_label(sheet, top, bottom, "Samples")
    sheet.text((left + right) / 2, bottom + 0.12, "Samples", align="center")
    sheet.color_key(left, bottom + 0.3, shades(BLUES), "Share of runs in one cluster", ("0", "1"))
    sheet.height = bottom + 0.7
    return sheet


def ica_stability(
    modules: pd.DataFrame, ranks: pd.DataFrame, stable: float, layout: Layout
) -> Sheet:
    """Each component's stability and, if several ranks were tried, theirs."""
    surveyed = ranks["rank"].nunique() > 1
    wide = 8 if len(modules) > 20 and not surveyed else 4.4
    sheet, cells = grid(layout, 1 + surveyed, wide, 2.6)
    at, values = np.arange(len(modules)) + 1, modules["stability"]
    y = Axis([0, 1, values.min(), ranks["stability"].min()], "Stability", floor=True)
    x = Axis((0.3, len(modules) + 0.7), "Component (IC)", margin=0, whole=True)
    panel = Panel(sheet, cells[0], x, y)
    panel.boxes(at - 0.4, 0, at + 0.4, values, np.where(values >= stable, PALETTE[0], GREY))
    panel.level(stable, INK)
    if surveyed:
        panel = Panel(sheet, cells[1], Axis(ranks["rank"], "Rank tried", whole=True), y)
        colors = np.where(ranks["rank"] == len(modules), PALETTE[0], MUTED)
        panel.dots(ranks["rank"], ranks["stability"], colors, 4, alpha=0.7)
        panel.level(stable, INK)
    return sheet


def nmf_ranks(ranks: pd.DataFrame, chosen: int, layout: Layout) -> Sheet:
    """The cophenetic correlation and the dispersion at each rank that was tried."""
    lines = {
        "cophenetic": Key("Cophenetic correlation", INK, "line"),
        "dispersion": Key("Dispersion", MUTED, "dashes"),
    }
    x = Axis(ranks["rank"], "Rank", {rank: str(rank) for rank in ranks["rank"]}, margin=0.07)
    y = Axis(ranks[list(lines)], "Agreement of the runs")
    panel = chart(layout, 5, 2.6, x, y, [*lines.values(), Key("Chosen", FAINT)])
    panel.upright(chosen, FAINT, 10, dashed=False)
    for column, key in lines.items():
        panel.line(ranks["rank"], ranks[column], key.color, dashed=key.mark == "dashes")
        panel.dots(ranks["rank"], ranks[column], key.color, 5)
    return panel.sheet


def _colors(groups: pd.Series, layout: Layout) -> list[str]:
    colors = layout.colors.groups(str(groups.name))
    return [colors.get(level, GREY) for level in groups]


def _group_strip(
    sheet: Sheet, left: float, right: float, top: float, groups: pd.Series, layout: Layout
) -> float:
    """Each sample's group, if there are any. Returns where what lies under it starts."""
    if not len(groups.cat.categories):
        return top
    sheet.cells(Box(left, right, top, top + _STRIP_HEIGHT), as_rgb(_colors(groups, layout))[None])
    return top + _STRIP_HEIGHT + 0.04


def _keys(groups: pd.Series, layout: Layout) -> list[Key]:
    colors = layout.colors.groups(str(groups.name))
    keys = [Key(level, colors[level]) for level in groups.cat.categories]
    return keys + [Key("no group", GREY)] * bool(keys and groups.isna().any())
