"""Tables with a row for each person and region or visit."""

from collections.abc import Sequence

import pandas as pd

from alois.core.data.headings import names_ids
from alois.core.errors import InputError, a_few
from alois.io.tables.reading import typed

MAX_PARTS = 100  # a column with more values holds no regions or visits


def split_rows(frame: pd.DataFrame, columns: Sequence[str], label: str) -> dict[str, pd.DataFrame]:
    """One table for each combination of values in `columns`, under a name made of them."""
    keys = pd.DataFrame({column: typed(frame[column], as_text=True) for column in columns})
    if (blank := keys.isna().any(axis=1)).any():
        raise InputError(
            f"In {label}, row {blank.argmax() + 1:,} has no value in {a_few(columns)}, so --split "
            "cannot place it. Fill it in, or remove the row."
        )
    parts = keys.agg("_".join, axis=1).to_numpy()
    if len(names := sorted(set(parts))) > MAX_PARTS:
        raise InputError(
            f"--split would make {len(names):,} views of {label}, and the limit is {MAX_PARTS}. "
            "Name the column of regions or visits."
        )
    rest = frame.drop(columns=list(columns))
    return {name: rest[parts == name].reset_index(drop=True) for name in names}


def remedy_for_repeats(frame: pd.DataFrame, ids: str, can_split: bool) -> str:
    """Advice on `--pick` or `--split`, if a column tells a person's rows apart."""
    if frame[ids].duplicated().mean() < 0.1:
        return ""
    if visit := next((name for name in ("VISCODE", "VISCODE2") if name in frame), None):
        return f"The rows are visits: add --pick {visit}=bl to keep each person's baseline."
    few = [name for name in frame.columns[:30] if name != ids and frame[name].nunique() <= 25]
    few.sort(key=lambda name: (names_ids(name), frame[name].dtype != object))
    for name in few:
        if frame[name].notna().all() and not frame.duplicated([ids, name]).any():
            split = f"--split {name} for one view each, or " if can_split else ""
            value = typed(frame[name], as_text=True).mode()[0]
            return f"The rows differ in '{name}': add {split}--pick {name}={value} to keep one."
    return ""
