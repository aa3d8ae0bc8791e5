"""Repeated folds by person, the final model, and the tables of the result."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from alois.analyses.progression import cohort as landmark_cohort
from alois.analyses.progression.cohort import LandmarkCohort
from alois.analyses.progression.landmarks import pretraining_examples
from alois.analyses.progression.saved import ARRAY_PREFIX, prediction_table
from alois.analyses.progression.scoring import RISK_GROUPS, Forecasts, score, survival
from alois.analyses.progression.training import BLENDED, Forecaster, Plan, Trained, train
from alois.data.ledger import Ledger
from alois.data.nested_arrays import as_arrays
from alois.data.result import ResultData
from alois.evaluate.folds import Fold, person_folds
from alois.runtime.runner import Runner


class Piece(NamedTuple):
    forecaster: Forecaster
    columns: tuple[str, ...]
    landmarks: int
    risks: dict[str, np.ndarray]


def train_without(cohort: LandmarkCohort, plan: Plan, seed: int, fold: Fold) -> Trained:
    """The test people are removed, with all of their visits, before anything is learned."""
    others = np.setdiff1d(np.arange(len(cohort.follow_up.end)), cohort.people[fold.test])
    fold_seed = np.random.SeedSequence([seed, fold.repeat, fold.number]).generate_state(1)[0]
    return train(cohort.follow_up.take(others), plan, int(fold_seed))


def cross_validate(
    cohort: LandmarkCohort,
    plan: Plan,
    ledger: Ledger,
    runner: Runner,
    *,
    folds: int,
    repeats: int,
    seed: int,
) -> ResultData:
    landmark_cohort.refuse_unusable(cohort, folds)
    landmark_cohort.note_late_visits(cohort, ledger)
    splits = person_folds(cohort.strata, folds=folds, repeats=repeats, seed=seed)
    everyone = Fold(repeats, 0, np.arange(len(cohort.people)), np.arange(0))
    work = partial(_run_fold, cohort, plan, seed)
    *pieces, final = runner.map("Training and testing", work, [*splits, everyone])
    forecasts = _gathered(cohort, splits, pieces)
    risk = forecasts.risks["default"][..., cohort.main].mean(0)
    cuts = np.quantile(risk, [1 / 3, 2 / 3])
    risk_group = RISK_GROUPS[np.searchsorted(cuts, risk)]
    means = {model: risks.mean(0) for model, risks in forecasts.risks.items()}
    known = np.tile(cohort.statuses.ravel(), len(means))
    predictions = prediction_table(cohort.ids, means, cohort.horizons, cohort.followed)
    tables = score(cohort, forecasts, seed, runner) | {
        "predictions": predictions.assign(outcome=known),
        "people": _people(cohort, risk_group, splits),
        "flow": landmark_cohort.flow(cohort, ledger),
        "availability": landmark_cohort.availability(cohort),
        "survival": survival(cohort.outcomes, risk_group, cohort.horizons[-1]),
        "blend": _blend_table(pieces, final),
    }
    pretraining = pretraining_examples(cohort.follow_up, cohort.landmark)
    forecast = {
        "landmark": cohort.landmark,
        "horizons": cohort.horizons,
        "main_horizon": cohort.horizons[cohort.main],
        "followed": cohort.followed,
    }
    summary = forecast | {
        "thresholds": final.forecaster.thresholds,
        "landmarks": final.landmarks,
        "pretrained_on": 0 if pretraining is None else len(pretraining[1]),
    }
    model = forecast | {"columns": final.columns, "risk_cuts": cuts}
    arrays = as_arrays(final.forecaster, ARRAY_PREFIX)
    return ResultData("progression", tables, summary, model, arrays)


def _run_fold(cohort: LandmarkCohort, plan: Plan, seed: int, fold: Fold) -> Piece:
    trained = train_without(cohort, plan, seed, fold)
    tested = cohort.follow_up.visits.take(cohort.people[fold.test])
    return Piece(
        trained.forecaster,
        trained.training.visits.columns,
        len(np.unique(trained.examples.histories[:, -1, 0])),
        trained.risks(tested) if len(fold.test) else {},
    )


def _gathered(cohort: LandmarkCohort, splits: list[Fold], pieces: list[Piece]) -> Forecasts:
    shape = splits[-1].repeat + 1, len(cohort.people), len(cohort.horizons)
    # A modality that is constant in some fold's training people has no model of its own there.
    models = [model for model in pieces[0].risks if all(model in piece.risks for piece in pieces)]
    forecasts = Forecasts({model: np.empty(shape) for model in models}, np.empty(shape))
    for fold, piece in zip(splits, pieces, strict=True):
        forecasts.thresholds[fold.repeat, fold.test] = piece.forecaster.thresholds
        for model in models:
            forecasts.risks[model][fold.repeat, fold.test] = piece.risks[model]
    return forecasts


def _people(cohort: LandmarkCohort, risk_group: np.ndarray, splits: list[Fold]) -> pd.DataFrame:
    numbers = np.zeros((splits[-1].repeat + 1, len(risk_group)), dtype=int)
    for fold in splits:
        numbers[fold.repeat, fold.test] = fold.number + 1
    return pd.DataFrame(
        {
            "subject": cohort.ids,
            "group": cohort.groups,
            "time": cohort.outcomes[:, 0],
            "event": cohort.outcomes[:, 1].astype(int),
            "risk_group": risk_group,
            **{f"fold_{repeat}": row for repeat, row in enumerate(numbers, 1)},
        }
    )


def _blend_table(pieces: list[Piece], final: Piece) -> pd.DataFrame:
    shares = np.array([piece.forecaster.shares for piece in pieces])
    return pd.DataFrame(
        {
            "model": BLENDED,
            "share": final.forecaster.shares,
            "least_in_folds": shares.min(0),
            "most_in_folds": shares.max(0),
        }
    )
