"""Which typed columns of a sample table can be tested and shown, and which must be left alone."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from alois.core.data.cells import as_text, looks_like_dates
from alois.core.data.columns import ColumnType, as_type, infer_type, type_of
from alois.core.data.headings import (
    describes_disease,
    names_codes,
    names_covariate,
    names_people,
    words_of,
)
from alois.core.data.levels import are_diagnoses, find_level

MIN_GROUP = 3  # people; a rarer level is neither named nor tested
MIN_NAMED_GROUP = 10  # people; the name of a smaller site or batch could point to one of them
MAX_LEVELS = 80  # a column with more is nearer to an identifier than to a grouping
MAX_NAMED_LEVELS, NAMED_SIZE = 8, 20  # more levels are named only if the typical one is so large
_MAX_SAMPLES_PER_DONOR = 5  # of one donor
_LARGEST_DONOR = 10  # samples; a column with a larger level holds groups, unless its heading says
_OF_AGE = re.compile(r"\b(age|time ?(point)?|stage|group)\b")
RARE = "(rare levels)"
DONOR_CODE = "donor code"  # the heading of a view's column that only its values show to be donors
_PERSONAL = {ColumnType.ID: "looks like an identifier", ColumnType.DATE: "is a date"}


@dataclass
class Covariates:
    """A sample table's columns, sorted by use. `usable` holds floats and categoricals."""

    usable: dict[str, pd.Series] = field(default_factory=dict)
    unusable: dict[str, str] = field(default_factory=dict)  # column to reason


def classify(samples: pd.DataFrame) -> Covariates:
    """Sort the columns into those that can be tested and those that cannot."""
    covariates, donors, ages = Covariates(), _donors(samples), _ages(samples)
    for name in sorted(samples.columns, key=lambda name: (str(name).lower(), str(name))):
        usable = _usable(samples[name], donors, ages)
        if isinstance(usable, str):
            covariates.unusable[name] = usable
        else:
            covariates.usable[name] = usable
    return covariates


def is_groups(column: pd.Series) -> bool:
    """Whether a column is categorical."""
    return isinstance(column.dtype, pd.CategoricalDtype)


def as_groups(column: pd.Series) -> pd.Series:
    """The levels that are there, as text, in their natural order."""
    return as_type(column, ColumnType.CATEGORY)


def _usable(column: pd.Series, donors: list[np.ndarray], ages: list[pd.Series]) -> pd.Series | str:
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
    groups = _unnamed_if_personal(as_groups(column), ages)
    sizes = _people_in(groups, donors)
    if len(sizes) > MAX_LEVELS:
        return f"has over {MAX_LEVELS} levels"
    common = list(sizes.index[sizes >= MIN_GROUP])
    if len(common) < 2:
        return f"has fewer than two groups of {MIN_GROUP}"
    if len(common) < len(sizes):
        named = groups.astype(object).where(groups.isin(common) | groups.isna(), RARE)
        return named.astype(pd.CategoricalDtype(list(dict.fromkeys([*common, RARE]))))
    return groups


def may_be_people(heading: str, sizes: pd.Series) -> bool:
    """Whether levels of these sizes may be donors or families, whatever the column is called.

    They are small, and either many or written as ids are: `B1042`, or `D1` to `D6` for a few.
    """
    names = sizes.index.astype(str)
    if sizes.median() >= NAMED_SIZE or len(sizes) < 3:
        return False
    coded = len(sizes) > 3 and names.str.contains(r"\d{3}").mean() > 0.5
    numbered = sizes.max() <= _MAX_SAMPLES_PER_DONOR and names.str.fullmatch(r"\D+\d+").all()
    return len(sizes) > MAX_NAMED_LEVELS or coded or (numbered and not describes_disease(heading))


def holds_donors(cells: pd.Series) -> bool:
    """Whether an untyped column says whose each sample is, and some people have several."""
    heading, sizes = str(cells.name), as_text(cells).value_counts()
    if len(sizes) < 3 or sizes.max() < 2:
        return False
    if names_people(heading):
        return True
    if names_codes(heading) or looks_like_dates(cells) or sizes.max() > _LARGEST_DONOR:
        return False
    # Free text also repeats by chance, but only here and there.
    regular = sizes.median() > 1 or sizes.index.str.fullmatch(r"\S*\d\S*").all()
    return bool(regular and (may_be_people(heading, sizes) or infer_type(cells) == ColumnType.ID))


def nameable_levels(samples: pd.DataFrame, column: str) -> list[str]:
    """The levels of a column that point to no one: they are neither rare nor donors."""
    groups = as_groups(samples[column])
    sizes = groups.value_counts(sort=False)
    if are_diagnoses(list(sizes.index)) and describes_disease(column):
        return list(sizes.index[sizes >= MIN_GROUP])
    if type_of(samples[column]) in _PERSONAL or _are_personal(groups, _ages(samples)):
        return []
    return list(sizes.index[_people_in(groups, _donors(samples)) >= MIN_GROUP])


def common_levels(
    samples: pd.DataFrame, named: Iterable[tuple[str, Sequence[str]]]
) -> dict[str, list[str]]:
    """By column, those of the levels that options name which point to no one."""
    common: dict[str, list[str]] = {}
    for column, levels in named:
        nameable = nameable_levels(samples, column)
        common.setdefault(column, []).extend(n for n in levels if find_level(n, nameable))
    return common


def _ages(samples: pd.DataFrame) -> list[pd.Series]:
    return [column for name, column in samples.items() if names_covariate(str(name), "age")]


def _are_personal(groups: pd.Series, ages: list[pd.Series]) -> bool:
    """Whether the levels may be people, or all the samples in each of them are of one age."""
    sizes, heading = groups.value_counts(), str(groups.name)
    of_one_age = len(sizes) > 3 and any(
        age.nunique() > len(sizes) / 2 and age.groupby(groups, observed=True).nunique().max() == 1
        for age in ages
    )
    reveals_age = of_one_age and not _OF_AGE.search(words_of(heading))
    return may_be_people(heading, sizes) or reveals_age


def _unnamed_if_personal(groups: pd.Series, ages: list[pd.Series]) -> pd.Series:
    if not _are_personal(groups, ages):
        return groups
    sizes = groups.value_counts()
    return groups.cat.rename_categories({old: f"group {n}" for n, old in enumerate(sizes.index, 1)})


def _people_in(groups: pd.Series, donors: list[np.ndarray]) -> pd.Series:
    """Four samples of one donor are one person."""
    sizes = groups.value_counts(sort=False)
    for codes in donors:
        donor_counts = pd.Series(codes).groupby(groups.array, observed=False).nunique()
        sizes = sizes.clip(upper=donor_counts.to_numpy())
    return sizes


def _donors(samples: pd.DataFrame) -> list[np.ndarray]:
    """For each column of ids that repeat, a number for each sample."""
    groupings = []
    for _, column in samples.items():
        if type_of(column) == ColumnType.ID:
            codes = pd.factorize(column)[0]
            codes = np.where(codes < 0, codes.max(initial=0) + np.cumsum(codes < 0), codes)
            sizes = np.bincount(codes, minlength=1)
            # One word that many share, such as `none` among free text, is no donor.
            if len(sizes) >= 2 * MIN_GROUP and 1 < sizes.max() <= len(codes) / 4:
                groupings.append(codes)
    return groupings
