import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from alois.analyses.modules.view_association import ViewTest, correlation_p, in_sample_correlation
from alois.prepare.scaling import ViewScaling
from alois.sparse_fa.linkage import linkage_whitener
from alois.stats.significance import benjamini_hochberg, permutation_p


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_q_values_are_scipys(p):
    q = benjamini_hochberg([*p, np.nan])
    np.testing.assert_allclose(q[:-1], stats.false_discovery_control(p))
    assert np.isnan(q[-1])


def test_a_permutation_p_counts_ties_and_is_never_zero():
    assert list(permutation_p([0.3, 9], [[0.1 + 0.2, 1], [0.1, 2], [0.5, 3]])) == [0.75, 0.25]


@given(st.integers(0, 10**6))
def test_adjustment_is_least_squares_on_each_features_own_people(seed):
    rng = np.random.default_rng(seed)
    design = np.column_stack([np.ones(30), rng.normal(size=(30, 2))])
    values = design @ rng.normal(size=(3, 4)) + rng.uniform(size=(30, 4))
    values[rng.random(values.shape) < 0.15] = np.nan
    panel = ViewScaling.learn(values, design, unit_range=False).panel(values, design)
    for column, scaled in zip(values.T, panel.with_gaps().T, strict=True):
        known = ~np.isnan(column)
        residual = column[known] - design[known] @ np.linalg.lstsq(design[known], column[known])[0]
        np.testing.assert_allclose(scaled[known], stats.zscore(residual), atol=1e-4)
        assert np.isnan(scaled[~known]).all()


def test_the_whitener_removes_linkage_and_leaves_other_snps_alone():
    rng = np.random.default_rng(0)
    linked = np.repeat(rng.normal(size=(2000, 3)), 5, axis=1) + rng.normal(size=(2000, 15))
    snps = stats.zscore(np.hstack([linked, rng.normal(size=(2000, 5))])).astype(np.float32)
    whitener = linkage_whitener(snps)
    np.testing.assert_allclose(np.cov((snps @ whitener).T), np.eye(20), atol=0.1)
    np.testing.assert_allclose(whitener.toarray()[15:, 15:], np.eye(5), atol=0.05)


def p_values(scores, view, design, rng, clusters=None):
    return ViewTest(view.astype(np.float32), design, clusters, 199, rng).conditional_p(scores.T)


@pytest.mark.parametrize("nuisance", ["none", "covariates", "noisy people"])
def test_association_p_values_hold_their_level(nuisance):
    rng, found = np.random.default_rng(0), []
    for _ in range(120):
        design = np.column_stack(
            [np.ones(50), rng.normal(size=(50, 10 * (nuisance == "covariates")))]
        )
        spread = rng.lognormal(0, 0.4 * (nuisance == "noisy people"), (50, 1))
        both = spread * np.hstack([rng.exponential(size=(50, 4)) - 1, rng.normal(size=(50, 80))])
        both -= design @ np.linalg.lstsq(design, both)[0]
        found += list(p_values(both[:, :4].T, both[:, 4:], design, rng))
    assert 0.01 < np.mean(np.array(found) <= 0.05) < 0.08


def random_walks(rng, columns):
    """Forty people's eight visits, each correlated with the last, and some people noisier."""
    steps = rng.normal(size=(40, 8, columns))
    return (steps.cumsum(axis=1) + 3 * rng.normal(size=(40, 1, columns))).reshape(320, columns)


def test_p_values_hold_their_level_when_visits_are_correlated():
    rng, person, level = np.random.default_rng(0), np.arange(40).repeat(8), np.ones((320, 1))
    against_view, paired = [], []
    for _ in range(100):
        spread = rng.lognormal(0, 0.3, 40)[person, None]
        scores, view = spread * random_walks(rng, 8), spread * random_walks(rng, 30)
        against_view += list(p_values(scores.T, view - view.mean(axis=0), level, rng, person))
        paired += list(correlation_p(scores, view[:, :8], level, person))
    assert 0.01 < np.mean(np.array(against_view) <= 0.05) < 0.07
    assert 0.03 < np.mean(np.array(paired) <= 0.05) < 0.08


def test_a_change_within_people_counts_whatever_the_order_of_their_rows():
    rng, person, level = np.random.default_rng(0), np.arange(40).repeat(3), np.ones((120, 1))
    for time in np.tile([-1, 0, 1], 40), rng.permuted(np.tile([-1, 0, 1], (40, 1)), axis=1).ravel():
        both = time[:, None] + 3 * rng.normal(size=(40, 21))[person] + rng.normal(size=(120, 21))
        both -= both.mean(axis=0)
        assert p_values(both[:, :1].T, both[:, 1:], level, rng, person)[0] < 0.001
        assert correlation_p(both[:, :1], both[:, 1:].mean(axis=1)[:, None], level, person) < 0.001


def test_the_correlation_test_is_pearsons_on_normal_scores():
    x, y = stats.norm.ppf(
        stats.rankdata(np.random.default_rng(0).normal(size=(2, 30)), axis=1) / 31
    )
    p = correlation_p(np.exp(x)[:, None], y[:, None], np.ones((30, 1)), None)
    assert p[0] == pytest.approx(stats.pearsonr(x, y, alternative="greater").pvalue, abs=1e-5)


def test_a_private_score_cannot_borrow_significance_from_a_shared_one():
    rng = np.random.default_rng(0)
    shared, private = rng.normal(size=(2, 200))
    view = np.outer(shared, rng.normal(0, 0.3, 100)) + rng.normal(size=(200, 100))
    p = p_values(
        np.array([shared, private + shared / 2]), view - view.mean(axis=0), np.ones((200, 1)), rng
    )
    assert p[0] <= 2 / 200
    assert p[1] > 0.05


def test_the_papers_statistic_is_the_mean_correlation_between_members():
    rng = np.random.default_rng(0)
    views = [stats.zscore(rng.normal(size=(30, n)) + rng.normal(size=(30, 1))) for n in (2, 3, 4)]
    pairs = [(views[u].T @ views[v] / 30).mean() for u, v in ((0, 1), (0, 2), (1, 2))]
    profiles = np.array([view.mean(axis=1) / 30**0.5 for view in views])
    assert in_sample_correlation(profiles, 99, rng)[0] == pytest.approx(np.mean(pairs))
