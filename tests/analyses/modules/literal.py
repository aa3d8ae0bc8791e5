"""OSJNMF-C as it is printed, in float64: the oracle of the tests and the peer in the benchmark.

Here W is people by components, `H` is a list with one matrix a view, and `graphs[u, v]` is A
between two views and C within one.
"""

from itertools import combinations, combinations_with_replacement

import numpy as np


def correlation_graphs(views):
    graphs = {}
    for u, v in combinations_with_replacement(range(len(views)), 2):
        a, b = ((x - x.mean(axis=0)) / x.std(axis=0) for x in (views[u], views[v]))
        r = a.T @ b / len(a)
        graphs[u, v] = r**2 - np.diag(np.diag(r**2)) if u == v else np.abs(r)
    return graphs


def objective(views, W, H, graphs, p):
    total = p.ridge * (W**2).sum()
    for v, (X, Hv) in enumerate(zip(views, H, strict=True)):
        C = graphs[v, v]
        total += np.nansum((X - W @ Hv) ** 2)
        total += p.graphnet * np.trace((Hv * C.sum(axis=1) - Hv @ C) @ Hv.T)
        total += p.orthogonality * ((Hv @ Hv.T - np.eye(len(Hv))) ** 2).sum()
        total += p.sparsity * np.abs(Hv).sum()
    for u, v in combinations(range(len(views)), 2):
        total -= p.link * np.trace(H[u] @ graphs[u, v] @ H[v].T)
    return total


def multiplicative_updates(views, W, H, graphs, p, iterations):
    H = list(H)
    degrees = [graphs[v, v].sum(axis=1) for v in range(len(views))]
    for _ in range(iterations):
        above = sum(X @ Hv.T for X, Hv in zip(views, H, strict=True))
        W = W * above / (W @ sum(Hv @ Hv.T for Hv in H) + p.ridge * W + 1e-300)
        for v, X in enumerate(views):
            Hv, others = H[v], (u for u in range(len(views)) if u != v)
            links = sum(H[u] @ (graphs[u, v] if u < v else graphs[v, u].T) for u in others)
            above = W.T @ X + 2 * p.orthogonality * Hv + p.graphnet * (Hv @ graphs[v, v])
            below = (W.T @ W + 2 * p.orthogonality * Hv @ Hv.T) @ Hv + p.graphnet * Hv * degrees[v]
            H[v] = Hv * (above + p.link * links / 2) / (below + p.sparsity / 2 + 1e-300)
    return W, H


def finite_differences(function, point, step=1e-6):
    gradient = np.zeros_like(point)
    for index in np.ndindex(point.shape):
        nudge = np.zeros_like(point)
        nudge[index] = step
        gradient[index] = (function(point + nudge) - function(point - nudge)) / (2 * step)
    return gradient
