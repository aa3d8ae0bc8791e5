"""The type of a column: the one place that decides it, and the one encoder of categories.

A typed column carries its type as its dtype, so it survives any selection of rows.
"""

import re
from collections.abc import Sequence
from enum import StrEnum

import numpy as np
import pandas as pd

from alois.core.data import headings
from alois.core.data.cells import (
    NO,
    YES,
    are_day_numbers,
    as_text,
    date_readings,
    looks_like_dates,
    natural_order,
    parse_numbers,
)
from alois.core.data.levels import fold_levels

_MIN_NUMERIC_SHARE = 0.8  # of a column's cells
_FEW_LEVELS = 8  # so few distinct values are groups or bands, not ids
_LATEST_YEAR = 2100
_ID_DTYPE = pd.StringDtype("python", pd.NA)


class ColumnType(StrEnum):
    """What a column of a sample table holds."""

    ID = "id"  # dtype `string`
    NUMBER = "number"  # float64
    CATEGORY = "category"  # categorical, with levels of text
    DATE = "date"  # datetime64
    EVENT = "event"  # boolean


def type_of(column: pd.Series) -> ColumnType:
    """The type that a column was given. It looks at no value."""
    dtype = column.dtype
    if isinstance(dtype, pd.StringDtype) and dtype.na_value is pd.NA:
        return ColumnType.ID
    if dtype.kind in "iuf":
        return ColumnType.NUMBER
    return {"M": ColumnType.DATE, "b": ColumnType.EVENT}.get(dtype.kind, ColumnType.CATEGORY)


def types_of(table: pd.DataFrame) -> dict[str, str]:
    """The name of each column's type."""
    return {str(name): str(type_of(column)) for name, column in table.items()}


def infer_type(cells: pd.Series, *, used: bool = False) -> ColumnType:
    """The type that a column's heading and values suggest. Its index holds the people's ids.

    A column that an option names is `used`: its values alone never make it an id.
    """
    heading, present = str(cells.name), cells.dropna()
    numbers = _numbers(present)
    distinct = (present if numbers is None else numbers).nunique()
    many = distinct > max(len(present) / 3, 4)
    whole = numbers is not None and not (numbers.dropna() % 1).any()
    if distinct > 2 and headings.is_personal(heading):
        return ColumnType.ID
    if numbers is not None and headings.words_of(heading) == "age":
        return ColumnType.NUMBER
    if whole and headings.names_codes(heading) and (used or distinct <= max(len(present) / 2, 12)):
        return ColumnType.CATEGORY
    serial = headings.names_dates(heading) and are_day_numbers(present)
    if serial or (numbers is None and looks_like_dates(present)):
        # A few dates that many people share are batches.
        return ColumnType.DATE if serial or many or distinct > 12 else ColumnType.CATEGORY
    if re.fullmatch(r".* (id|identifier)|unnamed \d+", headings.words_of(heading)):
        if many and not used:
            return ColumnType.ID
        if whole and not heading.startswith("Unnamed"):
            return ColumnType.CATEGORY
    if numbers is None:
        is_id = not used and distinct > 2 and (many or _holds_ids(present, cells.index))
        return ColumnType.ID if is_id else ColumnType.CATEGORY
    if whole and distinct > _FEW_LEVELS and _within_ids(present):
        # The RID in a PTID names a person; the site in it, a group.
        return ColumnType.ID if many and not used else ColumnType.CATEGORY
    # Long numbers that many share, and that differ only in their last digits, are codes.
    is_shared = whole and 2 < distinct <= len(present) / 3
    if is_shared and numbers.min() > max(_LATEST_YEAR, 50 * np.ptp(numbers.dropna())):
        return ColumnType.CATEGORY
    # Row numbers: all different, and packed more tightly than chance would leave them.
    n = len(present)
    all_differ = distinct == n > _FEW_LEVELS
    consecutive = whole and all_differ and np.ptp(numbers.dropna()) < n + n * n / 100
    return ColumnType.ID if consecutive and not used else ColumnType.NUMBER


def may_be_codes(numbers: pd.Series) -> bool:
    """Whether numbers may label groups: a few common integers at irregular steps."""
    sizes = numbers.value_counts()
    if len(sizes) < 4 or (sizes.index % 1 != 0).any() or sizes.median() < 5:
        return False
    levels = np.sort(sizes.index[sizes >= 3].to_numpy(np.int64))
    steps = np.diff(levels)
    return bool(len(steps) >= 3 and np.median(steps) >= 3 * np.gcd.reduce(steps))


def as_type(cells: pd.Series, wanted: ColumnType) -> pd.Series:
    """The column in the dtype of this type. A cell that does not fit it becomes missing."""
    if wanted == ColumnType.NUMBER:
        return parse_numbers(cells)
    if wanted == ColumnType.DATE:
        return date_readings(as_text(cells))[0].rename(cells.name)
    if wanted == ColumnType.EVENT:
        answers = dict.fromkeys(YES, True) | dict.fromkeys(NO, False)
        return fold_levels(cells).map(answers).astype("boolean")
    text = as_text(cells)
    if wanted == ColumnType.ID:
        return text.astype(_ID_DTYPE)
    levels = pd.Index(sorted(text.dropna().unique(), key=natural_order), object)
    return text.astype(pd.CategoricalDtype(levels))


def as_quantity(column: pd.Series) -> pd.Series | None:
    """A typed column as floats, with dates in days since 1970. None for a category or an id."""
    if type_of(column) == ColumnType.DATE:
        return (column - pd.Timestamp(0)) / pd.Timedelta(days=1)
    return column.astype(float) if column.dtype.kind in "biuf" else None


def indicators(cells: pd.Series, levels: Sequence[str]) -> np.ndarray:
    """Dummy-code cells as people by levels. A missing or unknown level gives a row of NaN."""
    matches = fold_levels(cells, levels).to_numpy(object)[:, None] == np.array(levels, object)
    return np.where(matches.any(axis=1, keepdims=True), matches, np.nan)


def _numbers(present: pd.Series) -> pd.Series | None:
    """The cells as numbers, if that is what they mostly are."""
    numbers = parse_numbers(present)
    if present.dtype.kind in "iuf":
        return numbers
    if numbers.count() < _MIN_NUMERIC_SHARE * len(present):
        return None
    # Bands, such as `<65` and `65-74`, are a few values that many people share.
    banded = as_text(present).str.match(r"[<>≤≥]|.*\d\s*(\+|[-\u2013]\s*[\d.]+)\s*[a-z]*$")
    few = present.nunique() <= min(_FEW_LEVELS, max(len(present) / 2, 2))
    return None if few and banded.mean() > 0.5 else numbers


def _holds_ids(present: pd.Series, people: pd.Index) -> bool:
    """Other people's ids, such as a proband's, or part of one's own, as in a replicate's name."""
    of_others = as_text(present).isin(people.map(str)).mean() > 0.5
    return bool(of_others or (present.nunique() > _FEW_LEVELS and _within_ids(present)))


def _within_ids(present: pd.Series) -> bool:
    return bool(np.mean([value in str(key) for key, value in as_text(present).items()]) > 0.9)
