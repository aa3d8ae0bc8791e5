"""Give each column of a sample table its type: the user's, an earlier fit's, or the likeliest."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from alois.core.data.cells import as_text, date_readings
from alois.core.data.columns import ColumnType, as_type, infer_type, may_be_codes
from alois.core.data.headings import names_covariate
from alois.core.data.views import View
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.io.missing_codes import Codes, apparent_codes, is_settled, refuse_apparent
from alois.io.options import TableOptions
from alois.io.visits.cells import refuse_two_readings
from alois.stats.lack_of_fit import lacks_smooth_fit

_MAX_UNPARSED_SHARE = 0.2  # of a column's cells, as words among numbers


def type_columns(
    table: pd.DataFrame,
    ledger: Ledger,
    *,
    declared: Mapping[str, str] | None = None,
    codes: Codes | None = None,
    fitted: Mapping[str, str] | None = None,
    used: Collection[str] = (),
) -> pd.DataFrame:
    """Type each column of a table indexed by id. Those that are `used` must be unambiguous."""
    declared, codes, fitted = declared or {}, codes or {}, fitted or {}
    columns = {}
    for name, cells in table.items():
        if name in used and not fitted and not cells.count():
            raise InputError(f"Nobody in the views has a value of '{name}'. Leave it out.")
        if name in declared:
            column = _declared(cells, ColumnType(declared[name]))
        else:
            column = as_type(cells, ColumnType(fitted[name])) if name in fitted else None
            tolerated = _MAX_UNPARSED_SHARE * cells.count()
            if column is None or _unparsed(cells, column).sum() > tolerated:
                column = as_type(cells, infer_type(cells, used=name in used))
                if name in used:
                    _require_unambiguous(cells, column)
        if column.dtype.kind == "f" and cells.dtype.kind not in "iuf" and cells.count():
            _note_text(cells, column, ledger)
        if column.dtype.kind == "f" and name in used:
            refuse_apparent(name, column.to_numpy(), codes, "the sample table")
        elif column.dtype.kind == "f" and not is_settled(name, codes):
            column = _without_apparent_codes(column, ledger)
        columns[name] = column
    return pd.DataFrame(columns, table.index)


def with_categories_shown(
    table: pd.DataFrame, views: Mapping[str, View], options: TableOptions, ledger: Ledger
) -> pd.DataFrame:
    """Make a category of each numeric covariate whose levels differ as no smooth curve could.

    Sites may be numbered under any heading, and a slope would leave most of their effect in.
    """
    adjusted = {entry.rpartition(":")[2] for entry in getattr(options, "adjust", None) or ()}
    for name in sorted(adjusted.intersection(table) - set(options.column_type)):
        cells = table[name]
        if cells.dtype.kind != "f" or (cells.dropna() % 1).any() or names_covariate(name, "age"):
            continue
        if any(
            lacks_smooth_fit(cells.to_numpy(), view.values.to_numpy()) for view in views.values()
        ):
            table = table.assign(**{name: as_type(cells, ColumnType.CATEGORY)})
            ledger.note(
                f"The views differ between the values of '{name}' as between groups, so it was "
                f"read as a category. --column-type {name}=number overrules that."
            )
    return table


def settle_type(cells: pd.Series, declared: Mapping[str, str]) -> ColumnType:
    """The type of one column that an analysis uses."""
    if cells.name in declared:
        return ColumnType(declared[cells.name])
    inferred = infer_type(cells, used=True)
    _require_unambiguous(cells, as_type(cells, inferred))
    return inferred


def _without_apparent_codes(column: pd.Series, ledger: Ledger) -> pd.Series:
    """A column that no option names is only tested on the side: no reason to stop the analysis."""
    if not (codes := apparent_codes(column.to_numpy())):
        return column
    ledger.note(
        f"In '{column.name}', {', '.join(f'{code:g}' for code in codes)} stood apart from the "
        f"rest, and was read as missing. --missing-codes {column.name}=none keeps it."
    )
    return column.mask(column.astype("float32").isin(np.array(codes, "float32")))


def _unparsed(cells: pd.Series, column: pd.Series) -> pd.Series:
    return cells.notna() & column.isna()


def _declared(cells: pd.Series, wanted: ColumnType) -> pd.Series:
    column = as_type(cells, wanted)
    unparsed = _unparsed(cells, column)
    if unparsed.sum() > _MAX_UNPARSED_SHARE * cells.count() * (wanted == ColumnType.NUMBER):
        raise InputError(
            f"'{cells.name}' cannot be of the type {wanted}: it holds "
            f"{a_few(as_text(cells[unparsed]).unique(), 3)}. Correct them, or leave them blank."
        )
    if wanted == ColumnType.DATE:
        _require_unambiguous(cells, column)
    return column


def _require_unambiguous(cells: pd.Series, column: pd.Series) -> None:
    name = cells.name
    if column.dtype.kind == "f" and may_be_codes(column):
        raise InputError(
            f"'{name}' holds {a_few(as_text(column.drop_duplicates().dropna().sort_values()), 5)}, "
            f"which may be amounts or the codes of groups. Add --column-type {name}=number or "
            f"--column-type {name}=category."
        )
    if column.dtype.kind == "M":
        refuse_two_readings(cells, date_readings(as_text(cells)), f"'{name}'")


def _note_text(cells: pd.Series, column: pd.Series, ledger: Ledger) -> None:
    if pd.to_numeric(cells.dropna(), errors="coerce").isna().any():
        ledger.note(
            f"'{cells.name}' mixes numbers and text, and was read as numbers: a range counts as "
            f"its middle, a bound as itself, and other text as missing "
            f"({_unparsed(cells, column).sum():,} values)."
        )
