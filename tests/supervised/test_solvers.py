"""The solvers, each against a peer or a literal version."""

from itertools import product

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import chi2_contingency, multivariate_normal, spearmanr
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import ElasticNet, LogisticRegression, Ridge
from sklearn.metrics import r2_score, roc_auc_score

from alois.stats.validation import metrics
from alois.stats.validation.blending import pool_weights
from alois.supervised.calibration import Calibration
from alois.supervised.discriminant import shrunken_discriminant
from alois.supervised.elastic_net import ElasticNets, PrincipalAxes, response
from alois.supervised.forest import grow_forest
from alois.supervised.labels import Labels, as_outputs
from alois.supervised.paths import InnerFolds
from alois.supervised.shuffles import batch_association, rank_agreement
from alois.supervised.sparse_bayes import forward_selection, posterior_mean


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize(("l1", "l2"), [(0, 0.1), (0.03, 0.01)])
def test_elastic_nets_agree_with_scikit_learn(classes, l1, l2):
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(90, 8)) + 0.5, random.uniform(0.5, 2, (2, 90))
    weights[1, :20] = 0
    signal = X[:, : classes or 1] + random.normal(size=(90, classes or 1))
    y = signal.argmax(axis=1) if classes else signal[:, 0]
    nets = ElasticNets.start(X, as_outputs(y, classes), weights)
    nets.solve(l1, l2, nets.gradient())
    for scores, weight in zip(nets.scores, weights, strict=True):
        if classes:
            strength = {"l1_ratio": l1 / (l1 + l2), "C": 1 / (weight.sum() * (l1 + l2))}
            peer = LogisticRegression(solver="saga", tol=1e-7, max_iter=5000, **strength)
            expected = peer.fit(X, y, weight).predict_proba(X)
        else:
            peer = ElasticNet(l1 + l2, l1_ratio=max(l1 / (l1 + l2), 1e-6), tol=1e-3)
            expected = peer.fit(X, y, weight).predict(X)[:, None]
        assert response(scores.T) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("width", [10, 300])
def test_a_ridge_on_the_principal_axes_is_the_ridge_on_the_features(width):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(40, width)).astype("f4"), random.normal(size=40)
    variance = random.uniform(0.5, 2, width).astype("f4")
    axes = PrincipalAxes.of(X, variance)
    nets = ElasticNets.start(axes.rows, y[:, None], np.ones((1, 40)))
    nets.solve_on(np.True_, 0, 2.0)
    peer = Ridge(2.0 * 40).fit(X * np.sqrt(variance), y).coef_ * np.sqrt(variance)
    assert axes.on_features(nets.coefficients[0])[0] == pytest.approx(peer, abs=1e-3)


def test_the_gibbs_sampler_finds_the_posterior_mean_that_enumeration_does():
    random, n = np.random.default_rng(1), 60
    X = random.normal(size=(n, 3))
    y = X @ [0.6, 0.25, 0] + random.normal(size=n)
    X, y = X - X.mean(axis=0), (y - y.mean()) / y.std()
    # Grids that are even in the log, with the priors' densities on that scale.
    logs, means = [], []
    slabs, noises = np.geomspace(0.003, 3, 14), np.geomspace(0.3, 1.6, 10)
    for used, slab, noise in product(product([0, 1], repeat=3), slabs, noises):
        own, k = X * used, sum(used)
        covariance = slab * own @ own.T + noise * np.eye(n)
        models = np.sum(np.log(np.r_[np.arange(1, k + 1), 0.3 + np.arange(3 - k)]))
        priors = -2 * np.log(slab) - 2 * 0.15**2 / slab - np.log(noise) / 2 - 0.5 / noise
        logs.append(multivariate_normal.logpdf(y, cov=covariance) + models + priors)
        means.append(slab * own.T @ np.linalg.solve(covariance, y))
    inputs = np.ascontiguousarray(X.T, "f4"), y.astype("f4"), np.ones(n, "f4"), np.ones(3, "f4")
    found = np.mean([posterior_mean(*inputs, 3, seed) for seed in range(30)], axis=0)
    assert found == pytest.approx(softmax(logs) @ np.array(means), abs=0.015)


def test_forward_selection_agrees_with_trying_every_next_feature():
    random = np.random.default_rng(0)
    X = random.normal(size=(50, 12)) + random.normal(size=(50, 1))
    scores, chosen = X @ random.normal(size=(12, 2)), []
    for _ in range(6):
        left = [j for j in range(12) if j not in chosen]
        chosen.append(min(left, key=lambda j: np.linalg.lstsq(X[:, [*chosen, j]], scores)[1].sum()))
    assert forward_selection(X, scores, 6).tolist() == chosen


@pytest.mark.parametrize("classes", [0, 2])
def test_the_forest_learns_an_interaction_as_scikit_learns_does(classes):
    X = np.random.default_rng(0).normal(size=(900, 4))
    y = X[:, 0] * X[:, 1] + np.abs(X[:, 2]) - 0.8
    y = (y > 0).astype(int) if classes else y
    labels = Labels(y[:400], np.arange(400), classes)
    ours = grow_forest(X[:400], labels, np.ones(4), n_trees=60, seed=0)[0].predict(X[400:])
    peer = RandomForestClassifier if classes else RandomForestRegressor
    options = {} if classes else {"max_features": 2, "min_samples_split": 4}
    theirs = peer(60, random_state=0, **options).fit(X[:400], y[:400]).score(X[400:], y[400:])
    score = np.mean(ours.argmax(axis=1) == y[400:]) if classes else r2_score(y[400:], ours)
    assert score == pytest.approx(theirs, abs=0.05)


def test_the_forest_does_not_judge_a_person_by_their_own_replicate():
    person = np.arange(160) // 2
    X, labels = (
        np.random.default_rng(0).normal(size=(80, 20))[person],
        Labels(person % 2, person, 2),
    )
    forest, unseen = grow_forest(X, labels, np.ones(20), n_trees=60, seed=0)
    assert np.mean(forest.predict(X).argmax(axis=1) == labels.truth) > 0.95
    assert np.mean(unseen.argmax(axis=1) == labels.truth) < 0.65


def test_the_discriminant_finds_the_direction_that_scikit_learns_does():
    random, y = np.random.default_rng(0), np.arange(600) % 2
    X = (
        random.normal(size=(600, 6))
        + random.normal(size=(600, 1))
        + np.outer(y, [2, 0, 1, 0, 0, 0])
    )
    X = (X - X.mean(axis=0)).astype("f4")
    folds = InnerFolds.of(Labels(y, np.arange(600), 2), seed=0)
    found = shrunken_discriminant(PrincipalAxes.of(X, np.ones(6, "f4")), folds, 6)
    ours = response(X @ found.coefficients.T + found.intercepts)
    assert np.abs(ours - LinearDiscriminantAnalysis().fit(X, y).predict_proba(X)).mean() < 0.03


def test_a_pool_multiplies_independent_evidence_and_drops_noise():
    random = np.random.default_rng(0)
    logits = random.normal(size=(3, 3000, 3))
    truth = (logits[0] + logits[1] + random.gumbel(size=(3000, 3))).argmax(axis=1)
    assert pool_weights(truth, softmax(logits, axis=2), np.ones(3000)) == pytest.approx(
        [1, 1, 0], abs=0.1
    )


def test_calibration_undoes_overconfidence():
    random = np.random.default_rng(0)
    logits = random.normal(size=(4000, 3))
    labels = Labels((logits + random.gumbel(size=logits.shape)).argmax(axis=1), np.arange(4000), 3)
    bold = softmax(3 * logits + [1, 0, 0], axis=1)
    found = Calibration.learn(bold, labels).apply(bold)
    assert found == pytest.approx(softmax(logits, axis=1), abs=0.04)


def test_the_measures_agree_with_their_peers():
    random = np.random.default_rng(0)
    score, weight, batch = (
        random.normal(size=50),
        random.uniform(size=50),
        random.integers(3, size=50),
    )
    number = score + random.normal(size=50)
    classes, scores = (number > 0).astype(int), score[None, :, None]
    expected = r2_score(number, score, sample_weight=weight)
    assert metrics.r_squared(number, score, weight) == pytest.approx(expected)
    assert metrics.correlation(number, score) == pytest.approx(np.corrcoef(number, score)[0, 1])
    assert rank_agreement(classes[None], scores, 2) == pytest.approx(roc_auc_score(classes, score))
    assert rank_agreement(number[None], scores, 0) == pytest.approx(spearmanr(number, score)[0])
    chi_squared = chi2_contingency(np.eye(3)[batch].T @ np.eye(2)[classes]).statistic
    assert batch_association(np.eye(3)[batch], classes, 2, 0)[0] == pytest.approx(
        np.sqrt(chi_squared / 50)
    )
