"""Who can be forecast at the landmark, what became of them, and why the others cannot."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from alois.analyses.progression.accuracy.clinical import status
from alois.analyses.progression.confounding import confounders_at, design_at
from alois.analyses.progression.landmarks import histories
from alois.analyses.progression.models.histories import last_values
from alois.analyses.progression.onsets import Onsets, possible_onsets
from alois.analyses.progression.schema import ALL_MODALITIES, AVAILABILITY, FLOW, leading_columns
from alois.core.data.visits import Cause, FollowUp, State, level_name
from alois.core.ledger import Ledger
from alois.design.confounders import Confounders
from alois.design.study_design import Design

MIN_CASES = 5  # converters, and people who do not convert, for a figure to be estimated
_LATE_VISIT_SHARE = 0.35  # of the cohort; visits at random times would give about 0.2
_USUAL_GROUPS = ("converter", "stable", "reverter", "censored")
_RARER_GROUPS = ("competing", "undetermined")
NO_VISIT = "had no visit by the landmark"
HAD_EVENT = "had the event by the landmark"
HAD_COMPETING = "had the competing event by the landmark"
NOT_AT_RISK = "not in a state at risk at the landmark"


@dataclass(frozen=True)
class LandmarkCohort:
    """The people at risk at one landmark. Membership never depends on what was measured."""

    follow_up: FollowUp
    landmark: float
    horizons: np.ndarray
    main: int = -1  # the horizon that groups and headlines use
    reach: float = np.inf  # the longest horizon for which a saved model gives a risk
    trusted: Collection[str] = ()  # the columns whose gaps are no confounders

    @cached_property
    def people(self) -> np.ndarray:
        """The members' indices in `follow_up`."""
        return self.follow_up.at_risk(self.landmark)

    @cached_property
    def outcomes(self) -> np.ndarray:
        """Each member's end of follow-up, its cause, and the time last seen well."""
        return self.follow_up.outcomes(self.people, self.landmark)

    @cached_property
    def onsets(self) -> Onsets:
        """The outcomes as weighted exact times, on which accuracy is measured."""
        return possible_onsets(self.outcomes, self.horizons)

    @cached_property
    def statuses(self) -> np.ndarray:
        """(people, horizons): 1 if the event was found by then, 0 if it is ruled out, else NaN."""
        end, cause, last_well = self.outcomes[:, :, None].swapaxes(0, 1)
        event_free = (last_well >= self.horizons) | (cause == Cause.COMPETING)
        had_event = (cause == Cause.EVENT) & (end <= self.horizons)
        return np.where(had_event, 1, np.where(event_free, 0, np.nan))

    @cached_property
    def design(self) -> Design:
        """The members' batches at the landmark."""
        return design_at(self.follow_up.visits, self.people, self.landmark)

    @cached_property
    def confounders(self) -> Confounders:
        """What the members' discrimination is conditional on."""
        return confounders_at(self.follow_up, self.people, self.landmark, self.trusted)

    def design_summary(self) -> dict[str, Any]:
        """The design, and whether it all but determines the outcome at the main horizon."""
        seen = self.statuses[:, self.main]
        known = ~np.isnan(seen)
        summary = self.confounders.of_rows(known).summary(
            self.design, "the outcome", seen[known, None]
        )
        return summary | {"confounders": list(self.confounders.terms)}

    @property
    def ids(self) -> np.ndarray:
        """The members' ids."""
        return self.follow_up.visits.people[self.people].to_numpy()

    @cached_property
    def estimable(self) -> np.ndarray:
        """For each horizon, whether there are enough cases and controls to measure accuracy."""
        return np.array([h <= self.reach and is_estimable(self.onsets, h) for h in self.horizons])

    @property
    def followed(self) -> np.ndarray:
        """The horizons that follow-up reaches. No risk is given beyond them."""
        enough = (self.outcomes[:, :1] >= self.horizons).sum(0) >= MIN_CASES
        return enough & (self.horizons <= self.reach)

    @property
    def strata(self) -> np.ndarray:
        """Each member's stratum for the folds: converters by horizon, event-free, or censored."""
        return (self.statuses != 1).sum(1) + np.isnan(self.statuses[:, self.main])

    @property
    def groups(self) -> np.ndarray:
        """Each member's outcome at the main horizon, as the table `people` words it."""
        known, horizon = self.statuses[:, self.main], self.horizons[self.main]
        end, cause, _ = self.outcomes.T
        states = self.follow_up.visits.state_at(self.landmark + horizon)[self.people]
        rules = {
            "converter": known == 1,
            "competing": (cause == Cause.COMPETING) & (end <= horizon),
            "reverter": states == State.CONTROL,
            "stable": known == 0,
            "undetermined": cause == Cause.EVENT,
        }
        return np.select(list(rules.values()), list(rules), "censored")

    def latest(self) -> pd.DataFrame:
        """What is known of each member at the landmark."""
        visits = self.follow_up.visits
        history = histories(visits, self.people, self.landmark, window=1)
        return pd.DataFrame(last_values(history[..., 1:]), columns=list(visits.columns))


def landmark_cohorts(
    follow_up: FollowUp,
    landmarks: Sequence[float],
    horizons: np.ndarray,
    trusted: Collection[str] = (),
) -> list[LandmarkCohort]:
    """The cohort of each landmark.

    Their main horizon is the longest of those that can be estimated at the most landmarks.
    """
    cohorts = [
        LandmarkCohort(follow_up, landmark, horizons, trusted=trusted) for landmark in landmarks
    ]
    votes = np.sum([cohort.estimable for cohort in cohorts], axis=0)
    return [replace(c, main=int(np.flatnonzero(votes == votes.max())[-1])) for c in cohorts]


def everyone_in(cohorts: Sequence[LandmarkCohort]) -> np.ndarray:
    """The indices of the people who are in any of the cohorts."""
    return np.unique(np.concatenate([cohort.people for cohort in cohorts]))


def cases_and_controls(onsets: Onsets, horizon: float) -> tuple[int, int]:
    """How many are expected to have had the event by the horizon, and to be known without it."""
    seen = status(onsets.outcomes, horizon)
    return round(onsets.weight @ (seen == 1)), round(onsets.weight @ (seen == 0))


def is_estimable(onsets: Onsets, horizon: float) -> bool:
    """Whether there are enough cases, controls and people followed to the horizon."""
    followed = round(onsets.weight @ (onsets.outcomes[:, 0] >= horizon))
    return min(followed, *cases_and_controls(onsets, horizon)) >= MIN_CASES


def exclusions(follow_up: FollowUp, landmark: float) -> np.ndarray:
    """Why each person is outside the cohort, or "" for a member."""
    rules = {
        HAD_EVENT: follow_up.event & (follow_up.end <= landmark),
        HAD_COMPETING: follow_up.competing & (follow_up.end <= landmark),
        NO_VISIT: follow_up.visits.count_by(landmark) == 0,
        "outcome unknown": np.isnan(follow_up.end),
        NOT_AT_RISK: follow_up.visits.state_at(landmark) != State.AT_RISK,
        "not followed beyond the landmark": follow_up.end <= landmark,
    }
    return np.select(list(rules.values()), list(rules), "")


def record_exclusions(people: pd.Index, reasons: Sequence[np.ndarray], ledger: Ledger) -> None:
    """Enter those who are in no landmark's cohort, with the reason at the first."""
    first = np.where((np.array(reasons) != "").all(0), reasons[0], "")
    for reason in sorted(set(first.tolist()) - {""}):
        ledger.drop("person", "visits", people[first == reason], reason)


def flow_top(reasons: np.ndarray) -> pd.DataFrame:
    """The rows of the table `flow` down to the cohort, from each person's reason for exclusion."""
    rows = [("all", "in the table", len(reasons))]
    for reason in sorted(set(reasons.tolist()) - {""}):
        rows.append(("excluded", reason, int((reasons == reason).sum())))
    rows.append(("cohort", "at risk at the landmark", int((reasons == "").sum())))
    return leading_columns(FLOW, rows, "landmark")


def flow(cohort: LandmarkCohort) -> pd.DataFrame:
    """The table `flow` of one landmark."""
    top, groups = flow_top(exclusions(cohort.follow_up, cohort.landmark)), cohort.groups
    shown = [*_USUAL_GROUPS, *(group for group in _RARER_GROUPS if group in groups)]
    ends = [("outcome", group, int((groups == group).sum())) for group in shown]
    return pd.concat([top, pd.DataFrame(ends, columns=top.columns)], ignore_index=True)


def availability(cohort: LandmarkCohort) -> pd.DataFrame:
    """Members who have each modality by the landmark, by what is known of them at each horizon."""
    known, modality = cohort.latest().notna().to_numpy(), np.array(cohort.follow_up.visits.modality)
    has_modality = {ALL_MODALITIES: np.ones(len(known), bool)}
    has_modality |= {str(m): known[:, modality == m].any(1) for m in dict.fromkeys(modality)}
    rows = [
        (name, horizon, (seen == 1).sum(), (seen == 0).sum(), np.isnan(seen).sum())
        for name, has in has_modality.items()
        for horizon, seen in zip(cohort.horizons, cohort.statuses[has].T, strict=True)
    ]
    return leading_columns(AVAILABILITY, rows, "landmark")


def characteristics(cohort: LandmarkCohort, levels: dict[str, list[str]]) -> pd.DataFrame:
    """The latest values by outcome group, with columns of text put together again."""
    latest = cohort.latest()
    for column, words in levels.items():
        coded = np.column_stack([latest.pop(level_name(column, word)) for word in words])
        chosen = pd.Series(np.array(words, dtype=object)[coded.argmax(1)])
        if not cohort.follow_up.visits.are_ids(words):
            latest[column] = chosen.where(~np.isnan(coded[:, 0]))
    return latest.assign(**{"(group)": cohort.groups})


def note_late_visits(cohort: LandmarkCohort, unit: str, ledger: Ledger) -> None:
    """Warn if many visits fall just after the landmark, as when it lies on a planned visit."""
    visits, landmark = cohort.follow_up.visits, cohort.landmark
    until = landmark + visits.median_gap / 5
    late = (visits.count_by(until) > visits.count_by(landmark))[cohort.people].mean()
    if late > _LATE_VISIT_SHARE:
        ledger.note(
            f"{late:.0%} of the cohort had a visit just after the landmark of {landmark:g} {unit}, "
            f"which no model saw there. A landmark of {until:.4g} would take those visits in."
        )
