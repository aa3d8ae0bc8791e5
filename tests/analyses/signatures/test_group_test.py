from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kruskal, mannwhitneyu
from sklearn.metrics import roc_auc_score

from alois.core.parallel.runner import Runner
from alois.stats.group_test import kruskal_wallis_test
from alois.stats.rank_variance import Studentised


def compare(scores, groups, rounds=20_000, seed=0):
    return kruskal_wallis_test(
        scores, np.asarray(groups), rounds=rounds, seed=seed, runner=Runner()
    )


@given(cases=st.integers(2, 6), controls=st.integers(2, 6), seed=st.integers(0, 99))
def test_one_score_gets_no_less_than_the_exact_mann_whitney_p(cases, controls, seed):
    random = np.random.default_rng(seed)
    groups = random.permutation([1] * cases + [0] * controls)
    score = random.normal(size=len(groups)) + groups
    test = compare(score[:, None], groups)
    assert test.exact
    expected = mannwhitneyu(score[groups == 1], score[groups == 0], method="exact").pvalue
    assert test.p[0] == test.p_alone[0] >= expected - 1e-9
    if test.auc.max() == 1:  # groups that do not overlap cannot owe that to their spread
        assert test.p[0] == pytest.approx(expected)
    assert test.auc[1, 0] == pytest.approx(roc_auc_score(groups, score))
    effects = np.array([test.effect[0], np.median(test.best_by_chance)])
    auc, by_chance = 0.5 + np.sqrt(effects * (len(groups) ** 2 - 1) / (12 * cases * controls))
    assert auc == pytest.approx(test.auc.max())
    assert test.chance_auc == pytest.approx(by_chance)


def test_three_groups_with_ties_follow_a_literal_step_down(monkeypatch):
    monkeypatch.setattr(Studentised, "inflation", lambda *_: 1)
    groups = np.array([0, 0, 1, 1, 2, 2, 2])
    scores = (np.random.default_rng(3).normal(size=(7, 3)) + np.outer(groups, [0, 3, 1])).round()

    def statistics(labels):
        return kruskal(*(scores[np.array(labels) == group] for group in range(3))).statistic

    seen, null = statistics(groups), np.array([statistics(p) for p in set(permutations(groups))])
    order, expected, so_far = np.argsort(-seen), np.zeros(3), 0
    for step, column in enumerate(order):
        so_far = max(so_far, np.mean(null[:, order[step:]].max(axis=1) >= seen[column] - 1e-9))
        expected[column] = so_far
    test = compare(scores, groups)
    np.testing.assert_allclose(test.effect * 6, seen)
    np.testing.assert_allclose(test.p, expected)


def test_random_shuffles_approach_the_exact_p():
    groups = np.arange(16) % 2
    scores = np.random.default_rng(0).normal(size=(16, 6)) + 0.8 * groups[:, None]
    exact, drawn = compare(scores, groups), compare(scores, groups, rounds=5500)
    assert not drawn.exact
    assert len(drawn.best_by_chance) == 5500
    np.testing.assert_allclose(drawn.p, exact.p, atol=0.025)


@pytest.mark.parametrize("levels", [2, 4])
def test_the_best_of_many_is_claimed_at_the_nominal_rate(levels):
    random, groups = np.random.default_rng(0), np.arange(24) % levels
    tests = [compare(random.normal(size=(24, 15)), groups, 199, seed) for seed in range(300)]
    assert 0.02 < np.mean([test.p.min() <= 0.05 for test in tests]) < 0.08
    assert np.mean([test.p_alone.min() <= 0.05 for test in tests]) > 0.4


def test_a_constant_score_separates_nothing():
    test = compare(np.zeros((8, 1)), np.arange(8) % 2)
    assert (test.p[0], test.auc[1, 0]) == (1, 0.5)
