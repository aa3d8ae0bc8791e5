"""From views as they were read to one matrix. All of it is learned from training people."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from alois.analyses.predict.study import YARDSTICK, Study
from alois.core.data.kinds import DISCRETE
from alois.core.data.views import Cohort, View, category_of
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.core.nested_arrays import as_arrays, from_arrays
from alois.core.result import ResultData
from alois.design.covariate_design import Covariate, batches_in, design_matrix, record_adjustment
from alois.design.study_design import Design
from alois.prepare.cohort import CohortPreparation
from alois.prepare.outliers import OutlierRules
from alois.prepare.scaling import ViewScaling
from alois.prepare.units import odd_features, refuse_other_covariates
from alois.supervised.labels import MIN_CLASS_SIZE, Labels

SOFT_LIMIT = 2.5  # standard deviations; a softened value never exceeds it


class InputOptions(NamedTuple):
    """The options that shape the inputs."""

    rank_normal: Sequence[str]
    keep_outliers: bool
    telling_gaps: Sequence[str]
    seed: int


class ViewInputs(NamedTuple):
    """One view's features and their scaling. The fields' names are those of saved arrays."""

    features: np.ndarray
    category: np.ndarray  # of which a feature is one level, or ""
    scaling: ViewScaling


class Encoded(NamedTuple):
    """Standardised and softened features, with zero for a missing cell."""

    matrix: np.ndarray
    columns: dict[str, range]  # by view
    present: pd.DataFrame  # samples by views

    def has_any(self, views: Collection[str]) -> np.ndarray:
        """A mask of the samples that have at least one of these views."""
        return self.present[list(views)].any(axis=1).to_numpy()

    def columns_of(self, views: Collection[str]) -> np.ndarray:
        """The indices of these views' columns."""
        return np.concatenate([self.columns[name] for name in views])

    def part(self, views: Collection[str], rows: np.ndarray | None = None) -> np.ndarray:
        """The matrix of these views and rows, which is not copied if that can be avoided."""
        columns = self.columns_of(views)
        if np.array_equal(columns, np.arange(len(columns))):
            matrix = self.matrix[:, : len(columns)]
        else:
            matrix = self.matrix[:, columns]
        return matrix if rows is None or rows.all() else matrix[rows]


@dataclass(frozen=True)
class Inputs:
    """The learned preprocessing: normalisation, outlier rules, adjustment and scaling."""

    preparation: CohortPreparation
    rules: OutlierRules
    covariates: dict[str, list[Covariate]]  # by view
    views: dict[str, ViewInputs]

    @classmethod
    def learn(
        cls,
        cohort: Cohort,
        design: Design,
        labels: Labels,
        input_options: InputOptions,
        ledger: Ledger,
    ) -> tuple[Self, Encoded]:
        """Learn the preprocessing, and encode this cohort. A view that few have is left out."""
        views = _usable_views(cohort)
        for name in cohort.views.keys() - views.keys():
            ledger.note(
                f"View '{name}' was left out: under {MIN_CLASS_SIZE} labelled people have it."
            )
        measured = _measurements(Cohort(views, cohort.samples))
        rank_normal, keep_outliers, telling_gaps, seed = input_options
        preparation = _learn_preparation(measured, cohort, rank_normal, ledger)
        prepared = _prepared(preparation, measured, ledger)
        rules = OutlierRules({}) if keep_outliers else _rules(prepared, design, labels)
        prepared = rules.set_aside(prepared, ledger, design.batch)[0]
        learned = cls(preparation, rules, {}, {})
        tables = _tables(views, prepared)
        for name, view in views.items():
            table, covariates = tables[name], _covariates(name, view, design, ledger)
            matrix = design_matrix(covariates, cohort.samples, ledger, _arrays(tables))
            batches = batches_in(covariates, cohort.samples)
            scaling = ViewScaling.learn(table.to_numpy(), matrix, False, batches, labels.matrix)
            kept = scaling.scale > 0
            ledger.drop("feature", name, table.columns[~kept], "too few values, or none that vary")
            if kept.any():
                category = category_of(view.features.loc[table.columns])[kept]
                features = table.columns[kept].to_numpy(str)
                learned.views[name] = ViewInputs(features, category, scaling.of_features(kept))
                learned.covariates[name] = covariates
        if not learned.views.keys() - {YARDSTICK}:
            raise InputError("No feature varies among the people who have a label.")
        encoded = learned._scaled(tables, cohort.samples, ledger)
        for name in (name for name in telling_gaps if name in learned.views):
            ledger.step("hot_deck", name)
            missing = np.isnan(_aligned(tables[name], learned.views[name]))
            _fill_at_random(encoded, name, missing, np.random.default_rng(seed))
        return learned, encoded

    def encode(self, cohort: Cohort, ledger: Ledger) -> Encoded:
        """Apply the learned preprocessing to a cohort."""
        views = {name: view for name, view in cohort.views.items() if name in self.views}
        prepared = _measurements(Cohort(views, cohort.samples))
        held = {name: view for name, view in prepared.views.items() if _has_values(view).any()}
        prepared = replace(prepared, views=held)
        if held:
            names = {c.name for view in self.covariates.values() for c in view if c.is_batch}
            batch = Design(cohort.samples, batches=sorted(names & {*cohort.samples})).batch
            prepared = self.preparation.apply(prepared, ledger)
            prepared = self.rules.set_aside(prepared, ledger, batch)[0]
        tables = _tables(views, prepared)
        return self._scaled(tables, cohort.samples, ledger)

    def checked(self, cohort: Cohort, ledger: Ledger) -> tuple[Cohort, dict[str, pd.DataFrame]]:
        """A new cohort, unless it is in other units; and its views on the scale of the analysis."""
        views = {n: v for n, v in cohort.views.items() if n in self.views and _has_values(v).any()}
        tables = _tables(
            views, _prepared(self.preparation, _measurements(Cohort(views, cohort.samples)))
        )
        for name, table in tables.items():
            features, _, scaling = self.views[name]
            refuse_other_covariates(self.covariates[name], cohort.samples)
            design = design_matrix(self.covariates[name], cohort.samples, Ledger())
            odd = odd_features(name, table, pd.Index(features), scaling, design, ledger)
            views[name] = views[name].blanked(odd)
        return Cohort(cohort.views | views, cohort.samples), tables

    @property
    def feature_table(self) -> pd.DataFrame:
        """The view and feature of each column of the matrix."""
        parts = [pd.DataFrame({"view": n, "feature": v.features}) for n, v in self.views.items()]
        return pd.concat(parts, ignore_index=True)

    @property
    def known_features(self) -> dict[str, pd.DataFrame]:
        """By view, all that the preparation or the models read."""
        prepared = self.preparation.features
        return {
            name: pd.DataFrame(index=pd.Index(view.features, object).union(prepared.get(name, [])))
            for name, view in self.views.items()
        }

    def save_in(self, result: ResultData) -> None:
        """Write the preprocessing into the result's model and arrays."""
        self.preparation.save_in(result)
        self.rules.save_in(result)
        result.model["inputs"] = [
            {"view": name, "covariates": [one.save_in(result) for one in self.covariates[name]]}
            for name in self.views
        ]
        for index, view in enumerate(self.views.values()):
            result.arrays |= as_arrays(view, f"inputs_{index}.")

    @classmethod
    def saved_in(cls, result: ResultData) -> Self:
        """Read the preprocessing from a result."""
        inputs = cls(CohortPreparation.saved_in(result), OutlierRules.saved_in(result), {}, {})
        for index, entry in enumerate(result.model["inputs"]):
            name, covariates = entry["view"], entry["covariates"]
            inputs.covariates[name] = [Covariate.saved_in(result, one) for one in covariates]
            inputs.views[name] = from_arrays(ViewInputs, result.arrays, f"inputs_{index}.")
        return inputs

    def _scaled(
        self, tables: dict[str, pd.DataFrame], samples: pd.DataFrame, ledger: Ledger
    ) -> Encoded:
        edges = np.cumsum([0, *(len(view.features) for view in self.views.values())])
        encoded = Encoded(
            np.zeros((len(samples), edges[-1]), np.float32, order="F"),
            dict(zip(self.views, map(range, edges[:-1], edges[1:]), strict=True)),
            pd.DataFrame(False, range(len(samples)), list(self.views)),
        )
        for name in (name for name in tables if name in self.views):
            view, columns = self.views[name], encoded.columns[name]
            if (view.category != "").any():
                ledger.step("indicators", name)
            covariates, values = self.covariates[name], _aligned(tables[name], view)
            record_adjustment(name, covariates, samples, ledger)
            design = design_matrix(covariates, samples, ledger, _arrays(tables))
            batches = batches_in(covariates, samples)
            scaling, design = view.scaling.with_new_batches(values, design, batches)
            panel = scaling.panel(values, design)
            encoded.matrix[:, columns.start : columns.stop] = softened(panel.values)
            encoded.present[name] = ~panel.missing.all(axis=1)
        ledger.step("softening")
        return encoded


def prepared_tables(
    study: Study, rank_normal: Sequence[str], keep_outliers: bool
) -> tuple[dict[str, pd.DataFrame], pd.DataFrame]:
    """Everyone's views on the scale of the analysis, for checks of the design; and the outliers."""
    cohort, design = study.cohort, study.design
    views = {n: v for n, v in _usable_views(cohort).items() if n != YARDSTICK}
    measured = _measurements(Cohort(views, cohort.samples))
    prepared = _prepared(_learn_preparation(measured, cohort, rank_normal, Ledger()), measured)
    rules = OutlierRules({}) if keep_outliers else _rules(prepared, design, study.labels)
    prepared, outliers = rules.set_aside(prepared, Ledger(), design.batch)
    return _tables(views, prepared), outliers


def _usable_views(cohort: Cohort) -> dict[str, View]:
    return {n: v for n, v in cohort.views.items() if _has_values(v).sum() >= MIN_CLASS_SIZE}


def _learn_preparation(
    measured: Cohort, cohort: Cohort, rank_normal: Sequence[str], ledger: Ledger
) -> CohortPreparation:
    ranked = [name for name in rank_normal if name in measured.views or name not in cohort.views]
    return CohortPreparation.learn(measured, ranked, ledger)


def _prepared(
    preparation: CohortPreparation, measured: Cohort, ledger: Ledger | None = None
) -> Cohort:
    return preparation.apply(measured, ledger or Ledger()) if measured.views else measured


def _tables(views: dict[str, View], prepared: Cohort) -> dict[str, pd.DataFrame]:
    return {name: _rejoined(view, prepared.views.get(name)) for name, view in views.items()}


def softened(scores: np.ndarray) -> np.ndarray:
    """Standard scores, softly winsorised as 2.5 tanh(z / 2.5).

    Assays have heavy tails, and a few extreme people would otherwise decide which features are
    chosen.
    """
    return SOFT_LIMIT * np.tanh(scores / SOFT_LIMIT)


def _fill_at_random(
    encoded: Encoded, view: str, missing: np.ndarray, rng: np.random.Generator
) -> None:
    """Give each gap a value that another person has (hot-deck imputation).

    A learner can tell a gap that was filled with the mean, and would take it for a marker.
    """
    present = encoded.present[view].to_numpy()
    for column, gaps in zip(encoded.columns[view], missing.T, strict=True):
        values, filled = encoded.matrix[:, column], gaps & present
        values[filled] = rng.choice(values[~gaps], filled.sum())


def _has_values(view: View) -> np.ndarray:
    return ~np.isnan(view.values.to_numpy()).all(axis=1)


def _measurements(cohort: Cohort) -> Cohort:
    """Without the levels of categories and the sample table's columns, which are never logged."""
    views = {}
    for name, view in cohort.views.items():
        kept = category_of(view.features) == ""
        if kept.any() and "column" not in view.features:
            views[name] = view if kept.all() else view.of_features(kept)
    return Cohort(views, cohort.samples)


def _rejoined(view: View, prepared: View | None) -> pd.DataFrame:
    """The prepared measurements beside the levels, with a row for everyone."""
    if prepared is None:
        return view.values
    table, levels = prepared.values.reindex(view.values.index), category_of(view.features) != ""
    return table.join(view.values.loc[:, levels]) if levels.any() else table


def _aligned(table: pd.DataFrame, view: ViewInputs) -> np.ndarray:
    """A level that nobody in a new cohort has is zero, not missing."""
    absent = ~pd.Index(view.features).isin(table.columns) & (view.category != "")
    filled = {}
    for feature, category in zip(view.features[absent], view.category[absent], strict=True):
        others = table.loc[:, table.columns.str.startswith(f"{category}=")]
        filled[feature] = others.max(axis=1) * 0
    table = table.join(pd.DataFrame(filled)) if filled else table
    return table.reindex(columns=view.features).to_numpy(np.float32)


def _rules(prepared: Cohort, design: Design, labels: Labels) -> OutlierRules:
    """A small class may lie far from all others, and is then the finding, not a fault."""
    rules = OutlierRules.learn(prepared, design.batch)
    if not labels.n_classes:
        return rules
    outliers, rows = rules.set_aside(prepared, Ledger(), design.batch)[1], np.bincount(labels.truth)
    kept = {}
    for name, rule in rules.rules.items():
        outlying = design.samples.index.isin(outliers["sample"][outliers["view"] == name])
        if (np.bincount(labels.truth, outlying) < rows / 2).all():
            kept[name] = rule
    return OutlierRules(kept)


def _covariates(name: str, view: View, design: Design, ledger: Ledger) -> list[Covariate]:
    """Genotypes and binary views are discrete, and columns such as age have no batch effects."""
    if name == YARDSTICK or view.kind in DISCRETE:
        return []
    covariates = design.covariates_of(name, ledger, _has_values(view))
    return [one for one in covariates if not (one.is_batch and "column" in view.features)]


def _arrays(tables: dict[str, pd.DataFrame]) -> Iterator[np.ndarray]:
    return (table.to_numpy() for name, table in tables.items() if name != YARDSTICK)
