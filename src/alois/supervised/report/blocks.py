"""The blocks, cards and colours that reports of predictions share."""

from collections.abc import Mapping, Sequence
from functools import partial

import pandas as pd

from alois.core.data.levels import control_level
from alois.report.blocks import Badge, Card, Plot, Section, Table
from alois.report.drawing.colors import group_colors
from alois.report.privacy import PublicResult
from alois.report.style import INK
from alois.report.wording import list_text, stated
from alois.stats.significance import ALPHA
from alois.supervised.report import figures
from alois.supervised.schema import (
    AMONG_BATCH,
    AMONG_EVERYONE,
    AMONG_SAME_VIEWS,
    BLEND,
    CHANCE_LEVEL,
    METRICS,
    SHUFFLE_TEST,
    SHUFFLES,
)

NOT_ESTIMABLE = "not estimable"
_SPELLINGS = {"auc": "AUC", "brier": "Brier score", "ppv": "PPV", "npv": "NPV"}
_SPELLINGS |= {"r2": "R²", "mae": "Mean absolute error", "rmse": "RMSE"}
_IN_SENTENCES = {"auc": "AUC", "r2": "R²", "mae": "mean absolute error"}
_BEYOND = {AMONG_BATCH: "batch", AMONG_SAME_VIEWS: "missing views"}
# For the model that is quoted, the one that it is mainly compared with, and two others.
_MODELS = (INK, "#CC6677", "#C2A93F", "#88CCEE")


def metric_label(metric: str) -> str:
    """A metric's name as the page spells it."""
    return _SPELLINGS.get(metric, metric.replace("_", " ").capitalize())


def interval_text(row: "pd.Series", *, signed: bool = False, digits: int = 2) -> str:
    """Text such as `0.84 (0.79 to 0.89)`, from a row with value, low and high."""
    if pd.isna(row["value"]):
        return NOT_ESTIMABLE
    # A difference keeps its sign when it rounds to zero, since the verdict rests on it.
    form = f"{'+' if signed else 'z'}.{digits}f"
    span = "" if pd.isna(row["low"]) else f" ({row['low']:{form}} to {row['high']:{form}})"
    return f"{row['value']:{form}}{span}"


def metrics_table(
    metrics: pd.DataFrame,
    caption: str,
    *,
    by: Sequence[str] = ("model",),
    source: str = "metrics",
    signed: bool = False,
) -> Table:
    """One row for each value of `by` and one column a metric. Differences are `signed`."""
    rows: dict[tuple[object, ...], dict[str, object]] = {}
    digits = 3 if signed else 2
    for _, row in metrics.iterrows():
        cells = rows.setdefault(tuple(row[list(by)]), {name: row[name] for name in by})
        cells[metric_label(row["metric"])] = interval_text(row, signed=signed, digits=digits)
    return Table(pd.DataFrame(rows.values()).fillna(""), caption, source)


def metrics_plot(
    metrics: pd.DataFrame, caption: str, name: str, label: str = "", reference: float | None = None
) -> Plot:
    """A dot and interval for each model, in a panel for each `title` or else for each metric."""
    titles = metrics["title"] if "title" in metrics else metrics["metric"].map(metric_label)
    panels = list(metrics.groupby(titles.to_numpy(), sort=False))
    return Plot(name, caption, partial(figures.intervals, panels, label, reference))


def roc_plot(curves: pd.DataFrame, caption: str, *, panel: str) -> Plot:
    """Each model's curve, in one panel for each value of the column `panel`."""
    return Plot("roc", caption, partial(figures.roc, curves, panel))


def main_metrics(result: PublicResult) -> tuple[str, str]:
    """The metric that is quoted, which is the AUC or R-squared, and the one given beside it."""
    return ("auc", "balanced_accuracy") if result.model["stages"] else ("r2", "mae")


def metric_row(result: PublicResult, model: str, metric: str = "") -> pd.Series:
    """One model's value and limits for a metric, by default the one that is quoted."""
    rows = result[METRICS].set_index(["model", "metric"])
    return rows.loc[(model, metric or main_metrics(result)[0])]


def is_above_chance(result: PublicResult, model: str = "default") -> bool:
    """Whether the interval of the quoted metric lies above chance."""
    return bool(metric_row(result, model)["low"] > CHANCE_LEVEL[main_metrics(result)[0]])


def performance_text(result: PublicResult, model: str, *metrics: str) -> str:
    """A model's metrics in words: those named, or else the main ones."""
    return list_text(
        f"{_IN_SENTENCES.get(metric, metric.replace('_', ' '))} "
        f"{interval_text(metric_row(result, model, metric))}"
        for metric in metrics or main_metrics(result)
    )


def deciding_tests(result: PublicResult) -> pd.Series:
    """The p-values of the shuffled-label tests on which a claim rests, by their blocks.

    Shuffles within small batches have little power. Where the accuracy is conditional already, they
    can only count against a claim if the batch goes with the label.
    """
    p = result[SHUFFLE_TEST].set_index("among")["p"]
    is_balanced = "design" in result.summary and result.summary.get("batch_p", 0) > ALPHA
    return p.drop(AMONG_BATCH) if is_balanced and p.get(AMONG_BATCH, 0) > ALPHA else p


def shuffle_test_name(result: PublicResult) -> str:
    """The shuffled-label test, with the model that it refits."""
    refitted = (
        "linear models" if result.settings["shuffle_test"] == "linear" else "the default model"
    )
    return f"shuffled-label test of {refitted}"


def blend_text(result: PublicResult) -> str:
    """Each learner's share of the default model, such as `logistic 40%, forest 60%`."""
    return ", ".join(f"{row.model} {row.share:.0%}" for row in result[BLEND].itertuples())


def chance_badge(above_chance: bool) -> Badge:
    """The badge that says whether an interval lies above chance."""
    doubt = Badge("Not shown to beat chance", "doubt")
    return Badge("Beats chance", "good") if above_chance else doubt


def accuracy_cards(result: PublicResult, section: str) -> list[Card]:
    """The card with the quoted model's main metrics and tests, if accuracy was measured."""
    if METRICS not in result:
        return []
    model, who = result.summary.get("model", "default"), "held-out people"
    if result.applied:
        who, badges = "new people of known label", [chance_badge(is_above_chance(result, model))]
    else:
        badges = _test_badges(result)
    main, second = (
        (metric_label(metric), interval_text(metric_row(result, model, metric)))
        for metric in main_metrics(result)
    )
    facts = [second, ("Measured", f"The {model} model on {who}, with 95% intervals.")]
    return [Card("Accuracy", " ".join(main), section, badges, facts)]


def _test_badges(result: PublicResult) -> list[Badge]:
    p = deciding_tests(result)
    if p[AMONG_EVERYONE] > ALPHA:
        return [Badge(f"Not shown to beat chance, {stated('p', p[AMONG_EVERYONE])}", "doubt")]
    if result.summary.get("design", {}).get("confounded"):
        return [Badge("Confounded", "doubt")]
    badges = [
        Badge(f"Not explained by {name}, {stated('p', p[among])}", "good")
        if p[among] <= ALPHA
        else Badge(f"Not shown beyond {name}, {stated('p', p[among])}", "doubt")
        for among, name in _BEYOND.items()
        if among in p
    ]
    if not is_above_chance(result):
        badges.append(Badge("Its interval includes chance", "doubt"))
    if all(badge.tone == "good" for badge in badges):
        badges.insert(0, Badge(f"Beats chance, {stated('p', p[AMONG_EVERYONE])}", "good"))
    if result.summary.get("batch_p", 1) <= ALPHA:
        is_allowed_for = "design" in result.summary  # as it is since format 3
        badges.append(Badge("Batch alone predicts it", "plain" if is_allowed_for else "doubt"))
    return badges


def shuffle_section(result: PublicResult) -> Section:
    """The section with the figure and table of the shuffled-label test."""
    tests, measure = result[SHUFFLE_TEST], "auc" if result.model["stages"] else "correlation"
    caption = (
        f"{metric_label(measure)} on held-out people, with the true labels (line) and with "
        "shuffled ones, retrained each time."
    )
    if result.settings["shuffle_test"] == "linear":
        caption += " As the better of two linear models counts, chance lies a little high."
    draw = partial(figures.shuffles, result[SHUFFLES], tests, measure, metric_label(measure))
    table = Table(tests, "The shuffled-label test.", SHUFFLE_TEST.name)
    return Section("Could it be chance?", [Plot("shuffles", caption, draw), table])


def stage_colors(stages: Sequence[str]) -> dict[str, str]:
    """A colour for each class. The control takes the first."""
    control = control_level(stages)
    return group_colors(sorted(stages, key=lambda stage: stage != control))


def model_colors(*others: str) -> Mapping[str, str]:
    """The colours of the default model and of up to three others."""
    return dict(zip(("default", *others), _MODELS, strict=False))
