"""The cells of a table of visits: times, dates, measurements and facts about a person."""

import numpy as np
import pandas as pd

from alois.core.data import columns
from alois.core.data.cells import (
    are_packed_dates,
    as_text,
    date_readings,
    looks_like_dates,
    parse_numbers,
)
from alois.core.data.levels import fold_levels
from alois.core.data.visits import level_name
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.design.covariates import RARE
from alois.io.adni import visit_codes
from alois.io.tables.reading import coerce, numbers

MAX_INPUT_LEVELS = 30  # each becomes an indicator; more suggest ids or free text
_MANY_BLANK_IDS = 10  # whose times would hardly be in order by chance
_IN_ORDER_SHARE = 0.95  # of the steps between visits; the rest may be mistyped
_FORMS = (
    "A time may be a number, a date (2011-03-28, 28/03/2011, 28MAR2011, 201103), a label that says "
    "when (Baseline, Month 6, Year 1, 12 weeks) or ADNI's visit code (bl, m06)."
)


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
    if not month_first:
        refuse_two_readings(cells, [dates, *others], f"In {label}, column '{column}'")
    return (dates - pd.Timestamp(0)) / pd.Timedelta(days=1)


def refuse_two_readings(cells: pd.Series, readings: list[pd.Series], place: str) -> None:
    """Refuse dates whose readings differ."""
    dates, *others = readings
    for other in others:
        if (differs := dates.notna() & other.notna() & (dates != other)).any():
            same_years = (dates.dt.year == other.dt.year)[differs].all()
            raise InputError(
                f"{place} holds '{cells[differs].iloc[0]}', which may put "
                f"{'the day or the month first' if same_years else 'the year first or last'}. "
                "Write dates as 2011-03-28."
            )


def unit_of_times(cells: pd.Series) -> str:
    """The unit: "days" for dates, "months" for codes and labels, and nothing for plain numbers."""
    if cells.dtype.kind == "O" and visit_codes.months(cells) is not None:
        return "months"
    is_date = columns.infer_type(cells, used=True) == columns.ColumnType.DATE
    is_date |= is_text(cells) and date_readings(cells)[0].count() > cells.count() / 2
    return "days" if is_date or looks_like_dates(cells) or are_packed_dates(cells) else ""


def times_of(
    table: pd.DataFrame, column: str, unit: str, label: str, month_first: bool = False
) -> pd.Series:
    """A column of times as numbers. Dates become days since 1970, and visit codes months."""
    if unit == "days":
        return days(table, column, label, month_first=month_first).rename(column)
    if (cells := table[column]).dtype.kind != "O":
        return numbers(table, column, label)
    if (coded := visit_codes.months(cells)) is not None:
        return coded
    cells = cells.mask(visit_codes.are_first(cells), 0)
    if len(words := cells[cells.notna() & coerce(cells).isna()]):
        raise InputError(
            f"In {label}, column '{column}' holds {a_few(words.unique(), 3)}, which cannot be read "
            f"as a time. {_FORMS} Write when each visit took place, or name a column that says so. "
            "Only a time that is unknown should be blank."
        )
    return numbers(table.assign(**{column: cells}), column, label)


def with_ids_filled(
    table: pd.DataFrame, subject: str, time: str, label: str, ledger: Ledger
) -> pd.DataFrame:
    """Fill in ids that stand only on each person's first row, as merged cells leave them.

    The times must show it: they run one way below each id, and start again at the next.
    """
    if subject not in table or time not in table or table.empty:
        return table
    ids = table[subject]
    blank = ids.isna() & table[time].notna()
    is_common = blank.sum() >= min(_MANY_BLANK_IDS, len(table) / 3)
    if not (is_common and pd.notna(ids.iloc[0]) and ids.dropna().is_unique):
        return table
    times = times_of(table, time, unit_of_times(table[time]), label, month_first=True).dropna()
    people = ids.notna().cumsum()
    steps = times.groupby(people).diff().dropna()
    for sign in 1, -1:
        in_order = (sign * steps > 0).mean() > _IN_ORDER_SHARE
        restarts = (sign * times.diff(-1) > 0) & blank[times.index]
        if in_order and restarts.sum() >= people[blank].nunique() / 2:
            ledger.note(f"{blank.sum():,} rows without a '{subject}' took the one above them.")
            return table.assign(
                **{subject: ids.mask(blank, ids.groupby(people).transform("first"))}
            )
    return table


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
