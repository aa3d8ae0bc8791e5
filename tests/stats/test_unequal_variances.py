"""Tests keep their level where a small group varies more, and among batches."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from alois.core.parallel.runner import Runner
from alois.stats.group_test import kruskal_wallis_test, stratified_p
from alois.stats.rank_tests import rank_test
from alois.stats.regression.estimates import covariate_basis
from alois.stats.regression.moderated import moderated_t_test
from alois.stats.regression.slopes import ProportionalOdds, fit_glm

CASES = (np.arange(200) < 25) * 1
DESIGN, CONTRAST = np.c_[np.ones(200), CASES], np.array([[0], [1.0]])
NO_COVARIATES = np.zeros((200, 0))
PERMUTING = {"rounds": 1000, "seed": 0, "runner": Runner()}
TESTS = {
    "moderated t": lambda y: moderated_t_test(y, DESIGN, CONTRAST).p,
    "rank": lambda y: (
        rank_test(y, covariate_basis(DESIGN), NO_COVARIATES, 1000, np.random.default_rng(0)).p
    ),
    "groups": lambda y: kruskal_wallis_test(y, CASES, **PERMUTING).p_alone,
    "peaks": lambda y: stratified_p(y, CASES, 0 * CASES, label="", **PERMUTING),
    "logistic": lambda y: fit_glm(y, ProportionalOdds(CASES), NO_COVARIATES).p,
    "ordinal": lambda y: (
        fit_glm(y, ProportionalOdds(2 * CASES + np.arange(200) % 2 * (1 - CASES)), NO_COVARIATES).p
    ),
}


@pytest.mark.parametrize("name", TESTS)
def test_more_spread_is_no_difference_and_a_shift_is(name):
    noise = np.random.default_rng(0).normal(size=(200, 600))
    assert np.mean(TESTS[name](noise * (1 + 2 * CASES[:, None])) < 0.05) < 0.08
    assert np.mean(TESTS[name](noise[:, :100] + 1.2 * CASES[:, None]) < 0.05) > 0.9


def test_the_moderated_t_holds_in_the_tail_if_few_features_vary_more():
    values = np.random.default_rng(0).normal(size=(200, 10_000))
    values[:25, :500] *= 3
    assert np.mean(moderated_t_test(values, DESIGN, CONTRAST).p[:500] < 1e-3) < 0.01


def test_one_feature_with_gaps_gets_the_weaker_of_students_and_welchs_errors():
    values = np.random.default_rng(0).normal(size=200) * (1 + 2 * CASES)
    values[:10] = np.nan
    welch = stats.ttest_ind(values[10:25], values[25:], equal_var=False)
    found = moderated_t_test(values[:, None], DESIGN, CONTRAST)
    assert (found.value / found.error).item() == pytest.approx(welch.statistic)
    assert found.degrees_of_freedom.item() == pytest.approx(welch.df, rel=0.2)


def test_a_peak_that_only_some_cases_have_keeps_its_evidence():
    heights = np.where(np.arange(200) < 8, np.arange(1.0, 201), 0)[:, None]
    assert TESTS["rank"](heights).item() < 1e-6


def test_groups_are_compared_within_blocks():
    rng, blocks = np.random.default_rng(0), np.arange(120) // 40 * 7
    groups = (rng.random(120) < np.repeat([0.1, 0.5, 0.9], 40)) * 1
    scores = (rng.normal(size=(120, 300)) + 1) * (1 + blocks[:, None])
    scores[:, 0] += 2 * groups * (1 + blocks)
    test = kruskal_wallis_test(scores, groups, blocks=blocks, **PERMUTING)
    assert list(np.flatnonzero(test.p < 0.05)) == [0]
    assert 0.02 < np.mean(test.p_alone[1:] < 0.05) < 0.08
    pairs = [[scores[(blocks == b) & (groups == g), 0] for g in (1, 0)] for b in (0, 7, 14)]
    wins = sum(stats.mannwhitneyu(*pair).statistic for pair in pairs)
    assert test.auc[1, 0] == pytest.approx(wins / sum(len(a) * len(b) for a, b in pairs))
    assert test.chance_auc == pytest.approx(0.5 + np.abs(test.auc[1, 1:] - 0.5).max(), abs=0.06)


def test_groups_that_are_the_blocks_cannot_be_compared():
    test = kruskal_wallis_test(DESIGN[:, 1:], CASES, blocks=CASES, **PERMUTING)
    assert (test.p.item(), test.auc[1].item()) == (1, 0.5)


def test_a_site_of_controls_alone_adds_nothing_to_an_odds_ratio():
    rng, site = np.random.default_rng(0), np.arange(150) % 3
    score = rng.normal(size=150) + site
    ill = (score - site + rng.logistic(size=150) > 0) * (site > 0) * 1
    found = fit_glm(score[:, None], ProportionalOdds(ill), covariate_basis(np.eye(3)[site]))
    peer = sm.Logit(ill[site > 0], np.c_[score, np.eye(3)[site, 1:]][site > 0]).fit(disp=0)
    assert found.value.item() == pytest.approx(peer.params[0], 1e-4)
    assert found.error.item() == pytest.approx(peer.bse[0], 0.05)


def test_logistic_regression_keeps_its_level_among_many_small_sites():
    rng, site = np.random.default_rng(0), np.arange(90) // 3
    ill, basis = (rng.random(90) < 0.5) * 1, covariate_basis(np.eye(30)[site])
    assert (
        np.mean(fit_glm(rng.normal(size=(90, 400)), ProportionalOdds(ill), basis).p < 0.05) < 0.08
    )
