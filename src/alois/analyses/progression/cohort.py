"""Who can be forecast at the landmark, what became of them, and why the others cannot."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from alois.analyses.progression.landmarks import histories
from alois.data.ledger import Ledger
from alois.data.visits import FollowUp, State, level_name
from alois.errors import InputError
from alois.evaluate.censoring import status
from alois.interpret.cohort_table import cohort_table
from alois.models.progression.histories import last_values

FEWEST = 5  # converters, and people who do not convert, for a figure to be estimated
GROUPS = ("converter", "stable", "reverter", "censored")
NO_VISIT = "had no visit by the landmark"
HAD_EVENT = "had the event by the landmark"
NOT_AT_RISK = "not in a state at risk at the landmark"


@dataclass(frozen=True)
class LandmarkCohort:
    """Membership rests on times and outcomes alone, never on what was measured."""

    follow_up: FollowUp
    landmark: float
    horizons: np.ndarray

    @cached_property
    def people(self) -> np.ndarray:
        return self.follow_up.at_risk(self.landmark)

    @cached_property
    def outcomes(self) -> np.ndarray:
        return self.follow_up.outcomes(self.people, self.landmark)

    @cached_property
    def statuses(self) -> np.ndarray:
        """(people, horizons): 1 for a converter, 0 for none, NaN where that is unknown."""
        return np.column_stack([status(self.outcomes, horizon) for horizon in self.horizons])

    @property
    def ids(self) -> np.ndarray:
        return self.follow_up.visits.people[self.people].to_numpy()

    @property
    def estimable(self) -> np.ndarray:
        return np.minimum((self.statuses == 1).sum(0), (self.statuses == 0).sum(0)) >= FEWEST

    @property
    def followed(self) -> np.ndarray:
        """The horizons that follow-up reaches. No risk is given beyond them."""
        return (self.outcomes[:, :1] >= self.horizons).sum(0) >= FEWEST

    @property
    def main(self) -> int:
        """The horizon that groups and headlines use: the longest that can be estimated."""
        return int(np.append(len(self.horizons) - 1, np.flatnonzero(self.estimable))[-1])

    @property
    def strata(self) -> np.ndarray:
        """Converters by their horizon, then those who stay free of the event, then the censored."""
        return (self.statuses != 1).sum(1) + np.isnan(self.statuses[:, self.main])

    @property
    def groups(self) -> np.ndarray:
        known = self.statuses[:, self.main]
        until = self.landmark + self.horizons[self.main]
        reverted = self.follow_up.visits.state_at(until)[self.people] == State.CONTROL
        rules = [known == 1, reverted, known == 0]
        return np.select(rules, ["converter", "reverter", "stable"], "censored")

    def latest(self) -> pd.DataFrame:
        """What is known of each member at the landmark."""
        visits = self.follow_up.visits
        cut = histories(visits, self.people, self.landmark, window=1)
        return pd.DataFrame(last_values(cut[..., 1:]), columns=list(visits.columns))


def exclusions(follow_up: FollowUp, landmark: float) -> np.ndarray:
    """Why each person is outside the cohort, or "" for a member."""
    rules = {
        HAD_EVENT: follow_up.event & (follow_up.end <= landmark),
        NO_VISIT: follow_up.visits.count_by(landmark) == 0,
        "outcome unknown": np.isnan(follow_up.end),
        NOT_AT_RISK: follow_up.visits.state_at(landmark) != State.AT_RISK,
        "not followed beyond the landmark": follow_up.end <= landmark,
    }
    return np.select(list(rules.values()), list(rules), "")


def record_exclusions(people: pd.Index, reasons: np.ndarray, ledger: Ledger) -> pd.DataFrame:
    """Enter the excluded in the ledger, and return the top of the flow chart."""
    rows = [("all", "in the table", len(people))]
    for reason in sorted(set(reasons.tolist()) - {""}):
        ledger.drop("person", "visits", people[reasons == reason], reason)
        rows.append(("excluded", reason, int((reasons == reason).sum())))
    rows.append(("cohort", "at risk at the landmark", int((reasons == "").sum())))
    return pd.DataFrame(rows, columns=["stage", "group", "people"])


def flow(cohort: LandmarkCohort, ledger: Ledger) -> pd.DataFrame:
    reasons = exclusions(cohort.follow_up, cohort.landmark)
    top, groups = record_exclusions(cohort.follow_up.visits.people, reasons, ledger), cohort.groups
    ends = [("outcome", group, int((groups == group).sum())) for group in GROUPS]
    return pd.concat([top, pd.DataFrame(ends, columns=top.columns)], ignore_index=True)


def availability(cohort: LandmarkCohort) -> pd.DataFrame:
    """Members who have each modality by the landmark, by what is known of them at each horizon."""
    known, modality = cohort.latest().notna().to_numpy(), np.array(cohort.follow_up.visits.modality)
    having = {str(name): known[:, modality == name].any(1) for name in dict.fromkeys(modality)}
    rows = [
        (name, horizon, (seen == 1).sum(), (seen == 0).sum(), np.isnan(seen).sum())
        for name, has in {"(everyone)": np.ones(len(known), bool), **having}.items()
        for horizon, seen in zip(cohort.horizons, cohort.statuses[has].T, strict=True)
    ]
    return pd.DataFrame(rows, columns=["modality", "horizon", "converted", "free", "censored"])


def characteristics(cohort: LandmarkCohort, levels: dict[str, list[str]]) -> pd.DataFrame:
    """The latest values by outcome group, with columns of text put together again."""
    latest = cohort.latest()
    for column, words in levels.items():
        coded = np.column_stack([latest.pop(level_name(column, word)) for word in words])
        chosen = pd.Series(np.array(words, dtype=object)[coded.argmax(1)])
        latest[column] = chosen.where(~np.isnan(coded[:, 0]))
    return cohort_table(latest.assign(**{"(group)": cohort.groups}), "(group)")


def note_late_visits(cohort: LandmarkCohort, ledger: Ledger) -> None:
    """Visits seldom keep to the day, so a landmark on a planned visit shuts many of them out."""
    visits, landmark = cohort.follow_up.visits, cohort.landmark
    until = landmark + visits.usual_gap / 5
    late = (visits.count_by(until) > visits.count_by(landmark))[cohort.people].mean()
    if late > 0.35:
        ledger.note(
            f"{late:.0%} of the cohort had a visit just after the landmark, which no model saw. "
            f"A landmark of {until:.3g} would take those visits in."
        )


def refuse_unusable(cohort: LandmarkCohort, folds: int) -> None:
    """Stop before fitting if there is too little to learn from, or an input is the answer."""
    follow_up, landmark = cohort.follow_up, cohort.landmark
    converters = int((cohort.statuses[:, -1] == 1).sum())
    others = len(cohort.people) - converters
    if min(converters, others) < FEWEST or len(cohort.people) < 2 * folds:
        reasons = (
            pd.Series(exclusions(follow_up, landmark)).value_counts().drop("", errors="ignore")
        )
        left_out = "; ".join(f"{reason}: {count:,}" for reason, count in reasons.items()) or "none"
        raise InputError(
            f"Of {len(cohort.people):,} people at risk at the landmark ({landmark:g}), "
            f"{converters:,} have the event within {cohort.horizons[-1]:g} and {others:,} do not. "
            f"A forecast needs at least {FEWEST} of each, and two people a fold. Left out: "
            f"{left_out}. Visit times run from {follow_up.visits.time.min():g} to "
            f"{follow_up.visits.time.max():g}. Check --landmark, --horizons and --origin, which "
            "are in the unit of the time column."
        )
    latest = cohort.latest()
    if not (latest.nunique() > 1).any():
        raise InputError(
            "No input differs between people by the landmark. Name other columns, or give a "
            "later --landmark."
        )
    for name in latest.columns[latest.nunique() == 2]:
        for horizon, seen in zip(cohort.horizons, cohort.statuses.T, strict=True):
            table = pd.crosstab(latest[name].to_numpy(), seen).to_numpy()
            if table.shape == (2, 2) and (table > 0).sum() == 2 and table.sum(0).min() >= FEWEST:
                raise InputError(
                    f"The input '{name}' is a copy of the outcome at horizon {horizon:g}. Leave "
                    "it out: a forecast may use only what is known by the landmark."
                )
