"""A table of an earlier run with `--time`, as it stood at a forecast's landmark."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.core.options import Source
from alois.core.result import tables_beside
from alois.io.tables.reading import label_of, read_table

_IDS = ("sample", "subject")
_MODULE = r"(M|IC|NMF)\d+"


def at_landmark(
    source: Source, is_early: Callable[[pd.DataFrame], pd.Series], ledger: Ledger
) -> Source:
    """Each person's row from the visits up to the landmark. Any other source is returned as it is.

    Slopes are estimated anew, by least squares. Of scores or stages, the latest serve. `is_early`
    takes the table `visits`, and marks those that may be used.
    """
    if not isinstance(source, pd.DataFrame) and not (
        isinstance(source, Path) and source.suffix in (".tsv", ".csv")
    ):
        return source
    table = source if isinstance(source, pd.DataFrame) else read_table(source, Ledger(), text=_IDS)
    columns = table.columns.drop(list(_IDS), errors="ignore")
    are_slopes = (
        "subject" in (table.columns[0], table.index.name)
        and columns.astype(str).str.fullmatch(_MODULE).all()
    )
    visits = table_beside(source, "visits")
    if visits is None and are_slopes:
        raise InputError(
            f"{label_of(source)} holds slopes, which may rest on visits after the landmark. Give "
            "the table as it lies in its result folder, so that they can be estimated from earlier "
            "visits."
        )
    if visits is None or not (are_slopes or table.columns[0] == "sample"):
        return source
    early = visits[is_early(visits).to_numpy()].sort_values("time", kind="stable")
    if early.empty:
        raise InputError(f"{label_of(source)} has no visit up to the landmark. Choose a later one.")
    ledger.note(
        f"Of an earlier result's {len(visits):,} visits, the {len(early):,} up to the landmark "
        f"gave the baseline {'slopes' if are_slopes else 'values'}."
    )
    # A course's stages rest on all of a person's visits, so those of single visits stand in.
    other = table_beside(source, "scores" if are_slopes else "single_visit_stages")
    is_joined = {"stage", "S1", "stage_0"} & set(columns) and other is not None
    if is_joined and not set(columns) <= set(other):  # type: ignore[arg-type]
        raise InputError(f"{label_of(source)} rests on later visits too. Give the table `stages`.")
    values = (other if are_slopes or is_joined else table).set_index("sample")[columns]  # type: ignore[union-attr]
    values, subject = values.reindex(early["sample"]), early["subject"].to_numpy()
    if not are_slopes:
        return values.set_axis(pd.Index(subject, name="subject")).groupby(level=0).tail(1)
    time = (early["time"] - early.groupby("subject")["time"].transform("mean")).to_numpy()
    spread = pd.Series(time**2).groupby(subject).sum()
    if not (spread > 0).any():
        raise InputError(
            f"Nobody has two visits up to the landmark, so {label_of(source)} gives no slope. "
            "Choose a later --landmark."
        )
    slopes = values.mul(time, axis=0).groupby(subject).sum().div(spread.where(spread > 0), axis=0)
    return slopes.rename_axis("subject")


def table_beside(source: Source, name: str) -> pd.DataFrame | None:
    """Another table of the same result."""
    if isinstance(source, pd.DataFrame):
        return tables_beside(source).get(name)
    if not isinstance(source, Path) or not source.name:
        return None
    path = source.with_name(f"{name}.tsv")
    is_result = (path.parent.parent / "run.json").is_file() and path.is_file()
    return read_table(path, Ledger(), text=_IDS) if is_result else None
