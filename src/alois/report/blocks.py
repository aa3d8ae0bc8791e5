"""What a report is made of. Every string here is plain text: the page escapes it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

import pandas as pd

from alois.report.drawing.colors import Colors
from alois.report.drawing.layout import Layout
from alois.report.drawing.sheet import Sheet
from alois.report.references import cited


@dataclass(frozen=True)
class Plot:
    """A figure that is drawn only when it is wanted.

    `name` becomes `figures/<name>.svg` and the key of `Result.figure`.
    """

    name: str
    caption: str
    draw: Callable[[Layout], Sheet]


@dataclass(frozen=True)
class Table:
    """A table on the page. It is cut after `limit` rows, and `source` names its whole file."""

    rows: pd.DataFrame
    caption: str
    source: str | None = None
    limit: int = 400


@dataclass(frozen=True)
class Section:
    """A titled run of blocks, among which a string is a paragraph. Titles are unique."""

    title: str
    blocks: Sequence["Block"]
    subtitle: str = ""
    folded: bool = False


Block: TypeAlias = str | Plot | Table | Section
OPEN_CARDS = 6  # any further ones are folded away


class Badge(NamedTuple):
    """A short verdict on a card. Its tone sets its colour."""

    text: str
    tone: Literal["good", "doubt", "plain"] = "plain"


class Member(NamedTuple):
    """A feature of a module, as a card names it."""

    name: str
    direction: str = ""  # up, down or none
    detail: str = ""


class Members(NamedTuple):
    """The leading members of one view, of `count` in all."""

    view: str
    leading: Sequence[Member]
    count_in_view: int


@dataclass(frozen=True)
class Card:
    """One finding at a glance. It links to the section of this title."""

    label: str
    name: str
    section: str
    badges: Sequence[Badge] = ()
    facts: Sequence[tuple[str, str]] = ()
    members: Sequence[Members] = ()
    key: str = ""  # what a member's direction means


class Term(NamedTuple):
    """A term of the field in plain words. A page explains it if its findings hold one of `cues`.

    Cues are in lower case, and match at the start of a word.
    """

    name: str
    cues: tuple[str, ...]
    meaning: str


class SearchEntry(NamedTuple):
    """Something that can be looked up: its name, what it is, and what was found of it."""

    name: str
    kind: str
    finding: str


@dataclass(frozen=True)
class Search:
    """What the page's search box looks through. The page's tables may be cut, but this is whole."""

    example: str = "a name"  # as in "Look up a name"
    entries: Callable[[], Iterable[SearchEntry]] = tuple


@dataclass(frozen=True)
class Outline:
    """One analysis's part of the page. The page adds what was kept or dropped, and the cohort.

    The first finding is the headline. The cards follow it, the best first.
    """

    title: str
    findings: Sequence[str]
    sections: Sequence[Section]
    methods: Sequence[str]
    cards: Sequence[Card] = ()
    colors: Colors = field(default_factory=Colors)
    terms: Sequence[Term] = ()
    search: Search = field(default_factory=Search)
    lead: Plot | None = None  # it stands under the headline
    card_order: str = ""

    @property
    def references(self) -> list[str]:
        """The works that the methods cite."""
        return cited(self.methods)
