"""The report of a `course` result."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from alois.analyses.course import schema
from alois.analyses.course.report import figures, methods
from alois.core.data.levels import stage_order
from alois.core.plurals import count_text
from alois.interpret.report.sentences import Q_THRESHOLD, link_text
from alois.interpret.schema import REGIONS
from alois.prepare import design_methods
from alois.prepare import methods as preparation
from alois.report.blocks import (
    Block,
    Card,
    Outline,
    Plot,
    Search,
    SearchEntry,
    Section,
    Table,
    Term,
)
from alois.report.drawing.colors import Colors, cluster_colors, view_colors
from alois.report.methods import describe
from alois.report.privacy import MIN_SUMMARISED, PublicResult
from alois.report.wording import distinct_names, list_text, people_text, stated
from alois.stats.significance import ALPHA

_ORDER = "Order of events"
_CARD_KEY = "A row spans its markers' 95% intervals. The order within a row is uncertain."
_MAX_GROUPS = 8
_IN_A_YEAR = {"years": 1, "months": 12, "weeks": 52.18, "days": 365.25}
_TERMS = (
    Term(
        "Event", ("event",), "One marker reaching 1, 2 or 3 standard deviations from the controls."
    ),
    Term(
        "Stage", ("stage",), "The number of events that have happened. At stage 0 there are none."
    ),
    Term("Subtype", ("subtype",), "One order of the events, which a share of the people follow."),
)


def outline(result: PublicResult) -> Outline:
    """The findings, sections, methods and cards of the page."""
    subtypes = list(result[schema.SEQUENCES]["subtype"].unique())
    links = result.get(schema.LINKS).rename(columns={"module": "score"})
    sections = [
        Section(_ORDER, _orders(result)),
        Section("Stages", _stages(result)),
        Section("Brain maps", [plot for name in subtypes for plot in _brains(result, name)]),
        Section(
            "Links to the sample table",
            [Table(links, "The stage and the subtypes against each column.", schema.LINKS.name, 60)]
            * bool(len(links)),
        ),
        Section("Number of subtypes", _choice(result)),
        Section(
            "Markers",
            [
                Table(
                    result[schema.MARKERS].sort_values("p", kind="stable"),
                    "Each marker in the fitted people.",
                    schema.MARKERS.name,
                )
            ],
        ),
    ]
    return Outline(
        "Course of disease",
        [_headline(result), *_findings(result)],
        [section for section in sections if section.blocks],
        describe(result, preparation.TOPICS, design_methods.TOPICS, methods.TOPICS),
        [_card(result, name) for name in subtypes],
        Colors(view_colors(result[schema.MARKERS]["view"]), subtypes=cluster_colors(subtypes)),
        _TERMS,
        Search("a marker", partial(_search_entries, result)),
    )


def _headline(result: PublicResult) -> str:
    markers, people = result[schema.MARKERS], people_text(result.summary)
    subtypes, used = result.summary["subtypes"], count_text(int(markers["used"].sum()), "marker")
    if result.applied:
        absent = result.summary["absent_markers"]
        return f"Staged {people} by a saved course of {used}." + (
            f" Nobody here has {len(absent)} of them ({list_text(absent, 6)}), so the stages rest "
            "on the others. If they were measured, give them the names that they had in the fit."
        ) * bool(absent)
    if result.summary["fitted"] < result.summary.get("people", 0):
        people = f"{result.summary['fitted']:,} of {people}"
    if not result.summary["events"]:
        return (
            f"There is no evidence of any order: in {people}, none of the {len(markers):,} markers "
            f"differs from the controls ({Q_THRESHOLD}). Nobody was staged."
        )
    if not subtypes:
        return (
            f"There is no evidence of any order among {used} in {people}. The stages measure "
            "severity alone."
        )
    found = "one sequence" if subtypes == 1 else f"{subtypes} subtypes"
    events = f"{result.summary['events']} events in {used}"
    if schema.MODEL_CHOICE not in result:
        return (
            f"As asked, {found} of {events} was fitted to {people}, without a test of that number."
        )
    return f"The course of {people} has {found}, of {events}."


def _findings(result: PublicResult) -> Iterator[str]:
    groups, markers = _groups(result), result[schema.MARKERS]
    if groups:
        medians = (f"{rows['stage'].median():g} in {name}" for name, rows in groups.items())
        yield f"Of {result.summary['events']} stages, the median is {list_text(medians)}."
    table = result.get(schema.MODEL_CHOICE)
    if len(table) > 2 and table["chosen"].iloc[-1]:
        yield "That is the most that were tried. Raise --max-subtypes to try more."
    if result.summary.get("subtypes_by_batch_p", 1) < ALPHA:
        yield (
            "The subtypes' shares differ between batches "
            f"({stated('p', result.summary['subtypes_by_batch_p'])}), so check that none is a "
            "batch."
        )
    yield from _advance(result)
    links = result.get(schema.LINKS)
    for name, rows in links[links["q"] < ALPHA].groupby("module", sort=False):
        first, others = next(rows.itertuples()), list_text(rows["covariate"][1:], 5)
        subject = "The stage" if name == "stage" else f"The probability of {name}"
        yield f"{subject} is linked to {first.covariate}: it {link_text(first)}." + (
            f" It is also linked to {others}." * bool(others)
        )
    if len(links) and not (links["q"] < ALPHA).any():
        yield f"No other column of the sample table is linked to them at {Q_THRESHOLD}."
    unused = distinct_names(markers["feature"], markers["view"])[~markers["used"]]
    if result.summary["events"] and len(unused):
        yield f"Left out, as they did not differ from the fit's controls: {list_text(unused, 6)}."


def _advance(result: PublicResult) -> Iterator[str]:
    facts = result.summary.get("advance", {})
    if not facts or result.summary["visits"]["followed"] < MIN_SUMMARISED:
        return
    if pairs := facts["advanced"] + facts["stayed"] + facts["fell"]:
        kept = facts["same_subtype"] / max(facts["typed"], 1)
        yield (
            f"With each visit staged alone, the stage rose in {facts['advanced'] / pairs:.0%} of "
            f"{pairs:,} steps between visits, stayed in {facts['stayed'] / pairs:.0%} and fell in "
            f"{facts['fell'] / pairs:.0%}. Steps from stage 0 to stage 0 are not counted."
        ) + f" The subtype was the same in {kept:.0%}." * (result.summary["subtypes"] > 1)
    if facts.get("low", 0) > 0:
        unit = result.summary["visits"]["unit"]
        time, low, high = (
            1 / facts[key] / _IN_A_YEAR.get(unit, 1) for key in ("rate", "high", "low")
        )
        yield (
            f"A stage takes {time:,.2f} {'years' if unit in _IN_A_YEAR else 'units of time'} (95% "
            f"CI {low:,.2f} to {high:,.2f}), in the {facts['people']:,} people seen in mid-course."
        )
    elif facts.get("high", 0) < 0:
        yield "Stages fall over time, as with recovery, a drifting assay or reversed times."
    elif "rate" in facts:
        yield "Over this follow-up, stages do not advance clearly enough to say how long one takes."


def _card(result: PublicResult, subtype: str) -> Card:
    first = result[schema.SEQUENCES].query("subtype == @subtype and threshold == 1")
    first, facts = first.merge(_labelled(result)), []
    while len(first):
        # A row ends before the next marker that is clearly later than its first.
        is_later = (first["low"] > first["high"].iloc[0]).cummax()
        rows, first = first[~is_later], first[is_later]
        low, high = rows["low"].min(), rows["high"].max()
        span = f"Stage {low}" if low == high else f"Stages {low} to {high}"
        facts.append((span, list_text(rows["label"], 12) + "."))
    staged = result[schema.STAGES].query("subtype != ''")
    own = staged[staged["subtype"] == subtype]
    if len(own) >= MIN_SUMMARISED:
        sure = f" {(own['probability'] > 0.9).mean():.0%} of them have a probability above 0.9."
        share = f"{len(own):,}, or {len(own) / len(staged):.0%} of those past stage 0."
        facts.append(("Samples", share + sure * (result.summary["subtypes"] > 1)))
    return Card(subtype, "When each marker reaches z = 1", _ORDER, facts=facts, key=_CARD_KEY)


def _labelled(result: PublicResult) -> pd.DataFrame:
    """The markers of the model, each with a label that gives its direction."""
    used = result[schema.MARKERS].query("used")
    names = distinct_names(used["feature"], used["view"])
    return used[["view", "feature"]].assign(label=names + " " + used["direction"])


def _orders(result: PublicResult) -> list[Block]:
    sequences, blocks = result[schema.SEQUENCES], list[Block]()
    if schema.POSITIONS in result:
        markers = sequences[["view", "feature"]].drop_duplicates().merge(_labelled(result))
        caption = (
            "Positional variance diagrams. Colour shows the stage at which each marker reaches 1, "
            "2 and 3 standard deviations from the controls. A wide, pale band is an uncertain "
            "position."
        )
        draw = partial(figures.positional_variance, result[schema.POSITIONS], markers)
        blocks.append(Plot("sequences", caption, draw))
    caption = "The most likely orders, with the 95% interval of each position."
    return blocks + [Table(sequences, caption, schema.SEQUENCES.name)] * bool(len(sequences))


def _groups(result: PublicResult) -> dict[str, pd.DataFrame]:
    groups = dict(list(result.get(schema.GROUP_STAGES).groupby("level")))
    large = [name for name, rows in groups.items() if len(rows) >= MIN_SUMMARISED]
    ranked = stage_order(large) or sorted(large, key=lambda name: groups[name]["stage"].mean())
    return {name: groups[name] for name in ranked[:_MAX_GROUPS]}


def _stages(result: PublicResult) -> list[Block]:
    if not (groups := _groups(result)):
        return []
    caption = "The stage of one sample of each person, by group. Grey bars have no subtype."
    return [
        Plot("stages", caption, partial(figures.stages_by_group, groups, result.summary["events"]))
    ]


def _brains(result: PublicResult, subtype: str) -> list[Block]:
    if REGIONS not in result or schema.EXPECTED not in result:
        return []
    table = result[schema.EXPECTED].query("subtype == @subtype")
    table = table.merge(result[REGIONS][["view", "feature", "region"]]).merge(
        result[schema.MARKERS][["view", "feature", "direction"]]
    )
    table = table.assign(
        loading=table["z"].where(table["direction"] == "up", -table["z"]), member=table["z"] >= 1
    )
    chosen = (round(share * result.summary["events"]) for share in (0.25, 0.5, 0.75))
    stages = {stage: table[table["stage"] == stage] for stage in chosen}
    caption = f"Early, middle and late stages of {subtype}. Blue is lower than in the controls."
    return [Plot(f"{subtype}_brain", caption, partial(figures.brains, stages))] * bool(len(table))


def _choice(result: PublicResult) -> list[Block]:
    if len(table := result.get(schema.MODEL_CHOICE)) < 2:
        return []
    caption = (
        "How well each model predicts held-out people. Bars are two standard errors of the gain "
        "over the best simpler model, and the ring marks the choice."
    )
    return [Plot("model_choice", caption, partial(figures.model_choice, table))]


def _search_entries(result: PublicResult) -> Iterator[SearchEntry]:
    first = result[schema.SEQUENCES].query("threshold == 1")
    for row in result[schema.MARKERS].itertuples():
        own = first[(first["view"] == row.view) & (first["feature"] == row.feature)]
        stages = list_text(f"{one.position} of {one.subtype}" for one in own.itertuples())
        finding = f"It goes {row.direction}" + f", and reaches z = 1 at stage {stages}" * bool(
            stages
        )
        finding = finding if row.used else "It does not differ from the controls"
        yield SearchEntry(row.feature, f"marker in {row.view}", f"{finding}.")
