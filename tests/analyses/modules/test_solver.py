from dataclasses import asdict, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.decomposition import NMF
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from alois import InputError, JointNMF
from alois.analyses.modules.nmf.penalties import Penalties, Penalty
from alois.analyses.modules.nmf.solver import Factors, objective
from alois.core.data.views import view_slices
from alois.sparse_fa.estimator import SparseFA
from alois.sparse_fa.graphs import Graph, dense_graphs, sparse_graphs
from alois.stats.subspace import truncated_svd
from tests.analyses.modules import literal

SIZES = (5, 9, 7)
VIEWS = view_slices(SIZES)
ALL = Penalties(link=0.05, graphnet=0.08, orthogonality=0.3, ridge=0.1, sparsity=0.04)


def problem(seed=0, people=14, rank=3):
    rng = np.random.default_rng(seed)
    W, H = rng.random((people, rank)) ** 3, rng.random((rank, sum(SIZES))) ** 3
    X = 2 * W @ H + 0.3 * rng.random((people, sum(SIZES)))
    return X, W + 0.1, H + 0.1, literal.correlation_graphs(split(X))


def split(matrix):
    return [matrix[:, view] for view in VIEWS]


def fitted(X, graphs, penalties, **more):
    settings = {"max_iter": 3000, "tol": 0, **more}
    model = JointNMF(3, views=SIZES, graphs=graphs, **asdict(penalties), **settings)
    return model.fit_transform(X), model.components_, model


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("name", ["link", "graphnet", "orthogonality", "sparsity"])
def test_each_penalty_has_the_gradient_of_finite_differences(name, kind):
    _, W, H, graphs = problem()
    # Orthogonality stays on: without it the solver's gradient is the one under the norm constraint.
    weights = Penalties(**{"orthogonality": 1e-9, name: 0.7})
    penalty = Penalty(weights, {key: Graph(kind(g)) for key, g in graphs.items()}, VIEWS)
    penalty.graph.refresh(H)
    penalty.move_to(H, np.array([part @ part.T for part in split(H)]))
    step = penalty.step(W.T, H, damping_scale=1)
    curved = np.hstack([gram @ part for gram, part in zip(step.gram, split(H), strict=True)])

    def alone(h):
        return literal.objective(split(W @ h), W, split(h), graphs, weights)

    expected = literal.finite_differences(alone, H)
    np.testing.assert_allclose(2 * (curved + step.ridge * H - step.pull), expected, atol=1e-4)


@given(st.integers(0, 10**6))
def test_the_objective_is_the_printed_one(seed):
    X, W, H, graphs = problem(seed)
    X[seed % 14, seed % 21] = np.nan
    ours = objective(X, SIZES, Factors(W.T, H), ALL, {k: Graph(g) for k, g in graphs.items()})
    assert ours == pytest.approx(literal.objective(split(X), W, split(H), graphs, ALL), rel=1e-5)


@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("penalties", [ALL, replace(ALL, orthogonality=0), Penalties()])
def test_the_end_point_meets_the_kkt_conditions(penalties, kind, missing):
    X, _, _, graphs = problem(1)
    X[np.random.default_rng(0).random(X.shape) < missing] = np.nan
    W, H, _ = fitted(X, {key: kind(g) for key, g in graphs.items()}, penalties)

    def value(w, h):
        return literal.objective(split(X), w, split(h), graphs, penalties)

    by_w = literal.finite_differences(lambda w: value(w, H), W + 1e-6)
    by_h = literal.finite_differences(lambda h: value(W, h), H + 1e-6)
    if penalties.fixes_norms:
        np.testing.assert_allclose(np.linalg.norm(H, axis=1), 1, atol=1e-5)
        by_h -= (by_h * H).sum(axis=1, keepdims=True) * H  # the constraint's multiplier
    for point, gradient in (W, by_w), (H, by_h):
        assert point.min() >= 0
        assert np.abs(np.minimum(point, gradient)).max() < 2e-3


@given(st.integers(0, 1000), st.floats(0.01, 100))
def test_links_cannot_run_away_without_orthogonality(seed, link):
    X, _, _, graphs = problem(seed)
    W, H, model = fitted(X, graphs, Penalties(link=link, ridge=0.01), max_iter=200)
    assert np.isfinite(W).all()
    assert np.linalg.norm(H, axis=1).max() < 1 + 1e-4
    assert model.objective_curve_[-1] > -3 * link * sum(SIZES)


@pytest.mark.parametrize("seed", range(3))
def test_it_ends_below_the_multiplicative_updates_in_few_sweeps(seed):
    X, W, H, graphs = problem(seed)
    reference = literal.multiplicative_updates(split(X), W, split(H), graphs, ALL, 350)
    goal = literal.objective(split(X), *reference, graphs, ALL)
    W, H, model = fitted(X, graphs, ALL, tol=1e-6, n_init=3)
    assert literal.objective(split(X), W, split(H), graphs, ALL) < goal + 1e-3 * abs(goal)
    assert model.converged_
    assert model.n_iter_ < 200


def test_plain_nmf_reaches_scikit_learns_error_in_a_fraction_of_its_iterations():
    rng = np.random.default_rng(0)
    X = rng.gamma(1, 1, (90, 8)) @ rng.gamma(0.5, 1, (8, 700)) + rng.random((90, 700))
    peer = NMF(8, max_iter=200, tol=0, random_state=0).fit(X)
    ours = JointNMF(8, max_iter=30, tol=0)
    error = np.linalg.norm(X - ours.fit_transform(X) @ ours.components_)
    assert error <= peer.reconstruction_err_ * 1.0001
    assert ours.reconstruction_err_ == pytest.approx(error, rel=1e-3)
    assert ours.n_iter_ == 30


def test_plain_nmf_reaches_scikit_learns_error_on_counts_that_are_mostly_zeros():
    rng = np.random.default_rng(12)
    X = rng.poisson(0.05 * rng.gamma(0.2, 1, (1000, 15)) @ rng.gamma(0.2, 1, (15, 3000))) * 1.0
    peer = NMF(15, tol=1e-3, random_state=0).fit(X)
    assert JointNMF(15).fit(X).reconstruction_err_ <= peer.reconstruction_err_


def test_threads_do_not_change_the_result():
    X = np.random.default_rng(0).random((40, 3000))
    settings = {"views": (500, 2500), "link": 1e-3, "orthogonality": 0.01, "graphs": "dense"}
    one, two = (JointNMF(4, max_iter=15, n_jobs=n, **settings).fit(X) for n in (1, 2))
    np.testing.assert_array_equal(one.components_, two.components_)


def test_missing_cells_are_predicted_and_not_taken_for_zero():
    rng = np.random.default_rng(0)
    X = rng.random((60, 3)) @ rng.random((3, 50))
    hidden = rng.random(X.shape) < 0.3
    model = JointNMF(3, tol=1e-7).fit(np.where(hidden, np.nan, X))
    filled = model.inverse_transform(model.transform(np.where(hidden, np.nan, X)))
    np.testing.assert_allclose(filled[hidden], X[hidden], atol=0.02)


@pytest.mark.parametrize("unit", [1e-25, 1e25])
def test_the_unit_does_not_matter(unit):
    X = problem()[0]
    errors = [JointNMF(3, tol=1e-7).fit(X * u).reconstruction_err_ / u for u in (1, unit)]
    assert errors[1] == pytest.approx(errors[0], rel=1e-3)


def test_bad_arguments_are_named():
    X = problem()[0]
    with pytest.raises(InputError, match="share out the 21 columns"):
        JointNMF(views=(5, 5)).fit(X)
    with pytest.raises(InputError, match="Negative values"):
        JointNMF().fit(X - 1)


def test_it_works_in_a_pipeline():
    pipeline = make_pipeline(MinMaxScaler(), JointNMF(2))
    assert pipeline.fit_transform(problem()[0] - 5).shape == (14, 2)
    assert list(pipeline.get_feature_names_out()) == ["jointnmf0", "jointnmf1"]


@parametrize_with_checks([JointNMF(2, tol=1e-7), SparseFA(1, n_init=2)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_sparse_graphs_keep_the_dense_weights_of_real_pairs_only():
    rng = np.random.default_rng(0)
    views = [rng.standard_normal((200, size)) for size in (600, 30)]
    views[0][:, 550] += 2 * views[0][:, 3]
    views[1][:, 7] -= 2 * views[0][:, 3]
    expected, dense, few = (
        literal.correlation_graphs(views),
        dense_graphs(views),
        sparse_graphs(views),
    )
    for key, graph in expected.items():
        np.testing.assert_allclose(dense[key].weights, graph, atol=1e-5)
        kept = few[key].weights.toarray()
        np.testing.assert_allclose(kept[kept > 0], graph[kept > 0], atol=1e-5)
        assert (kept > 0).sum() < 0.15 * len(kept) + 3
    assert few[0, 0].weights[550, 3] > 0.5
    assert sparse_graphs(views, most_features=300)[0, 1].weights.shape == (600, 30)
    assert few[0, 1].weights[3, 7] > 0.5


@pytest.mark.parametrize("shape", [(30, 200), (1300, 40), (1250, 1300)])
def test_leading_directions_are_the_singular_vectors(shape):
    rng = np.random.default_rng(0)
    left = np.linalg.qr(rng.standard_normal((shape[0], 3)))[0]
    right = np.linalg.qr(rng.standard_normal((shape[1], 3)))[0]
    matrix = left * [9, 5, 2] @ right.T + 1e-3 * rng.standard_normal(shape)
    directions, energies = truncated_svd(matrix.astype(np.float32), 3)
    np.testing.assert_allclose(np.abs(left.T @ directions), np.eye(3), atol=0.01)
    np.testing.assert_allclose(energies, [81, 25, 4], rtol=0.01)
