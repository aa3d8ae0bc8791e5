"""The sites, scanners and plates of a table of visits."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from alois.core.data.levels import fold_levels
from alois.core.ledger import Ledger
from alois.design.study_design import find_design
from alois.design.subjects import NONE
from alois.io.visits.layout import VisitLayout


def with_batches(
    layout: VisitLayout, table: pd.DataFrame, named: Sequence[str], ledger: Ledger
) -> VisitLayout:
    """The layout with its columns of batches: those `named`, those found, and any of a fit's."""
    inputs = [column for _, column in layout.inputs if column not in named]
    others = [layout.subject, *layout.clocks, *layout.outcome_columns, *inputs]
    # A batch must be shared by people, and not only by one person's visits.
    person = pd.Series(pd.factorize(table[layout.subject])[0], table.index)
    once = {
        name: cells.mask(pd.DataFrame({"person": person, "cell": cells}).duplicated()).astype(
            object
        )
        for name, cells in table.items()
        if name in named or name not in others
    }
    samples = pd.DataFrame(once, table.index).reset_index(drop=True)
    design = find_design(samples, ledger, subject=NONE, batch=named, others=others)
    inherited = [name for name in layout.batches if name in table and NONE not in named]
    return replace(layout, batches=list(dict.fromkeys([*inherited, *design.batches])))


def batches_by_visit(
    table: pd.DataFrame, person: pd.Series, time: pd.Series, layout: VisitLayout
) -> pd.DataFrame:
    """One row for each person and time, in that order. A blank takes the person's last batch."""
    levels = pd.DataFrame({name: fold_levels(table[name]) for name in layout.batches}, table.index)
    by_visit = levels.groupby([person, time]).first()
    return by_visit.groupby(level=0).ffill().reset_index(drop=True)
