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
_AGE_SLACK = 0.3  # years by which a visit may lie off the nominal time that a table gives it
_MISTYPED_SHARE = 0.05  # of people, whose age may be wrong in one of the tables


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
            "visits. If it holds scores at baseline, head its ids 'id' instead of 'subject'."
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
    if are_slopes and (comparable := table_beside(source, "scores_over_time")) is not None:
        other = comparable
    is_joined = {"stage", "S1", "stage_0"} & set(columns) and other is not None
    if is_joined and not set(columns) <= set(other):  # type: ignore[arg-type]
        raise InputError(f"{label_of(source)} rests on later visits too. Give the table `stages`.")
    values = (other if are_slopes or is_joined else table).set_index("sample")[columns]  # type: ignore[union-attr]
    values = values.reindex(early["sample"]).set_axis(pd.Index(early["subject"], name="subject"))
    if not are_slopes:
        # A score may be missing at the last visit, whereas a blank subtype is an answer.
        return values.groupby(level=0).last(skipna=not is_joined)
    time = (0 * values).add(early["time"].to_numpy(), axis=0)  # with each column's own gaps
    time -= time.groupby(level=0).transform("mean").to_numpy()
    spread = (time**2).groupby(level=0).sum()
    if not (spread > 0).any(axis=None):
        raise InputError(
            f"Nobody has two visits up to the landmark, so {label_of(source)} gives no slope. "
            "Choose a later --landmark."
        )
    return (values * time.to_numpy()).groupby(level=0).sum() / spread.where(spread > 0)


def require_same_origin(earlier: pd.DataFrame, own: pd.DataFrame, column: str) -> None:
    """Refuse an earlier run in which people were older at time 0 than they are here.

    Its early visits would then lie after the landmark. Both tables have person, time and age. In
    `own`, the age may be that at entry.
    """
    earlier, own = (table.dropna().sort_values("time") for table in (earlier, own))
    within = earlier[["time", "age"]] - earlier.groupby("person").transform("mean")
    years_per_unit = (within["time"] @ within["age"]) / max(within["time"] @ within["time"], 1e-30)
    then, now = (
        (table["age"] - years_per_unit * table["time"]).groupby(table["person"]).first()
        for table in (earlier, own)
    )
    in_whole_years = any((table["age"] % 1 == 0).all() for table in (earlier, own))
    is_later = (then - now).dropna() > _AGE_SLACK + in_whole_years
    if is_later.mean() > _MISTYPED_SHARE:
        raise InputError(
            f"By their ages, {is_later.sum():,} people's '{column}' starts later in a --baseline "
            "than in the table of visits, so visits after the landmark would enter the forecast. "
            "Count time from the same origin in both analyses, or use dates."
        )


def table_beside(source: Source, name: str) -> pd.DataFrame | None:
    """Another table of the same result."""
    if isinstance(source, pd.DataFrame):
        return tables_beside(source).get(name)
    if not isinstance(source, Path) or not source.name:
        return None
    path = source.with_name(f"{name}.tsv")
    is_result = (path.parent.parent / "run.json").is_file() and path.is_file()
    return read_table(path, Ledger(), text=_IDS) if is_result else None
