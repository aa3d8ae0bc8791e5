import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.io import limits
from alois.io.tables.reading import numbers, read_table, require_columns
from alois.io.tables.text import read_bytes
from alois.io.tables.workbooks import sheet_names
from tests.io.saving import R_WAYS, TEXT_WAYS, WAYS, save

TABLE = pd.DataFrame(
    {
        "id": ["001", "01", "1", "S 4"],
        "Größe µl": [1.25, np.nan, -3e-05, 1523.125],
        "count": [3.0, 0.0, 12.0, 1000.0],
        "note": ["mild, stable", "Müller", np.nan, "90-94"],
    }
).astype({"id": object, "note": object})


def table_of(source, **keywords):
    return read_table(source, Ledger(), **keywords)


def assert_same(table, expected):
    pd.testing.assert_frame_equal(table, expected, check_column_type=False, check_exact=True)


@pytest.mark.parametrize("way", WAYS)
def test_every_way_of_saving_gives_the_same_table(tmp_path, way):
    assert_same(table_of(save(TABLE, tmp_path, way), text=["id"]), TABLE)


@pytest.mark.parametrize("way", R_WAYS)
@pytest.mark.parametrize("width", [2, 4])
def test_a_header_one_cell_short_has_the_ids_first(tmp_path, way, width):
    table = TABLE.iloc[:, :width]
    found = table_of(save(table, tmp_path, way), first_is_text=True)
    assert_same(found, table.rename(columns={"id": "Unnamed: 0"}))


@pytest.mark.parametrize(
    "frame", [TABLE, TABLE.set_index("id"), TABLE.convert_dtypes(), TABLE.set_axis([9, 7, 5, 3])]
)
def test_a_data_frame_is_read_like_its_file_and_left_alone(frame):
    before = frame.copy()
    table = table_of(frame, text=["id"])
    assert_same(table, TABLE)
    table.iloc[0, 1] = 99
    assert_same(frame, before)


@given(
    st.lists(
        st.lists(st.floats(allow_infinity=False), min_size=3, max_size=3), min_size=1, max_size=6
    ),
    st.lists(st.text("abé ,;|\"'#", max_size=5).map(lambda s: f"x{s}y"), min_size=6, max_size=6),
    st.sampled_from(sorted(set(TEXT_WAYS) - {"tabs and decimal commas", "separator hint"})),
)
def test_any_numbers_and_words_come_back_exactly(tmp_path_factory, rows, words, way):
    table = pd.DataFrame(rows, columns=["a", "b", "c"])
    table.insert(0, "id", pd.Series(words[: len(rows)], dtype=object))
    assert_same(table_of(save(table, tmp_path_factory.mktemp("table"), way)), table)


@pytest.mark.parametrize("cell", ["", " ", "NA", "NaN", "n/a", ".", "#N/A", "null", " NA "])
def test_missing_is_never_zero(write, cell):
    column = table_of(write(f"id,a,b\nS1,{cell},1\nS2,2.5,2\n"))["a"]
    np.testing.assert_array_equal(column, [np.nan, 2.5])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id;a;b\nS1;1.234,5;1.234\nS2;7,25;987\n", [[1234.5, 1234], [7.25, 987]]),
        ('id,a,b\nS1,"1,234.5","1,234"\nS2,7.25,987\n', [[1234.5, 1234], [7.25, 987]]),
        ("id;a;b\nS1;1 234,5;1,234\nS2;\u22127;2\n", [[1234.5, 1.234], [-7, 2]]),
        ("id;a;b\nS1;1,250;1\nS2;2,500;2\n", [[1.25, 1], [2.5, 2]]),
        ("id, a, b\nS1, 1.5, 2\nS2, 3, +4\n", [[1.5, 2], [3, 4]]),
    ],
)
def test_thousands_and_decimal_marks(write, text, expected):
    np.testing.assert_array_equal(table_of(write(text))[["a", "b"]], expected)


def test_a_comma_that_could_be_either_is_refused(write):
    with pytest.raises(InputError, match=r"column 'a' holds '1,234'.*decimals or thousands"):
        table_of(write("id\ta\nS1\t1,234\nS2\t5,678\n"))


def test_what_the_first_rows_do_not_show_still_counts(write):
    rows = "".join(f"S{n};{n};{n}\n" for n in range(300))
    table = table_of(write(f"id;a;b\n{rows}last;0,5;>1700,5\n"))
    assert list(table.iloc[-1]) == ["last", 0.5, ">1700.5"]


@pytest.mark.parametrize(
    ("text", "header", "columns", "rows"),
    [
        ("1.5 2\n3   4\n", None, ["0", "1"], 2),
        ("1,5;2,5\n3,5;4\n", None, ["0", "1"], 2),
        ("# a remark\nmz int\n1.5 2\n", None, ["mz", "int"], 1),
        ("# mz int\n1.5 2\n3 4\n", None, ["mz", "int"], 2),
        ("#node1\tnode2\nAPP\tAPOE\n", True, ["node1", "node2"], 1),
        ("APP\tAPOE\nMAPT\tAPP\n", False, ["0", "1"], 2),
        ("name\nLeft Hippocampus\nPons\nCSF\n", True, ["name"], 3),
        ('id,note\nS1,"two\nlines"\nS2,one\n', True, ["id", "note"], 2),
        ("id,a\n#12,1\n# a remark\n#13,2\n", True, ["id", "a"], 2),
    ],
)
def test_headers_and_comments(write, text, header, columns, rows):
    table = table_of(write(text), header=header)
    assert (list(table.columns), len(table)) == (columns, rows)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("gene,S1,S1\nA,1,2\n", "holds 'S1' more than once"),
        ("id,a,b\nS1,1,2\nS2,1,2\nS3,1\n", "Line 4 .* has 2 cells, but the table has 3 columns"),
        ("id,a,b\nS1,1,2\nS2,1,2,3\nS3,1,2\n", "Line 3 .* has 4 cells.*quotes"),
        ("id,a,b,c,d\nS1,1,2\nS2,1,2\n", "header .* has 5 cells, but its rows have 3"),
        ('id,a,b\nS1,1,ok\nS2,1,"oops\nS3,1,ok\nS4,1,ok\n', "quotation mark"),
        ("", "it is empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a text file"),
        ("<!DOCTYPE html>\n<html>Sign in</html>", "a web page"),
        (gzip.compress(b"id,a\nS1,1\n" * 50, mtime=0)[:-9], "cut off or damaged"),
    ],
)
def test_a_faulty_file_is_refused_by_name_with_its_cause(write, content, message):
    path = write(content)
    with pytest.raises(InputError, match=message) as refusal:
        table_of(path)
    assert path.name in str(refusal.value)


def test_paths_that_are_no_file(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        table_of(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="is a folder"):
        table_of(tmp_path)


def test_a_word_among_numbers_is_named_with_its_row_and_column(write):
    table = table_of(write("id,age\nS1,81\nS2,90-94\n"))
    with pytest.raises(InputError, match=r"row 2 \('S2'\), column 'age' holds '90-94'"):
        numbers(table, "age", "the table")
    with pytest.raises(InputError, match=r"no column 'Age'.*Did you mean 'age'.*'id', 'age'"):
        require_columns(table, ["Age"], "the table")


def test_sheets_dates_and_whole_numbers_of_a_workbook(tmp_path):
    path = tmp_path / "book.xlsx"
    visits = pd.DataFrame({"RID": [729], "date": [pd.Timestamp("2011-03-24")]})
    with pd.ExcelWriter(path, engine="xlsxwriter") as writer:
        TABLE.to_excel(writer, sheet_name="one", index=False)
        visits.to_excel(writer, sheet_name="two", index=False)
    assert sheet_names(path) == ["one", "two"]
    assert list(table_of(path, sheet="two", text=["RID"]).iloc[0]) == ["729", "2011-03-24"]
    with pytest.raises(InputError, match=r"no sheet 'three'.*'one', 'two'"):
        table_of(path, sheet="three")


def test_a_stray_cell_in_a_sheets_far_corner_is_refused(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx", engine="xlsxwriter") as writer:
        TABLE.to_excel(writer, sheet_name="one", index=False)
        writer.sheets["one"].write("XFD1048576", 1)
    with pytest.raises(InputError, match="stray cell at XFD1048576"):
        table_of(tmp_path / "book.xlsx")


def test_a_file_that_expands_without_end_is_refused(write):
    endless = write(gzip.compress(b"0," * 5_000_000) * 2000, "table.csv.gz")  # 20 GB
    with pytest.raises(InputError, match=r"expands to more than 300 times"):
        read_bytes(endless)


def test_a_workbook_that_expands_without_end_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", 10**6)
    with zipfile.ZipFile(tmp_path / "book.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", b" " * 10**7)
    with pytest.raises(InputError, match="expands to more than"):
        table_of(tmp_path / "book.xlsx")


def test_sizes_past_the_limits_are_refused_unread(write):
    with (huge := write("id,a\n")).open("ab") as file:
        file.truncate(limits.MAX_TABLE_BYTES + 1)  # sparse: it takes no room
    with pytest.raises(InputError, match=r"more than 8\.0 GB"):
        table_of(huge)
    with pytest.raises(InputError, match="more than 2,000,000 columns"):
        table_of(write("a," * 2_000_001))
