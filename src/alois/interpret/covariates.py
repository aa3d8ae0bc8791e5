"""Which typed columns of a sample table can be tested and shown, and which must be left alone."""

from dataclasses import dataclass, field

import pandas as pd

from alois.data.columns import ColumnType, as_type, type_of
from alois.data.levels import control_level

MIN_GROUP = 3  # a rarer level is neither named nor tested
MAX_LEVELS = 80
MOST_NAMED_LEVELS, NAMED_SIZE = 8, 20  # more levels are named only if the typical one is so large
RARE = "(rare levels)"
_PERSONAL = {ColumnType.ID: "looks like an identifier", ColumnType.DATE: "is a date"}


@dataclass
class Covariates:
    """`usable` holds floats for numbers and categoricals for groups."""

    usable: dict[str, pd.Series] = field(default_factory=dict)
    unusable: dict[str, str] = field(default_factory=dict)  # column to reason


def classify(samples: pd.DataFrame) -> Covariates:
    found = Covariates()
    for name in sorted(samples.columns, key=lambda name: (str(name).lower(), str(name))):
        usable = _usable(samples[name])
        if isinstance(usable, str):
            found.unusable[name] = usable
        else:
            found.usable[name] = usable
    return found


def is_groups(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def as_groups(column: pd.Series) -> pd.Series:
    """The levels that are there, as text, in their natural order."""
    return as_type(column, ColumnType.CATEGORY)


def reference_first(groups: pd.Series, reference: str | None = None) -> pd.Series:
    """By default the reference is the control, if a name says which that is."""
    levels = list(groups.cat.categories)
    first = reference or control_level(levels)
    return groups.cat.reorder_categories(sorted(levels, key=lambda level: level != first))


def _usable(column: pd.Series) -> pd.Series | str:
    """The column as numbers or groups, or the reason that it is neither."""
    distinct = column.nunique()
    if distinct < 2:
        return "has fewer than two values"
    if type_of(column) in _PERSONAL:
        return _PERSONAL[type_of(column)]
    if type_of(column) == ColumnType.NUMBER and distinct > 2:  # two values are two groups
        return column.astype(float)
    if column.dropna().astype(str).isin(column.index.astype(str)).mean() > 0.5 and distinct > 2:
        return _PERSONAL[ColumnType.ID]
    groups = _unnamed_if_personal(as_groups(column))
    sizes = groups.value_counts(sort=False)
    if len(sizes) > MAX_LEVELS:
        return f"has over {MAX_LEVELS} levels"
    common = list(sizes.index[sizes >= MIN_GROUP])
    if len(common) < 2:
        return f"has fewer than two groups of {MIN_GROUP}"
    if len(common) < len(sizes):
        named = groups.astype(object).where(groups.isin(common) | groups.isna(), RARE)
        return named.astype(pd.CategoricalDtype(list(dict.fromkeys([*common, RARE]))))
    return groups


def _unnamed_if_personal(groups: pd.Series) -> pd.Series:
    """Levels that may be donors or families get numbers, whatever the column is called.

    They are small, and either many or written as ids are.
    """
    sizes = groups.value_counts()
    coded = sizes.index.astype(str).str.contains(r"\d{3}").mean() > 0.5 and len(sizes) > 3
    if sizes.median() >= NAMED_SIZE or (len(sizes) <= MOST_NAMED_LEVELS and not coded):
        return groups
    return groups.cat.rename_categories({old: f"group {n}" for n, old in enumerate(sizes.index, 1)})
