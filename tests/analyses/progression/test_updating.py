import shutil
from pathlib import Path

import pandas as pd
import pytest

import alois
from alois import InputError
from benchmarks.progression_cohorts import mortal

FORMAT_1 = Path(__file__).parents[2] / "fixtures" / "format_1" / "progression"


@pytest.fixture(scope="module")
def visits():
    table = mortal(150, seed=1).query("years < end and years < 6")
    return table.drop(columns=["status", "end"])


def test_a_forecast_follows_each_new_visit_and_never_a_later_one(competing):
    years = [0.0, 1, 2, 3, 4]
    memory = {"steady": [0, 0, 0, 0, 0], "falling": [0, 0, 0, -2, -4]}
    facts = {"noise_1": 0, "noise_2": 0, "noise_3": 0, "age": 78, "sex": "male"}
    table = pd.concat(
        pd.DataFrame({"id": name, "years": years, "memory": course} | facts)
        for name, course in memory.items()
    )
    result = alois.apply(competing, table, latest=True)
    course = result["risk_over_time"].query("horizon == 6")
    risks = course.pivot(index="landmark", columns="subject", values="risk")
    assert risks["falling"][:2.0].tolist() == pytest.approx(risks["steady"][:2.0].tolist())
    assert risks["falling"][4] > risks["steady"][4] + 0.1
    latest = result["predictions"].query("horizon == 6").set_index("subject")
    assert latest["risk"].to_dict() == risks.loc[4].to_dict()
    fixed = alois.apply(competing, table)["predictions"].query("horizon == 6 and landmark == 4")
    assert fixed["risk"].tolist() == pytest.approx(latest["risk"].tolist())
    assert result.figure("risk_over_time").axes[-1].patches


def test_those_who_are_ill_or_dead_get_no_latest_risk(competing):
    table = mortal(150, seed=1)
    result = alois.apply(competing, table, latest=True)
    assert set(result["people"]["subject"]) == set(table.query("status == 0")["id"])
    course = result["risk_over_time"].join(table.groupby("id")["end"].first(), on="subject")
    assert (course["landmark"] < course["end"])[course["event"] == 1].all()


@pytest.mark.parametrize("latest", [False, True])
def test_another_clock_is_refused_or_converted(competing, visits, latest):
    months = visits.assign(years=visits["years"] * 12)
    for table in (months, visits.assign(years=visits["years"] / 12)):
        with pytest.raises(InputError, match="not on the clock of the fit, which is in years"):
            alois.apply(competing, table, latest=latest)
    pd.testing.assert_frame_equal(
        alois.apply(competing, months, time_unit="months", latest=latest)["predictions"],
        alois.apply(competing, visits, latest=latest)["predictions"],
    )


def test_a_sparser_schedule_can_be_vouched_for(competing, visits):
    sparse = visits[visits["years"].round().isin([0, 5])]
    with pytest.raises(InputError, match="--time-unit same"):
        alois.apply(competing, sparse)
    assert len(alois.apply(competing, sparse, time_unit="same")["people"])


def test_a_model_of_format_1_updates_refuses_months_and_can_be_saved_anew(tmp_path):
    old = alois.load(shutil.copytree(FORMAT_1 / "result", tmp_path / "old"))
    new = pd.read_csv(FORMAT_1 / "new.csv")
    again = alois.load(old.save(tmp_path / "new", report=False))
    expected = pd.read_csv(FORMAT_1 / "applied.tsv", sep="\t")
    found = alois.apply(again, new)["predictions"][expected.columns]
    pd.testing.assert_frame_equal(found, expected, rtol=1e-9)
    assert alois.apply(old, new, latest=True).figure("risk_over_time").axes
    with pytest.raises(InputError, match="not on the clock"):
        alois.apply(old, new.assign(years=new["years"] * 12))
