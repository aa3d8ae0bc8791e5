"""Checks of the inputs: those that say nothing or give the outcome away, and their unit of time."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from alois.analyses.progression.cohort import (
    MIN_CASES,
    LandmarkCohort,
    cases_and_controls,
    exclusions,
)
from alois.analyses.progression.confounding import never_measured
from alois.core.data.visits import WIDEST_GAP_RATIO, Cause, FollowUp, Visits, level_name, tidy_time
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.design.covariates import MIN_GROUP, RARE
from alois.design.gaps import gaps_that_follow
from alois.design.rare_levels import are_rare

Levels = Mapping[str, Sequence[str]]  # of each column of text
Inputs = dict[str, np.ndarray]  # an input's name, and the places of its columns
_MAX_CATEGORICAL_VALUES = 6  # a numeric input with no more values is treated as categorical
# Errors that a leaking input may make, as a share of the rarer outcome. A threshold on a continuous
# input is chosen among many, so a strong but genuine marker can come closer.
_CATEGORICAL_ERROR_SHARE, _THRESHOLD_ERROR_SHARE = 0.25, 0.05
_MIN_PEOPLE_FOR_LEAK = 8  # people with the rarer outcome; fewer can be separated by chance
_DAYS = {"days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}


def input_columns(columns: Sequence[str], levels: Levels) -> Inputs:
    """The indices of each input's columns. The indicators of a categorical input stay together."""
    parent = {level_name(name, word): name for name, words in levels.items() for word in words}
    names = np.array([parent.get(column, column) for column in columns], dtype=object)
    return {name: np.flatnonzero(names == name) for name in dict.fromkeys(names)}


def columns_of(inputs: Collection[str], columns: Sequence[str], levels: Levels) -> list[str]:
    """The names of the columns of these inputs."""
    places = input_columns(columns, levels)
    return [columns[place] for name in places if name in inputs for place in places[name]]


def record_inputs(visits: Visits, until: float, levels: Levels, ledger: Ledger) -> None:
    """Record, for the methods text, the inputs that anyone has a value of by this time."""
    measured = ~np.isnan(visits.values[visits.time <= until]).all(axis=0)
    modalities: dict[str, list[str]] = {}
    for name, places in input_columns(visits.columns, levels).items():
        if measured[places].any():
            modalities.setdefault(visits.modality[places[0]], []).append(name)
    ledger.step("inputs", modalities=modalities)


def with_pooled_levels(
    visits: Visits, levels: Levels, ledger: Ledger
) -> tuple[Visits, dict[str, list[str]]]:
    """The visits and levels, with one indicator for an input's rare levels and people's ids.

    A saved model lists the levels, and must be free to share.
    """
    pooled, values, columns = {}, visits.values.copy(), list(visits.columns)
    for name, words in levels.items():
        places = np.array([columns.index(level_name(name, word)) for word in words], int)
        sizes = pd.Series(
            np.logical_or.reduceat(values[:, places] > 0, visits.starts).sum(0), words
        )
        rare = are_rare(name, sizes) | visits.are_ids(words)
        pooled[name] = [*sizes.index[~rare], *[RARE] * bool(rare.any())]
        if rare.any():
            ledger.note(f"The levels of '{name}' that few people have were pooled.")
            last = places[rare][-1]
            values[:, last], columns[last] = values[:, places[rare]].sum(1), level_name(name, RARE)
            columns = [c if n not in places[rare][:-1] else "" for n, c in enumerate(columns)]
    visits = replace(visits, values=values, columns=tuple(columns))
    return visits.select([name for name in columns if name]), pooled


def without_uninformative_inputs(
    visits: Visits, landmark: float, levels: Levels, ledger: Ledger
) -> Visits:
    """Drop and list the inputs from which no forecast up to this landmark could learn."""
    early, kept = visits.values[visits.time <= landmark], []
    if not len(early):
        return visits
    for name, places in input_columns(visits.columns, levels).items():
        values = visits.values[:, places]
        if np.isnan(early[:, places]).all():
            reason = "has no value" + ("" if np.isnan(values).all() else " by the landmark")
        elif not (np.fmin.reduce(values) < np.fmax.reduce(values)).any():
            reason = "is the same for everyone"
        elif _people_who_differ(visits, places) < MIN_GROUP:
            reason = f"tells apart fewer than {MIN_GROUP} people"  # its mean would be their values
        else:
            kept += [visits.columns[place] for place in places]
            continue
        ledger.drop("column", "visits", [name], reason)
        ledger.note(f"The input '{name}' {reason}, and was left out.")
    return visits.select(kept)


def _people_who_differ(visits: Visits, places: np.ndarray) -> int:
    """The number of people with a value of the input other than its median."""
    values = visits.values[:, places]
    median = np.nanquantile(values, 0.5, axis=0, method="lower")
    return len(np.unique(visits.person[(np.abs(values - median) > 0).any(axis=1)]))


def refuse_unusable(cohort: LandmarkCohort, folds: int) -> None:
    """Stop before fitting if there is too little to learn from."""
    follow_up, landmark = cohort.follow_up, cohort.landmark
    converters, _ = cases_and_controls(cohort.onsets, cohort.horizons[-1])
    others = len(cohort.people) - converters
    if min(converters, others) < MIN_CASES or len(cohort.people) < 2 * folds:
        reasons = pd.Series(exclusions(follow_up, landmark)).value_counts()
        reasons = reasons.drop("", errors="ignore")
        left_out = "; ".join(f"{reason}: {count:,}" for reason, count in reasons.items()) or "none"
        raise InputError(
            f"Of {len(cohort.people):,} people at risk at the landmark ({landmark:g}), "
            f"{converters:,} have the event within {cohort.horizons[-1]:g} and {others:,} do not. "
            f"A forecast needs at least {MIN_CASES} of each, and two people a fold. Left out: "
            f"{left_out}. Visit times run from {follow_up.visits.time.min():g} to "
            f"{follow_up.visits.time.max():g}. Check --landmark, --horizons and --origin, which "
            "are in the unit of the time column."
        )
    if not (cohort.latest().nunique() > 1).any():
        raise InputError(
            "No input differs between people by the landmark. Name other columns, or give a "
            "later --landmark."
        )


def refuse_outcome_leaks(cohort: LandmarkCohort, levels: Levels, trusted: Collection[str]) -> None:
    """Refuse an input that is the outcome at a horizon, or a fixed label that nearly tells it.

    OASIS's `Group` is one: it says who converted by the end of the study, with a few exceptions.
    """
    visits, latest, cause = cohort.follow_up.visits, cohort.latest(), cohort.outcomes[:, 1]
    by_horizon = {
        f"the outcome at horizon {horizon:g}": seen
        for horizon, seen in zip(cohort.horizons, cohort.statuses.T, strict=True)
    }
    ever = {
        "the outcome": 1.0 * (cause == Cause.EVENT),
        "the competing event": 1.0 * (cause == Cause.COMPETING),
    }
    ends = (extreme.reduceat(visits.values, visits.starts) for extreme in (np.fmin, np.fmax))
    changes = np.less(*ends)[cohort.people]
    for name, places in input_columns(visits.columns, levels).items():
        coded = latest.to_numpy()[:, places]
        values = coded @ np.arange(1, len(places) + 1)
        distinct = len(np.unique(values[~np.isnan(values)]))
        fixed = changes[:, places].any(1).mean() < 0.05
        if name in trusted or not (fixed or distinct == 2):
            continue
        as_levels = name in levels or distinct <= _MAX_CATEGORICAL_VALUES
        share = fixed * (_CATEGORICAL_ERROR_SHARE if as_levels else _THRESHOLD_ERROR_SHARE)
        for outcome, truth in (by_horizon | ever if fixed else by_horizon).items():
            errors, rarer = _misclassified(values, truth, as_levels)
            enough = rarer >= (MIN_CASES if distinct == 2 and not errors else _MIN_PEOPLE_FOR_LEAK)
            if enough and errors <= share * rarer:
                raise InputError(
                    f"The input '{name}' is a copy of {outcome}"
                    + (f", for all but {errors:,} of those at risk" if errors else "")
                    + ". Leave it out: a forecast may use only what is known by the landmark. If "
                    f"it truly was known by then, give --known {name}."
                )


def refuse_telling_gaps(cohort: LandmarkCohort, levels: Levels) -> None:
    """Refuse an input that is recorded only for those who convert later, or only for the others.

    It may be lacking altogether by the landmark, or only at the latest visit.
    """
    visits = cohort.follow_up.visits
    latest = (visits.starts + visits.count_by(cohort.landmark) - 1)[cohort.people]
    never = never_measured(visits, cohort.landmark)[cohort.people]
    # A fact stands only at the first visit, so its gaps at the latest just count the visits.
    is_repeated = (np.add.reduceat(np.isfinite(visits.values) * 1, visits.starts) > 1).any(axis=0)
    missing = np.hstack([never, np.isnan(visits.values[latest]) & is_repeated])
    missing &= np.tile(~np.isin(visits.columns, list(cohort.trusted)), 2)
    tells = np.zeros(len(visits.columns), bool)
    for truth in (1.0 * (cohort.outcomes[:, 1] == Cause.EVENT), *cohort.statuses.T):
        known = ~np.isnan(truth)
        if min((truth == 0).sum(), (truth == 1).sum()) >= _MIN_PEOPLE_FOR_LEAK:
            tells |= (
                gaps_that_follow(truth[known, None], missing[known]).giveaways.reshape(2, -1).any(0)
            )
    for name, places in input_columns(visits.columns, levels).items():
        if tells[places].any():
            raise InputError(
                f"Whether the input '{name}' is missing gives away the outcome. Leave it out: it "
                "seems to have been recorded once the outcome was known. If its absence truly was "
                f"known by the landmark, give --known {name}."
            )


def _misclassified(values: np.ndarray, truth: np.ndarray, as_levels: bool) -> tuple[int, int]:
    """The fewest people whom a rule on the values misplaces, and those with the rarer outcome."""
    kept = ~np.isnan(truth) & (as_levels | ~np.isnan(values))  # being blank is a level too
    distinct, place = np.unique(values[kept], return_inverse=True)
    cases, others = (np.bincount(place, truth[kept] == k, len(distinct)) for k in (1, 0))
    rarer = int(min(cases.sum(), others.sum()))
    if as_levels:
        # In a tiny level, any outcome can be fitted: it must tell nothing.
        tiny = cases + others < 3
        pooled = min(cases[tiny].sum(), others[tiny].sum())
        return int(np.minimum(cases, others)[~tiny].sum() + pooled), rarer
    rising = np.cumsum(cases) + others.sum() - np.cumsum(others)
    return int(np.minimum(rising, kept.sum() - rising).min(initial=rarer)), rarer


def plausible_gaps(visits: Visits) -> list[float]:
    """The range of median gaps between visits that is plausible in this unit, if there is a gap."""
    gap = visits.median_gap
    return [gap / WIDEST_GAP_RATIO, gap * WIDEST_GAP_RATIO] if gap else []


def in_fitted_unit(
    new: FollowUp, given: str | None, unit: str, gaps: list[float], ledger: Ledger
) -> FollowUp:
    """The follow-up in the fit's unit. If no unit is `given`, the gaps must be plausible in it."""
    if given and given != unit:
        if unit not in _DAYS:
            ledger.note(f"The fit has no named unit of time, so it was taken to be {given} too.")
            return in_fitted_unit(new, None, unit, gaps, ledger)
        ledger.note(f"Times were converted from {given} to the {unit} of the fit.")
        factor = _DAYS[given] / _DAYS[unit]
        time, end, last_well = (
            tidy_time(t * factor) for t in (new.visits.time, new.end, new.last_well)
        )
        return replace(new, visits=replace(new.visits, time=time), end=end, last_well=last_well)
    gap = new.visits.median_gap
    if not given and gap and gaps and not gaps[0] <= gap <= gaps[1]:
        advice = "Name this table's unit with --time-unit" if unit in _DAYS else "Convert them"
        raise InputError(
            f"The times are not on the clock of the fit, which is in {unit}: visits here are "
            f"usually {gap:.3g} apart, far {'more' if gap > gaps[1] else 'less'} than there. "
            f"{advice}, or give --time-unit same if only the schedule differs."
        )
    return new
