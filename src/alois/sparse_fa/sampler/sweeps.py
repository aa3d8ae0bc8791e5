"""The Gibbs sampler's sweeps, compiled whole so that small studies too run on several threads.

The loops are written out, because array expressions would triple the time of compiling.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba.typed import List

from alois.core.parallel.kernels import kernel, step
from alois.prepare.scaled_view import Linkage, noise_weights
from alois.sparse_fa.sampler.spike_slab import (
    SIZE,
    SPREAD,
    TILE,
    draw_loadings,
    entropy,
    hold_tight,
    learn_slab,
)

LEAST_NOISE = 0.02  # of a feature's variance; copies of one feature would otherwise take a module
PRIOR_NOISE, PRIOR_PEOPLE = 0.25, 2  # the inverse-gamma prior on each feature's noise
UNCORRELATED_PEOPLE = 30  # the weight of the prior belief that scores are uncorrelated
OVERRELAXATION = 0.5  # Adler's: each draw of the scores leans away from the last, and mixes faster
RANDOMS = 1 << 15


class ViewState(NamedTuple):
    values: np.ndarray  # of the people who have the view, with the current draw in the gaps
    rows: np.ndarray  # those people
    gap_rows: np.ndarray
    gap_columns: np.ndarray
    moments: np.ndarray  # each feature's sum, and sum of squares
    clipped: np.ndarray
    freedom: int
    linkage: Linkage
    own_term: np.ndarray  # what each feature's own noise adds to its product with fixed scores
    loadings: np.ndarray
    noise: np.ndarray
    intercept: np.ndarray
    slab: np.ndarray
    prior_shift: np.ndarray
    exposure: np.ndarray  # for each module, the number of features that its shares refer to
    least_size: np.ndarray
    randoms: np.ndarray
    totals: np.ndarray  # see `draw_loadings`
    feature_totals: np.ndarray  # of the noise and the intercept


class ScoreState(NamedTuple):
    scores: np.ndarray  # modules by people
    tight: np.ndarray
    patterns: np.ndarray  # each set of views that somebody has, as a row of booleans
    people: np.ndarray  # in the order of their patterns
    bounds: np.ndarray  # where each pattern starts among them
    correlation_total: np.ndarray


def sweep(
    views: Sequence[ViewState],
    state: ScoreState,
    count: int,
    draw_scores: bool,
    warm_up: bool,
    rng: np.random.Generator,
) -> np.ndarray:
    """Draw everything `count` times, in place. Returns each draw's description length in nats."""
    listed = _list_of(views[0])
    for view in views[1:]:
        _append(listed, view)
    return _sweeps(listed, state, count, draw_scores, warm_up, rng)


# A typed list's own methods would be compiled anew in every process.
@kernel
def _list_of(view: ViewState) -> Any:
    views = List()
    views.append(view)
    return views


@kernel
def _append(views: Any, view: ViewState) -> None:
    views.append(view)


@kernel
def _sweeps(
    views: Any, state: ScoreState, count: int, draw_scores: bool, warm_up: bool, rng: Any
) -> np.ndarray:
    costs, correlation = np.zeros(count), _correlation(state.scores)
    for index in range(count):
        if draw_scores:
            _draw_scores(views, state, correlation, rng)
            correlation = _correlation(state.scores)
        _add(state.correlation_total, correlation)
        for view in views:
            costs[index] += _draw_view(view, state.scores, state.tight, warm_up, rng)
    return costs


@step
def _draw_view(
    view: ViewState, scores: np.ndarray, tight: np.ndarray, warm_up: bool, rng: Any
) -> float:
    loadings, noise = view.loadings, view.noise
    (rank, features), people = loadings.shape, max(len(view.rows), 1)
    centred, centre = np.zeros((rank, len(view.rows)), np.float32), np.zeros(rank, np.float32)
    for c in range(rank):
        for i in range(len(view.rows)):
            centred[c, i] = scores[c, view.rows[i]]
            centre[c] += centred[c, i] / people
        for i in range(len(view.rows)):
            centred[c, i] -= centre[c]
    gram, slope = np.dot(centred, centred.T), np.dot(centred, view.values)
    fitted = np.dot(gram, loadings)
    squares, precision = np.zeros(features, np.float32), np.zeros(features, np.float32)
    for j in range(features):
        view.intercept[j] = view.moments[0, j] / people
        squares[j] = view.moments[1, j] - view.moments[0, j] * view.intercept[j]
        precision[j] = 1 / noise[j]
    for c in range(len(view.own_term)):
        for j in range(features):
            slope[c, j] -= view.own_term[c, j]
    for c in range(rank):
        for j in range(features):
            squares[j] -= loadings[c, j] * (slope[c, j] + slope[c, j] - fitted[c, j])
            slope[c, j] -= fitted[c, j]
    offsets = rng.integers(0, RANDOMS - TILE, size=(2, -(-features // TILE), rank))
    sums = draw_loadings(
        slope,
        gram,
        precision,
        view.slab,
        view.prior_shift,
        view.least_size,
        view.randoms,
        offsets,
        loadings,
        squares,
        view.totals,
    )
    learn_slab(view.slab, sums, view.exposure, 1 / np.sqrt(people), warm_up)
    hold_tight(view.slab, tight, features)
    for c in range(rank):
        for j in range(features):
            view.intercept[j] -= centre[c] * loadings[c, j]
    misfit = 0.0
    for j in range(features):
        chi_square = 2 * rng.standard_gamma((view.freedom + PRIOR_PEOPLE) / 2, None, np.float32)
        drawn = (squares[j] + PRIOR_NOISE * PRIOR_PEOPLE) / chi_square
        noise[j] = max(drawn + view.clipped[j], LEAST_NOISE)
        view.feature_totals[0, j] += noise[j]
        view.feature_totals[1, j] += view.intercept[j]
        misfit += np.log(noise[j])
    if len(view.gap_rows):
        _fill_gaps(view, scores, rng)
    return people / 2 * misfit + features * entropy(view.slab)


@step
def _fill_gaps(view: ViewState, scores: np.ndarray, rng: Any) -> None:
    by_person, by_feature = _transposed(scores), _transposed(view.loadings)
    for cell in range(len(view.gap_rows)):
        row, j = view.gap_rows[cell], view.gap_columns[cell]
        person, old = view.rows[row], view.values[row, j]
        value = view.intercept[j] + np.sqrt(view.noise[j]) * rng.standard_normal(None, np.float32)
        for c in range(len(scores)):
            value += by_person[person, c] * by_feature[j, c]
        view.values[row, j] = value
        view.moments[0, j] += value - old
        view.moments[1, j] += (value - old) * (value + old)


@step
def _draw_scores(views: Any, state: ScoreState, correlation: np.ndarray, rng: Any) -> None:
    scores = state.scores
    rank, people = scores.shape
    pulls = np.zeros((people, rank), np.float32)
    information = np.zeros((len(views), rank, rank), np.float32)
    for index, view in enumerate(views):
        _add_pull(view, pulls, information[index])
    normals = np.zeros((rank, people), np.float32)
    for c in range(rank):
        for i in range(people):
            normals[c, i] = rng.standard_normal(None, np.float32)
    root = _inverse_root(correlation)
    prior = np.dot(root, root.T)
    for pattern in range(len(state.patterns)):
        precision = np.zeros((rank, rank))
        _add(precision, prior)
        for index in range(len(views)):
            if state.patterns[pattern, index]:
                _add(precision, information[index])
        group = state.people[state.bounds[pattern] : state.bounds[pattern + 1]]
        _draw_group(scores, group, pulls, normals, _inverse_root(precision))
    # The likelihood leaves each score's scale free, and draws alone would only creep along it.
    for c in range(rank):
        spread = _standardise(scores[c])
        for view in views:
            view.slab[SIZE, c] *= spread
            view.slab[SPREAD, c] *= spread * spread
            for j in range(len(view.noise)):
                view.loadings[c, j] *= spread


@step
def _add_pull(view: ViewState, pulls: np.ndarray, information: np.ndarray) -> None:
    """The view's pull on the scores of the people who have it, and its information."""
    weights = noise_weights(view.loadings, view.noise, view.linkage)
    _add(information, np.dot(weights, view.loadings.T))
    pull = np.dot(view.values, weights.T)
    for c in range(len(weights)):
        level = np.float32(0)
        for j in range(len(view.intercept)):
            level += weights[c, j] * view.intercept[j]
        for i in range(len(view.rows)):
            pulls[view.rows[i], c] += pull[i, c] - level


@step
def _draw_group(
    scores: np.ndarray, group: np.ndarray, pulls: np.ndarray, normals: np.ndarray, root: np.ndarray
) -> None:
    """People with the same views share a posterior covariance, `root` times its transpose."""
    fields = np.zeros((len(group), len(scores)), np.float32)
    for i in range(len(group)):
        for c in range(len(scores)):
            fields[i, c] = (1 + OVERRELAXATION) * pulls[group[i], c]
    fields = np.dot(fields, root)
    for i in range(len(group)):
        for c in range(len(scores)):
            fields[i, c] += np.sqrt(1 - OVERRELAXATION**2) * normals[c, group[i]]
    fields = np.dot(fields, root.T)
    for i in range(len(group)):
        for c in range(len(scores)):
            scores[c, group[i]] = fields[i, c] - OVERRELAXATION * scores[c, group[i]]


@step
def _correlation(scores: np.ndarray) -> np.ndarray:
    rank, people = scores.shape
    gram, result = np.dot(scores, scores.T), np.zeros((rank, rank))
    weight = UNCORRELATED_PEOPLE + rank
    for c in range(rank):
        for d in range(rank):
            result[c, d] = (gram[c, d] + weight * (c == d)) / (people + weight)
    return result


@step
def _inverse_root(matrix: np.ndarray) -> np.ndarray:
    """The transposed inverse of the Cholesky factor. It is NaN unless the matrix is positive."""
    size = len(matrix)
    lower, inverse = np.zeros((size, size)), np.zeros((size, size))
    for c in range(size):
        for d in range(c + 1):
            left = matrix[c, d]
            for k in range(d):
                left -= lower[c, k] * lower[d, k]
            lower[c, d] = left / lower[d, d] if d < c else np.sqrt(left)
        inverse[c, c] = 1 / lower[c, c]
        for d in range(c):
            for k in range(d + 1):
                inverse[c, k] -= lower[c, d] * inverse[c, c] * inverse[d, k]
    return _transposed(inverse)


@step
def _standardise(score: np.ndarray) -> np.float32:
    """In place. Returns the standard deviation that it had."""
    mean = squares = 0.0
    for value in score:
        mean += value / len(score)
    for value in score:
        squares += (value - mean) * (value - mean)
    spread = np.sqrt(squares / len(score))
    for i in range(len(score)):
        score[i] = (score[i] - mean) / max(spread, 1e-12)
    return np.float32(spread)


@step
def _transposed(matrix: np.ndarray) -> np.ndarray:
    result = np.zeros((matrix.shape[1], len(matrix)), np.float32)
    for i in range(len(result)):
        for j in range(len(matrix)):
            result[i, j] = matrix[j, i]
    return result


@step
def _add(total: np.ndarray, part: np.ndarray) -> None:
    for i in range(len(total)):
        for j in range(total.shape[1]):
            total[i, j] += part[i, j]
