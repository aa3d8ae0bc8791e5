"""Text that a spreadsheet would run as a formula. A leading apostrophe keeps it text."""

import re
from collections.abc import Iterable

import pandas as pd

_FORMULA = r"'*\s*(?:[=@]|[-+][0-9.]*[^0-9.])"  # a sign alone, or with a number, is harmless
GUARDED = f"^'({_FORMULA})"


def guarded(table: pd.DataFrame) -> pd.DataFrame:
    """The table with an apostrophe before each cell or heading that looks like a formula."""
    return _replaced(table, f"^({_FORMULA})", r"'\1")


def unguarded(table: pd.DataFrame) -> pd.DataFrame:
    """The table as it was before `guarded`."""
    return _replaced(table, GUARDED, r"\1")


def _replaced(table: pd.DataFrame, pattern: str, by: str) -> pd.DataFrame:
    rule = re.compile(pattern)

    def changes(cells: Iterable[object]) -> dict[str, str]:
        matching = (cell for cell in set(cells) if isinstance(cell, str) and rule.match(cell))
        return {cell: rule.sub(by, cell) for cell in matching}

    text = [name for name, kind in table.dtypes.items() if kind.kind not in "biuf"]
    changed = {name: cells for name in text if (cells := changes(table[name].tolist()))}
    return (table.replace(changed) if changed else table).rename(columns=changes(table.columns))
