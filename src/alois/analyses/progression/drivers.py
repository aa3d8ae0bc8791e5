"""What drives the forecast: in the cohort, and for one person."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from alois.analyses.progression.accuracy.scoring import Resamples, averaged, bootstrap, draw_people
from alois.analyses.progression.cohort import LandmarkCohort
from alois.analyses.progression.forecaster import Forecaster
from alois.analyses.progression.inputs import Inputs
from alois.analyses.progression.models.histories import with_typical_values
from alois.stats.correlation import unit_columns
from alois.stats.ranks import mid_ranks
from alois.stats.validation import metrics
from alois.stats.validation.resampling import interval

_REASONS_PER_PERSON = 3
_MIN_DIRECTION_R = 0.2  # below it, the risk follows an input's changes more than its level
_MAX_CANDIDATES = 40  # bounds the time that `apply` takes with hundreds of inputs


def typical_risks(
    forecaster: Forecaster, new: np.ndarray, column_sets: Iterable[np.ndarray], horizon_index: int
) -> np.ndarray:
    """(sets, people): the risk at one horizon, had each set of columns been typical."""
    changed = (with_typical_values(new, c, forecaster.scale, forecaster.trend) for c in column_sets)
    return np.array([forecaster.risks(each)["default"][0, :, horizon_index] for each in changed])


def candidates(forecaster: Forecaster, inputs: Inputs) -> Inputs:
    """The inputs to try as reasons: each needs a forecast, so those with the largest slopes."""
    slopes = forecaster.history_logistic.linear.slopes[0]
    sizes = (slopes[: len(slopes) // 3 * 3].reshape(3, -1) ** 2).sum(0)
    chosen = sorted(inputs, key=lambda name: -sizes[inputs[name]].sum())[:_MAX_CANDIDATES]
    return {name: places for name, places in inputs.items() if name in chosen}


def reasons(
    ids: np.ndarray, landmarks: np.ndarray, risk: np.ndarray, typical: Mapping[str, np.ndarray]
) -> pd.DataFrame:
    """The inputs that move each risk most. `effect` is the risk minus that if they were typical."""
    effects = risk[:, None] - np.transpose(list(typical.values()))
    leading = np.argsort(-np.abs(effects), axis=1, kind="stable")[:, :_REASONS_PER_PERSON]
    row, rank = np.indices(leading.shape).reshape(2, -1)
    columns = {
        "subject": ids[row],
        "rank": rank + 1,
        "input": np.array(list(typical), dtype=object)[leading.ravel()],
        "effect": effects[row, leading.ravel()],
        "landmark": landmarks[row],
    }
    return pd.DataFrame(columns).query("abs(effect) > 1e-9").reset_index(drop=True)


def direction(
    latest: pd.DataFrame, risk: np.ndarray, typical: np.ndarray, is_categorical: bool
) -> str:
    """Which values of an input go with a higher risk, or nothing if none clearly do.

    `latest` has people's latest values of a number, or of an indicator named for each level. They
    must go the same way with the `risk` and with its excess over the `typical`, since an input's
    own effect can be reversed by those that correlate with it.
    """
    values = latest.to_numpy()
    if is_categorical:
        names = [*latest.columns, *(f"not {level}" for level in latest.columns)]
        candidates = np.c_[values, -values]
    else:
        ranks = mid_ranks(values)
        names = ["higher", "lower", "extreme"]
        candidates = np.c_[ranks, -ranks, np.abs(ranks - np.isfinite(ranks).sum() / 2)]
    risks = unit_columns(mid_ranks(np.c_[risk, risk - typical]))
    # Rounded, so that of two levels the riskier is named, and not the absence of the other.
    r = (risks.T @ unit_columns(candidates)).min(axis=0).round(4)
    return str(names[r.argmax()]) if r.max() >= _MIN_DIRECTION_R else ""


def losses(
    cohorts: Sequence[LandmarkCohort],
    horizon_index: int,
    full_model: Sequence[np.ndarray],
    reduced: Sequence[np.ndarray],
    seed: int,
) -> pd.DataFrame:
    """How much worse each reduced forecast is at one horizon, averaged over the landmarks.

    In each cohort, `full_model` is (repeats, people) and `reduced` is (forecasts, repeats, people).
    """
    drawn = draw_people(cohorts, len(full_model[0]), seed)
    horizon = cohorts[0].horizons[horizon_index]
    draws = [
        bootstrap(
            cohort.onsets, cohort.confounders, horizon, counts, partial(_losses, risk, others)
        )
        for cohort, counts, risk, others in zip(cohorts, drawn, full_model, reduced, strict=True)
        if cohort.estimable[horizon_index]
    ]
    rows = [(*key, *interval(values)) for key, values in (averaged(draws) if draws else {}).items()]
    table = pd.DataFrame(rows, columns=["number", "metric", "value", "low", "high"])
    return table.assign(horizon=horizon)


def _losses(
    full_model: np.ndarray, reduced: np.ndarray, sample: Resamples
) -> Iterator[tuple[tuple[int, str], np.ndarray]]:
    measures = ("auc", metrics.auc, sample.balanced, 1), ("brier", metrics.brier, sample.weight, -1)
    for metric, measure, weight, sign in measures:
        full_score = measure(sample.truth, sample.of(full_model), weight)
        for number, risks in enumerate(reduced):
            reduced_score = measure(sample.truth, sample.of(risks), weight)
            yield (number, metric), sign * (full_score - reduced_score)
