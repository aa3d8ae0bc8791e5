import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from alois.report.workbook import write_workbook

pytestmark = pytest.mark.filterwarnings("ignore:The default load_merged_cells")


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
    write_workbook({"cells": table}, path := tmp_path / "t.xlsx")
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
    names = ["imputed_a/b", "imputed_A:B", "imputed_" + "x" * 40, "it's <&>"]
    tables = dict(zip(names, [wide, wide[:0], pd.DataFrame(), wide[["f1"]] * np.nan], strict=True))
    write_workbook(tables, path := tmp_path / "t.xlsx")
    about, *sheets = pd.read_excel(path, None, engine="openpyxl").items()
    assert list(about[1]["sheet"]) == [name for name, _ in sheets]
    assert len({name.lower() for name, _ in sheets}) == 4 and max(len(n) for n, _ in sheets) <= 31
    pd.testing.assert_frame_equal(sheets[0][1], wide, check_exact=True)
    assert list(sheets[1][1]) == list(wide)
    assert {part.date_time[0] for part in zipfile.ZipFile(path).infolist()} == {1980}


@given(st.lists(st.text(min_size=1) | st.just("_x0041_\x07"), min_size=1, max_size=5))
def test_any_text_reads_back(tmp_path_factory, texts):
    texts = [text.replace("\ufffe", "?").replace("\uffff", "?") for text in texts]
    path = tmp_path_factory.getbasetemp() / "text.xlsx"
    write_workbook({"t": pd.DataFrame({"a": texts})}, path)
    rows = rows_of(path, "t")
    assert [cell for (cell,) in rows[1:]] == texts
