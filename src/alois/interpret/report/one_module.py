"""One module's section, and the figure of its leading members."""

from functools import partial

import numpy as np
import pandas as pd

from alois.core.plurals import count_text
from alois.interpret.report import brain, covariate_plots, enrichment_plots, heat_maps
from alois.interpret.report.cohorts import hub_network
from alois.interpret.report.module_result import ModuleResult, significant
from alois.interpret.report.overview import enrichment_rows, leading_sets
from alois.interpret.report.sentences import Q_THRESHOLD, module_text, pairs_unit, shown_pairs
from alois.interpret.schema import (
    ASSOCIATIONS,
    COVARIATES,
    ENRICHMENT,
    MEMBERS,
    NETWORK,
    NETWORK_EDGES,
    NETWORK_GENES,
    PAIRS,
    REGIONS,
    SCORES,
)
from alois.report.blocks import Block, Plot, Section, Table
from alois.report.drawing.axes import Axis
from alois.report.drawing.charts import Panel
from alois.report.drawing.labels import titled, widest
from alois.report.drawing.layout import Layout
from alois.report.drawing.marks import Box
from alois.report.drawing.sheet import Sheet
from alois.report.style import DOWN, SMALL, UP
from alois.report.wording import list_text, number_text, stated

_MAX_BARS = 12  # of one view
_ROW = 0.15  # inches
_LISTED_MEMBERS = 60  # over all views
_LISTED_SETS, _LISTED_PAIRS = 10, 30  # rows on the page; the workbook has them all


def members(ranked: pd.DataFrame, layout: Layout) -> Sheet:
    """Draw bars of loadings. `ranked` holds one module's members, largest loading first."""
    member_views, labels, loadings = (
        ranked[column].to_numpy() for column in ("view", "label", "loading")
    )
    rises = ranked.get("log2_change", ranked["loading"]).to_numpy() > 0  # as on the card
    views = [(view, np.flatnonzero(member_views == view)) for view in sorted(set(member_views))]
    names = widest((label for _, rows in views for label in labels[rows[:_MAX_BARS]]), SMALL, 1.5)
    across = layout.across(len(views), names + 1.3, most=3)
    width = layout.wide(4.2 * across) / across
    sheet = Sheet(width * across)
    # One scale, so that a weak view does not look strong.
    span = np.concatenate([[0], *(loadings[rows[:_MAX_BARS]] for _, rows in views)])
    for first in range(0, len(views), across):
        band, top = views[first : first + across], sheet.height
        count = min(_MAX_BARS, max(len(rows) for _, rows in band))
        sheet.height += 0.72 + _ROW * count
        for place, (view, rows) in enumerate(band):
            cell = Box(width * place, width * (place + 1), top, sheet.height)
            loading = loadings[rows[:_MAX_BARS]]
            x, y = Axis(span, "Loading"), Axis.named(labels[rows[:_MAX_BARS]], count=count)
            title = titled(view, f" ({len(rows):,})", width - 0.26)
            panel = Panel(sheet, cell, x, y, title, rules=True, chip=layout.colors.views[view])
            panel.bars(loading, np.where(rises[rows[:_MAX_BARS]], UP, DOWN))
    return sheet


def module_section(result: ModuleResult, module: str) -> Section:
    """The module's members, brain maps, covariates, gene sets, networks and pairs."""
    parts = (_members, hub_network, _brain, _covariates, _gene_sets, _networks, _pairs)
    blocks = [block for part in parts for block in part(result, module)]
    return Section(module, [module_text(result, module), *blocks])


def _members(result: ModuleResult, module: str) -> list[Block]:
    ranked = result.leading_members(module)
    if ranked.empty:
        return []
    # Each view's leading members come first, so that the cut spares them.
    rank_in_view = ranked.groupby("view").cumcount().to_numpy()
    beyond_cut = rank_in_view >= max(10, _LISTED_MEMBERS // ranked["view"].nunique())
    shown = ranked.iloc[beyond_cut.argsort(kind="stable")].drop(columns=["module", "label"])
    case = result.summary.get("groups", {}).get("case")
    red = (
        f"is higher in {case}, and blue lower" if "log2_change" in shown else "rises with its score"
    )
    caption = f"The members of {module} with the largest loadings. Red {red}."
    if "log2_change" not in shown and case:
        shown = shown.drop(columns="direction")  # format 1 did not measure it in the cases
    return [
        Plot(f"{module}_members", caption, partial(members, ranked)),
        Table(shown, f"The members of {module}.", MEMBERS.name, int((~beyond_cut).sum())),
    ]


def _brain(result: ModuleResult, module: str) -> list[Block]:
    members = result.rows_of(MEMBERS, module)
    if members.empty or not result.has(REGIONS):
        return []
    placed = members[["view", "feature"]].merge(result[REGIONS])
    if placed.empty:
        return []
    caption = (
        f"The loadings of {module} on the brain, with members in "
        f"{count_text(placed['region'].nunique(), 'region')}."
    )
    members = result.leading_members(module)
    members = members[members["view"].isin(placed["view"])]
    if len(absent := members["label"][~members["feature"].isin(placed["feature"])]):
        caption += f" The atlas has no place for {list_text(absent.drop_duplicates(), 6)}."
    return [Plot(f"{module}_brain", caption, partial(brain.brain_maps, result, module))]


def _covariates(result: ModuleResult, module: str) -> list[Block]:
    if not (result.significant_rows(ASSOCIATIONS, module) and result.has(COVARIATES)):
        return []
    links = significant(result.rows_of(ASSOCIATIONS, module)).head(covariate_plots.MAX_PANELS)
    caption = f"The score of {module} by the covariates that it is most strongly linked to."
    if links["n"].max() > covariate_plots.MAX_POINTS:
        caption += f" Points show about {covariate_plots.MAX_POINTS} people; lines use everyone."
    draw = partial(covariate_plots.linked_covariates, result[SCORES], result[COVARIATES], links)
    return [Plot(f"{module}_covariates", caption, draw)]


def _gene_sets(result: ModuleResult, module: str) -> list[Block]:
    tested = result.rows_of(ENRICHMENT, module)
    if tested.empty or not tested["overlap"].any():
        return []
    hits = leading_sets(tested)
    if hits.empty:  # the table is in the order of p
        rows = enrichment_rows(result, tested[tested["overlap"].to_numpy() > 0].head(5))
        caption = f"The gene sets nearest to {module}. None passes correction."
        return [Table(rows.drop(columns="module"), caption, ENRICHMENT.name)]
    caption = f"The leading gene sets of {module} at {Q_THRESHOLD}."
    rows = enrichment_rows(result, hits).drop(columns="module")
    return [
        Plot(
            f"{module}_enrichment",
            caption,
            partial(enrichment_plots.of_module, hits.head(_LISTED_SETS)),
        ),
        Table(rows, f"The gene sets of {module} at {Q_THRESHOLD}.", ENRICHMENT.name, _LISTED_SETS),
    ]


def _networks(result: ModuleResult, module: str) -> list[Block]:
    blocks: list[Block] = []
    for test in result.rows_of(NETWORK, module).itertuples():
        if test.edges < enrichment_plots.MIN_EDGES:
            continue
        genes, edges = (result.rows_of(table, module) for table in (NETWORK_GENES, NETWORK_EDGES))
        genes, edges = (table[table["view"] == test.view] for table in (genes, edges))
        caption = (
            f"The {test.genes:,} genes of {module}{result.in_view(test.view)} have {test.edges:,} "
            f"interactions, where chance gives {number_text(test.expected, 2)} "
            f"({stated('q', test.q)})."
        )
        if len(genes) > enrichment_plots.MAX_GENES:
            caption += " Only the best connected are drawn."
        name = f"{module}_network" + (f"_{test.view}" if len(result.views) > 1 else "")
        blocks.append(Plot(name, caption, partial(enrichment_plots.network, genes, edges)))
    return blocks


def _pairs(result: ModuleResult, module: str) -> list[Block]:
    pairs = result.rows_of(PAIRS, module)
    if pairs.empty or (pairs := shown_pairs(result, pairs)).empty:
        return []
    draw = partial(heat_maps.pairs, result, module)
    caption = (
        f"Correlations between members of {module} in different views. The strongest are shown, "
        "which flatters them: a dot marks those of the top ten that pass correction for all pairs."
    ) + pairs_unit(result)
    rows = pairs.drop(columns="module").sort_values("p", kind="stable")
    return [
        Plot(f"{module}_pairs", caption, draw),
        Table(rows, f"The strongest pairs of members of {module}.", PAIRS.name, _LISTED_PAIRS),
    ]
