import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.special import kl_div
from sklearn.utils.estimator_checks import check_estimator

from alois import NonSmoothNMF
from alois.analyses.signatures.nsnmf.estimator import kim_park_scores
from alois.analyses.signatures.nsnmf.solver import (
    TiledMatrix,
    consensus,
    factorise,
    fit_scores,
    smoothing_matrix,
)
from benchmarks.accuracy_signatures import misplaced, recovery
from benchmarks.speed_signatures import literal_nsnmf


def clustered(people, features, clusters, seed=0):
    """Counts, each person's cluster and the clusters' profiles."""
    random = np.random.default_rng(seed)
    profiles, truth = random.gamma(1, 50, (clusters, features)), np.arange(people) % clusters
    mixing = 0.7 * np.eye(clusters)[truth] + 0.3 * random.dirichlet(np.ones(clusters), people)
    return random.poisson(mixing @ profiles).astype(float), truth, profiles


def random_start(values, rank):
    random = np.random.default_rng(rank)
    return random.random((len(values), rank)) + 0.1, random.random((rank, values.shape[1])) + 0.1


@given(
    people=st.integers(2, 9),
    features=st.sampled_from([3, 640, 641, 1500]),
    rank=st.integers(1, 7),
    theta=st.sampled_from([0, 0.5, 0.9]),
    unit=st.sampled_from([1e-6, 1, 1e9]),
)
def test_the_kernel_makes_the_published_updates(people, features, rank, theta, unit):
    values = unit * (clustered(people, features, 2)[0] + 0.5)
    scores, loadings = random_start(values, rank)
    ours = factorise(
        TiledMatrix.of(values), unit * scores, loadings, theta=theta, max_iter=15, tol=0
    )
    scores, loadings = literal_nsnmf(values, scores, loadings, theta, 15)
    np.testing.assert_allclose(ours.scores * features, scores, rtol=2e-3)
    np.testing.assert_allclose(ours.loadings / features, loadings, rtol=2e-3, atol=1e-9)
    divergence = kl_div(values, scores @ smoothing_matrix(rank, theta) @ loadings).sum()
    assert ours.divergence == pytest.approx(divergence, rel=1e-3, abs=1e-6 * values.sum())


def test_extrapolation_never_ends_worse_and_gets_there_sooner():
    values = clustered(20, 600, 3)[0]
    problem = TiledMatrix.of(values), *random_start(values, 3)
    path = [
        factorise(*problem, theta=0.5, max_iter=n, tol=1e-9).divergence for n in range(20, 400, 20)
    ]
    assert (np.diff(path) <= 1e-6 * path[0]).all()
    quick = factorise(*problem, theta=0.5, max_iter=2000, tol=1e-4)
    assert quick.iterations < 1000
    plain = factorise(*problem, theta=0.5, max_iter=quick.iterations, tol=0)
    assert quick.divergence <= plain.divergence


@pytest.mark.parametrize("theta", [0, 0.5, 0.95])
def test_scores_meet_the_conditions_of_the_optimum(theta):
    values, _, profiles = clustered(12, 300, 4)
    scores, basis = fit_scores(values, profiles, theta), smoothing_matrix(4, theta) @ profiles
    slope = 1 - (values / (scores @ basis)) @ basis.T / basis.sum(axis=1)
    assert scores.min() >= 0
    assert slope.min() > -1e-6
    assert np.abs(slope[scores > 1e-6]).max() < 1e-6


@pytest.mark.parametrize("clusters", [2, 3, 5])
def test_planted_clusters_and_their_number_are_recovered(clusters):
    values, truth, profiles = clustered(30, 400, clusters)
    model = NonSmoothNMF(n_restarts=8).fit(values)
    assert model.n_components_ == clusters
    assert misplaced(model.labels_, truth) == 0
    assert recovery(profiles.T, model.components_.T) > 0.9
    assert model.cophenetic_ > 0.99
    assert model.stability_.min() > 0.95
    np.testing.assert_allclose(model.components_.sum(axis=1), 1)
    np.testing.assert_array_equal(model.predict(values), model.labels_)


def test_a_table_too_large_for_the_restarts_is_fitted_whole():
    values, truth, _ = clustered(150, 4000, 3)
    model = NonSmoothNMF(3, n_restarts=2, max_samples=100).fit(values)
    whole = NonSmoothNMF(3, n_restarts=1, screen=False).fit(values)
    assert model.consensus_.shape == (100, 100)
    assert misplaced(model.labels_, truth) == 0
    assert model.divergence_ == pytest.approx(whole.divergence_, rel=0.01)
    fitted = model.inverse_transform(model.transform(values))
    assert kl_div(values, fitted).sum() == pytest.approx(model.divergence_, rel=0.01)


def test_smoothing_makes_the_metagenes_sparser():
    values = clustered(20, 300, 3)[0]
    plain, smoothed = (NonSmoothNMF(3, theta=t, n_restarts=2).fit(values) for t in (0, 0.6))
    assert smoothed.feature_scores_.mean() > plain.feature_scores_.mean() + 0.05


def test_empty_samples_and_features_are_harmless():
    values, truth, _ = clustered(12, 100, 2)
    values[0], values[:, :5] = 0, 0
    model = NonSmoothNMF(n_restarts=3)
    scores = model.fit_transform(values)
    assert not scores[0].any()
    assert misplaced(model.labels_[1:], truth[1:]) == 0
    assert model.components_[:, :5].max() < 1e-9


def test_threads_change_nothing():
    values = clustered(15, 200, 3)[0]
    one, two = (NonSmoothNMF(3, n_restarts=4, n_jobs=jobs).fit(values) for jobs in (1, 2))
    np.testing.assert_array_equal(one.components_, two.components_)


def test_consensus_of_a_case_worked_by_hand():
    agreed = consensus(np.array([[0, 0, 1, 1], [1, 1, 0, 0], [0, 0, 0, 1], [0, 0, 1, 1]]))
    above = np.array([1, 0.25, 0, 0.25, 0, 0.75])
    np.testing.assert_allclose(agreed.matrix[np.triu_indices(4, 1)], above)
    assert agreed.dispersion == pytest.approx((4 + 2 * (3 + 3 * 0.25)) / 16)
    assert agreed.cophenetic == pytest.approx(cophenet(linkage(1 - above, "average"), 1 - above)[0])
    assert consensus(np.zeros((3, 4))).cophenetic == 1


def test_kim_park_scores_run_from_shared_to_specific():
    loadings = np.array([[1, 5, 1], [1, 0, 1], [1, 0, 0], [1, 0, 0]])
    assert kim_park_scores(loadings) == pytest.approx([0, 1, 0.5])


def test_scikit_learn_checks():
    check_estimator(NonSmoothNMF(n_restarts=2, max_iter=40), on_skip=None)


def test_a_first_run_equals_one_from_the_kernel_cache(tmp_path):
    script = (
        "import numpy as np; from alois.analyses.signatures.nsnmf.solver import *;"
        "draw = np.random.default_rng(0).random;"
        "start = TiledMatrix.of(draw((30, 1500))), draw((30, 5)), draw((5, 1500));"
        "print(factorise(*start, theta=0.5, max_iter=60, tol=0).scores.tolist())"
    )
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    compiled = subprocess.check_output([sys.executable, "-c", script], env=env)
    assert list(tmp_path.rglob("*.nbc"))
    assert subprocess.check_output([sys.executable, "-c", script], env=env) == compiled
