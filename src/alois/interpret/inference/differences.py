"""Each feature's difference between the groups of the leading outcomes: the table `differences`."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from alois.core.data.kinds import DISCRETE, ViewKind
from alois.core.data.views import View
from alois.core.ledger import Ledger
from alois.design.analysis_plan import AnalysisPlan, contrast_name
from alois.design.covariates import MIN_GROUP, is_groups
from alois.prepare.known_values import row_medians
from alois.stats.clusters import cluster_sums
from alois.stats.regression.estimates import covariate_basis
from alois.stats.regression.moderated import moderated_t_test
from alois.stats.significance import ALPHA, benjamini_hochberg


def difference_table(
    views: Mapping[str, View], design: AnalysisPlan, ledger: Ledger
) -> pd.DataFrame:
    """Compare each feature between groups, by the moderated t-test (Smyth 2004).

    `views` are prepared, but not adjusted. A t-test does not suit binary views or genotypes.
    """
    parts = [
        part.assign(view=name)
        for outcome in design.leading
        if is_groups(design.columns[outcome])
        for name, view in views.items()
        if view.kind not in DISCRETE
        for part in _compare(view, design, outcome)
    ]
    if not parts:
        return pd.DataFrame()
    table = pd.concat(parts, ignore_index=True)
    if table["p"].isna().all():
        ledger.note(
            "No feature was compared between groups: too few people have the covariates, or the "
            "covariates tell the groups apart by themselves."
        )
    table = table[["view", *table.columns[:-1]]].dropna(subset="p")
    return table.sort_values("p", kind="stable")


def _compare(view: View, design: AnalysisPlan, outcome: str) -> list[pd.DataFrame]:
    values = view.values.reindex(design.samples.index).to_numpy()
    column, covariates = design.columns[outcome], design.matrix(design.covariates, values)
    rows = column.notna().to_numpy() & ~np.isnan(covariates).any(axis=1)
    rows &= ~np.isnan(values).all(axis=1)
    if rows.sum() < 2 * MIN_GROUP:
        return []
    levels, pairs, values = column.cat.categories, design.contrasts(outcome), values[rows]
    groups, clusters = np.eye(len(levels))[column.cat.codes[rows]], design.clusters_of(rows)
    matrix = np.hstack([groups, covariate_basis(covariates[rows]) * np.sqrt(rows.sum())])
    level_pairs = np.array([levels.get_indexer(pair) for pair in pairs])
    contrasts = np.subtract(*np.eye(matrix.shape[1])[level_pairs.T]).T
    estimates = moderated_t_test(values, matrix, contrasts, clusters)
    if view.kind == ViewKind.PROPORTIONS and len(view.features) > 2:
        # Only ratios are known, so the median part is taken to be unchanged.
        estimates = estimates._replace(value=estimates.value - row_medians(estimates.value.T))
    observed = [~np.isnan(values) & (in_group > 0)[:, None] for in_group in groups.T]
    people = np.array(
        [(k if clusters is None else cluster_sums(k, clusters) > 0).sum(0) for k in observed]
    )
    enough = (people[level_pairs] >= MIN_GROUP).all(axis=1).T
    p, (low, high) = np.where(enough, estimates.p, np.nan), estimates.interval
    samples, tables = np.array([k.sum(axis=0) for k in observed])[level_pairs].sum(axis=1), []
    for k, pair in enumerate(pairs):
        q, difference = benjamini_hochberg(p[:, k]), estimates.value[:, k]
        columns = {
            "feature": view.values.columns,
            "outcome": outcome,
            "contrast": contrast_name(*pair),
            "direction": np.where(q < ALPHA, np.where(difference > 0, "up", "down"), ""),
            "difference": difference,
            "low": low[:, k],
            "high": high[:, k],
            "t": difference / estimates.error[:, k],
            "p": p[:, k],
            "q": q,
            "n": samples[k],
        }
        tables.append(pd.DataFrame(columns))
    return tables
