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
from alois.analyses.progression.folds import ValidationPlan, run_fold
from alois.analyses.progression.forecaster import BLENDED, Forecaster
from alois.analyses.progression.inputs import input_columns, plausible_gaps
from alois.analyses.progression.landmarks import histories, pretraining_examples
from alois.analyses.progression.models.histories import last_values
from alois.analyses.progression.saved import ARRAY_PREFIX
from alois.analyses.progression.schema import (
    ADDED_VALUE,
    AVAILABILITY,
    BLEND,
    FLOW,
    IMPORTANCE,
    PEOPLE,
    PREDICTIONS,
    REASONS,
)
from alois.core.data.visits import Cause, level_name
from alois.core.ledger import Ledger
from alois.core.nested_arrays import as_arrays
from alois.core.parallel.runner import Runner
from alois.core.result import ResultData
from alois.stats.validation.resampling import Fold


def cross_validate(plan: ValidationPlan, folds: int, ledger: Ledger, runner: Runner) -> ResultData:
    """Score every model out of fold, and fit the final model to everyone."""
    cohorts, splits = plan.cohorts, plan.splits(folds)
    follow_up, main = cohorts[0].follow_up, cohorts[0].main
    excluded = [landmark_cohort.exclusions(follow_up, cohort.landmark) for cohort in cohorts]
    landmark_cohort.record_exclusions(follow_up.visits.people, excluded, ledger)
    everyone = Fold(plan.repeats, 0, np.arange(len(plan.everyone)), np.arange(0))
    work = partial(run_fold, plan)
    *fold_results, final = runner.map("Training and testing", work, [*splits, everyone])
    risks = _gathered(plan, splits, [fold_result.risks for fold_result in fold_results])
    extras = _gathered(plan, splits, [fold_result.extras for fold_result in fold_results])
    design = cohorts[0].design_summary()
    if design["confounded"]:
        _forget(plan, final.forecaster, risks, extras)
    forecasts = _forecasts(plan, risks, extras)
    means = [each.risks["default"][..., main].mean(0) for each in forecasts]
    cuts = [np.quantile(risk, [1 / 3, 2 / 3]) for risk in means]
    groups = [RISK_GROUPS[np.searchsorted(*pair)] for pair in zip(cuts, means, strict=True)]
    numbers = [{"fold": np.full(len(plan.rows(fold)), fold.number + 1)} for fold in splits]
    fold_numbers = plan.by_cohort(_gathered(plan, splits, numbers)["fold"])
    tables = accuracy_tables(forecasts, groups, plan.seed, runner)
    by_cohort = map(_cohort_tables, forecasts, groups, fold_numbers)
    tables |= by_landmark([cohort.landmark for cohort in cohorts], by_cohort)
    with runner.step("Drivers"):
        tables |= _driver_tables(plan, risks["default"], extras)
    shares = np.array([fold_result.forecaster.shares for fold_result in fold_results])
    blend = zip(BLENDED, final.forecaster.shares, shares.min(0), shares.max(0), strict=True)
    tables[BLEND.name] = BLEND.from_rows(blend)
    pretraining = pretraining_examples(follow_up, cohorts[0].landmark)
    ledger.step("forecaster")
    if plan.settings.ablations:
        ledger.step("ablations", by_modality=any(name.startswith("only_") for name in risks))
        if pretraining is not None:
            ledger.step("pretraining", people=len(pretraining[1]))
    for step in ("cross_validation", "measures", "importance", "reasons"):
        ledger.step(step)
    if design["confounders"]:
        ledger.step("conditional_discrimination", confounders=design["confounders"])
    if ADDED_VALUE.name in tables:
        ledger.step("added_value")
    forecast = {
        "landmarks": plan.settings.landmarks,
        "horizons": plan.settings.horizons,
        "main_horizon": plan.settings.horizons[main],
        "followed": np.array([cohort.followed for cohort in cohorts]),
    }
    summary = forecast | {
        "thresholds": final.forecaster.thresholds,
        "training_landmarks": final.landmarks,
        "pretrained_on": 0 if pretraining is None else len(pretraining[1]),
        "latest": False,
        "design": design,
        "onset_between_visits": follow_up.has_intervals,
        "scored_between_visits": follow_up.has_intervals,
    }
    model = forecast | {
        "columns": final.columns,
        "risk_cuts": np.array(cuts),
        "onset_when_found": False,
        "gaps": plausible_gaps(follow_up.visits),
    }
    arrays = as_arrays(final.forecaster, ARRAY_PREFIX)
    result = ResultData("progression", tables, summary, model, arrays)
    final.correction.save_in(result)
    final.correction.record("the measurements", follow_up.visits.batches, ledger)
    return result


def _forget(
    plan: ValidationPlan,
    forecaster: Forecaster,
    risks: dict[str, np.ndarray],
    extras: dict[str, np.ndarray],
) -> None:
    """Give everyone the cohort's incidence, as whatever a model learned could be the batch."""
    incidence = forecaster.thresholds[forecaster.last_visit.nearest(plan.landmarks)]
    for values in (*risks.values(), extras["thresholds"]):
        values[:] = incidence
    extras["typical"][:] = incidence[:, plan.cohorts[0].main, None]
    extras.pop("without", None)


def _gathered(
    plan: ValidationPlan, splits: Sequence[Fold], by_fold: Sequence[dict[str, np.ndarray]]
) -> dict[str, np.ndarray]:
    """Each array as (repeats, rows, ...), for the repeats in which every fold made it.

    A modality that is constant in some fold's training people has no model of its own there.
    """
    order = np.argsort(np.reshape(np.concatenate([*map(plan.rows, splits)]), (plan.repeats, -1)))
    folds, gathered = len(splits) // plan.repeats, {}
    for name in by_fold[0]:
        parts = [each[name] for each in by_fold if name in each]
        if len(parts) == len(by_fold) or name in ("typical", "without"):
            repeats = [np.concatenate(parts[k : k + folds]) for k in range(0, len(parts), folds)]
            gathered[name] = np.array([rows[order[k]] for k, rows in enumerate(repeats)])
    return gathered


def _forecasts(
    plan: ValidationPlan, risks: dict[str, np.ndarray], extras: dict[str, np.ndarray]
) -> list[Forecasts]:
    split = {name: plan.by_cohort(values) for name, values in risks.items()}
    thresholds, competing = (plan.by_cohort(extras[n]) for n in ("thresholds", "competing"))
    return [
        Forecasts(
            cohort,
            {model: parts[number] for model, parts in split.items()},
            thresholds[number],
            competing[number] if cohort.follow_up.competing.any() else None,
        )
        for number, cohort in enumerate(plan.cohorts)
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
    end, cause, last_well = cohort.outcomes.T
    people = {
        "subject": cohort.ids,
        "group": cohort.groups,
        "time": end,
        "event": (cause == Cause.EVENT).astype(int),
        "risk_group": risk_group,
        **{f"fold_{repeat}": row for repeat, row in enumerate(folds, 1)},
        "competing": (cause == Cause.COMPETING).astype(int),
        "last_well": last_well,
    }
    return {
        PREDICTIONS.name: predictions,
        PEOPLE.name: pd.DataFrame(people),
        FLOW.name: landmark_cohort.flow(cohort),
        AVAILABILITY.name: landmark_cohort.availability(cohort),
    }


def _driver_tables(
    plan: ValidationPlan, risks: np.ndarray, extras: dict[str, np.ndarray]
) -> Tables:
    """`risks` are those of `default`: (repeats, rows, horizons)."""
    main, horizons = plan.cohorts[0].main, plan.settings.horizons

    def losses(place: int, reduced: np.ndarray, names: pd.DataFrame) -> pd.DataFrame:
        full_model = plan.by_cohort(risks[: len(reduced), :, place])
        parts = plan.by_cohort(reduced.transpose(2, 0, 1), axis=2)
        table = drivers.losses(plan.cohorts, place, full_model, parts, plan.seed)
        return names.merge(table, left_index=True, right_on="number").drop(columns="number")

    names = pd.DataFrame(plan.drivers, columns=["kind", "name", "modality"])
    importance = losses(main, extras["typical"], names)
    inputs = dict(zip(names.query("kind == 'input'")["name"], extras["typical"][0].T, strict=False))
    sides = importance["name"].map(_directions(plan, risks[0, :, main], inputs))
    is_used = importance["name"].isin(_used_inputs(importance)) & (importance["kind"] == "input")
    importance["riskier"] = sides.where(is_used, "")
    ids = plan.cohorts[0].follow_up.visits.people[plan.people].to_numpy()
    reasons = drivers.reasons(ids, plan.landmarks, risks[0, :, main], inputs)
    by_loss = {"by": ["kind", "metric", "value"], "ascending": [True, True, False]}
    tables = {
        IMPORTANCE.name: importance.sort_values(**by_loss, ignore_index=True),
        REASONS.name: reasons.assign(horizon=horizons[main]),
    }
    if "without" in extras:
        names = pd.DataFrame({"modality": plan.modalities})
        parts = [losses(k, extras["without"][..., k], names) for k in range(len(horizons))]
        tables[ADDED_VALUE.name] = stacked_rows(parts)
    return tables


def _used_inputs(importance: pd.DataFrame) -> pd.Series:
    """Those that clearly matter, or lead a modality that does. Any other direction is chance."""
    aucs = importance[importance["metric"] == "auc"]
    inputs, clear = aucs[aucs["kind"] == "input"], aucs.query("kind == 'modality' and low > 0")
    leads = inputs["value"] > inputs.groupby("modality")["value"].transform("max") / 2
    return inputs["name"][(inputs["low"] > 0) | (leads & inputs["modality"].isin(clear["name"]))]


def _directions(
    plan: ValidationPlan, risk: np.ndarray, typical: dict[str, np.ndarray]
) -> dict[str, str]:
    visits = plan.cohorts[0].follow_up.visits
    latest = last_values(histories(visits, plan.people, plan.landmarks, 1)[..., 1:])
    directions = {}
    for name, places in input_columns(visits.columns, plan.levels).items():
        levels = [visits.columns[place].removeprefix(level_name(name, "")) for place in places]
        values = pd.DataFrame(latest[:, places], columns=levels)
        directions[name] = drivers.direction(values, risk, typical[name], name in plan.levels)
    return directions
