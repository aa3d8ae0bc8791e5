"""A table's values as the page shows and sorts them."""

import math
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from alois.report.wording import number_text, p_text

_P_VALUE_HEADING = re.compile(r"(^|[_ ])[pq]$|^[pq][_ ]")
_MAX_UNBROKEN = 24  # characters, which is room for a confidence interval


class Cell(NamedTuple):
    """One cell of a table on the page."""

    text: str
    value: str | None = None  # a number to sort by, finer than the text
    unbroken: str = ""  # a short parenthesis at the end of the text, which stays on one line


class PageColumn(NamedTuple):
    """One column of a table on the page."""

    heading: str
    numeric: bool
    cells: list[Cell]


def columns_of(table: pd.DataFrame) -> list[PageColumn]:
    """The table's columns, with each value formatted as text."""
    return [_column(str(name), values) for name, values in table.items()]


def _column(name: str, values: pd.Series) -> PageColumn:
    heading = name.replace("_", " ") if re.fullmatch("[a-z_]+", name) else name
    as_text = p_text if _P_VALUE_HEADING.search(name) else _formatter(values)
    cells = [_cell(value, as_text) for value in values.astype(object)]
    return PageColumn(heading, values.dtype.kind in "iuf", cells)


def _formatter(values: pd.Series) -> Callable[[float], str]:
    """Numbers of like size get the same decimals, so that their points line up."""
    sizes = np.abs(values.dropna().to_numpy()) if values.dtype.kind == "f" else np.empty(0)
    sizes = sizes[np.isfinite(sizes)]
    if not (sizes % 1).any() or not 0.001 < sizes.max() < 50 * np.median(sizes):
        return number_text
    decimals = max(0, 2 - math.floor(math.log10(sizes.max() * 0.999)))
    return lambda x: number_text(x, 1) if 0 < abs(x) < 10**-decimals else f"{x:,.{decimals}f}"


def _cell(value: object, as_text: Callable[[float], str]) -> Cell:
    if isinstance(value, bool):
        return Cell("yes" if value else "no")
    if isinstance(value, int):
        return Cell(f"{value:,}", str(value))
    if isinstance(value, float) and math.isfinite(value):
        return Cell(as_text(value), f"{value:.6g}")
    text = "" if pd.isna(value) is True else str(value)
    ending = text[text.rfind("(") :]
    is_short = ending.startswith("(") and ending.endswith(")") and len(ending) <= _MAX_UNBROKEN
    return Cell(text, unbroken=ending if is_short else "")
