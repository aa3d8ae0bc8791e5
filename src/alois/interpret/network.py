"""A module's genes in a protein-interaction network: hubs, dense clusters and excess edges."""

from collections.abc import Iterator
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse

from alois.core.data.annotations import Network, fold
from alois.core.parallel.kernels import exact_kernel
from alois.core.parallel.runner import Runner
from alois.core.result import ResultData
from alois.interpret.genes import GeneLists
from alois.interpret.schema import NETWORK, NETWORK_EDGES, NETWORK_GENES
from alois.stats.significance import benjamini_hochberg, permutation_p

_TASKS, _DRAWS_PER_TASK = 8, 250  # fixed, so that the draws do not depend on the number of workers
_MIN_BIN_SIZE = 10  # the fewest genes among which one of similar degree is drawn
_MAX_HUBS, _MIN_HUB_DEGREE = 5, 3  # a gene with two partners only lies on a path
_MIN_CLUSTER_SIZE, _MIN_CLUSTER_DENSITY = 4, 0.5  # more than a triangle, with half of all edges


def describe_networks(
    result: ResultData, views: list[GeneLists], network: Network, runner: Runner, seed: int
) -> None:
    """Add the tables `network`, `network_genes` and `network_edges`."""
    tests, genes, edges = [], [], []
    for lists in (lists for lists in views if lists.members):
        adjacency = _adjacency(network, lists.genes)
        null = _null_counts(adjacency, lists, runner, seed)
        for (module, query), counts in zip(lists.members.items(), null.T, strict=True):
            subgraph = sparse.triu(adjacency[query][:, query], format="csr").sorted_indices()
            a, b = (lists.genes[query[ends]] for ends in subgraph.nonzero())
            p = float(permutation_p(len(a), counts))
            tests.append((module, lists.view, len(query), len(a), counts.mean(), p))
            edges += [(module, lists.view, *pair) for pair in zip(a, b, strict=True)]
            roles = _roles(nx.from_scipy_sparse_array(subgraph), seed)
            genes += [(module, lists.view, lists.genes[query[i]], *role) for i, *role in roles]
    table = pd.DataFrame(tests, columns=NETWORK.column_names[:-1])
    result.summary["network"] = {"rounds": _TASKS * _DRAWS_PER_TASK, "score": network.min_score}
    result[NETWORK] = table.assign(q=benjamini_hochberg(table["p"]))
    result[NETWORK_GENES] = NETWORK_GENES.from_rows(genes)
    result[NETWORK_EDGES] = NETWORK_EDGES.from_rows(edges)


def _adjacency(network: Network, genes: pd.Index) -> sparse.csr_array:
    """The network among the measured genes."""
    a, b = fold(genes).get_indexer(network.proteins)[network.edges].T
    measured = (a >= 0) & (b >= 0)
    entries = (np.ones(measured.sum(), dtype=np.int32), (a[measured], b[measured]))
    half = sparse.csr_array(entries, shape=(len(genes), len(genes)))
    return half + half.T


def _null_counts(
    adjacency: sparse.csr_array, lists: GeneLists, runner: Runner, seed: int
) -> np.ndarray:
    """Draws by lists: the number of edges among random genes whose degrees match the list's."""
    degree = np.diff(adjacency.indptr)
    order = np.argsort(degree, kind="stable")
    # With genes in order of degree, each edge is looked up from its end of lower degree.
    upper = sparse.triu(adjacency[order][:, order], format="csr")
    degree_rank = np.argsort(order)
    members = [degree_rank[query] for query in lists.members.values()]
    work = partial(_permuted_counts, upper, _bin_edges(degree[order]), members)
    seeds = [(seed, task) for task in range(_TASKS)]
    return np.vstack(runner.map(f"Testing the network of {lists.view}", work, seeds))


def _bin_edges(degrees: np.ndarray) -> list[int]:
    """Cuts in the sorted degrees, from the top down. Equal degrees stay together."""
    cuts = [len(degrees)]
    for start in np.unique(degrees, return_index=True)[1][::-1]:
        if cuts[-1] - start >= _MIN_BIN_SIZE and start >= _MIN_BIN_SIZE:
            cuts.append(int(start))
    return [0, *cuts[::-1]]


def _permuted_counts(
    upper: sparse.csr_array, cuts: list[int], members: list[np.ndarray], seed: tuple[int, int]
) -> np.ndarray:
    rng = np.random.default_rng(seed)
    permuted = np.tile(np.arange(cuts[-1], dtype=np.int32), (_DRAWS_PER_TASK, 1))
    for part in np.split(permuted, cuts[1:-1], axis=1):
        rng.permuted(part, axis=1, out=part)
    starts, partners = upper.indptr.astype(np.int32), upper.indices.astype(np.int32)
    drawn = (np.take(permuted, genes, axis=1) for genes in members)
    return np.column_stack([_count_edges(starts, partners, genes) for genes in drawn])


@exact_kernel
def _count_edges(starts: np.ndarray, partners: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    counts = np.zeros(len(drawn), dtype=np.int64)
    last_drawn_in = np.zeros(len(starts), dtype=np.int64)
    for row in range(len(drawn)):
        for gene in drawn[row]:
            last_drawn_in[gene] = row + 1
        for gene in drawn[row]:
            for edge in range(starts[gene], starts[gene + 1]):
                counts[row] += last_drawn_in[partners[edge]] == row + 1
    return counts


def _roles(graph: nx.Graph, seed: int) -> Iterator[tuple[int, int, bool, int]]:
    """Each connected gene with its degree, whether it is a hub, and its cluster (0 for none)."""
    graph.remove_nodes_from(list(nx.isolates(graph)))
    communities = nx.community.louvain_communities(nx.k_core(graph, 2), seed=seed)
    cores = sorted((_dense_core(graph, genes) for genes in communities), key=lambda c: (-len(c), c))
    cluster = {gene: number for number, core in enumerate(cores, 1) for gene in core}
    for rank, (gene, degree) in enumerate(sorted(graph.degree, key=lambda d: (-d[1], d[0]))):
        yield gene, degree, rank < _MAX_HUBS and degree >= _MIN_HUB_DEGREE, cluster.get(gene, 0)


def _dense_core(graph: nx.Graph, genes: set[int]) -> list[int]:
    """Peel off the least connected gene until the rest are dense."""
    partners = {gene: genes.intersection(graph[gene]) for gene in sorted(genes)}
    while (size := len(partners)) >= _MIN_CLUSTER_SIZE:
        weakest = min(partners, key=lambda gene: len(partners[gene]))
        density = sum(map(len, partners.values())) / (size * (size - 1))
        if density >= _MIN_CLUSTER_DENSITY and len(partners[weakest]) >= 2:
            return list(partners)
        for partner in partners.pop(weakest):
            partners[partner].remove(weakest)
    return []
