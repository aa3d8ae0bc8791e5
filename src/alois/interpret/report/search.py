"""What can be looked up on a page of modules or signatures."""

from collections.abc import Iterator
from itertools import chain

import pandas as pd

from alois.interpret.report.module_result import ModuleResult
from alois.interpret.schema import (
    ASSOCIATIONS,
    DIFFERENCES,
    ENRICHMENT,
    FEATURE_GENES,
    LOADINGS,
    MEMBERS,
    REGIONS,
)
from alois.report.blocks import SearchEntry
from alois.report.wording import stated
from alois.stats.significance import ALPHA

_MAX_ENTRIES = 30_000  # of one kind; a genome's SNPs would outweigh the page
Line = tuple[str, str, str]


def search_entries(result: ModuleResult, gene_list: pd.DataFrame | None) -> Iterator[SearchEntry]:
    """Members, genes, differences, gene sets, covariates, and the features in no module."""
    sets = result.fitted.get(ENRICHMENT)
    lines = chain(
        _members(result),
        () if gene_list is None else _genes(gene_list),
        _differences(result),
        _tested(sets.assign(q=sets[["q", "q_weighted"]].max(axis=1)), "gene_set"),
        _tested(result.get(ASSOCIATIONS), "covariate"),
        _non_members(result),
    )
    return (SearchEntry(*line) for line in lines)


def _names(table: pd.DataFrame, result: ModuleResult) -> list[str]:
    """Each feature, with its gene and its region if those have other names."""
    other: dict[tuple[str, str], str] = {}
    for schema, column in (REGIONS, "region"), (FEATURE_GENES, "gene"), (MEMBERS, "gene"):
        if column in (known := result.fitted.get(schema)):
            rows = known[["view", "feature", column]].drop_duplicates()
            # A name without a side lies in two regions, and neither is its other name.
            rows = rows.drop_duplicates(["view", "feature"], keep=False).to_numpy()
            other |= {(view, feature): text for view, feature, text in rows if text != feature}
    keys = zip(table["view"], table["feature"], strict=True)
    return [f"{key[1]} ({other[key]})" if other.get(key) else key[1] for key in keys]


def _gathered(names: list[str], kinds: pd.Series, details: pd.Series) -> Iterator[Line]:
    lines: dict[tuple[str, str], list[str]] = {}
    for name, kind, text in zip(names, kinds, details, strict=True):
        lines.setdefault((name, kind), []).append(text)
    return ((name, kind, ", ".join(texts)) for (name, kind), texts in lines.items())


def _members(result: ModuleResult) -> Iterator[Line]:
    if len(rows := result.fitted.get(MEMBERS)):
        details = (
            rows["module"] + " " + rows["direction"] + " in the cases" * ("log2_change" in rows)
        )
        yield from _gathered(_names(rows, result), "member in " + rows["view"], details)


def _genes(gene_list: pd.DataFrame) -> Iterator[Line]:
    for row in gene_list.itertuples():
        yield row.gene, "in the gene list", f"{row.direction} in {row.group}, by {row.modules}"


def _differences(result: ModuleResult) -> Iterator[Line]:
    table = result.get(DIFFERENCES)
    if len(rows := table[table["q"] < ALPHA].head(_MAX_ENTRIES)):
        details = rows["direction"] + " in " + rows["contrast"]
        yield from _gathered(_names(rows, result), "differs by " + rows["outcome"], details)


def _non_members(result: ModuleResult) -> Iterator[Line]:
    """List features in no module, so that they can be told from those that were not measured."""
    if LOADINGS not in result or MEMBERS not in result:
        return
    members = set(zip(result[MEMBERS]["view"], result[MEMBERS]["feature"], strict=True))
    room = _MAX_ENTRIES
    for view, rows in sorted(result[LOADINGS].groupby("view"), key=lambda part: len(part[1])):
        if (room := room - len(rows)) < 0:
            return
        for name, feature in zip(_names(rows, result), rows["feature"], strict=True):
            if (view, feature) not in members:
                yield name, f"in {view}", "not a member"


def _tested(table: pd.DataFrame, key: str) -> list[Line]:
    hits = table[table["q"] < ALPHA].sort_values("p", kind="stable")
    texts = pd.Series(
        [f"{m} ({stated('q', q)})" for m, q in hits[["module", "q"]].to_numpy()], dtype=object
    )
    details = texts.groupby(hits[key].to_numpy()).agg(", ".join).to_dict()
    kind = key.replace("_", " ")
    return [(name, kind, details.get(name, "no link")) for name in table[key].unique()]
