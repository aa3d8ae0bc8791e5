"""Profiles: what a vendor's or a cohort's tables mean. `profiles.toml` declares them."""

import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files


@dataclass(frozen=True)
class Profile:
    """What one sort of table means. In a list of patterns, the first that fits serves.

    A "column" may also be a row of a stacked header, by its label.
    """

    name: str
    columns: Sequence[str] = ()  # by which it is known: each is there, or as `(?!A)` is not
    start: str = ""  # or else by the start of its text
    after: str = ""  # the line below which the table lies
    sheet: str = ""  # of a workbook, where it is not the first
    files: Sequence[Sequence[str]] = ()  # of each person, in a folder of people
    people: str = ""  # "rows" or "columns"
    ids: Sequence[str] = ()  # the column that names the rows
    header: str = ""  # the row that names the columns
    gene: str = ""
    measure: Sequence[str] = ()  # the headings of the measurement, with the sample as a group
    sample: Sequence[str] = ()  # in a long table: this, `feature` and `value`. One may be `ids`
    feature: Sequence[str] = ()
    value: Sequence[str] = ()
    kind: str = ""
    zero_is_missing: bool = False  # of intensities, or of their logs
    missing: Sequence[str] = ()  # words
    codes: Sequence[float] = ()  # for missing, in a column that is otherwise not negative
    covariates: str = ""  # columns that describe people or their samples
    bookkeeping: str = ""  # columns that describe the record
    categories: str = ""  # columns whose numbers name groups
    # What to leave out: `of` what, for which `reason`, if its `column` or id `is` or `is_not` this.
    exclude: Sequence[Mapping[str, str]] = ()
    before_picks: str = ""  # functions from (table, label, ledger) to a table, for all the rest
    tidy: str = ""


@cache
def profiles() -> dict[str, Profile]:
    """Every profile, by its name."""
    declared = tomllib.loads((files("alois.io") / "profiles.toml").read_text("utf-8"))
    return {name: Profile(name, **keys) for name, keys in declared.items()}


def profiles_of(headings: Iterable[str], format: str = "") -> list[Profile]:
    """The profiles that a table's headings show, or whose name its `format` is."""
    lines = "\n".join(headings)

    def fits(pattern: str) -> bool:
        if absent := re.fullmatch(r"\(\?!(.*)\)", pattern):
            return not fits(absent[1])
        # Most profiles fail on a plain word, which is far quicker to seek than a pattern.
        word = re.match(r"[A-Za-z]{3,}(?=[ _]|$)", pattern) if "|" not in pattern else None
        if word and word[0] not in lines:
            return False
        return re.search(f"(?m)^(?:{_loose(pattern)})$", lines) is not None

    return [
        profile
        for profile in profiles().values()
        if profile.name == format or (profile.columns and all(map(fits, profile.columns)))
    ]


def profile_of_text(text: bytes) -> Profile | None:
    """The profile that the start of a text shows, if any."""
    starting = (profile for profile in profiles().values() if profile.start)
    return next((one for one in starting if re.match(one.start.encode(), text)), None)


def compiled(pattern: str) -> re.Pattern[str]:
    """A profile's pattern, ready to match. An empty one matches nothing."""
    return re.compile(_loose(pattern) or "(?!)")


def first_match(patterns: Sequence[str] | str, names: Iterable[str]) -> str | None:
    """The first name that fits the earliest pattern."""
    names = list(names)
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        if pattern and (name := next(filter(compiled(pattern).fullmatch, names), None)):
            return name
    return None


def _loose(pattern: str) -> str:
    """R writes a point for each space in a heading. A verbose pattern's spaces mean nothing."""
    return pattern if pattern.startswith("(?x)") else re.sub(r" (?![^\[]*\])", "[ ._]", pattern)
