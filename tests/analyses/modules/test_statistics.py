import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from alois.analyses.modules.view_association import association_p, in_sample_correlation
from alois.prepare.scaling import ViewScaling
from alois.sparse_fa.sampler.linkage import linkage_whitener
from alois.sparse_fa.sampler.spike_slab import Slab, draw_loadings
from alois.stats.significance import benjamini_hochberg, permutation_p


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_q_values_are_scipys(p):
    q = benjamini_hochberg([*p, np.nan])
    np.testing.assert_allclose(q[:-1], stats.false_discovery_control(p))
    assert np.isnan(q[-1])


def test_a_permutation_p_counts_ties_and_is_never_zero():
    assert list(permutation_p([0.3, 9], [[0.1 + 0.2, 1], [0.1, 2], [0.5, 3]])) == [0.75, 0.25]


draw = numba.njit(draw_loadings.py_func)


@given(st.floats(-0.6, 0.6), st.floats(0.3, 1.5))
def test_the_posterior_of_a_loading_agrees_with_numerical_integration(estimate, noise):
    slab, energy, least = Slab.first_guess(1, 0.1), 100.0, 0.2
    slab.down[:] = 0.05
    # Each of many like features gets one draw.
    count, rng = 512, np.random.default_rng(0)
    ones, totals = np.ones((1, count), np.float32), np.zeros((4, 1, count), np.float32)
    randoms = np.float32([rng.random(count), stats.norm.ppf((np.arange(count) + 0.5) / count)])
    drawn, squares = 0 * ones, 0 * ones[0]
    draw(
        ones * np.float32(energy * estimate),
        np.float32([[energy]]),
        ones[0] / np.float32(noise),
        np.array(slab),
        0 * ones,
        np.float32([least]),
        randoms,
        np.zeros((2, 1, 1), int),
        drawn,
        squares,
        totals,
    )

    grid, step = np.linspace(-2, 2, 8001, retstep=True)
    up, down = (stats.norm.pdf(grid, sign * slab.size, slab.spread**0.5) for sign in (1, -1))
    likelihood = stats.norm(estimate, (noise / energy) ** 0.5).pdf
    weights = (slab.up * up + slab.down * down) * likelihood(grid) * step
    weights /= weights.sum() + (1 - slab.up - slab.down)[0] * likelihood(0)
    expected = [weights @ part for part in (grid, grid**2, grid > least, grid < -least)]
    assert totals.mean(axis=(1, 2)) == pytest.approx(expected, abs=0.01)
    assert (drawn != 0).mean() == pytest.approx(weights.sum(), abs=0.07)
    np.testing.assert_allclose(squares, energy * (drawn * (drawn - 2 * estimate))[0], atol=1e-3)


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


def p_values(scores, view, design, rng):
    return association_p(scores, view.astype(np.float32), design, 199, rng)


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
