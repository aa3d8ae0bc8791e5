"""The cross-validation, the final model, and the tables of the result."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from alois.analyses.progression import cohort as landmark_cohort
from alois.analyses.progression import drivers
from alois.analyses.progression.accuracy.curves import RISK_GROUPS
from alois.analyses.progression.accuracy.scoring import Forecasts
from alois.analyses.progression.accuracy.tables import (
    Tables,
    accuracy_tables,
    by_landmark,
    prediction_table,
    stacked_rows,
)
from alois.analyses.progression.clock import usual_gaps
from alois.analyses.progression.folds import Folding, Piece, run_fold
from alois.analyses.progression.forecaster import BLENDED
from alois.analyses.progression.landmarks import pretraining_examples
from alois.analyses.progression.saved import ARRAY_PREFIX
from alois.core.data.visits import Cause
from alois.core.ledger import Ledger
from alois.core.nested_arrays import as_arrays
from alois.core.parallel.runner import Runner
from alois.core.result import ResultData
from alois.stats.validation.folds import Fold


def cross_validate(folding: Folding, folds: int, ledger: Ledger, runner: Runner) -> ResultData:
    cohorts, splits = folding.cohorts, folding.splits(folds)
    follow_up, main = cohorts[0].follow_up, cohorts[0].main
    excluded = [landmark_cohort.exclusions(follow_up, cohort.landmark) for cohort in cohorts]
    landmark_cohort.record_exclusions(follow_up.visits.people, excluded, ledger)
    everyone = Fold(folding.repeats, 0, np.arange(len(folding.everyone)), np.arange(0))
    work = partial(run_fold, folding)
    *pieces, final = runner.map("Training and testing", work, [*splits, everyone])
    risks = _gathered(folding, splits, [piece.risks for piece in pieces])
    further = _gathered(folding, splits, [piece.further for piece in pieces])
    forecasts = _forecasts(folding, risks, further)
    means = [each.risks["default"][..., main].mean(0) for each in forecasts]
    cuts = [np.quantile(risk, [1 / 3, 2 / 3]) for risk in means]
    groups = [RISK_GROUPS[np.searchsorted(*pair)] for pair in zip(cuts, means, strict=True)]
    numbers = [{"fold": np.full(len(folding.rows(fold)), fold.number + 1)} for fold in splits]
    fold_numbers = folding.by_cohort(_gathered(folding, splits, numbers)["fold"])
    tables = accuracy_tables(forecasts, groups, folding.seed, runner) | by_landmark(
        (each.cohort.landmark, _cohort_tables(each, *more))
        for each, *more in zip(forecasts, groups, fold_numbers, strict=True)
    )
    with runner.step("Drivers"):
        tables |= _driver_tables(folding, risks["default"], further)
    tables["blend"] = _blend_table(pieces, final)
    pretraining = pretraining_examples(follow_up, cohorts[0].landmark)
    ledger.step("forecaster")
    if folding.settings.ablations:
        ledger.step("ablations", by_modality=any(name.startswith("only_") for name in risks))
        if pretraining is not None:
            ledger.step("pretraining", people=len(pretraining[1]))
    for step in ("cross_validation", "measures", "importance", "reasons"):
        ledger.step(step)
    if "added_value" in tables:
        ledger.step("added_value")
    forecast = {
        "landmarks": folding.settings.landmarks,
        "horizons": folding.settings.horizons,
        "main_horizon": folding.settings.horizons[main],
        "followed": np.array([cohort.followed for cohort in cohorts]),
    }
    summary = forecast | {
        "thresholds": final.forecaster.thresholds,
        "training_landmarks": final.landmarks,
        "pretrained_on": 0 if pretraining is None else len(pretraining[1]),
        "latest": False,
        "onset_between_visits": follow_up.has_intervals,
        "scored_between_visits": follow_up.has_intervals,
    }
    model = forecast | {
        "columns": final.columns,
        "risk_cuts": np.array(cuts),
        "onset_when_found": False,
        "gaps": usual_gaps(follow_up.visits),
    }
    arrays = as_arrays(final.forecaster, ARRAY_PREFIX)
    return ResultData("progression", tables, summary, model, arrays)


def _gathered(
    folding: Folding, splits: Sequence[Fold], found: Sequence[dict[str, np.ndarray]]
) -> dict[str, np.ndarray]:
    """Each array as (repeats, rows, ...), for the repeats in which every fold made it.

    A modality that is constant in some fold's training people has no model of its own there.
    """
    order = np.argsort(
        np.reshape(np.concatenate([*map(folding.rows, splits)]), (folding.repeats, -1))
    )
    folds, gathered = len(splits) // folding.repeats, {}
    for name in found[0]:
        parts = [each[name] for each in found if name in each]
        if len(parts) == len(found) or name in ("typical", "without"):
            repeats = [np.concatenate(parts[k : k + folds]) for k in range(0, len(parts), folds)]
            gathered[name] = np.array([rows[order[k]] for k, rows in enumerate(repeats)])
    return gathered


def _forecasts(
    folding: Folding, risks: dict[str, np.ndarray], further: dict[str, np.ndarray]
) -> list[Forecasts]:
    split = {name: folding.by_cohort(values) for name, values in risks.items()}
    thresholds, competing = (folding.by_cohort(further[n]) for n in ("thresholds", "competing"))
    return [
        Forecasts(
            cohort,
            {model: parts[number] for model, parts in split.items()},
            thresholds[number],
            competing[number] if cohort.follow_up.competing.any() else None,
        )
        for number, cohort in enumerate(folding.cohorts)
    ]


def _cohort_tables(forecasts: Forecasts, risk_group: np.ndarray, folds: np.ndarray) -> Tables:
    cohort = forecasts.cohort

    def mean(risks: np.ndarray) -> np.ndarray:
        return np.where(cohort.followed, risks.mean(0), np.nan)

    means = {model: mean(risks) for model, risks in forecasts.risks.items()}
    predictions = prediction_table(cohort.ids, means, cohort.horizons)
    predictions["outcome"] = np.tile(cohort.statuses.ravel(), len(means))
    if forecasts.competing is not None:  # it fills the first rows, which are those of `default`
        predictions["competing_risk"] = pd.Series(mean(forecasts.competing).ravel())
    end, cause, well = cohort.outcomes.T
    people = {
        "subject": cohort.ids,
        "group": cohort.groups,
        "time": end,
        "event": (cause == Cause.EVENT).astype(int),
        "risk_group": risk_group,
        **{f"fold_{repeat}": row for repeat, row in enumerate(folds, 1)},
        "competing": (cause == Cause.COMPETING).astype(int),
        "last_well": well,
    }
    return {
        "predictions": predictions,
        "people": pd.DataFrame(people),
        "flow": landmark_cohort.flow(cohort),
        "availability": landmark_cohort.availability(cohort),
    }


def _driver_tables(folding: Folding, risks: np.ndarray, further: dict[str, np.ndarray]) -> Tables:
    """`risks` are those of `default`: (repeats, rows, horizons)."""
    main, horizons = folding.cohorts[0].main, folding.settings.horizons

    def losses(place: int, reduced: np.ndarray, names: pd.DataFrame) -> pd.DataFrame:
        whole = folding.by_cohort(risks[: len(reduced), :, place])
        parts = folding.by_cohort(reduced.transpose(2, 0, 1), axis=2)
        found = drivers.losses(folding.cohorts, place, whole, parts, folding.seed)
        return names.merge(found, left_index=True, right_on="number").drop(columns="number")

    names = pd.DataFrame(folding.drivers, columns=["kind", "name", "modality"])
    importance = losses(main, further["typical"], names)
    inputs = dict(
        zip(names.query("kind == 'input'")["name"], further["typical"][0].T, strict=False)
    )
    ids = folding.cohorts[0].follow_up.visits.people[folding.people].to_numpy()
    reasons = drivers.reasons(ids, folding.landmarks, risks[0, :, main], inputs)
    by_loss = {"by": ["kind", "metric", "value"], "ascending": [True, True, False]}
    tables = {
        "importance": importance.sort_values(**by_loss, ignore_index=True),
        "reasons": reasons.assign(horizon=horizons[main]),
    }
    if "without" in further:
        names = pd.DataFrame({"modality": folding.modalities})
        parts = [losses(k, further["without"][..., k], names) for k in range(len(horizons))]
        tables["added_value"] = stacked_rows(parts)
    return tables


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
