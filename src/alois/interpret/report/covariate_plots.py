"""A module's score by covariate: box plots, scatter plots and survival curves."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from alois.core.errors import InputError, a_few
from alois.core.ledger import DROPPED
from alois.design.covariates import MIN_GROUP, as_groups
from alois.interpret.report.module_result import ModuleResult
from alois.interpret.schema import ASSOCIATIONS, COVARIATES, SCORES, survival_headings
from alois.report.blocks import Plot
from alois.report.drawing.axes import Axis
from alois.report.drawing.charts import BARE, Panel, grid
from alois.report.drawing.colors import Colors
from alois.report.drawing.layout import Layout
from alois.report.drawing.marks import Box
from alois.report.drawing.sheet import Key, Sheet
from alois.report.privacy import PublicResult
from alois.report.style import FAINT, INK, MUTED, SMALL
from alois.report.wording import stated
from alois.stats.effects import NUMBER, SURVIVAL
from alois.stats.survival import kaplan_meier

MAX_PANELS = 3  # that fit side by side
MAX_POINTS, MAX_POINTS_ON_REQUEST = 400, 3000  # the first keeps the page small
_MAX_LEVELS = 6  # boxes that fit a panel
_HEIGHT, _HEADING = 2.75, 0.32  # inches
_LOW, _HIGH = "#8C96A0", INK  # scores; a colour would be taken for a group's


class _ScorePanel(NamedTuple):
    sheet: Sheet
    cell: Box
    values: np.ndarray
    label: str
    points: int = MAX_POINTS  # that the panel may hold


def linked_covariates(
    scores: pd.DataFrame, covariates: pd.DataFrame, links: pd.DataFrame, layout: Layout
) -> Sheet:
    """Draw a panel for each of these rows of `associations`, which are all of one module."""
    sheet, cells = grid(layout, len(links), 3, _HEIGHT, least=2.6)
    module = links["module"].iloc[0]
    score = _aligned(scores, covariates, module)
    for cell, link in zip(cells, links.itertuples(), strict=True):
        below = _heading(sheet, cell, link.covariate, _test_text(link))
        panel = _ScorePanel(sheet, below, score, f"{module} score")
        _draw_panel(panel, covariates, link.covariate, link.measure, layout, _MAX_LEVELS)
    return sheet


def one_covariate(
    scores: pd.DataFrame,
    covariates: pd.DataFrame,
    module: str,
    name: str,
    link: Any,
    layout: Layout,
) -> Sheet:
    """Draw a score by one covariate, with every group. `link` is its test, or None."""
    if name not in covariates:
        measure, levels = SURVIVAL, 0
    elif covariates[name].dtype.kind in "iuf" and (link is None or link.measure == NUMBER):
        measure, levels = NUMBER, 0
    else:
        measure, levels = "", len(layout.colors.groups(name))
    sheet, (cell,) = grid(layout, 1, 4.2, max(_HEIGHT + 0.3, 0.85 + 0.35 * levels))
    below = _heading(sheet, cell, name, "" if link is None else _test_text(link))
    panel = _ScorePanel(sheet, below, _aligned(scores, covariates, module), f"{module} score")
    panel = panel._replace(points=MAX_POINTS_ON_REQUEST)
    _draw_panel(panel, covariates, name, measure, layout, levels)
    return sheet


def _aligned(scores: pd.DataFrame, covariates: pd.DataFrame, module: str) -> np.ndarray:
    rows = pd.Index(scores["sample"]).get_indexer(covariates.iloc[:, 0])
    return np.where(rows < 0, np.nan, scores[module].to_numpy(float)[rows])


def _test_text(link: Any) -> str:
    return f"{link.measure} {link.effect:.2f}, {stated('q', link.q)}, n = {link.n:,}"


def _heading(sheet: Sheet, cell: Box, title: str, test: str) -> Box:
    sheet.title(cell.left + 0.04, cell.top + 0.12, title, cell.width - 0.2)
    sheet.text(cell.left + 0.04, cell.top + 0.28, test, cell.width - 0.1, SMALL, color=MUTED)
    return cell._replace(top=cell.top + (_HEADING if test else 0.18))


def _draw_panel(
    scores: _ScorePanel,
    covariates: pd.DataFrame,
    name: str,
    measure: str,
    layout: Layout,
    max_levels: int,
) -> None:
    if measure == SURVIVAL:
        time, event = (covariates[heading].to_numpy(float) for heading in survival_headings(name))
        _survival_curves(scores, time, event)
    elif measure == NUMBER:
        _scatter(scores, covariates[name].to_numpy(float), name)
    else:
        _boxes(scores, _as_text(covariates[name]), name, layout.colors, max_levels)


def _as_text(groups: pd.Series) -> np.ndarray:
    """Results of format 1 hold some groups as numbers."""
    if groups.dtype.kind in "biuf":
        groups = as_groups(groups)
    return np.asarray(groups.to_numpy(object))


def _boxes(
    scores: _ScorePanel, groups: np.ndarray, name: str, palette: Colors, max_levels: int
) -> None:
    (sheet, cell, score, label, points), colors = scores, palette.groups(name)
    parts = {level: np.sort(score[(groups == level) & np.isfinite(score)]) for level in colors}
    levels = [level for level, values in parts.items() if len(values) >= MIN_GROUP]
    total = sum(len(parts[level]) for level in levels)
    if len(levels) > max_levels or (len(levels) > 2 and not palette.has_order(name)):
        levels.sort(key=lambda level: np.median(parts[level]))
    if len(levels) > max_levels:
        label += f" (lowest and highest of {len(levels)} groups)"
        levels = levels[: max_levels // 2] + levels[-max_levels // 2 :]
    ends = [end for level in levels for end in parts[level][[0, -1]]]
    panel = Panel(sheet, cell, Axis(ends, label), BARE, left=0.14, rules=True)
    box, jitter = panel.box, np.random.default_rng(0)
    row = box.height / max(len(levels), 1)
    edges = box.top + row * np.arange(1, len(levels))
    sheet.lines(box.left, edges, box.right, edges, FAINT, 0.5)
    half = min(0.2, (row - 0.19) / 2)
    for number, level in enumerate(levels):
        values, color, y = parts[level], colors[level], box.top + row * (number + 0.5) + 0.06
        sheet.text(box.left, y - half - 0.075, f"{level} (n = {len(values):,})", box.width, SMALL)
        low, q1, median, q3, high = panel.x(_five_numbers(values))
        sheet.boxes(q1, y - half, q3, y + half, color, alpha=0.2)
        shown = panel.x(values[_thinned(len(values), total, points)])
        sheet.dots(shown, y + jitter.uniform(-half, half, len(shown)), color, 2.5, alpha=0.7)
        sheet.lines([low, q3], y, [q1, high], y, INK, 0.7)
        sheet.lines(median, y - half, median, y + half, INK, 1.5)


def _five_numbers(ordered: np.ndarray) -> list[float]:
    """Tukey's: each whisker ends at the last value within 1.5 boxes of the box."""
    q1, median, q3 = np.interp((0.25, 0.5, 0.75), np.linspace(0, 1, len(ordered)), ordered)
    near = ordered[(ordered >= q1 - 1.5 * (q3 - q1)) & (ordered <= q3 + 1.5 * (q3 - q1))]
    return [min(near[0], q1), q1, median, q3, max(near[-1], q3)]


def _scatter(scores: _ScorePanel, x: np.ndarray, name: str) -> None:
    complete = np.isfinite(x + scores.values)
    x, y = x[complete], scores.values[complete]
    across = Axis(x, name, whole=not (x % 1).any())
    panel = Panel(scores.sheet, scores.cell, across, Axis(y, scores.label))
    shown = np.lexsort((y, x))[_thinned(len(x), len(x), scores.points)]
    panel.dots(x[shown], y[shown], MUTED, 3, alpha=0.6)
    # Medians, since the test is of ranks and a fitted line would follow the outliers.
    if len(edges := np.unique(x)) > 8:
        edges = np.quantile(x, np.linspace(0, 1, int(np.clip(len(x) // 15, 2, 6)) + 1)[1:])
    bins = np.searchsorted(edges, x)
    parts = [bins == one for one, count in enumerate(np.bincount(bins)) if count >= MIN_GROUP]
    panel.line([np.median(x[part]) for part in parts], [np.median(y[part]) for part in parts])


def _survival_curves(scores: _ScorePanel, time: np.ndarray, event: np.ndarray) -> None:
    """Draw Kaplan-Meier curves for those above and below the median score."""
    sheet, cell, score, *_ = scores
    complete = np.isfinite(time + score)
    time, event, score = time[complete], event[complete], score[complete]
    median = np.median(score)
    high = score > median if median < score.max() else score == score.max()
    halves = [half for half in ((~high, "low", _LOW), (high, "high", _HIGH)) if half[0].any()]
    keys = [Key(f"{name} score ({part.sum():,})", color, "line") for part, name, color in halves]
    cell = cell._replace(top=sheet.legend(cell.left + 0.04, cell.top + 0.03, keys, cell.right))
    x, y = Axis((0, time.max()), "Time"), Axis((0, 1), "Share without the event")
    panel = Panel(sheet, cell, x, y)
    for chosen, _, color in halves:
        times, share, *_ = kaplan_meier(np.column_stack([time[chosen], event[chosen]]))
        panel.steps(times, share, color)


def _thinned(count: int, total: int, points: int) -> np.ndarray:
    """Evenly spaced positions, this group's share of the points that a panel may hold."""
    kept = min(count, max(2, points * count // max(total, 1)))
    return np.linspace(0, count - 1, kept).round().astype(int)


def sample_columns(result: PublicResult) -> pd.DataFrame:
    """The ids, then each column of the sample table that the result keeps for figures."""
    columns = result[COVARIATES] if COVARIATES in result else result[SCORES][["sample"]]
    if "groups" in result and (column := result.summary["groups"]["column"]) not in columns:
        groups = result["groups"].set_index("sample")["group"]
        columns = columns.assign(**{column: columns.iloc[:, 0].map(groups).fillna("")})
    return columns


def covariate_plots_of(shown: PublicResult, name: str, modules: Sequence[str] = ()) -> list[Plot]:
    """A plot of the score by the covariate `name`, for each of these modules or of all."""
    result = ModuleResult(**vars(shown))
    if not result.modules:
        raise InputError("Only modules and signatures have scores to draw against a covariate.")
    if unknown := [module for module in modules if module not in result.modules]:
        raise InputError(
            f"There is no module {a_few(unknown)}. There are {a_few(result.modules, 40)}."
        )
    columns = sample_columns(result)
    _require_shown(result, columns, name)
    plots = []
    for module in modules or result.modules:
        tests = result.rows_of(ASSOCIATIONS, module).itertuples()
        link = next((test for test in tests if test.covariate == name), None)
        caption = f"The score of {module} by {name}."
        if name in result.summary.get("design", {}).get("adjusted", ()):
            caption += " It was adjusted for, and so was not tested."
        if len(columns) > (most := MAX_POINTS_ON_REQUEST):
            caption += f" Points show about {most:,} people; lines use everyone."
        draw = partial(one_covariate, result[SCORES], columns, module, name, link)
        plots.append(Plot(f"{module}_by_{name}", caption, draw))
    return plots


def _require_shown(result: PublicResult, columns: pd.DataFrame, name: str) -> None:
    """A result keeps no column of ids or dates, and no rare or personal names of groups."""
    names = [str(column) for column in columns.columns[1:]]
    stems = dict.fromkeys(heading.rpartition(": ")[0] for heading in names)
    survival_outcomes = [stem for stem in stems if set(survival_headings(stem)) <= set(names)]
    parts = {heading for outcome in survival_outcomes for heading in survival_headings(outcome)}
    shown = [*(n for n in names if n not in parts), *survival_outcomes]
    if name in shown:
        return
    dropped = result.get(DROPPED)
    reasons = dropped["reason"][(dropped["kind"] == "column") & (dropped["name"] == name)]
    why = f" ({reasons.iloc[0]})" if len(reasons) else ""
    rest = f"It has {a_few(shown, 40)}." if shown else "Run the analysis with --samples."
    raise InputError(f"This result keeps no column '{name}' to draw{why}. {rest}")
