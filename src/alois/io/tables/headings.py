"""Annotation tables, which come with any of several headings or with none."""

import re
from collections.abc import Collection, Iterable
from functools import partial

import pandas as pd

from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.core.options import Source
from alois.io.tables.numerals import is_number
from alois.io.tables.reading import label_of, read_table, typed


def read_annotation(
    source: Source, known: Collection[str], needs: str, width: int, *, first_is_text: bool = False
) -> pd.DataFrame:
    """Read a table whose first row is a header if it has a known heading or is above numbers."""
    # The remarks of the table reader are about data, and would be made twice.
    read = partial(read_table, source, Ledger(), first_is_text=first_is_text)
    try:
        table = read()
        above_numbers = [name for name in table if table[name].dtype.kind == "f" and len(table)]
        headed = find_column(table, known) or not all(map(is_number, above_numbers))
    except InputError:
        # A first row of data may repeat a value, which a header may not.
        table = read(header=False)
        if find_column(pd.DataFrame(columns=table.head(1).to_numpy().ravel()), known):
            raise
    else:
        table = table if headed else read(header=False)
    for _, row in table.head(3).iterrows():
        if len({plain_heading(cell) for cell in row} & set(known)) > 1:
            raise InputError(f"{label_of(source)} has lines above its header. Remove them.")
    if table.shape[1] < width or table.empty:
        size = f"{len(table):,} rows of {table.shape[1]} columns"
        raise InputError(f"{label_of(source)} has {size}. It needs {needs}.")
    return table


def find_column(table: pd.DataFrame, headings: Iterable[str]) -> str | None:
    """The column under the earliest of these headings, ignoring case and punctuation."""
    plain = {plain_heading(name): name for name in table.columns[::-1]}
    return next((plain[heading] for heading in headings if heading in plain), None)


def plain_heading(heading: object) -> str:
    """A heading in lower case, with only its letters and digits."""
    return re.sub("[^a-z0-9]", "", str(heading).lower())


def names_in(column: pd.Series) -> pd.Series:
    """A column as text, although its names may be numbers."""
    return column if column.dtype.kind == "O" else typed(column, True).set_axis(column.index)
