"""A forecast of progression at a glance."""

from alois.analyses.progression.report.findings import headline_rows, leading_modality
from alois.analyses.progression.report.selection import (
    at_first_landmark,
    landmarks_text,
    riskier_values,
    time_text,
)
from alois.analyses.progression.schema import DIFFERENCES, IMPORTANCE, INCIDENCE, METRICS
from alois.report.blocks import Badge, Card, Member, Members
from alois.report.privacy import PublicResult
from alois.report.style import shorten
from alois.report.wording import list_text
from alois.supervised.report.blocks import chance_badge, interval_text

ACCURACY, DRIVERS = "Accuracy", "What drives the forecast"
_INPUTS_SHOWN_PER_MODALITY = 4


def cards(result: PublicResult) -> list[Card]:
    """The cards on accuracy and on the most important inputs."""
    parts = (METRICS, _accuracy), (IMPORTANCE, _drivers)
    return [card for table, part in parts if table in result for card in part(result)]


def _accuracy(result: PublicResult) -> list[Card]:
    rows = headline_rows(result, METRICS).query("model == 'default'")
    if rows.empty:
        return []
    row = rows.iloc[0]
    badges = [chance_badge(row["low"] > 0.5)]
    if result.summary.get("design", {}).get("confounded"):
        badges = [Badge("Confounded", "doubt")]
    elif DIFFERENCES in result:
        gaps = headline_rows(result, DIFFERENCES)
        for gap in gaps.query("model == 'default' and reference == 'last_visit'").itertuples():
            if gap.low > 0:
                badges.append(Badge("Beats a model of the last visit", "good"))
            else:
                verdict = "Worse than" if gap.high < 0 else "Not shown to beat"
                badges.append(Badge(f"{verdict} a model of the last visit", "doubt"))
    who = "new" if result.applied else "held-out"
    within = f"The event within {time_text(result, row['horizon'])} of {landmarks_text(result)}"
    facts = [("Forecast", f"{within}, in {who} people.")]
    if INCIDENCE in result:
        rates = result[INCIDENCE]
        for rate in at_first_landmark(rates[rates["horizon"] == row["horizon"]]).itertuples():
            text = f"{rate.predicted:.1%} predicted, {rate.observed:.1%} observed"
            facts.append(("Calibration", f"{text}, from {time_text(result, rate.landmark)}."))
    return [Card("Accuracy", f"AUC {interval_text(row)}", ACCURACY, badges, facts)]


def _drivers(result: PublicResult) -> list[Card]:
    inputs = result[IMPORTANCE].query("kind == 'input' and metric == 'auc'")
    if inputs["value"].isna().all():
        return []
    clear = inputs[inputs["low"] > 0]
    name = list_text(map(riskier_values, clear.itertuples()), 3) or "No single input"
    if (modality := leading_modality(result[IMPORTANCE])) is not None:
        name = f"{shorten(modality.name, 26)} as a whole" + f", then {name}" * bool(len(clear))
    members = []
    for modality, rows in inputs.groupby("modality", sort=False):
        leading = [
            Member(riskier_values(row), detail=f"{row.value:z.3f}{'*' * (row.low > 0)}")
            for row in rows.head(_INPUTS_SHOWN_PER_MODALITY).itertuples()
        ]
        members.append(Members(str(modality), leading, len(rows)))
    key = (
        "The AUC lost without each input, with the values that clearly go with a higher risk. "
        "* marks an interval above 0. None is shown to be a cause."
    )
    return [Card("Drivers", name, DRIVERS, members=members, key=key)]
