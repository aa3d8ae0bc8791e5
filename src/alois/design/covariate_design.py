"""Covariates as the columns of a regression, coded alike in the fit and on a second cohort."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from alois.core.data.columns import ColumnType, as_quantity, indicators, type_of
from alois.core.data.headings import names_codes
from alois.core.data.levels import fold_levels
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.core.plurals import count_text
from alois.core.result import ResultData
from alois.design.batches import batch_labels, is_nested
from alois.design.covariates import MIN_GROUP, MIN_NAMED_GROUP
from alois.design.missing_covariates import estimate_missing
from alois.stats.splines import choose_knots, natural_spline

_SAMPLES_OF_A_PERSON = 10  # levels that are typically larger than this are groups
_MIN_DONOR_LEVELS = 4  # two or three levels are groups, however small
MIN_NEW_BATCH = 10  # samples; the mean and spread of fewer would mostly be those of the people


@dataclass(frozen=True)
class Covariate:
    """The coding of one covariate: a natural cubic spline, or centred dummy variables.

    A level that has no column of its own stands at the cohort's average.
    """

    name: str
    levels: Sequence[str]  # empty for a number
    means: Sequence[float]  # the levels' shares; or the mean of a number and of its curved terms
    scale: float = 1.0
    personal: bool = False  # its levels may be people or families
    knots: Sequence[float] = ()  # in standard deviations from the mean; none for a straight line
    is_batch: bool = False
    blank_share: float = 0.0  # of a batch column, if its blank cells count as a batch too
    within: Sequence[str] = ()  # other columns of batches, in each of which its levels start anew
    rare: Sequence[int] = ()  # the positions of levels that too few people have to be named

    @classmethod
    def learn(cls, values: pd.Series, ledger: Ledger, *, curved: bool = True) -> "Covariate":
        """Learn the coding from the fitted people. A number with two values is a category."""
        numbers = as_quantity(values)
        if numbers is None or numbers.nunique() <= 2:
            # The effect of a level that one sample has would be that sample's measured values.
            learned = cls._of_levels(values, min_size=2)
            ledger.note(
                f"'{values.name}' was adjusted for as a category with "
                f"{count_text(len(learned.levels), 'level')}."
            )
            return learned
        mean, scale = float(numbers.mean()), float(numbers.std())
        standard = (numbers.dropna().to_numpy(float) - mean) / scale
        knots = choose_knots(standard) if curved else np.zeros(0)
        means = [mean, *natural_spline(standard, knots)[:, 1:].mean(axis=0).tolist()]
        return cls(str(values.name), [], means, scale, knots=knots.tolist())

    @classmethod
    def of_batches(cls, batches: pd.DataFrame, name: str) -> "Covariate":
        """The coding of one column of batches, whose levels are harmonised in level and spread.

        Each site may number its plates from 1. So where the combinations with the earlier columns
        are large enough to be estimated, those are the levels.
        """
        within = list(batches.columns[: batches.columns.get_loc(name)])
        within = [other for other in within if not is_nested(batches[name], batches[other])]
        combined = cls(name, [], [], within=within).cells(batches)
        sizes = combined.groupby(combined, observed=True).transform("size")
        if not sizes.median() >= MIN_NEW_BATCH:
            within = []
        values = combined if within else batches[name]
        learned, blank = cls._of_levels(values, MIN_GROUP), values.isna()
        share = float(blank.mean()) if blank.sum() >= MIN_GROUP else 0.0
        return replace(learned, is_batch=True, blank_share=share, within=within)

    def cells(self, samples: pd.DataFrame) -> pd.Series:
        """Its value in each sample."""
        if not self.within:
            return samples[self.name]
        names = [name for name in (*self.within, self.name) if name in samples]
        return batch_labels(samples, names).where(samples[self.name].notna()).rename(self.name)

    @classmethod
    def _of_levels(cls, values: pd.Series, min_size: int) -> "Covariate":
        sizes = fold_levels(values.dropna()).value_counts().sort_index()
        personal, sizes = _may_be_donors(sizes, values), sizes[sizes >= min_size]
        rare = np.flatnonzero(sizes < MIN_NAMED_GROUP).tolist()
        shares = list(sizes / sizes.sum())
        return cls(str(values.name), list(sizes.index), shares, personal=personal, rare=rare)

    def save_in(self, result: ResultData) -> dict[str, Any]:
        """Return its entry for `model.json`, withholding levels that may point to people."""
        label = f"levels of {self.name}"
        if hidden := list(self.levels) if self.personal else [self.levels[n] for n in self.rare]:
            result.withhold(label, hidden)
        aliases = {name: f"withheld {n}" for n, name in enumerate(result.withheld(label))}
        return asdict(self) | {"levels": [aliases.get(name, name) for name in self.levels]}

    @classmethod
    def saved_in(cls, result: ResultData, entry: dict[str, Any]) -> "Covariate":
        """Restore a covariate from its entry, with any withheld levels that the result has."""
        withheld = result.withheld(f"levels of {entry['name']}")
        names = {f"withheld {n}": name for n, name in enumerate(withheld)}
        return replace(cls(**entry), levels=[names.get(name, name) for name in entry["levels"]])

    @property
    def width(self) -> int:
        """The number of its columns in the design matrix."""
        is_category = bool(self.levels) or not self.means
        return max(len(self.means) - is_category, 0) + bool(self.blank_share)

    def columns(self, values: pd.Series, ledger: Ledger) -> np.ndarray:
        """Its columns of the design matrix, with NaN where it is missing.

        The first level is the reference, and has none.
        """
        if self.means and not self.levels:
            numbers = as_quantity(values)
            if numbers is None:
                examples = a_few(values.dropna().unique(), 3)
                raise InputError(f"'{self.name}' was a number in the fit, but holds {examples}.")
            standard = (numbers.to_numpy(float) - self.means[0]) / self.scale
            return natural_spline(standard, np.array(self.knots)) - [0, *self.means[1:]]
        coded, blank = indicators(values, self.levels), values.isna().to_numpy()
        if not self.is_batch and (unseen := int((np.isnan(coded).all(axis=1) & ~blank).sum())):
            ledger.note(
                f"{count_text(unseen, 'sample')} had a '{self.name}' that was too rare in the fit, "
                "or not in it, and stood at the average."
            )
        coded = np.nan_to_num(coded - np.array(self.means))[:, 1:]
        coded[blank] = np.nan
        return np.c_[coded, blank - self.blank_share] if self.blank_share else coded


class Batches(NamedTuple):
    """One column of batches, as it lies in a design matrix and among some samples."""

    columns: slice  # of the design matrix: the centred indicators of all levels but the first
    shares: np.ndarray  # of each level in the fit
    members: np.ndarray  # samples by levels
    new: list[np.ndarray]  # a mask of each batch that the fit lacks, if it is large enough


def design_matrix(
    covariates: Sequence[Covariate],
    samples: pd.DataFrame,
    ledger: Ledger,
    views: Iterable[np.ndarray] | None = None,
) -> np.ndarray:
    """The design matrix: an intercept, then each covariate's columns.

    Missing covariates are estimated from the `views`, or without any are the average. A column of
    batches may be absent, and everyone is then of the average batch.
    """
    if absent := [c.name for c in covariates if c.name not in samples and not c.is_batch]:
        raise InputError(f"The fit adjusted for {a_few(absent)}. Give those columns in --samples.")
    parts = []
    filled = "taken as the average" if views is None else "estimated from their measurements"
    for covariate in covariates:
        if covariate.name in samples and samples[covariate.name].notna().any():
            parts.append(covariate.columns(covariate.cells(samples), ledger))
        else:
            parts.append(np.zeros((len(samples), covariate.width)))
            ledger.note(f"Nobody has a '{covariate.name}', so all stood at the fit's average.")
        if n_missing := int(np.isnan(parts[-1]).any(axis=1).sum()):
            ledger.note(
                f"'{covariate.name}' is missing for {count_text(n_missing, 'sample')}. For the "
                f"adjustment, it was {filled}."
            )
    return estimate_missing(np.hstack([np.ones((len(samples), 1)), *parts]), views or ())


def require_enough_people(design: np.ndarray, people: int, view: str) -> None:
    """Refuse a design matrix that would take over half of a view's degrees of freedom."""
    if design.shape[1] > people / 2:
        raise InputError(
            f"The covariates and batches ask for {design.shape[1] - 1} effects from {people} "
            f"people in '{view}'. Give fewer in --adjust or --batch, or merge their rare levels."
        )


def record_adjustment(
    view: str, covariates: Sequence[Covariate], samples: pd.DataFrame, ledger: Ledger
) -> None:
    """Record the steps that took these covariates out of a view."""
    given = [covariate for covariate in covariates if covariate.name in samples]
    if names := [covariate.name for covariate in given if not covariate.is_batch]:
        ledger.step("adjustment", view, covariates=names)
    if degrees := {covariate.name: covariate.width for covariate in given if covariate.knots}:
        ledger.step("splines", degrees=degrees)
    if names := [covariate.name for covariate in given if covariate.is_batch]:
        ledger.step("harmonisation", view, batches=names)
    if names := [covariate.name for covariate in given if samples[covariate.name].hasnans]:
        ledger.step("estimated_covariates", covariates=names)


def batches_in(covariates: Sequence[Covariate], samples: pd.DataFrame) -> list[Batches]:
    """The covariates that are batches, for the `design_matrix` of the same samples."""
    batches, start = [], 1
    for covariate in covariates:
        if covariate.is_batch and covariate.name in samples:
            cells = covariate.cells(samples)
            members = np.nan_to_num(indicators(cells, covariate.levels))
            unlisted = fold_levels(cells).where(~members.any(axis=1))
            sizes = unlisted.value_counts().sort_index()
            new = [(unlisted == name).to_numpy() for name in sizes.index[sizes >= MIN_NEW_BATCH]]
            columns = slice(start, start + len(covariate.levels) - 1)
            batches.append(Batches(columns, np.array(covariate.means), members, new))
        start += covariate.width
    return batches


def _may_be_donors(sizes: pd.Series, column: pd.Series) -> bool:
    """Many small levels may be donors whatever the column is called, unless it names sites.

    This only keeps names out of the saved model, so it suspects as few as four plain words.
    `covariates.may_be_people` renames levels in the tables, and so asks for more evidence.
    """
    small = len(sizes) >= _MIN_DONOR_LEVELS and sizes.median() <= _SAMPLES_OF_A_PERSON
    are_ids = type_of(column) == ColumnType.ID
    return bool(are_ids or (small and not names_codes(str(column.name))))
