"""The cells of a table of visits: times, dates, measurements and facts about a person."""

import numpy as np
import pandas as pd

from alois.core.data import columns
from alois.core.data.cells import as_text, date_readings, looks_like_dates, parse_numbers
from alois.core.data.levels import fold_levels
from alois.core.data.visits import level_name
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.design.covariates import RARE
from alois.io.adni import visit_codes
from alois.io.tables.reading import coerce, numbers

MAX_INPUT_LEVELS = 30  # each becomes an indicator; more suggest ids or free text


def is_text(cells: pd.Series) -> bool:
    """Whether most cells are words. In any other column, a word is a mistake."""
    return bool(parse_numbers(cells, exact=True).count() < cells.count() / 2)


def measurements(table: pd.DataFrame, column: str, label: str, ledger: Ledger) -> pd.Series:
    """Numbers, where a value past an assay's limit, such as `>1700`, is that limit."""
    cells = table[column]
    if cells.dtype.kind != "f":
        parsed = parse_numbers(cells, exact=True)
        if bounded := int(parsed.count() - coerce(cells[parsed.notna()]).count()):
            ledger.note(f"In '{column}', {bounded:,} values marked < or > were read as the bound.")
        cells = parsed.astype(object).where(parsed.notna(), cells)
    first = table.columns[0]  # it helps to find the row of a mistake
    return numbers(pd.DataFrame({first: table[first], column: cells}), column, label)


def levels_of(cells: pd.Series, label: str) -> list[str]:
    """A categorical column's levels, sorted."""
    levels = sorted(fold_levels(cells).dropna().unique())
    if len(levels) > MAX_INPUT_LEVELS:
        raise InputError(
            f"In {label}, column '{cells.name}' holds {len(levels):,} different words, such as "
            f"{a_few(levels, 3)}. The limit is {MAX_INPUT_LEVELS}. Group them, or leave it out."
        )
    return levels


def indicators(cells: pd.Series, levels: list[str], label: str, ledger: Ledger) -> pd.DataFrame:
    """One column a level. One that is not listed is among the pooled ones, or else missing."""
    words = fold_levels(cells, levels)
    # Where no value at all is listed, they are more likely spelled otherwise than rare.
    is_spelled_alike = len(levels) == 1 or words.isin(levels).any() or words.nunique() < 2
    if RARE in levels and is_spelled_alike:
        words = words.mask(words.notna() & ~words.isin(levels), RARE)
    if len(unseen := words[words.notna() & ~words.isin(levels)]):
        if len(unseen) > words.count() / 4:
            raise InputError(
                f"In {label}, column '{cells.name}' holds {a_few(sorted(set(unseen)))}, but the "
                f"model was fitted on {a_few(levels)}. Spell the values as in the fit."
            )
        ledger.note(f"In '{cells.name}', {len(unseen):,} values new to the model count as missing.")
    names = [level_name(str(cells.name), level) for level in levels]
    return pd.DataFrame(columns.indicators(words, levels), cells.index, names)


def days(table: pd.DataFrame, column: str, label: str, *, month_first: bool = False) -> pd.Series:
    """Dates as days since 1970. One format must fit them all, and give only one reading."""
    cells = as_text(table[column])
    dates, *others = date_readings(cells)
    if len(unreadable := cells[cells.notna() & dates.isna()]):
        raise InputError(
            f"In {label}, column '{column}' holds '{unreadable.iloc[0][:40]}', which is not a date "
            "like the others. Write dates as 2011-03-28, or leave the cell blank."
        )
    if others and not month_first and (differs := dates.notna() & (dates != others[-1])).any():
        raise InputError(
            f"In {label}, column '{column}' holds '{cells[differs].iloc[0]}', which may put the "
            "day or the month first. Write dates as 2011-03-28."
        )
    return (dates - pd.Timestamp(0)) / pd.Timedelta(days=1)


def unit_of_times(cells: pd.Series) -> str:
    """The unit: "days" for dates, "months" for visit codes, and nothing for plain numbers."""
    if cells.dtype.kind == "O" and visit_codes.months(cells) is not None:
        return "months"
    is_date = columns.infer_type(cells, used=True) == columns.ColumnType.DATE
    return "days" if is_date or looks_like_dates(cells) else ""


def times_of(
    table: pd.DataFrame, column: str, unit: str, label: str, month_first: bool = False
) -> pd.Series:
    """A column of times as numbers. Dates become days since 1970, and visit codes months."""
    if unit == "days":
        return days(table, column, label, month_first=month_first).rename(column)
    coded = visit_codes.months(table[column]) if table[column].dtype.kind == "O" else None
    return numbers(table, column, label) if coded is None else coded


def iso_dates(days: pd.Series) -> pd.Series:
    """Days since 1970 as ISO 8601 text."""
    seconds = (days * 86_400).round()
    return pd.to_datetime(seconds, unit="s").dt.strftime("%Y-%m-%dT%H:%M:%S").astype(object)


def by_person(values: pd.Series, subject: pd.Series, label: str) -> pd.Series:
    """A fact that any of a person's rows may give, on all of them. They must agree."""
    grouped = values.groupby(subject)
    lowest, highest = grouped.transform("min"), grouped.transform("max")
    if (differs := ~np.isclose(lowest, highest, rtol=1e-9, atol=0, equal_nan=True)).any():
        raise InputError(
            f"In {label}, column '{values.name}' differs between the rows of "
            f"{a_few(sorted(set(subject[differs])), 3)}. It must hold one value for each person."
        )
    return lowest
