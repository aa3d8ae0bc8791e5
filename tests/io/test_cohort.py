from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.core.result import ResultData
from alois.io import limits
from alois.io.samples import read_samples
from alois.io.table_reader import TableReader
from alois.report.provenance import data_sections
from tests.io.cohorts import matrix, read, reasons, values_of
from tests.reports import public

PEOPLE = ["Ann", "Bo", "Cy", "Di"]
ONE, TWO = matrix(PEOPLE, "abc"), matrix(PEOPLE, "xyz", seed=1)
SAMPLES = pd.DataFrame({"age": [70.0, 71, 72, 73], "sex": list("FMMF")}, ONE.index)


def assert_holds(values, expected):
    assert (list(values.index), list(values.columns)) == (list(expected.index), list(expected))
    np.testing.assert_array_equal(values, expected.astype("float32"))


@given(st.randoms(), st.booleans(), st.booleans(), st.booleans())
def test_no_order_or_orientation_changes_the_cohort(random, turn_one, turn_two, with_samples):
    def shuffled(table, turn=False):
        seeds = random.randrange(99), random.randrange(99)
        table = table.sample(frac=1, random_state=seeds[0])
        table = table.sample(frac=1, axis=1, random_state=seeds[1])
        return table.T if turn else table

    views = [("one", shuffled(ONE, turn_one)), ("two", shuffled(TWO, turn_two))]
    cohort, _ = read(dict(random.sample(views, 2)), shuffled(SAMPLES) if with_samples else None)
    assert list(cohort.views) == ["one", "two"]
    assert_holds(cohort.views["one"].values, ONE)
    assert_holds(cohort.views["two"].values, TWO)
    if with_samples:
        assert cohort.samples.to_dict() == SAMPLES.to_dict()


def test_a_lone_view_needs_a_sign_of_its_orientation(write):
    turned = write(ONE.T.to_csv())
    with pytest.raises(InputError, match=r"unclear whether the people .* --orientation"):
        read(turned)
    assert_holds(values_of(turned, orientation="features-in-rows"), ONE)
    assert_holds(values_of(turned, orientation="v=people-in-rows"), ONE.T)
    assert_holds(values_of(write(ONE.T.to_csv(index_label="gene"))), ONE)
    assert_holds(values_of(write(ONE.to_csv(index_label="subject"))), ONE)
    tcga = ONE.set_axis([f"TCGA-A6-{n}" for n in range(4)])
    assert_holds(values_of(write(tcga.T.to_csv(index_label="sample"))), tcga)
    with pytest.raises(InputError, match="--orientation names 'w'"):
        read(turned, orientation="w=people-in-rows")


def test_views_that_match_along_both_axes_are_not_guessed(write):
    with pytest.raises(InputError, match="unclear"):
        read({"a": write(ONE.to_csv()), "b": write(ONE.to_csv())})


def test_features_that_are_numbered_like_the_people_do_not_mislead(write):
    people = matrix([str(n) for n in range(1, 5)], [str(n) for n in range(1, 41)])
    samples = write("subject,age\n1,70\n2,71\n3,72\n4,73\n")
    assert values_of(write(people.T.to_csv()), samples).shape == (4, 40)


def test_everyone_is_kept_and_the_overlap_is_shown():
    samples = pd.concat([SAMPLES[1:], SAMPLES[:1].set_axis(["Ed"])])
    cohort, ledger = read({"one": ONE[:3], "two": TWO[1:]}, samples)
    assert list(cohort.people) == PEOPLE
    assert cohort.views["one"].values.loc["Di"].isna().all()
    assert cohort.samples.loc["Ann"].isna().all()
    assert "(one 3, two 3). All 4 are kept; 2 are in every view" in ledger.notes[0]
    assert reasons(ledger, "person") == {"Ed": "in no view"}


def test_a_person_without_values_is_dropped_once():
    _, ledger = read({"one": ONE.drop(index="Di").reindex(ONE.index)}, SAMPLES)
    assert list(ledger.dropped().query("kind == 'person'")["name"]) == ["Di"]


def test_ids_are_text(write):
    view = write("sample,a,b\n1,3,0\n001,1,5\n01,2,0\n")
    cohort, _ = read(view, write("id,age\n01,72\n001,71\n1,73\n"))
    assert cohort.views["v"].values["a"].to_dict() == {"001": 1, "01": 2, "1": 3}
    assert cohort.samples["age"].to_dict() == {"001": 71, "01": 72, "1": 73}


def test_ids_that_r_has_altered_take_back_their_spelling(write):
    clean = ONE.set_axis([f"002_S_072{n}" for n in range(4)])
    altered = write(clean.set_axis("X" + clean.index).T.to_csv())
    cohort, ledger = read({"a": altered, "b": TWO.set_axis(clean.index)})
    assert_holds(cohort.views["a"].values, clean)
    assert any("4 ids matched" in note for note in ledger.notes)


def test_row_numbers_never_join_people(write):
    view = write(ONE.rename_axis("sample").reset_index().to_csv())
    samples = write(SAMPLES[::-1].rename_axis("code").reset_index().to_csv())
    cohort, _ = read(view, samples)
    assert_holds(cohort.views["v"].values, ONE)
    assert cohort.samples.to_dict() == SAMPLES.to_dict()


def test_a_shared_column_of_words_is_not_taken_for_the_ids():
    cohort, ledger = read(ONE.assign(sex=SAMPLES["sex"]), SAMPLES[:3])
    assert list(cohort.people) == PEOPLE
    assert reasons(ledger, "column") == {"sex": "text, not numbers"}


def test_numbers_under_a_blank_heading_may_be_real_ids(write):
    ids = pd.Index([729, 731, 4075, 4080])
    samples = write(SAMPLES.assign(name=PEOPLE).iloc[:, ::-1].set_axis(ids).to_csv())
    assert read(ONE.set_axis(ids), samples)[0].samples.loc["4075", "name"] == "Cy"


def test_frames_with_ids_in_a_column_in_the_index_or_nowhere():
    numbered = ONE.set_axis(pd.Index([101, 102, 103, 104], name="code"))
    expected = ONE.set_axis(["101", "102", "103", "104"])
    assert_holds(values_of(numbered.reset_index()), expected)
    assert_holds(values_of(numbered.rename_axis(None)), expected)
    assert_holds(values_of(ONE.reset_index(drop=True)), ONE.set_axis(list("0123")))


def test_the_column_of_ids_is_found_wherever_it_stands(write):
    samples = write("site,age,name\nA,70,Ann\nA,71,Bo\nB,72,Cy\nB,73,Di\n")
    assert list(read_samples(samples, TableReader(None, Ledger()), ids=PEOPLE).index) == PEOPLE
    view = ONE.assign(count=[4, 3, 2, 1]).rename_axis("sample").reset_index().iloc[:, ::-1]
    assert list(values_of(write(view.to_csv(index=False)))) == ["a", "b", "c", "count"]
    coded = write("a,b,code\n1.5,2,7\n2.5,1,8\n")
    assert list(values_of(coded, id_column="code").index) == ["7", "8"]


@pytest.mark.parametrize(
    ("view", "samples", "message"),
    [
        ("gene,S1,S1\nA,1,2\n", None, "'S1' more than once"),
        ("sample,a\nS1,1\nS1,2\n", None, "'S1' appears more than once"),
        ("sample,a\nS1,1\nS2,2\n", "id,x\nS1,1\nS1,2\n", "'S1' appears more than once"),
        ("gene,S1,S2\n1-Mar,1,2\n1-Mar,3,4\n", None, "turned gene names into dates"),
        ("sample,a,b\nS1,1,2\nS2,3,low\nS3,4,5\n", None, "row 'S2', column 'b' holds 'low'"),
        ("gene,S1,S2\nA,1,2\nB,<LOD,3\n", None, "row 'B', column 'S1' holds '<LOD'"),
        ("sample,a,b\nS1,1,2\nS2,Inf,3\n", None, "row 'S2', column 'a' holds 'inf'"),
        ("sample,a\nS1,1\nS2,2\n", "id,x\nT1,1\nT2,2\n", "No ids are shared .*'T1'.*'S1'"),
        ("sample,a\n1,1\n2,2\n", "id,x\n001,1\n002,2\n", "leading zeros count"),
        ("a,b\n1.5,2.5\n3.5,4.5\n", None, "no column of ids"),
        ("S1,1.5,2.5\nS2,3.5,4.5\n", None, "lack a header"),
        ("sample,a\nS1,1\nS2,1\n", None, "No feature .* varies"),
        ("sample,a\nS1,1\n", None, "only one person"),
        ("sample,a\n", None, "header but no rows"),
        ("sample,sex\nS1,F\nS2,M\n", None, "no column of numbers"),
    ],
)
def test_bad_input_is_refused_with_its_place(write, view, samples, message):
    with pytest.raises(InputError, match=message):
        read(write(view), samples and write(samples))


def test_views_of_strangers_are_refused_though_their_features_match(write):
    files = [write(ONE.set_axis(ids).to_csv(index_label="sample")) for ids in (PEOPLE, [*"KLMN"])]
    with pytest.raises(InputError, match="No ids are shared"):
        read(dict(zip("ab", files, strict=True)))


def test_a_sample_table_may_hold_words_in_any_case(write):
    samples = "id,age,dx,apoe\nAnn,87,AD,AA\nBo,90-94,ad,Aa\nCy,78,AD,aa\nDi,,CN,AA\n"
    table = read(ONE, write(samples))[0].samples
    assert list(table["age"][:3]) == [87, 92, 78]
    assert (list(table["dx"]), list(table["apoe"])) == (
        ["AD"] * 3 + ["CN"],
        ["AA", "Aa", "aa", "AA"],
    )


@pytest.mark.parametrize("turn", [False, True])
def test_what_is_no_measurement_is_dropped_and_listed(write, turn):
    table = pd.DataFrame(
        {
            "neg": [-1, -2.5, 3, 0],
            "flat": 7,
            "void": np.nan,
            "apoe": "E3E4",
            "hit": [True, False] * 2,
        },
        ONE.index,
    )
    cohort, ledger = read(write((table.T if turn else table).to_csv()), SAMPLES)
    assert_holds(cohort.views["v"].values, table[["hit", "neg"]])
    assert reasons(ledger) == {"flat": "constant", "void": "empty"}
    assert reasons(ledger, "column") == {"apoe": "text, not numbers"}


def test_people_whose_columns_are_set_aside_are_not_named_on_the_page(write):
    table = ONE.T.assign(Ed="failed").to_csv()
    _, ledger = read(write(table), SAMPLES, ignore_columns="Di")
    assert {"Di", "Ed"} <= set(ledger.dropped()["name"])
    [section] = data_sections(public(ResultData("modules", {"dropped": ledger.dropped()})))
    assert not any(name in section.blocks[0].rows.to_csv() for name in ("Di", "Ed"))


def test_rows_of_units_and_totals_are_no_people(write):
    path = write("sample,a,b\n,mm3,mm\nS1,1,2\nS2,3,5\nTotal,4,7\n")
    assert values_of(path).to_dict("index") == {"S1": {"a": 1, "b": 2}, "S2": {"a": 3, "b": 5}}


def test_a_spreadsheets_dates_are_flagged_and_left(write):
    cohort, ledger = read(write("gene,S1,S2\n2-Sep,1,2\n1-Mar,3,4\nDEC1,5,6\n"))
    assert list(cohort.views["v"].values) == ["1-Mar", "2-Sep", "DEC1"]
    assert any("look like dates ('1-Mar', '2-Sep')" in note for note in ledger.notes)


LONG = (
    "donor_id,donor_name,region_id,region,tau\n7,a,1,HIP,1\n7,a,2,TCx,2\n8,b,1,HIP,3\n8,b,2,TCx,5\n"
)


def test_a_long_table_is_split_or_picked_from(write):
    path = write(LONG + "9,c,2,TCx,8\n")
    with pytest.raises(InputError, match=r"'7', '8' appear.*--split region.*--pick region=TCx"):
        read(path)
    cohort, ledger = read(path, split="region")
    assert list(cohort.views) == ["v_HIP", "v_TCx"]
    np.testing.assert_array_equal(cohort.views["v_HIP"].values, [[1], [3], [np.nan]])
    assert set(reasons(ledger, "column")) == {"donor_name", "region_id"}
    assert values_of(path, pick="region=TCx").to_dict() == {"tau": {"7": 2, "8": 5, "9": 8}}
    assert list(values_of(path, pick="region_id=1.0")["tau"]) == [1, 3]
    with pytest.raises(InputError, match=r"No row .* has 'tcx'.*'HIP', 'TCx'"):
        read(path, pick="region=tcx")
    with pytest.raises(InputError, match=r"no column 'Region'.*--split"):
        read(path, split="Region")


def test_the_allen_table_is_one_view_a_region(data):
    folder = data / "allen_aging_tbi"
    long = pd.read_csv(path := folder / "ProteinAndPathologyQuantifications.csv")
    cohort, _ = read(path, folder / "DonorInformation.csv", split="structure_acronym")
    assert list(cohort.views) == ["v_FWM", "v_HIP", "v_PCx", "v_TCx"]
    assert {view.kind for view in cohort.views.values()} == {"intensity"}
    assert (cohort.samples["act_demented"] == "Dementia").sum() == 50
    expected = long.query("structure_acronym == 'HIP'").set_index("donor_id").rename(index=str)
    values = cohort.views["v_HIP"].values
    assert "structure_id" not in values
    np.testing.assert_allclose(values.loc[expected.index], expected[values.columns], rtol=1e-6)


def test_an_adni_table_serves_as_view_and_sample_table(write):
    merge = write(
        "RID,PTID,VISCODE,ABETA,MMSE,ADNI_MEM\n729,002_S_0729,bl,>1700,-4,-1\n"
        "729,002_S_0729,m06,900,20,0\n4075,011_S_4075,bl,<200,28,0.5\n31,023_S_0031,bl,750.5,25,1\n"
    )
    cohort, _ = read(merge, merge, pick="VISCODE=bl")
    for table in (cohort.views["v"].values, cohort.samples):
        found = table.loc["002_S_0729", ["ABETA", "MMSE", "ADNI_MEM"]].astype(float)
        np.testing.assert_array_equal(found, [1700, np.nan, -1])
    copies = write("PTID,gain\n002_S_0729,-1\n011_S_4075,0\n023_S_0031,1\n")
    assert list(values_of(copies)["gain"]) == [-1, 0, 1]


def test_a_second_cohort_keeps_every_column_and_is_turned_by_the_fits_features(write):
    fitted = read(ONE)[0].views["v"].features
    new = matrix(["K"], ["c", "extra", "a"])
    cohort, _ = read(write(new.T.to_csv()), known={"v": fitted})
    assert_holds(cohort.views["v"].values, new[["a", "c", "extra"]])


def test_a_wide_view_keeps_its_most_variable_features_and_says_so():
    wide = matrix([f"S{n}" for n in range(200)], "abcde") * [1, 9, 2, 7, 5]
    cohort, ledger = read(wide, max_features=3)
    assert list(cohort.views["v"].values) == ["b", "d", "e"]
    assert reasons(ledger) == dict.fromkeys("ac", "beyond --max-features")
    assert "from 5 features to the 3 with the greatest variance" in ledger.notes[0]
    assert list(values_of(wide, max_features=3, keep_features="a")) == ["a", "b", "d"]


def test_a_run_that_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "free_memory", lambda: 300 * 10**6)
    with pytest.raises(InputError, match="would need about 400 MB of memory, and 300 MB is free"):
        read(ONE)


@pytest.mark.skipif(not Path("/proc/self/cgroup").exists(), reason="needs Linux's control groups")
def test_a_containers_limit_counts_as_the_free_memory(tmp_path, monkeypatch):
    (tmp_path / "memory.max").write_text("1000\n")
    monkeypatch.setattr(limits, "_GROUPS", tmp_path)
    with pytest.raises(InputError, match="would need about"):
        limits.require_memory(10**6, "this")
