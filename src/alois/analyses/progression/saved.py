"""The saved `default` model on new people: from its landmarks, or from each one's latest visit."""

from dataclasses import replace
from typing import Any, NamedTuple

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
)
from alois.analyses.progression.cohort import LandmarkCohort
from alois.analyses.progression.confounding import harmonised
from alois.analyses.progression.forecaster import Forecaster
from alois.analyses.progression.identity import individual_values
from alois.analyses.progression.inputs import columns_of, input_columns
from alois.analyses.progression.landmarks import histories, history_blocks
from alois.analyses.progression.models.histories import last_values
from alois.analyses.progression.schema import FLOW, PEOPLE, PREDICTIONS, REASONS, RISK_OVER_TIME
from alois.core.data.visits import FollowUp, State, Visits
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.core.nested_arrays import from_arrays
from alois.core.parallel.runner import Runner
from alois.core.result import ResultData
from alois.prepare.adjustment import Adjustment
from alois.prepare.fitted_people import FittedPeople, record_seen
from alois.prepare.units import refuse_other_units

ARRAY_PREFIX = "default."
_MAY_BE_AT_RISK = [State.AT_RISK, State.UNKNOWN]


class SavedModel(NamedTuple):
    """A saved model with new people's visits. A row is a person and the time of a forecast."""

    forecaster: Forecaster
    facts: dict[str, Any]
    visits: Visits  # the new people's, with the model's columns
    is_confounded: bool  # so that the fit learned nothing

    @property
    def horizons(self) -> np.ndarray:
        """The horizons of the fit."""
        return np.array(self.facts["horizons"])

    @property
    def main(self) -> int:
        """The index of the main horizon."""
        return int(self.facts["horizons"].index(self.facts["main_horizon"]))

    def of_nearest_landmark(self, name: str, times: np.ndarray) -> np.ndarray:
        """For each time, the nearest landmark's entry in one list of `model.json`."""
        return np.array(self.facts[name])[self.forecaster.last_visit.nearest(times)]

    def risks(self, people: np.ndarray, times: np.ndarray) -> np.ndarray:
        """The cumulative incidences, as (causes, rows, horizons)."""
        causes = len(self.forecaster.history_logistic.linear.base)
        risks = np.empty((causes, len(people), len(self.horizons)))
        for rows, history in history_blocks(self.visits, people, times, self.forecaster.window):
            risks[:, rows] = self.forecaster.risks(history)["default"]
        if self.is_confounded:
            risks[0] = self.forecaster.thresholds[self.forecaster.last_visit.nearest(times)]
        return risks

    def risk_groups(self, risks: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Each row's risk group, by the tertiles of the fit."""
        cuts = self.of_nearest_landmark("risk_cuts", times)
        return RISK_GROUPS[(risks[0, :, self.main, None] > cuts).sum(1)]

    def predictions(self, people: np.ndarray, times: np.ndarray, risks: np.ndarray) -> pd.DataFrame:
        """The table `predictions`. Beyond the fit's follow-up, the risk is left empty."""
        risks = np.where(self.of_nearest_landmark("followed", times), risks, np.nan)
        ids = self.visits.people[people].to_numpy()
        table = prediction_table(ids, {"default": risks[0]}, self.horizons)
        if len(risks) > 1:
            table["competing_risk"] = risks[1].ravel()
        return table.assign(landmark=times.repeat(len(self.horizons)))

    def tables(self, people: np.ndarray, times: np.ndarray, risks: np.ndarray) -> Tables:
        """The tables `predictions`, `people` and `reasons`."""
        ids = self.visits.people[people].to_numpy()
        inputs = input_columns(self.visits.columns, self.facts["layout"]["levels"])
        inputs = drivers.candidates(self.forecaster, inputs)
        typical = np.empty((len(inputs), len(people)))
        for rows, history in history_blocks(self.visits, people, times, self.forecaster.window):
            typical[:, rows] = drivers.typical_risks(
                self.forecaster, history, inputs.values(), self.main
            )
        if self.is_confounded:
            typical[:] = risks[0, :, self.main]
        by_input = dict(zip(inputs, typical, strict=True))
        reasons = drivers.reasons(ids, times, risks[0, :, self.main], by_input)
        groups = self.risk_groups(risks, times)
        return {
            PREDICTIONS.name: self.predictions(people, times, risks),
            PEOPLE.name: pd.DataFrame({"subject": ids, "risk_group": groups, "landmark": times}),
            REASONS.name: reasons.assign(horizon=self.horizons[self.main]),
        }


def from_landmarks(
    saved: ResultData, new: FollowUp, seed: int, ledger: Ledger, runner: Runner
) -> ResultData:
    """Risks for everyone who may be at risk, and their accuracy where outcomes are known."""
    if saved.model["onset_when_found"]:  # a model is scored on the outcome that it learned
        new = replace(new, last_well=new.end)
    model, landmarks = _load_model(saved, new), np.array(saved.model["landmarks"])
    excluded = [_exclusions(new, model.visits, landmark) for landmark in landmarks]
    place, people = np.nonzero(np.array(excluded) == "")
    if not len(people):
        raise InputError(
            f"No one in the table can be forecast from the landmark ({landmarks[-1]:g}): "
            f"{a_few(np.unique(excluded[-1]))}. Times must be on the clock that the fit used."
        )
    landmark_cohort.record_exclusions(new.visits.people, excluded, ledger)
    if (new.visits.time > landmarks[-1]).any():
        ledger.note(
            "Visits after the landmark were not shown to the model. --latest forecasts from each "
            "person's latest visit."
        )
    views, ids = individual_values(model.visits, landmarks[-1]), new.visits.people.to_numpy()
    seen = FittedPeople.saved_in(saved).recognise(views, ids)
    fitted_visits = np.isin(new.visits.person, people[seen[people]])
    record_seen(fitted_visits, ledger)
    model = _prepared(saved, model, people, landmarks[-1], ledger)
    trusted = columns_of(
        saved.settings.get("known") or (), new.visits.columns, saved.model["layout"]["levels"]
    )
    times = landmarks[place]
    risks = model.risks(people, times)
    flows = [{FLOW.name: landmark_cohort.flow_top(reasons)} for reasons in excluded]
    tables = model.tables(people, times, risks) | by_landmark(landmarks, flows)
    forecasts, groups, designs = [], [], []
    for number in np.unique(place[~seen[people]]):
        rows = np.flatnonzero((place == number) & ~seen[people])
        reach = model.horizons[saved.model["followed"][number]].max(initial=0)
        scored = new.take(people[rows])
        cohort = LandmarkCohort(
            scored, landmarks[number], model.horizons, model.main, reach, trusted
        )
        rows = rows[cohort.people]
        if not (len(rows) and cohort.estimable.any()):
            continue
        designs.append(cohort.design_summary())
        if not designs[0]["confounded"]:
            event, *competing = risks[:, None, rows]
            thresholds = np.broadcast_to(model.forecaster.thresholds[number], event.shape)
            other = competing[0] if competing else None
            forecasts.append(Forecasts(cohort, {"default": event}, thresholds, other))
            groups.append(model.risk_groups(risks[:, rows], times[rows]))
    ledger.step("reasons")
    if forecasts:
        ledger.step("measures")
        if designs[0]["confounders"]:
            ledger.step("conditional_discrimination", confounders=designs[0]["confounders"])
        tables |= accuracy_tables(forecasts, groups, seed, runner)
        ids = np.concatenate([each.cohort.ids for each in forecasts])
        trained_on = (
            [] if "design" in saved.summary else saved.get(PEOPLE)["subject"]
        )  # before format 3
        if shared := len(set(trained_on) & set(ids)):
            ledger.note(
                f"{shared:,} of these ids were in the cohort that trained the model. If they are "
                "the same people, the measures here are too good."
            )
    scoring = {
        "scored_between_visits": new.has_intervals,
        "fitted_samples": int(fitted_visits.sum()),
        "design": designs[0] if designs else {},
    }
    return ResultData("progression", tables, saved.summary | scoring)


def from_latest_visits(saved: ResultData, new: FollowUp, ledger: Ledger) -> ResultData:
    """Risks from the latest visit of those still at risk, and from each earlier visit of anyone.

    They are not scored: which visit is the latest depends on the outcome.
    """
    model = _load_model(saved, new)
    visits, excluded = model.visits, _exclusions(new, model.visits, np.inf)
    states = pd.Series(visits.state).where(visits.state != State.UNKNOWN)
    states = states.groupby(visits.person).ffill().fillna(int(State.UNKNOWN))
    over = (new.event | new.competing)[visits.person] & (visits.time >= new.end[visits.person])
    rows = states.isin(_MAY_BE_AT_RISK).to_numpy() & ~over & ~np.isnan(visits.values).all(1)
    people, times = visits.person[rows], visits.time[rows]
    never = (excluded == "") & (np.bincount(people, minlength=len(excluded)) == 0)
    excluded = np.where(never, landmark_cohort.NOT_AT_RISK, excluded)
    latest = (np.diff(people, append=-1) != 0) & (excluded[people] == "")
    if not latest.any():
        raise InputError(f"No one is at risk at their latest visit: {a_few(np.unique(excluded))}.")
    excluded = np.array([_without_landmark(reason) for reason in excluded])
    landmark_cohort.record_exclusions(visits.people, [excluded], ledger)
    model = _prepared(saved, model, people, np.inf, ledger)
    first = times[np.diff(people, prepend=-1) != 0]
    _check_span(model, first, times[latest], saved.summary["unit"], ledger)
    risks = model.risks(people, times)
    course = model.predictions(people, times, risks).drop(columns="model")
    tables = model.tables(people[latest], times[latest], risks[:, latest]) | {
        FLOW.name: landmark_cohort.flow_top(excluded),
        RISK_OVER_TIME.name: course.assign(event=new.event[people].repeat(len(model.horizons)) * 1),
    }
    ledger.step("reasons")
    tables[FLOW.name]["group"] = tables[FLOW.name]["group"].map(_without_landmark)
    return ResultData("progression", tables, saved.summary | {"latest": True, "design": {}})


def _without_landmark(reason: str) -> str:
    return reason.removesuffix(" by the landmark").replace("the landmark", "the latest visit")


def _load_model(saved: ResultData, new: FollowUp) -> SavedModel:
    forecaster = from_arrays(Forecaster, saved.arrays, ARRAY_PREFIX)
    is_confounded = bool(saved.summary.get("design", {}).get("confounded"))
    return SavedModel(
        forecaster, saved.model, new.visits.select(saved.model["columns"]), is_confounded
    )


def _prepared(
    saved: ResultData, model: SavedModel, people: np.ndarray, until: float, ledger: Ledger
) -> SavedModel:
    """The model with the new visits harmonised, unless they are in other units than the fit's."""
    visits, correction = model.visits, Adjustment.saved_in(saved)
    # A new batch is not harmonised yet, as that would hide its units.
    known, last_visit = harmonised(visits, correction), model.forecaster.last_visit
    people, mean, sd = np.unique(people), last_visit.mean[-1], last_visit.spread[-1]
    sd = np.where(np.isfinite(sd), sd, np.nan)
    latest = last_values(histories(known, people, min(until, visits.time.max()), window=1)[..., 1:])
    z, values = (
        pd.DataFrame((latest - mean) / sd, columns=list(visits.columns)),
        visits.values.copy(),
    )
    for modality, names in saved.model["layout"]["modalities"].items():
        columns = z.columns.isin(names)
        odd = refuse_other_units(modality, z.loc[:, columns], mean[columns], sd[columns])
        ledger.drop("column", "visits", odd, "in other units than in the fit")
        values[:, z.columns.isin(odd)] = np.nan
    correction.record("the measurements", visits.batches, ledger)
    model = model._replace(visits=harmonised(replace(visits, values=values), correction, until))
    _check_ranges(model, people, until, ledger)
    if model.is_confounded:
        ledger.note("The fit was confounded and learned nothing, so all have its cohort's risk.")
    return model


def _exclusions(new: FollowUp, visits: Visits, landmark: float) -> np.ndarray:
    """Unlike in training, follow-up is not needed, and an unknown state counts as at risk."""
    measured = (visits.time <= landmark) & ~np.isnan(visits.values).all(1)
    rules = {
        landmark_cohort.HAD_EVENT: new.event & (new.end <= landmark),
        landmark_cohort.HAD_COMPETING: new.competing & (new.end <= landmark),
        landmark_cohort.NO_VISIT: visits.count_by(landmark) == 0,
        landmark_cohort.NOT_AT_RISK: ~np.isin(visits.state_at(landmark), _MAY_BE_AT_RISK),
        "no input measured by the landmark": np.bincount(visits.person, measured) == 0,
    }
    return np.select(list(rules.values()), list(rules), "")


def _check_span(
    model: SavedModel, first: np.ndarray, latest: np.ndarray, unit: str, ledger: Ledger
) -> None:
    """Times such as ages or calendar years lie far beyond a fit that counted from entry."""
    start, stop = model.forecaster.span
    if np.median(first) > stop + model.horizons[-1]:
        raise InputError(
            f"First visits usually lie at {np.median(first):g}, far beyond the last landmark that "
            f"the model learned from ({stop:g} {unit}). Count time from the fit's origin."
        )
    if beyond := int(((latest < start) | (latest > stop)).sum()):
        ledger.note(
            f"For {beyond:,} people, the latest visit lies outside the landmarks that the model "
            f"learned from ({start:.4g} to {stop:.4g} {unit}). It was moved to the nearest."
        )


def _check_ranges(model: SavedModel, people: np.ndarray, until: float, ledger: Ledger) -> None:
    """Refuse a column that the model would clip. Among few people, an extreme may be true."""
    visits, scale = model.visits, model.forecaster.scale
    shown = np.isin(visits.person, people) & (visits.time <= until)
    knots, values = scale.knots, np.where(shown[:, None], visits.values, np.nan)

    def people_with(marks: np.ndarray) -> np.ndarray:
        return np.logical_or.reduceat(marks, visits.starts).sum(0)

    outside = people_with((values < knots[:, 0]) | (values > knots[:, -1])) * scale.scores.any(1)
    measured = people_with(np.isfinite(values))
    for name, out_of_range, count, span in zip(
        visits.columns, outside, measured, knots, strict=True
    ):
        where = f"'{name}' lies outside the range of the fit"
        if count >= landmark_cohort.MIN_CASES and out_of_range > 0.9 * count:
            raise InputError(
                f"{where} ({span[0]:g} to {span[-1]:g}) in {out_of_range:,} of {count:,} people. "
                "Convert it to the unit of the fit, or remove the column."
            )
        # Before format 3, the ends were two people's values, so a note leaves them out.
        if out_of_range > 0.1 * count:
            ledger.note(
                f"{where} in {out_of_range:,} of {count:,} people; the nearest end was used."
            )
