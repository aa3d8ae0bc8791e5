import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from scipy.stats import skew
from sklearn.decomposition import FastICA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from alois import InputError, StableICA
from alois.analyses.signatures.demo import simulate_expression
from alois.analyses.signatures.ica import icasso
from alois.analyses.signatures.ica import icasso as whitening
from alois.stats.fast_ica import fast_ica, nearest_orthogonal
from benchmarks.accuracy_signatures import recovery


@pytest.fixture(scope="module")
def planted():
    return simulate_expression(30, 1500, 4, seed=1)


def noisy_rotations(runs, rank, noise):
    random = np.random.default_rng(0)
    rows = [
        np.eye(rank)[random.permutation(rank)] * random.choice([-1, 1], rank) for _ in range(runs)
    ]
    return np.array([nearest_orthogonal(r + noise * random.normal(size=r.shape)) for r in rows])


def test_one_run_takes_the_same_steps_as_scikit_learn():
    random = np.random.default_rng(0)
    mixed = random.normal(size=(6, 6)) @ random.laplace(size=(6, 9000))
    white = whitening.principal_axes(mixed - mixed.mean(axis=1, keepdims=True), 6).whitened
    start = random.normal(size=(6, 6))
    ours, peer = (
        fast_ica(white.astype("f4"), start),
        FastICA(whiten=False, w_init=start).fit(white.T),
    )
    assert ours.converged
    assert ours.iterations == peer.n_iter_
    np.testing.assert_allclose(ours.rotation, peer.components_, atol=1e-4)


def test_a_run_with_surplus_rows_ends_early_with_the_same_sources():
    random = np.random.default_rng(0)
    sources = np.vstack([random.laplace(size=(3, 4000)), random.normal(size=(12, 4000))])
    white = whitening.principal_axes(sources - sources.mean(axis=1, keepdims=True), 15).whitened
    run = fast_ica(white.astype("f4"), random.normal(size=(15, 15)), patience=10)
    assert run.iterations < 80
    assert recovery(sources[:3].T, (run.rotation @ white).T) > 0.98


def test_stability_and_centres_follow_their_definition():
    rotations = noisy_rotations(12, 4, 0.2)
    pool = rotations.reshape(-1, 4)
    likeness = np.abs(pool @ pool.T)
    labels = fcluster(linkage(squareform(1 - likeness, checks=False), "average"), 4, "maxclust")
    expected = {}
    for label in set(labels):
        inside = labels == label
        block = likeness[inside][:, inside]
        within = block[~np.eye(len(block), dtype=bool)].mean()
        centre = pool[inside][block.sum(axis=1).argmax()]
        expected[tuple(centre)] = within - likeness[inside][:, ~inside].mean()
    matched = icasso.match_runs(rotations)
    found = dict(zip(map(tuple, matched.centres), matched.stability, strict=True))
    assert found == pytest.approx(expected)


def test_runs_past_the_linkage_cap_join_the_same_clusters(monkeypatch):
    rotations = noisy_rotations(30, 5, 0.08)
    whole = icasso.match_runs(rotations)
    monkeypatch.setattr(icasso, "_MAX_LINKED", 25)
    capped = icasso.match_runs(rotations)
    assert sorted(capped.stability) == pytest.approx(sorted(whole.stability))
    assert (capped.frequency == 1).all()


def test_planted_sources_and_their_number_are_recovered(planted):
    model = StableICA(n_restarts=20)
    scores = model.fit_transform(np.log2(planted.values))
    assert model.n_components_ == 4
    assert recovery(planted.loadings, model.components_.T) > 0.85
    assert recovery(planted.scores, scores) > 0.98
    assert (model.stability_ > 0.8).all()


def test_components_are_skewed_z_scores_whatever_the_seed(planted):
    logs = np.log2(planted.values)
    one, other = (StableICA(4, n_restarts=20, random_state=seed).fit(logs) for seed in (0, 1))
    np.testing.assert_allclose(np.cov(one.components_, bias=True), np.eye(4), atol=1e-8)
    assert (skew(one.components_, axis=1) > 0).all()
    assert (np.diff(one.explained_variance_ratio_) <= 0).all()
    assert np.diag(one.components_ @ other.components_.T / logs.shape[1]).min() > 0.999


def test_surplus_components_are_less_stable_than_planted_ones():
    random = np.random.default_rng(0)
    mixed = random.normal(size=(25, 3)) @ random.laplace(size=(3, 3000))
    model = StableICA(12, n_restarts=10).fit(mixed + random.normal(size=mixed.shape))
    assert model.stability_[:3].min() > 0.95
    assert np.median(model.stability_[3:]) < 0.8


def test_explained_variance_is_what_the_reconstruction_explains(planted):
    logs = np.log2(planted.values.to_numpy())
    model = StableICA(4, n_restarts=5).fit(logs)
    left, centred = logs - model.inverse_transform(model.transform(logs)), logs - logs.mean(axis=0)
    share = 1 - left.var(axis=1).sum() / centred.var(axis=1).sum()
    assert model.explained_variance_ratio_.sum() == pytest.approx(share)


@pytest.mark.parametrize("shape", [(40, 2000), (300, 60)])
@pytest.mark.parametrize("planted", [0, 3])
def test_axes_above_the_noise_are_counted(shape, planted):
    random = np.random.default_rng(1)
    values = random.normal(size=(shape[0], planted)) @ random.normal(size=(planted, shape[1]))
    values += random.normal(size=shape)
    values -= values.mean(axis=0)
    values -= values.mean(axis=1, keepdims=True)
    assert whitening.principal_axes(values, 10).signal_rank() == planted


def test_threads_change_nothing(planted):
    logs = np.log2(planted.values)
    one, two = (StableICA(4, n_restarts=12, n_jobs=jobs).fit(logs) for jobs in (1, 2))
    np.testing.assert_array_equal(one.components_, two.components_)


def test_repeated_samples_cannot_carry_a_high_rank(planted):
    with pytest.raises(InputError, match="only 3 axes"):
        StableICA(6).fit(np.tile(planted.values.iloc[:4], (3, 1)))


def test_it_works_in_a_pipeline(planted):
    pipeline = make_pipeline(StableICA(4, n_restarts=3), LogisticRegression())
    aucs = cross_val_score(
        pipeline, np.log2(planted.values), planted.samples["group"], scoring="roc_auc"
    )
    assert aucs.mean() > 0.8


@pytest.mark.parametrize("scaling", ["center", "standardize"])
def test_scikit_learn_checks(scaling):
    check_estimator(StableICA(n_restarts=2, scaling=scaling), on_skip=None)
