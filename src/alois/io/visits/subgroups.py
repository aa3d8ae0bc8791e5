"""The facts about each person by which a forecast's accuracy is broken down."""

import re
from dataclasses import replace

import pandas as pd

from alois.core.data.levels import fold_levels
from alois.io.tables.reading import coerce, require_columns
from alois.io.visits.cells import is_text
from alois.io.visits.layout import VisitLayout

_SITE = re.compile(r"(?i)(.*:)?(site|cent(re|er)|clinic|naccadc)[ _.]?(id)?")
_USUAL = (
    re.compile(r"(?i)(.*:)?(sex|(pt)?gender|(fe)?male|m[/._]f)"),
    re.compile(r"(?i)(.*:)?((nacc|baseline.?)?age|age.?(init|bl|(at.?)?(entry|baseline)))"),
    _SITE,
)
_MOST_CODES = 6


def with_subgroups(layout: VisitLayout, table: pd.DataFrame, label: str) -> VisitLayout:
    """Unless columns are named, the first each for sex, age and site."""
    require_columns(table, layout.subgroups, label)
    usual = [min(filter(pattern.fullmatch, table.columns), default="") for pattern in _USUAL]
    return replace(layout, subgroups=layout.subgroups or [name for name in usual if name])


def traits(
    table: pd.DataFrame, person: pd.Series, time: pd.Series, layout: VisitLayout
) -> pd.DataFrame:
    """Each person's first value, as a number or as a level."""
    columns = {}
    for name in (name for name in layout.subgroups if name in table):
        cells = table[name]
        coded = is_text(cells) or cells.nunique() <= _MOST_CODES or _SITE.fullmatch(name)
        columns[name] = fold_levels(cells) if coded else coerce(cells)
    by_time = pd.DataFrame(columns, table.index).loc[time.sort_values(kind="stable").index]
    return by_time.groupby(person).first().reset_index(drop=True)
