import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from alois import EigenmatrixClassifier, PeakVoteClassifier
from tests.analyses.staging.literal import literal_votes

ESTIMATORS = [PeakVoteClassifier(), PeakVoteClassifier("manhattan"), EigenmatrixClassifier()]


def test_votes_of_a_case_worked_on_paper():
    training = [[[100, 1], [200, 5]], [[100, 4], [202, 9], [300, 2]]]
    new = [[[100, 2], [200, 9], [301, 7]]]
    # (100, 2): 1 from a's (100, 1), and 2 from b's (100, 4), under both distances.
    # (200, 9): 4 from a's (200, 5). b's (202, 9) is 2 away in Manhattan, but e^4 - 1 = 53.6 in EE.
    # (301, 7): only b has a peak nearby.
    exponential = PeakVoteClassifier(n_neighbors=1).fit(training, ["a", "b"])
    manhattan = PeakVoteClassifier("manhattan").fit(training, ["a", "b"])
    assert exponential.votes(new).tolist() == [[2, 1]]
    assert manhattan.votes(new).tolist() == [[1, 2]]
    assert (exponential.predict(new)[0], manhattan.predict(new)[0]) == ("a", "b")
    assert manhattan.predict_proba(new)[0] == pytest.approx([1 / 3, 2 / 3])


@given(
    seed=st.integers(0, 10**6),
    metric=st.sampled_from(["exponential", "manhattan"]),
    k=st.integers(1, 5),
    span=st.sampled_from([2, 40, 20_000]),
    on_a_grid=st.booleans(),
)
def test_votes_agree_with_a_literal_version(seed, metric, k, span, on_a_grid):
    random = np.random.default_rng(seed)
    grid = random.uniform(0, span, 6)

    def spectrum():
        n = random.integers(1, 6)
        masses = random.choice(grid, n) if on_a_grid else random.uniform(0, span, n)
        return np.column_stack([masses, random.lognormal(size=n)])

    training, labels, new = [spectrum() for _ in range(6)], [0, 1, 2] * 2, [spectrum(), spectrum()]
    found = PeakVoteClassifier(metric, n_neighbors=k).fit(training, labels).votes(new)
    assert found == pytest.approx(literal_votes(training, labels, new, metric, k))


@pytest.mark.parametrize("gap", [7, 19, 27, 1e3, 1e9])
def test_votes_never_overflow(gap):
    training = [[[1000 + gap, 50]], [[1000 + gap + 1, 1]], [[1000 + gap, 9]]]
    with np.errstate(all="raise"):
        model = PeakVoteClassifier(n_neighbors=1).fit(training, [0, 1, 2])
        assert model.votes([[[1000, 1]]]).tolist() == [[0, 0, 1]]


def test_on_equal_masses_manhattan_is_ee_knn_with_one_neighbour():
    X, y = np.random.default_rng(0).lognormal(size=(40, 12)), np.arange(30) % 3
    one = PeakVoteClassifier(n_neighbors=1).fit(X[:30], y).votes(X[30:])
    assert np.array_equal(one, PeakVoteClassifier("manhattan").fit(X[:30], y).votes(X[30:]))
    nearest = np.abs(X[30:, None] - X[:30]).argmin(axis=1)
    assert one.tolist() == [np.bincount(row, minlength=3).tolist() for row in y[nearest]]


def test_tied_neighbours_share_their_place_in_any_order():
    random = np.random.default_rng(0)
    X, y = random.integers(0, 4, (30, 10)).astype(float), np.arange(30) % 3
    order = random.permutation(30)
    votes = PeakVoteClassifier().fit(X, y).votes(X)
    assert PeakVoteClassifier().fit(X[order], y[order]).votes(X) == pytest.approx(votes)


@pytest.mark.parametrize("k", [1, 5])
def test_a_large_class_has_no_head_start(k):
    X, y = np.random.default_rng(0).lognormal(size=(200, 800)), np.repeat([0, 1, 2], [70, 20, 10])
    shares = PeakVoteClassifier(n_neighbors=k).fit(X[:100], y).predict_proba(X[100:])
    assert shares.mean(axis=0) == pytest.approx([1 / 3] * 3, abs=0.02)
    plain = PeakVoteClassifier(n_neighbors=k, balanced=False).fit(X[:100], y)
    assert set(plain.predict(X[100:])) == {0}


def test_a_matrix_with_masses_is_its_peak_lists():
    random = np.random.default_rng(1)
    X = random.lognormal(size=(20, 8)) * (random.random((20, 8)) < 0.6)
    masses, y = 100 + 0.7 * np.arange(8), np.arange(14) % 2
    lists = [np.column_stack([masses, row])[row > 0] for row in X]
    from_matrix = PeakVoteClassifier(masses=masses).fit(X[:14], y).votes(X[14:])
    assert np.array_equal(from_matrix, PeakVoteClassifier().fit(lists[:14], y).votes(lists[14:]))


def test_eigenmatrix_residuals_are_those_of_pca():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(60, 9)) * np.arange(1, 10), np.arange(50) % 2
    residuals = EigenmatrixClassifier().fit(X[:50], y).residuals(X[50:])
    for label in (0, 1):
        pca = PCA(2).fit(X[:50][y == label])
        missed = X[50:] - pca.inverse_transform(pca.transform(X[50:]))
        assert residuals[:, label] == pytest.approx(np.linalg.norm(missed, axis=1))


@pytest.mark.parametrize("estimator", ESTIMATORS[::2], ids=repr)
def test_estimator_checks(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert [
        (one["check_name"], one["exception"]) for one in results if one["status"] == "failed"
    ] == []


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_peak_lists_of_unequal_length_work_in_a_pipeline(estimator):
    random = np.random.default_rng(0)
    y, masses = np.arange(48) // 2 % 2, np.geomspace(2000, 9000, 40)
    lists = []
    for label in y:
        heights = random.lognormal(0, 0.2, 40) + label * (np.arange(40) % 2)
        lists.append(np.column_stack([masses, heights])[random.random(40) < 0.9])
    pipeline, people = make_pipeline(estimator), np.arange(48) // 2
    assert cross_val_score(pipeline, lists, y, groups=people, cv=GroupKFold(3)).mean() > 0.9
    assert pipeline.fit(lists, y).predict_proba([lists[0], []]).sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("estimator", ESTIMATORS[::2], ids=repr)
def test_malformed_peak_lists_are_refused(estimator):
    good = [np.array([[100.0, 1], [200, 2]]), np.array([[100.0, 3]])]
    with pytest.raises(ValueError, match="two columns"):
        estimator.fit([good[0], np.ones((2, 3))], [0, 1])
    with pytest.raises(ValueError, match="NaN"):
        estimator.fit([good[0], [[100, np.nan]]], [0, 1])
    with pytest.raises(ValueError, match="same form"):
        estimator.fit(good, [0, 1]).predict(np.ones((2, 2)))
