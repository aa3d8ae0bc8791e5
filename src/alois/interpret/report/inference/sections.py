"""The sections on adjusted models, differences, replication and subtypes."""

from functools import partial

import pandas as pd

from alois.interpret.inference.models import NoEstimate
from alois.interpret.report.inference import plots
from alois.interpret.report.inference.sentences import (
    adjustment,
    best_agreements,
    comparison_text,
    module_labels,
)
from alois.interpret.report.module_result import ModuleResult, significant
from alois.interpret.report.sentences import Q_THRESHOLD
from alois.interpret.schema import (
    DIFFERENCES,
    MODELS,
    REPLICATION,
    SUBTYPE_ASSOCIATIONS,
    SUBTYPE_COUNTS,
    SUBTYPE_LEVELS,
    SUBTYPES,
)
from alois.report.blocks import Block, Plot, Section, Table
from alois.report.drawing.layout import Layout
from alois.report.drawing.sheet import Sheet

_FOREST_PANELS, _FOREST_ROWS, _VOLCANOES, _TABLE_ROWS = 6, 12, 6, 100  # keep the page short


def sections(result: ModuleResult) -> list[Section]:
    """The four sections. One whose tables are absent has no blocks."""
    return [
        Section("Adjusted models", _models(result)),
        Section("Differences between groups", _differences(result)),
        Section("Replication", _replication(result)),
        Section("Subtypes", _subtypes(result)),
    ]


def _models(result: ModuleResult) -> list[Block]:
    if not result.has(MODELS):
        return []
    table, leading = result[MODELS], result.summary["design"]["leading"]
    keys, fitted = ["outcome", "contrast"], table.dropna(subset="p")
    first = table[table["outcome"].isin(leading)]
    comparisons = pd.concat([first[first["note"] != NoEstimate.TOO_FEW], significant(table)])
    comparisons = comparisons if len(comparisons) else fitted.nsmallest(1, "p")
    panels = []
    for outcome, contrast in comparisons[keys].drop_duplicates().to_numpy()[:_FOREST_PANELS]:
        rows = table[(table["outcome"] == outcome) & (table["contrast"] == contrast)]
        shown = rows.loc[rows["p"].fillna(0).nsmallest(_FOREST_ROWS).index.sort_values()]
        panels.append((comparison_text(rows.iloc[0]), shown))
    caption = (
        f"Each outcome on one {result.noun} at a time, {adjustment(result)}. Colour marks "
        f"{Q_THRESHOLD}. In brackets is the leading member, as it is where the score is high."
    ) + f" The {_FOREST_ROWS} smallest p-values are shown." * (len(result.modules) > _FOREST_ROWS)
    listed = pd.concat([part.sort_values("p", kind="stable") for part in (first, table)])
    listed = listed[~listed.index.duplicated()].drop(
        columns=["model", "coefficient", "se", "statistic"], errors="ignore"
    )
    listed = listed if listed["note"].ne("").any() else listed.drop(columns="note")
    table_caption = (
        "The leading outcomes, then the strongest of the rest; low and high bound a 95% interval."
    )
    limit = min(len(first), 3 * _TABLE_ROWS) + _TABLE_ROWS
    draw = partial(plots.forest, panels, module_labels(result))
    return [
        *[Plot("forest", caption, draw)] * bool(panels),
        Table(listed, table_caption, MODELS.name, limit),
    ]


def _differences(result: ModuleResult) -> list[Block]:
    if not result.has(DIFFERENCES):
        return []
    table, panels = result[DIFFERENCES], []
    for (view, outcome, contrast), rows in table.groupby(
        ["view", "outcome", "contrast"], sort=False
    ):
        title = f"{outcome}: {contrast}" + f" ({view})" * (table["view"].nunique() > 1)
        # Format 2 did not record that signatures always compare logarithms.
        logged = view in result.summary["differences"]["logged"] or result.analysis == "signatures"
        logged &= not result.settings.get("rank_normal")
        unit = (
            "Difference in logs (log fold change)"
            if logged
            else "Difference, in each feature's own units"
        )
        panels.append((title, unit, rows.assign(label=result.labels(view, rows["feature"]))))
    caption = (
        f"Each feature's difference between the groups, {adjustment(result)}, against its "
        f"moderated t-test. Colour marks {Q_THRESHOLD}."
    ) + f" The {_VOLCANOES} strongest comparisons are shown." * (len(panels) > _VOLCANOES)
    listed, names = table, table["feature"].to_numpy(object, copy=True)
    names[:_TABLE_ROWS] = [
        result.labels(r.view, [r.feature])[0] for r in table[:_TABLE_ROWS].itertuples()
    ]
    table_caption = (
        "The features that differ most clearly. A difference is the first group less the second"
    )
    if table["contrast"].nunique() == table["outcome"].nunique() == 1:
        table_caption += f" ({comparison_text(listed.iloc[0])})"
        listed = listed.drop(columns=["outcome", "contrast"])
    return [
        Plot("volcano", caption, partial(plots.volcanoes, panels[:_VOLCANOES])),
        Table(listed.assign(feature=names), f"{table_caption}.", DIFFERENCES.name, _TABLE_ROWS),
    ]


def _replication(result: ModuleResult) -> list[Block]:
    if not result.has(REPLICATION):
        return []
    table, noun = result[REPLICATION], result.noun
    where = "in this cohort" if result.applied else "in held-out people"
    shown = ["module", "verdict", "structure", "directions", "preservation", "preservation_high"]
    shown += ["match", "people", "split_r", "views_r", "q", "directions_kept"]
    structure = table.reindex(columns=shown).dropna(axis=1, how="all")
    caption = (
        f"Each {noun} {where}. Preservation is 1 if its members go together as closely as where it "
        "was found, and 0 if they do so no more than random features. Split r is the correlation "
        "between two halves of its members."
    )
    links = table[table["link"] != ""]
    links = links[["module", "link", *links.loc[:, "outcome":"link_q"].columns]]
    earlier = "fit" if result.applied else "other people"
    table_caption = (
        f"The strongest link of each {noun} to a leading outcome: in the {earlier}, and {where}."
    )
    return [
        Table(structure, caption, REPLICATION.name),
        *[Table(links, table_caption, REPLICATION.name)] * bool(len(links)),
    ]


def _subtypes(result: ModuleResult) -> list[Block]:
    blocks: list[Block] = []
    if len(result.modules) > 1 and "design" in result.summary:
        caption = (
            f"One {result.noun} against another. Each point is a sample, and grey has no group."
        )
        blocks.append(Plot("score_pairs", caption, partial(_draw_pairs, result)))
    if result.has(SUBTYPE_COUNTS):
        caption = (
            "Each number of subtypes that was tried: the stability and the size of its weakest "
            "group, and the test against cohorts with one mode, which is made if any is stable."
        )
        blocks.append(Table(result[SUBTYPE_COUNTS], caption, SUBTYPE_COUNTS.name))
    best = best_agreements(result)["covariate"]
    what = "subtypes" if result.has(SUBTYPES) else "parts of the most stable cut"
    if len(best) or (result.has(SUBTYPES) and result.has(SUBTYPE_ASSOCIATIONS)):
        caption = (
            f"Each of the {what} against the rest, by each column. Agreement is the adjusted Rand "
            "index with the column's groups: 1 if they are the same, and 0 by chance."
        )
        table = result[SUBTYPE_ASSOCIATIONS].drop(columns=["contrast", "low", "high"])
        blocks.append(Table(table, caption, SUBTYPE_ASSOCIATIONS.name, _TABLE_ROWS // 4))
    if len(best):
        counts = result[SUBTYPE_LEVELS].set_index(["covariate", "level", "subtype"])["n"]
        counts = counts.unstack(fill_value=0).loc[list(best)].reset_index()
        blocks.append(
            Table(counts, f"The {what} against the groups most like them.", SUBTYPE_LEVELS.name)
        )
    return blocks


def _draw_pairs(result: ModuleResult, layout: Layout) -> Sheet:
    leading = result.summary["design"]["references"]
    columns = [*leading, *best_agreements(result)["covariate"]]
    return plots.score_pairs(result, columns, module_labels(result), layout)
