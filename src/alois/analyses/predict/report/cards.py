"""A `predict` result at a glance."""

from dataclasses import replace

import numpy as np

from alois.analyses.predict.report.findings import (
    STABLE_FREQUENCY,
    failed_batches,
    headline,
    main_label,
    named_batches,
)
from alois.analyses.predict.schema import COMPARISONS, PANEL
from alois.core.plurals import count_text
from alois.report.blocks import Badge, Card, Member, Members
from alois.report.privacy import PublicResult
from alois.report.style import shorten
from alois.supervised.report.blocks import accuracy_cards, interval_text, main_metrics, metric_row
from alois.supervised.schema import CHANCE_LEVEL

ACCURACY_SECTION, PANEL_SECTION = "How well it is predicted", "The marker panel"
_FEATURES_PER_VIEW = 5  # features that the card lists for each view


def cards(result: PublicResult) -> list[Card]:
    """The cards for the accuracy and, in a fit, for the panel."""
    scored = accuracy_cards(result, ACCURACY_SECTION)
    if result.applied:
        return scored
    for badge in filter(None, [_against_yardstick(result), _other_batches(result)]):
        scored = [replace(card, badges=[*card.badges, badge]) for card in scored]
    return [*scored, _panel(result)]


def _against_yardstick(result: PublicResult) -> Badge | None:
    gaps = result.get(COMPARISONS).query("model == 'default' and against == 'yardstick'")
    for gap in gaps[gaps["metric"] == main_metrics(result)[0]].itertuples():
        if gap.low > 0:
            return Badge("Beats the yardstick", "good")
        return Badge(
            f"{'Worse than' if gap.high < 0 else 'Not shown to beat'} the yardstick", "doubt"
        )
    return None


def _other_batches(result: PublicResult) -> Badge | None:
    """The verdict on other sites, from the batches that were held out."""
    rows, metric = named_batches(result), main_metrics(result)[0]
    tested = rows["batch"].nunique()
    rows = rows[(rows["model"] == "default") & (rows["metric"] == metric)].dropna(subset="value")
    if failed := failed_batches(result):
        return Badge(f"Fails in {len(failed)} of {tested} held-out batches", "doubt")
    if rows.empty:
        return None
    # The batches are independent, so the margin of their mean follows from their own margins.
    margin = np.linalg.norm(rows["value"] - rows["low"]) / len(rows)
    if rows["value"].mean() - margin > CHANCE_LEVEL[metric]:
        return Badge(f"Holds in {count_text(len(rows), 'held-out batch')}", "good")
    return Badge("Not shown in held-out batches", "doubt")


def _panel(result: PublicResult) -> Card:
    table, stages = result[PANEL], result.model["stages"]
    name = count_text(len(table), "feature")
    facts = [(main_label(result), interval_text(metric_row(result, "panel")))]
    if not headline(result)[1]:
        doubt = Badge("Not shown to be markers", "doubt")
        return Card("Panel", name, PANEL_SECTION, [doubt], facts)
    members = []
    for view, rows in table.groupby("view", sort=False):
        leading = [
            Member(
                shorten(row.feature, 36),
                "up" if row.weight > 0 else "down",
                row.stage if len(stages) > 2 else "",
            )
            for row in rows.head(_FEATURES_PER_VIEW).itertuples()
        ]
        members.append(Members(str(view), leading, len(rows)))
    target = f"a higher {result.model['label']}"
    if stages:
        target = "the class beside it" if len(stages) > 2 else stages[-1]
    n_stable = (table["frequency"] >= STABLE_FREQUENCY).sum()
    stable = Badge(f"{n_stable} chosen in 80% of folds or more")
    key = f"↑ more of it points to {target}, ↓ less does, given the others"
    return Card("Panel", name, PANEL_SECTION, [stable], facts, members, key)
