"""What can be looked up on a page of modules or signatures."""

from collections.abc import Iterator

import pandas as pd

from alois.core.result import ResultData
from alois.report.blocks import SearchEntry
from alois.report.wording import stated
from alois.stats.significance import ALPHA

_MOST_OTHERS = 30_000  # features in no module; a genome's SNPs would outweigh the page
Line = tuple[str, str, str]


def search_entries(result: ResultData) -> Iterator[SearchEntry]:
    """Members, genes, differences, gene sets, covariates, and the features in no module."""
    parts = (_members, _genes, _differences, _gene_sets, _covariates, _others)
    return (SearchEntry(*row) for part in parts for row in part(result.tables))


def _names(table: pd.DataFrame, tables: dict[str, pd.DataFrame]) -> list[str]:
    """Each feature, with its gene and its region if those have other names."""
    other: dict[tuple[str, str], str] = {}
    for name, column in ("regions", "region"), ("feature_genes", "gene"), ("members", "gene"):
        known = tables.get(name, tables.get(f"fitted_{name}", pd.DataFrame()))
        if column in known:
            rows = known[["view", "feature", column]].to_numpy()
            other |= {(view, feature): text for view, feature, text in rows if text != feature}
    keys = zip(table["view"], table["feature"], strict=True)
    return [f"{key[1]} ({other[key]})" if other.get(key) else key[1] for key in keys]


def _gathered(names: list[str], kinds: pd.Series, found: pd.Series) -> Iterator[Line]:
    lines: dict[tuple[str, str], list[str]] = {}
    for name, kind, text in zip(names, kinds, found, strict=True):
        lines.setdefault((name, kind), []).append(text)
    return ((name, kind, ", ".join(texts)) for (name, kind), texts in lines.items())


def _members(tables: dict[str, pd.DataFrame]) -> Iterator[Line]:
    if len(rows := tables.get("members", tables.get("fitted_members", pd.DataFrame()))):
        sides = " " + rows["direction"] + " in the cases" * ("log2_change" in rows)
        yield from _gathered(
            _names(rows, tables), "member in " + rows["view"], rows["module"] + sides
        )


def _genes(tables: dict[str, pd.DataFrame]) -> Iterator[Line]:
    for row in tables.get("genes", pd.DataFrame()).itertuples():
        yield row.gene, "in the gene list", f"{row.direction} in {row.group}, by {row.modules}"


def _differences(tables: dict[str, pd.DataFrame]) -> Iterator[Line]:
    table = tables.get("differences", pd.DataFrame())
    if "feature" in table and len(rows := table[table["q"] < ALPHA].head(_MOST_OTHERS)):
        found = rows["direction"] + " in " + rows["contrast"]
        yield from _gathered(_names(rows, tables), "differs by " + rows["outcome"], found)


def _gene_sets(tables: dict[str, pd.DataFrame]) -> list[Line]:
    sets = tables.get("enrichment", tables.get("fitted_enrichment", pd.DataFrame()))
    if sets.empty:
        return []
    return _tested(sets.assign(q=sets[["q", "q_weighted"]].max(axis=1)), "gene_set")


def _covariates(tables: dict[str, pd.DataFrame]) -> list[Line]:
    links = tables.get("associations", pd.DataFrame())
    return [] if links.empty else _tested(links, "covariate")


def _others(tables: dict[str, pd.DataFrame]) -> Iterator[Line]:
    """So that a gene in no module is told from one that was not measured."""
    if "loadings" not in tables or "members" not in tables:
        return
    held = set(zip(tables["members"]["view"], tables["members"]["feature"], strict=True))
    room = _MOST_OTHERS
    for view, rows in sorted(tables["loadings"].groupby("view"), key=lambda part: len(part[1])):
        if (room := room - len(rows)) < 0:
            return
        for name, feature in zip(_names(rows, tables), rows["feature"], strict=True):
            if (view, feature) not in held:
                yield name, f"in {view}", "not a member"


def _tested(table: pd.DataFrame, key: str) -> list[Line]:
    hits = table[table["q"] < ALPHA].sort_values("p", kind="stable")
    texts = pd.Series(
        [f"{m} ({stated('q', q)})" for m, q in hits[["module", "q"]].to_numpy()], dtype=object
    )
    found = texts.groupby(hits[key].to_numpy()).agg(", ".join).to_dict()
    kind = key.replace("_", " ")
    return [(name, kind, found.get(name, "no link")) for name in table[key].unique()]
