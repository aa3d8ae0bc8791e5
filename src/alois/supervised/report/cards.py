"""The cards that `predict` and `staging` share, as they share an engine."""

import pandas as pd

from alois.report.blocks import Badge, Card
from alois.report.privacy import PublicResult
from alois.report.wording import stated
from alois.stats.significance import ALPHA
from alois.supervised.names import AMONG_BATCH, AMONG_EVERYONE, AMONG_SAME_VIEWS, CHANCE_LEVEL
from alois.supervised.report.blocks import interval_text, metric_label
from alois.supervised.schema import METRICS, SHUFFLE_TEST

_BEYOND = {AMONG_BATCH: "batch", AMONG_SAME_VIEWS: "which views there are"}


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
