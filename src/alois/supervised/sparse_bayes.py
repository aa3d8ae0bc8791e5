"""Linear regression under a spike-and-slab prior, by Gibbs sampling (George and McCulloch 1993).

Unlike the lasso, it drops weak features without shrinking the strong ones, and it averages over
the choices that the data leave open.
"""

import numpy as np

from alois.core.parallel.kernels import kernel

_BURN_IN, _SWEEPS = 40, 160  # Gibbs sweeps; few suffice, as the mean is Rao-Blackwellised
_SLAB, _SLAB_DEGREES = 0.15, 4.0  # the prior of a typical effect, in standard deviations
_MAX_INCLUSION_PRIOR = 0.9  # so that no emphasis forces a feature in


@kernel
def posterior_mean(
    columns: np.ndarray,
    target: np.ndarray,
    weight: np.ndarray,
    emphasis: np.ndarray,
    n_features: int,
    seed: int,
) -> np.ndarray:
    """The coefficients, for centred `columns` (features x rows) and a standardised `target`.

    The columns may be the likeliest of `n_features`, whose others then count as left out. The
    share of features in use, the size of their effects and the noise are all learned.
    """
    np.random.seed(seed)  # Numba keeps one state for each thread
    width, n = columns.shape
    coefficients, mean, squares = np.zeros(width), np.zeros(width), np.zeros(width)
    error, people = np.empty(n, np.float32), 0.0
    for i in range(n):
        error[i] = weight[i] * target[i]
        people += weight[i]
    for j in range(width):
        for i in range(n):
            squares[j] += weight[i] * columns[j, i] ** 2
    noise_variance, slab_variance, inclusion_rate = 1.0, _SLAB**2, min(5 / n_features, 0.5)
    for sweep in range(_BURN_IN + _SWEEPS):
        included, effect_squares = 0, 0.0
        for j in range(width):
            column, cross_product = columns[j], np.float32(0)
            for i in range(n):
                cross_product += column[i] * error[i]
            variance = 1 / (squares[j] / noise_variance + 1 / slab_variance)
            centre = variance * (cross_product + squares[j] * coefficients[j]) / noise_variance
            prior = min(inclusion_rate * emphasis[j], _MAX_INCLUSION_PRIOR)
            null_bayes_factor = np.sqrt(slab_variance / variance) * np.exp(
                -min(centre**2 / variance / 2, 50.0)
            )
            inclusion = prior / (prior + (1 - prior) * null_bayes_factor)
            new = 0.0
            if np.random.random() < inclusion:
                new = centre + np.sqrt(variance) * np.random.standard_normal()
                included, effect_squares = included + 1, effect_squares + new**2
            if new != coefficients[j]:
                step, coefficients[j] = np.float32(new - coefficients[j]), new
                for i in range(n):
                    error[i] -= step * weight[i] * column[i]
            if sweep >= _BURN_IN:
                mean[j] += inclusion * centre / _SWEEPS
        residual = 1.0
        for i in range(n):
            residual += error[i] ** 2 / weight[i]
        noise_variance = residual / np.random.chisquare(people + 1)
        slab_variance = (effect_squares + _SLAB_DEGREES * _SLAB**2) / np.random.chisquare(
            included + _SLAB_DEGREES
        )
        inclusion_rate = np.random.beta(1.0 + included, 1.1 * n_features - included)
    return mean


def forward_selection(features: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    """The centred features, in order, that best reproduce `scores` by least squares."""
    gram, moments = (features.T @ features).astype(float), features.T @ scores.astype(float)
    residual_squares, factors, order = gram.diagonal().copy(), np.zeros((count, len(gram))), []
    for step in range(count):
        # Of a feature that those already chosen nearly determine, only rounding is left.
        independent = residual_squares > 1e-3 * gram.diagonal()
        gains = np.where(independent, (moments**2).sum(1) / residual_squares.clip(1e-12), -1)
        if gains.max() < 0:
            break
        order.append(best := int(gains.argmax()))
        factors[step] = (gram[best] - factors[:, best] @ factors) / np.sqrt(residual_squares[best])
        moments = moments - np.outer(factors[step], moments[best] / np.sqrt(residual_squares[best]))
        residual_squares = residual_squares - factors[step] ** 2
    return np.array(order, int)
