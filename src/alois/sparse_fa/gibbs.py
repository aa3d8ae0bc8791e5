"""One sweep of the Gibbs sampler for the sparse factor model.

    x_ij = m_j + sum_k z_ik lambda_kj + e_ij
    e_ij ~ N(0, sigma_j^2)        sigma_j^2 ~ InvGamma(a, b_j)      m_j ~ N(0, 1)
    z_i ~ N(0, Omega^-1)          Omega ~ Wishart(nu, I / nu)

`spike_slab` has the prior of the loadings. The sweep is compiled whole, so that small studies too
run on several threads. Its loops are written out, because array expressions would triple the time
of compiling.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba.typed import List

from alois.core.parallel.kernels import kernel, step
from alois.prepare.scaled_view import Linkage, noise_weights
from alois.sparse_fa.spike_slab import SlabPrior, draw_loadings, draw_slab

# Each draw of the scores leans away from the last by this much, and mixes faster (Adler 1981).
_OVERRELAXATION = 0.5


class ViewState(NamedTuple):
    """One view's data, priors and current draw. A sweep changes its arrays in place."""

    values: np.ndarray  # of the people who have the view, with the current draw in the gaps
    rows: np.ndarray  # those people
    gap_rows: np.ndarray
    gap_columns: np.ndarray
    moments: np.ndarray  # each feature's sum, and sum of squares
    linkage: Linkage
    own_term: np.ndarray  # what each feature's own noise adds to its product with fixed scores
    slab_prior: SlabPrior
    noise_shape: float  # of the posterior: a, plus half the degrees of freedom
    noise_scale: np.ndarray  # of the prior: b_j
    log_odds_offset: np.ndarray  # added to each loading's prior log odds of inclusion
    loadings: np.ndarray
    noise: np.ndarray
    intercept: np.ndarray
    slab: np.ndarray
    totals: np.ndarray  # over sweeps; see `draw_loadings`
    feature_totals: np.ndarray  # of the noise variances and the intercepts


class ScoreState(NamedTuple):
    """The current draw of the scores and of their precision matrix."""

    scores: np.ndarray  # factors by people
    precision: np.ndarray
    wishart_df: float
    patterns: np.ndarray  # each set of views that somebody has, as a row of booleans
    people: np.ndarray  # in the order of their patterns
    bounds: np.ndarray  # where each pattern starts among them
    totals: np.ndarray  # over sweeps, of the scores and their squares
    precision_total: np.ndarray


def sweep(
    views: Sequence[ViewState],
    state: ScoreState,
    count: int,
    rng: np.random.Generator,
    *,
    fixed_scores: bool = False,
    fixed_slabs: bool = False,
) -> np.ndarray:
    """Draw everything `count` times, in place, and return each draw's deviance."""
    listed = _list_of(views[0])
    for view in views[1:]:
        _append(listed, view)
    return _sweeps(listed, state, count, rng, fixed_scores, fixed_slabs)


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
    views: Any, state: ScoreState, count: int, rng: Any, fixed_scores: bool, fixed_slabs: bool
) -> np.ndarray:
    deviances, scores = np.zeros(count), state.scores
    for index in range(count):
        if not fixed_scores:
            _draw_scores(views, state, rng)
        gram = np.dot(scores, scores.T)
        _draw_precision(state, gram, rng)
        _add(state.precision_total, state.precision)
        for k in range(len(scores)):
            for i in range(scores.shape[1]):
                state.totals[0, k, i] += scores[k, i]
                state.totals[1, k, i] += scores[k, i] * scores[k, i]
        for view in views:
            deviances[index] += _draw_view(view, scores, gram, fixed_slabs, rng)
    return deviances


@step
def _draw_view(
    view: ViewState, scores: np.ndarray, gram: np.ndarray, fixed_slabs: bool, rng: Any
) -> float:
    """Draw a view's intercepts, loadings, slabs, noise and missing cells. Returns the deviance."""
    loadings, noise, intercept = view.loadings, view.noise, view.intercept
    (rank, features), people = loadings.shape, len(view.rows)
    present, score_sums = scores, np.zeros(rank, np.float32)
    if people < scores.shape[1]:
        present = np.zeros((rank, people), np.float32)
        for k in range(rank):
            for i in range(people):
                present[k, i] = scores[k, view.rows[i]]
        gram = np.dot(present, present.T)
    for k in range(rank):
        total = np.float32(0)
        for i in range(people):
            total += present[k, i]
        score_sums[k] = total
    products = np.dot(present, view.values)
    fitted_products, fitted_sums = np.dot(gram, loadings), np.zeros(features, np.float32)
    for k in range(rank):
        for j in range(features):
            fitted_sums[j] += score_sums[k] * loadings[k, j]
    squares, precision = np.zeros(features, np.float32), np.zeros(features, np.float32)
    for j in range(features):
        feature_sum, precision[j] = view.moments[0, j], 1 / noise[j]
        variance = 1 / (1 + people * precision[j])
        mean = variance * precision[j] * (feature_sum - fitted_sums[j])
        intercept[j] = mean + np.sqrt(variance) * rng.standard_normal(None, np.float32)
        squares[j] = view.moments[1, j] + intercept[j] * (people * intercept[j] - 2 * feature_sum)
    for k in range(len(view.own_term)):
        for j in range(features):
            products[k, j] -= view.own_term[k, j]
    for k in range(rank):
        for j in range(features):
            products[k, j] -= score_sums[k] * intercept[j]
            squares[j] -= loadings[k, j] * (products[k, j] + products[k, j] - fitted_products[k, j])
            products[k, j] -= fitted_products[k, j]
    offset = view.log_odds_offset
    statistics = draw_loadings(
        products, gram, precision, view.slab, offset, loadings, squares, view.totals, rng
    )
    if not fixed_slabs:
        draw_slab(view.slab, statistics, features, view.slab_prior, rng)
    deviance = 0.0
    for j in range(features):
        scale = view.noise_scale[j] + max(squares[j], 0) / 2
        noise[j] = scale / rng.standard_gamma(view.noise_shape)
        view.feature_totals[0, j] += noise[j]
        view.feature_totals[1, j] += intercept[j]
        deviance += people * np.log(noise[j]) + squares[j] / noise[j]
    if len(view.gap_rows):
        _draw_missing(view, scores, rng)
    return deviance


@step
def _draw_missing(view: ViewState, scores: np.ndarray, rng: Any) -> None:
    by_person, by_feature = _transposed(scores), _transposed(view.loadings)
    for cell in range(len(view.gap_rows)):
        row, j = view.gap_rows[cell], view.gap_columns[cell]
        person, old = view.rows[row], view.values[row, j]
        value = view.intercept[j] + np.sqrt(view.noise[j]) * rng.standard_normal(None, np.float32)
        for k in range(len(scores)):
            value += by_person[person, k] * by_feature[j, k]
        view.values[row, j] = value
        view.moments[0, j] += value - old
        view.moments[1, j] += (value - old) * (value + old)


@step
def _draw_scores(views: Any, state: ScoreState, rng: Any) -> None:
    """z_i is normal with precision P = Omega + sum_v W_v Lambda_v' and mean P^-1 h_i.

    W_v is Lambda_v over the noise variances, and h_i = sum_v W_v (x_i - m). Both sums run over
    the person's views.
    """
    rank, people = state.scores.shape
    weighted_sums = np.zeros((people, rank), np.float32)
    information = np.zeros((len(views), rank, rank), np.float32)
    for index, view in enumerate(views):
        weights = noise_weights(view.loadings, view.noise, view.linkage)
        _add(information[index], np.dot(weights, view.loadings.T))
        sums, level = np.dot(view.values, weights.T), np.zeros(rank, np.float32)
        intercept = view.intercept
        for k in range(rank):
            total = np.float32(0)
            for j in range(len(intercept)):
                total += weights[k, j] * intercept[j]
            level[k] = total
        for i, person in enumerate(view.rows):
            for k in range(rank):
                weighted_sums[person, k] += sums[i, k] - level[k]
    for pattern in range(len(state.patterns)):
        precision = np.zeros((rank, rank))
        _add(precision, state.precision)
        for index in range(len(views)):
            if state.patterns[pattern, index]:
                _add(precision, information[index])
        group = state.people[state.bounds[pattern] : state.bounds[pattern + 1]]
        _draw_group(state.scores, group, weighted_sums, _inverse_root(precision), rng)


@step
def _draw_group(
    scores: np.ndarray, group: np.ndarray, weighted_sums: np.ndarray, root: np.ndarray, rng: Any
) -> None:
    """People with the same views share a posterior covariance, `root` times its transpose."""
    draws = np.zeros((len(group), len(scores)), np.float32)
    for i in range(len(group)):
        for k in range(len(scores)):
            draws[i, k] = (1 + _OVERRELAXATION) * weighted_sums[group[i], k]
    draws = np.dot(draws, root)
    for i in range(len(group)):
        for k in range(len(scores)):
            draws[i, k] += np.sqrt(1 - _OVERRELAXATION**2) * rng.standard_normal(None, np.float32)
    draws = np.dot(draws, root.T)
    for i in range(len(group)):
        for k in range(len(scores)):
            scores[k, group[i]] = draws[i, k] - _OVERRELAXATION * scores[k, group[i]]


@step
def _draw_precision(state: ScoreState, gram: np.ndarray, rng: Any) -> None:
    """Omega is Wishart(nu + n, (nu I + Z'Z)^-1), and is drawn by Bartlett's decomposition."""
    rank, people = state.scores.shape
    scatter, bartlett = np.zeros((rank, rank)), np.zeros((rank, rank), np.float32)
    _add(scatter, gram)
    for k in range(rank):
        scatter[k, k] += state.wishart_df
        bartlett[k, k] = np.sqrt(2 * rng.standard_gamma((state.wishart_df + people - k) / 2))
        for other in range(k):
            bartlett[k, other] = rng.standard_normal(None, np.float32)
    root = np.dot(_inverse_root(scatter), bartlett)
    precision = np.dot(root, root.T)
    for k in range(rank):
        for other in range(rank):
            state.precision[k, other] = precision[k, other]


@step
def _inverse_root(matrix: np.ndarray) -> np.ndarray:
    """The transposed inverse of the Cholesky factor. It is NaN unless the matrix is positive."""
    size = len(matrix)
    lower, inverse = np.zeros((size, size)), np.zeros((size, size))
    root = np.zeros((size, size), np.float32)
    for row in range(size):
        for column in range(row + 1):
            rest = matrix[row, column]
            for k in range(column):
                rest -= lower[row, k] * lower[column, k]
            lower[row, column] = rest / lower[column, column] if column < row else np.sqrt(rest)
        inverse[row, row] = 1 / lower[row, row]
        for column in range(row):
            weight = lower[row, column] * inverse[row, row]
            for k in range(column + 1):
                inverse[row, k] -= weight * inverse[column, k]
        for k in range(row + 1):
            root[k, row] = inverse[row, k]
    return root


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
