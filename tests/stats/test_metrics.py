import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as peer

from alois.stats.validation import metrics
from alois.stats.validation.blending import blend, mixture_weights
from alois.stats.validation.metrics import mean_roc
from alois.stats.validation.resampling import holdout_folds, interval, person_folds, resamples

seeds = st.integers(0, 10_000)


@given(seeds, st.sampled_from([1, 8]))
def test_two_class_measures_agree_with_scikit_learn_under_ties_and_weights(seed, decimals):
    random = np.random.default_rng(seed)
    truth = np.arange(40) % 3 == 0
    score, weights = random.random(40).round(decimals), random.random((2, 40))
    called = score > 0.5
    for row, weight in enumerate(weights):
        given = {"sample_weight": weight}
        pairs = [
            (metrics.auc(truth, score, weights), peer.roc_auc_score(truth, score, **given)),
            (metrics.brier(truth, score, weights), peer.brier_score_loss(truth, score, **given)),
            (metrics.accuracy(truth, called, weights), peer.accuracy_score(truth, called, **given)),
            (
                metrics.sensitivity(truth, called, weights),
                peer.recall_score(truth, called, **given),
            ),
            (
                metrics.specificity(truth, called, weights),
                peer.recall_score(~truth, ~called, **given),
            ),
        ]
        for ours, theirs in pairs:
            assert ours[row] == pytest.approx(theirs)
        theirs = peer.roc_curve(truth, score, drop_intermediate=False, **given)
        np.testing.assert_allclose(metrics.roc_curve(truth, score, weight), theirs, atol=1e-12)


@given(seeds)
def test_measures_of_three_classes_agree_with_scikit_learn(seed):
    random = np.random.default_rng(seed)
    truth, chances = np.arange(30) % 3, random.dirichlet(np.ones(3), 30)
    assert metrics.auc(truth, chances) == pytest.approx(
        peer.roc_auc_score(truth, chances, multi_class="ovr")
    )
    assert metrics.brier(truth, chances) == pytest.approx(peer.brier_score_loss(truth, chances))
    assert metrics.balanced_accuracy(truth, chances.argmax(1)) == pytest.approx(
        peer.balanced_accuracy_score(truth, chances.argmax(1))
    )


def test_a_measure_without_one_class_is_not_a_number():
    assert np.isnan(metrics.auc(np.ones(3), np.arange(3.0)))
    assert np.isnan(interval(np.full((2, 5), np.nan)).value)


@given(st.lists(st.integers(0, 3), min_size=5, max_size=60), seeds)
def test_folds_test_everyone_once_and_share_out_each_stratum(strata, seed):
    strata = np.array(strata)
    folds = person_folds(strata, folds=5, repeats=1, seed=seed)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(strata)))
    assert all(sorted([*fold.train, *fold.test]) == list(range(len(strata))) for fold in folds)
    counts = np.array([np.bincount(strata[fold.test], minlength=4) for fold in folds])
    assert np.ptp(counts, axis=0).max() <= 1


def test_a_holdout_takes_its_share_of_each_stratum():
    strata = np.repeat([0, 1, 2], [20, 10, 2])
    first, second = holdout_folds(strata, test_share=0.3, repeats=2, seed=0)
    assert np.bincount(strata[first.test]).tolist() == [6, 3, 1]
    assert first.test.tolist() != second.test.tolist()


def test_intervals_cover_the_true_auc():
    random = np.random.default_rng(0)
    truth, weights = np.arange(120) % 2, resamples(120, rounds=400, seed=0)[0]
    found = [
        interval(metrics.auc(truth, truth + random.normal(size=120), weights)) for _ in range(200)
    ]
    assert 0.9 <= np.mean([one.low <= 0.7602 <= one.high for one in found]) <= 0.99


def test_a_blend_recovers_the_mixture_that_made_the_truth():
    random = np.random.default_rng(0)
    predictions = random.beta(0.3, 0.3, (3, 20_000))
    truth = random.random(20_000) < blend(np.array([0.7, 0.3, 0]), predictions)
    np.testing.assert_allclose(mixture_weights(truth, predictions), [0.7, 0.3, 0], atol=0.02)
    by_class = np.stack([1 - predictions, predictions], axis=-1)
    assert mixture_weights(truth.astype(int), by_class) == pytest.approx(
        mixture_weights(truth, predictions)
    )


def test_separated_classes_give_a_square_curve():
    truth, score = np.array([0, 0, 1, 1]), np.array([0.1, 0.2, 0.6, 0.9])
    curve = mean_roc([(truth, score, None)])
    assert np.trapezoid(curve.true_positive_rate, curve.false_positive_rate) == pytest.approx(1)
