"""A `predict` result at a glance."""

from alois.analyses.predict.report.findings import STABLE_FREQUENCY, headline, main_label
from alois.analyses.predict.schema import PANEL
from alois.core.plurals import count_text
from alois.report.blocks import Badge, Card, Member, Members
from alois.report.privacy import PublicResult
from alois.report.style import shorten
from alois.supervised.report.blocks import accuracy_cards, interval_text, metric_row

ACCURACY_SECTION, PANEL_SECTION = "How well it is predicted", "The marker panel"
_FEATURES_PER_VIEW = 5  # features that the card lists for each view


def cards(result: PublicResult) -> list[Card]:
    """The cards for the accuracy and, in a fit, for the panel."""
    scored = accuracy_cards(result, ACCURACY_SECTION)
    return scored if result.applied else [*scored, _panel(result)]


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
