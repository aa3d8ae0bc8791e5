"""What is tested against the scores: the outcomes, their covariates and their references."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from alois.core.data import headings
from alois.core.data.levels import control_level, require_level, stage_order
from alois.core.data.views import require_column
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.design.batches import names_visits
from alois.design.confounders import Confounders, confounding
from alois.design.covariate_design import Covariate, design_matrix
from alois.design.covariates import MIN_GROUP, RARE, classify, is_groups
from alois.design.formula import SCORE, TIME, Formula
from alois.design.options import InferenceOptions, Survival
from alois.design.study_design import Design
from alois.design.subjects import NONE
from alois.design.survival_outcome import Outcome, find_outcome
from alois.stats.splines import is_curved

ELAPSED = "time since baseline"
MIN_PEOPLE = 2 * MIN_GROUP  # two groups of the smallest size
MAX_OUTCOME_LEVELS = 8  # groups of a column that no option names
MAX_PAIRWISE_LEVELS = 5  # more groups are only compared with the reference
_MIN_OBSERVED_SHARE = 0.8  # the share of people who must have a covariate that no option names
_PEOPLE_PER_COVARIATE = 8  # a default covariate is added only while each term has this many people


@dataclass(frozen=True)
class AnalysisPlan(Design):
    """A design with its outcomes and their covariates. All have the rows of `samples`."""

    columns: dict[str, pd.Series] = field(default_factory=dict)  # testable; reference level first
    survival: Sequence[Outcome] = ()
    covariates: Sequence[str] = ()  # of the models and the differences; they include `adjusted`
    coded: dict[str, np.ndarray] = field(default_factory=dict)  # their columns, with estimates
    splines: Collection[str] = ()  # those of them that are coded as splines
    outcomes: Sequence[str] = ()  # the columns that are modelled
    leading: Sequence[str] = ()  # those that the report leads with, and whose groups are compared
    ordered: Collection[str] = ()
    controlled: Collection[str] = ()  # columns whose reference was named, or is plainly a control
    formula: Formula | None = None

    def variables(self, *, of_samples: bool = False) -> tuple[pd.DataFrame, np.ndarray]:
        """What a formula may name, and the row of each row's baseline.

        The rows are the samples and, unless `of_samples`, later visits that have no view.
        """
        table, index = self.samples, self.samples.index
        first = np.arange(len(table))
        if self.timeline:
            elapsed = self.timeline.elapsed(index)
            kept = index if of_samples else elapsed.index[elapsed >= 0]
            table = self.timeline.table.loc[kept].assign(
                **{self.timeline.time: self.timeline.times}
            )
            table = table if TIME in table else table.assign(**{TIME: elapsed})
            first = kept.get_indexer(self.timeline.first_of(index)[kept])
        usable = {}
        for name, column in classify(table).usable.items():
            if is_groups(column):
                known = self.columns.get(name, column)
                order = known.cat.categories if is_groups(known) else column.cat.categories
                column = column.cat.set_categories([level for level in order if level != RARE])
            # Two numbers are two groups to a test, but stay numbers in a formula.
            usable[name] = table[name] if table[name].dtype.kind == "f" else column
        return pd.DataFrame(usable, table.index), first

    def given_time(self) -> "AnalysisPlan":
        """The plan for tests that pool visits. Those followed for longer have changed more."""
        timeline, index = self.timeline, self.samples.index
        if not (timeline and self.repeated_visits()) or timeline.time in self.leading:
            return self
        samples = self.samples.assign(**{ELAPSED: timeline.elapsed(index)})
        coded = design_matrix([Covariate.learn(samples[ELAPSED], Ledger())], samples, Ledger())
        return replace(
            self,
            samples=samples,
            adjust={**self.adjust, ELAPSED: [ELAPSED]},
            columns={name: one for name, one in self.columns.items() if name != timeline.time},
            covariates=[*self.covariates, ELAPSED],
            coded=self.coded | {ELAPSED: coded[:, 1:]},
        )

    def matrix(self, names: Sequence[str], measured: np.ndarray) -> np.ndarray:
        """The columns of these covariates, with a row of NaN for someone who lacks one.

        A batch may be blank only because a view is, so its estimate stands in for it. A number is a
        straight line unless it was adjusted for, or some column of `measured` is curved in it: a
        curve that cannot be seen cannot confound either.
        """
        lacking = self.samples[[n for n in names if n not in self.batches]].isna().any(axis=1)
        known, parts = ~lacking.to_numpy(), [np.empty((len(lacking), 0))]
        for name in names:
            columns = self.coded[name]
            is_optional = name in self.splines and name not in self.adjusted
            is_straight = is_optional and not is_curved(columns[known], measured[known])
            parts.append(columns[:, :1] if is_straight else columns)
        return np.where(known[:, None], np.hstack(parts), np.nan)

    def adjustment(self, without: str | None = None) -> np.ndarray:
        """The columns of the `adjusted` covariates, with estimates for their missing values."""
        empty = np.empty((len(self.samples), 0))
        return np.hstack([empty, *(self.coded[name] for name in self.adjusted if name != without)])

    def _with_confounders(self, outcome_name: str) -> tuple[Confounders, np.ndarray]:
        column = self.columns[outcome_name]
        known, terms = column.notna().to_numpy(), {name: self.coded[name] for name in self.adjusted}
        outcome = pd.get_dummies(column) if is_groups(column) else column.to_frame()
        return Confounders(terms).of_rows(known), outcome.to_numpy(float)[known]

    @property
    def diagnosis(self) -> np.ndarray | None:
        """The codes of the first leading outcome of groups, with -1 where it is missing."""
        grouped = (self.columns[name] for name in self.leading if is_groups(self.columns[name]))
        return next((column.cat.codes.to_numpy() for column in grouped), None)

    def contrasts(self, name: str) -> list[tuple[str, str]]:
        """Pairs of a group and the group that it is compared with."""
        levels = list(self.columns[name].cat.categories)
        pairs = [(later, first) for first, later in combinations(levels, 2)]
        return pairs if len(levels) <= MAX_PAIRWISE_LEVELS else pairs[: len(levels) - 1]

    @property
    def leading_names(self) -> list[str]:
        """The names of the primary outcomes, including survival outcomes."""
        return [*self.leading, *(outcome.name for outcome in self.survival)]

    def summary(self) -> dict[str, Any]:
        """The design as JSON values, for a result's summary."""
        grouped = [name for name in self.leading if is_groups(self.columns[name])]
        confounded = confounding({name: self._with_confounders(name) for name in self.leading})
        return (
            super().summary()
            | confounded
            | {
                "covariates": list(self.covariates),
                "given_time": self.given_time() is not self,
                "leading": self.leading_names,
                "references": {name: self.columns[name].cat.categories[0] for name in grouped},
                "controlled": [name for name in grouped if name in self.controlled],
            }
        )


def contrast_name(group: str, reference: str) -> str:
    """The label of a contrast, such as `AD vs control`."""
    return f"{group} vs {reference}"


def pattern_name(highest: str, lowest: str, *, of_two: bool) -> str:
    """The words for the groups in which a score is highest and lowest."""
    form = "higher in '{}' than in '{}'" if of_two else "highest in '{}', lowest in '{}'"
    return "no difference" if highest == lowest else form.format(highest, lowest)


def pair_wordings(first: str, second: str) -> list[str]:
    """Every text that a table may hold of two levels, so that the page can look up its alias."""
    patterns = (pattern_name(first, second, of_two=of_two) for of_two in (True, False))
    return [contrast_name(first, second), *patterns]


def make_plan(
    design: Design,
    options: InferenceOptions,
    ledger: Ledger,
    *,
    lead: Sequence[str] = (),
    views: Iterable[pd.DataFrame] = (),
) -> AnalysisPlan:
    """Choose the outcomes and covariates. `lead` names primary outcomes beside `--outcome`'s.

    `views` are not adjusted, and serve to estimate missing covariates.
    """
    samples, adjusted = design.samples, design.adjusted
    survival = [find_outcome(samples, Survival(*named)) for named in options.survival]
    covariates = list(dict.fromkeys([*adjusted, *_covariates(samples, options, lead, ledger)]))
    timed = [column for outcome in survival for column in outcome.columns]
    ledger.drop("column", "samples", adjusted, "not tested: it was adjusted for")
    columns = _testable(samples.drop(columns=list({*timed, *adjusted})), ledger)
    for flag in ("outcome", "reference", "order"):
        for name in getattr(options, flag):
            _require_testable(samples, columns, name, f"--{flag}", adjusted)
    controlled, ordered = set(), set()
    for name in [name for name, column in columns.items() if is_groups(column)]:
        if first := _first_levels(name, list(columns[name].cat.categories), options):
            controlled.add(name)
            ordered |= {name} if len(first) > 1 else set()
            rest = [level for level in columns[name].cat.categories if level not in first]
            columns[name] = columns[name].cat.set_categories(first + rest * (len(first) == 1))
    leading = [name for name in dict.fromkeys([*lead, *options.outcome]) if name in columns]
    leading = leading or _diagnosis({n: c for n, c in columns.items() if n not in covariates})
    outcomes = [
        name
        for name, column in columns.items()
        if not (options.outcome or name in covariates or names_visits(name))
        and not (design.timeline and name == design.timeline.time)
        and not (is_groups(column) and len(column.cat.categories) > MAX_OUTCOME_LEVELS)
    ]
    outcomes = list(dict.fromkeys([*leading, *options.order, *outcomes]))
    plan = AnalysisPlan(
        **vars(design),
        columns=columns,
        survival=survival,
        covariates=covariates,
        coded=_coded(design, coding := design.coding(covariates), views),
        splines={covariate.name for covariate in coding if covariate.knots},
        outcomes=outcomes,
        leading=leading,
        ordered=ordered,
        controlled=controlled,
    )
    if not options.model:
        return plan
    table, baseline = plan.variables()
    formula = Formula.parse(options.model, [SCORE, *table.columns.drop(SCORE, errors="ignore")])
    # Any positive scores will do, to refuse a formula before the fit.
    formula.terms(table.assign(**{SCORE: 1 + np.arange(len(table)) % 97.0}), baseline)
    return replace(plan, formula=formula)


def _coded(
    design: Design, covariates: Sequence[Covariate], views: Iterable[pd.DataFrame]
) -> dict[str, np.ndarray]:
    samples, names = design.samples, [covariate.name for covariate in covariates]
    # Only those that were taken out of the views are used where they are missing.
    is_complete = samples[design.adjusted].notna().all(axis=None)
    measured = (view.reindex(samples.index).to_numpy() for view in views if not is_complete)
    matrix = design_matrix(covariates, samples, Ledger(), measured)
    starts = np.cumsum([1, *(covariate.width for covariate in covariates)])
    return dict(zip(names, np.split(matrix, starts, axis=1)[1:-1], strict=True))


def _testable(samples: pd.DataFrame, ledger: Ledger) -> dict[str, pd.Series]:
    classified = classify(samples)
    for name, reason in classified.unusable.items():
        ledger.drop("column", "samples", [name], f"not tested: {reason}")
    testable = {}
    for name, column in classified.usable.items():
        if is_groups(column) and RARE in column.cat.categories:
            column = column.cat.remove_categories(RARE)
        if column.count() < MIN_PEOPLE:
            ledger.drop("column", "samples", [name], f"not tested: has under {MIN_PEOPLE} values")
        else:
            testable[name] = column
    return testable


def _require_testable(
    samples: pd.DataFrame,
    columns: dict[str, pd.Series],
    name: str,
    flag: str,
    adjusted: Sequence[str],
) -> None:
    require_column(samples, name, flag)
    if name not in columns:
        reason = classify(samples[[name]]).unusable.get(name, "has too few values, or is survival")
        reason = "is a batch, or was taken out by --adjust" if name in adjusted else reason
        raise InputError(f"{flag}: '{name}' cannot be an outcome, as it {reason}.")
    if flag != "--outcome" and not is_groups(columns[name]):
        raise InputError(
            f"{flag} is for groups, and '{name}' holds numbers. If they are codes, add "
            f"--column-type {name}=category."
        )


def _first_levels(name: str, levels: list[str], options: InferenceOptions) -> list[str]:
    """The reference, or all the levels if they were given in order. Nothing if it is not plain."""
    if name in options.order:
        named = [require_level(level, levels, name, "--order") for level in options.order[name]]
        if len(set(named)) < max(len(named), 2) or name in options.reference:
            raise InputError(
                f"--order takes two or more different groups of '{name}'. The first is the "
                "reference, so that needs no --reference."
            )
        return named
    if name in options.reference:
        return [require_level(options.reference[name], levels, name, "--reference")]
    if stages := stage_order(levels):
        return stages
    if control := control_level(levels):
        return [control]
    if name in options.outcome:
        raise InputError(
            f"Which group of '{name}' are the others compared with? It has {a_few(levels, 20)}. "
            f"Add --reference {name}=LEVEL."
        )
    return []


def _covariates(
    samples: pd.DataFrame, options: InferenceOptions, lead: Sequence[str], ledger: Ledger
) -> list[str]:
    if list(options.covariates) == [NONE] and NONE not in samples:
        return []
    for name in options.covariates:
        require_column(samples, name, "--covariates")
        if name in (*options.outcome, *lead):
            raise InputError(f"'{name}' is an outcome, so it cannot be in --covariates too.")
        if samples[name].nunique() < 2:
            raise InputError(f"--covariates: '{name}' has one value or none among those analysed.")
    if options.covariates:
        return list(options.covariates)
    usable, chosen = classify(samples).usable, list[str]()
    for kind in headings.USUAL_COVARIATES:
        named = [n for n in usable if headings.names_covariate(n, kind)]
        named = [n for n in named if n not in (*options.outcome, *lead)]
        if name := max(named, key=lambda name: samples[name].count(), default=""):
            if samples[name].notna().mean() < _MIN_OBSERVED_SHARE:
                ledger.note(
                    f"Many lack '{name}', so it is no covariate unless --covariates says so."
                )
            elif len(samples) >= _PEOPLE_PER_COVARIATE * (len(chosen) + 2):
                chosen.append(name)
    return chosen


def _diagnosis(columns: dict[str, pd.Series]) -> list[str]:
    """Of the columns that may hold it: one with controls, few gaps, few groups, a plain name."""

    def priority(name: str) -> tuple[bool, float, int, int]:
        levels = list(columns[name].cat.categories)
        gaps = columns[name].isna().mean() // 0.2
        return control_level(levels) is None, gaps, len(levels), len(name)

    named = [
        name
        for name, column in columns.items()
        if is_groups(column) and headings.names_diagnosis(name)
        if len(column.cat.categories) <= MAX_OUTCOME_LEVELS
    ]
    return sorted(named, key=priority)[:1]
