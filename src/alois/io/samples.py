"""Sample tables: one row a sample, indexed by its id."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from alois.core.data.headings import names_ids
from alois.core.data.levels import fold_levels
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.core.options import Source
from alois.io.adni import visit_codes
from alois.io.adni.tables import DATES
from alois.io.formats import Holds, holds
from alois.io.ids import Roster, refuse_duplicates, unify_ids
from alois.io.missing_codes import without_codes
from alois.io.table_reader import Part, TableReader
from alois.io.tables.dialects import Described
from alois.io.tables.id_columns import (
    id_columns,
    open_keyed,
    remedy_for_repeats,
    text_columns,
    with_ids,
)
from alois.io.tables.reading import is_unnamed, typed
from alois.io.tables.stacks import described_by
from alois.io.tables.text import read_text
from alois.io.views import annotated

CLS = "CLS"
SAMPLES = "the sample table"


class SampleTable(NamedTuple):
    """A sample table whose column of ids is still to be chosen."""

    frame: pd.DataFrame
    label: str
    format: str
    candidates: list[str]  # none for a CLS file, whose labels go by position


def read_samples(
    source: Source, reader: TableReader, *, ids: Iterable[str] | None = None, role: str = "samples"
) -> pd.DataFrame:
    """Read tables with one row a sample, indexed by the column that best matches `ids`.

    A CLS file has no ids: its labels are given to `ids` in their order.
    """
    ledger, ids = reader.ledger, None if ids is None else list(ids)
    tables = [index_samples(one, ids, ledger) for one in open_samples(source, reader, role=role)]
    named = dict(zip(roles_of(len(tables)), tables, strict=True))
    spelling = unify_ids({name: table.index for name, table in named.items()}, SAMPLES, ledger)
    respelled = {name: table.rename(index=spelling[name]) for name, table in named.items()}
    return merge_samples(respelled).rename_axis(tables[0].index.name)


def open_samples(
    source: Source, reader: TableReader, *, chosen: Sequence[str] = (), role: str = "samples"
) -> list[SampleTable]:
    """Open each file or sheet of a sample table. `chosen` names columns of ids."""
    parts = reader.parts(source, role)
    return [_open(part, reader, chosen, part is parts[0]) for part in parts]


def roles_of(count: int) -> list[str]:
    """Names for this many sample tables, in notes."""
    return [SAMPLES, *(f"sample table {n}" for n in range(2, count + 1))][:count]


def merge_samples(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Join tables by id. Columns of one name are merged, or renamed if they disagree."""
    if len(tables) < 2:
        return next(iter(tables.values()), pd.DataFrame())
    people = pd.Index([person for table in tables.values() for person in table.index]).unique()
    columns: dict[str, pd.Series] = {}
    for role, table in tables.items():
        for name, cells in table.reindex(people).astype(object).items():
            held = columns.get(name, cells)
            both = held.notna() & cells.notna()
            if fold_levels(held[both]).equals(fold_levels(cells[both])):
                columns[name] = held.where(held.notna(), cells)
            else:
                columns[f"{name} ({role})"] = cells
    return pd.DataFrame({n: typed(cells, False) for n, cells in columns.items()}).set_axis(people)


def _open(part: Part, reader: TableReader, chosen: Sequence[str], first: bool) -> SampleTable:
    label, content = part.label, holds(part.source)
    if content == Holds.ANNOTATED:
        return of_described(annotated.read_obs(part.source), label, "obs", reader, chosen)
    if content == Holds.LABELS:
        return SampleTable(_read_cls(Path(part.source), label), label, CLS, [])
    table = reader.open(part, set(chosen))
    if table.stack is not None and table.hints.people == "columns":
        table = table._replace(described=described_by(table.stack))
    if table.described is not None:
        if not table.described:
            raise InputError(f"{label} ({table.format}) does not describe its samples.")
        return of_described(table.described, label, table.format, reader, chosen)
    if table.frame.empty:
        raise InputError(f"{label} has a header but no rows.")
    frame, named = table.frame, {*chosen, *reader.options.named_columns()}
    picked = reader.picked_columns(part, frame)
    uninformative = [name for name in picked if frame[name].nunique() < 2]
    uninformative += [] if first else table.hints.bookkeeping
    named |= {*visit_codes.COLUMNS, *DATES} if getattr(reader.options, "time", None) else set()
    frame = frame.drop(columns=[name for name in uninformative if name not in named])
    candidates = id_columns(frame, chosen, table.hints.ids) or [frame.columns[0]]
    frame = without_codes(frame, reader.codes, reader.ledger, spared=candidates)
    return SampleTable(frame, label, table.format, candidates)


def of_described(
    described: Described | pd.DataFrame,
    label: str,
    format: str,
    reader: TableReader,
    chosen: Sequence[str] = (),
) -> SampleTable:
    """The sample table that a data file carries within it."""
    frame = pd.DataFrame(described)
    name = next(name for name in ("sample", "sample id", "_sample") if name not in frame.columns)
    frame = open_keyed(frame.rename_axis(name), Ledger(), set(chosen), None).frame
    reader.saw(frame.columns)
    frame = without_codes(frame, reader.codes, reader.ledger, spared=[name, *chosen])
    return SampleTable(frame, label, format, id_columns(frame, chosen))


def index_samples(table: SampleTable, ids: Iterable[str] | None, ledger: Ledger) -> pd.DataFrame:
    """Index a sample table by the candidate column that best matches `ids`."""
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
        # In a table that lacks a header, the heading is the first person's id.
        public = None if names_ids(column) else "The ids of a sample table were found by matching."
        ledger.note(f"The ids of a sample table were found in its column '{column}'.", public)
    if nameless := int(frame[column].isna().sum()):
        ledger.note(f"Rows of a sample table that have no id were left out: {nameless:,}.")
        frame = with_ids(frame, column, table.label, "samples", ledger).reset_index(drop=True)
    if not frame[column].is_unique:
        refuse_duplicates(frame[column], table.label, remedy_for_repeats(frame, column, False))
    index = pd.Index(frame[column], object, name="sample" if is_unnamed(column) else column)
    # Columns that were held as text in case they were the ids get their own type back.
    retyped = {n: typed(frame[n], False) for n in text_columns(frame) if n != column}
    for name, cells in retyped.items():
        if cells.dtype.kind == "O":
            retyped[name] = one_spelling(cells.rename(name), ledger)
    return frame.drop(columns=column).assign(**retyped).set_axis(index)


def one_spelling(cells: pd.Series, ledger: Ledger) -> pd.Series:
    """Give `AD` and `ad` their commonest spelling. The genotypes `AA` and `Aa` stay apart."""
    counts = Counter(cells.dropna())
    by_frequency = sorted(counts, key=lambda word: (counts[word], word.swapcase()))
    level = fold_levels(pd.Series(by_frequency, by_frequency, dtype=object)).to_dict()
    commonest = {level[word]: word for word in by_frequency}
    if len(commonest) == len(counts):
        return cells
    ledger.note(f"Values of '{cells.name}' that differ only in case or spaces were taken as one.")
    return cells.map({word: commonest[level[word]] for word in counts}).astype(object)


def _read_cls(path: Path, label: str) -> pd.DataFrame:
    lines = [line.strip() for line in read_text(path).splitlines() if line.strip()]
    if len(lines) < 3 or not lines[1].startswith("#"):
        raise InputError(f"{label} is not a whole CLS file, which has three lines.")
    if lines[0] == "#numeric":
        pairs = zip(lines[1::2], lines[2::2], strict=False)
        profiles = {name[1:].strip(): values.split() for name, values in pairs}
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
