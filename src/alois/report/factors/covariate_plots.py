"""A module's score by covariate: box plots, scatter plots and survival curves."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.cbook import boxplot_stats
from matplotlib.figure import Figure
from matplotlib.path import Path

from alois.interpret.covariates import as_groups, reference_first
from alois.report.sheet import SMALL, WIDTH, Sheet
from alois.report.style import DOWN, INK, MUTED, PALETTE, UP
from alois.report.wording import stated
from alois.stats.effects import NUMBER, SURVIVAL
from alois.stats.survival import kaplan_meier

PANELS = 3
MAX_POINTS = 400
_MAX_LEVELS = 6
_TOP, _BOTTOM = 0.42, 2.3


class _Panel(NamedTuple):
    sheet: Sheet
    left: float
    right: float
    score: pd.Series
    link: Any  # a row of `associations`


def linked(scores: pd.DataFrame, covariates: pd.DataFrame, links: pd.DataFrame) -> Figure:
    width = WIDTH / PANELS
    sheet = Sheet(width * len(links), _BOTTOM + 0.42)
    people, values = covariates.iloc[:, 0], covariates.iloc[:, 1:]
    score = people.map(scores.set_index("sample")[links["module"].iloc[0]])
    for number, link in enumerate(links.itertuples()):
        x = width * number
        sheet.title(x + 0.04, link.covariate, width - 0.2)
        summary = f"{link.measure} {link.effect:.2f}, {stated('q', link.q)}, n = {link.n:,}"
        sheet.text(x + 0.04, 0.28, summary, width - 0.1, SMALL, color=MUTED)
        panel = _Panel(sheet, x + 0.1, x + width - 0.25, score, link)
        if link.measure == SURVIVAL:
            _survival(panel, *(values[f"{link.covariate}: {part}"] for part in ("time", "event")))
        elif link.measure == NUMBER:
            _scatter(panel, values[link.covariate].dropna())
        else:
            _boxes(panel, as_groups(values[link.covariate].mask(lambda text: text == "")))
    return sheet.figure


def _boxes(panel: _Panel, groups: pd.Series) -> None:
    sheet, left, right, score, link = panel
    contrast = getattr(link, "contrast", "")
    named = (level for level in groups.cat.categories if contrast.endswith(f" vs {level}"))
    groups = reference_first(groups, next(named, None))
    levels = [(level, part.to_numpy()) for level, part in score.groupby(groups, observed=True)]
    label = f"{link.module} score"
    if len(levels) > 2:
        levels.sort(key=lambda item: np.median(item[1]))
    if len(levels) > _MAX_LEVELS:
        label += f" ({_MAX_LEVELS} of {len(levels)} groups)"
        levels = levels[: _MAX_LEVELS // 2] + levels[-_MAX_LEVELS // 2 :]
    scale = sheet.x_axis(left, right, _TOP, _BOTTOM, score[groups.notna()], label)
    row = (_BOTTOM - _TOP) / len(levels)
    half = min(0.2, (row - 0.18) / 2)
    jitter = np.random.default_rng(0)
    for number, (level, values) in enumerate(levels):
        y = _TOP + row * (number + 0.5) + 0.06
        color = PALETTE[groups.cat.categories.get_loc(level) % len(PALETTE)]
        sheet.text(left, y - half - 0.08, f"{level} (n = {len(values):,})", right - left, SMALL)
        box = boxplot_stats(values)[0]
        low, q1, median, q3, high = scale([box[k] for k in ("whislo", "q1", "med", "q3", "whishi")])
        sheet.boxes(q1, y - half, q3, y + half, color, alpha=0.2)
        shown = np.sort(values)[_thinned(len(values), link.n)]
        sheet.cloud(
            scale(shown), y + jitter.uniform(-half, half, len(shown)), color, 2.5, alpha=0.7
        )
        sheet.lines([low, q3], y, [q1, high], y, INK, 0.7)
        sheet.lines(median, y - half, median, y + half, INK, 1.5)


def _scatter(panel: _Panel, x: pd.Series) -> None:
    sheet, left, right, score, link = panel
    y = score[x.index]
    across = sheet.x_axis(left + 0.5, right, _TOP, _BOTTOM, x, link.covariate)
    up = sheet.y_axis(left + 0.5, _TOP, _BOTTOM, y, f"{link.module} score")
    shown = np.lexsort((y, x))[_thinned(len(x), len(x))]
    sheet.cloud(across(x)[shown], up(y)[shown], DOWN, 3, alpha=0.6)
    # Medians, since the test is of ranks and a fitted line would follow the outliers.
    bins = (
        x if x.nunique() <= 8 else pd.qcut(x, int(np.clip(len(x) // 15, 2, 6)), duplicates="drop")
    )
    medians = pd.DataFrame({"x": x, "y": y}).groupby(bins, observed=True).median()
    sheet.path(Path(np.column_stack([across(medians["x"]), up(medians["y"])])), INK, 1.3)


def _survival(panel: _Panel, time: pd.Series, event: pd.Series) -> None:
    sheet, left, right, score, _ = panel
    known = time.notna()
    time, event, score = time[known], event[known], score[known]
    high = score > score.median() if score.median() < score.max() else score == score.max()
    across = sheet.x_axis(left + 0.5, right, _TOP + 0.15, _BOTTOM, [0, time.max()], "Time")
    up = sheet.y_axis(left + 0.5, _TOP + 0.15, _BOTTOM, [0, 1], "Share without the event")
    halves = ((~high, "low", DOWN), (high, "high", UP))
    for chosen, _, color in halves:
        times, share, *_ = kaplan_meier(np.column_stack([time[chosen], event[chosen]]))
        steps = np.column_stack([across(times).repeat(2)[1:], up(share).repeat(2)[:-1]])
        sheet.path(Path(pd.DataFrame(steps.round(2)).drop_duplicates().to_numpy()), color, 1.3)
    labels = [(f"{name} score ({chosen.sum():,})", color) for chosen, name, color in halves]
    sheet.legend(left + 0.1, _TOP + 0.04, labels)


def _thinned(count: int, total: int) -> np.ndarray:
    """Evenly spaced positions, this group's share of the points that a panel may hold."""
    kept = min(count, max(2, MAX_POINTS * count // total))
    return np.linspace(0, count - 1, kept).round().astype(int)
