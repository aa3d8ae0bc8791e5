"""The page's wording of a reader's note names no person, even if the table is misread."""

import numpy as np
import pandas as pd
import pytest

from alois.core.data.views import Cohort, View
from alois.core.ledger import Ledger
from alois.io.ids import match_ids
from alois.io.missing_codes import blank_codes
from alois.io.samples import read_samples
from alois.io.table_reader import Part, TableReader
from alois.io.tables.reading import label_of, read_table
from alois.prepare.copies import without_copies
from tests.io.cohorts import matrix, read


def assert_only_private(ledger, word):
    assert word in " ".join(ledger.notes)
    assert ledger.public_notes
    assert word not in " ".join(ledger.public_notes)


@pytest.mark.parametrize(
    ("corner", "person", "cell"),
    [("PTID", "011_S_0002", "-4"), ("PTID", "011_S_0002", ">1700"), ("NACCID", "NACC000123", "-4")],
)
def test_the_columns_of_a_transposed_study_table_are_not_named(write, corner, person, cell):
    rows = "".join(f"test{n},{20 + n},{30 + n}\n" for n in range(9))
    path, ledger = write(f"{corner},{person},other\nABETA,{cell},900\n{rows}"), Ledger()
    TableReader(None, ledger).open(Part(path, "v"))
    assert_only_private(ledger, person)


def test_the_columns_of_an_adni_table_of_visits_are_named(write):
    path, ledger = write("RID,VISCODE,MMSE\n2,bl,-4\n3,bl,28\n"), Ledger()
    TableReader(None, ledger).open(Part(path, "v"))
    assert "'MMSE'" in " ".join(ledger.public_notes)


def test_the_letters_of_a_guessed_encoding_are_not_shown(write):
    ledger = Ledger()
    read_table(write("name,age\nMüller,71\nSmith,68\n".encode("cp1252")), ledger)
    assert_only_private(ledger, "ü")


def test_the_first_id_of_a_sample_table_without_a_header_is_not_shown(write):
    path, ledger = write("north,P101\nsouth,P102\neast,P103\nwest,P104\n"), Ledger()
    read_samples(path, TableReader(None, ledger), ids=["P101", "P102", "P103", "P104"])
    assert_only_private(ledger, "P101")


def test_a_file_without_an_ending_is_not_named():
    ledger = Ledger()
    match_ids(["a1"], ["A1"], ledger, label_of("Smith"))
    assert ledger.public_notes[0].startswith("In a file, 1 id matched")


def test_features_that_are_dates_are_not_shown():
    _, ledger = read(matrix([f"S{n}" for n in range(12)], ["1941-03-28", "b", "c"]))
    assert_only_private(ledger, "1941-03-28")


def test_the_level_of_a_copied_indicator_is_not_shown():
    rng, ledger = np.random.default_rng(0), Ledger()
    shared = {"doctor=Smith": np.arange(40) % 2}
    views = {name: View.of(pd.DataFrame({name: rng.normal(size=40)} | shared)) for name in "ab"}
    without_copies(Cohort(views, pd.DataFrame(index=range(40))), ledger)
    assert_only_private(ledger, "Smith")


def test_the_level_of_an_indicator_with_missing_codes_is_not_shown():
    ledger = Ledger()
    blank_codes(np.eye(2), pd.Index(["doctor=Jones", "doctor=Smith"]), {"*": (0,)}, ledger)
    assert_only_private(ledger, "Smith")
