"""Stages over repeated visits: how fast they advance, and a hidden Markov model that joins them."""

from typing import NamedTuple

import numpy as np
from scipy.special import betainc, stdtrit

from alois.analyses.course.model import Model, Samples

MIN_FOLLOWED = 10  # people in mid-course; fewer tell no rate
_MID_COURSE = 0.1, 0.9  # of the stages; at either end, a stage cannot show change
_DISPERSION = 2  # the shape of the negative binomial: people's rates vary by about 70%
_STAYS_WELL = 0.9  # the further chance of staying at stage 0, where most never fall ill
_MIN_ADVANCE = 0.3  # stages between visits, so that the data can still show one
_MAX_CORRELATION = 0.9


class Pace(NamedTuple):
    """Stages per unit of time with their 95% interval, and the correlation of noise over visits."""

    rate: float
    low: float
    high: float
    correlation: float
    people: int


def pace_of(
    model: Model, z: np.ndarray, weights: np.ndarray, person: np.ndarray, time: np.ndarray
) -> Pace | None:
    """From each visit's own probabilities. Rows are in order of person and time."""
    stage, visits = weights.sum(axis=1) @ np.arange(weights.shape[2]), np.bincount(person)
    elapsed = time - (np.bincount(person, time) / visits)[person]
    level = np.bincount(person, stage) / visits / len(model.marker)
    rises, spans = np.bincount(person, elapsed * stage), np.bincount(person, elapsed**2)
    used = (spans > 0) & (level > _MID_COURSE[0]) & (level < _MID_COURSE[1])
    if (people := int(used.sum())) < MIN_FOLLOWED:
        return None
    rate = rises[used].sum() / spans[used].sum()
    error = (rises - rate * spans)[used].std(ddof=1) * people**0.5 / spans[used].sum()
    half, later = stdtrit(people - 1, 0.975) * error, np.flatnonzero(np.diff(person) == 0) + 1
    noise = z - np.tensordot(weights, model.means, 2)
    now, before = noise[later], noise[later - 1]
    correlation = np.nansum(now * before) / np.nansum((now**2 + before**2) / 2)
    return Pace(rate, rate - half, rate + half, np.clip(correlation, 0, _MAX_CORRELATION), people)


def joined_visits(
    model: Model,
    z: np.ndarray,
    weights: np.ndarray,
    person: np.ndarray,
    time: np.ndarray,
    pace: Pace,
) -> np.ndarray:
    """Each visit's probabilities given all of the person's, by the forward-backward algorithm.

    The subtype stays, the stage cannot fall, and the noise is autoregressive.
    """
    samples, means, joined = Samples(z, model.covariance), model.means, weights.copy()

    def noise(row: int) -> np.ndarray:
        return np.asarray(np.nan_to_num(z[row] - means) / np.sqrt(model.spread)[:, None])

    for rows in np.split(np.arange(len(z)), np.flatnonzero(np.diff(person)) + 1):
        steps = []
        for row in rows[1:]:
            kept = pace.correlation * ~np.isnan(z[row - 1])
            now, before = (x / np.sqrt(1 - kept**2) for x in (noise(row), kept * noise(row - 1)))
            precision = samples.precisions[samples.patterns[1][row]]
            own = np.vecdot(now @ precision, now) + samples.terms[2][row] * np.log(model.spread)
            pulls = before @ precision
            fit = pulls @ now.mT - (own[:, None] + np.vecdot(pulls, before)[..., None]) / 2
            mean = max(pace.rate * (time[row] - time[row - 1]), _MIN_ADVANCE)
            # The floor keeps a visit that fits nowhere from ruling out every path.
            steps.append(np.exp((fit - fit.max()).clip(-200)) * _advances(len(model.spread), mean))
            joined[row] = _normalised(np.einsum("cj,cjk->ck", joined[row - 1], steps[-1]))
        future = np.ones(weights.shape[1:])
        for row, step in zip(rows[-2::-1], steps[::-1], strict=True):
            future = _normalised(np.einsum("cjk,ck->cj", step, future))
            joined[row] = _normalised(joined[row] * future)
    return joined


def _advances(stages: int, mean: float) -> np.ndarray:
    """The chance of going from each stage to each other. The last keeps all who reach it."""
    at_most = betainc(_DISPERSION, np.arange(stages) + 1, _DISPERSION / (_DISPERSION + mean))
    ahead = np.arange(stages) - np.arange(stages)[:, None]
    cumulative = np.where(ahead >= 0, at_most[ahead], 0)
    cumulative[:, -1] = 1
    cumulative[0] = _STAYS_WELL + (1 - _STAYS_WELL) * cumulative[0]
    return np.asarray(np.diff(cumulative, prepend=0).clip(0))


def _normalised(weights: np.ndarray) -> np.ndarray:
    return np.asarray(weights / weights.sum())
