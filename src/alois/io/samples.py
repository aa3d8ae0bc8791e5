"""Sample tables: one row a sample, indexed by its id."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from alois.data.ledger import Ledger
from alois.data.levels import fold_levels
from alois.errors import InputError, a_few
from alois.io.ids import Roster, refuse_duplicates
from alois.io.tables.dialects import CLS_START, Described
from alois.io.tables.id_columns import id_columns, open_keyed, text_columns
from alois.io.tables.long_tables import remedy_for_repeats
from alois.io.tables.reading import is_unnamed, label_of, typed
from alois.io.tables.text import read_start, read_text
from alois.io.tables.workbooks import is_workbook
from alois.io.views import annotated
from alois.options.base import Source

CLS = "CLS"


class SampleTable(NamedTuple):
    """A sample table whose column of ids is still to be chosen."""

    frame: pd.DataFrame
    label: str
    format: str
    candidates: list[str]  # none for a CLS file, whose labels go by position


def read_samples(
    source: Source,
    ledger: Ledger,
    *,
    ids: Iterable[str] | None = None,
    text: Collection[str] = (),
) -> pd.DataFrame:
    """Read a table with one row a sample, indexed by the column that best matches `ids`.

    A CLS file has no ids: its labels are given to `ids` in their order.
    """
    return index_samples(open_samples(source, ledger, text), ids, ledger, text)


def open_samples(
    source: Source,
    ledger: Ledger,
    text: Collection[str] = (),
    chosen: Sequence[str] = (),
    sheet: str | None = None,
) -> SampleTable:
    label = label_of(source)
    if annotated.is_annotated(source):
        return of_described(annotated.read_obs(source), label, "obs", text, chosen)
    if isinstance(source, str | os.PathLike) and _is_cls(Path(source)):
        return SampleTable(_read_cls(Path(source), label), label, CLS, [])
    table = open_keyed(source, ledger, {*text, *chosen}, sheet)
    if table.described is not None:
        if not table.described:
            raise InputError(f"{label} ({table.format}) does not describe its samples.")
        return of_described(table.described, label, table.format, text, chosen)
    if table.frame.empty:
        raise InputError(f"{label} has a header but no rows.")
    candidates = id_columns(table.frame, chosen) or [table.frame.columns[0]]
    return SampleTable(table.frame, label, table.format, candidates)


def of_described(
    described: Described | pd.DataFrame,
    label: str,
    format: str,
    text: Collection[str] = (),
    chosen: Sequence[str] = (),
) -> SampleTable:
    """The sample table that a data file carries within it."""
    frame = pd.DataFrame(described)
    name = next(name for name in ("sample", "sample id", "_sample") if name not in frame.columns)
    frame = open_keyed(frame.rename_axis(name), Ledger(), {*text, *chosen}, None).frame
    return SampleTable(frame, label, format, id_columns(frame, chosen))


def index_samples(
    table: SampleTable, ids: Iterable[str] | None, ledger: Ledger, text: Collection[str] = ()
) -> pd.DataFrame:
    frame = table.frame
    if not table.candidates:
        return _by_position(table, list(ids) if ids is not None else [], ledger)
    column = table.candidates[0]
    if ids is not None:
        wanted = Roster(ids)
        column = max(
            table.candidates,
            key=lambda name: (wanted.shared(Roster(frame[name].dropna())), frame[name].is_unique),
        )
    if column != table.candidates[0]:
        ledger.note(f"The ids of a sample table were found in its column '{column}'.")
    if nameless := int(frame[column].isna().sum()):
        ledger.note(f"Rows of a sample table that have no id were left out: {nameless:,}.")
        frame = frame[frame[column].notna()].reset_index(drop=True)
    if not frame[column].is_unique:
        refuse_duplicates(frame[column], table.label, remedy_for_repeats(frame, column, False))
    index = pd.Index(frame[column], object, name="sample" if is_unnamed(column) else column)
    # Columns that were held as text in case they were the ids get their own type back.
    retyped = {n: typed(frame[n], False) for n in text_columns(frame) if n not in {*text, column}}
    worded = {n: cells for n, cells in retyped.items() if cells.dtype == object}
    retyped |= {name: one_spelling(cells.rename(name), ledger) for name, cells in worded.items()}
    return frame.drop(columns=column).assign(**retyped).set_axis(index)


def one_spelling(cells: pd.Series, ledger: Ledger) -> pd.Series:
    """`AD` and `ad` are one value, which takes its commonest spelling. `AA` and `Aa` are not."""
    counts = Counter(cells.dropna())
    rising = sorted(counts, key=lambda word: (counts[word], word.swapcase()))
    level = fold_levels(pd.Series(rising, rising, dtype=object)).to_dict()
    usual = {level[word]: word for word in rising}
    if len(usual) == len(counts):
        return cells
    ledger.note(f"Values of '{cells.name}' that differ only in case or spaces were taken as one.")
    return cells.map({word: usual[level[word]] for word in counts}).astype(object)


def _is_cls(path: Path) -> bool:
    if path.suffix.lower() == ".cls" or path.name.lower().endswith(".cls.gz"):
        return True
    return not is_workbook(path) and re.match(CLS_START, read_start(path)) is not None


def _read_cls(path: Path, label: str) -> pd.DataFrame:
    lines = [line.strip() for line in read_text(path).splitlines() if line.strip()]
    if len(lines) < 3 or not lines[1].startswith("#"):
        raise InputError(f"{label} is not a whole CLS file, which has three lines.")
    if lines[0] == "#numeric":
        profiles = {
            n[1:].strip(): v.split() for n, v in zip(lines[1::2], lines[2::2], strict=False)
        }
        if len(lines) % 2 == 0 or len(set(map(len, profiles.values()))) > 1:
            raise InputError(f"The profiles in {label} differ in length. It may be cut off.")
        return pd.DataFrame({name: typed(pd.Series(v), False) for name, v in profiles.items()})
    classes, labels = lines[1][1:].split(), " ".join(lines[2:]).split()
    kinds = len(set(labels))
    if lines[0].split()[:2] != [str(len(labels)), str(kinds)] or len(classes) != kinds:
        raise InputError(
            f"{label} declares '{lines[0][:20]}' (samples, classes) and names {a_few(classes)}, "
            f"but holds {len(labels)} labels of {kinds} kinds. It is cut off or mistyped."
        )
    names = _class_names(labels, classes, label)
    return pd.DataFrame({"class": pd.Series([names[item] for item in labels], dtype=object)})


def _class_names(labels: list[str], classes: list[str], label: str) -> Mapping[str, str]:
    seen = list(dict.fromkeys(labels))
    if set(seen) == set(classes):
        return {name: name for name in classes}
    # GSEA names the classes in the order in which they first appear; GenePattern, by number.
    numbers = [str(n) for n in range(len(classes))]
    if set(seen) & set(classes) or (set(seen) == set(numbers) and seen != numbers):
        raise InputError(
            f"In {label} it is unclear which of the labels {a_few(seen)} stands for which of "
            f"{a_few(classes)}. Write the class names themselves on the third line."
        )
    return dict(zip(seen, classes, strict=True))


def _by_position(table: SampleTable, ids: list[str], ledger: Ledger) -> pd.DataFrame:
    if len(ids) != len(table.frame):
        raise InputError(
            f"{table.label} labels {len(table.frame):,} samples by position, but the data has "
            f"{len(ids):,}. Give the CLS file that belongs to it, or a table with ids."
        )
    ledger.note("A CLS file has no ids, so its labels follow the order of the samples in the data.")
    return table.frame.set_axis(pd.Index(ids, object, name="sample"))
