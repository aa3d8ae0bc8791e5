"""The most strongly correlated members of a module, across each pair of views."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from alois.core.data.views import Cohort
from alois.stats.clusters import cluster_means
from alois.stats.correlation import chernoff_bound_p, correlation_t_test_p, normal_scores

_MAX_MEMBERS = 200  # of a module's members in one view, by the size of their loadings
_MAX_VIEWS = 5  # of a module, by its leading member in each
_GRID_SIDE = 10  # features on each side of a heat map
_TESTED_PAIRS = 10  # pairs that are tested for each pair of views
_MIN_COMPLETE_PAIRS = 8  # with both features; a correlation among fewer is left undefined
_TIED_SHARE = 0.1  # a feature is discrete when this share of the people have one value
_KEYS = ["module", "view_a", "feature_a", "view_b", "feature_b"]


@dataclass(frozen=True)
class _Members:
    """One module's members in one view. Continuous ones are normal scores."""

    view: str
    names: np.ndarray
    values: np.ndarray
    discrete: np.ndarray

    def take(self, chosen: np.ndarray) -> "_Members":
        """The members at these positions."""
        return _Members(
            self.view, self.names[chosen], self.values[:, chosen], self.discrete[chosen]
        )


def count_pairs(cohort: Cohort) -> int:
    """The number of pairs of features in different views, for the Bonferroni correction."""
    widths = [view.values.shape[1] for view in cohort.views.values()]
    return sum(a * b for a, b in combinations(widths, 2))


def strongest_pairs(
    members: pd.DataFrame,
    cohort: Cohort,
    measured: Cohort,
    adjusted_degrees: int,
    clusters: np.ndarray | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tested pairs, and the correlations among their features for the heat maps.

    The people who chose the members also give the correlations, so p-values are corrected for
    every pair of features that was `measured`. Rows of one cluster count as their mean.
    """
    listed, grids = [], []
    for module, module_members in members.groupby("module", sort=False):
        for a, b in combinations(_by_view(module_members, cohort, measured, clusters), 2):
            a, b = _leading(a, b)
            r, n = _correlations(a.values, b.values)
            i, j = np.nonzero(np.isfinite(r))
            keys = dict(zip(_KEYS, (module, a.view, a.names[i], b.view, b.names[j]), strict=True))
            if len(i):
                grids.append(pd.DataFrame(keys | {"r": r[i, j], "n": n[i, j]}))
                top = np.argsort(-(r[i, j] ** 2) * n[i, j], kind="stable")[:_TESTED_PAIRS]
                p = _p_values(a.take(i[top]), b.take(j[top]), grids[-1].iloc[top], adjusted_degrees)
                listed.append(grids[-1].iloc[top].assign(p=p).sort_values("p", kind="stable"))
    if not grids:
        return pd.DataFrame(), pd.DataFrame()
    pairs = pd.concat(listed, ignore_index=True)
    pairs["p_corrected"] = np.minimum(1, pairs["p"] * count_pairs(measured))
    return pairs, pd.concat(grids, ignore_index=True)


def _by_view(
    members: pd.DataFrame, cohort: Cohort, measured: Cohort, clusters: np.ndarray | None
) -> Iterator[_Members]:
    ranked = members.iloc[np.argsort(-members["loading"].abs().to_numpy(), kind="stable")]
    ranked = ranked[ranked["view"].isin(ranked["view"].unique()[:_MAX_VIEWS])]
    for view, features in ranked.groupby("view")["feature"]:
        names = features.to_numpy()[:_MAX_MEMBERS]
        values = cluster_means(
            cohort.views[view].values[names].to_numpy(float, copy=True), clusters
        )
        # Judged before adjustment: a discrete feature's residuals rank by the covariate.
        unadjusted = measured.views[view].values[names].loc[cohort.people].to_numpy()
        discrete = _is_discrete(cluster_means(unadjusted, clusters))
        if not discrete.all():
            values[:, ~discrete] = normal_scores(values[:, ~discrete])
        yield _Members(view, names, values, discrete)


def _is_discrete(values: np.ndarray) -> np.ndarray:
    ordered = np.sort(values, axis=0)
    run = np.maximum(1, _TIED_SHARE * np.isfinite(values).sum(axis=0)).astype(int)
    ahead = np.arange(len(values))[:, None] + run
    later = np.take_along_axis(ordered, np.minimum(ahead, len(values) - 1), axis=0)
    return ((ordered == later) & (ahead < len(values))).any(axis=0)


def _correlations(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pearson's r of every column of `a` with every one of `b`, over the people who have both."""
    has_a, has_b = np.isfinite(a).astype(float), np.isfinite(b).astype(float)
    a, b = (np.nan_to_num(x - np.nansum(x, 0) / np.isfinite(x).sum(0).clip(1)) for x in (a, b))
    n = has_a.T @ has_b
    sum_a, sum_b, squares_a, squares_b = a.T @ has_b, has_a.T @ b, a.T**2 @ has_b, has_a.T @ b**2
    scatter_a, scatter_b = n * squares_a - sum_a**2, n * squares_b - sum_b**2
    varies = (scatter_a > 1e-9 * n * squares_a) & (scatter_b > 1e-9 * n * squares_b)
    scale = np.sqrt(np.where(varies & (n >= _MIN_COMPLETE_PAIRS), scatter_a * scatter_b, np.nan))
    return np.clip((n * (a.T @ b) - sum_a * sum_b) / scale, -1, 1), n.astype(int)


def _leading(a: _Members, b: _Members) -> tuple[_Members, _Members]:
    """The features of the strongest pairs, strongest first."""
    r, n = _correlations(a.values, b.values)
    strength = np.nan_to_num(r**2 * n, nan=-1)
    rows, columns = (np.argsort(-strength.max(axis=axis), kind="stable") for axis in (1, 0))
    return a.take(rows[:_GRID_SIDE]), b.take(columns[:_GRID_SIDE])


def _p_values(a: _Members, b: _Members, pairs: pd.DataFrame, adjusted_degrees: int) -> np.ndarray:
    r, degrees = pairs["r"].to_numpy(), pairs["n"].to_numpy() - 2 - adjusted_degrees
    p = np.where(degrees > 0, correlation_t_test_p(r, degrees), 1.0)
    for k in np.flatnonzero(a.discrete & b.discrete):
        both = np.isfinite(a.values[:, k] + b.values[:, k])
        p[k] = max(p[k], chernoff_bound_p(a.values[both, k], b.values[both, k], r[k]))
    return p
