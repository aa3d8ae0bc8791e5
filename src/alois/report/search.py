"""What the page's one search box looks through. The page's tables may be cut; this is whole."""

import pandas as pd

from alois.data.result import ResultData
from alois.report.wording import stated
from alois.stats.significance import ALPHA


def search_index(result: ResultData) -> str:
    """Lines of a name, what it is, and what was found of it, between tabs."""
    tables = result.tables
    parts = [_features(tables), _gene_sets(tables), _covariates(tables)]
    rows = (row for part in parts for row in part)
    return "\n".join("\t".join(" ".join(str(cell).split()) for cell in row) for row in rows)


def _features(tables: dict[str, pd.DataFrame]) -> list[list[str]]:
    members = tables.get("members", pd.DataFrame())
    if members.empty:
        return []
    genes = members.get("gene", pd.Series("", members.index)).fillna("")
    names = members["feature"] + (" (" + genes + ")").where(genes != "", "")
    places = members["module"] + " " + members["direction"]
    found = places.groupby([names, members["view"]], sort=False).agg(", ".join)
    return [[name, f"member in {view}", text] for (name, view), text in found.items()]


def _gene_sets(tables: dict[str, pd.DataFrame]) -> list[list[str]]:
    sets = tables.get("enrichment", pd.DataFrame())
    return (
        []
        if sets.empty
        else _tested(sets.assign(q=sets[["q", "q_weighted"]].max(axis=1)), "gene_set")
    )


def _covariates(tables: dict[str, pd.DataFrame]) -> list[list[str]]:
    links = tables.get("associations", pd.DataFrame())
    return [] if links.empty else _tested(links, "covariate")


def _tested(table: pd.DataFrame, key: str) -> list[list[str]]:
    hits = table[table["q"] < ALPHA].sort_values("p", kind="stable")
    texts = pd.Series(
        [f"{m} ({stated('q', q)})" for m, q in hits[["module", "q"]].to_numpy()], dtype=object
    )
    found = texts.groupby(hits[key].to_numpy()).agg(", ".join).to_dict()
    kind = key.replace("_", " ")
    return [[name, kind, found.get(name, "no link")] for name in table[key].unique()]
