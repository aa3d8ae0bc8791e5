"""Tables with a row for each person and region or visit: pick one row, or split them into views."""

from collections.abc import Mapping, Sequence

import pandas as pd

from alois.data.ledger import Ledger
from alois.errors import InputError, a_few
from alois.io.tables.id_columns import names_ids
from alois.io.tables.reading import coerce, typed

MAX_PARTS = 100


def pick_rows(
    frame: pd.DataFrame, pick: Mapping[str, str], label: str, role: str, ledger: Ledger
) -> pd.DataFrame:
    for column, wanted in sorted(pick.items()):
        if column not in frame.columns:
            continue
        cells = typed(frame[column], as_text=True)
        number = coerce(pd.Series([wanted], dtype=object))[0]
        kept = ((cells == wanted.strip()) | (coerce(cells) == number)).to_numpy()
        if not kept.any():
            raise InputError(
                f"No row of {label} has '{wanted}' in column '{column}' (--pick). "
                f"It holds {a_few(sorted(cells.dropna().unique()))}."
            )
        ledger.note(f"Of the {len(frame):,} rows of {role}, --pick {column} kept {kept.sum():,}.")
        frame = frame[kept].drop(columns=column).reset_index(drop=True)
    return frame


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
    """If a column tells a person's rows apart, say how to use it."""
    if frame[ids].duplicated().mean() < 0.1:
        return ""
    few = [name for name in frame.columns[:30] if name != ids and frame[name].nunique() <= 25]
    few.sort(key=lambda name: (names_ids(name), frame[name].dtype != object))
    for name in few:
        if frame[name].notna().all() and not frame.duplicated([ids, name]).any():
            split = f"--split {name} for one view each, or " if can_split else ""
            value = typed(frame[name], as_text=True).mode()[0]
            return f"The rows differ in '{name}': add {split}--pick {name}={value} to keep one."
    return ""
