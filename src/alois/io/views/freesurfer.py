"""FreeSurfer's statistics files, one set a person, gathered into a table."""

import re
from collections import defaultdict
from pathlib import Path

import pandas as pd

from alois.data.ledger import Ledger
from alois.errors import InputError
from alois.io.tables.reading import Table, numbers, read_table
from alois.io.tables.text import read_text

_FILES = ("aseg.stats", "lh.aparc.stats", "rh.aparc.stats")
_CORTICAL = {"ThickAvg": "thickness", "GrayVol": "volume", "SurfArea": "area"}


def gather_stats(path: Path, ledger: Ledger) -> Table:
    """One file, or a folder of people. Features are named as by `aparcstats2table`."""
    patterns = [f"{folder}{name}" for folder in ("", "*/", "*/stats/") for name in _FILES]
    files = sorted(f for p in patterns for f in path.glob(p)) if path.is_dir() else [path]
    if not files:
        raise InputError(
            f"'{path}' is a folder without FreeSurfer's {', '.join(_FILES)}. Give a file."
        )
    people: dict[str, dict[str, float]] = defaultdict(dict)
    for file in files:
        header = dict(re.findall(r"(?m)^# (subjectname|hemi) +(\S+)", read_text(file)))
        # A person's folder is often renamed after the run, and is then the better name.
        folder = file.parent.parent if file.parent.name == "stats" else file.parent
        in_folder = path.is_dir() and folder not in (path, path.parent)
        person = folder.name if in_folder else header.get("subjectname", file.stem)
        people[person] |= _measures(file, header.get("hemi", file.name[:2]), ledger)
    frame = pd.DataFrame.from_dict(people, orient="index").rename_axis("subject")
    return Table(read_table(frame, ledger, first_is_text=True), "FreeSurfer statistics")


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
