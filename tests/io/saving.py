"""The ordinary ways in which one table gets saved."""

import bz2
import gzip
import zipfile

import pandas as pd


def _text(table, encoding="utf-8", before="", edit=lambda text: text, **keywords):
    return (before + edit(table.to_csv(**{"index": False, **keywords}))).encode(encoding)


def _each_line(change):
    return lambda text: "".join(change(line) for line in text.splitlines())


def _commas(table):
    return "," * (table.shape[1] - 1)


def _as_r_writes(table, separator):
    def cell(value):
        return "NA" if pd.isna(value) else f'"{value}"' if isinstance(value, str) else str(value)

    rows = [table.columns[1:], *table.astype(object).to_numpy()]
    return "".join(separator.join(map(cell, row)) + "\n" for row in rows).encode()


TEXT_WAYS = {
    "clean": _text,
    "tabs": lambda t: _text(t, sep="\t"),
    "decimal commas": lambda t: _text(t, sep=";", decimal=","),
    "tabs and decimal commas": lambda t: _text(t, sep="\t", decimal=","),
    "bom": lambda t: _text(t, "utf-8-sig"),
    "utf-16": lambda t: _text(t, "utf-16", sep="\t", lineterminator="\r\n"),
    "windows-1252": lambda t: _text(t, "cp1252"),
    "crlf": lambda t: _text(t, lineterminator="\r\n"),
    "cr": lambda t: _text(t, lineterminator="\r"),
    "gzip": lambda t: gzip.compress(_text(t), mtime=0),
    "bzip2": lambda t: bz2.compress(_text(t)),
    "quoted": lambda t: _text(t, quoting=1),
    "title": lambda t: _text(t, before="Table 1: the cohort, as exported\n\n"),
    "padded title": lambda t: _text(t, before=f"Table 1{_commas(t)}\n{_commas(t)}\n"),
    "comments": lambda t: _text(t, before="# exported today\n# by a script\n"),
    "separator hint": lambda t: _text(t, before="sep=;\n", sep=";"),
    "empty rows": lambda t: _text(t, edit=_each_line(lambda line: f"{line}\n{_commas(t)}\n\n")),
    "trailing column": lambda t: _text(t, edit=_each_line(lambda line: f"{line},\n")),
    "leading column": lambda t: _text(t, edit=_each_line(lambda line: f",{line}\n")),
    "no last line ending": lambda t: _text(t, edit=str.rstrip),
    "NA": lambda t: _text(t, na_rep="NA"),
}
# These lose the first column's heading.
R_WAYS = {"R": lambda t: _as_r_writes(t, " "), "R with tabs": lambda t: _as_r_writes(t, "\t")}
WAYS = [*TEXT_WAYS, "xlsx", "xlsx with a title", "zip"]


def save(table, folder, way="clean", name="table"):
    """Write a frame, whose ids are in a column, and return the path."""
    if way.startswith("xlsx"):
        path = folder / f"{name}.xlsx"
        with pd.ExcelWriter(path, engine="xlsxwriter") as writer:
            table.to_excel(writer, sheet_name="Data", index=False, startrow=2 * (way != "xlsx"))
            if way != "xlsx":
                writer.sheets["Data"].write(0, 0, "Table 1")
    elif way == "zip":
        path = folder / f"{name}.zip"
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("table.csv", _text(table))
    else:
        path = folder / f"{name}.csv"
        path.write_bytes((TEXT_WAYS | R_WAYS)[way](table))
    return path
