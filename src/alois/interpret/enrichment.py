"""Over-representation of gene sets among a module's genes."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import brentq

from alois.core.data.annotations import GeneSets, fold
from alois.interpret.genes import GeneLists
from alois.interpret.schema import ENRICHMENT
from alois.stats.significance import benjamini_hochberg, hypergeometric_p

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
    """Test each module's genes against each set, by the hypergeometric upper tail.

    p = P(X >= overlap), where X counts the set's genes in a random list of the same size from the
    background. Each list is corrected over all of its sets (Benjamini and Hochberg 1995).
    """
    names, membership = testable_sets(sets, lists.genes, min_size, max_size)
    if names.empty or not lists.lists:
        return ENRICHMENT.from_rows([])
    size, background, by_gene = membership.sum(axis=1), len(lists.genes), membership.tocsc()
    symbols = lists.genes.to_numpy(dtype=object)
    parts = []
    for query in lists.lists.values():
        hits = by_gene[:, query].tocsr()
        overlap = np.diff(hits.indptr)
        p = hypergeometric_p(overlap, size, len(query), background)
        q = weighted = benjamini_hochberg(p)
        if np.ptp(lists.features_per_gene) and len(query) < background:
            effective = np.maximum(size, _effective_sizes(membership, lists, len(query)))
            weighted = benjamini_hochberg(
                hypergeometric_p(overlap, effective, len(query), background)
            )
        parts.append((overlap, p, q, weighted, _shared_genes(hits, symbols[query], p)))
    overlap, p, q, weighted, shared = map(np.concatenate, zip(*parts, strict=True))
    query_size = np.repeat([len(query) for query in lists.lists.values()], len(names))
    size = np.tile(size, len(parts))
    values = [
        pd.Categorical(list(lists.lists)).repeat(len(names)),
        pd.Categorical([lists.view]).repeat(len(p)),
        pd.Categorical.from_codes(np.tile(np.arange(len(names)), len(parts)), names),
        *(
            overlap,
            size,
            query_size,
            background,
            p,
            q,
            weighted,
            overlap / query_size * background / size,
            shared,
        ),
    ]
    return pd.DataFrame(dict(zip(ENRICHMENT.column_names, values, strict=True)), copy=False)


def _effective_sizes(membership: sparse.csr_array, lists: GeneLists, query_size: int) -> np.ndarray:
    """Set sizes in which each gene is weighted by its probability of being in a random list.

    That is 1 - (1 - rate)^features. Random SNPs or probes land in the genes that have many, such as
    the long genes of neurons.
    """
    counts, background = lists.features_per_gene, len(lists.genes)
    rate = brentq(lambda rate: (1 - (1 - rate) ** counts).sum() - query_size, 0, 1)
    probability = 1 - (1 - rate) ** counts
    return np.minimum(
        np.ceil(membership @ probability * background / query_size), background
    ).astype(int)


def _shared_genes(hits: sparse.csr_array, symbols: np.ndarray, p: np.ndarray) -> np.ndarray:
    shared = np.full(len(p), "", dtype=object)
    named = np.flatnonzero(p < _MAX_P_TO_LIST)
    chosen = hits[named]
    words, ends = symbols[chosen.indices].tolist(), chosen.indptr.tolist()
    shared[named] = [", ".join(words[ends[i] : ends[i + 1]]) for i in range(len(named))]
    return shared
