"""Predictions by person, and the tables that measure them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from alois.stats.validation import metrics
from alois.stats.validation.curves import mean_roc
from alois.stats.validation.intervals import interval, resamples
from alois.supervised.names import ORDERED_ERRORS, TWO_CLASS_ERRORS, probability_column
from alois.supervised.schema import CONFUSION, LEAN, METRICS, PREDICTIONS, REPEAT_PREDICTIONS, ROC

FUZZY_MODELS = ("default", "ee_knn", "manhattan")


@dataclass(frozen=True)
class Predictions:
    """By model, repeats x cases x outputs: NaN where a repeat did not test a case.

    A case is a person or, where `samples` names them, one visit. With no `stages` the label is a
    number. An unknown truth is -1 for a class and NaN for a number. With a `prevalence`, the
    probabilities are the cohort's own, and a case is called by the class that rose most.
    """

    subjects: np.ndarray
    truth: np.ndarray
    stages: tuple[str, ...]
    by_model: dict[str, np.ndarray]
    ordered: bool
    prevalence: np.ndarray | None = None
    samples: np.ndarray | None = None
    clusters: np.ndarray | None = None  # of cases, which are resampled together

    @property
    def known(self) -> np.ndarray:
        return self.truth >= 0 if self.stages else ~np.isnan(self.truth)

    def called(self, values: np.ndarray) -> np.ndarray:
        return (values if self.prevalence is None else values / self.prevalence).argmax(axis=1)

    def repeats(self, model: str) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each repeat: who was tested and has a known label, that label, and the prediction."""
        for values in self.by_model[model]:
            scored = ~np.isnan(values[:, 0]) & self.known
            yield scored, self.truth[scored], values[scored]

    def draws(self, model: str, weights: np.ndarray) -> dict[str, np.ndarray]:
        """Each measure, as repeats x the resamples in `weights`."""
        found = defaultdict(list)
        for drawn, (scored, truth, values) in zip(weights, self.repeats(model), strict=True):
            if scored.any():  # a split may hold out nobody of a small batch
                for name, measure in _measures(self, truth, values, drawn[:, scored].astype(float)):
                    found[name].append(measure)
        return {name: np.array(each) for name, each in found.items()}

    def resamples(self, rounds: int, seed: int) -> np.ndarray:
        """A bootstrap of people, as weights of the cases. A person's visits share one weight."""
        person, repeats = pd.factorize(self.subjects)[0], len(next(iter(self.by_model.values())))
        unit = person if self.clusters is None else self.clusters
        drawn = resamples(unit.max() + 1, repeats=repeats, rounds=rounds, seed=seed)[..., unit]
        return drawn if self.samples is None else drawn / np.bincount(person)[person]


def score_tables(found: Predictions, seed: int) -> dict[str, pd.DataFrame]:
    tables = {
        METRICS.name: metrics_table(found, seed),
        PREDICTIONS.name: predictions_table(found),
        REPEAT_PREDICTIONS.name: _repeats_table(found),
    }
    if found.stages:
        tables |= {CONFUSION.name: confusion_table(found), ROC.name: roc_table(found)}
    if found.ordered:
        tables[LEAN.name] = _lean_table(tables[PREDICTIONS.name], found.stages)
    return tables


def predictions_table(found: Predictions) -> pd.DataFrame:
    """One row a person and model: the mean over the repeats in which the person was held out."""
    means = {
        m: np.ma.masked_invalid(v).mean(axis=0).filled(np.nan) for m, v in found.by_model.items()
    }
    return pd.concat([_rows(found, model, values) for model, values in means.items()])


def _repeats_table(found: Predictions) -> pd.DataFrame:
    return pd.concat(
        _rows(found, model, values).assign(repeat=number)
        for model, repeats in found.by_model.items()
        for number, values in enumerate(repeats, 1)
    )


def metrics_table(found: Predictions, seed: int, rounds: int = 2000) -> pd.DataFrame:
    """The mean of each measure over repeats, with an interval from a bootstrap of people."""
    weights = found.resamples(rounds, seed)
    rows = [
        (model, name, *interval(draws))
        for model in found.by_model
        for name, draws in found.draws(model, weights).items()
    ]
    return METRICS.from_rows(rows)


def confusion_table(found: Predictions) -> pd.DataFrame:
    """People in each cell, as a mean over repeats, and their share of the true stage."""
    stages, tables = found.stages, []
    cells = pd.MultiIndex.from_product([stages, stages], names=["stage", "predicted"])
    for model in found.by_model:
        counts = [
            np.bincount(truth * len(stages) + found.called(values), minlength=len(cells))
            for _, truth, values in found.repeats(model)
        ]
        table = cells.to_frame(index=False).assign(people=np.mean(counts, axis=0))
        table["share"] = table["people"] / table.groupby("stage")["people"].transform("sum")
        table.insert(0, "model", model)
        tables.append(table)
    return pd.concat(tables)


def roc_table(found: Predictions) -> pd.DataFrame:
    """Each stage against the rest. Of two stages, the first's curve only mirrors the second's."""
    stages = list(enumerate(found.stages))
    curves = {
        (model, name): mean_roc((t == label, v[:, label], None) for _, t, v in found.repeats(model))
        for model in found.by_model
        for label, name in (stages if len(stages) > 2 else stages[1:])
    }
    return pd.concat(curves, names=["model", "stage"]).reset_index(["model", "stage"])


def _lean_table(predictions: pd.DataFrame, stages: tuple[str, ...]) -> pd.DataFrame:
    """How the people of each true stage lean."""
    rows = []
    for model in (name for name in FUZZY_MODELS if (predictions["model"] == name).any()):
        for stage in stages:
            lean = predictions["lean"][
                (predictions["model"] == model) & (predictions["stage"] == stage)
            ]
            rows.append(
                (model, stage, len(lean), lean.median(), (lean < 0).sum(), (lean > 0).sum())
            )
    return LEAN.from_rows(rows)


def _rows(found: Predictions, model: str, values: np.ndarray) -> pd.DataFrame:
    table = pd.DataFrame({"subject": found.subjects, "model": model})
    if found.stages:
        names = np.array([*found.stages, ""], object)
        table = table.assign(stage=names[found.truth], predicted=names[found.called(values)])
        table = table.join(pd.DataFrame(values, columns=[*map(probability_column, found.stages)]))
    else:
        table = table.assign(observed=found.truth, predicted=values[:, 0])
    if found.ordered:
        table["lean"] = values @ np.linspace(-1, 1, len(found.stages))
    if found.samples is not None:
        table["sample"] = found.samples
    return table[~np.isnan(values[:, 0])]


def _measures(
    found: Predictions, truth: np.ndarray, values: np.ndarray, weight: np.ndarray
) -> Iterator[tuple[str, np.ndarray]]:
    if not found.stages:
        errors = values[:, 0] - truth
        yield "r2", metrics.r_squared(truth, values[:, 0], weight)
        yield "correlation", metrics.correlation(truth, values[:, 0], weight)
        yield "mae", metrics.weighted_mean(np.abs(errors), weight)
        yield "rmse", np.sqrt(metrics.weighted_mean(errors**2, weight))
        return
    called, last = found.called(values), values.shape[1] - 1
    yield "accuracy", metrics.accuracy(truth, called, weight)
    yield "balanced_accuracy", metrics.balanced_accuracy(truth, called, weight)
    yield "auc", metrics.auc(truth, values[:, 1] if last == 1 else values, weight)
    if found.prevalence is not None:
        yield "brier", metrics.brier(truth, values[:, 1] if last == 1 else values, weight)
    if found.prevalence is not None and last == 1:
        yield "sensitivity", metrics.sensitivity(truth, called, weight)
        yield "specificity", metrics.specificity(truth, called, weight)
    if not found.ordered:
        return
    # Each error is a share of the people in whom it can be made.
    errors_by_names = {
        TWO_CLASS_ERRORS: ((called > 0, truth == 0), (called == 0, truth > 0)),
        ORDERED_ERRORS: ((called > truth, truth < last), (called < truth, truth > 0)),
    }
    for names, kinds in errors_by_names.items():
        too_late, too_early = (metrics.weighted_mean(made, weight * can) for made, can in kinds)
        yield from zip(names, (too_late, too_early, 1 - too_early), strict=True)
