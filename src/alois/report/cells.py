"""A table's values as the page shows and sorts them."""

import math
import re
from typing import NamedTuple

import pandas as pd

from alois.report.wording import number_text, p_text

_P_VALUE = re.compile(r"(^|[_ ])[pq]$|^[pq][_ ]")


class Cell(NamedTuple):
    text: str
    value: str | None = None  # a number to sort by, finer than the text


class Column(NamedTuple):
    heading: str
    numeric: bool
    cells: list[Cell]


def columns_of(table: pd.DataFrame) -> list[Column]:
    return [_column(str(name), values) for name, values in table.items()]


def _column(name: str, values: pd.Series) -> Column:
    heading = name.replace("_", " ") if re.fullmatch("[a-z_]+", name) else name
    cells = [_cell(value, bool(_P_VALUE.search(name))) for value in values.astype(object)]
    return Column(heading, values.dtype.kind in "iuf", cells)


def _cell(value: object, is_p: bool) -> Cell:
    if isinstance(value, bool):
        return Cell("yes" if value else "no")
    if isinstance(value, int):
        return Cell(f"{value:,}", str(value))
    if isinstance(value, float) and math.isfinite(value):
        return Cell(p_text(value) if is_p else number_text(value), f"{value:.6g}")
    return Cell("" if pd.isna(value) is True else str(value))
