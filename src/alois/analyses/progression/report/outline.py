"""The report of `alois progression`, and of a progression model applied to new people."""

from collections.abc import Iterator
from functools import partial

from alois.analyses.progression.report import accuracy, people
from alois.analyses.progression.report import methods as steps
from alois.analyses.progression.report.cards import cards
from alois.analyses.progression.report.findings import findings
from alois.analyses.progression.schema import (
    ALL_MODALITIES,
    AVAILABILITY,
    DIFFERENCES,
    IMPORTANCE,
    METRICS,
    PEOPLE,
    RISK_OVER_TIME,
    SUBGROUPS,
    SURVIVAL,
)
from alois.prepare import design_methods
from alois.prepare import methods as preparation
from alois.report.blocks import Outline, Search, SearchEntry, Term
from alois.report.drawing.colors import Colors, view_colors
from alois.report.methods import describe
from alois.report.privacy import PublicResult
from alois.report.style import MUTED
from alois.supervised.report.blocks import model_colors
from alois.supervised.report.glossary import TERMS

# Each section, and the table that a result must have for it.
_SECTIONS = (
    (people.risk_over_time, RISK_OVER_TIME),
    (accuracy.measures, METRICS),
    (people.risk_groups, SURVIVAL),
    (accuracy.subgroups, SUBGROUPS),
    (people.drivers, PEOPLE),
    (accuracy.comparisons, DIFFERENCES),
)


_TERMS = (
    Term(
        "Landmark",
        ("landmark",),
        "The time at which a forecast is made, from the visits until then.",
    ),
    Term("Horizon", ("horizon",), "How far past the landmark a forecast looks."),
    Term(
        "GRU",
        ("gru",),
        "Gated recurrent unit: a neural network that reads a person's visits in order.",
    ),
    Term("Modality", ("modalit",), "One kind of input, such as tests of memory."),
    Term("Competing event", ("competing",), "One that rules the event out, as death does."),
)


def outline(result: PublicResult) -> Outline:
    """The content of the report."""
    sections = [people.cohort(result)]
    if result.applied:
        sections.append(people.risks(result))
    sections += [section(result) for section, table in _SECTIONS if table in result]
    title = "Progression: risks of new people" if result.applied else "Progression"
    methods = describe(result, preparation.TOPICS, design_methods.TOPICS, steps.TOPICS)
    modalities = {*result.get(AVAILABILITY)["modality"], *result.get(IMPORTANCE)["modality"]}
    views = view_colors(modalities - {ALL_MODALITIES}) | {ALL_MODALITIES: MUTED}
    colors = Colors(views, models=model_colors("gru", "last_visit"))
    search = Search("an input", partial(_search_entries, result))
    return Outline(
        title, findings(result), sections, methods, cards(result), colors, [*TERMS, *_TERMS], search
    )


def _search_entries(result: PublicResult) -> Iterator[SearchEntry]:
    for row in result.get(IMPORTANCE).itertuples():
        if row.metric == "auc":
            yield SearchEntry(row.name, row.kind, f"AUC {row.value:z.3f} is lost without it")
