import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

import alois
from alois.analyses.progression.cohort import LandmarkCohort, landmark_cohorts
from alois.analyses.progression.folds import ValidationPlan, train_without
from alois.analyses.progression.landmarks import histories, pretraining_examples
from alois.analyses.progression.training import ForecastSettings
from alois.core.nested_arrays import as_arrays
from tests.analyses.progression.conftest import LAYOUT, QUICK, auc_of, read


def test_what_comes_after_the_landmark_never_changes_a_persons_own_risk(trajectories, fitted):
    people = fitted["people"]
    chosen = people["subject"][people["fold_1"] == 1]
    table = trajectories.copy()
    later = table["subject"].isin(chosen) & (table["years"] > 2)
    table.loc[later, ["memory", "fluency", "volume", "age", "sex"]] = [1e6, np.nan, -5, 0, "other"]
    table = table.drop(table.index[later][::3])
    changed = alois.progression(table, **QUICK)
    before, after = fitted["predictions"], changed["predictions"]
    mine = before["subject"].isin(chosen)
    assert before["model"].nunique() == 11
    pd.testing.assert_frame_equal(after[mine], before[mine], check_exact=True)
    assert not after[~mine].equals(before[~mine])  # where they train, those visits do count
    assert changed["people"]["fold_1"].equals(people["fold_1"])


def test_with_several_landmarks_no_later_visit_reaches_an_earlier_forecast(trajectories):
    options = QUICK | {"landmark": [1, 2, 3]}
    first = alois.progression(trajectories, **options)
    people = first["people"]
    assert (people.groupby("subject")["fold_1"].nunique() == 1).all()
    chosen = people["subject"][people["fold_1"] == 1]
    table = trajectories.copy()
    later = table["subject"].isin(chosen) & (table["years"] > 2)
    table.loc[later, ["memory", "fluency", "volume"]] = [1e6, np.nan, -5]
    second = alois.progression(table.drop(table.index[later][::3]), **options)
    for name in ("predictions", "reasons"):
        before, after = (
            each[name][each[name]["subject"].isin(chosen)]
            .set_index("landmark")
            .sort_index(kind="stable")
            for each in (first, second)
        )
        pd.testing.assert_frame_equal(after.loc[:2], before.loc[:2], check_exact=True)
        assert not after.loc[3].equals(before.loc[3])


def test_the_data_of_test_people_change_no_fitted_model(adni):
    def plan_of(table):
        study, _ = read(table, landmark=[6, 12])
        settings = ForecastSettings(study.landmarks, np.array(study.horizons), study.units, True)
        cohorts = landmark_cohorts(study.follow_up, study.landmarks, settings.horizons)
        return ValidationPlan(cohorts, settings, study.layout.levels, repeats=1, seed=0)

    plan = plan_of(adni.adnimerge)
    fold, visits = plan.splits(5)[0], plan.cohorts[0].follow_up.visits
    table = adni.adnimerge.copy()
    tested = table["PTID"].isin(visits.people[plan.everyone[fold.test]])
    table.loc[tested, ["MMSE", "TAU", "AGE", "PTGENDER"]] = [61, np.nan, 20, "Another"]
    table.loc[tested & (table["Years_bl"] > 1), "DX"] = "Dementia"
    more = [table[tested].assign(Years_bl=lambda t, k=k: t["Years_bl"] / k) for k in (3, 7)]
    changed = plan_of(pd.concat([table, *(m.assign(DX=None, DX_bl=None) for m in more)]))
    assert changed.everyone.tolist() == plan.everyone.tolist()

    first, second = (train_without(each, fold) for each in (plan, changed))
    assert pretraining_examples(first.training, 12) is not None
    # Scalers, networks, blending shares and thresholds; then the models that are not kept.
    np.testing.assert_equal(as_arrays(first.forecaster), as_arrays(second.forecaster))
    rows = plan.rows(fold)
    probe = first.histories(visits, plan.people[rows], plan.landmarks[rows])
    np.testing.assert_equal(first.ablations(probe), second.ablations(probe))
    np.testing.assert_equal(first.without("csf", probe), second.without("csf", probe))


def test_membership_and_folds_ignore_every_measurement(trajectories):
    blanked = trajectories.assign(memory=1.0, fluency=0.0, volume=trajectories["years"])
    first, second = (
        LandmarkCohort(read(table, **LAYOUT)[0].follow_up, 2, np.array([1, 3]))
        for table in (trajectories, blanked)
    )
    np.testing.assert_equal((first.ids, first.strata), (second.ids, second.strata))


@given(landmark=st.floats(0, 8), window=st.none() | st.integers(1, 6))
def test_a_history_holds_the_latest_values_by_the_landmark(small_visits, landmark, window):
    people = np.arange(len(small_visits.people))
    cut = histories(small_visits, people, landmark, window)
    assert np.nanmax(cut[..., 0]) == landmark
    early = small_visits.time <= landmark
    expected = pd.DataFrame(small_visits.values[early]).groupby(small_visits.person[early]).last()
    found = [pd.DataFrame(history[:, 1:]).ffill().iloc[-1] for history in cut]
    np.testing.assert_array_equal(found, expected)


def test_shuffled_outcomes_score_at_chance_though_history_length_tells_the_outcome(trajectories):
    random = np.random.default_rng(0)
    table = trajectories[trajectories["end"] > 2]
    ends = table.groupby("subject")[["event", "end"]].first()
    ends[:] = random.permutation(ends.to_numpy())
    table = table.drop(columns=["event", "end"]).join(ends, on="subject")
    result = alois.progression(table[table["years"] < table["end"]], **QUICK)
    aucs = result["metrics"].query("metric == 'auc' and horizon == 3")["value"]
    assert abs(aucs.mean() - 0.5) < 0.06 and aucs.max() < 0.6
    assert auc_of(result, "default")["low"] < 0.5
    assert "not shown to be better than chance" in result.findings[1]
    assert result.findings[2].startswith("The GRU does not beat")
