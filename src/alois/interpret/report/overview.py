"""The sections that show all modules together."""

from functools import partial

import numpy as np
import pandas as pd

from alois.core.plurals import count_text
from alois.genetics.schema import is_from_scan
from alois.interpret.report import enrichment_plots, heat_maps, overlap_plots
from alois.interpret.report.module_result import ModuleResult, significant
from alois.interpret.report.sentences import Q_THRESHOLD
from alois.interpret.schema import (
    ASSOCIATIONS,
    ENRICHMENT,
    LOADINGS,
    MEMBERS,
    MODULE_VIEWS,
    MODULES,
    NETWORK,
    NETWORK_GENES,
    OVERLAP,
    VARIANCE,
)
from alois.report.blocks import Block, Plot, Table
from alois.report.wording import list_text

_WIDE = 10  # columns, beyond which a table does not fit the page


def summary(result: ModuleResult) -> list[Block]:
    """The table of modules, and heat maps of their variance explained and loadings."""
    noun, blocks = result.noun, list[Block]()
    if result.has(MODULES):
        blocks.append(Table(_informative(result[MODULES]), f"The {noun}s.", MODULES.name))
    if result.has(VARIANCE):
        caption = f"The percentage of each view's variance that each {noun} explains."
        draw = partial(heat_maps.variance, result[VARIANCE], result.modules)
        blocks.append(Plot("variance", caption, draw))
    if result.has(LOADINGS) and result.modules:
        caption = (
            f"Loadings of the leading features, grouped by the {noun} that loads on them most. "
            f"Each {noun} is scaled by its largest loading."
        )
        blocks.append(Plot("loadings", caption, partial(heat_maps.loadings, result)))
    return blocks


def overlap(result: ModuleResult) -> list[Block]:
    """The members that modules share, as a Venn or UpSet plot and in tables."""
    if not result.has(MODULE_VIEWS) or len(result.modules) < 2:
        return []
    noun, members, views = result.noun, result[MEMBERS], result[MODULE_VIEWS]
    modules_per_feature = members.groupby(["view", "feature"]).size()
    blocks: list[Block] = [
        f"The {noun}s hold {count_text(len(modules_per_feature), 'feature')} between them, "
        f"{(modules_per_feature > 1).sum():,} in more than one {noun}. On average, "
        f"{np.average(views['disentangledness'].fillna(0), weights=views['members']):.0%} of a "
        f"member's loading lies in its top {noun}."
    ]
    with_members = [module for module in result.modules if len(result.rows_of(MEMBERS, module))]
    if 2 <= len(with_members) <= 3:
        caption = f"Members of the {noun}s, and those that they share. Areas are not to scale."
        blocks.append(Plot("overlap", caption, partial(overlap_plots.venn, members, with_members)))
    elif len(with_members) > 3:
        caption = (
            f"Each {noun}'s members (left) and the largest groups of shared members (right): "
            f"a column counts the features that exactly the marked {noun}s hold."
        )
        blocks.append(Plot("overlap", caption, partial(overlap_plots.upset, members, with_members)))
    by_view = (
        f"Members by view. The escape rate is the share that no other significant {noun} holds. "
        f"Disentangledness is the mean share of a member's loading that lies in its top {noun}."
    )
    shared = f"Pairs of {noun}s that share members, beside the number that chance would give."
    return [
        *blocks,
        Table(views, by_view, MODULE_VIEWS.name),
        Table(result[OVERLAP], shared, OVERLAP.name),
    ]


def associations(result: ModuleResult) -> list[Block]:
    """The tests against covariates, as a heat map and a table."""
    if not result.has(ASSOCIATIONS):
        return []
    table = result[ASSOCIATIONS]
    links = significant(table)
    count = table["covariate"].nunique()
    cut = f" The {heat_maps.MAX_COVARIATES} with the smallest p-values are shown."
    higher = "first of its label" if "contrast" in table else "one that sorts last"  # format 1
    caption = (
        f"Effect of each covariate on each {result.noun}'s score; a dot marks {Q_THRESHOLD}. "
        f"Between two groups, red means higher in the {higher}. Effects among several groups "
        "have no sign, and hazard ratios are on a log scale."
    ) + cut * (count > heat_maps.MAX_COVARIATES)
    return [
        f"Of {count_text(len(table), 'test')} against {count_text(count, 'covariate')}, "
        f"{len(links):,} passed {Q_THRESHOLD}. Each covariate is tested alone, so one that goes "
        "with another shares its links.",
        Plot("associations", caption, partial(heat_maps.associations, table, result.modules)),
        Table(
            table.drop(columns="contrast", errors="ignore"),
            "Tests of covariates; low and high bound a 95% interval.",
            ASSOCIATIONS.name,
        ),
    ]


def enrichment(result: ModuleResult) -> list[Block]:
    """The enriched gene sets or, if there are none, those with the smallest p-values."""
    if not result.has(ENRICHMENT):
        return []
    table = result[ENRICHMENT]
    hits = leading_sets(table)
    tested = count_text(table["gene_set"].nunique(), "gene set")
    lists = count_text(table.groupby(["module", "view"]).ngroups, "list")
    opening = f"{tested} could be tested against {lists} of member genes."
    if hits.empty:
        return [f"{opening} None passed {Q_THRESHOLD}.", *_nearest_sets(result, table)]
    enriched = [module for module in result.modules if module in set(hits["module"])]
    passed = table["gene_set"][hits.index].nunique()
    caption = f"The leading gene sets of each {result.noun} that has any at {Q_THRESHOLD}."
    return [
        f"{opening} {passed:,} passed {Q_THRESHOLD}, in "
        f"{list_text(enriched, 12)}. Each list is corrected by itself, so up to one list in twenty "
        "can have a set by chance.",
        Plot("enrichment", caption, partial(enrichment_plots.across_modules, hits, enriched)),
        Table(enrichment_rows(result, hits), f"Gene sets at {Q_THRESHOLD}.", ENRICHMENT.name),
    ]


def _nearest_sets(result: ModuleResult, table: pd.DataFrame) -> list[Block]:
    nearest = table[table["overlap"] > 0].sort_values("p", kind="stable").groupby("module").head(3)
    if nearest.empty:
        return []
    modules = [module for module in result.modules if module in set(nearest["module"])]
    caption = f"Up to three gene sets nearest to each {result.noun}. None passes correction."
    draw = partial(enrichment_plots.across_modules, nearest, modules, passed=False)
    return [
        Plot("enrichment", caption, draw),
        Table(enrichment_rows(result, nearest), caption, ENRICHMENT.name),
    ]


def leading_sets(table: pd.DataFrame) -> pd.DataFrame:
    """The enriched sets that repeat no other, each named with its direction."""
    hits = significant(table)
    if "direction" not in hits:  # as in formats 1 and 2
        return hits
    hits = hits[hits["folded_into"] == ""]
    return hits.assign(
        gene_set=(hits["gene_set"].astype(str) + " " + hits["direction"].astype(str)).str.strip()
    ).drop(columns="direction")


def enrichment_rows(result: ModuleResult, rows: pd.DataFrame) -> pd.DataFrame:
    """The columns of `enrichment` that fit a page."""
    hidden = ["query_size", "background", "source", "folded_into"] + ["view"] * (
        len(result.views) == 1
    )
    hidden += ["q_weighted"] * rows["q_weighted"].equals(rows["q"])
    genes = [list_text(names.split(", "), 5) for names in rows["genes"]]
    return rows.drop(columns=hidden, errors="ignore").assign(genes=genes)


def networks(result: ModuleResult) -> list[Block]:
    """The table of interactions among each module's genes, with its hubs."""
    if not result.has(NETWORK):
        return []
    genes = result[NETWORK_GENES]
    hubs = genes[genes["hub"].astype(bool)].groupby(["module", "view"])["gene"].agg(", ".join)
    table = result[NETWORK].join(hubs.rename("hubs"), on=["module", "view"])
    caption = (
        "Interactions (edges) among each list of genes, and the mean number among random "
        "measured genes of the same degrees."
    )
    return [Table(table.sort_values("p", kind="stable"), caption, NETWORK.name)]


def _informative(table: pd.DataFrame) -> pd.DataFrame:
    """Without empty columns and, if it is wide, without those that say nothing new."""
    table = table.loc[:, (table.notna() & (table.astype(object) != "")).any()]
    if "origin" in table and not is_from_scan(table).any():
        table = table.drop(columns="origin")
    if len(table.columns.difference(["origin"])) <= _WIDE:
        return table
    redundant = table.T.duplicated() | ((table.nunique(dropna=False) == 1) & (len(table) > 1))
    return table.loc[:, ~redundant].drop(
        columns=["escape_rate", "disentangledness"], errors="ignore"
    )
