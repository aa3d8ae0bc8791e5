"""Over-representation of gene sets among a module's genes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import brentq

from alois.core.data.annotations import GeneSets, fold
from alois.interpret.genes import GeneLists
from alois.interpret.schema import ENRICHMENT
from alois.stats.significance import ALPHA, benjamini_hochberg, hypergeometric_p

GENE_SET, CELL_TYPE = "gene set", "cell type"
_MIN_MARKERS = 5  # of a cell type, among the measured genes
_MAX_P_TO_LIST = 0.05  # the shared genes are listed only below this p, which keeps the table small


def testable_sets(
    sets: GeneSets, genes: pd.Index, min_size: int, max_size: int
) -> tuple[pd.Index, sparse.csr_array]:
    """The sets of a testable size among these genes, and their membership, sets by genes."""
    column = sets.genes.get_indexer(fold(genes))
    known = np.flatnonzero(column >= 0)
    entries = (np.ones(len(known), dtype=np.int32), (column[known], known))
    membership = sets.membership @ sparse.csr_array(entries, shape=(len(sets.genes), len(genes)))
    size = membership.sum(axis=1)
    kept = np.flatnonzero((size >= min_size) & (size <= max_size))
    return sets.names[kept], membership[kept]


def enrich(lists: GeneLists, sets: GeneSets, min_size: int, max_size: int) -> pd.DataFrame:
    """Test each module's rising and falling central genes against each set.

    p = P(X >= overlap), where X counts the set's genes in a random list of the same size from the
    background. Each module is corrected over its sets and directions (Benjamini and Hochberg 1995).
    """
    names, membership = testable_sets(sets, lists.genes, min_size, max_size)
    if names.empty or not lists.central:
        return ENRICHMENT.from_rows([])
    size, background, by_gene = membership.sum(axis=1), len(lists.genes), membership.tocsc()
    symbols = lists.genes.to_numpy(dtype=object)
    parts = []
    for query in lists.central.values():
        hits = by_gene[:, query].tocsr()
        overlap = np.diff(hits.indptr)
        p = weighted = hypergeometric_p(overlap, size, len(query), background)
        if (np.ptp(lists.features_per_gene) or lists.expression_strata.any()) and len(
            query
        ) < background:
            effective = np.maximum(size, _effective_sizes(membership, lists, query))
            weighted = hypergeometric_p(overlap, effective, len(query), background)
        parts.append((overlap, p, weighted, _shared_genes(hits, symbols[query], p)))
    overlap, p, weighted, shared = map(np.concatenate, zip(*parts, strict=True))
    module, direction = (
        pd.Categorical(keys).repeat(len(names)) for keys in zip(*lists.central, strict=True)
    )
    query_size = np.repeat([len(query) for query in lists.central.values()], len(names))
    size = np.tile(size, len(parts))
    q = (
        pd.DataFrame({"q": p, "q_weighted": weighted})
        .groupby(module.codes)
        .transform(benjamini_hochberg)
    )
    columns = {
        "module": module,
        "view": pd.Categorical([lists.view]).repeat(len(p)),
        "gene_set": pd.Categorical.from_codes(np.tile(np.arange(len(names)), len(parts)), names),
        "overlap": overlap,
        "set_size": size,
        "query_size": query_size,
        "background": background,
        "p": p,
        **q,
        "fold": overlap / query_size * background / size,
        "genes": shared,
        "direction": direction,
        "source": pd.Categorical([GENE_SET]).repeat(len(p)),
    }
    return _with_folded_sets(pd.DataFrame(columns, copy=False))


def cell_types(views: Sequence[GeneLists], markers: GeneSets) -> pd.DataFrame:
    """Test the built-in markers. As they are well-expressed genes, `q` always allows for that.

    They are tested unasked, so each module is corrected over its views too.
    """
    parts = [enrich(lists, markers, _MIN_MARKERS, len(lists.genes)) for lists in views]
    if not (parts := [part for part in parts if len(part)]):
        return ENRICHMENT.from_rows([])
    table = pd.concat(parts, ignore_index=True)
    views_tested = table.groupby("module", observed=True)["view"].transform("nunique")
    q = (table["q_weighted"] * views_tested).clip(upper=1)
    return table.assign(q=q, q_weighted=q, source=CELL_TYPE, folded_into="")


def _with_folded_sets(table: pd.DataFrame) -> pd.DataFrame:
    """Mark each enriched set that mostly repeats the genes of a more enriched one."""
    folded = np.full(len(table), "", object)
    hits = table[table["q_weighted"] < ALPHA].sort_values("p", kind="stable")
    for _, rows in hits.groupby(["module", "direction"], observed=True):
        leading: dict[str, set[str]] = {}
        for row in rows.itertuples():
            genes = set(row.genes.split(", "))
            alike = (name for name, held in leading.items() if len(genes & held) > len(genes) / 2)
            folded[row.Index] = next(alike, "")
            leading |= {} if folded[row.Index] else {row.gene_set: genes}
    return table.assign(folded_into=folded)


def _effective_sizes(
    membership: sparse.csr_array, lists: GeneLists, query: np.ndarray
) -> np.ndarray:
    """Set sizes in which each gene is weighted by its probability of being in a random list.

    For its features that is 1 - (1 - rate)^features: random SNPs or probes land in the genes that
    have many, such as the long genes of neurons. It is then scaled to the list's share of each
    stratum of expression.
    """
    counts, background, strata = lists.features_per_gene, len(lists.genes), lists.expression_strata
    rate = brentq(lambda rate: (1 - (1 - rate) ** counts).sum() - len(query), 0, 1)
    probability = 1 - (1 - rate) ** counts
    drawn = np.bincount(strata[query], minlength=strata.max() + 1)
    probability *= drawn[strata] / np.bincount(strata, probability)[strata]
    sizes = np.ceil(membership @ probability * background / len(query) - 1e-9)
    return np.asarray(np.minimum(sizes, background), int)


def _shared_genes(hits: sparse.csr_array, symbols: np.ndarray, p: np.ndarray) -> np.ndarray:
    shared = np.full(len(p), "", dtype=object)
    named = np.flatnonzero(p < _MAX_P_TO_LIST)
    chosen = hits[named]
    words, ends = symbols[chosen.indices].tolist(), chosen.indptr.tolist()
    shared[named] = [", ".join(words[ends[i] : ends[i + 1]]) for i in range(len(named))]
    return shared
