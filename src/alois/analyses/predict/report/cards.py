"""A `predict` result at a glance."""

from alois.analyses.predict.report.findings import headline, main_metric, metric_row
from alois.core.plurals import count_text
from alois.core.result import ResultData
from alois.report.blocks import Badge, Card, Member, Members
from alois.report.style import shorten
from alois.supervised.report.blocks import interval_text, metric_label
from alois.supervised.report.cards import accuracy

ACCURACY, PANEL = "How well it is predicted", "The marker panel"
_IN_A_VIEW = 5


def cards(result: ResultData) -> list[Card]:
    if not result.applied:
        return [accuracy(result, ACCURACY), _panel(result)]
    scored = "metrics" in result.tables
    return [accuracy(result, ACCURACY, result.summary["model"])] if scored else []


def _panel(result: ResultData) -> Card:
    table, stages = result.tables["panel"], result.model["stages"]
    name = count_text(len(table), "feature")
    facts = [(metric_label(main_metric(result)), interval_text(metric_row(result, "panel")))]
    if not headline(result)[1]:
        return Card("Panel", name, PANEL, [Badge("Not shown to be markers", "doubt")], facts)
    members = [
        Members(
            str(view),
            [
                Member(
                    shorten(row.feature, 36),
                    "up" if row.weight > 0 else "down",
                    row.stage if len(stages) > 2 else "",
                )
                for row in rows.head(_IN_A_VIEW).itertuples()
            ],
            len(rows),
        )
        for view, rows in table.groupby("view", sort=False)
    ]
    target = f"a higher {result.model['label']}"
    if stages:
        target = "the class beside it" if len(stages) > 2 else stages[-1]
    steady = Badge(f"{(table['frequency'] >= 0.8).sum()} chosen in 80% of folds or more")
    key = f"↑ more of it points to {target}, ↓ less does, given the others"
    return Card("Panel", name, PANEL, [steady], facts, members, key)
