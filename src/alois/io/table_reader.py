"""A user's tables as the options choose them: sheets, rows, and what their formats mean."""

from collections.abc import Collection, Container, Iterable, Mapping
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple, Self, cast

import numpy as np
import pandas as pd

from alois.core import parsers
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.core.options import ApplyOptions, Source
from alois.io.adni import visit_codes
from alois.io.missing_codes import Codes
from alois.io.options import EVERY_VIEW, TableOptions
from alois.io.profiles import profiles_of
from alois.io.tables.id_columns import open_keyed
from alois.io.tables.profiled import apply_profile
from alois.io.tables.reading import (
    Table,
    coerce,
    label_of,
    open_table,
    refuse_repeats,
    require_columns,
    typed,
)
from alois.io.tables.workbooks import sheet_names
from alois.io.visits.cells import with_ids_filled


class Part(NamedTuple):
    """One file, or one sheet of it. Options name it by its role or by its file's name."""

    source: Source
    role: str
    sheet: str | None = None

    @property
    def names(self) -> list[str]:
        """The names by which an option may refer to this table."""
        if not isinstance(path := self.source, Path):
            return [self.role]
        return [path.name, path.stem, path.name.split(".")[0], self.role]

    @property
    def label(self) -> str:
        """The file and sheet, for error messages. It must not reach the page."""
        return label_of(self.source) + (f", sheet '{self.sheet}'" if self.sheet else "")


class TableReader:
    """Opens tables as the options ask. As a context, it adds a workbook's sheets to errors."""

    def __init__(self, options: TableOptions | None, ledger: Ledger) -> None:
        self.options, self.ledger = options or TableOptions(), ledger
        self.codes: Codes = dict(self.options.missing_codes)  # type: ignore[arg-type]
        self.types: Mapping[str, str] = dict(self.options.column_type)  # type: ignore[arg-type]
        self._sheets: Mapping[str, str] = dict(self.options.sheet)  # type: ignore[arg-type]
        self._picks: Mapping[str, str] = dict(self.options.pick)  # type: ignore[arg-type]
        self.categories: set[str] = set()  # columns whose numbers a profile knows to name groups
        # The columns of people and of times, where the rows are visits.
        self.clock = [getattr(options, name, None) or "" for name in ("subject", "time")]
        self._parts: list[Part] = []
        self._columns: dict[str, None] = {}
        self._picked: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if not isinstance(error, InputError):
            return
        for part in self._parts:
            if part.sheet is None and isinstance(part.source, Path) and part.label in str(error):
                try:
                    sheets = sheet_names(part.source)
                except InputError:  # which is the refusal already
                    return
                if len(sheets) > 1:
                    raise InputError(
                        f"{error} Only the first sheet in use of {part.label} was read. Its sheets "
                        f"are {a_few(sheets)}: choose with --sheet {part.role}=SHEET."
                    ) from error

    def parts(self, sources: Source, role: str, *, main: bool = False) -> list[Part]:
        """Each file and sheet of an input. A `--sheet` without a name is for the `main` ones."""
        parts = []
        sources = parsers.files(sources)
        for source in sources if isinstance(sources, tuple) else [sources]:
            part = Part(source, role)
            keys = [name for name in (*part.names, *[EVERY_VIEW] * main) if name in self._sheets]
            held = sheet_names(source) if keys and isinstance(source, Path) else []
            sheets = _one_or_several(self._sheets[keys[0]], held) if held else [None]
            parts += [part._replace(sheet=sheet) for sheet in sheets]
        self._parts += parts
        return parts

    def open(self, part: Part, text: Container[str] = (), *, by_visit: bool = False) -> Table:
        """Open a table with a row for each person or feature, or else `by_visit`."""
        if by_visit:
            return self.prepared(part, open_table(part.source, self.ledger, text, sheet=part.sheet))
        table = self.open_keyed(part, cast(Collection[str], text))
        refuse_repeats(table.repeats, part.label)
        return self.by_person(part, table)

    def open_keyed(self, part: Part, text: Iterable[str]) -> Table:
        """Open a table with these columns, and that of `--subject`, as text."""
        subject = getattr(self.options, "subject", None)
        return open_keyed(part.source, self.ledger, {*text, *filter(None, [subject])}, part.sheet)

    def by_person(self, part: Part, table: Table) -> Table:
        """Prepare a table and, where ADNI's visits were picked, keep one row for each person."""
        table, picks = self.prepared(part, table), self._picks_of(part, table.frame)
        for name, wanted in picks.items():
            if visit_codes.is_column(name, table.frame):
                frame = visit_codes.one_row_each(table.frame, parsers.names(wanted), self.ledger)
                return table._replace(frame=frame)
        return table

    def prepared(self, part: Part, table: Table) -> Table:
        """Apply `--pick`, and the profiles that the columns show."""
        subject, time = self.clock
        filled = with_ids_filled(table.frame, subject, time, part.label, self.ledger)
        table = table._replace(frame=filled)
        labels = [*table.frame.columns, *(() if table.stack is None else table.stack.index)]
        known = profiles_of(labels, table.format) if table.described is None else []
        picks = self._picks_of(part, table.frame)
        for name in filter(None, (profile.before_picks for profile in known)):
            table = resolve_name(f"alois.io.{name}")(table, part.label, self.ledger)
        table = self._picked_rows(part, table, self._picks_of(part, table.frame))
        if known and not table.frame.empty:
            read = table.frame
            for profile in known:
                table = apply_profile(table, profile, self.ledger)
                if profile.tidy:
                    table = resolve_name(f"alois.io.{profile.tidy}")(table, part.label, self.ledger)
            self.categories |= set(table.hints.categories)
            self._refuse_doubtful_zeros(table, part.label)
            without_codes = (name for name, codes in self.codes.items() if not codes)
            real = [name for name in without_codes if name in read and name in table.frame]
            frame = table.frame.assign(**read.loc[table.frame.index, real]) if real else table.frame
            table = table._replace(frame=frame.set_axis(range(len(frame))))
            later = {n: v for n, v in self._picks_of(part, table.frame).items() if n not in picks}
            table = self._picked_rows(part, table, later)
        for kind, names, reason in table.hints.left_out:
            self.ledger.drop(kind, part.role, names, reason)
        self.saw(table.frame.columns)
        return table

    def picked_columns(self, part: Part, frame: pd.DataFrame) -> list[str]:
        """The columns of this table that `--pick` names."""
        return [name for name in self._picks_of(part, frame) if name in frame]

    def saw(self, columns: Collection[str]) -> None:
        """Record names of columns that an option may refer to."""
        self._columns |= dict.fromkeys(columns)

    def require_all_used(self) -> None:
        """Refuse a `--sheet`, `--pick` or `--missing-codes` that named nothing in the inputs."""
        names = {name for part in self._parts for name in part.names}
        if unknown := sorted(set(self._sheets) - names - {EVERY_VIEW}):
            roles = dict.fromkeys(part.role for part in self._parts)
            raise InputError(f"--sheet names {a_few(unknown)}, but the tables are {a_few(roles)}.")
        wanted = {"--pick": sorted(self._picks.keys() - self._picked)}
        if not isinstance(self.options, ApplyOptions):  # which has the fit's codes too
            wanted["--missing-codes"] = sorted(self.codes.keys() - {EVERY_VIEW})
        for flag, columns in wanted.items():
            if columns:
                seen = pd.DataFrame(columns=pd.Index(list(self._columns), object))
                require_columns(seen, columns, f"the input ({flag})")

    def _refuse_doubtful_zeros(self, table: Table, label: str) -> None:
        options = self.options
        outcomes = [getattr(options, "label", None), *(getattr(options, "outcome", None) or ())]
        for name in set(table.hints.doubtful_zeros) & {*outcomes} - self.types.keys():
            if 0 not in (self.codes.get(name, self.codes.get(EVERY_VIEW, [-9])) or [0]):
                raise InputError(
                    f"In {label}, '{name}' holds 0, 1 and 2. PLINK takes 0 for missing, 1 for a "
                    f"control and 2 for a case: for that, add --missing-codes {name}=0,-9. For "
                    f"three groups, add --column-type {name}=category."
                )

    def _picks_of(self, part: Part, frame: pd.DataFrame) -> dict[str, str]:
        """By column. One that names this table overrules one for all tables."""
        picks = {}
        for key in sorted(self._picks, key=lambda key: ":" in key):
            table, _, column = key.partition(":")
            column = column if table in part.names and key not in frame else key
            if column in frame or visit_codes.is_column(column, frame):
                picks[column] = self._picks[key]
                self._picked.add(key)
        return picks

    def _picked_rows(self, part: Part, table: Table, picks: Mapping[str, str]) -> Table:
        for column, listed in sorted(picks.items()):
            frame = table.frame
            coded = visit_codes.is_column(column, frame)
            cells = typed(frame[column], as_text=True) if column in frame else visit_codes.of(frame)
            match = partial(visit_codes.rows_of, frame) if coded else partial(_rows_of, cells)
            rows = {wanted: match(wanted) for wanted in _one_or_several(listed, set(cells))}
            absent = [wanted for wanted, mask in rows.items() if not mask.any()]
            # Several visit codes are alternatives, and a table need not have them all.
            if len(absent) >= (len(rows) if coded else 1):
                raise InputError(
                    f"No row of {part.label} has {a_few(absent)} in column '{column}' (--pick). "
                    f"It holds {a_few(sorted(cells.dropna().unique()))}. To pick in one table "
                    f"only, write --pick NAME:{column}=VALUE."
                )
            kept = np.any(list(rows.values()), axis=0)
            self.ledger.note(
                f"Of the {len(frame):,} rows of '{part.role}', --pick {column} kept {kept.sum():,}."
            )
            table = table._replace(frame=frame[kept].reset_index(drop=True))
        return table


def _rows_of(cells: pd.Series, wanted: str) -> pd.Series:
    number = coerce(pd.Series([wanted], dtype=object))[0]
    return (cells == wanted) | (coerce(cells) == number)


def _one_or_several(listed: str, known: Container[str]) -> list[str]:
    """A single value may hold a comma."""
    return [listed] if listed in known else [value.strip() for value in listed.split(",")]
