"""Numbers and missing values as people write them."""

import re
from collections.abc import Iterable
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

# Case matters: `Na` is sodium and `None` is a category.
MISSING = ("", "NA", "na", "N/A", "n/a", "NaN", "nan", "NAN", ".", "#N/A", "<NA>", "NULL", "null")
Mark = Literal[".", ","]

_EXPONENT = r"(?:[eE][-+]?[0-9]+)?"
_NUMBER = re.compile(rf"[-+−]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+){_EXPONENT}")  # noqa: RUF001
_SPACES = " '\u2019\u00a0\u202f"  # these group thousands under either mark
_EITHER_WAY = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_COMMA_DECIMAL = rf"^([<>]?[-+]?[0-9]+),([0-9]+{_EXPONENT})$"
_AMOUNT = r"^([<>]?\s*[-+\x{2212}]?[0-9.,]+)"
# `12A` may be a code, so only percentages and concentrations may follow a number without a space.
_WITH_UNIT = _AMOUNT + r"(\s*%|\s*(?i:[fpnuµμm]?(?:g|mol)/[mdu]?l)|\s+\S*[\pL°]\S*)$"
_TIME_UNIT = re.compile(r"y|yrs?|years?|m|mos?|months?|wks?|weeks?|days?")
_MAX_LABELS = 10  # so few values may name doses or arms, as `10 mg` does


def is_number(cell: str) -> bool:
    """Whether a cell is a number, with a decimal point or comma."""
    return _NUMBER.fullmatch(cell) is not None


def could_be_either(cell: str) -> bool:
    """Whether a cell's mark could separate decimals or thousands, as in `1,234`."""
    return _EITHER_WAY.fullmatch(cell) is not None


def decimal_mark(cells: Iterable[str]) -> Mark | None:
    """The mark that most of the telling cells use, if any cell tells."""
    marked = [cell for cell in cells if ("." in cell or "," in cell) and not could_be_either(cell)]
    votes = {}
    for mark in ".,":
        tells = re.compile(f"(?=.*[{mark}]){_NUMBER.pattern}|{_grouped(mark)}").fullmatch
        votes[mark] = sum(map(bool, map(tells, marked)))
    if not any(votes.values()):
        return None
    return "," if votes[","] > votes["."] else "."


def tidy(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Cells without stray spaces, and null where they are missing."""
    trimmed = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.is_in(trimmed, pa.array(MISSING)), None, trimmed)


def as_numbers(cells: pa.ChunkedArray, mark: Mark) -> pa.ChunkedArray | None:
    """Tidy cells as float64, or None if one of them is a word."""
    if mark == "." and (plain := _cast(cells)) is not None:
        return plain
    cells = pc.replace_substring(cells, "\u2212", "-")
    grouped = pc.match_substring_regex(cells, f"^{_grouped(mark)}$")
    cells = pc.if_else(grouped, pc.replace_substring_regex(cells, _grouping(mark), ""), cells)
    return _cast(pc.replace_substring(cells, mark, "."))


def with_points(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Text cells with each decimal comma made a point, as in `>1700,5` among words."""
    return pc.replace_substring_regex(cells, _COMMA_DECIMAL, r"\1.\2")


def without_unit(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Tidy cells without a unit that all share. `12 months` may label a visit, and stays."""
    written = cells.drop_null()
    for some in written[:1], written:  # the first cell rules out most columns
        if not pc.all(pc.match_substring_regex(some, _WITH_UNIT)).as_py():
            return cells
    spellings = pc.unique(pc.replace_substring_regex(written, _WITH_UNIT, r"\2")).to_pylist()
    unit, *others = {spelling.strip().casefold() for spelling in spellings}
    are_labels = len(pc.unique(written)) <= _MAX_LABELS and not {"%", "/"} & set(unit)
    if others or are_labels or _TIME_UNIT.fullmatch(unit):
        return cells
    return pc.replace_substring_regex(cells, _WITH_UNIT, r"\1")


def _cast(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    try:
        return cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def _grouping(mark: str) -> str:
    return f"[{_SPACES}{',' if mark == '.' else '.'}]"


def _grouped(mark: str) -> str:
    return rf"[-+]?[1-9][0-9]{{0,2}}(?:{_grouping(mark)}[0-9]{{3}})+(?:[{mark}][0-9]+)?"
