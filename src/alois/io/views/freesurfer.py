"""FreeSurfer's statistics files, and the tables that its scripts make of them."""

import re
from collections import defaultdict
from pathlib import Path

import pandas as pd

from alois.core.data import headings
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.io.profiles import profiles
from alois.io.tables.dialects import Unwrapped, with_tabs
from alois.io.tables.layout import find_layout
from alois.io.tables.reading import Table, numbers, read_table, typed
from alois.io.tables.text import read_text

ONE_PERSON = "FreeSurfer statistics of one person"
# The same structures, before and after a change of version.
RENAMED = {f"{side}-Thalamus-Proper": f"{side}-Thalamus" for side in ("Left", "Right")} | {
    f"{side}CorticalWhiteMatterVol": f"{side}CerebralWhiteMatterVol" for side in ("", "lh", "rh")
}
_CORTICAL = {"ThickAvg": "thickness", "GrayVol": "volume", "SurfArea": "area"}
_MEASURE = re.compile(r"(?m)^# Measure [^,]*, *([^,]+),.*, *([-+.\deE]+),[^,]*$")


def unwrap(data: bytes, label: str) -> Unwrapped:
    """Find the table in one person's statistics file."""
    before, _, table = data.partition(b"# ColHeaders ")
    table = with_tabs(table)
    declared = re.search(rb"# NRows (\d+)", before)
    layout = find_layout(table, label, delimiter="\t")
    if "StructName" not in layout.names:
        raise InputError(f"{label} has no column 'StructName'. It has {a_few(layout.names)}.")
    return Unwrapped(ONE_PERSON, table, layout, rows=int(declared[1]) if declared else None)


def tidy(table: Table, label: str, ledger: Ledger) -> Table:
    """Keep only the last of each scan's three longitudinal runs: `SCAN.long.TEMPLATE`."""
    frame, hints = table.frame, table.hints
    runs = typed(frame.iloc[:, 0], as_text=True).fillna("").astype(object)
    scan, template = (runs.str.extract(r"(.+)\.long\.(.+)")[n] for n in (0, 1))
    if scan.isna().all():
        return table
    earlier = runs.isin([*scan, *template])
    reason = "a template, or the first run of a scan that has a longitudinal one"
    scan, template = scan.where(scan.notna(), runs), template.where(template.notna(), runs)
    visit = [s.removeprefix(t).strip("_-. ") or None for s, t in zip(scan, template, strict=True)]
    ids = pd.DataFrame({"subject": template, "scan_id": scan, "timepoint": visit}, dtype=object)
    frame = pd.concat([ids, frame.iloc[:, 1:]], axis=1)[~earlier]
    left_out = (("row", list(runs[earlier]), reason),)
    return table._replace(frame=frame, hints=hints._replace(people="rows", left_out=left_out))  # type: ignore[arg-type]


def gather_stats(path: Path, ledger: Ledger) -> Table:
    """Read one file, or a folder of people. Features are named as by `aparcstats2table`."""
    files = _files_in(path, ledger) if path.is_dir() else [path]
    people: dict[str, dict[str, float]] = defaultdict(dict)
    for file in files:
        text = read_text(file).replace("\r", "")
        header = dict(re.findall(r"(?m)^# (subjectname|hemi) +(\S+)", text))
        # A person's folder is often renamed after the run, and is then the better name.
        folder = file.parent.parent if file.parent.name == "stats" else file.parent
        in_folder = path.is_dir() and folder not in (path, path.parent)
        person = folder.name if in_folder else header.get("subjectname", file.stem)
        if not (in_folder and person.startswith("fsaverage")):
            sizes = {n: float(v) for n, v in _MEASURE.findall(text) if headings.names_head_size(n)}
            people[person] |= _measures(file, header.get("hemi", file.name[:2]), ledger) | sizes
    frame = pd.DataFrame.from_dict(people, orient="index").rename_axis("Measure:all")
    return Table(read_table(frame, ledger, first_is_text=True), "FreeSurfer statistics")


def _files_in(path: Path, ledger: Ledger) -> list[Path]:
    """Of each sort of file, the version that is listed first. Atlases must not be mixed."""
    held = sorted(f for folder in ("", "*/", "*/stats/") for f in path.glob(f"{folder}*.stats"))
    names, sorts = {file.name for file in held}, profiles()["FreeSurfer table"].files
    chosen = {next((name for name in sort if name in names), "") for sort in sorts}
    if not (files := [file for file in held if file.name in chosen]):
        expected = ", ".join(sort[0] for sort in sorts)
        raise InputError(f"'{path}' is a folder without FreeSurfer's {expected}. Give a file.")
    cortical = {file.parent for file in held if re.match(r"[lr]h\.aparc", file.name)}
    if unread := cortical - {file.parent for file in files if "aparc" in file.name}:
        raise InputError(
            f"The cortical statistics in '{min(unread)}' are not of the atlas of "
            f"{a_few(sorted(chosen - {''}))}. Give one atlas at a time, as a table of "
            "aparcstats2table."
        )
    if others := sorted(names - chosen):
        ledger.note(
            f"Of a folder's statistics files, {len(others)} sorts were not read: {a_few(others)}.",
            public=f"Of a folder's statistics files, {len(others)} sorts were not read.",
        )
    return files


def _measures(file: Path, side: str, ledger: Ledger) -> dict[str, float]:
    table, label = read_table(file, ledger, text=["StructName"]), f"'{file}'"
    if "StructName" not in table.columns:
        raise InputError(f"{label} is not a whole FreeSurfer statistics file. It may be cut off.")
    if "Volume_mm3" in table.columns:
        return dict(zip(table["StructName"], numbers(table, "Volume_mm3", label), strict=True))
    return {
        f"{side}_{region}_{measure}": value
        for column, measure in _CORTICAL.items()
        for region, value in zip(table["StructName"], numbers(table, column, label), strict=True)
    }
