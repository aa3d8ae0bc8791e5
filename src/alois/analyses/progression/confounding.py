"""What a forecast must not be credited with: the batch, and gaps that follow the outcome."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from scipy.special import logsumexp

from alois.analyses.progression.models.histories import Examples, fine_edges
from alois.core.data.visits import FollowUp, State, Visits
from alois.design.confounders import Confounders
from alois.design.gaps import GAPS, gaps_that_follow
from alois.design.study_design import Design
from alois.prepare.adjustment import Adjustment


def design_at(visits: Visits, people: np.ndarray, time: float) -> Design:
    """The design of these people, each in the batch of their latest visit by this time."""
    rows = visits.starts + np.maximum(visits.count_by(time) - 1, 0)
    samples = visits.batches.iloc[rows[people]].reset_index(drop=True)
    return Design(samples, batches=list(samples)).of_people(samples.index)


def never_measured(visits: Visits, time: float) -> np.ndarray:
    """People by columns: whether there is no value by this time."""
    known = ~np.isnan(visits.values) & (visits.time <= time)[:, None]
    return ~np.logical_or.reduceat(known, visits.starts)


def confounders_at(
    follow_up: FollowUp, people: np.ndarray, time: float, trusted: Collection[str]
) -> Confounders:
    """Their batches at this time, and the gaps by then that go with a later event.

    Gaps in the `trusted` columns are information that a forecast may use.
    """
    visits = follow_up.visits
    missing = never_measured(visits, time)[people] & ~np.isin(visits.columns, list(trusted))
    seen = visits.count_by(time)[people] > 0
    gaps = gaps_that_follow(follow_up.event[people][seen, None] * 1.0, missing[seen]).terms
    terms = np.zeros((len(people), gaps.shape[1]))
    terms[seen] = gaps
    return Confounders.of(design_at(visits, people, time)).with_terms({GAPS: terms})


def with_offsets(examples: Examples, confounders: Confounders, horizons: np.ndarray) -> Examples:
    """The examples with each one's hazard relative to the average, by its confounders alone.

    That is the ratio of the overlap weights of event-free time and of events. As an offset it
    leaves all batches with one rate, so that a learner gains nothing from telling them apart.
    `confounders` have a row for each person of the examples, in rising order.
    """
    if not confounders:
        return examples
    person, edges = np.unique(examples.person, return_inverse=True)[1], fine_edges(horizons)
    exposure, events = (np.bincount(person, part.sum(1)) for part in examples.periods(edges))
    free, twice = exposure - events, np.tile(np.arange(len(events)), 2)
    if not (free.any() and events.any()):
        return examples
    is_event = np.arange(len(twice)) >= len(events)
    weights = confounders.of_rows(twice).overlap_weights(is_event, np.append(free, events))
    ratio = weights[~is_event] / weights[is_event]
    hazards = (
        (ratio / np.average(ratio, weights=free))[person] * len(edges) * events.sum() / free.sum()
    )
    # These are cumulative hazards, and the reference is the one that gives the cohort's mean risk.
    reference = np.log(examples.primary.sum()) - logsumexp(-hazards[examples.primary])
    return examples._replace(relative_hazard=hazards / reference)


def learn_correction(training: FollowUp, until: float, measured: Collection[str]) -> Adjustment:
    """Learn the batch effects on the `measured` columns, from the visits up to a time.

    The effects of the outcome, of the diagnosis and of time are protected.
    """
    visits = training.visits
    rows = visits.time <= until
    values = np.where(np.isin(visits.columns, list(measured)), visits.values[rows], np.nan)
    person, time = visits.person[rows], visits.time[rows]
    event, states = (
        training.event[person],
        visits.state[rows, None] == [State.TARGET, State.CONTROL],
    )
    protected = np.column_stack([event, time, event * time, states])
    return Adjustment.of_batches(values, visits.batches[rows], person, protected)


def harmonised(visits: Visits, correction: Adjustment, until: float | None = None) -> Visits:
    """The visits as in the average batch. With `until`, those up to then may form new batches."""
    if until is None:
        return replace(visits, values=correction.apply(visits.values, visits.batches))
    rows, values = visits.time <= until, visits.values.copy()
    values[rows] = correction.apply(values[rows], visits.batches[rows], visits.person[rows])
    return replace(visits, values=values)
