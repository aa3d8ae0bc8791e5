"""The aliases that stand in for ids and levels, on schemas made for the purpose."""

from dataclasses import dataclass

import pandas as pd

from alois.api.saved import _impersonal
from alois.core.ledger import DROPPED
from alois.core.options import Options, option
from alois.core.result import ResultData
from alois.core.schema import Column, ResultSchema, Role, TableSchema
from alois.design.cohort_table import COHORT, COHORT_STATISTICS, cohort_statistics
from alois.report.methods import describe
from alois.report.privacy import Masks, public

PEOPLE = TableSchema(
    "people",
    "",
    (Column("sample", Role.ID, ""), Column("bank", Role.PRIVATE, "")),
    Column("COLUMN", Role.LEVEL, ""),
)
TESTS = TableSchema(
    "tests", "", (Column("of", Role.COVARIATE, ""), Column("text", Role.CONTRAST, ""))
)
SCHEMA = ResultSchema((PEOPLE, TESTS, DROPPED, COHORT_STATISTICS))
DONORS = [f"B{1000 + n // 4}" for n in range(48)]
IDS = [f"S-{n:03}" for n in range(48)]


@dataclass
class Picking(Options):
    pick: list = option((), "", list, names_levels=True)


def study(ids=IDS, **columns):
    people = pd.DataFrame({"sample": ids, "bank": range(55_500, 55_548), **columns})
    dropped = DROPPED.from_rows([("person", "mri", "S-900", "an outlier")])
    return ResultData("any", {"people": people, "dropped": dropped})


def shown(**columns):
    return public(study(**columns), SCHEMA, ())[PEOPLE]


def test_a_donor_stays_hidden_though_a_column_of_few_levels_has_the_name():
    people = shown(donor=DONORS, twin=["B1000"] * 4 + ["none"] * 44)
    assert "B10" not in people.to_csv()
    assert people["twin"][0] == people["donor"][0] and people["twin"][47] == "none"


def test_an_id_is_hidden_in_a_column_of_two_levels():
    assert "S-0" not in shown(proband=["S-000"] * 4 + ["none"] * 44).to_csv()


def test_a_common_word_keeps_its_name_though_it_is_rare_or_a_donor_elsewhere():
    dx = ["AD"] * 8 + ["control"] * 40
    people = shown(dx=dx, donor=["control"] * 4 + DONORS[4:], cause=["AD", "fall"] + ["age"] * 46)
    assert list(people["dx"]) == dx and "fall" not in people.to_csv()


def test_two_donors_never_share_an_alias():
    people = shown(donor=DONORS, sibling=["B2000"] * 4 + DONORS[:-4])
    assert people["donor"].nunique() == people["sibling"].nunique() == 12
    assert list(people["sibling"][4:]) == list(people["donor"][:-4])


def test_stages_are_not_taken_for_people_who_are_numbered_from_one():
    result = study([str(n) for n in range(1, 49)], braak=list("123") * 16)
    result.settings = {"pick": ["1"]}
    page = public(result, SCHEMA, [Picking])
    assert set(page[PEOPLE]["braak"]) == set("123") and page.settings == result.settings


def test_ids_and_private_columns_are_masked_when_they_are_numbers():
    people = shown(ids=range(7000, 7048))
    assert list(people) == ["sample"] and people["sample"][0] == "person 01"


def test_someone_who_was_dropped_is_named_in_no_setting_or_old_note():
    result = study()
    result.settings = {"pick": ["S-900"]}
    assert public(result, SCHEMA, [Picking]).settings == {"pick": ["not shown"]}
    notes = ["'S-900' was left out.", "Read 'S-001_aseg.csv'.", "48 people were read."]
    assert _impersonal(notes, Masks(result, SCHEMA)) == notes[2:]


def test_a_setting_shows_only_the_levels_that_are_known_to_be_public():
    result = study(dx=["AD"] * 20 + ["CN"] * 24 + ["S-003"] * 4)
    result.settings = {"pick": ["ad", "S-003:CN", "AD,Okafor:CN", "S-001,S-002"]}
    expected = ["ad", "group 1:CN", "AD,not shown:CN", "not shown,not shown"]
    assert public(result, SCHEMA, [Picking]).settings == {"pick": expected}


def test_each_contrast_is_worded_with_the_aliases_of_its_own_levels():
    result = study(dx=["AD"] * 20 + ["CN"] * 24 + ["S-003"] * 4, sex=["F", "M"] * 24)
    wordings = {
        ("dx", "AD vs CN"): "AD vs CN",
        ("dx", "S-003 vs CN"): "group 1 vs CN",
        ("dx", "highest in 'AD', lowest in 'S-003'"): "highest in 'AD', lowest in 'group 1'",
        ("dx", "group 3 vs group 2"): "group 3 vs group 2",
        ("dx", "no difference"): "no difference",
        ("dx", ""): "",
        ("dx", "CN < S-003 < AD"): "comparison 1",
        ("dx", "CN < AD < S-003"): "comparison 2",
        ("sex", "M vs F"): "M vs F",
        ("age", "rises with it"): "rises with it",
    }
    result[TESTS] = TESTS.from_rows(wordings)
    assert list(public(result, SCHEMA, ())[TESTS]["text"]) == list(wordings.values())


def test_a_small_batch_is_renamed_only_in_its_own_column():
    samples = pd.DataFrame(
        {
            "dx": ["AD", "CN"] * 24,
            "race": ["Other"] * 24 + ["White"] * 24,
            "site": ["Other"] * 8 + ["AD"] * 6 + ["north"] * 34,
        },
        IDS,
    ).astype("category")
    result = ResultData("any", settings={"batch": ["site"]})
    result[COHORT_STATISTICS] = cohort_statistics(samples, "dx")
    cohort = public(result, SCHEMA, ())[COHORT]
    levels = cohort["summary"].str.removesuffix(", n (%)").groupby(cohort["characteristic"])
    assert list(cohort)[2:] == ["all", "AD", "CN"]
    assert set(levels.get_group("race")) == {"Other", "White"}
    assert set(levels.get_group("site")) == {"small batch 1", "small batch 2", "north"}


def test_levels_are_numbered_if_no_table_tells_their_sizes():
    means = TableSchema("means", "", (Column("group", Role.LEVEL, ""),))
    result = ResultData("any", {"means": means.from_rows([["B1000"], ["B1001"]])})
    assert list(public(result, ResultSchema((means,)), ())[means]["group"]) == [
        "group 1",
        "group 2",
    ]


def test_the_step_that_apply_records_needs_no_writer_from_the_analysis():
    result = ResultData("any", steps=[{"step": "saved_model", "version": "1.0"}])
    assert describe(result)[0].startswith("A previously fitted model from alois 1.0 was applied")
