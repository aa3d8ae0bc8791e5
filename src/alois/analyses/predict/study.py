"""The labelled cohort: what is predicted, from which views, and who is one person."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from alois.analyses.predict.options import PredictOptions
from alois.core.data.cells import as_text, natural_order
from alois.core.data.columns import ColumnType, type_of
from alois.core.data.kinds import DISCRETE
from alois.core.data.levels import control_level, fold_levels, stage_order
from alois.core.data.views import Cohort, columns_as_view, require_column
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.design.confounders import Confounders
from alois.design.rare_levels import without_rare_levels
from alois.design.study_design import Design, find_design, view_and_column
from alois.design.subjects import NONE, joined, subjects_of
from alois.prepare.copies import without_copies
from alois.supervised.labels import MAX_CLASSES, MIN_CLASS_SIZE, Labels, mean_by
from alois.supervised.scores import Predictions

COLUMNS, YARDSTICK = "predictors", "yardstick"  # views made of the sample table's columns
_MIN_REGRESSION_PEOPLE = 12  # four folds of three people
_MAX_CODED_STAGES = 5  # a numeric label with so few values, such as CDR, is taken as stages


@dataclass(frozen=True)
class Study:
    """The labelled cohort, with one entry of each array for each sample.

    A case, the unit of scoring, is a person; or a sample, if `by_visit`.
    """

    cohort: Cohort
    design: Design
    truth: np.ndarray
    subjects: np.ndarray
    batch: np.ndarray  # of the columns whose batches are held out
    stages: tuple[str, ...]
    ordered: bool
    changing: bool  # whether some person's label differs between samples
    confounders: Confounders = field(default_factory=Confounders)
    telling_gaps: Sequence[str] = ()  # the views whose gaps go with the label

    @cached_property
    def cluster(self) -> np.ndarray:
        """The unit of folds and resamples: a person, or a family."""
        known = [pd.factorize(self.subjects)[0], self.design.clusters]
        return pd.factorize(joined([one for one in known if one is not None]))[0]

    @cached_property
    def by_visit(self) -> bool:
        """Whether each sample is scored alone."""
        return self.changing or bool(self.cluster.max() + 1 < len(set(self.subjects)))

    def training(self, rows: np.ndarray) -> tuple[Cohort, Design, Labels]:
        """These samples, with labels from which a learner can gain nothing by a confounder.

        Classes get overlap weights. A number is freed of what is not taken out of every view.
        """
        cohort, confounders = of_rows(self.cohort, rows), self.confounders.of_rows(rows)
        labels = self.labels.of_rows(rows).balanced(confounders)
        is_adjusted = all(view.kind not in DISCRETE for view in cohort.views.values())
        removed = self.design.adjusted if is_adjusted else []
        others = {name: x for name, x in confounders.terms.items() if name not in removed}
        if others and not (self.stages or labels.is_confounded):
            truth = labels.truth.mean() + Confounders(others).residuals(labels.truth)
            labels = replace(labels, truth=truth)
        return cohort, self.design.of_people(cohort.people), labels

    @property
    def labels(self) -> Labels:
        """The labels, with the cluster as the unit that is never split."""
        return Labels(self.truth, self.cluster, len(self.stages))

    @property
    def case(self) -> np.ndarray:
        """The index of each sample's case."""
        return np.arange(len(self.truth)) if self.by_visit else self.labels.person

    @property
    def first_rows(self) -> np.ndarray:
        """The index of each case's first sample."""
        return np.unique(self.case, return_index=True)[1]

    def predictions(self, by_row: dict[str, np.ndarray], prevalence: np.ndarray) -> Predictions:
        """Average each model's repeats x samples x outputs over the samples of each case."""
        case, first = self.case, self.first_rows

        def pooled(values: np.ndarray) -> np.ndarray:
            share = mean_by(case, np.isfinite(values).astype(float))
            return mean_by(case, np.nan_to_num(values)) / np.where(share, share, np.nan)

        return Predictions(
            self.subjects[first],
            self.truth[first],
            self.stages,
            {model: np.array([pooled(one) for one in each]) for model, each in by_row.items()},
            self.ordered,
            prevalence if self.stages else None,
            self.cohort.people.to_numpy(object) if self.by_visit else None,
            self.cluster[first],
            self.confounders.of_cases(case),
        )


def of_rows(cohort: Cohort, rows: np.ndarray) -> Cohort:
    """The cohort's samples that a mask selects."""
    if rows.all():
        return cohort
    views = {name: view.of_people(rows) for name, view in cohort.views.items()}
    return Cohort(views, cohort.samples[rows])


def design_study(cohort: Cohort, options: PredictOptions, ledger: Ledger) -> Study:
    """Read the label, people and batches from the sample table, and drop the unlabelled."""
    _require_columns(cohort, options)
    cells, timeline = cohort.samples[options.label], cohort.timeline
    stages, ordered = _stages(cells, options, ledger)
    truth = read_truth(cells, stages)
    labelled = truth >= 0 if stages else ~np.isnan(truth)
    unlabelled = cells.isna().to_numpy()
    ledger.drop("person", "samples", cohort.people[unlabelled], "no label")
    ledger.drop("person", "samples", cohort.people[~labelled & ~unlabelled], "not in --stages")
    if not labelled.any():
        raise InputError(f"Nobody in the views has a '{options.label}'.")
    cohort, truth = of_rows(without_copies(cohort, ledger), labelled), truth[labelled]
    cohort = with_columns(cohort, {COLUMNS: options.predictors, YARDSTICK: options.yardstick})
    subjects = subjects_of(cohort.samples, options.subject)
    cohort = without_rare_levels(cohort, subjects, ledger)
    design = find_design(
        cohort.samples,
        ledger,
        subject=options.subject,
        batch=options.batch,
        adjust=options.adjust,
        views=cohort.views,
        others=[options.label, *(name for name in options.predictors if name not in options.batch)],
        timeline=timeline,
    )
    changing = bool(pd.Series(truth).groupby(subjects).nunique().max() > 1)
    if changing:
        ledger.note("Some people's label changes between samples, so each sample is scored alone.")
    return Study(
        cohort, design, truth, subjects, _batches(design, options), stages, ordered, changing
    )


def with_columns(cohort: Cohort, chosen: dict[str, Any]) -> Cohort:
    """The cohort with a further view for each list of the sample table's columns."""
    made = {n: columns_as_view(cohort.samples[list(cols)]) for n, cols in chosen.items() if cols}
    return Cohort(cohort.views | made, cohort.samples)


def read_truth(cells: pd.Series, stages: tuple[str, ...]) -> np.ndarray:
    """Each sample's class, or -1; with no stages, its number."""
    if not stages:
        return pd.to_numeric(cells, errors="coerce").to_numpy(float)
    levels = fold_levels(pd.Series(stages, dtype=object)).tolist()
    return pd.Index(levels).get_indexer(fold_levels(as_text(cells), levels))


def _require_columns(cohort: Cohort, options: PredictOptions) -> None:
    if YARDSTICK in cohort.views or (COLUMNS in cohort.views and options.predictors):
        raise InputError(
            f"'{YARDSTICK}' and '{COLUMNS}' name the options' columns. Rename the view."
        )
    require_column(cohort.samples, options.label, "--label")
    if options.subject == options.label:
        raise InputError(f"'{options.label}' is the label, so it cannot be --subject too.")
    adjusted = [view_and_column(entry, cohort.samples, cohort.views)[1] for entry in options.adjust]
    inputs = {"adjust": adjusted, COLUMNS: options.predictors, YARDSTICK: options.yardstick}
    roles = inputs | {"batch": [name for name in options.batch if name != NONE]}
    for role, columns in roles.items():
        for column in map(str, columns):
            require_column(cohort.samples, column, f"--{role}")
            if column == options.label:
                raise InputError(f"'{column}' is the label, so it cannot be in --{role} too.")
            if type_of(cohort.samples[column]) == ColumnType.ID:
                raise InputError(f"'{column}' names people, so it cannot be in --{role}.")
            if role in inputs and cohort.samples[column].nunique() < 2:
                raise InputError(f"--{role}: '{column}' has one value or none.")


def _stages(
    cells: pd.Series, options: PredictOptions, ledger: Ledger
) -> tuple[tuple[str, ...], bool]:
    """The classes, or none for a number; and whether they have an order."""
    text, kind = as_text(cells).dropna(), type_of(cells)
    spellings = text.groupby(fold_levels(text)).agg(lambda variants: variants.mode().iloc[0])
    if options.stages:
        stages = tuple(options.stages)
        if fold_levels(pd.Series(stages)).nunique() < len(stages):
            raise InputError("--stages names a class twice.")
        truth = read_truth(cells, stages)
        if absent := [name for number, name in enumerate(stages) if number not in truth]:
            raise InputError(f"Nobody's '{cells.name}' is {a_few(absent)}, of {a_few(spellings)}.")
        return stages, True
    if kind in (ColumnType.ID, ColumnType.DATE):
        raise InputError(f"'{cells.name}' is of the type {kind}. A label is a class or a number.")
    if kind != ColumnType.NUMBER:
        if in_order := stage_order(list(spellings)):
            return tuple(in_order), True
        control = control_level(list(spellings))
        order = sorted(spellings, key=lambda name: (name != control, natural_order(name)))
        return tuple(order), False
    sizes = cells.value_counts().sort_index()
    coded = len(sizes) <= _MAX_CODED_STAGES and sizes.min() >= MIN_CLASS_SIZE
    if dict(options.column_type).get(options.label) == "number" or not (coded or len(sizes) < 3):  # type: ignore[arg-type]
        return (), False
    if len(sizes) > 2:
        ledger.note(
            f"'{cells.name}' has {len(sizes)} values, which were taken as ordered stages. "
            f"--column-type {cells.name}=number takes it as a number."
        )
    return tuple(as_text(sizes.index.to_series())), len(sizes) > 2


def _batches(design: Design, options: PredictOptions) -> np.ndarray:
    batch = design.reported_batch(options.batch)
    if len(options.batch) > 1 and len(set(batch)) > len(batch) / 2:
        raise InputError(
            f"--batch gives {len(set(batch)):,} batches of {len(batch):,} samples. Name a column "
            "of sites or plates, which many people share."
        )
    return batch


def require_enough(study: Study, label: str) -> None:
    """Refuse a label that too few people have, in all or in some class."""
    sizes = study.labels.class_sizes
    if not study.stages:
        if sizes[0] < _MIN_REGRESSION_PEOPLE:
            raise InputError(
                f"{sizes[0]} people have a '{label}', and a number needs {_MIN_REGRESSION_PEOPLE}."
            )
    elif not 2 <= len(sizes) <= MAX_CLASSES:
        raise InputError(f"A label needs 2 to {MAX_CLASSES} classes; '{label}' has {len(sizes)}.")
    elif sizes.min() < MIN_CLASS_SIZE:
        small = [name for name, n in zip(study.stages, sizes, strict=True) if n < MIN_CLASS_SIZE]
        raise InputError(
            f"A class needs {MIN_CLASS_SIZE} people, and {a_few(small)} of '{label}' has fewer. "
            f"Name the others with --stages, or with --pick {label}=A,B if they have no order."
        )
