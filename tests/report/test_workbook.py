import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from alois.core.schema import Column, ResultSchema, Role, TableSchema
from alois.report import workbook
from alois.report.workbook import write_workbook

pytestmark = pytest.mark.filterwarnings("ignore:The default load_merged_cells")
UNDECLARED = ResultSchema(())


def rows_of(path, sheet):
    return CalamineWorkbook.from_path(path).get_sheet_by_name(sheet).to_python()


def test_every_kind_of_cell_reads_back_in_two_readers(tmp_path):
    table = pd.DataFrame(
        {
            "=text": ["=1+1", " 001 ", "", "<a>&'\""],
            "number": [1 / 3, np.nan, np.inf, -2.5e-300],
            "count": pd.array([1, None, 0, 2**40], "Int64"),
            "flag": [True, False, True, False],
            "group": pd.Categorical(["2020-01-01", None, "認知", "two\nlines"]),
        }
    )
    write_workbook({"cells": table}, UNDECLARED, path := tmp_path / "t.xlsx")
    expected = [
        list(table),
        ["=1+1", 1 / 3, 1, True, "2020-01-01"],
        [" 001 ", None, None, False, None],
        [None, None, 0, True, "認知"],
        ["<a>&'\"", -2.5e-300, 2**40, False, "two\nlines"],
    ]
    sheet = openpyxl.load_workbook(path)["cells"]
    assert list(map(list, sheet.values)) == expected
    assert [cell.data_type for cell in sheet[2]] == ["s", "n", "n", "b", "s"]
    assert (sheet.freeze_panes, sheet.auto_filter.ref, sheet["A1"].font.b) == ("A2", "A1:E5", True)
    rows = rows_of(path, "cells")
    assert rows == [["" if cell is None else cell for cell in row] for row in expected]


def test_wide_empty_and_oddly_named_tables(tmp_path):
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(3, 800))).add_prefix("f")
    names = ["imputed_a/b", "imputed_A:B", "imputed_" + "x" * 40, "it's <&>" + "\U0001f9e0" * 20]
    tables = dict(zip(names, [wide, wide[:0], pd.DataFrame(), wide[["f1"]] * np.nan], strict=True))
    write_workbook(tables, UNDECLARED, path := tmp_path / "t.xlsx")
    about, _, *sheets = pd.read_excel(path, None, engine="openpyxl").items()
    assert list(about[1]["sheet"]) == [name for name, _ in sheets]
    assert len({name.lower() for name, _ in sheets}) == 4 and max(len(n) for n, _ in sheets) <= 31
    pd.testing.assert_frame_equal(sheets[0][1], wide, rtol=1e-15, atol=0)
    assert list(sheets[1][1]) == list(wide)
    assert {part.date_time[0] for part in zipfile.ZipFile(path).infolist()} == {1980}


def test_text_that_looks_like_something_else_stays_text(tmp_path):
    texts = ["{=A1}", "https://example.org", "mailto:a", "1e5", "TRUE", "#N/A", "<r><t>a</t></r>"]
    table = pd.DataFrame({"a": [*texts, "x" * 40_000, "bad\udcff"]}, dtype=object)
    write_workbook({"t": table}, UNDECLARED, path := tmp_path / "t.xlsx")
    expected = ["a", *texts, "x" * 32_767, "bad?"]
    cells = openpyxl.load_workbook(path)["t"]["A"]
    assert [cell.value for cell in cells] == expected == [cell for (cell,) in rows_of(path, "t")]
    assert {(cell.data_type, cell.hyperlink) for cell in cells} == {("s", None)}


def test_the_workbook_explains_its_tables_and_columns(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_CELLS", 12)
    columns = Column("sample", Role.ID, "Who."), Column("absent", Role.NAME, "Not made.")
    scores = TableSchema("scores", "Scores.", columns, Column("MODULE", Role.MEASUREMENT, "Each."))
    table = pd.DataFrame({"sample": list("abc")} | {f"M{n}": 0.5 for n in range(1, 6)})
    write_workbook({"scores": table}, ResultSchema((scores,)), path := tmp_path / "t.xlsx")
    note = "Only the first 2 rows and 6 columns; tables/scores.tsv has all."
    assert rows_of(path, "About this workbook")[1:] == [["scores", 3, "Scores.", note]]
    assert rows_of(path, "About the columns")[1:] == [
        ["scores", "sample", "Who."],
        ["scores", "M1, M2, M3 and 2 more", "Each."],
    ]
    assert len(rows_of(path, "scores")) == 3
    assert openpyxl.load_workbook(path).properties.created.year == 1980


@given(st.lists(st.text(min_size=1) | st.just("_x0041_\x07"), min_size=1, max_size=5))
def test_any_text_reads_back(tmp_path_factory, texts):
    texts = [text.replace("\ufffe", "?").replace("\uffff", "?") for text in texts]
    path = tmp_path_factory.getbasetemp() / "text.xlsx"
    write_workbook({"t": pd.DataFrame({"a": texts})}, UNDECLARED, path)
    rows = rows_of(path, "t")
    assert [cell for (cell,) in rows[1:]] == texts


def test_meanings_hold_no_markdown(tmp_path):
    declared = TableSchema("t", "Like `p`.", (Column("q", Role.ESTIMATE, "`p`, adjusted."),))
    path = tmp_path / "t.xlsx"
    write_workbook({"t": declared.from_rows([[0.5]])}, ResultSchema((declared,)), path)
    assert rows_of(path, "About this workbook")[1][2] == 'Like "p".'
    assert rows_of(path, "About the columns")[1][2] == '"p", adjusted.'
