"""Predictions by person, and the tables that measure them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from alois.analyses.staging.study import LabelledSpectra
from alois.evaluate import metrics
from alois.evaluate.curves import mean_roc
from alois.evaluate.intervals import interval, resamples

FUZZY_MODELS = ("default", "ee_knn", "manhattan")


@dataclass(frozen=True)
class Predictions:
    """Probabilities by model, as repeats x people x stages: NaN where a repeat did not test one."""

    study: LabelledSpectra
    by_model: dict[str, np.ndarray]
    ordered: bool

    @classmethod
    def pooled(
        cls, study: LabelledSpectra, by_spectrum: dict[str, np.ndarray], ordered: bool
    ) -> "Predictions":
        """A person's probabilities are the mean of their spectra's."""
        by_model = {
            model: np.array([study.by_person(repeat) for repeat in values])
            for model, values in by_spectrum.items()
        }
        return cls(study, by_model, ordered)

    def repeats(self, model: str) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each repeat: who was tested and has a known stage, that stage, and the prediction."""
        for values in self.by_model[model]:
            scored = ~np.isnan(values[:, 0]) & (self.study.stage >= 0)
            yield scored, self.study.stage[scored], values[scored]


def score_tables(found: Predictions, seed: int) -> dict[str, pd.DataFrame]:
    tables = {
        "metrics": metrics_table(found, seed),
        "predictions": predictions_table(found),
        "repeat_predictions": _repeats_table(found),
        "confusion": confusion_table(found),
        "roc": roc_table(found),
    }
    if found.ordered:
        tables["lean"] = _lean_table(tables["predictions"], found.study.stages)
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
    n_repeats, rows = len(found.by_model["default"]), []
    weights = resamples(len(found.study.stage), repeats=n_repeats, rounds=rounds, seed=seed)
    for model in found.by_model:
        draws = defaultdict(list)
        for drawn, (scored, truth, values) in zip(weights, found.repeats(model), strict=True):
            if scored.any():  # a split may hold out nobody of a small batch
                weight = drawn[:, scored].astype(float)
                for name, measure in _measures(truth, values, weight, found.ordered):
                    draws[name].append(measure)
        rows += [(model, name, *interval(np.array(each))) for name, each in draws.items()]
    return pd.DataFrame(rows, columns=["model", "metric", "value", "low", "high"])


def confusion_table(found: Predictions) -> pd.DataFrame:
    """People in each cell, as a mean over repeats, and their share of the true stage."""
    stages, tables = found.study.stages, []
    cells = pd.MultiIndex.from_product([stages, stages], names=["stage", "predicted"])
    for model in found.by_model:
        counts = [
            np.bincount(truth * len(stages) + values.argmax(axis=1), minlength=len(cells))
            for _, truth, values in found.repeats(model)
        ]
        table = cells.to_frame(index=False).assign(people=np.mean(counts, axis=0))
        table["share"] = table["people"] / table.groupby("stage")["people"].transform("sum")
        table.insert(0, "model", model)
        tables.append(table)
    return pd.concat(tables)


def roc_table(found: Predictions) -> pd.DataFrame:
    """Each stage against the rest. Of two stages, the first's curve only mirrors the second's."""
    stages = list(enumerate(found.study.stages))
    curves = {
        (model, name): mean_roc((t == label, v[:, label], None) for _, t, v in found.repeats(model))
        for model in found.by_model
        for label, name in (stages if len(stages) > 2 else stages[1:])
    }
    return pd.concat(curves, names=["model", "stage"]).reset_index(["model", "stage"])


def _lean_table(predictions: pd.DataFrame, stages: tuple[str, ...]) -> pd.DataFrame:
    """How the people of each true stage lean."""
    rows = []
    for model in FUZZY_MODELS:
        for stage in stages:
            lean = predictions["lean"][
                (predictions["model"] == model) & (predictions["stage"] == stage)
            ]
            rows.append(
                (model, stage, len(lean), lean.median(), (lean < 0).sum(), (lean > 0).sum())
            )
    columns = ["model", "stage", "people", "median_lean", "towards_first", "towards_last"]
    return pd.DataFrame(rows, columns=columns)


def _rows(found: Predictions, model: str, values: np.ndarray) -> pd.DataFrame:
    study, tested = found.study, ~np.isnan(values[:, 0])
    table = pd.DataFrame(
        {
            "subject": study.subjects,
            "model": model,
            "stage": study.stage_names,
            "predicted": np.array(study.stages, object)[values.argmax(axis=1)],
            **{f"p_{stage}": column for stage, column in zip(study.stages, values.T, strict=True)},
        }
    )
    if found.ordered:
        table["lean"] = values @ np.linspace(-1, 1, len(study.stages))
    return table[tested]


def _measures(
    truth: np.ndarray, values: np.ndarray, weight: np.ndarray, ordered: bool
) -> Iterator[tuple[str, np.ndarray]]:
    called, last = values.argmax(axis=1), values.shape[1] - 1
    yield "accuracy", metrics.accuracy(truth, called, weight)
    yield "balanced_accuracy", metrics.balanced_accuracy(truth, called, weight)
    yield "auc", metrics.auc(truth, values, weight)
    if not ordered:
        return
    # Each error is a share of the people in whom it can be made.
    views = {
        "two_class": ((called > 0, truth == 0), (called == 0, truth > 0)),
        "ordered": ((called > truth, truth < last), (called < truth, truth > 0)),
    }
    for view, errors in views.items():
        too_late, too_early = (metrics.weighted_mean(made, weight * can) for made, can in errors)
        yield f"{view}_type_1_error", too_late
        yield f"{view}_type_2_error", too_early
        yield f"{view}_power", 1 - too_early
