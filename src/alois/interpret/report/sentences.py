"""The interpretation in plain sentences."""

from collections import Counter
from typing import Any

import pandas as pd

from alois.core.plurals import count_text
from alois.interpret.naming import pathway_text
from alois.interpret.report.module_result import ModuleResult, significant
from alois.interpret.schema import ASSOCIATIONS, ENRICHMENT, MODULES, NETWORK, PAIRS
from alois.report.style import shorten
from alois.report.wording import list_text, number_text, stated
from alois.stats.effects import TWO_GROUPS
from alois.stats.significance import ALPHA, benjamini_hochberg

Q_THRESHOLD = f"q < {ALPHA}"
_MAX_COVARIATES = 4  # that get a sentence each
_MAX_SUGGESTIVE_Q = 0.25  # below this, the best gene set is named though it is not significant


def overall(result: ModuleResult) -> list[str]:
    """The summary's sentences on covariates, gene sets, networks and pairs of members."""
    parts = (_covariates, _gene_sets, _networks, _pairs)
    return [sentence for part in parts for sentence in part(result)]


def link_text(row: Any) -> str:
    """A row of `associations`, worded to follow "its score"."""
    measure, values = row.measure, [row.effect, row.low, row.high]
    if measure == TWO_GROUPS:
        oriented = values if row.effect >= 0 else [-row.effect, -row.high, -row.low]
        measure, values = "AUC", [(1 + value) / 2 for value in oriented]
    value, low, high = (f"{v:.2f}" if abs(v) < 100 else number_text(v) for v in values)
    verb = {"high": "is ", "earl": "marks ", "late": "marks "}.get(row.pattern[:4], "")
    return f"{verb}{row.pattern} ({measure} {value}, 95% CI {low} to {high}; {stated('q', row.q)})"


def module_text(result: ModuleResult, module: str) -> str:
    """The paragraph that opens a module's section."""
    sentences = [_members_text(result, module), _statistics_text(result, module)]
    if links := result.significant_rows(ASSOCIATIONS, module):
        first, others = links[0], [row.covariate for row in links[1:]]
        sentences.append(f"It is linked to {first.covariate}: its score {link_text(first)}.")
        if others:
            sentences.append(f"It is also linked to {list_text(others, 5)}.")
    elif result.has(ASSOCIATIONS):
        sentences.append(f"It is linked to no covariate at {Q_THRESHOLD}.")
    if sets := result.significant_rows(ENRICHMENT, module):
        count = count_text(len({row.gene_set for row in sets}), "gene set")
        sentences.append(f"Its genes are enriched for {count}, led by {set_text(sets[0])}.")
    elif len(result.rows_of(ENRICHMENT, module)):
        sentences.append(f"No gene set is enriched at {Q_THRESHOLD}.")
    return " ".join(filter(None, sentences))


def _members_text(result: ModuleResult, module: str) -> str:
    members = result.leading_members(module)
    if members.empty:
        return f"No feature had enough evidence to be listed as a member of {module}."
    sizes = Counter(members["view"])
    split = list_text(f"{size:,} in {view}" for view, size in sorted(sizes.items()))
    up = int((members["loading"] > 0).sum())
    leading = list_text(shorten(name) for name in members["label"].head(3))
    measured = ""
    if "log2_change" in members:
        higher, groups = (
            (members["log2_change"] > 0).sum(),
            result.summary["groups"]["sizes"],
        )
        measured = (
            f" As measured, {higher:,} have a higher mean in {groups[1][0]} than in "
            f"{groups[0][0]}, and {len(members) - higher:,} do not."
        )
    return (
        f"{module} has {count_text(len(members), 'member')}"
        f"{f' ({split})' if len(result.views) > 1 else ''}, led by {leading}: "
        f"{up:,} up and {len(members) - up:,} down where its score is high.{measured}"
    )


def _statistics_text(result: ModuleResult, module: str) -> str:
    row = {key: value for key, value in result.row(MODULES, module).items() if pd.notna(value)}
    facts = [stated(name, row[name]) for name in ("p", "q") if name in row]
    facts += [f"stability {row['stability']:.2f}"] if "stability" in row else []
    flag = f" Flagged: {row['flag'].rstrip('.')}." if row.get("flag") else ""
    return (f"It has {list_text(facts)}." if facts else "") + flag


def _covariates(result: ModuleResult) -> list[str]:
    if not result.has(ASSOCIATIONS):
        return []
    table = result[ASSOCIATIONS]
    links = significant(table)
    if links.empty:
        tested = count_text(table["covariate"].nunique(), "covariate")
        return [f"No {result.noun} is linked to a covariate at {Q_THRESHOLD} ({tested} tested)."]
    sentences = []
    groups = list(links.groupby("covariate", sort=False))
    for covariate, rows in groups[:_MAX_COVARIATES]:
        first, others = next(rows.itertuples()), rows.iloc[1:]
        also = [
            f"{list_text(same_pattern['module'], 5)} ({pattern})"
            for pattern, same_pattern in others.groupby("pattern", sort=False)
        ]
        if omitted := len(others) - others.groupby("pattern", sort=False).size().head(4).sum():
            also[4:] = [f"and {omitted} more"]
        sentences.append(
            f"{first.module} is linked to {covariate}: its score {link_text(first)}."
            + f" Less strongly linked: {'; '.join(also)}." * bool(also)
        )
    rest = [f"{rows['module'].iloc[0]} to {name}" for name, rows in groups[_MAX_COVARIATES:]]
    return sentences + [f"Also linked: {list_text(rest, 6)}."] * bool(rest)


def set_text(row: Any) -> str:
    """A row of `enrichment`: the set, its direction, and the evidence."""
    name = f"{shorten(pathway_text(row.gene_set), 90)} {getattr(row, 'direction', '')}".strip()
    return f"{name} ({row.overlap} of its {row.set_size} genes; {stated('q', row.q)})"


def _gene_sets(result: ModuleResult) -> list[str]:
    if not result.has(ENRICHMENT):
        return []
    hits = significant(result[ENRICHMENT])
    if hits.empty:
        nearest = result[ENRICHMENT].nsmallest(1, "p")
        hint = f" Nearest is {nearest['module'].item()}, for {set_text(nearest.iloc[0])}."
        return [
            f"No {result.noun}'s genes are enriched for a gene set at {Q_THRESHOLD}."
            + hint * bool(ALPHA <= nearest["q"].item() < _MAX_SUGGESTIVE_Q)
        ]
    groups = list(hits.groupby("module", sort=False))
    leading = "; ".join(f"{module} for {set_text(rows.iloc[0])}" for module, rows in groups[:3])
    among = ", led by" * (len(groups) > 3)
    kinds = hits["source"].unique() if "source" in hits else ["gene set"]
    tested = list_text(f"{kind}s" for kind in sorted(kinds)).capitalize()
    sentence = f"{tested} are enriched in {_share(result, len(groups))}{among}: {leading}."
    # A list's smallest q is Simes's p-value for the list, so it can be corrected over the lists.
    lists = result[ENRICHMENT].groupby(["module", "view"])["q_weighted"].min()
    if benjamini_hochberg(lists).min() >= ALPHA:
        sentence += f" This is weak evidence: among {len(lists)} lists, chance could give as much."
    return [sentence]


def _networks(result: ModuleResult) -> list[str]:
    if not result.has(NETWORK):
        return []
    dense = significant(result[NETWORK])
    if dense.empty:
        return [
            f"No {result.noun}'s proteins interact more than chance would have it, at "
            f"{Q_THRESHOLD}."
        ]
    top = dense.loc[(dense["edges"] - dense["expected"]).idxmax()]
    return [
        f"Proteins interact more than chance would have it in "
        f"{_share(result, dense['module'].nunique())}, most of all in {top['module']} "
        f"({top['edges']:,} interactions, where {number_text(top['expected'], 2)} were expected; "
        f"{stated('q', top['q'])})."
    ]


def _pairs(result: ModuleResult) -> list[str]:
    if not result.has(PAIRS) or (pairs := significant(shown_pairs(result, result[PAIRS]))).empty:
        return []
    top = pairs.iloc[0]
    ends = [(top[f"view_{end}"], top[f"feature_{end}"]) for end in "ab"]
    a, b = (f"{shorten(result.labels(view, [name])[0])} in {view}" for view, name in ends)
    return [
        f"The strongest pair of members across views is {a} with {b}, of {top['module']} "
        f"(r = {top['r']:.2f}; {stated('p', top['p_corrected'])}, corrected for all pairs)."
    ]


def shown_pairs(result: ModuleResult, pairs: pd.DataFrame) -> pd.DataFrame:
    """Pairs without a scanned SNP if there are relatives, since the scan can use each of them."""
    genetics = result.summary.get("genetics", {})
    scanned = [scan["view"] for scan in genetics.get("scans", ()) if genetics["related_people"]]
    return pairs[~pairs[["view_a", "view_b"]].isin(scanned).any(axis=1)]


def pairs_unit(result: ModuleResult) -> str:
    """The sentence on what the correlations count, if that is not samples."""
    if not (units := result.summary.get("design", {}).get("units")):
        return ""
    return (
        " Samples of one person or family are not independent, so the correlations are among the "
        f"means of {units:,} people or families."
    )


def _share(result: ModuleResult, count: int) -> str:
    return f"{count} of {count_text(len(result.modules), result.noun)}"
