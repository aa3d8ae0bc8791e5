"""One module's section."""

from functools import partial

from alois.core.plurals import count_text
from alois.interpret.report import (
    brain,
    bubbles,
    covariate_plots,
    heat_maps,
    member_plot,
    network_plot,
)
from alois.interpret.report.content import Content, significant
from alois.interpret.report.findings import LEVEL, module_text
from alois.interpret.report.overview import enrichment_rows
from alois.report.blocks import Block, Plot, Section, Table
from alois.report.wording import number_text, stated

_LISTED_MEMBERS = 60  # over all views
_LISTED_SETS, _LISTED_PAIRS = 10, 30


def module_section(content: Content, module: str) -> Section:
    parts = (_members, _brain, _covariates, _gene_sets, _networks, _pairs)
    blocks = [block for part in parts for block in part(content, module)]
    return Section(module, [module_text(content, module), *blocks])


def _members(content: Content, module: str) -> list[Block]:
    ranked = content.leading_members(module)
    if ranked.empty:
        return []
    # Each view's leading members come first, so that the cut spares them.
    places = ranked.groupby("view").cumcount().to_numpy()
    late = places >= max(10, _LISTED_MEMBERS // ranked["view"].nunique())
    shown = ranked.iloc[late.argsort(kind="stable")].drop(columns=["module", "label"])
    caption = f"The members of {module} with the largest loadings. Red rises with its score."
    if "log2_change" not in shown and content.result.summary.get("groups", {}).get("case"):
        shown = shown.drop(columns="direction")  # format 1 did not measure it in the cases
    return [
        Plot(f"{module}_members", caption, partial(member_plot.members, ranked)),
        Table(shown, f"The members of {module}.", "members", int((~late).sum())),
    ]


def _brain(content: Content, module: str) -> list[Block]:
    members = content.of("members", module)
    if members.empty or not content.has("regions"):
        return []
    placed = members[["view", "feature"]].merge(content["regions"])
    if placed.empty:
        return []
    caption = (
        f"The loadings of {module} on the brain, with members in "
        f"{count_text(placed['region'].nunique(), 'region')}."
    )
    return [Plot(f"{module}_brain", caption, partial(brain.brain_maps, content, module))]


def _covariates(content: Content, module: str) -> list[Block]:
    if not (content.passed("associations", module) and content.has("covariates")):
        return []
    links = significant(content.of("associations", module)).head(covariate_plots.PANELS)
    caption = f"The score of {module} by the covariates that it is most strongly linked to."
    if links["n"].max() > covariate_plots.MAX_POINTS:
        caption += f" Points show about {covariate_plots.MAX_POINTS} people; lines use everyone."
    draw = partial(covariate_plots.linked, content["scores"], content["covariates"], links)
    return [Plot(f"{module}_covariates", caption, draw)]


def _gene_sets(content: Content, module: str) -> list[Block]:
    tested = content.of("enrichment", module)
    if tested.empty or not tested["overlap"].any():
        return []
    hits = significant(tested)
    if hits.empty:  # the table is in the order of p
        rows = enrichment_rows(content, tested[tested["overlap"].to_numpy() > 0].head(5))
        caption = f"The {len(rows)} gene sets nearest to {module}. None passes correction."
        return [Table(rows.drop(columns="module"), caption, "enrichment")]
    caption = f"The leading gene sets of {module} at {LEVEL}."
    rows = enrichment_rows(content, hits).drop(columns="module")
    return [
        Plot(f"{module}_enrichment", caption, partial(bubbles.of_module, hits.head(_LISTED_SETS))),
        Table(rows, f"The gene sets of {module} at {LEVEL}.", "enrichment", _LISTED_SETS),
    ]


def _networks(content: Content, module: str) -> list[Block]:
    blocks: list[Block] = []
    for test in content.of("network", module).itertuples():
        if test.edges < network_plot.MIN_EDGES:
            continue
        genes, edges = (content.of(name, module) for name in ("network_genes", "network_edges"))
        genes, edges = (table[table["view"] == test.view] for table in (genes, edges))
        caption = (
            f"The {test.genes:,} genes of {module}{content.in_view(test.view)} have {test.edges:,} "
            f"interactions, where chance gives {number_text(test.expected, 2)} "
            f"({stated('q', test.q)})."
        )
        if len(genes) > network_plot.MAX_GENES:
            caption += " Only the best connected are drawn."
        name = f"{module}_network" + (f"_{test.view}" if len(content.views) > 1 else "")
        blocks.append(Plot(name, caption, partial(network_plot.network, genes, edges)))
    return blocks


def _pairs(content: Content, module: str) -> list[Block]:
    pairs = content.of("pairs", module)
    if pairs.empty:
        return []
    draw = partial(heat_maps.pairs, content, module)
    caption = (
        f"Correlations between members of {module} in different views. The strongest are shown, "
        "which flatters them: a dot marks those of the top ten that pass correction for all pairs."
    )
    rows = pairs.drop(columns="module").sort_values("p", kind="stable")
    return [
        Plot(f"{module}_pairs", caption, draw),
        Table(rows, f"The strongest pairs of members of {module}.", "pairs", _LISTED_PAIRS),
    ]
