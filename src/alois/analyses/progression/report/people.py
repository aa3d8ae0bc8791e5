"""The sections on who was forecast, their risks, and what drives those. No one is named."""

from functools import partial

import pandas as pd

from alois.analyses.progression.report import figures
from alois.analyses.progression.report.cards import DRIVERS
from alois.analyses.progression.report.selection import (
    at_first_landmark,
    at_main_horizon,
    axis_unit,
    has_several_landmarks,
    in_words,
    riskier_values,
    time_text,
)
from alois.analyses.progression.schema import (
    ADDED_VALUE,
    AVAILABILITY,
    FLOW,
    IMPORTANCE,
    PREDICTIONS,
    REASONS,
    RISK_OVER_TIME,
    SURVIVAL,
)
from alois.report.blocks import Block, Plot, Section, Table
from alois.report.privacy import MIN_SUMMARISED, PublicResult, too_few
from alois.supervised.report.blocks import metrics_plot, metrics_table

_MAX_INPUTS = 20
_GROUPS = {
    "reverter": "Reverters returned to a milder state, and are free of the event while followed.",
    "censored": "The censored left before the horizon.",
    "undetermined": "The undetermined were well before it, and next seen with the event after it.",
}


def cohort(result: PublicResult) -> Section:
    """The section on who was forecast, and who was excluded."""
    flow, time = result[FLOW], partial(time_text, result)
    several = "landmark" in flow and has_several_landmarks(result)
    first = at_first_landmark(flow) if several else flow
    start = f"At the landmark of {time(result.summary['landmarks'][0])}. " * several
    caption = "From the table to the forecast."
    if not result.applied:
        present = first.query("people > 0")["group"]
        caption = f"Outcomes at the horizon of {time(result.summary['main_horizon'])}. "
        caption += "".join(f"{_GROUPS[group]} " for group in present if group in _GROUPS)
        caption += "People outside the cohort are not scored, but may train at another landmark."
    blocks: list[Block] = [Plot("flow", start + caption, partial(figures.flow_chart, first))]
    if several:
        rows = in_words(result, flow)
        counts = rows.pivot_table("people", ["stage", "group"], "landmark", "sum", 0, sort=False)
        stages = [s for s in ("all", "excluded", "cohort", "outcome") if s in counts.index]
        counts = counts.loc[stages].reset_index()
        blocks.append(Table(counts, "People at each landmark.", FLOW.name))
    if result.applied:
        return Section("Who was forecast", blocks)
    available = at_first_landmark(result[AVAILABILITY])
    caption = (
        f"{start}People who have each modality by the landmark and a known outcome at each "
        "horizon. The dark part had the event."
    )
    draw = partial(figures.availability_bars, available, time)
    blocks.append(Plot("availability", caption, draw))
    return Section("The landmark cohort" + "s" * several, blocks)


def risks(result: PublicResult) -> Section:
    """The section on the distribution of new people's risks."""
    known = in_words(result, result[PREDICTIONS].dropna(subset="risk"))
    if known.empty:
        return Section("Risks", [])
    if few := too_few(known["subject"].nunique(), PREDICTIONS.name):
        return Section("Risks", [few])
    start, keys = "the latest visit", ["horizon"]
    if not result.summary["latest"]:
        start, keys = f"the landmark at {known['landmark'].iloc[-1]}", ["landmark", "horizon"]
    grouped = known.groupby(keys, sort=False)["risk"]
    quartiles = {"lower quartile": 0.25, "median risk": 0.5, "upper quartile": 0.75}
    spread = pd.DataFrame({name: grouped.quantile(q) for name, q in quartiles.items()})
    last = known[(known[keys] == known[keys].iloc[-1]).all(axis=1)]
    label = f"Risk within {last['horizon'].iloc[0]} of {start}"
    draw = partial(figures.risk_histogram, last["risk"], label)
    note = "Each risk assumes that the person is at risk, and free of the event, when it is made."
    table = Table(spread.reset_index(), "Risks by horizon.", PREDICTIONS.name)
    return Section("Risks", [note, Plot("risks", "The default model's risks.", draw), table])


def risk_over_time(result: PublicResult) -> Section:
    """The section on how each person's risk changes from visit to visit."""
    rows = at_main_horizon(result, result[RISK_OVER_TIME]).dropna(subset="risk")
    if rows.empty:
        return Section("Risk over time", [])
    label = f"Risk within the next {time_text(result, result.summary['main_horizon'])}"
    caption = (
        f"Each thin line is one person's forecast at each visit, for up to {figures.MAX_LINES} "
        "people. Thick lines are medians of all. The table risk_over_time has everyone's course."
    )
    draw = partial(figures.risk_courses, rows, axis_unit(result), label)
    return Section("Risk over time", [Plot("risk_over_time", caption, draw)])


def risk_groups(result: PublicResult) -> Section:
    """The section on the cumulative incidence in each risk group."""
    groups = "the fit's cut points" if result.applied else "thirds of the out-of-fold default risk"
    sizes = result[SURVIVAL].groupby(["landmark", "risk_group"])["at_risk"].transform("max")
    curves = in_words(result, result[SURVIVAL][sizes >= MIN_SUMMARISED])
    if curves.empty:
        return Section("Risk groups", [])
    estimator = "Aalen-Johansen" if result.summary["competing"] else "one minus Kaplan-Meier"
    caption = f"Cumulative incidence ({estimator}) with 95% bands, in groups made by {groups}."
    if len(curves) < len(sizes):
        caption += f" A group of fewer than {MIN_SUMMARISED} people is not drawn."
    draw = partial(figures.incidence_curves, curves, axis_unit(result))
    return Section("Risk groups", [Plot("survival", caption, draw)])


def drivers(result: PublicResult) -> Section:
    """The section on the inputs and modalities that the forecast depends on."""
    blocks: list[Block] = []
    horizon = time_text(result, result.summary["main_horizon"])
    if len(result.get(IMPORTANCE)):
        aucs = result[IMPORTANCE].query("metric == 'auc'").groupby("kind").head(_MAX_INPUTS)
        aucs = aucs.assign(name=list(map(riskier_values, aucs.itertuples())))
        caption = (
            f"AUC lost among held-out people, at the horizon of {horizon}, when an input or a "
            "whole modality follows the typical course instead of the person's own. It shows what "
            "the model uses, not what causes the event, and correlated inputs share their credit. "
            "An input is named by the values that go with a higher risk, if any clearly do."
        )
        blocks.append(Plot("importance", caption, partial(figures.importance_bars, aucs)))
    if len(added := result.get(ADDED_VALUE)):
        rows = in_words(result, added).assign(model=added["modality"])
        caption = "The loss without each modality. For both measures, over 0 means that it helps."
        by = ("horizon", "modality")
        blocks += [
            metrics_plot(
                rows.query("metric == 'auc'").assign(title="Horizon " + rows["horizon"]),
                "What each modality adds to the others: the default model against the same model "
                "fitted without it, with paired 95% intervals.",
                name="added_value",
                label="AUC lost without it",
                reference=0,
            ),
            metrics_table(rows, caption, by=by, source=ADDED_VALUE.name, signed=True),
        ]
    if REASONS in result:
        leading = result[REASONS].query("rank == 1")
        sides = {"raises the risk": leading["effect"] > 0, "lowers it": leading["effect"] < 0}
        counts = pd.DataFrame(sides).groupby(leading["input"]).sum()
        counts = counts.loc[leading["input"].value_counts().index]
        caption = (
            f"Forecasts in which each input is the leading reason, at the horizon of {horizon}. "
            "The table reasons has each person's first three."
        )
        blocks.append(Table(counts.reset_index(), caption, REASONS.name, _MAX_INPUTS))
    return Section(DRIVERS, blocks)
