"""Cutting visits at a landmark. Models see visits only through `histories`."""

from collections.abc import Iterator, Sequence

import numpy as np

from alois.analyses.progression.models.histories import Examples
from alois.core.data.visits import FollowUp, State, Visits, tidy_time

_AUXILIARY_LANDMARKS = 9  # at most; each is another copy of the cohort to train on
_MIN_EXAMPLES = 10  # people for an added landmark or a pretraining class; fewer add only noise
_BLOCK_CELLS = 1 << 20  # values in one block of histories, which bounds memory


def histories(
    visits: Visits, people: np.ndarray, landmark: float | np.ndarray, window: int | None = None
) -> np.ndarray:
    """These people's visits up to the landmark, which closes each history as a row of its own.

    Each entry of `people` may have its own landmark. With a `window`, only that many of the latest
    visits stay, and the earliest of them takes on whatever it lacks from those before it.
    """
    counts, starts = _counts(visits, people, landmark), visits.starts[people]
    numbers = counts[:, None] + np.arange(-(window or counts.max(initial=1)), 0)
    rows = starts[:, None] + np.maximum(numbers, 0)
    history = np.concatenate([visits.time[rows][..., None], visits.values[rows]], axis=-1)
    if window:
        known = np.where(np.isnan(visits.values), -1, np.arange(len(visits.time))[:, None])
        latest = np.maximum.accumulate(known)[rows[:, 0]]
        carried = np.take_along_axis(visits.values, latest, axis=0)
        history[:, 0, 1:] = np.where(latest >= starts[:, None], carried, np.nan)
    history[numbers < 0] = np.nan
    closing = np.full((len(people), 1, history.shape[2]), np.nan)
    closing[:, 0, 0] = landmark
    return np.concatenate([history, closing], axis=1)


def history_blocks(
    visits: Visits, people: np.ndarray, landmarks: np.ndarray, window: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Places in `people`, and their histories, a few at a time. A window of 0 keeps every visit.

    Histories of like length go together, so that a long one pads no one else's.
    """
    lengths = np.full(len(people), window) if window else _counts(visits, people, landmarks)
    sizes = np.ceil(np.log2(lengths + 1))
    for size in np.unique(sizes):
        alike = np.flatnonzero(sizes == size)
        cells = len(alike) * 2**size * len(visits.columns)
        for block in np.array_split(alike, min(len(alike), int(cells // _BLOCK_CELLS) + 1)):
            chosen, place = np.unique(people[block], return_inverse=True)
            yield block, histories(visits.take(chosen), place, landmarks[block], window)


def max_landmarks(landmarks: Sequence[float]) -> int:
    """The largest number of landmarks in training, with the auxiliary ones."""
    return len(landmarks) + _AUXILIARY_LANDMARKS


def training_examples(training: FollowUp, landmarks: Sequence[float], horizon: float) -> Examples:
    """An example for each person at risk at each landmark, and at earlier and later ones."""
    window, parts = window_of(training, landmarks), []
    for time in _with_auxiliary_landmarks(training, landmarks, horizon):
        people = training.at_risk(time)
        if time in landmarks or len(people) >= _MIN_EXAMPLES:
            history = histories(training.visits, people, time, window)
            primary = np.full(len(people), time in landmarks)
            outcomes = training.outcomes(people, time)
            parts.append(Examples.of(history, outcomes, people, primary, horizon))
        if len(parts) == max_landmarks(landmarks):
            break
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def pretraining_examples(
    training: FollowUp, landmark: float
) -> tuple[np.ndarray, np.ndarray] | None:
    """Histories of those who are controls or cases already, and 1 for a case; None if too few."""
    states = training.visits.state_at(landmark)
    cases = states == State.TARGET
    controls = (states == State.CONTROL) & ~(training.event & (training.end <= landmark))
    if min(cases.sum(), controls.sum()) < _MIN_EXAMPLES:
        return None
    people = np.flatnonzero(cases | controls)
    window = window_of(training, [landmark])
    return histories(training.visits, people, landmark, window), cases[people].astype(float)


def window_of(training: FollowUp, landmarks: Sequence[float]) -> int:
    """The number of visits that a model reads: the 98th percentile of the count by a landmark."""
    counts = [training.visits.count_by(time)[training.at_risk(time)] for time in landmarks]
    return max(int(np.quantile(each, 0.98, method="lower")) for each in counts)


def _counts(visits: Visits, people: np.ndarray, landmark: float | np.ndarray) -> np.ndarray:
    # Complex numbers sort by their real part and then by the other, as visits are sorted.
    rows = np.searchsorted(visits.person + 1j * visits.time, people + 1j * landmark, side="right")
    return rows - visits.starts[people]


def _with_auxiliary_landmarks(
    training: FollowUp, landmarks: Sequence[float], horizon: float
) -> list[float]:
    """Nearest first, and whole visit gaps apart, so that all meet the schedule alike."""
    gap, times = training.visits.median_gap, list(landmarks)
    if not gap:
        return times
    reach = min(horizon, np.nanmax(training.end) - landmarks[0])
    step = gap * max(1, round(reach / 4 / gap))
    offsets = np.outer(np.arange(1, _AUXILIARY_LANDMARKS + 1), [step, -step]).ravel()
    for time in tidy_time(np.add.outer(offsets, landmarks)).ravel().tolist():
        if np.abs(np.subtract(times, time)).min() > step / 2:
            times.append(time)
    return times
