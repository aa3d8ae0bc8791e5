"""From histories of visits up to a landmark, and what followed, to the inputs of a model.

A history is an array (visits, 1 + columns), and many are stacked along a first axis. Column 0 is
the time, which rises; NaN marks a missing value, and a visit without a time is padding. The
forecast starts at a history's latest time, so a last row with a time and no values is a landmark.
"""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.special import ndtr, ndtri

from alois.analyses.progression.models.hazard import Periods, onset_periods, periods
from alois.core.data.visits import Cause

# Few enough that the map is smooth, and does not roughen a person's small changes.
_QUANTILES = np.concatenate([[0], ndtr(np.linspace(-2.4, 2.4, 9)), [1]])
_MAX_SCORE = 4.0  # standard deviations at which scaled inputs are clipped
_MIN_PERIODS = 4  # so that the likelihood tells early events from late ones
_PEOPLE_PER_KNOT = 5  # whose values are averaged, so that a saved model holds nobody's own
Arrays = TypeVar("Arrays", bound=tuple)


class Histories(NamedTuple):
    """Scaled histories. `age` is how long before the landmark a visit was."""

    values: np.ndarray  # (people, visits, columns)
    age: np.ndarray  # (people, visits)
    landmark: np.ndarray  # (people,)
    stride: np.ndarray  # (columns,): the usual change between visits


class Scale(NamedTuple):
    """Takes each column to normal scores, so that skew and outliers do no harm."""

    knots: np.ndarray  # (columns, knots): smoothed quantiles
    scores: np.ndarray
    clock: np.ndarray  # a typical span of time, and the mean landmark
    stride: np.ndarray

    @classmethod
    def fit(cls, histories: np.ndarray, person: np.ndarray | None = None) -> "Scale":
        """Learn each column's quantiles and usual change. `person` has each history's owner."""
        columns = histories[..., 1:].reshape(-1, histories.shape[-1] - 1).T
        person = np.arange(len(histories)) if person is None else person
        people = [len(np.unique(person[has])) for has in np.isfinite(histories[..., 1:]).any(1).T]
        knots, scores = zip(*map(_normal_scores, columns, people), strict=True)
        landmark = _landmarks(histories)
        ages = landmark[:, None] - histories[..., 0]
        span = ages[ages > 0].mean() if (ages > 0).any() else 1.0
        clock = np.array([span, landmark.mean()])
        scale = cls(np.array(knots), np.array(scores), clock, np.ones(len(knots)))
        # People differ far more than one person changes, so changes need a unit of their own.
        values = scale.apply(histories).values
        change = values[:, 1:] - carry_forward(values)[:, :-1]
        squares, count = np.nansum(change**2, axis=(0, 1)), np.isfinite(change).sum(axis=(0, 1))
        return scale._replace(stride=np.sqrt((squares + 0.1) / (count + 0.1)).clip(0.02, 1))

    def apply(self, histories: np.ndarray) -> Histories:
        """The histories as normal scores, with times relative to the landmark."""
        values = np.empty(histories[..., 1:].shape)
        for column, (knots, scores) in enumerate(zip(self.knots, self.scores, strict=True)):
            values[..., column] = np.interp(histories[..., 1 + column], knots, scores)
        values[np.isnan(histories[..., 0])] = np.nan
        landmark, (span, centre) = _landmarks(histories), self.clock
        age = np.nan_to_num(landmark[:, None] - histories[..., 0]) / span
        return Histories(values, age, (landmark - centre) / span, self.stride)


def typical_trend(scale: Scale, histories: np.ndarray) -> np.ndarray:
    """Each column's normal score as a straight line in time: its intercept, then its slope."""
    scores = scale.apply(histories).values.reshape(-1, len(scale.knots))
    seen = ~np.isnan(scores)
    time, count = np.nan_to_num(histories[..., 0]).reshape(-1, 1), np.maximum(seen.sum(0), 1)
    centre, scores = (time * seen).sum(0) / count, np.nan_to_num(scores)
    time = (time - centre) * seen
    slope = (time * scores).sum(0) / ((time**2).sum(0) + scale.clock[0] ** 2)
    return np.array([scores.sum(0) / count - slope * centre, slope])


def with_typical_values(
    histories: np.ndarray, columns: np.ndarray, scale: Scale, trend: np.ndarray
) -> np.ndarray:
    """The histories, had these columns followed the trend at the visits that measured them."""
    changed = histories.copy()
    for column in columns:
        scores = trend[0, column] + trend[1, column] * histories[..., 0]
        values = np.interp(scores, scale.scores[column], scale.knots[column])
        np.copyto(changed[..., 1 + column], values, where=~np.isnan(histories[..., 1 + column]))
    return changed


def carry_forward(values: np.ndarray) -> np.ndarray:
    """The values with the last observation carried forward along the visits (axis 1)."""
    known = values.swapaxes(0, 1).copy()
    for before, now in pairwise(known):
        np.copyto(now, before, where=np.isnan(now))
    return known.swapaxes(0, 1)


def last_values(values: np.ndarray) -> np.ndarray:
    """Each column's latest known value; NaN where there is none."""
    return carry_forward(values)[:, -1]


def first_only(histories: np.ndarray) -> np.ndarray:
    """Histories of one visit, at the landmark, that hold each column's earliest value."""
    first = last_values(histories[:, ::-1, 1:])
    return np.column_stack([_landmarks(histories), first])[:, None]


def count_only(histories: np.ndarray) -> np.ndarray:
    """Histories of one visit, at the landmark, that hold only how many visits there were."""
    count = np.isfinite(histories[..., 0]).sum(1)
    return np.column_stack([_landmarks(histories), np.log(count)])[:, None]


def summaries(histories: Histories) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column's last value, how far the mean lies from it, and its slope; 0 where unknown."""
    values, seen = np.nan_to_num(histories.values), ~np.isnan(histories.values)
    count = np.maximum(seen.sum(1), 1)
    time = -histories.age[..., None] * seen
    time = (time - (time.sum(1) / count)[:, None]) * seen
    # The constant shrinks the slope of visits that lie close together.
    slope = (time * values).sum(1) / ((time**2).sum(1) + 0.25)
    last = np.nan_to_num(last_values(histories.values))
    changes = np.array([values.sum(1) / count - last, slope]) / histories.stride
    return last, *changes.clip(-_MAX_SCORE, _MAX_SCORE)


def context(histories: Histories) -> np.ndarray:
    """When the forecast is made, and how long ago the last measurement was."""
    measured = ~np.isnan(histories.values).all(-1)
    since = np.where(measured, histories.age, np.inf).min(1)
    since = np.log1p(np.where(np.isfinite(since), since, 0))
    return np.column_stack([np.clip(histories.landmark / 2, -_MAX_SCORE, _MAX_SCORE), since])


def steps(histories: Histories, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One modality as a GRU reads it: inputs (people, steps, inputs), and which steps are real.

    Only visits that measured the modality are steps. A step holds the latest values, their
    change, which are missing, the gap since the step before and the time still to go.
    """
    values, age = histories.values[..., columns], histories.age
    real = ~np.isnan(values).all(-1)
    known = carry_forward(values)
    change = np.diff(known, axis=1, prepend=np.nan) / histories.stride[columns]
    gap = -np.diff(carry_forward(np.where(real, age, np.nan)), axis=1, prepend=np.nan)
    times = np.log1p(np.stack([gap, age], axis=-1))
    parts = [known, change.clip(-_MAX_SCORE, _MAX_SCORE), np.isnan(values), times]
    return np.nan_to_num(np.concatenate(parts, axis=-1)) * real[..., None], real


def _landmarks(histories: np.ndarray) -> np.ndarray:
    return np.nan_to_num(np.fmax.reduce(histories[..., 0], axis=1))


def _normal_scores(column: np.ndarray, people: int) -> tuple[np.ndarray, np.ndarray]:
    """Quantiles of a column and the scores that they map to, with mean 0 and deviation 1.

    Each quantile is the mean of the values around it. Those of an indicator stay exact.
    """
    known = column[~np.isnan(column)]
    if not len(known) or known.min() == known.max():
        return _QUANTILES, np.zeros(len(_QUANTILES))
    ranked = np.sort(known)
    knots = ranked[(_QUANTILES * (len(ranked) - 1)).round().astype(int)]
    if np.count_nonzero(np.diff(ranked)) > 1:
        width = -(-len(ranked) * _PEOPLE_PER_KNOT // max(people, 2 * _PEOPLE_PER_KNOT))
        starts = (_QUANTILES * len(ranked) - width / 2).clip(0, len(ranked) - width).astype(int)
        windows = ranked[starts[:, None] + np.arange(width)]
        knots = np.maximum.accumulate(windows.mean(1).clip(windows[:, 0], windows[:, -1]))
    ranks = np.searchsorted(ranked, knots) + np.searchsorted(ranked, knots, side="right")
    scores = ndtri(ranks / (2 * len(ranked)))
    mapped = np.interp(known, knots, scores)
    return knots, np.clip((scores - mapped.mean()) / mapped.std(), -_MAX_SCORE, _MAX_SCORE)


class Examples(NamedTuple):
    """The training rows of a landmark model. One person may give a row at each landmark."""

    histories: np.ndarray
    outcomes: np.ndarray  # as `FollowUp.outcomes` gives them
    person: np.ndarray
    primary: np.ndarray  # true at the user's landmarks, false at the auxiliary ones
    rate: np.ndarray  # the hazard of the event, which places an onset between two visits
    relative_hazard: np.ndarray  # that the row's confounders imply, as an offset

    @classmethod
    def of(
        cls,
        histories: np.ndarray,
        outcomes: np.ndarray,
        person: np.ndarray,
        primary: np.ndarray,
        horizon: float,
    ) -> "Examples":
        """Examples with an initial hazard so low that an onset is distributed almost evenly."""
        ones = np.ones(len(primary))
        return cls(histories, outcomes, person, primary, ones * 0.1 / horizon, ones)

    @property
    def causes(self) -> list[Cause]:
        """The causes that need a hazard model: the event, and any competing event."""
        return [Cause.EVENT, Cause.COMPETING][: 1 + (self.outcomes[:, 1] == Cause.COMPETING).any()]

    def take(self, rows: np.ndarray) -> "Examples":
        """The examples in these rows."""
        return Examples(*(part[rows] for part in self))

    def periods(self, edges: np.ndarray, cause: Cause = Cause.EVENT) -> Periods:
        """The person-periods of a cause, weighted so that an event counts once over landmarks."""
        if cause == Cause.EVENT:
            exposure, events = onset_periods(self.outcomes, edges, self.rate)
            exposure += (exposure - events) * (self.relative_hazard[:, None] - 1)
            person_periods = Periods(exposure, events)
        else:
            end, ended_by, _ = self.outcomes.T
            person_periods = periods(np.column_stack([end, ended_by == cause]), edges)
        cases = self.person[person_periods.events.any(1)]
        weight = len(np.unique(cases)) / len(cases) if len(cases) else 1.0
        return Periods(person_periods.exposure * weight, person_periods.events * weight)


def fine_edges(horizons: np.ndarray) -> np.ndarray:
    """The ends of the periods: the horizons, subdivided if they are few."""
    parts = -(-_MIN_PERIODS // len(horizons))
    starts = np.concatenate([[0], horizons[:-1]])
    return np.linspace(starts, horizons, parts + 1)[1:].T.ravel()


def slope_penalties(scale: Scale) -> np.ndarray:
    """The ridge on each scaled column. Among many columns, each is expected to matter less.

    Scaling stretches a rare level of text, which is no reason to expect more of it.
    """
    two_valued = (np.diff(scale.knots) > 0).sum(1) == 1
    stretch = np.maximum(two_valued * np.ptp(scale.scores, axis=1) / 2, 1)
    return max(20.0, len(stretch) / 2) * stretch**2


def stacked(models: Iterable[Arrays]) -> Arrays:
    """Named tuples of arrays as one, with a new first axis."""
    listed = list(models)
    return type(listed[0])(*map(np.array, zip(*listed, strict=True)))
