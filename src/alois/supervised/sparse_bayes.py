"""Linear regression under a spike-and-slab prior, by Gibbs sampling (George and McCulloch 1993).

Unlike the lasso, it drops weak features without shrinking the strong ones, and it averages over
the choices that the data leave open.
"""

import numpy as np

from alois.core.parallel.kernels import kernel

_WARM_UP, _SWEEPS = 40, 160
_SLAB, _SLAB_DEGREES = 0.15, 4.0  # the prior of a typical effect, in standard deviations
_MOST_PRIOR = 0.9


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
    drawn, mean, squares = np.zeros(width), np.zeros(width), np.zeros(width)
    error, people = np.empty(n, np.float32), 0.0
    for i in range(n):
        error[i] = weight[i] * target[i]
        people += weight[i]
    for j in range(width):
        for i in range(n):
            squares[j] += weight[i] * columns[j, i] ** 2
    noise, slab, share = 1.0, _SLAB**2, min(5 / n_features, 0.5)
    for sweep in range(_WARM_UP + _SWEEPS):
        used, size = 0, 0.0
        for j in range(width):
            column, pull = columns[j], np.float32(0)
            for i in range(n):
                pull += column[i] * error[i]
            variance = 1 / (squares[j] / noise + 1 / slab)
            centre = variance * (pull + squares[j] * drawn[j]) / noise
            prior = min(share * emphasis[j], _MOST_PRIOR)
            against = np.sqrt(slab / variance) * np.exp(-min(centre**2 / variance / 2, 50.0))
            chance = prior / (prior + (1 - prior) * against)
            new = 0.0
            if np.random.random() < chance:
                new = centre + np.sqrt(variance) * np.random.standard_normal()
                used, size = used + 1, size + new**2
            if new != drawn[j]:
                step, drawn[j] = np.float32(new - drawn[j]), new
                for i in range(n):
                    error[i] -= step * weight[i] * column[i]
            if sweep >= _WARM_UP:
                mean[j] += chance * centre / _SWEEPS
        residual = 1.0
        for i in range(n):
            residual += error[i] ** 2 / weight[i]
        noise = residual / np.random.chisquare(people + 1)
        slab = (size + _SLAB_DEGREES * _SLAB**2) / np.random.chisquare(used + _SLAB_DEGREES)
        share = np.random.beta(1.0 + used, 1.1 * n_features - used)
    return mean


def forward_selection(features: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    """The centred features, in order, that best reproduce `scores` by least squares."""
    gram, moments = (features.T @ features).astype(float), features.T @ scores.astype(float)
    left, factors, order = gram.diagonal().copy(), np.zeros((count, len(gram))), []
    for step in range(count):
        # Of a feature that those already chosen nearly determine, only rounding is left.
        gains = np.where(left > 1e-3 * gram.diagonal(), (moments**2).sum(1) / left.clip(1e-12), -1)
        if gains.max() < 0:
            break
        order.append(best := int(gains.argmax()))
        factors[step] = (gram[best] - factors[:, best] @ factors) / np.sqrt(left[best])
        moments = moments - np.outer(factors[step], moments[best] / np.sqrt(left[best]))
        left = left - factors[step] ** 2
    return np.array(order, int)
