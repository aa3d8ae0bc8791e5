"""The tables that `predict` adds to those of the shared engine."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from alois.analyses.predict.inputs import Encoded, Inputs
from alois.analyses.predict.model_names import COMBINED, ONLY_VIEW, PANEL_OF_SIZE, WITHOUT_VIEW
from alois.analyses.predict.predictor import Predictor
from alois.analyses.predict.schema import CALIBRATION, COMPARISONS, KEPT
from alois.analyses.predict.study import YARDSTICK, Study
from alois.prepare.cohort import describe
from alois.stats.validation.resampling import Fold, interval
from alois.supervised.schema import OVERALL_METRICS
from alois.supervised.scores import Predictions, metrics_table

# Bootstrap resamples. The panel curve has many models and is only drawn, so it takes fewer.
_ROUNDS, _CURVE_ROUNDS = 2000, 400
_MAX_BINS, _CASES_PER_BIN = 10, 20  # deciles, unless they would be too small to give a rate


def comparisons(predictions: Predictions, seed: int) -> pd.DataFrame:
    """Differences between models, paired: on the people whom both judged, in the same resamples."""
    pairs = [("panel", "default"), ("default", YARDSTICK), ("panel", YARDSTICK)]
    pairs += [(COMBINED, YARDSTICK)]
    pairs += [("default", name) for name in predictions.by_model if WITHOUT_VIEW.has(name)]
    weights, rows = predictions.resamples(_ROUNDS, seed), []
    for pair in (pair for pair in pairs if {*pair} <= predictions.by_model.keys()):
        missing = np.isnan(predictions.by_model[pair[0]] + predictions.by_model[pair[1]])
        if WITHOUT_VIEW.has(pair[1]):  # a view can add only for those who have it
            view_alone = ONLY_VIEW.name(WITHOUT_VIEW.key(pair[1]))
            missing |= np.isnan(predictions.by_model.get(view_alone, 0))
        both = {name: np.where(missing, np.nan, predictions.by_model[name]) for name in pair}
        first, second = (replace(predictions, by_model=both).draws(name, weights) for name in pair)
        rows += [(*pair, m, *interval(first[m] - second[m])) for m in OVERALL_METRICS if m in first]
    return COMPARISONS.from_rows(rows)


def calibration(predictions: Predictions) -> pd.DataFrame:
    """The default's mean prediction and the mean truth, in groups of rising prediction."""
    truth, values = map(np.concatenate, list(zip(*predictions.repeats("default"), strict=True))[1:])
    repeats, rows = len(predictions.by_model["default"]), []
    bins = np.clip(len(truth) // repeats // _CASES_PER_BIN, 2, _MAX_BINS)
    for output, name in list(enumerate(predictions.stages or [""]))[len(predictions.stages) == 2 :]:
        observed = truth == output if predictions.stages else truth
        for members in np.array_split(np.argsort(values[:, output], kind="stable"), bins):
            if len(members):
                means = values[members, output].mean(), observed[members].mean()
                rows.append((name, *means, len(members) / repeats))
    return CALIBRATION.from_rows(rows)


def panel_curve(predictions: Predictions, seed: int) -> pd.DataFrame:
    """The metrics of the panel of each size."""
    sized = {name: one for name, one in predictions.by_model.items() if PANEL_OF_SIZE.has(name)}
    table = metrics_table(replace(predictions, by_model=sized, ordered=False), seed, _CURVE_ROUNDS)
    table.insert(0, "size", table.pop("model").map(PANEL_OF_SIZE.key).astype(int))
    return table


def panel(
    predictor: Predictor,
    features: pd.DataFrame,
    fold_panels: list[pd.DataFrame],
    stages: tuple[str, ...],
) -> pd.DataFrame:
    """The saved panel's weights, and how often `fold_panels` selected each of its features."""
    table, weights = features.iloc[predictor.panel.columns], predictor.panel.coefficients
    times = Counter(pd.concat(fold_panels).itertuples(index=False))
    frequency = [times[row] / len(fold_panels) for row in table.itertuples(index=False)]
    if len(stages) > 2:
        weights = weights - weights.mean(axis=0)
        output = np.abs(weights).argmax(axis=0)
    else:
        weights = weights if stages else weights * predictor.scale.spread
        output = np.full(len(table), len(weights) - 1)
    table = table.assign(weight=weights[output, np.arange(len(table))], frequency=frequency)
    if stages:
        table["stage"] = np.array(stages, object)[output]
    if len(stages) > 2:
        table = table.assign(**{f"weight_{s}": w for s, w in zip(stages, weights, strict=True)})
    return table.sort_values("weight", key=np.abs, ascending=False, kind="stable")


def folds(study: Study, splits: list[Fold]) -> pd.DataFrame:
    """The fold in which each person was held out, in each repeat."""
    tested = (pd.unique(study.subjects[np.isin(study.cluster, fold.test)]) for fold in splits)
    return pd.concat(
        pd.DataFrame({"subject": subjects, "repeat": fold.repeat + 1, "fold": fold.number + 1})
        for fold, subjects in zip(splits, tested, strict=True)
    )


def kept(inputs: Inputs, known: Encoded) -> pd.DataFrame:
    """Each view's numbers of samples and features, and its preparation."""
    rows = []
    for name, view in inputs.views.items():
        prepared = inputs.preparation.views.get(name)
        kind, steps = (str(prepared.kind), describe(prepared)) if prepared else ("columns", "")
        levels = int((view.category != "").sum())
        rows.append((name, kind, known.present[name].sum(), len(view.features), levels, steps))
    return KEPT.from_rows(rows)
