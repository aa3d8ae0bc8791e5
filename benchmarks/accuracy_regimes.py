"""Planted members in many regimes, beside varimax factor analysis with the true rank."""

import warnings

import numpy as np
import pandas as pd
from sklearn.decomposition import FactorAnalysis

import alois
from benchmarks.measure import Figure
from tests.analyses.modules.regimes import Regime, correlated_modules, f1, listed_members, precision

SEEDS, MOST_CELLS, FOUND = range(1000, 1100), 500_000, 0.8


def figures():
    yield from correlated()
    runs = pd.DataFrame(map(compare, SEEDS))
    ours, peer = runs["ours"] >= FOUND, runs["peer"] >= FOUND
    detail = f"varimax: {peer.sum()}"
    yield Figure(f"Regimes of {len(runs)} with an F1 of {FOUND}", ours.sum(), detail=detail)
    yield Figure("Regimes in which only varimax reaches it", (peer & ~ours).sum())
    yield Figure("Mean F1", runs["ours"].mean(), detail=f"varimax: {runs['peer'].mean():.2f}")


def correlated():
    for members in 100, 60:
        rows = []
        for seed in SEEDS[:5]:
            views, truth = correlated_modules(np.random.default_rng(seed), members)
            result = alois.modules(views, orientation="people-in-rows", jobs=1)
            found = listed_members(result, views)
            right, stated = precision(truth, found), result.members["probability"].mean()
            rows.append((right, stated, right * found.sum() / truth.sum()))
        right, stated, recall = np.mean(rows, axis=0)
        name = f"Correlated modules of {members}"
        yield Figure(f"{name}: members that are right", right, detail=f"stated {stated:.2f}")
        yield Figure(f"{name}: recall", recall)


def compare(seed):
    rng = np.random.default_rng(seed)
    regime = Regime.random(rng, MOST_CELLS)
    views, truth = regime.draw(rng)
    result = alois.modules(views, orientation="people-in-rows", jobs=1)
    ours = f1(truth, listed_members(result, views))
    return {"regime": regime, "ours": ours, "peer": _varimax_f1(views, truth)}


def _varimax_f1(views, truth):
    """A member has over half of its factor's largest loading."""
    values = pd.concat(views, axis=1)
    values = ((values - values.mean()) / values.std()).fillna(0).to_numpy()
    with warnings.catch_warnings(action="ignore"):
        peer = FactorAnalysis(len(truth), rotation="varimax", max_iter=50).fit(values)
    sizes = np.abs(peer.components_)
    return f1(truth, sizes > sizes.max(axis=1, keepdims=True) / 2)
