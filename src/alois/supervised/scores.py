"""Predictions by person, and the tables that measure them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from alois.design.confounders import Confounders
from alois.stats.validation import metrics
from alois.stats.validation.metrics import mean_roc
from alois.stats.validation.resampling import interval, resamples
from alois.supervised.schema import (
    CONFUSION,
    LEAN,
    METRICS,
    ORDERED_ERRORS,
    PREDICTIONS,
    REPEAT_PREDICTIONS,
    ROC,
    TWO_CLASS_ERRORS,
    probability_column,
)

# The models whose probabilities are graded enough to give a lean.
FUZZY_MODELS = ("default", "ee_knn", "manhattan")
BATCH_ONLY = "batch_only"  # the model that knows nothing but the batch
BATCH_ROUNDS = 600  # bootstrap samples: fewer than for the main metrics, as each batch needs them


@dataclass(frozen=True)
class Predictions:
    """By model, repeats x cases x outputs: NaN where a repeat did not test a case.

    A case is a person or, where `samples` names them, one visit. With no `stages` the label is a
    number. An unknown truth is -1 for a class and NaN for a number. With a `prevalence`, the
    probabilities are the cohort's own, and a case is called by the class that rose most.

    Accuracy is conditional on the `confounders`: classes are measured under overlap weights, and a
    number by its partial R-squared and correlation.
    """

    subjects: np.ndarray
    truth: np.ndarray
    stages: tuple[str, ...]
    by_model: dict[str, np.ndarray]
    ordered: bool
    prevalence: np.ndarray | None = None
    samples: np.ndarray | None = None
    clusters: np.ndarray | None = None  # of cases, which are resampled together
    confounders: Confounders = field(default_factory=Confounders)  # of cases
    _weights: dict[bytes, np.ndarray] = field(default_factory=dict)  # by the cases that are scored

    @property
    def known(self) -> np.ndarray:
        """A mask of the cases whose label is known."""
        return self.truth >= 0 if self.stages else ~np.isnan(self.truth)

    def called(self, values: np.ndarray) -> np.ndarray:
        """The predicted class: the most probable, relative to `prevalence` if that is given."""
        return (values if self.prevalence is None else values / self.prevalence).argmax(axis=1)

    def repeats(self, model: str) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each repeat: who was tested and has a known label, that label, and the prediction."""
        for values in self.by_model[model]:
            scored = ~np.isnan(values[:, 0]) & self.known
            yield scored, self.truth[scored], values[scored]

    def confounders_of(self, model: str, scored: np.ndarray) -> Confounders:
        """Those of the scored cases, except for the model that shows what they achieve alone."""
        return Confounders() if model == BATCH_ONLY else self.confounders.of_rows(scored)

    def weight(self, model: str, scored: np.ndarray) -> np.ndarray:
        """The overlap weights of the scored cases, or ones if there is nothing to balance."""
        if not (self.stages and (confounders := self.confounders_of(model, scored))):
            return np.ones(scored.sum())
        if (key := scored.tobytes()) not in self._weights:
            person = pd.factorize(self.subjects[scored])[0]
            once = 1 / np.bincount(person)[person]
            self._weights[key] = confounders.test_weights(self.truth[scored], once)
        return self._weights[key]

    def draws(self, model: str, weights: np.ndarray) -> dict[str, np.ndarray]:
        """Each measure, as repeats x the resamples in `weights`."""
        by_metric = defaultdict(list)
        for drawn, (scored, truth, values) in zip(weights, self.repeats(model), strict=True):
            if scored.any():  # a split may hold out nobody of a small batch
                weight = drawn[:, scored] * self.weight(model, scored)
                measures = (
                    _class_metrics(self, truth, values, weight)
                    if self.stages
                    else _number_metrics(self.confounders_of(model, scored), truth, values, weight)
                )
                for name, measure in measures:
                    by_metric[name].append(measure)
        return {name: np.array(by_repeat) for name, by_repeat in by_metric.items()}

    def resamples(self, rounds: int, seed: int) -> np.ndarray:
        """A bootstrap of people, as weights of the cases. A person's visits share one weight."""
        person, repeats = pd.factorize(self.subjects)[0], len(next(iter(self.by_model.values())))
        unit = person if self.clusters is None else self.clusters
        drawn = resamples(unit.max() + 1, repeats=repeats, rounds=rounds, seed=seed)[..., unit]
        return drawn if self.samples is None else drawn / np.bincount(person)[person]


def stack_repeats(
    tested: Sequence[tuple[int, np.ndarray]], by_fold: Sequence[dict[str, np.ndarray]]
) -> dict[str, np.ndarray]:
    """The folds' arrays by name, as repeats x samples x any further axes, and NaN if untested.

    `tested` gives each fold's repeat, and the mask of the samples that it held out.
    """
    n_repeats, stacked = tested[-1][0] + 1, dict[str, np.ndarray]()
    for (repeat, rows), arrays in zip(tested, by_fold, strict=True):
        for name, values in arrays.items():
            shape = n_repeats, len(rows), *values.shape[1:]
            stacked.setdefault(name, np.full(shape, np.nan))[repeat, rows] = values
    return stacked


def external_tables(predictions: Predictions, seed: int) -> dict[str, pd.DataFrame]:
    """The tables of accuracy among new people, as far as the first model's known labels allow."""
    model, values = next(iter(predictions.by_model.items()))
    truth, tables = next(predictions.repeats(model))[1], {}
    if len(truth):
        tables[METRICS.name] = metrics_table(predictions, seed)
    if len(truth) and predictions.stages:
        tables[CONFUSION.name] = _confusion_table(predictions)
        if len(set(truth)) == len(predictions.stages):
            tables[ROC.name] = _roc_table(replace(predictions, by_model={model: values}))
    return tables


def score_tables(predictions: Predictions, seed: int) -> dict[str, pd.DataFrame]:
    """The tables of a cross-validation, by name."""
    tables = {
        METRICS.name: metrics_table(predictions, seed),
        PREDICTIONS.name: predictions_table(predictions),
        REPEAT_PREDICTIONS.name: _repeats_table(predictions),
    }
    if predictions.stages:
        tables |= {CONFUSION.name: _confusion_table(predictions), ROC.name: _roc_table(predictions)}
    if predictions.ordered:
        tables[LEAN.name] = _lean_table(tables[PREDICTIONS.name], predictions.stages)
    return tables


def predictions_table(predictions: Predictions) -> pd.DataFrame:
    """One row a person and model: the mean over the repeats in which the person was held out."""
    return pd.concat(
        _prediction_rows(predictions, model, np.ma.masked_invalid(values).mean(0).filled(np.nan))
        for model, values in predictions.by_model.items()
    )


def _repeats_table(predictions: Predictions) -> pd.DataFrame:
    return pd.concat(
        _prediction_rows(predictions, model, values).assign(repeat=number)
        for model, repeats in predictions.by_model.items()
        for number, values in enumerate(repeats, 1)
    )


def metrics_table(predictions: Predictions, seed: int, rounds: int = 2000) -> pd.DataFrame:
    """The mean of each measure over repeats, with an interval from a bootstrap of people."""
    weights = predictions.resamples(rounds, seed)
    rows = [
        (model, name, *interval(draws))
        for model in predictions.by_model
        for name, draws in predictions.draws(model, weights).items()
    ]
    return METRICS.from_rows(rows)


def _confusion_table(predictions: Predictions) -> pd.DataFrame:
    """People in each cell, as a mean over repeats, and their share of the true stage."""
    stages, tables = predictions.stages, []
    cells = pd.MultiIndex.from_product([stages, stages], names=["stage", "predicted"])
    for model in predictions.by_model:
        counts = [
            np.bincount(truth * len(stages) + predictions.called(values), minlength=len(cells))
            for _, truth, values in predictions.repeats(model)
        ]
        table = cells.to_frame(index=False).assign(people=np.mean(counts, axis=0))
        table["share"] = table["people"] / table.groupby("stage")["people"].transform("sum")
        table.insert(0, "model", model)
        tables.append(table)
    return pd.concat(tables)


def _roc_table(predictions: Predictions) -> pd.DataFrame:
    """Each stage against the rest. Of two stages, the first's curve only mirrors the second's."""
    stages = list(enumerate(predictions.stages))
    curves = {
        (model, name): mean_roc(
            (truth == label, values[:, label], predictions.weight(model, scored))
            for scored, truth, values in predictions.repeats(model)
        )
        for model in predictions.by_model
        for label, name in (stages if len(stages) > 2 else stages[1:])
    }
    return pd.concat(curves, names=["model", "stage"]).reset_index(["model", "stage"])


def _lean_table(table: pd.DataFrame, stages: tuple[str, ...]) -> pd.DataFrame:
    """How the people of each true stage lean."""
    rows = []
    for model in (name for name in FUZZY_MODELS if (table["model"] == name).any()):
        for stage in stages:
            lean = table["lean"][(table["model"] == model) & (table["stage"] == stage)]
            sides = (lean < 0).sum(), (lean > 0).sum()
            rows.append((model, stage, len(lean), lean.median(), *sides))
    return LEAN.from_rows(rows)


def _prediction_rows(predictions: Predictions, model: str, values: np.ndarray) -> pd.DataFrame:
    table = pd.DataFrame({"subject": predictions.subjects, "model": model})
    if predictions.stages:
        names = np.array([*predictions.stages, ""], object)
        table["stage"] = names[predictions.truth]
        table["predicted"] = names[predictions.called(values)]
        table[[*map(probability_column, predictions.stages)]] = values
    else:
        table = table.assign(observed=predictions.truth, predicted=values[:, 0])
    if predictions.ordered:
        table["lean"] = values @ np.linspace(-1, 1, len(predictions.stages))
    if predictions.samples is not None:
        table["sample"] = predictions.samples
    if predictions.stages and predictions.confounders:
        scored = ~np.isnan(values[:, 0]) & predictions.known
        table.loc[scored, "weight"] = predictions.weight(model, scored)
    return table[~np.isnan(values[:, 0])]


def _number_metrics(
    confounders: Confounders, truth: np.ndarray, values: np.ndarray, weight: np.ndarray
) -> Iterator[tuple[str, np.ndarray]]:
    errors = values[:, 0] - truth
    observed, predicted = confounders.residuals(np.c_[truth, values]).round(12).T
    yield "r2", metrics.r_squared(observed, predicted, weight)
    yield "correlation", metrics.correlation(observed, predicted, weight)
    yield "mae", metrics.weighted_mean(np.abs(errors), weight)
    yield "rmse", np.sqrt(metrics.weighted_mean(errors**2, weight))


def _class_metrics(
    predictions: Predictions, truth: np.ndarray, values: np.ndarray, weight: np.ndarray
) -> Iterator[tuple[str, np.ndarray]]:
    called, last = predictions.called(values), values.shape[1] - 1
    yield "accuracy", metrics.accuracy(truth, called, weight)
    yield "balanced_accuracy", metrics.balanced_accuracy(truth, called, weight)
    yield "auc", metrics.auc(truth, values[:, 1] if last == 1 else values, weight)
    if predictions.prevalence is not None:
        yield "brier", metrics.brier(truth, values[:, 1] if last == 1 else values, weight)
    if predictions.prevalence is not None and last == 1:
        yield "sensitivity", metrics.sensitivity(truth, called, weight)
        yield "specificity", metrics.specificity(truth, called, weight)
    if not predictions.ordered:
        return
    # Each error is a share of the people in whom it can be made.
    errors_by_names = {
        TWO_CLASS_ERRORS: ((called > 0, truth == 0), (called == 0, truth > 0)),
        ORDERED_ERRORS: ((called > truth, truth < last), (called < truth, truth > 0)),
    }
    for names, kinds in errors_by_names.items():
        too_late, too_early = (
            metrics.weighted_mean(wrong, weight * at_risk) for wrong, at_risk in kinds
        )
        yield from zip(names, (too_late, too_early, 1 - too_early), strict=True)
