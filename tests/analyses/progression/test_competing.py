import numpy as np
import pytest
from sksurv.nonparametric import cumulative_incidence_competing_risks

import alois
from benchmarks.progression_cohorts import AT_VISITS, EXACT, MORTAL, mortal, paq1000, true_share
from tests.analyses.progression.conftest import read

ONCE = MORTAL | {"folds": 2, "repeats": 1}


def default_risks(result, landmark, horizon):
    rows = result["predictions"].query("model == 'default'")
    return rows[(rows["landmark"] == landmark) & (rows["horizon"] == horizon)]


@pytest.mark.parametrize("landmark", [2, 4])
def test_mean_risk_is_the_share_who_really_get_the_event(old_people, competing, landmark):
    risks = default_risks(competing, landmark, 6)
    truth = true_share(old_people, risks["subject"], landmark, 6)
    assert risks["risk"].mean() == pytest.approx(truth, abs=0.02)
    assert risks["competing_risk"].mean() > 0.3
    assert (risks["risk"] + risks["competing_risk"] <= 1).all()


def test_death_taken_as_censoring_overstates_the_risk_and_the_findings_say_so(old_people):
    result = alois.progression(old_people, **ONCE | EXACT | {"competing": None})
    risks = default_risks(result, 2, 6)
    assert risks["risk"].mean() > true_share(old_people, risks["subject"], 2, 6) + 0.05
    findings = " ".join(result.findings)
    assert "assumes that no one dies first" in findings
    assert "values 0 (" in findings and "and 2 (" in findings


def test_onset_between_sparse_visits_is_not_dated_to_the_visit_that_found_it():
    table = mortal(2500, gap=2.0)
    result = alois.progression(table, **ONCE | AT_VISITS)
    for horizon in (1, 6):  # no one is seen within the first
        risks = default_risks(result, 2, horizon)
        truth = true_share(table, risks["subject"], 2, horizon)
        assert risks["risk"].mean() == pytest.approx(truth, abs=0.02)


def test_the_dead_compete_without_being_named(old_people):
    words = old_people["status"].map({0: "alive", 1: "dementia", 2: "Dead"})
    options = MORTAL | {"event": "status=dementia", "event_time": "end"}
    study, _ = read(old_people.assign(status=words), **options)
    expected = read(old_people, **MORTAL | EXACT)[0].follow_up.competing
    np.testing.assert_array_equal(study.follow_up.competing, expected)


def test_curves_and_measures_allow_for_the_competing_event(competing):
    people = competing["people"].query("landmark == 2")
    ends = competing["survival"].query("landmark == 2").groupby("risk_group").last()
    for group, rows in people.groupby("risk_group"):
        causes = (rows["event"] + 2 * rows["competing"]).to_numpy()
        times, curves = cumulative_incidence_competing_risks(causes, rows["time"].to_numpy())
        end = ends.loc[group]
        assert 1 - end["event_free"] == pytest.approx(curves[1, times <= 6][-1])
        assert end["at_risk"] == (rows["time"] >= 6).sum()
    means = competing["mean_metrics"].query("model == 'default' and horizon == 6")
    means = means.set_index("metric")["value"]
    assert means["observed_to_expected"] == pytest.approx(1, abs=0.1)
    assert means["calibration_intercept"] == pytest.approx(0, abs=0.15)
    assert means["calibration_slope"] == pytest.approx(1, abs=0.3)


def test_the_observed_incidence_of_paq1000_is_the_aalen_johansen_estimate(data):
    table, options = paq1000(data)
    result = alois.progression(table, **options, repeats=1, no_ablations=True)
    times, curves = cumulative_incidence_competing_risks(table["status"], table["end"] - table["e"])
    expected = [curves[1, times <= horizon][-1] for horizon in (5, 10)]
    np.testing.assert_allclose(result["incidence"]["observed"], expected, atol=1e-6)
    np.testing.assert_allclose(result["incidence"]["predicted"], expected, atol=0.02)
