"""The aliases that stand in for ids and levels, on schemas made for the purpose."""

from dataclasses import dataclass

import pandas as pd

from alois.api.saved import _impersonal
from alois.core.ledger import DROPPED
from alois.core.options import Options, option
from alois.core.result import ResultData
from alois.core.schema import Column, LevelSizes, ResultSchema, Role, TableSchema
from alois.report.privacy import Masks, public

PEOPLE = TableSchema(
    "people",
    "",
    (Column("sample", Role.ID, ""), Column("bank", Role.PRIVATE, "")),
    Column("COLUMN", Role.LEVEL, ""),
    level_sizes=lambda result: [
        LevelSizes(name, column.value_counts())
        for name, column in result["people"].iloc[:, 2:].items()
    ],
)
SCHEMA = ResultSchema((PEOPLE, DROPPED))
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
    assert public(result, SCHEMA, [Picking]).settings == {"pick": ["a person"]}
    notes = ["'S-900' was left out.", "Read 'S-001_aseg.csv'.", "48 people were read."]
    assert _impersonal(notes, Masks(result, SCHEMA)) == notes[2:]
