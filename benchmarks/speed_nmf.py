"""The joint NMF solver against the printed updates, and against scikit-learn's NMF."""

import warnings
from dataclasses import asdict
from functools import partial

import numpy as np
from sklearn.decomposition import NMF
from sklearn.preprocessing import minmax_scale

from alois import JointNMF
from alois.analyses.modules.priors import PAPER_PENALTIES
from alois.simulate.planted_views import Planting
from alois.solvers.graphs import Graph
from benchmarks.measure import Figure, seconds, speedup, timed
from tests.modules import literal

RANK = 40


def figures():
    views = [minmax_scale(view) for view in Planting().draw(101).views.values()]
    yield from _plain("273 x 7,122, rank 40", np.hstack(views), RANK, targets=(10, 5))
    rng = np.random.default_rng(102)
    counts = rng.poisson(rng.gamma(0.5, 1, (2000, 20)) @ rng.gamma(0.5, 1, (20, 1000)))
    yield from _plain("2,000 x 1,000 counts, rank 20", counts.astype(float), 20)
    yield _penalised(views)


def _plain(name, X, rank, targets=(None, None)):
    for kind, target in zip((np.float64, np.float32), targets, strict=True):
        data = X.astype(kind)
        peer = NMF(rank, random_state=0)
        with warnings.catch_warnings(action="ignore"):  # it stops at its 200 iterations
            scores, peer_time = timed(partial(peer.fit_transform, data))
        goal = np.square(X - scores @ peer.components_).sum()
        ours = _time_to(goal, JointNMF(rank), data, lambda W, H: np.square(X - W @ H).sum())
        yield _figure(
            f"Plain NMF against scikit-learn, {kind.__name__}, {name}", ours, peer_time, target
        )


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
    return _figure("OSJNMF-C against 350 printed updates", ours, peer_time, 150)


def _time_to(goal, model, X, value):
    """The time of a whole fit with the fewest sweeps that reach `goal`."""
    for sweeps in [*range(1, 20), *range(20, 60, 2), *range(60, 400, 20)]:
        model.set_params(max_iter=sweeps, tol=0)
        if value(model.fit_transform(X), model.components_) <= goal:
            return seconds(partial(model.fit_transform, X), repeats=5)
    return None


def _figure(name, ours, peer, target):
    if ours is None:
        return Figure(name, 0, target, detail="the peer's value was not reached")
    return speedup(name, ours, peer, target)
