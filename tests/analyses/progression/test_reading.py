import io

import numpy as np
import pandas as pd
import pytest

from alois import InputError
from alois.analyses.progression.cohort import (
    LandmarkCohort,
    availability,
    exclusions,
    flow,
    record_exclusions,
)
from alois.core.ledger import Ledger
from tests.analyses.progression.conftest import LAYOUT, read

STATES = {"subject": "id", "time": "t", "diagnosis": "dx", "landmark": 1, "horizons": 2}
HISTORIES = {
    "converter": "MCI MCI MCI Dementia",
    "converts_and_recovers": "MCI MCI Dementia MCI",
    "converts_too_late": "MCI MCI MCI MCI Dementia",
    "impaired_by_landmark": "CN mci MCI MCI",
    "reverter": "MCI MCI CN CN",
    "censored": "MCI - MCI -",
    "prevalent": "Dementia MCI MCI",
    "normal": "MCI CN MCI Dementia",
    "lost": "MCI MCI -",
}
ADNI = """\
RID,PTID,VISCODE,EXAMDATE,DX_bl,DX,AGE,PTGENDER,ABETA,MMSE
12345,002_S_12345,bl,01/02/2010,LMCI,,70.5,Male,>1700,28
12345,002_S_12345,m06,08/03/2010,LMCI,NL to MCI,70.5,Male,-4,-1
12345,002_S_12345,m12,12/31/2010,LMCI,MCI,70.5,Male,<80,26
12345,002_S_12345,nv,01/02/2012,LMCI,MCI to Dementia,70.5,Male,,20
7,011_S_0007,bl,03/04/2011,SMC,NL,80,Female,900.5,30
"""


def csv(text):
    return pd.read_csv(io.StringIO(text), dtype=str)


def column(study, name):
    visits = study.follow_up.visits
    return visits.values[:, visits.columns.index(name)]


def same(first, second):
    def parts(study):
        return [
            np.asarray(p) for p in (*vars(study.follow_up.visits).values(), study.follow_up.end)
        ]

    np.testing.assert_equal(parts(first), parts(second))


@pytest.fixture
def states():
    rows = [
        (person, time, None if state == "-" else state, time + len(person))
        for person, text in HISTORIES.items()
        for time, state in enumerate(text.split())
    ]
    return pd.DataFrame([*rows, ("late", 2, "MCI", 0)], columns=["id", "t", "dx", "x"])


def test_the_landmark_sorts_people_as_worked_on_paper(states):
    study, _ = read(states, modality="m=x", **STATES)
    cohort, ledger = LandmarkCohort(study.follow_up, 1, np.array([2.0])), Ledger()
    assert dict(zip(cohort.ids, cohort.groups, strict=True)) == {
        "converter": "converter",
        "converts_and_recovers": "converter",
        "converts_too_late": "stable",
        "impaired_by_landmark": "stable",
        "reverter": "reverter",
        "censored": "censored",
    }
    assert flow(cohort)["people"].tolist() == [10, 1, 1, 1, 1, 6, 2, 2, 1, 1]
    record_exclusions(study.follow_up.visits.people, [exclusions(study.follow_up, 1)], ledger)
    assert dict(ledger.dropped()[["name", "reason"]].to_numpy()) == {
        "prevalent": "had the event by the landmark",
        "late": "had no visit by the landmark",
        "normal": "not in a state at risk at the landmark",
        "lost": "not followed beyond the landmark",
    }
    assert availability(cohort).iloc[1].tolist() == ["m", 2, 2, 3, 1]


def test_competing_events_and_onset_intervals_as_worked_on_paper():
    table = csv(
        "id,t,x,ill,found,well,died,last\n"
        "ill_then_dead,0,1,1,5,3,1,7\n"
        "dead,0,2,0,2,2,1,4\n"
        "alive,0,3,0,6,6,0,8\n"
    )
    options = {"subject": "id", "time": "t", "modality": "m=x", "landmark": 1, "horizons": 3}
    options |= {"event": "ill", "event_time": "found", "last_well": "well"}
    follow_up = read(table, **options, competing="died", competing_time="last")[0].follow_up
    outcomes = follow_up.outcomes(np.arange(3), 1).tolist()
    assert dict(zip(follow_up.visits.people, outcomes, strict=True)) == {
        "ill_then_dead": [4, 1, 2],
        "dead": [3, 2, 1],
        "alive": [7, 0, 5],
    }
    with pytest.raises(InputError, match="a value of its own"):
        read(table, **options, competing="ill")


def test_numbered_states_are_named_and_milder_ones_are_controls(states):
    numbered = states.assign(dx=states["dx"].str.upper().map({"CN": 1, "MCI": 2, "DEMENTIA": 3}))
    study, _ = read(numbered, modality="m=x", at_risk=2, target="3", **STATES)
    same(study, read(states, modality="m=x", **STATES)[0])
    with pytest.raises(InputError, match=r"holds '1', '2', '3'\. Name the state .* --target"):
        read(numbered, modality="m=x", **STATES)
    with pytest.raises(InputError, match="but not '4'"):
        read(numbered, modality="m=x", target=4, **STATES)


def test_adni_codes_dates_and_diagnoses():
    study, ledger = read(csv(ADNI))
    visits = study.follow_up.visits
    assert (study.landmarks, study.horizons) == ((12,), (6, 12, 18, 24))
    assert list(visits.people) == ["002_S_12345", "011_S_0007"]
    np.testing.assert_allclose(visits.time * 365.25 / 12, [0, 213, 363, 730, 0], atol=1e-5)
    np.testing.assert_equal(column(study, "ABETA"), [1700, np.nan, 80, np.nan, 900.5])
    np.testing.assert_equal(column(study, "MMSE"), [28, np.nan, 26, 20, 30])
    np.testing.assert_equal(column(study, "PTGENDER=male"), [1, np.nan, np.nan, np.nan, 0])
    assert visits.state.tolist() == [1, 1, 1, 2, 3]
    assert study.follow_up.event.tolist() == [True, False]
    assert any("lacks 'ADAS13'" in note for note in ledger.notes)


def test_adni_tables_join_by_roster_and_second_code_but_not_across_the_landmark():
    other = csv(
        "RID,VISCODE,VISCODE2,EXAMDATE,ADNI_MEM,ADNI_EF\n"
        "12345,v03,bl,2010-01-09,-1,0.5\n12345,v11,m12,2011-02-01,-4,0.1\n"
        "7,v01,sc,2011-02-20,1.5,1\n7,v41,m48,2015-01-01,9,9\n"
    )
    study, _ = read(csv(ADNI), join=other)
    assert study.layout.modalities["cognition"] == ["MMSE", "ADNI_MEM", "ADNI_EF"]
    np.testing.assert_equal(column(study, "ADNI_MEM"), [-1, np.nan, np.nan, -4, np.nan, 1.5, 9])
    assert study.follow_up.visits.time[3] > 12


def test_adnimerge_takes_the_published_modalities_however_it_is_saved(adni, tmp_path):
    study, _ = read(adni.adnimerge)
    assert study.layout.modalities == {
        "cognition": ["ADAS13", "MMSE", "RAVLT_immediate", "FAQ"],
        "csf": ["ABETA", "TAU", "PTAU"],
        "mri": ["Hippocampus", "Entorhinal"],
        "demographics": ["AGE", "PTGENDER", "PTEDUCAT", "APOE4"],
    }
    untidy = adni.adnimerge.sample(frac=1, random_state=0).iloc[:, ::-1]
    untidy["ABETA"] = untidy["ABETA"].str.replace(".", ",")
    untidy.to_csv(tmp_path / "any.txt", sep=";", decimal=",", index=False)
    same(read(tmp_path / "any.txt")[0], study)
    dated, _ = read(adni.adnimerge.drop(columns="Years_bl"))
    np.testing.assert_allclose(dated.follow_up.visits.time, study.follow_up.visits.time, atol=1e-4)


def test_a_baseline_may_cover_some_people_and_spell_them_otherwise(adni, tmp_path):
    first, second = sorted(adni.log_hazard.index)[:2]
    path = tmp_path / "scores.tsv"
    path.write_text(f"sample\tM1\tM2\nX{second}\t2\t5\n{first}\t1\t\n999_S_9999\t3\t3\n")
    study, ledger = read(adni.adnimerge, baseline=f"modules={path}")
    at_entry = column(study, "modules:M1")[study.follow_up.visits.starts]
    np.testing.assert_equal(at_entry[:3], [1, 2, np.nan])
    assert np.isfinite(column(study, "modules:M1")).sum() == 2
    assert ledger.dropped()["name"].tolist() == ["999_S_9999"]


def test_tables_of_visits_and_of_people_join_as_if_they_were_one(trajectories):
    scans = trajectories[["subject", "years", "volume"]].dropna()
    people = trajectories.groupby("subject")[["sex", "event", "end"]].first()
    rest = trajectories.drop(columns=["volume", "sex", "event", "end"])
    same(read(rest, join=[scans, people], **LAYOUT)[0], read(trajectories, **LAYOUT)[0])


def test_time_is_counted_from_the_origin_without_rounding_error(trajectories):
    table = trajectories.head(300)
    aged = table.assign(years=table["years"] + table["age"], end=table["end"] + table["age"])
    plain, _ = read(table, **LAYOUT)
    same(read(aged, origin="age", **LAYOUT)[0], plain)
    same(read(aged, origin="years", **LAYOUT)[0], plain)


def test_dates_are_days_from_the_first_visit_and_never_guessed(states):
    def dated(form):
        dates = pd.Timestamp("2020-03-01") + pd.to_timedelta(states["t"], "D")
        return read(states.assign(t=dates.dt.strftime(form)), modality="m=x", **STATES)[0]

    assert dated("%Y-%m-%d").follow_up.visits.time[:4].tolist() == [0, 1, 2, 3]
    same(dated("%d.%m.%Y"), dated("%Y-%m-%d"))
    with pytest.raises(InputError, match="day or the month first"):
        dated("%d/%m/%Y")


@pytest.mark.parametrize(
    "copy",
    [
        lambda t: 5 - 2 * t["event"],
        lambda t: t["event"].map({0: "stable", 1: "converter"}),
        lambda t: t["end"] * 365.25,
        lambda t: np.log(t["end"]),
        lambda t: t["end"] - t["years"],
        lambda t: t["age"].where(t["event"] == 1),
    ],
)
def test_a_copy_of_the_outcome_is_refused(trajectories, copy):
    with pytest.raises(InputError, match="'volume' is a copy of the outcome"):
        read(trajectories.assign(volume=copy), **LAYOUT)


def test_a_copy_of_the_diagnosis_is_refused_in_a_baseline_too(adni):
    table = adni.adnimerge
    with pytest.raises(InputError, match="'code' is a copy"):
        read(table.assign(code=table["DX"].str.len()), modality="m=MMSE,code")
    ever = table["DX"].eq("Dementia").groupby(table["PTID"]).any().astype(int)
    with pytest.raises(InputError, match="'extra:DX' is a copy"):
        read(table, baseline={"extra": ever.to_frame()})


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"static": "age,end"}, "'end' is the outcome"),
        ({}, {"static": "Age"}, "Did you mean 'age'"),
        ({}, {"static": "memory"}, "two modalities"),
        ({}, {"landmark": None}, "Give --landmark"),
        ({}, {"event": "event=2"}, "holds '0', '1', but not '2'"),
        ({}, {"diagnosis": "sex"}, "not both"),
        ({}, {"horizons": "0"}, "each over 0"),
        ({}, {"units": "brain=3"}, "--units names 'brain'"),
        ({"event": lambda t: t["event"] * 2}, {}, "--event event=VALUE"),
        ({"end": lambda t: t["end"] + t["years"]}, {}, "one value for each person"),
        ({"years": lambda t: t["years"] + t["age"]}, {}, "same clock"),
        ({"subject": lambda t: t["subject"].mask(t.index == 4)}, {}, "row 5 has no 'subject'"),
        (
            {"memory": lambda t: t["memory"].astype(object).mask(t.index == 2, "refused")},
            {},
            r"row 3 \('P00000'\), column 'memory' holds 'refused'",
        ),
    ],
)
def test_mistakes_are_named(trajectories, change, options, message):
    with pytest.raises(InputError, match=message):
        read(trajectories.head(200).assign(**change), **LAYOUT | options)


def test_genotypes_that_differ_only_in_case_are_three_levels(states):
    genotypes = np.array(["AA", "Aa", "aa"])[pd.factorize(states["id"])[0] % 3]
    study, _ = read(states.assign(geno=genotypes), static="geno", **STATES)
    assert study.follow_up.visits.columns == ("geno=AA", "geno=Aa", "geno=aa")
    assert np.nansum(study.follow_up.visits.values, axis=0).tolist() == [4, 3, 3]
