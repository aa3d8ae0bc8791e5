"""The sections that show all modules together."""

from functools import partial

import numpy as np
import pandas as pd

from alois.core.plurals import count_text
from alois.interpret.report import bubbles, heat_maps, overlap_plots
from alois.interpret.report.content import Content, significant
from alois.interpret.report.findings import LEVEL
from alois.report.blocks import Block, Plot, Table
from alois.report.wording import list_text

_WIDE = 10  # columns


def summary(content: Content) -> list[Block]:
    noun, blocks = content.noun, list[Block]()
    if content.has("modules"):
        blocks.append(Table(_informative(content["modules"]), f"The {noun}s.", "modules"))
    if content.has("variance"):
        caption = f"The percentage of each view's variance that each {noun} explains."
        draw = partial(heat_maps.variance, content["variance"], content.modules)
        blocks.append(Plot("variance", caption, draw))
    if content.has("loadings") and content.modules:
        caption = (
            f"Loadings of the leading features, grouped by the {noun} that loads on them most. "
            f"Each {noun} is scaled by its largest loading."
        )
        blocks.append(Plot("loadings", caption, partial(heat_maps.loadings, content)))
    return blocks


def overlap(content: Content) -> list[Block]:
    if not content.has("module_views") or len(content.modules) < 2:
        return []
    noun, members, views = content.noun, content["members"], content["module_views"]
    holders = members.groupby(["view", "feature"]).size()
    blocks: list[Block] = [
        f"The {noun}s hold {count_text(len(holders), 'feature')} between them, "
        f"{(holders > 1).sum():,} in more than one {noun}. On average, "
        f"{np.average(views['disentangledness'].fillna(0), weights=views['members']):.0%} of a "
        f"member's loading lies in its top {noun}."
    ]
    held = [module for module in content.modules if len(content.of("members", module))]
    if 2 <= len(held) <= 3:
        caption = f"Members of the {noun}s, and those that they share. Areas are not to scale."
        blocks.append(Plot("overlap", caption, partial(overlap_plots.venn, members, held)))
    elif len(held) > 3:
        caption = (
            f"Each {noun}'s members (left) and the largest groups of shared members (right): "
            f"a column counts the features that exactly the marked {noun}s hold."
        )
        blocks.append(Plot("overlap", caption, partial(overlap_plots.upset, members, held)))
    by_view = (
        f"Members by view. The escape rate is the share that no other significant {noun} holds. "
        f"Disentangledness is the mean share of a member's loading that lies in its top {noun}."
    )
    shared = f"Pairs of {noun}s that share members, beside the number that chance would give."
    return [
        *blocks,
        Table(views, by_view, "module_views"),
        Table(content["overlap"], shared, "overlap"),
    ]


def associations(content: Content) -> list[Block]:
    if not content.has("associations"):
        return []
    table = content["associations"]
    links = significant(table)
    count = table["covariate"].nunique()
    cut = f" The {heat_maps.MAX_COVARIATES} with the smallest p-values are shown."
    higher = "first of its label" if "contrast" in table else "one that sorts last"
    caption = (
        f"Effect of each covariate on each {content.noun}'s score; a dot marks {LEVEL}. Between "
        f"two groups, red means higher in the {higher}. Effects among several groups "
        "have no sign, and hazard ratios are on a log scale."
    ) + cut * (count > heat_maps.MAX_COVARIATES)
    return [
        f"Of {count_text(len(table), 'test')} against {count_text(count, 'covariate')}, "
        f"{len(links):,} passed {LEVEL}. Each covariate is tested alone, so one that goes with "
        "another shares its links.",
        Plot("associations", caption, partial(heat_maps.associations, table, content.modules)),
        Table(
            table.drop(columns="contrast", errors="ignore"),
            "Tests of covariates; low and high bound a 95% interval.",
            "associations",
        ),
    ]


def enrichment(content: Content) -> list[Block]:
    if not content.has("enrichment"):
        return []
    table = content["enrichment"]
    hits = significant(table)
    tested = count_text(table["gene_set"].nunique(), "gene set")
    lists = count_text(table.groupby(["module", "view"]).ngroups, "list")
    opening = f"{tested} could be tested against {lists} of member genes."
    if hits.empty:
        return [f"{opening} None passed {LEVEL}.", *_nearest_sets(content, table)]
    enriched = [module for module in content.modules if module in set(hits["module"])]
    caption = f"The leading gene sets of each {content.noun} that has any at {LEVEL}."
    return [
        f"{opening} {hits['gene_set'].nunique():,} passed {LEVEL}, in {list_text(enriched, 12)}. "
        "Each list is corrected by itself, so up to one list in twenty can have a set by chance.",
        Plot("enrichment", caption, partial(bubbles.across_modules, hits, enriched)),
        Table(enrichment_rows(content, hits), f"Gene sets at {LEVEL}.", "enrichment"),
    ]


def _nearest_sets(content: Content, table: pd.DataFrame) -> list[Block]:
    nearest = table[table["overlap"] > 0].sort_values("p", kind="stable").groupby("module").head(3)
    if nearest.empty:
        return []
    modules = [module for module in content.modules if module in set(nearest["module"])]
    caption = f"Up to three gene sets nearest to each {content.noun}. None passes correction."
    draw = partial(bubbles.across_modules, nearest, modules, passed=False)
    return [
        Plot("enrichment", caption, draw),
        Table(enrichment_rows(content, nearest), caption, "enrichment"),
    ]


def enrichment_rows(content: Content, rows: pd.DataFrame) -> pd.DataFrame:
    """The columns of `enrichment` that fit a page."""
    hidden = ["query_size", "background"] + ["view"] * (len(content.views) == 1)
    hidden += ["q_weighted"] * rows["q_weighted"].equals(rows["q"])
    genes = [list_text(names.split(", "), 5) for names in rows["genes"]]
    return rows.drop(columns=hidden).assign(genes=genes)


def networks(content: Content) -> list[Block]:
    if not content.has("network"):
        return []
    genes = content["network_genes"]
    hubs = genes[genes["hub"].astype(bool)].groupby(["module", "view"])["gene"].agg(", ".join)
    table = content["network"].join(hubs.rename("hubs"), on=["module", "view"])
    caption = (
        "Interactions (edges) among each list of genes, and the mean number among random "
        "measured genes of the same degrees."
    )
    return [Table(table.sort_values("p", kind="stable"), caption, "network")]


def _informative(table: pd.DataFrame) -> pd.DataFrame:
    """Without empty columns and, if it is wide, without those that say nothing new."""
    table = table.loc[:, (table.notna() & (table.astype(object) != "")).any()]
    if table.shape[1] <= _WIDE:
        return table
    alike = table.T.duplicated() | ((table.nunique(dropna=False) == 1) & (len(table) > 1))
    return table.loc[:, ~alike].drop(columns=["escape_rate", "disentangledness"], errors="ignore")
