"""Moves of single events within an order, judged by the likelihood summed over all stages."""

from typing import NamedTuple

import numpy as np

from alois.analyses.course.model import Model, Study, posterior, stage_means
from alois.core.parallel.kernels import kernel, step

_MIN_SHARE = 1e-4  # someone less likely to be of a subtype has no say in its order
_MIN_GAIN = 0.005  # in log likelihood; above the rounding of single precision


class Moves(NamedTuple):
    """Moves to try in turn. One is taken if the log likelihood rises by more than its `bar`."""

    event: np.ndarray
    shift: np.ndarray
    bar: np.ndarray

    @classmethod
    def greedy(cls, events: int, rng: np.random.Generator, *, every: bool = False) -> "Moves":
        """Each event by 1, 2, 4 and so on, or by `every` distance."""
        sizes = np.arange(1, events) if every else 2 ** np.arange(events.bit_length() - 1)
        shifts = np.outer(sizes[::-1], [1, -1]).ravel()
        event = rng.permutation(events).repeat(len(shifts))
        return cls(event, np.tile(shifts, events), np.full(len(event), _MIN_GAIN))

    @classmethod
    def metropolis(cls, events: int, count: int, rng: np.random.Generator) -> "Moves":
        """Symmetric proposals, with Metropolis's rule of acceptance."""
        shift = rng.geometric(0.3, count) * rng.choice([-1, 1], count)
        return cls(rng.integers(events, size=count), shift, np.log(rng.random(count)))


def walk(model: Model, study: Study, subtype: int, moves: Moves) -> np.ndarray:
    """The subtype's order after each move, and last the best of them. All else is held fixed."""
    weights, likelihoods = posterior(model, study.under(model))
    own = weights[:, subtype].sum(axis=1)
    rows = own >= min(_MIN_SHARE, own.max())
    samples = study.of_rows(rows).under(model)
    (pulls, squares, counts, constant), (gaps, pattern) = samples.terms, samples.patterns
    precision, removed, _ = samples.factors
    # mu'P mu is the sum of squares along the first rows, less that along a pattern's own.
    axes = np.vstack([np.linalg.cholesky(precision).T, removed[gaps]])
    by_sample = [
        squares,
        counts,
        constant - likelihoods[rows],
        (1 - own[rows]).clip(0),
        study.is_control[rows],
    ]
    others, controls, _ = np.log(model.shares[subtype] * model.stage_shares)
    by_stage = [model.spread, others, controls - others]
    data = (
        *(np.ascontiguousarray(x, np.float32) for x in (pulls.T, axes.T, by_sample, by_stage)),
        gaps.nonzero()[0].copy(),
        pattern,
    )
    return np.asarray(_walk(model.orders[subtype].copy(), *moves, model.curves, data))


@step
def _exp(x: np.float32) -> np.float32:
    """To five digits, as exp(x / 64) squared six times. Unlike libm's, it can be vectorised."""
    y = min(max(x, np.float32(-50)), np.float32(50)) * np.float32(1 / 64)
    p = np.float32(1 / 6) + y * (np.float32(1 / 24) + y * np.float32(1 / 120))
    p = np.float32(1) + y * (np.float32(1) + y * (np.float32(0.5) + y * p))
    for _ in range(6):
        p *= p
    return p


@kernel
def _gain(order: np.ndarray, curves: tuple, data: tuple) -> float:
    """The log likelihood with this order, less that of the model as it was."""
    pulls, axes, by_sample, by_stage, owner, pattern = data
    means = stage_means(order, curves).astype(np.float32)
    dots, along, size = np.dot(means, pulls), np.dot(means, axes), means.shape[1]
    squares, counts, offset, is_control = by_sample[0], by_sample[1], by_sample[2], by_sample[4]
    totals, half = by_sample[3].copy(), np.float32(0.5)
    lost = np.zeros(owner[-1] + 1 if len(owner) else 0, np.float32)
    for k in range(len(means)):
        whole, row = np.float32(0), dots[k]
        for b in range(size):
            whole += along[k, b] ** 2
        if len(owner):
            lost[:] = 0
            for gap in range(len(owner)):
                lost[owner[gap]] += half * along[k, size + gap] ** 2
            for i in range(len(row)):
                row[i] += lost[pattern[i]]
        scale, widening = np.float32(1) / by_stage[0, k], half * np.log(by_stage[0, k])
        prior, of_controls = by_stage[1, k] - half * whole * scale, by_stage[2, k]
        for i in range(len(row)):
            fit = (row[i] - half * squares[i]) * scale - widening * counts[i]
            totals[i] += _exp(fit + offset[i] + prior + of_controls * is_control[i])
    # Products of eight ratios stay within double precision, and save most of the logarithms.
    gain, product = 0.0, 1.0
    for i in range(len(totals)):
        product *= totals[i]
        if i % 8 == 7:
            gain, product = gain + np.log(product), 1.0
    return gain + np.log(product)


@kernel
def _walk(
    order: np.ndarray,
    moved: np.ndarray,
    shifts: np.ndarray,
    bars: np.ndarray,
    curves: tuple,
    data: tuple,
) -> np.ndarray:
    trail, marker = np.empty((len(moved) + 2, len(order)), np.int64), curves[0]
    current, tried = _gain(order, curves, data), order.copy()
    best, best_move = current, 0
    for move in range(len(moved) + 1):
        for place in range(len(order)):
            trail[move, place] = tried[place] = order[place]
        if move == len(moved):
            break
        event, at, way = moved[move], 0, 1 if shifts[move] > 0 else -1
        while order[at] != event:
            at += 1
        goal = at + shifts[move]
        # An event cannot pass another of its own marker.
        while at != goal and 0 <= goal < len(order) and marker[order[at + way]] != marker[event]:
            tried[at], tried[at + way] = order[at + way], event
            at += way
        if at == goal:
            gain = _gain(tried, curves, data)
            if gain > current + bars[move]:
                current, order, tried = gain, tried, order
            if current > best:
                best, best_move = current, move + 1
    for place in range(len(order)):
        trail[-1, place] = trail[best_move, place]
    return trail
