"""The report of `alois signatures`, and of `apply` on its result."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from alois.analyses.signatures.report import figures, findings
from alois.analyses.signatures.report.methods import TOPICS
from alois.analyses.signatures.schema import (
    CLUSTERS,
    CONSENSUS,
    GENES,
    GROUPS,
    ICA_RANKS,
    NMF_RANKS,
    SORTED_DATA,
)
from alois.interpret.report.cards import ModuleTest
from alois.interpret.report.outline import factor_outline
from alois.interpret.schema import LOADINGS, MEMBERS, MODULES, SCORES
from alois.report.blocks import Block, Outline, Plot, Section, Table, Term
from alois.report.drawing.layout import Layout
from alois.report.drawing.sheet import Sheet
from alois.report.privacy import PublicResult

_MAX_PROFILES, _MAX_HEAT_MAPS = 6, 8  # of each kind of figure, to keep the page short
_TERMS = (
    Term(
        "Signature",
        ("signature",),
        "Genes that rise and fall together across samples. IC marks one from independent "
        "component analysis (ICA), and NMF a metagene of non-smooth NMF (nsNMF).",
    ),
)


def outline(result: PublicResult) -> Outline:
    """The shared report of factor models, preceded by the sections of signatures."""
    shared = factor_outline(
        result,
        TOPICS,
        noun="signature",
        test=ModuleTest.BETWEEN_GROUPS,
        gene_list=result.get(GENES),
    )
    comparison = _comparison(result)
    lead = next((x for x in comparison if isinstance(x, Plot) and x.name != "hinton"), None)
    sections = [
        Section(
            "Groups" if "groups" in result.summary else "Scores",
            [block for block in comparison if block is not lead],
        ),
        Section("Genes", _genes(result)),
        Section("Stability of ICA", _ica(result)),
        Section("Clusters of nsNMF", _nsnmf(result)),
    ]
    return replace(
        shared,
        title="Signatures in a new study" if result.applied else "Gene signatures",
        findings=[*findings.findings(result), *shared.findings],
        sections=[*(section for section in sections if section.blocks), *shared.sections],
        terms=[*_TERMS, *shared.terms],
        lead=lead,
    )


def _scores(result: PublicResult) -> pd.DataFrame:
    return result[SCORES].set_index("sample")


def _groups(result: PublicResult) -> pd.Series:
    """Each sample's group, as a categorical. Without groups it has no categories."""
    people = _scores(result).index
    if "groups" not in result.summary:
        return pd.Series(pd.Categorical([None] * len(people), []), people)
    levels = pd.CategoricalDtype([name for name, _ in result.summary["groups"]["sizes"]])
    groups = result[GROUPS].set_index("sample")["group"].reindex(people)
    return groups.astype(levels).rename(result.summary["groups"]["column"])


def _comparison(result: PublicResult) -> list[Block]:
    modules, scores, test = result[MODULES], _scores(result), result.summary.get("groups")
    metagenes = modules["module"][modules["method"] == "nsnmf"]
    centred = scores - scores[metagenes].mean().reindex(scores.columns, fill_value=0)
    caption = (
        "Hinton diagram of the scores. White is positive and black negative, and a square's area "
        "is the score's size within its row."
        + " Metagenes are shown less their mean." * bool(len(metagenes))
        + f" {figures.MAX_HINTON_SAMPLES} samples are shown."
        * (len(scores) > figures.MAX_HINTON_SAMPLES)
    )
    blocks: list[Block] = [
        Plot("hinton", caption, partial(figures.hinton, centred, _groups(result)))
    ]
    if not test:
        featured = modules.groupby("method").head(2)
        return blocks + [_component(result, name, "") for name in featured["module"]]
    table = findings.ranked(result)
    featured = table[(table["p"] < test["alpha"]) | ~table["method"].duplicated()]
    caption = (
        "Each signature against the groups. AUC is that of the named group against the rest. "
        "p allows for the search among all of them, and p alone does not."
    )
    columns = ["module", "group", "auc", "p", "p_alone", "fitted_auc", "stability", "flag"]
    return [
        Table(table.filter(columns), caption, MODULES.name),
        *blocks,
        *(
            _component(result, row.module, f" is {findings.difference(row, test)}")
            for row in featured.head(_MAX_PROFILES).itertuples()
        ),
    ]


def _component(result: PublicResult, name: str, verdict: str) -> Plot:
    profiled = "" if result.applied else ", above its gene profile with members in colour"
    caption = f"{name}{verdict}. Each sample's score{profiled}."
    return Plot(f"{name}_profile", caption, partial(_draw_component, result, name))


def _draw_component(result: PublicResult, name: str, layout: Layout) -> Sheet:
    profile = None if result.applied else _profile(result, name)
    return figures.component(_scores(result)[name], _groups(result), profile, layout)


def _profile(result: PublicResult, name: str) -> figures.Profile:
    method = result[MODULES].set_index("module")["method"]
    loadings, members = result[LOADINGS].set_index("feature"), result[MEMBERS].set_index("feature")
    members = members[members["module"] == name]
    features = pd.DataFrame({"value": loadings[name], "weight": loadings[name].abs()}).assign(
        direction=members["direction"].reindex(loadings.index, fill_value=""),
        name=members["gene"].where(members["gene"] != "", members.index.to_series()),
    )
    if method[name] == "ica":
        cut = result.summary["ica"]["cut"]
        return figures.Profile(features, "Features", "Loading (z)", (-cut, cut))
    total = loadings[method.index[method == "nsnmf"]].sum(axis=1)
    shares = features.assign(value=loadings[name] / total).iloc[np.argsort(total.to_numpy())]
    return figures.Profile(shares, "Features, by rising expression", "Share of the loading")


def _genes(result: PublicResult) -> list[Block]:
    genes = result.get(GENES)
    if genes.empty:
        return []
    counts = pd.crosstab([genes["group"], genes["found_by"]], genes["direction"])
    counts = counts.reindex(columns=["up", "down"], fill_value=0).reset_index()
    leading = genes.sort_values("module_p", kind="stable")
    named = {"found_by": findings.METHOD_NAMES}
    significant = genes["module_p"] < result.summary["groups"]["alpha"]
    whose = "Genes of the signatures that separate the groups"
    if not significant.any():
        whose = "No signature separates the groups. These are only leads, from the nearest"
    elif not significant.all():
        whose += ", then leads from the nearest signature of a method that has none"
    caption = (
        f"{whose}. The change is against the other groups, and is flattered by the choice of these "
        "genes on the same samples."
    )
    return [
        Table(counts.replace(named), "Genes by the method that found them.", GENES.name),
        Table(leading.replace(named), caption, GENES.name),
    ]


def _ica(result: PublicResult) -> list[Block]:
    if not (ica := result.summary.get("ica")):
        return []
    components = result[MODULES].query("method == 'ica'")
    caption = (
        f"How well each component recurs over {ica['runs']} runs; the line marks a stable one."
        + f" Of the ranks tried (right), {ica['rank']} gave the most stable ones."
        * ica["automatic"]
        + " Stability is no test: it says that the optimum is well defined in these samples."
    )
    draw = partial(figures.ica_stability, components, result[ICA_RANKS], ica["stable_from"])
    return [Plot("stability", caption, draw)]


def _nsnmf(result: PublicResult) -> list[Block]:
    if CLUSTERS not in result:
        return []
    groups, clusters = _groups(result), result[CLUSTERS].set_index("sample")["cluster"]
    occupied = [name for name in result[MODULES]["module"] if (clusters == name).any()]
    sizes = clusters.value_counts().loc[occupied]
    by_group = pd.get_dummies(groups, dtype=int).groupby(clusters).sum().add_prefix("in ")
    counts = sizes.to_frame("samples").join(by_group).reset_index()
    blocks: list[Block] = [
        Table(counts, "Samples by their highest-scoring metagene.", CLUSTERS.name)
    ]
    if not (nmf := result.summary.get("nsnmf")):
        return blocks
    consensus = result[CONSENSUS].set_index("sample")
    caption = (
        f"Consensus of {nmf['runs']} runs, for {len(consensus)} samples in the order of its tree. "
        "Clear blocks mean that the runs agree, which they can also do where samples lie on a "
        "continuum."
    )
    draw = partial(figures.consensus_map, consensus.to_numpy(), groups[consensus.index])
    blocks.append(Plot("consensus", caption, draw))
    if len(ranks := result[NMF_RANKS]) > 1:
        caption = "Agreement of the runs at each rank that was tried."
        blocks.append(Plot("nmf_ranks", caption, partial(figures.nmf_ranks, ranks, nmf["rank"])))
    caption = (
        "The data sorted by each metagene: features by its share of their loading, and samples by "
        "its score. Neighbouring features are averaged. The sorting alone gives some gradient."
    )
    return [*blocks, Plot("sorted_data", caption, partial(_draw_sorted, result))]


def _draw_sorted(result: PublicResult, layout: Layout) -> Sheet:
    scores, groups, table = _scores(result), _groups(result), result[SORTED_DATA]
    binned, orders = {}, {}
    for name in table["module"].unique()[:_MAX_HEAT_MAPS]:
        binned[name] = table[table["module"] == name].iloc[:, 2:].to_numpy()
        orders[name] = groups.iloc[np.argsort(-scores[name].to_numpy(), kind="stable")]
    return figures.sorted_data(binned, orders, layout)
