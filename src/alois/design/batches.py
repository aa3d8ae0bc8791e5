"""The columns of a sample table that say where, when or on what a sample was measured."""

import re
from collections.abc import Collection, Sequence

import pandas as pd

from alois.core.data.columns import ColumnType, type_of
from alois.core.data.headings import words_of
from alois.core.data.levels import are_diagnoses, fold_levels
from alois.core.data.views import require_column
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.design.covariates import MIN_GROUP, may_be_people
from alois.design.subjects import NONE

_SUFFIX = r"( ?(id|identifier|name|no|nr|num|number|code|model|\d))?"
# A place must end its heading, as `site of onset` is clinical. A unit of the laboratory need not.
_PLACE = re.compile(
    r"((.* )?(site|cent(er|re)|clinic|hospital|cohort|study|data ?set|institution|brain ?bank)"
    rf"|(nacc)?adc){_SUFFIX}"
)
_LABORATORY = re.compile(
    r".*(batch|(?<!tem)plate|scanner|manufacturer|flow ?cell)(id|no|nr|num|\d)?"
    r"(?!.* (size|position|well|row|col|column|order)\b)( .*)?"
)
# As in `years in study` and `birth cohort`, which say something of the person.
_PERSONAL = re.compile(r"\b(age|birth|years?|months?|weeks?|days?|time|in|on|at|since|completed)\b")
_VISIT = re.compile(
    r"(visit|vis|viscode|timepoint|time( point)?|wave|session|follow ?up|fu|occasion"
    r"|(visit |study |fu )?(day|week|month|year)s?)"
    r"( ?(id|no|nr|num|number|code|name|label|time|bl|\d|(since|from|after) (baseline|bl|entry)))?"
)


def find_batches(
    samples: pd.DataFrame, named: Sequence[str], others: Collection[str], ledger: Ledger
) -> list[str]:
    """The columns that `--batch` names, and those that their headings give away.

    `none` among the names turns the search off. It passes over `others`, which have another role.
    """
    search = NONE not in named or NONE in samples
    named = [name for name in named if name != NONE or search]
    for name in named:
        _require_batch(samples, name, others)
    found = [
        name
        for name in samples
        if search and name not in (*named, *others) and _holds_batches(samples[name])
    ]
    found.sort(key=lambda name: not _PLACE.fullmatch(words_of(name)))
    if found:
        ledger.note(
            f"Batches were found in {a_few(found)}, and allowed for. --batch names other columns, "
            "and --batch none turns this off."
        )
    return [*named, *found]


def batch_labels(samples: pd.DataFrame, columns: Sequence[str]) -> pd.Series:
    """Each sample's combination of levels, as in `Berlin / plate 2`, in one spelling."""
    labels = pd.Series("", samples.index, object)
    for name in columns:
        text = samples[name].astype(object).map(str, na_action="ignore")
        spelled = text.groupby(fold_levels(text)).transform("first").fillna("unknown")
        labels = spelled if name == columns[0] else labels + " / " + spelled
    return labels.astype(object)


def has_several(batches: pd.Series) -> bool:
    """Whether a column holds more than one batch. Its blank cells may be another."""
    return fold_levels(batches).nunique() + (batches.isna().sum() >= MIN_GROUP) > 1


def is_nested(inner: pd.Series, outer: pd.Series) -> bool:
    """Whether each level of `inner` lies within one level of `outer`, as sites do in countries."""
    inner, outer = (fold_levels(column).fillna("") for column in (inner, outer))
    is_large = inner.map(inner.value_counts()) >= MIN_GROUP  # only those have effects of their own
    return bool(outer.groupby(inner.where(is_large, "")).nunique().max() == 1)


def names_visits(heading: str) -> bool:
    """Whether a column says when a visit took place, as `VISCODE` and `month` do."""
    return _VISIT.fullmatch(words_of(heading)) is not None


def _holds_batches(column: pd.Series) -> bool:
    """Some studies call their diagnostic groups cohorts, so the levels have a say too."""
    words = words_of(str(column.name))
    is_place = _PLACE.fullmatch(words) and not _PERSONAL.search(words)
    if not (is_place or _LABORATORY.fullmatch(words)):
        return False
    sizes = fold_levels(column).value_counts()
    if "study" in words and may_be_people(words, sizes):  # a study id is often the participant's
        return False
    are_shared = sizes[sizes >= MIN_GROUP].sum() > sizes.sum() / 2
    return has_several(column) and are_shared and not are_diagnoses(list(sizes.index))


def _require_batch(samples: pd.DataFrame, name: str, others: Collection[str]) -> None:
    require_column(samples, name, "--batch")
    if name in others:
        raise InputError(f"'{name}' is an outcome or a predictor, so it cannot be in --batch too.")
    if type_of(samples[name]) == ColumnType.ID:
        raise InputError(f"'{name}' names people, so it cannot be in --batch.")
    if (count := fold_levels(samples[name]).nunique()) > max(samples[name].count() / 2, 1):
        raise InputError(
            f"--batch: '{name}' gives {count:,} batches of {samples[name].count():,} samples. Name "
            "a column of sites or plates, which many people share."
        )
