"""The default mixed models: who changes faster, and which baseline scores predict change."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np
import pandas as pd

from alois.core.data import headings
from alois.core.data.levels import stage_order
from alois.core.data.timeline import Timeline
from alois.core.parallel.runner import Runner
from alois.design.analysis_plan import AnalysisPlan
from alois.design.batches import names_visits
from alois.design.covariates import MIN_GROUP, classify, is_groups
from alois.interpret.visits.schema import RATES, TRAJECTORIES
from alois.stats.mixed import MixedFit, fit_mixed
from alois.stats.regression.estimates import covariate_basis
from alois.stats.repeated_measures import MIN_REPEATED_UNITS

_LINE_POINTS = 9
_MAX_FEATURE_OUTCOMES = 3  # each takes a model for every feature


class Question(StrEnum):
    """What a row of `changes` answers. Each value is its words in the column `question`."""

    RATE = "rate"
    DIFFERENCE = "difference in rate"
    PREDICTION = "baseline predicts change"
    FORMULA = "formula"


@dataclass(frozen=True)
class Growth:
    """The parts of the models of change. Arrays have the rows of the plan's samples."""

    plan: AnalysisPlan
    timeline: Timeline
    runner: Runner

    @cached_property
    def first(self) -> np.ndarray:
        """The row of each sample's baseline, which is its person's first sample."""
        samples = self.plan.samples.index
        return np.asarray(samples.get_indexer(self.timeline.first_of(samples)[samples]))

    @cached_property
    def elapsed(self) -> pd.Series:
        """The time since baseline, at every visit."""
        return self.timeline.elapsed(self.plan.samples.index)

    @cached_property
    def time(self) -> np.ndarray:
        """The time since baseline of each sample."""
        return np.asarray(self.elapsed[self.plan.samples.index], float)

    def repeats(self, values: np.ndarray) -> np.ndarray:
        """A mask of the columns that vary within enough people."""
        grouped = pd.DataFrame(values, copy=False).groupby(self.first)
        return np.asarray(((grouped.max() - grouped.min()) > 0).sum() >= MIN_REPEATED_UNITS)

    def nuisance(self, name: str = "") -> np.ndarray:
        """The covariates at baseline and the batches at each visit, centred and uncorrelated."""
        plan = self.plan
        names = [n for n in plan.covariates if n not in (name, self.timeline.time, *plan.batches)]
        # Where people enter at different times, such as ages, that is a covariate of its own.
        entry = self.timeline.times[plan.samples.index].to_numpy()[self.first]
        has_origin = self.timeline.table[self.timeline.time].dtype.kind != "M"
        lacking = plan.samples[names].isna().any(axis=1).to_numpy()[self.first]
        parts = [
            plan.coded[n][self.first][
                :, : None if n in plan.adjusted or n not in plan.splines else 1
            ]
            for n in names
        ]
        matrix = np.column_stack(
            [*parts, *(plan.coded[n] for n in plan.batches), entry * has_origin]
        )
        basis = covariate_basis(matrix[~lacking]) * np.sqrt((~lacking).sum())
        nuisance = np.full((len(matrix), basis.shape[1]), np.nan)
        nuisance[~lacking] = basis
        return nuisance

    @cached_property
    def comparisons(self) -> dict[str, pd.Series]:
        """Each outcome whose baseline value may go with the rate of change, the leading first."""
        plan, found = self.plan, {}
        is_followed = np.bincount(self.first, minlength=len(self.first)) > 1
        for name in plan.outcomes:
            column = plan.columns[name].iloc[self.first].reset_index(drop=True)
            if is_groups(column):
                sizes = column[is_followed].value_counts(sort=False)
                levels = list(sizes.index[sizes >= MIN_GROUP])
                if sizes.index[0] not in levels:  # the mildest stage then serves as the reference
                    levels = stage_order(levels) or levels
                column = column.cat.set_categories(levels)
            is_asked = is_groups(column) or (name in plan.leading and name not in self.outcomes)
            if is_asked and column.nunique() > 1:
                found[name] = column
        return found

    @cached_property
    def outcomes(self) -> dict[str, pd.Series]:
        """The numbers of the sample table that are measured again and again, at every visit."""
        table, subjects, found = self.timeline.table, self.timeline.subjects, {}
        usable, leading = classify(table).usable, self.plan.leading
        names = [n for n in leading if n in usable and not is_groups(usable[n])] or list(usable)
        for name in sorted(names, key=lambda name: not headings.describes_disease(name)):
            is_other = name in (*self.plan.covariates, self.timeline.time) or names_visits(name)
            if (
                is_groups(usable[name])
                or is_other
                or (headings.names_nuisance(name) and name not in leading)
            ):
                continue
            values = usable[name].where(self.elapsed >= 0)
            changes = pd.concat([values, self.elapsed.where(values.notna())], axis=1)
            changes -= changes.groupby(subjects).transform("mean")
            # One that rises in step with time, such as age, is a clock and no outcome.
            if (values.groupby(subjects).nunique() > 1).sum() >= MIN_REPEATED_UNITS and abs(
                changes.corr().iloc[0, 1]
            ) < 0.99:
                found[name] = values
        return found

    def design(self, name: str) -> tuple[np.ndarray, list[str]]:
        """The intercept, groups and covariates, then each times time. Also the groups' terms."""
        column = self.comparisons.get(name)
        coded, terms = np.zeros((len(self.time), 0)), []
        if column is not None and is_groups(column):
            coded = np.where(
                column.isna().to_numpy()[:, None], np.nan, pd.get_dummies(column).iloc[:, 1:]
            )
            terms = [f"{name}[{level}]:time" for level in column.cat.categories[1:]]
        elif column is not None:
            coded, terms = (column - column.mean()).to_numpy()[:, None], [f"{name}:time"]
        level = np.column_stack([np.ones(len(coded)), coded, self.nuisance(name)])
        return np.hstack([level, level * self.time[:, None]]), terms

    def differences(self, values: pd.DataFrame, name: str) -> pd.DataFrame:
        """Each column's difference in slope by an outcome, or without one its slope."""
        design, terms = self.design(name)
        slope = design.shape[1] // 2
        # A curve that the groups share would differ in slope if one were followed for longer.
        design = np.c_[design, self.time**2] if terms else design
        contrasts = np.eye(design.shape[1])[slope + bool(terms) : slope + len(terms) + 1]
        fit = fit_mixed(
            values.to_numpy(),
            design,
            self.first,
            self.time,
            contrasts=contrasts,
            runner=self.runner,
        )
        rows = coefficient_rows(fit.with_robust_errors(), values.columns, terms or ["time"])
        question = Question.DIFFERENCE if terms else Question.RATE
        column = self.comparisons.get(name)
        reference = column.cat.categories[0] if column is not None and is_groups(column) else ""
        return rows.assign(
            response=rows["variable"], question=question.value, covariate=name, reference=reference
        )

    def predictions(self, values: pd.DataFrame, name: str) -> pd.DataFrame:
        """The change in an outcome's slope per SD of each column's baseline value."""
        samples, outcome = self.plan.samples.index, self.outcomes[name].dropna()
        rows, time = (
            samples.get_indexer(self.timeline.first_of(samples)[outcome.index]),
            self.elapsed[outcome.index].to_numpy(),
        )
        baseline = values.iloc[np.unique(self.first)]
        standard = ((values - baseline.mean()) / baseline.std().where(lambda sd: sd > 0)).to_numpy(
            np.float32
        )[rows]
        level = np.column_stack([np.ones(len(rows)), self.nuisance()[rows]])
        design = np.c_[level, level * time[:, None], time**2]
        fit = fit_mixed(
            standard,
            design,
            rows,
            time,
            response=outcome.to_numpy(),
            multiplied=np.c_[np.ones(len(rows)), time],
            contrasts=np.eye(design.shape[1] + 2)[-1:],
            runner=self.runner,
        )
        found = coefficient_rows(fit.with_robust_errors(), values.columns, [":time"])
        return found.assign(
            response=name, term=found["variable"] + ":time", question=Question.PREDICTION.value
        )

    def rows_of(
        self, values: pd.DataFrame, over_time: pd.DataFrame, *, all_outcomes: bool
    ) -> Iterator[pd.DataFrame]:
        """The rows of `changes`. The `values` predict change, and those `over_time` show it."""
        names = list(self.comparisons)
        changing = over_time.loc[:, self.repeats(over_time.to_numpy())]
        for name in (names if all_outcomes else names[:1]) or [""] if changing.shape[1] else ():
            yield self.differences(changing, name).assign(is_leading=name in self.plan.leading)
        for name in list(self.outcomes)[: None if all_outcomes else _MAX_FEATURE_OUTCOMES]:
            is_leading = name in self.plan.leading or headings.describes_disease(name)
            yield self.predictions(values, name).assign(is_leading=is_leading)

    def lines(self, scores: pd.DataFrame) -> Mapping[str, pd.DataFrame]:
        """The tables `rates` and `trajectories`, by the first outcome of groups."""
        name = next((name for name, column in self.comparisons.items() if is_groups(column)), "")
        design, _ = self.design(name)
        groups = self.comparisons[name] if name else pd.Series([""] * len(design), dtype="category")
        half, keys, contrasts = design.shape[1] // 2, [], []
        for place, group in enumerate(groups.cat.categories):
            level = np.maximum(np.eye(half)[0], np.eye(half)[place])
            last = np.quantile(self.time[(groups == group) & (self.time > 0)], 0.95)
            keys += [
                (group, np.nan),
                *((group, time) for time in np.linspace(0, last, _LINE_POINTS)),
            ]
            contrasts += [
                np.r_[0 * level, level],
                *(np.r_[level, time * level] for _, time in keys[-_LINE_POINTS:]),
            ]
        fit = fit_mixed(
            scores.to_numpy(), design, self.first, self.time, contrasts=np.array(contrasts)
        )
        rows = coefficient_rows(fit.with_robust_errors(), scores.columns, list(range(len(keys))))
        rows[["group", "time"]] = pd.DataFrame(
            [keys[n] for n in rows["term"]], rows.index, ["group", "time"]
        )
        rows = rows.assign(module=rows["variable"], covariate=name, time=rows["time"].astype(float))
        measured_until = scores.notna().mul(self.time, axis=0).max()
        is_drawn = rows["time"] <= rows["module"].map(measured_until)
        return {
            RATES.name: rows.loc[rows["time"].isna(), RATES.column_names],
            TRAJECTORIES.name: rows.loc[is_drawn, TRAJECTORIES.column_names],
        }


def coefficient_rows(fit: MixedFit, variables: pd.Index, terms: list) -> pd.DataFrame:
    """A row for each variable and term that could be estimated."""
    effect, half = fit.coefficients.ravel(), fit.half_widths.ravel()
    rows = pd.DataFrame(
        {
            "variable": variables.repeat(len(terms)).astype(object),
            "term": np.tile(np.array(terms, object), len(variables)),
            "effect": effect,
            "low": effect - half,
            "high": effect + half,
            "p": fit.p.ravel(),
            "se": fit.errors.ravel(),
            "df": fit.degrees_of_freedom.ravel(),
            "people": fit.people.repeat(len(terms)),
            "samples": fit.rows.repeat(len(terms)),
        }
    )
    return rows.dropna(subset="p")
