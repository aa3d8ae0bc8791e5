"""The figures of signatures. Samples appear by position and group, never by id."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from alois.report.style import (
    DIVERGING,
    DOWN,
    FAINT,
    INK,
    MUTED,
    PALETTE,
    UP,
    new_figure,
    shorten,
)

MOST_SQUARES = 120  # samples in a Hinton diagram; more would leave no square visible
_CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2
_NAMED_GENES = 6


class Profile(NamedTuple):
    """`features` has `value`, `direction` ("" unless a member), `name` and `weight` for naming."""

    features: pd.DataFrame
    across: str
    upwards: str
    cuts: tuple[float, ...] = ()


def hinton(scores: pd.DataFrame, groups: pd.Series) -> Figure:
    """Components in rows, and samples in columns, side by side by group."""
    order = groups.sort_values(kind="stable").index
    order = order[np.linspace(0, len(order) - 1, min(len(order), MOST_SQUARES)).round().astype(int)]
    values = scores.loc[order].to_numpy().T
    rank, people = values.shape
    width = float(np.clip(0.3 * people, 3.4, 8.2))
    cell = np.array([width / people, np.clip(width / people, 0.16, 0.3)])  # inches across and down
    figure = new_figure(0.6 + width, 0.8 + cell[1] * rank)
    strip, axes = figure.subplots(2, sharex=True, height_ratios=[0.12, cell[1] * rank])
    # Scaled row by row, or the strongest component would shrink all the others to dots.
    sides = 0.9 * np.sqrt(np.abs(values) / np.abs(values).max(axis=1, keepdims=True)).ravel()
    centres = np.indices(values.shape).reshape(2, -1).T[:, ::-1]
    squares = centres[:, None] + sides[:, None, None] * _CORNERS * cell.min() / cell
    shades = np.where(values.ravel() > 0, "white", "black")
    axes.add_collection(
        PolyCollection(list(squares), facecolors=shades, rasterized=len(shades) > 2000)
    )
    axes.set(facecolor="#9AA3AC", ylim=(rank - 0.5, -0.5), xticks=[], xlabel="Samples")
    axes.set_yticks(range(rank), scores.columns)
    _strip(strip, groups[order])
    _legend(figure, groups)
    return figure


def component(scores: pd.Series, groups: pd.Series, profile: Profile | None) -> Figure:
    """The scores by group, above the gene profile."""
    panels = 1 if profile is None else 2
    figure = new_figure(8, 0.4 + 2 * panels)
    top = figure.add_subplot(panels, 1, 1)
    order = pd.DataFrame({"group": groups, "score": scores}).sort_values(["group", "score"])
    places, many = np.arange(len(order)), len(order) > 150
    colours = _colours(order["group"])
    if many:
        top.vlines(places, 0, order["score"], colors=list(colours), rasterized=True)
    else:
        top.bar(places, order["score"], color=colours)
        top.hlines(order["score"], places - 0.4, places + 0.4, list(colours), lw=2)  # shows zeros
    top.use_sticky_edges = False
    top.axhline(0, color=MUTED, linewidth=0.6, zorder=0)
    top.set(xticks=[], xlabel="Samples", ylabel=f"{scores.name} score", xlim=(-1, len(order)))
    if profile is not None:
        _profile(figure.add_subplot(2, 1, 2), profile)
    _legend(figure, groups)
    return figure


def _profile(axes: Axes, profile: Profile) -> None:
    features = profile.features
    values, ground = features["value"].to_numpy(), "#B8C0C8"
    for direction, colour, size in (("", ground, 2.5), ("up", UP, 5), ("down", DOWN, 5)):
        at = np.flatnonzero(features["direction"] == direction)
        axes.plot(at, values[at], ".", color=colour, markersize=size, mew=0, rasterized=True)
    for line in profile.cuts:
        axes.axhline(line, color=MUTED, linewidth=0.6, linestyle="--")
    members, placed = np.flatnonzero(features["direction"] != ""), [(-1.0, -1.0)]
    for at in members[np.argsort(-features["weight"].to_numpy()[members], kind="stable")]:
        x, y = at / len(values), values[at] / np.ptp(values)
        if all(abs(x - a) > 0.14 or abs(y - b) > 0.1 for a, b in placed):
            placed.append((x, y))
            axes.annotate(
                shorten(features["name"].iloc[at], 14),
                (at, values[at]),
                (0, np.copysign(7, y)),
                textcoords="offset points",
                ha="left" if x < 0.04 else "right" if x > 0.96 else "center",
                va="center",
                fontsize=7,
                bbox={"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 0.5},
            )
        if len(placed) > _NAMED_GENES:
            break
    axes.set(xticks=[], xlabel=profile.across, ylabel=profile.upwards)
    axes.margins(x=0.01, y=0.12)


def sorted_data(binned: dict[str, np.ndarray], groups: dict[str, pd.Series]) -> Figure:
    """One heat map a metagene, under its samples' groups in the same order."""
    columns = min(len(binned), 4)
    rows = -(-len(binned) // columns)
    figure = new_figure(min(1 + 2.6 * columns, 9), 0.5 + 3 * rows)
    grid = figure.subplots(2 * rows, columns, height_ratios=[1, 24] * rows, squeeze=False)
    strips, maps = grid[::2].ravel(), grid[1::2].ravel()
    limit = np.quantile(np.abs(np.stack(list(binned.values()))), 0.99)
    for (name, values), strip, axes in zip(binned.items(), strips, maps, strict=False):
        look = {"cmap": DIVERGING, "vmin": -limit, "vmax": limit, "interpolation": "none"}
        image = axes.imshow(values, aspect="auto", **look)
        axes.set(xticks=[], yticks=[], xlabel="Samples, by falling score")
        _strip(strip, groups[name])
        strip.set_title(name)
    for axes in grid[1::2, 0]:
        axes.set_ylabel("Features, by falling share")
    for spare in (*strips[len(binned) :], *maps[len(binned) :]):
        spare.set_axis_off()
    figure.colorbar(image, ax=list(maps), label="Mean z-score", shrink=0.7 / rows)
    _legend(figure, next(iter(groups.values())))
    return figure


def consensus_map(shares: np.ndarray, groups: pd.Series) -> Figure:
    figure = new_figure(5, 4.5)
    strip, axes = figure.subplots(2, sharex=True, height_ratios=[1, 26])
    image = axes.imshow(shares, vmin=0, vmax=1, cmap="Blues", aspect="auto", interpolation="none")
    axes.set(xticks=[], yticks=[], xlabel="Samples", ylabel="Samples")
    axes.spines[:].set_visible(True)
    _strip(strip, groups)
    figure.colorbar(image, ax=axes, label="Share of runs in one cluster", shrink=0.7)
    _legend(figure, groups)
    return figure


def ica_stability(modules: pd.DataFrame, ranks: pd.DataFrame, stable: float) -> Figure:
    """Each component's stability and, if several ranks were tried, theirs."""
    surveyed = ranks["rank"].nunique() > 1
    figure = new_figure(8 if surveyed or len(modules) > 20 else 5, 2.8)
    panels = figure.subplots(1, 1 + surveyed, sharey=True, squeeze=False)[0]
    numbers = np.arange(len(modules)) + 1
    shades = np.where(modules["stability"] >= stable, PALETTE[0], MUTED)
    panels[0].bar(numbers, modules["stability"], color=shades)
    panels[0].set(xlabel="Component (IC)", ylabel="Stability", ylim=(0, 1.04))
    panels[0].set_xlim(0.3, len(modules) + 0.7)
    if surveyed:
        shades = np.where(ranks["rank"] == len(modules), PALETTE[0], MUTED)
        panels[1].scatter(ranks["rank"], ranks["stability"], s=14, c=shades, alpha=0.7, lw=0)
        panels[1].set(xlabel="Rank tried")
    for axes in panels:
        axes.axhline(stable, color=INK, linewidth=0.6, linestyle="--")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def nmf_ranks(ranks: pd.DataFrame, chosen: int) -> Figure:
    figure = new_figure(5, 2.7)
    axes = figure.subplots()
    axes.axvspan(chosen - 0.12, chosen + 0.12, color=FAINT, label="Chosen")
    axes.plot(ranks["rank"], ranks["cophenetic"], "o-", label="Cophenetic correlation")
    axes.plot(ranks["rank"], ranks["dispersion"], "s-", label="Dispersion")
    axes.set(xlabel="Rank", ylabel="Agreement of the runs", xticks=ranks["rank"])
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def _palette(groups: pd.Series) -> np.ndarray:
    """A colour for each group. Code -1, a sample with no group, takes the last."""
    count = len(groups.cat.categories)
    shades = to_rgba_array([*(PALETTE[i % len(PALETTE)] for i in range(count)), "#B8C0C8"])
    # Past the palette's end its colours come round again, paler.
    shades[:count, 3] = 0.5 ** (np.arange(count) // len(PALETTE))
    return shades


def _colours(groups: pd.Series) -> np.ndarray:
    return _palette(groups)[groups.cat.codes]


def _strip(axes: Axes, groups: pd.Series) -> None:
    axes.imshow(_colours(groups)[None], aspect="auto", interpolation="none")
    axes.set_axis_off()


def _legend(figure: Figure, groups: pd.Series) -> None:
    names: Sequence[str] = [*groups.cat.categories, *["no group"] * bool(groups.isna().any())]
    if len(groups.cat.categories):
        keys = [Patch(facecolor=colour) for colour in _palette(groups)[: len(names)]]
        labels = [shorten(name, 20) for name in names]
        across = max(int(figure.get_figwidth() / (0.55 + 0.07 * max(map(len, labels)))), 1)
        figure.set_figheight(figure.get_figheight() + 0.18 * ((len(names) - 1) // across))
        figure.legend(keys, labels, loc="outside upper center", ncols=across, handlelength=1)
