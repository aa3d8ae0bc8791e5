"""Which columns of a sample table are numbers, which are groups, and which must be left alone."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

MIN_GROUP = 3  # a rarer level is neither named nor tested
MAX_LEVELS = 80
RARE = "(rare levels)"
IDENTIFIER = "looks like an identifier"

_PERSON = "subj|subject|patient|participant|donor|person|individual|sample|specimen|family|case"
_PERSON_NAME = re.compile(
    rf"({_PERSON}|first|last|sur|full|file)? ?(id|identifier|name)"
    rf"|({_PERSON}) ?(no|nr|num|number|code)?"
    r"|(pt|r|i|f|p|e|proj|u|gu|uu|imageu|loniu) ?id|mrn|pat|mat|dob|(.* )?(barcode|accession)"
)
_ID_NAME = re.compile(r".* (id|identifier)|unnamed \d+")
_CODE_NAME = re.compile(r"(site|batch|plate|cent(er|re)|scanner|chip|cluster)( ?(id|no|number))?")
_NUMBER = r"\d+(?:\.\d+)?"
_LOOSE_NUMBER = rf"^[<>≤≥]?=?\s*(-?{_NUMBER}(?:[eE][-+]?\d+)?)\s*(?:\+|[-\u2013]\s*({_NUMBER}))?$"


@dataclass
class Covariates:
    """`usable` holds floats for numbers and categoricals for groups."""

    usable: dict[str, pd.Series] = field(default_factory=dict)
    unusable: dict[str, str] = field(default_factory=dict)  # column to reason
    loosely_read: list[str] = field(default_factory=list)  # numbers found among text


def classify(samples: pd.DataFrame) -> Covariates:
    found = Covariates()
    for name in sorted(samples.columns, key=lambda name: (str(name).lower(), str(name))):
        typed = _typed(str(name), samples[name])
        if isinstance(typed, str):
            found.unusable[name] = typed
            continue
        found.usable[name] = typed
        if not is_groups(typed) and samples[name].dtype.kind not in "biuf":
            found.loosely_read.append(name)
    return found


def is_groups(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def as_groups(column: pd.Series) -> pd.Series:
    """Levels as text, in their natural order."""
    text = _as_text(column)
    levels = sorted(text.dropna().unique(), key=_natural_order)
    return text.astype(pd.CategoricalDtype(levels))


def _typed(name: str, column: pd.Series) -> pd.Series | str:
    """The column as numbers or groups, or the reason that it is neither."""
    words = re.sub(r"[\W_]+", " ", re.sub("(?<=[a-z])(?=[A-Z])", " ", name)).strip().lower()
    present = column.dropna()
    if present.nunique() < 2:
        return "has fewer than two values"
    numbers = as_numbers(column)
    if _is_identifier(words, present, numbers):
        return IDENTIFIER
    if numbers is not None and numbers.nunique() > 2 and not _CODE_NAME.fullmatch(words):
        return numbers
    groups = as_groups(column)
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


def _is_identifier(words: str, present: pd.Series, numbers: pd.Series | None) -> bool:
    n, distinct = len(present), (present if numbers is None else numbers).nunique()
    if distinct <= 2:
        return False
    many = distinct > max(n / 3, 4)
    if _PERSON_NAME.fullmatch(words) or (many and _ID_NAME.fullmatch(words)):
        return True
    if numbers is None and many:
        return True
    if numbers is not None and (numbers.dropna() % 1).any():
        return False
    # Row numbers: whole, all different, and packed more tightly than chance would leave them.
    if numbers is not None and distinct == n > 8 and np.ptp(numbers.dropna()) < n + n * n / 100:
        return True
    # Part of the id, such as the RID in a PTID or the person in a replicate's name.
    text = _as_text(present)
    within = np.mean([value in str(person) for person, value in text.items()])
    return bool(distinct > 8 and within > 0.9)


def as_numbers(column: pd.Series) -> pd.Series | None:
    """A bound (`>1700`, `100+`) counts as that number and a range (`90-94`) as its middle."""
    if column.dtype.kind in "iuf":
        return column.astype(float).where(lambda x: np.isfinite(x))
    parts = column.astype(object).map(str).str.strip().str.extract(_LOOSE_NUMBER).astype(float)
    parts.loc[parts[1] < parts[0]] = np.nan  # such as 2011-03
    numbers = parts.mean(axis=1)
    if parts[1].count() > numbers.count() / 2 and numbers.nunique() <= 8:
        return None  # bands, such as of age
    return numbers if numbers.count() >= 0.8 * column.count() else None


def _as_text(column: pd.Series) -> pd.Series:
    values = column.astype(object)
    return values.map({v: f"{v:.15g}" if isinstance(v, float) else str(v) for v in values.dropna()})


def _natural_order(level: str) -> list[tuple[float, str]]:
    parts = re.split(rf"({_NUMBER})", level)
    return [(float(p), p) if i % 2 else (0, p.casefold()) for i, p in enumerate(parts)]
