import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

import alois
from alois.analyses.progression.cohort import LandmarkCohort
from alois.analyses.progression.landmarks import histories, pretraining_examples
from alois.analyses.progression.training import Plan
from alois.analyses.progression.validation import train_without
from alois.data.nested_arrays import as_arrays
from alois.evaluate.folds import person_folds
from tests.progression.conftest import LAYOUT, QUICK, auc_of, read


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


def test_the_data_of_test_people_change_no_fitted_model(adni):
    def cohort_of(table):
        study, _ = read(table)
        return LandmarkCohort(study.follow_up, 12, np.array(study.horizons)), study.units

    cohort, units = cohort_of(adni.adnimerge)
    fold = person_folds(cohort.strata, folds=5, repeats=1, seed=0)[0]
    table = adni.adnimerge.copy()
    tested = table["PTID"].isin(cohort.ids[fold.test])
    table.loc[tested, ["MMSE", "TAU", "AGE", "PTGENDER"]] = [99, np.nan, 20, "Another"]
    table.loc[tested & (table["Years_bl"] > 1), "DX"] = "Dementia"
    more = [table[tested].assign(Years_bl=lambda t, k=k: t["Years_bl"] / k) for k in (3, 7)]
    changed, _ = cohort_of(pd.concat([table, *(m.assign(DX=None, DX_bl=None) for m in more)]))
    assert changed.ids.tolist() == cohort.ids.tolist()

    plan = Plan(12, cohort.horizons, units, ablations=True)
    first, second = (train_without(each, plan, 0, fold) for each in (cohort, changed))
    assert pretraining_examples(first.training, 12) is not None
    # Scalers, networks, blending shares and thresholds; then the models that are not kept.
    np.testing.assert_equal(as_arrays(first.forecaster), as_arrays(second.forecaster))
    probe = cohort.follow_up.visits.take(cohort.people[fold.test])
    np.testing.assert_equal(first.risks(probe), second.risks(probe))


def test_membership_and_folds_ignore_every_measurement(trajectories):
    blanked = trajectories.assign(memory=np.nan, fluency=0, volume=trajectories["years"])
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
