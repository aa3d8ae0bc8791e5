"""The facts about each person by which a forecast's accuracy is broken down."""

from dataclasses import replace

import pandas as pd

from alois.core.data.headings import USUAL_SUBGROUPS, names_subgroup
from alois.core.data.levels import fold_levels
from alois.io.tables.reading import coerce, require_columns
from alois.io.visits.cells import is_text
from alois.io.visits.layout import VisitLayout

_MAX_CODES = 6  # a numeric column with no more values is taken as categorical


def with_subgroups(layout: VisitLayout, table: pd.DataFrame, label: str) -> VisitLayout:
    """The layout with its subgroup columns: by default, the first each for sex, age and batch."""
    require_columns(table, layout.subgroups, label)
    usual = [
        min((name for name in table.columns if names_subgroup(name, kind)), default="")
        for kind in USUAL_SUBGROUPS
    ]
    usual += layout.batches[:1]
    return replace(layout, subgroups=layout.subgroups or [name for name in usual if name])


def traits(
    table: pd.DataFrame, person: pd.Series, time: pd.Series, layout: VisitLayout
) -> pd.DataFrame:
    """Each person's first value, as a number or as a level."""
    columns = {}
    for name in (name for name in layout.subgroups if name in table):
        cells = table[name]
        coded = is_text(cells) or cells.nunique() <= _MAX_CODES or name in layout.batches
        columns[name] = fold_levels(cells) if coded else coerce(cells)
    by_time = pd.DataFrame(columns, table.index).loc[time.sort_values(kind="stable").index]
    return by_time.groupby(person).first().reset_index(drop=True)
