"""Which gene sets hold more of a module's genes than chance would give them."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import brentq

from alois.core.data.annotations import GeneSets, fold
from alois.interpret.genes import GeneLists
from alois.stats.hypergeometric import upper_tail
from alois.stats.significance import benjamini_hochberg

COLUMNS = [
    *("module", "view", "gene_set", "overlap", "set_size", "query_size", "background", "p", "q"),
    *("q_weighted", "fold", "genes"),
]
NAMED_BELOW = 0.05  # the shared genes are spelled out for p-values under this


def cut_to(
    sets: GeneSets, genes: pd.Index, smallest: int, largest: int
) -> tuple[pd.Index, sparse.csr_array]:
    """The sets of a testable size among these genes, and their membership, sets by genes."""
    column = sets.genes.get_indexer(fold(genes))
    known = np.flatnonzero(column >= 0)
    entries = (np.ones(len(known), dtype=np.int32), (column[known], known))
    membership = sets.membership @ sparse.csr_array(entries, shape=(len(sets.genes), len(genes)))
    size = membership.sum(axis=1)
    kept = np.flatnonzero((size >= smallest) & (size <= largest))
    return sets.names[kept], membership[kept]


def enrich(lists: GeneLists, sets: GeneSets, smallest: int, largest: int) -> pd.DataFrame:
    """One row for each list and set, hit or not. Each list is corrected over all of its sets."""
    names, membership = cut_to(sets, lists.genes, smallest, largest)
    if names.empty or not lists.lists:
        return pd.DataFrame(columns=COLUMNS)
    size, total, by_gene = membership.sum(axis=1), len(lists.genes), membership.tocsc()
    symbols = lists.genes.to_numpy(dtype=object)
    parts = []
    for query in lists.lists.values():
        hits = by_gene[:, query].tocsr()
        overlap = np.diff(hits.indptr)
        p = upper_tail(overlap, size, len(query), total)
        q = weighted = benjamini_hochberg(p)
        if np.ptp(lists.features_per_gene) and len(query) < total:
            seeming = np.maximum(size, _seeming_size(membership, lists, len(query)))
            weighted = benjamini_hochberg(upper_tail(overlap, seeming, len(query), total))
        parts.append((overlap, p, q, weighted, _shared_genes(hits, symbols[query], p)))
    overlap, p, q, weighted, shared = map(np.concatenate, zip(*parts, strict=True))
    drawn = np.repeat([len(query) for query in lists.lists.values()], len(names))
    size = np.tile(size, len(parts))
    values = [
        pd.Categorical(list(lists.lists)).repeat(len(names)),
        pd.Categorical([lists.view]).repeat(len(p)),
        pd.Categorical.from_codes(np.tile(np.arange(len(names)), len(parts)), names),
        *(overlap, size, drawn, total, p, q, weighted, overlap / drawn * total / size, shared),
    ]
    return pd.DataFrame(dict(zip(COLUMNS, values, strict=True)), copy=False)


def _seeming_size(membership: sparse.csr_array, lists: GeneLists, drawn: int) -> np.ndarray:
    """Set sizes in which each gene counts by its chance of being drawn through any of its features.

    Random SNPs or probes land in the genes that have many, such as the long genes of neurons.
    """
    counts, total = lists.features_per_gene, len(lists.genes)
    rate = brentq(lambda rate: (1 - (1 - rate) ** counts).sum() - drawn, 0, 1)
    chance = 1 - (1 - rate) ** counts
    return np.minimum(np.ceil(membership @ chance * total / drawn), total).astype(int)


def _shared_genes(hits: sparse.csr_array, symbols: np.ndarray, p: np.ndarray) -> np.ndarray:
    shared = np.full(len(p), "", dtype=object)
    named = np.flatnonzero(p < NAMED_BELOW)
    chosen = hits[named]
    words, ends = symbols[chosen.indices].tolist(), chosen.indptr.tolist()
    shared[named] = [", ".join(words[ends[i] : ends[i + 1]]) for i in range(len(named))]
    return shared
