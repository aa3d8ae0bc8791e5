import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sksurv.metrics import concordance_index_ipcw
from sksurv.nonparametric import cumulative_incidence_competing_risks
from sksurv.util import Surv

from alois.analyses.progression.accuracy import clinical
from alois.analyses.progression.accuracy.clinical import censoring_weights, status
from alois.analyses.progression.onsets import possible_onsets
from alois.stats.survival import aalen_johansen
from alois.stats.validation.metrics import auc, weighted_mean


def tied_causes(seed, people=80):
    random = np.random.default_rng(seed)
    return np.column_stack([random.integers(1, 12, people), random.integers(0, 3, people)]) * 1.0


def concordance(outcomes, risk, horizon, counts=None):
    counts = np.ones((1, len(risk))) if counts is None else counts[None] * 1.0
    weight = censoring_weights(outcomes, horizon, counts)
    return clinical.concordance(outcomes, risk, horizon, counts, weight)[0]


@given(st.integers(0, 1000))
def test_incidence_agrees_with_scikit_survival_and_with_the_weighted_rate(seed):
    outcomes = tied_causes(seed)
    times, theirs = cumulative_incidence_competing_risks(outcomes[:, 1].astype(int), outcomes[:, 0])
    ours = aalen_johansen(outcomes, np.ones(80), times)
    np.testing.assert_allclose([ours.incidence, ours.competing], theirs[1:], atol=1e-12)
    rate = weighted_mean(status(outcomes, 7) == 1, censoring_weights(outcomes, 7))
    assert rate == pytest.approx(ours.incidence[times <= 7][-1])


def test_the_limits_of_the_incidence_hold_the_truth_19_times_in_20():
    random, truth, held = np.random.default_rng(0), (1 - np.exp(-3)) / 3, []
    for _ in range(600):
        times = random.exponential([2, 1, 0.5], (150, 3))
        outcomes = np.column_stack([times.min(1), times.argmin(1)])
        curve = aalen_johansen(outcomes, np.ones(150), np.ones(1))
        held.append(curve.low[0] < truth < curve.high[0])
    assert np.mean(held) == pytest.approx(0.95, abs=0.025)


def test_concordance_agrees_with_scikit_survival():
    random = np.random.default_rng(0)
    risk = random.normal(size=900).round(1)
    onset, lost = random.exponential(np.exp(-risk)), random.exponential(2, 900)
    outcomes = np.column_stack([np.minimum(onset, lost), onset < lost])
    target = Surv.from_arrays(onset < lost, outcomes[:, 0])
    expected = concordance_index_ipcw(target, target, risk, tau=2)[0]
    assert concordance(outcomes, risk, 2) == pytest.approx(expected)


def test_concordance_counts_those_who_died_first_and_counts_act_as_copies():
    random = np.random.default_rng(0)
    risk, counts = random.integers(9, size=900) * 1.0, random.integers(3, size=900)
    outcomes = tied_causes(0, 900)
    time, cause = outcomes[:, 0], 1 + (outcomes[:, 1] == 2)
    pairs = ((cause == 1) & (time <= 9))[:, None] & ((time[:, None] < time) | (cause == 2))
    literal = (np.sign(risk[:, None] - risk) / 2 + 0.5)[pairs].mean()
    assert concordance(np.column_stack([time, cause]), risk, 9) == pytest.approx(literal)
    copies = np.repeat(np.arange(900), counts)
    expected = concordance(outcomes[copies], risk[copies], 9)
    assert concordance(outcomes, risk, 9, counts) == pytest.approx(expected)


def test_the_calibration_line_is_a_weighted_logistic_regression():
    random = np.random.default_rng(0)
    risk, weight = random.uniform(0.02, 0.9, 500), random.uniform(0, 2, 500)
    truth = 1.0 * (random.random(500) < expit(0.6 * logit(risk) - 0.5))
    (intercept,), (slope,) = clinical.calibration_line(truth, risk, weight, weight[None])
    theirs = LogisticRegression(C=1e9, tol=1e-9).fit(logit(risk)[:, None], truth, weight)
    assert slope == pytest.approx(theirs.coef_.item(), abs=1e-4)
    assert weight @ expit(intercept + logit(risk)) == pytest.approx(weight @ truth)
    assert np.isnan(clinical.calibration_line(truth, 0 * risk + 0.3, weight, weight[None])[1])


def test_calls_and_net_benefit_of_a_case_worked_on_paper():
    truth, risk = np.array([1, 1, 1, 0, 0, 0, 0, 0]), np.array([9, 6, 1, 7, 3, 1, 1, 1]) / 10
    found = clinical.classification_measures(truth, risk >= 0.2, np.ones(8))
    expected = {"sensitivity": 2 / 3, "specificity": 3 / 5, "ppv": 1 / 2, "npv": 3 / 4}
    assert found == pytest.approx(expected | {"accuracy": 5 / 8})
    benefit = clinical.net_benefit(truth, risk, np.ones(8), np.array([0.2, 0.5]))
    np.testing.assert_allclose(benefit, [(2 - 2 / 4) / 8, (2 - 1) / 8])


def test_onsets_between_visits_give_the_measures_of_the_exact_times():
    random = np.random.default_rng(0)
    rate = 0.15 * np.exp(random.normal(0, 0.5, 20_000))
    onset, offset = random.exponential(1 / rate), random.uniform(0, 2, 20_000)
    found = offset + 2 * np.ceil((onset - offset) / 2)
    rows = possible_onsets(
        np.column_stack([found, np.ones(20_000), (found - 2).clip(0)]), np.array([3.0])
    )
    incidence = aalen_johansen(rows.outcomes, rows.weight, np.array([3.0])).incidence[0]
    assert incidence == pytest.approx((onset <= 3).mean(), abs=0.01)
    assert (found <= 3).mean() < incidence - 0.08
    measured = auc(status(rows.outcomes, 3), rate[rows.person], rows.weight)
    assert measured == pytest.approx(auc(onset <= 3, rate), abs=0.01)


def test_a_fraction_of_an_event_gives_the_band_no_spike():
    outcomes = np.column_stack([np.append(0.1, np.arange(1.0, 101)), np.ones(101)])
    curve = aalen_johansen(outcomes, np.append(0.01, np.ones(100)), np.array([0, 0.5, 1.5, 2.5]))
    assert list(curve.high) == sorted(curve.high)
    assert curve.high[1] == pytest.approx(1 - 0.025 ** (1 / 100), abs=0.001)
