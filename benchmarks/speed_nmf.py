"""The joint NMF solver against the printed updates, and against scikit-learn's NMF."""

import warnings
from dataclasses import asdict
from functools import partial

import numpy as np
from sklearn.decomposition import NMF
from sklearn.preprocessing import minmax_scale

from alois import JointNMF
from alois.analyses.modules.priors import PAPER_PENALTIES
from alois.analyses.modules.simulation import Planting
from alois.sparse_fa.graphs import Graph
from benchmarks.measure import Figure, seconds, speedup, timed
from benchmarks.real_cohorts import real_views
from tests.analyses.modules import literal

RANK, MOST_SWEEPS = 40, 100


def figures():
    plan = Planting(modules=12, signal=1, member_share=0.04, private_factors=3)
    for seed in (101, 102, 103):
        views = [minmax_scale(view) for view in plan.draw(seed).views.values()]
        yield _plain(f"planted modules, seed {seed}", np.hstack(views), RANK)
    yield _penalised(views)
    rng = np.random.default_rng(102)
    yield _plain("counts", _counts(rng, (2000, 20, 1000), 0.5, 1), 20)
    for shape in [(3000, 30, 2000), (2000, 20, 1500), (1000, 15, 3000)] * 2:
        yield _plain("counts, mostly zeros", _counts(rng, shape, 0.3, 0.05), shape[1])
    yield _plain("lcl_counts, logged", np.log1p(_side_by_side("lcl_counts")), 15)
    for name, rank in {"abide": 10, "breast_tcga": 10, "coread": 20}.items():
        yield _plain(name, minmax_scale(_side_by_side(name)), rank)


def _counts(rng, shape, skew, level):
    people, rank, features = shape
    means = rng.gamma(skew, 1, (people, rank)) @ rng.gamma(skew, 1, (rank, features))
    return rng.poisson(level * means).astype(float)


def _side_by_side(name):
    return np.hstack([view.sort_index() for view in real_views(name).values()]).astype(float)


def _plain(name, X, rank):
    ratios = []
    for kind in (np.float64, np.float32):
        data, peer = np.ascontiguousarray(X, kind), NMF(rank, random_state=0)
        with warnings.catch_warnings(action="ignore"):  # it may stop at its 200 iterations
            runs = [timed(partial(peer.fit_transform, data)) for _ in range(2)]
        goal = np.square(X - runs[0][0] @ peer.components_).sum()
        ours = _time_to(goal, JointNMF(rank), data, lambda W, H: np.square(X - W @ H).sum())
        ratios.append(min(wall for _, wall in runs) / ours)
    label = f"Plain NMF, {name}: {X.shape[0]:,} x {X.shape[1]:,}, rank {rank}: times as fast"
    if not min(ratios):
        excess = JointNMF(rank).fit(X).reconstruction_err_ ** 2 / goal - 1
        return Figure(label, np.nan, f"another local minimum, with {excess:.2%} more squared error")
    return Figure(label, ratios[0], detail=f"float32: {ratios[1]:.1f}")


def _penalised(views):
    graphs, sizes = literal.correlation_graphs(views), [view.shape[1] for view in views]
    rng = np.random.default_rng(0)
    start = rng.random((len(views[0]), RANK)), [rng.random((RANK, size)) for size in sizes]
    updates = partial(literal.multiplicative_updates, views, *start, graphs, PAPER_PENALTIES, 350)
    reference, peer_time = timed(updates)

    def value(W, H):
        parts = np.split(H, np.cumsum(sizes)[:-1], axis=1)
        return literal.objective(views, W, parts, graphs, PAPER_PENALTIES)

    built = {key: Graph(graph) for key, graph in graphs.items()}
    model = JointNMF(RANK, views=sizes, graphs=built, **asdict(PAPER_PENALTIES))
    ours = _time_to(value(reference[0], np.hstack(reference[1])), model, np.hstack(views), value)
    return speedup("OSJNMF-C against 350 printed updates", ours, peer_time)


def _time_to(goal, model, X, value):
    """The time of a whole fit with the fewest sweeps that reach `goal`. Infinite if none do."""
    curve = model.set_params(max_iter=MOST_SWEEPS, tol=0).fit(X).objective_curve_
    if not (near := curve <= goal + 1e-4 * abs(goal)).any():
        return np.inf
    first = int(near.argmax()) + 1
    for sweeps in [*range(first, first + 10), *range(first + 10, MOST_SWEEPS, 10)]:
        model.set_params(max_iter=sweeps)
        if value(model.fit_transform(X), model.components_) <= goal:
            return seconds(partial(model.fit_transform, X), repeats=5)
    return np.inf
