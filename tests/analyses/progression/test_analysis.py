import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import alois
from alois import InputError
from alois.analyses.progression.demo import write_demo
from alois.simulate.visits import simulate_trajectories
from benchmarks.progression_cohorts import COHORTS, INTERPLAY, interplay
from tests.analyses.progression.conftest import QUICK, auc_of
from tests.reports import methods_of


@pytest.fixture(scope="module")
def newcomers():
    return simulate_trajectories(400, seed=1).assign(subject=lambda t: "new" + t["subject"])


def test_the_gru_and_the_blend_find_a_trajectory_that_one_visit_hides(fitted):
    for model in ("gru", "default"):
        gain = auc_of(fitted, model, "differences")
        assert gain["value"] >= 0.05 and gain["low"] > 0
    assert auc_of(fitted, "gru")["value"] > auc_of(fitted, "first_visit")["high"]
    assert auc_of(fitted, "only_cognition")["value"] > auc_of(fitted, "only_mri")["high"]
    assert auc_of(fitted, "visit_count")["low"] < 0.5
    assert fitted.findings[2].startswith("The GRU beats")


def test_the_gru_finds_an_interplay_of_modalities_that_summaries_miss():
    result = alois.progression(interplay("together", 800), **INTERPLAY, folds=2, repeats=1)
    assert auc_of(result, "gru")["value"] > auc_of(result, "history_logistic")["high"] + 0.03
    assert any("beats logistic regression on summaries" in line for line in result.findings)


def test_tables_have_their_columns_and_calibrated_rising_risks(fitted):
    assert list(fitted["metrics"])[:6] == ["model", "metric", "value", "low", "high", "horizon"]
    assert list(fitted["predictions"])[:5] == ["subject", "model", "horizon", "risk", "outcome"]
    risks = fitted["predictions"].pivot(
        index=["model", "subject"], columns="horizon", values="risk"
    )
    assert (risks[3] >= risks[1]).all()
    ratio = fitted["metrics"].query("model == 'default' and metric == 'observed_to_expected'")
    assert ratio["value"].between(0.85, 1.15).all()
    ends = fitted["survival"].groupby("risk_group")["event_free"].last()
    assert ends["low"] > ends["middle"] > ends["high"]


def test_order_and_threads_change_nothing(trajectories, fitted):
    untidy = trajectories.sample(frac=1, random_state=0).iloc[:, ::-1]
    reordered = {"modalities": {"mri": "volume", "cognition": "fluency,memory"}, "jobs": 2}
    again = alois.progression(untidy, **QUICK | reordered)
    for name, table in fitted.tables.items():
        pd.testing.assert_frame_equal(again[name], table, check_exact=True)


def test_a_horizon_beyond_follow_up_is_marked(trajectories):
    result = alois.progression(trajectories, **QUICK | {"horizons": [3, 50], "no_ablations": True})
    for name, column in (("metrics", "value"), ("predictions", "risk")):
        assert (result[name][column].isna() == (result[name]["horizon"] == 50)).all()
    assert any("not estimable at horizon 50" in finding for finding in result.findings)


def test_what_cannot_be_learned_is_refused_before_fitting(trajectories):
    table = trajectories
    one_case = table["subject"] == table.query("event == 1 and 2 < end < 5")["subject"].iloc[0]
    with pytest.raises(InputError, match="1 have the event within 3"):
        alois.progression(table.assign(event=one_case.astype(int)), **QUICK)
    label = (table["end"] <= 5) & (table["event"] == 1)
    with pytest.raises(InputError, match="copy of the outcome at horizon 3"):
        alois.progression(table.assign(volume=label.astype(int)), **QUICK)


def test_apply_needs_no_outcome_no_later_visit_and_no_jax(fitted, newcomers, tmp_path):
    fitted.save(tmp_path / "fit", report=False)
    early = newcomers.query("years <= 2").drop(columns=["event", "end"])
    early.iloc[::-1, ::-1].to_csv(tmp_path / "new.csv", index=False)
    code = "import alois, sys; alois.apply('fit', 'new.csv', output='out', no_report=True); "
    code += "sys.exit('jax' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    blind, checked = alois.load(tmp_path / "out"), alois.apply(fitted, newcomers)
    assert len(blind["people"]) == 400 > len(checked["people"])
    both = checked["predictions"].merge(blind["predictions"], on=["subject", "model", "horizon"])
    np.testing.assert_allclose(both["risk_x"], both["risk_y"], atol=1e-9)
    assert "metrics" not in blind.tables and auc_of(checked, "default")["value"] > 0.75
    assert "not for diagnosis" in blind.findings[-1]
    assert blind.figure("risks").axes


def test_apply_reports_absent_columns_and_refuses_other_units_and_words(fitted, newcomers):
    partial = alois.apply(fitted, newcomers.drop(columns="volume"))
    assert any("4 of the model's 5 inputs" in note for note in partial.notes)
    with pytest.raises(InputError, match="'volume' are about 1000 times"):
        alois.apply(fitted, newcomers.assign(volume=newcomers["volume"] * 1000))
    with pytest.raises(InputError, match="fitted on 'female', 'male'"):
        alois.apply(fitted, newcomers.assign(sex=newcomers["sex"].str[0]))


def test_adnimerge_runs_from_the_command_line_with_scores_as_a_baseline(command, tmp_path):
    ids = [f"123_S_{rid}" for rid in range(5000, 5300)]
    activity = pd.Series(np.random.default_rng(0).normal(size=300), ids, name="M1")
    activity.head(270).rename_axis("sample").to_csv(tmp_path / "scores.tsv", sep="\t")
    given = write_demo(tmp_path, 0, activity)
    more = ["--join", *given["join"], "--baseline", f"modules={tmp_path / 'scores.tsv'}"]
    quick = ["--repeats", 1, "--folds", 3, "-o", tmp_path / "out"]
    status, printed = command("progression", given["visits"], *more, *quick)
    assert status == 0 and "for research" in printed
    result = alois.load(tmp_path / "out")
    assert auc_of(result, "only_modules")["low"] > 0.5
    assert sorted(set(result["metrics"]["horizon"])) == [6, 12, 18, 24]
    figures = {path.stem for path in (tmp_path / "out" / "figures").iterdir()}
    assert figures >= {"flow", "availability", "roc", "calibration", "ablations", "survival"}
    assert figures >= {"decision", "importance", "added_value", "subgroups"}
    assert "pre-trained on the controls and cases" in methods_of(result)
    assert "123_S_5" not in (tmp_path / "out" / "report.html").read_text("utf-8")
    assert len(alois.apply(result, tmp_path / "new_visits.csv")["predictions"]) == 40 * 4


@pytest.mark.parametrize("name", COHORTS)
def test_real_cohorts_keep_up_with_the_last_visit(data, name):
    table = data / "cohorts" / f"{name}.csv"
    result = alois.progression(table, **COHORTS[name], repeats=1, no_ablations=True)
    assert auc_of(result, "default", "mean_differences")["value"] >= -0.01
    assert auc_of(result, "gru", "mean_differences")["value"] >= -0.03
