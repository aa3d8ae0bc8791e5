"""The sections on adjusted models, differences, replication and subtypes."""

from functools import partial

import pandas as pd

from alois.interpret.inference.models import TOO_FEW
from alois.interpret.inference.replication import KEPT
from alois.interpret.report.content import Content, significant
from alois.interpret.report.findings import LEVEL
from alois.interpret.report.inference import plots
from alois.interpret.report.inference.sentences import (
    adjustment,
    best_agreements,
    module_labels,
    question_text,
)
from alois.report.blocks import Block, Plot, Section, Table
from alois.report.drawing.layout import Layout
from alois.report.drawing.sheet import Sheet

_FOREST_PANELS, _FOREST_ROWS, _VOLCANOES, _LISTED = 6, 12, 6, 100


def sections(content: Content) -> list[Section]:
    return [
        Section("Adjusted models", _models(content)),
        Section("Differences between groups", _differences(content)),
        Section("Replication", _replication(content)),
        Section("Subtypes", _subtypes(content)),
    ]


def _models(content: Content) -> list[Block]:
    if not content.has("models"):
        return []
    table, leading = content["models"], content.result.summary["design"]["leading"]
    keys, fitted = ["outcome", "contrast"], table.dropna(subset="p")
    first = table[table["outcome"].isin(leading)]
    asked = pd.concat([first[first["note"] != TOO_FEW], significant(table)])
    asked = asked if len(asked) else fitted.nsmallest(1, "p")
    panels = []
    for outcome, contrast in asked[keys].drop_duplicates().to_numpy()[:_FOREST_PANELS]:
        rows = table[(table["outcome"] == outcome) & (table["contrast"] == contrast)]
        shown = rows.loc[rows["p"].fillna(0).nsmallest(_FOREST_ROWS).index.sort_values()]
        panels.append((question_text(rows.iloc[0]), shown))
    caption = (
        f"Each outcome on one {content.noun} at a time, {adjustment(content)}. Colour marks "
        f"{LEVEL}. In brackets is the leading member, and how it goes with the score."
    ) + f" The {_FOREST_ROWS} smallest p-values are shown." * (len(content.modules) > _FOREST_ROWS)
    listed = pd.concat([part.sort_values("p", kind="stable") for part in (first, table)])
    listed = listed[~listed.index.duplicated()].drop(columns=["model", "coefficient", "se"])
    listed = listed if listed["note"].ne("").any() else listed.drop(columns="note")
    told = (
        "The leading outcomes, then the strongest of the rest; low and high bound a 95% interval."
    )
    limit = min(len(first), 3 * _LISTED) + _LISTED
    draw = partial(plots.forest, panels, module_labels(content))
    return [*[Plot("forest", caption, draw)] * bool(panels), Table(listed, told, "models", limit)]


def _differences(content: Content) -> list[Block]:
    if not content.has("differences"):
        return []
    table, panels = content["differences"], []
    for (view, outcome, contrast), rows in table.groupby(
        ["view", "outcome", "contrast"], sort=False
    ):
        title = f"{outcome}: {contrast}" + f" ({view})" * (table["view"].nunique() > 1)
        logged = view in content.result.summary["differences"]["logged"]
        logged &= not content.result.settings.get("rank_normal")
        unit = "Difference in logs" if logged else "Difference, in each feature's own units"
        panels.append((title, unit, rows.assign(label=content.labels(view, rows["feature"]))))
    caption = (
        f"Each feature's difference between the groups, {adjustment(content)}, against its "
        f"moderated t-test. Colour marks {LEVEL}."
    ) + f" The {_VOLCANOES} strongest comparisons are shown." * (len(panels) > _VOLCANOES)
    listed, names = table, table["feature"].to_numpy(object, copy=True)
    names[:_LISTED] = [content.labels(r.view, [r.feature])[0] for r in table[:_LISTED].itertuples()]
    told = "The features that differ most clearly. A difference is the first group less the second"
    if table["contrast"].nunique() == table["outcome"].nunique() == 1:
        told += f" ({question_text(listed.iloc[0])})"
        listed = listed.drop(columns=["outcome", "contrast"])
    return [
        Plot("volcano", caption, partial(plots.volcanoes, panels[:_VOLCANOES])),
        Table(listed.assign(feature=names), f"{told}.", "differences", _LISTED),
    ]


def _replication(content: Content) -> list[Block]:
    if not content.has("replication"):
        return []
    table, noun = content["replication"], content.noun
    where = "in this cohort" if content.result.applied else "in the held-out third of the people"
    structure = (
        table.loc[:, :"directions_kept"].drop(columns=["link", "p"]).dropna(axis=1, how="all")
    )
    caption = (
        f"Each {noun} {where}. Split r is the correlation between two halves of its members, and "
        "coherence the mean correlation among them, which must pass that of random features. "
        f"Directions are kept if {KEPT:.0%} of the members go with the rest as they did."
    )
    links = table[table["link"] != ""]
    links = links[["module", "link", *links.loc[:, "outcome":].columns]]
    earlier = "fit" if content.result.applied else "other people"
    told = f"The strongest link of each {noun} to a leading outcome: in the {earlier}, and {where}."
    return [
        Table(structure, caption, "replication"),
        *[Table(links, told, "replication")] * bool(len(links)),
    ]


def _subtypes(content: Content) -> list[Block]:
    blocks: list[Block] = []
    if len(content.modules) > 1 and "design" in content.result.summary:
        caption = (
            f"One {content.noun} against another. Each point is a sample, and grey has no group."
        )
        blocks.append(Plot("score_pairs", caption, partial(_draw_pairs, content)))
    if content.has("subtype_counts"):
        caption = (
            "Each number of subtypes that was tried: the stability and the size of its weakest "
            "group, and the test against cohorts with one mode, which is made if any is stable."
        )
        blocks.append(Table(content["subtype_counts"], caption, "subtype_counts"))
    best = best_agreements(content)["covariate"]
    what = "subtypes" if content.has("subtypes") else "parts of the most stable cut"
    if len(best) or (content.has("subtypes") and content.has("subtype_associations")):
        caption = (
            f"Each of the {what} against the rest, by each column. Agreement is the adjusted Rand "
            "index with the column's groups: 1 if they are the same, and 0 by chance."
        )
        table = content["subtype_associations"].drop(columns=["contrast", "low", "high"])
        blocks.append(Table(table, caption, "subtype_associations", _LISTED // 4))
    if len(best):
        counts = content["subtype_levels"].set_index(["covariate", "level", "subtype"])["n"]
        counts = counts.unstack(fill_value=0).loc[list(best)].reset_index()
        blocks.append(
            Table(counts, f"The {what} against the groups most like them.", "subtype_levels")
        )
    return blocks


def _draw_pairs(content: Content, layout: Layout) -> Sheet:
    leading = content.result.summary["design"]["references"]
    columns = [*leading, *best_agreements(content)["covariate"]]
    return plots.score_pairs(content, columns, module_labels(content), layout)
