import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from alois.analyses.progression.accuracy.clinical import censoring_weights, status
from alois.stats.survival import kaplan_meier
from alois.stats.validation.metrics import auc, brier, weighted_mean


def tied_outcomes(seed):
    random = np.random.default_rng(seed)
    return np.column_stack([random.integers(1, 12, 60), random.random(60) < 0.5]).astype(float)


def test_weights_of_a_case_worked_on_paper():
    outcomes = np.array([[1, 1], [2, 0], [2, 1], [3, 1], [4, 0], [5, 1]], dtype=float)
    np.testing.assert_array_equal(status(outcomes, 4), [1, np.nan, 1, 1, 0, 0])
    np.testing.assert_allclose(censoring_weights(outcomes, 4), [1, 0, 1, 4 / 3, 4 / 3, 4 / 3])


@given(st.integers(0, 1000))
@pytest.mark.filterwarnings("ignore:The confidence interval is undefined")
def test_the_curve_and_the_weighted_event_rate_agree_with_scipy(seed):
    outcomes = tied_outcomes(seed)
    theirs = stats.ecdf(stats.CensoredData.right_censored(outcomes[:, 0], outcomes[:, 1] == 0)).sf
    ours = kaplan_meier(outcomes)
    np.testing.assert_allclose(ours.event_free[1:], theirs.probabilities, atol=1e-12)
    inside = (theirs.probabilities > 0) & (theirs.probabilities < 1)
    for mine, limit in zip(ours[2:4], theirs.confidence_interval(method="log-log"), strict=False):
        np.testing.assert_allclose(mine[1:][inside], limit.probabilities[inside])
    rate = weighted_mean(status(outcomes, 7) == 1, censoring_weights(outcomes, 7))
    assert rate == pytest.approx(1 - theirs.evaluate(7))


@given(st.integers(0, 1000))
def test_counts_act_as_copies_of_people(seed):
    outcomes, counts = tied_outcomes(seed), np.random.default_rng(seed).integers(0, 3, 60)
    copies = np.repeat(np.arange(60), counts)
    expected = np.bincount(copies, censoring_weights(outcomes[copies], 7), minlength=60)
    np.testing.assert_allclose(censoring_weights(outcomes, 7, counts[None])[0], expected)


def test_weights_recover_the_measures_of_the_uncensored_cohort():
    random = np.random.default_rng(0)
    rate = np.exp(random.normal(size=40_000))
    onset, lost = random.exponential(1 / rate), random.exponential(1, len(rate))
    outcomes, risk = np.column_stack([np.minimum(onset, lost), onset < lost]), 1 - np.exp(-rate)
    seen, weight = status(outcomes, 1) == 1, censoring_weights(outcomes, 1)
    assert auc(seen, risk, weight) == pytest.approx(auc(onset <= 1, risk), abs=0.005)
    assert brier(seen, risk, weight) == pytest.approx(brier(onset <= 1, risk), abs=0.003)


def test_a_group_without_events_is_not_certain_to_stay_so():
    curve = kaplan_meier(np.tile([5.0, 0], (30, 1)))
    assert curve.low[-1] == pytest.approx(stats.binomtest(30, 30).proportion_ci().low)
