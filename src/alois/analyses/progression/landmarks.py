"""Cutting visits at a landmark. Models see visits only through `histories`."""

import numpy as np

from alois.data.visits import FollowUp, State, Visits, tidy_time
from alois.models.progression.examples import Examples

MOST_LANDMARKS = 10
_FEWEST_PEOPLE = 10


def histories(
    visits: Visits, people: np.ndarray, landmark: float, window: int | None = None
) -> np.ndarray:
    """These people's visits up to the landmark, which closes each history as a row of its own.

    With a `window`, only that many of the latest visits stay, and the earliest of them takes on
    whatever it lacks from those before it.
    """
    counts, starts = visits.count_by(landmark)[people], visits.starts[people]
    numbers = counts[:, None] + np.arange(-(window or counts.max(initial=1)), 0)
    rows = starts[:, None] + np.maximum(numbers, 0)
    cut = np.concatenate([visits.time[rows][..., None], visits.values[rows]], axis=-1)
    if window:
        known = np.where(np.isnan(visits.values), -1, np.arange(len(visits.time))[:, None])
        latest = np.maximum.accumulate(known)[rows[:, 0]]
        carried = np.take_along_axis(visits.values, latest, axis=0)
        cut[:, 0, 1:] = np.where(latest >= starts[:, None], carried, np.nan)
    cut[numbers < 0] = np.nan
    closing = np.full((len(people), 1, cut.shape[2]), np.nan)
    closing[..., 0] = landmark
    return np.concatenate([cut, closing], axis=1)


def training_examples(training: FollowUp, landmark: float, horizon: float) -> Examples:
    """An example for each person at risk at the landmark, and at earlier and later ones."""
    window, parts = window_of(training, landmark), []
    for time in _landmarks(training, landmark, horizon):
        people = training.at_risk(time)
        if time == landmark or len(people) >= _FEWEST_PEOPLE:
            cut = histories(training.visits, people, time, window)
            own = np.full(len(people), time == landmark)
            parts.append(Examples(cut, training.outcomes(people, time), people, own))
        if len(parts) == MOST_LANDMARKS:
            break
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def pretraining_examples(
    training: FollowUp, landmark: float
) -> tuple[np.ndarray, np.ndarray] | None:
    """Histories of those who are controls or cases already, and 1 for a case; None if too few."""
    states = training.visits.state_at(landmark)
    cases = states == State.TARGET
    controls = (states == State.CONTROL) & ~(training.event & (training.end <= landmark))
    if min(cases.sum(), controls.sum()) < _FEWEST_PEOPLE:
        return None
    people = np.flatnonzero(cases | controls)
    window = window_of(training, landmark)
    return histories(training.visits, people, landmark, window), cases[people].astype(float)


def window_of(training: FollowUp, landmark: float) -> int:
    """As many visits as people have by the landmark. A few long histories set no one's cost."""
    counts = training.visits.count_by(landmark)[training.at_risk(landmark)]
    return int(np.quantile(counts, 0.98, method="higher"))


def _landmarks(training: FollowUp, landmark: float, horizon: float) -> np.ndarray:
    """Nearest first, and whole visit gaps apart, so that all meet the schedule alike."""
    gap = training.visits.usual_gap
    if not gap:
        return np.array([landmark])
    reach = min(horizon, np.nanmax(training.end) - landmark)
    offsets = np.outer(np.arange(1, MOST_LANDMARKS), [1, -1]).ravel()
    return np.append(landmark, tidy_time(landmark + offsets * gap * max(1, round(reach / 4 / gap))))
