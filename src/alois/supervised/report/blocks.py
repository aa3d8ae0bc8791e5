"""The blocks, cards and colours that reports of predictions share."""

from collections.abc import Mapping, Sequence
from functools import partial

import pandas as pd

from alois.core.data.levels import control_level
from alois.report.blocks import Badge, Block, Card, Plot, Table
from alois.report.drawing.colors import group_colors
from alois.report.privacy import PublicResult
from alois.report.style import INK
from alois.report.wording import stated
from alois.stats.significance import ALPHA
from alois.supervised.report import figures
from alois.supervised.schema import (
    AMONG_BATCH,
    AMONG_EVERYONE,
    AMONG_SAME_VIEWS,
    CHANCE_LEVEL,
    METRICS,
    SHUFFLE_TEST,
    SHUFFLES,
)

NOT_ESTIMABLE = "not estimable"
_SPELLINGS = {"auc": "AUC", "brier": "Brier score", "ppv": "PPV", "npv": "NPV"}
_SPELLINGS |= {"r2": "R²", "mae": "Mean absolute error", "rmse": "RMSE"}
_BEYOND = {AMONG_BATCH: "batch", AMONG_SAME_VIEWS: "which views there are"}
# For the model that is quoted, the one that it is mainly compared with, and two others.
_MODELS = (INK, "#CC6677", "#C2A93F", "#88CCEE")


def metric_label(metric: str) -> str:
    """A metric's name as the page spells it."""
    return _SPELLINGS.get(metric, metric.replace("_", " ").capitalize())


def interval_text(row: "pd.Series", *, signed: bool = False, digits: int = 2) -> str:
    """Text such as `0.84 (0.79 to 0.89)`, from a row with value, low and high."""
    if pd.isna(row["value"]):
        return NOT_ESTIMABLE
    form = f"{'+' if signed else ''}z.{digits}f"
    span = "" if pd.isna(row["low"]) else f" ({row['low']:{form}} to {row['high']:{form}})"
    return f"{row['value']:{form}}{span}"


def metrics_table(
    metrics: pd.DataFrame,
    caption: str,
    *,
    by: Sequence[str] = ("model",),
    source: str = "metrics",
    signed: bool = False,
    digits: int = 2,
) -> Table:
    """One row for each value of `by` and one column a metric, both in the order given."""
    rows: dict[tuple[object, ...], dict[str, object]] = {}
    for _, row in metrics.iterrows():
        cells = rows.setdefault(tuple(row[list(by)]), {name: row[name] for name in by})
        cells[metric_label(row["metric"])] = interval_text(row, signed=signed, digits=digits)
    return Table(pd.DataFrame(rows.values()).fillna(""), caption, source)


def metrics_plot(
    metrics: pd.DataFrame,
    caption: str,
    *,
    name: str = "metrics",
    panel: str = "metric",
    label: str = "",
    reference: float | None = None,
) -> Plot:
    """A dot and interval for each model, in one panel for each value of the column `panel`."""
    titled = [
        (metric_label(str(title)) if panel == "metric" else str(title), rows)
        for title, rows in metrics.groupby(panel, sort=False)
    ]
    return Plot(name, caption, partial(figures.intervals, titled, label, reference))


def roc_plot(curves: pd.DataFrame, caption: str, *, panel: str) -> Plot:
    """Each model's curve, in one panel for each value of the column `panel`."""
    return Plot("roc", caption, partial(figures.roc, curves, panel))


def accuracy(result: PublicResult, section: str, model: str = "default") -> Card:
    """The card with a model's main metrics, and badges for the tests against chance."""
    metrics = result[METRICS]
    rows = metrics[metrics["model"] == model].set_index("metric")
    main, *others = ("auc", "balanced_accuracy") if result.model["stages"] else ("r2", "mae")
    facts = [(metric_label(name), interval_text(rows.loc[name])) for name in others]
    who = "new people of known label" if result.applied else "held-out people"
    facts.append(("Measured", f"The {model} model on {who}, with 95% intervals."))
    name = f"{metric_label(main)} {interval_text(rows.loc[main])}"
    return Card("Accuracy", name, section, _badges(result, rows.loc[main], main), facts)


def _badges(result: PublicResult, row: pd.Series, metric: str) -> list[Badge]:
    above_chance = row["low"] > CHANCE_LEVEL[metric]
    if result.applied:
        doubt = Badge("Not shown to beat chance", "doubt")
        return [Badge("Beats chance", "good") if above_chance else doubt]
    p = result[SHUFFLE_TEST].set_index("among")["p"]
    if p[AMONG_EVERYONE] > ALPHA:
        return [Badge(f"Not shown to beat chance, {stated('p', p[AMONG_EVERYONE])}", "doubt")]
    badges = [
        Badge(f"Holds beyond {name}, {stated('p', p[among])}", "good")
        if p[among] <= ALPHA
        else Badge(f"Not shown beyond {name}, {stated('p', p[among])}", "doubt")
        for among, name in _BEYOND.items()
        if among in p
    ]
    if not above_chance:
        badges.append(Badge("Its interval includes chance", "doubt"))
    if all(badge.tone == "good" for badge in badges):
        badges.insert(0, Badge(f"Beats chance, {stated('p', p[AMONG_EVERYONE])}", "good"))
    if result.summary.get("batch_p", 1) <= ALPHA:
        badges.append(Badge("Batch alone predicts it", "doubt"))
    return badges


def shuffle_blocks(tables: Mapping[str, pd.DataFrame], quick: bool) -> list[Block]:
    """The test's figure and table. `quick` says that only linear models were refitted."""
    tests = tables[SHUFFLE_TEST.name]
    measure = "auc" if "auc" in tests else "correlation"
    caption = (
        f"{metric_label(measure)} on held-out people, with the true labels (line) and with "
        "shuffled ones, retrained each time."
        + " As the better of two linear models counts, chance lies a little high."
        * quick
    )
    draw = partial(figures.shuffles, tables[SHUFFLES.name], tests, measure, metric_label(measure))
    return [
        Plot("shuffles", caption, draw),
        Table(tests, "The shuffled-label test.", SHUFFLE_TEST.name),
    ]


def stage_colors(stages: Sequence[str]) -> dict[str, str]:
    """A colour for each class. The control takes the first."""
    control = control_level(stages)
    return group_colors(sorted(stages, key=lambda stage: stage != control))


def model_colors(*others: str) -> Mapping[str, str]:
    """The colours of the default model and of up to three others."""
    return dict(zip(("default", *others), _MODELS, strict=False))
