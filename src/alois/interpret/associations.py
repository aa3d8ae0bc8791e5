"""Every module against every usable column of the sample table, one column at a time."""

from collections.abc import Collection
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from alois.core.parallel.runner import Runner
from alois.core.result import ResultData
from alois.design.analysis_plan import (
    ELAPSED,
    MIN_PEOPLE,
    AnalysisPlan,
    contrast_name,
    pattern_name,
)
from alois.design.cohort_table import COHORT, add_cohort_tables
from alois.design.covariates import RARE, classify, is_groups
from alois.design.survival_outcome import Outcome
from alois.interpret.inference.models import fit_model, survival_spec
from alois.interpret.schema import ASSOCIATIONS, COVARIATES, SCORES, survival_headings
from alois.stats import effects
from alois.stats.clusters import cluster_means, first_rows, is_constant_within, less_effect_within
from alois.stats.correlation import unit_columns
from alois.stats.effects import GROUPS, NUMBER, TWO_GROUPS
from alois.stats.rank_tests import RankTest, rank_test
from alois.stats.ranks import mid_ranks
from alois.stats.regression.estimates import covariate_basis, residuals
from alois.stats.significance import benjamini_hochberg

_PERMUTED_VALUES = 2 * 10**7  # bounds the work for one covariate, as people times permutations
_MIN_PERMUTATIONS, _USUAL_PERMUTATIONS = 2_000, 10_000
_PERMUTATIONS_PER_TEST = 100  # resolves a fifth of the Bonferroni threshold, 0.05 / tests


def associate(
    result: ResultData,
    design: AnalysisPlan,
    runner: Runner | None = None,
    *,
    seed: int = 0,
    skip: Collection[str] = (),
) -> None:
    """Add the tables `associations`, `covariates` and, unless it is there, `cohort`."""
    scores = result[SCORES].set_index("sample").astype(float)
    if design.samples.shape[1] and COHORT not in result:
        add_cohort_tables(result, design.baseline)
    result[ASSOCIATIONS] = association_table(
        scores, design.given_time(), runner or Runner(), seed, skip
    )
    covariates = _covariates(design, skip)
    # What was adjusted for is not tested, but can be drawn on request.
    if scores.size and (kept := covariates | _adjusted(design)):
        result[COVARIATES] = _covariate_table(kept, scores.index)
    if scores.size and covariates:
        result.summary["associations"] = {"rounds": _permutation_count(scores, len(covariates))}


def association_table(
    scores: pd.DataFrame,
    design: AnalysisPlan,
    runner: Runner,
    seed: int,
    skip: Collection[str] = (),
) -> pd.DataFrame:
    """Test each score against each covariate, with one Benjamini-Hochberg correction.

    Tests are permutation tests of ranks, or Cox models for survival. `scores` has the design's
    rows.
    """
    covariates, pieces = _covariates(design, skip), []
    if covariates and scores.size:
        work = partial(
            _test_covariate, scores, design, _permutation_count(scores, len(covariates)), seed
        )
        pieces = runner.map("Testing covariates", work, covariates.items())
    pieces = [piece for piece in pieces if len(piece)] or [ASSOCIATIONS.from_rows([])]
    table = pd.concat(pieces, ignore_index=True)
    table["q"] = benjamini_hochberg(table["p"])
    return table[ASSOCIATIONS.column_names].sort_values("p", kind="stable")


def _covariates(design: AnalysisPlan, skip: Collection[str]) -> dict[str, pd.Series | Outcome]:
    columns = {name: column for name, column in design.columns.items() if name not in skip}
    return columns | {outcome.name: outcome for outcome in design.survival}


def _adjusted(design: AnalysisPlan) -> dict[str, pd.Series]:
    usable = classify(design.samples[list(design.adjusted)]).usable
    return {name: c.mask(c == RARE) if is_groups(c) else c for name, c in usable.items()}


def _permutation_count(scores: pd.DataFrame, covariates: int) -> int:
    """Enough permutations to resolve the smallest p-value that the correction can ask for."""
    wanted = max(_USUAL_PERMUTATIONS, _PERMUTATIONS_PER_TEST * covariates * scores.shape[1])
    return min(wanted, max(_MIN_PERMUTATIONS, _PERMUTED_VALUES // len(scores)))


def _covariate_table(covariates: dict[str, pd.Series | Outcome], people: pd.Index) -> pd.DataFrame:
    """The table `covariates`. Its first column is the id, whatever the others are called."""
    columns: dict[str, pd.Series] = {}
    for name, item in covariates.items():
        if isinstance(item, Outcome):
            time, event = survival_headings(name)
            columns |= {time: item.time, event: item.event.astype(float)}
        else:
            columns[name] = item.astype(object) if is_groups(item) else item
    table = pd.DataFrame(columns).reindex(people)
    return table.rename_axis("sample id" if "sample" in columns else "sample").reset_index()


def _test_covariate(
    scores: pd.DataFrame,
    design: AnalysisPlan,
    permutations: int,
    seed: int,
    item: tuple[str, pd.Series | Outcome],
) -> pd.DataFrame:
    name, column = item
    if isinstance(column, Outcome):
        table = fit_model(scores, design, design.adjusted, survival_spec(column, design))
        when = np.where(table["effect"] > 1, "earlier", "later").astype(object)
        return table.assign(covariate=name, pattern=when + " events at high scores").dropna()
    rows = column.notna().to_numpy()
    values, nuisance, clusters = (
        scores.to_numpy()[rows],
        design.adjustment()[rows],
        design.clusters_of(rows),
    )
    column = column[rows]
    if clusters is not None and is_constant_within(column.to_numpy(), clusters):
        if ELAPSED in design.adjusted:
            # People's mean times would stand for a group that was followed for longer.
            values = less_effect_within(values, design.coded[ELAPSED][rows], clusters)
            nuisance = design.adjustment(without=ELAPSED)[rows]
        values, nuisance = (cluster_means(part, clusters) for part in (values, nuisance))
        column, clusters = column.iloc[first_rows(clusters)], None
    # What a regression leaves of skewed values still ranks by the covariate.
    basis = covariate_basis(np.hstack([nuisance, mid_ranks(nuisance.round(9))]))
    coded = pd.get_dummies(column).iloc[:, 1:] if is_groups(column) else column.rank().to_frame()
    predictors = residuals(coded.to_numpy(float), basis).round(10)
    tested = covariate_basis(predictors[:, predictors.std(axis=0) > 1e-6])
    if not tested.size or len(values) < max(MIN_PEOPLE, tested.shape[1] + 3) + basis.shape[1]:
        return pd.DataFrame()
    # Seeded by name, so that adding a column to the table leaves the others' draws alone.
    rng = np.random.default_rng([seed, *name.encode(errors="replace")])
    test = rank_test(values, tested, basis, permutations, rng, clusters)
    ranks = residuals(mid_ranks(values), basis)
    effect = (
        _group_effect(ranks, predictors, column, test)
        if is_groups(column)
        else _spearman_effect(ranks, predictors, test)
    )
    common = {"module": scores.columns, "covariate": name, "p": test.p, "n": len(values)}
    return pd.DataFrame(common | {"contrast": ""} | effect)


def _effect(measure: str, value: np.ndarray, interval: effects.Interval) -> dict[str, Any]:
    return {"measure": measure, "effect": value, "low": interval[0], "high": interval[1]}


def _spearman_effect(ranks: np.ndarray, predictors: np.ndarray, test: RankTest) -> dict[str, Any]:
    rho = unit_columns(predictors, keep_precision=True)[:, 0] @ unit_columns(
        ranks, keep_precision=True
    )
    pattern = np.where(rho >= 0, "rises with it", "falls with it")
    interval = effects.spearman_interval(rho, np.sqrt(test.critical))
    return _effect(NUMBER, rho, interval) | {"pattern": pattern}


def _group_effect(
    ranks: np.ndarray, predictors: np.ndarray, column: pd.Series, test: RankTest
) -> dict[str, Any]:
    """The rank-biserial correlation, 2 AUC - 1, for two groups, or eta for more."""
    levels, people = column.cat.categories, len(ranks)
    means = np.vstack([np.zeros(ranks.shape[1]), np.linalg.lstsq(predictors, ranks)[0]]).round(9)
    extremes = list(zip(levels[means.argmax(axis=0)], levels[means.argmin(axis=0)], strict=True))
    description = {"pattern": [pattern_name(*two, of_two=len(levels) == 2) for two in extremes]}
    if len(levels) > 2:
        low, high = effects.eta_squared_interval(test.share, test.critical, people, len(levels))
        return _effect(GROUPS, np.sqrt(test.share), (np.sqrt(low), np.sqrt(high))) | description
    margin = np.sqrt(test.critical) * np.linalg.norm(ranks, axis=0) / np.linalg.norm(predictors)
    auc = np.clip(0.5 + means[1] / people, 0, 1)
    low, high = effects.auc_interval(auc, 0.5 + margin / people, people)
    description["contrast"] = [contrast_name(levels[1], levels[0])] * len(auc)
    return _effect(TWO_GROUPS, 2 * auc - 1, (2 * low - 1, 2 * high - 1)) | description
