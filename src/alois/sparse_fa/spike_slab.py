"""The spike-and-slab prior on the loadings, and the Gibbs updates of both.

In one view, a loading of factor k is 0, or N(mu_k, tau_k^2) with probability pi_k+, or
N(-mu_k, tau_k^2) with probability pi_k-. A `slab` array holds those four numbers for each factor.
"""

from typing import Any, NamedTuple

import numba
import numpy as np

from alois.core.parallel.kernels import step

UP, DOWN, MEAN, VARIANCE = range(4)  # the rows of a `slab`: pi+, pi-, mu and tau squared
_TILE = 512  # features whose working arrays fit the first cache


class SlabPrior(NamedTuple):
    """The hyperprior of one view's slabs.

    (pi0, pi+, pi-) is Dirichlet(`excluded`, `included`, `included`). mu is normal with this `mean`
    and `variance`, truncated below at `least_mean`. tau^2 is InvGamma(`shape`, `scale`).
    """

    excluded: float
    included: float
    mean: float
    variance: float
    least_mean: float
    shape: float
    scale: float

    @classmethod
    def for_people(cls, people: int) -> "SlabPrior":
        """The default, in terms of a loading's standard error, 1 / sqrt(people).

        About a tenth of the features are expected to load, at about three standard errors. A slab
        within 1.5 standard errors of zero would be a second spike.
        """
        error = people**-0.5
        return cls(10.0, 0.5, 3 * error, 0.25**2, 1.5 * error, 1.0, error**2)


def with_raised_odds(slab: np.ndarray, log_odds_offset: np.ndarray) -> np.ndarray:
    """Each feature's own slab, with its log odds of inclusion raised by its offset."""
    up, down, mean, variance = slab
    ratio = 1 / (up + down + (1 - up - down) * np.exp(-log_odds_offset))
    return np.array(np.broadcast_arrays(up * ratio, down * ratio, mean, variance))


def log_bayes_factors(slab: np.ndarray, estimates: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """The log Bayes factor of the prior against zero, for estimates of variance `errors`.

    `slab` has a last axis for the features, which may have length one.
    """
    up, down, mean, variance = slab.astype(np.float32)
    marginal = errors + variance
    even = (estimates**2 / errors - (estimates**2 + mean**2) / marginal) / 2
    odd = np.abs(estimates) * mean / marginal
    near, far = np.where(estimates > 0, up, down), np.where(estimates > 0, down, up)
    top = np.maximum(even + odd, 0)
    slabs = (near + far * np.exp(-2 * odd)) * np.exp(even + odd - top) * np.sqrt(errors / marginal)
    return top + np.log(slabs + (1 - up - down).clip(0) * np.exp(-top) + np.float32(1e-37))


@step
def draw_slab(
    slab: np.ndarray, statistics: np.ndarray, features: int, prior: SlabPrior, rng: Any
) -> None:
    """Update each slab in place, from the sufficient statistics that `draw_loadings` returns."""
    for k in range(slab.shape[1]):
        ups, downs = statistics[0, k], statistics[1, k]
        total, squares, count = statistics[2, k], statistics[3, k], ups + downs
        up = rng.standard_gamma(prior.included + ups)
        down = rng.standard_gamma(prior.included + downs)
        whole = up + down + rng.standard_gamma(prior.excluded + features - count)
        slab[UP, k], slab[DOWN, k] = max(up / whole, 1e-30), max(down / whole, 1e-30)
        # A Metropolis step that proposes from the untruncated conditional accepts what is in range.
        variance = 1 / (1 / prior.variance + count / slab[VARIANCE, k])
        centre = variance * (prior.mean / prior.variance + total / slab[VARIANCE, k])
        proposal = centre + np.sqrt(variance) * rng.standard_normal(None, np.float32)
        if proposal > prior.least_mean:
            slab[MEAN, k] = proposal
        scatter = max(squares - slab[MEAN, k] * (2 * total - count * slab[MEAN, k]), 0)
        gamma = rng.standard_gamma(prior.shape + count / 2)
        slab[VARIANCE, k] = (prior.scale + scatter / 2) / gamma


@step
def draw_loadings(
    products: np.ndarray,
    gram: np.ndarray,
    precision: np.ndarray,
    slab: np.ndarray,
    log_odds_offset: np.ndarray,
    loadings: np.ndarray,
    residual_squares: np.ndarray,
    totals: np.ndarray,
    rng: Any,
) -> np.ndarray:
    """Draw each loading in place, with its indicator, given all the others.

    `products` is the scores times the residuals, and is used up. `gram` is the scores times
    themselves, and `precision` is one over each feature's noise variance. `residual_squares`
    follows the draws. To `totals` are added each loading's conditional mean and mean square, and
    its probabilities of being positive and negative.

    Returns, for each factor, the numbers of loadings in the upper and lower slabs, their sum with
    the lower ones turned over, and their sum of squares.
    """
    rank, features = loadings.shape
    statistics = np.zeros((4, rank))
    changes, normal = np.zeros((4, _TILE), np.float32), np.empty(_TILE, np.float32)
    # A normal number that no draw has used is still independent of the state, and is kept.
    used, count_used = np.arange(_TILE + 1), min(_TILE, features)
    one, half, zero = np.float32(1), np.float32(0.5), np.float32(0)
    for start in range(0, features, _TILE):
        stop = min(start + _TILE, features)
        precisions, squares = precision[start:stop], residual_squares[start:stop]
        for k in range(rank):
            for index in range(count_used):
                normal[used[index]] = rng.standard_normal(None, np.float32)
            key = np.uint32(rng.random() * 2**32)
            spike = max(1 - slab[UP, k] - slab[DOWN, k], 1e-12)
            odds_up = np.float32(np.log(slab[UP, k] / spike))
            odds_down = np.float32(np.log(slab[DOWN, k] / spike))
            mu, tau2 = np.float32(slab[MEAN, k]), np.float32(slab[VARIANCE, k])
            product, offset = products[k, start:stop], log_odds_offset[k, start:stop]
            drawn, score_squares = loadings[k, start:stop], gram[k, k]
            means, mean_squares = totals[0, k, start:stop], totals[1, k, start:stop]
            positive, negative = totals[2, k, start:stop], totals[3, k, start:stop]
            changed = changes[k % 4]
            ups = downs = turned_sum = square_sum = zero
            for j in range(stop - start):
                # The loading's likelihood is proportional to exp(b x - a x^2 / 2).
                a = score_squares * precisions[j]
                b = product[j] * precisions[j] + a * drawn[j]
                shrinkage = one / (one + a * tau2)
                root = np.sqrt(shrinkage)
                even = offset[j] + half * shrinkage * (b * b * tau2 - a * mu * mu)
                log_up = odds_up + even + shrinkage * b * mu
                log_down = odds_down + even - shrinkage * b * mu
                top = max(max(log_up, log_down), zero)
                up, down = root * _exp(log_up - top), root * _exp(log_down - top)
                scale = one / (up + down + _exp(-top))
                up, down = up * scale, down * scale
                if_up, if_down = shrinkage * (b * tau2 + mu), shrinkage * (b * tau2 - mu)
                means[j] += up * if_up + down * if_down
                mean_squares[j] += (
                    up * if_up * if_up + down * if_down * if_down + (up + down) * tau2 * shrinkage
                )
                deviation = normal[j] * root * np.sqrt(tau2)
                if_up, if_down = if_up + deviation, if_down + deviation
                above = (up if if_up > zero else zero) + (down if if_down > zero else zero)
                positive[j] += above
                negative[j] += up + down - above
                uniform = _uniform(key, j)
                is_up = one if uniform < up else zero
                is_down = (one if uniform < up + down else zero) - is_up
                new = is_up * if_up + is_down * if_down
                ups, downs = ups + is_up, downs + is_down
                turned_sum, square_sum = (
                    turned_sum + (is_up - is_down) * new,
                    square_sum + new * new,
                )
                changed[j] = change = new - drawn[j]
                squares[j] += change * (change * score_squares - np.float32(2) * product[j])
                drawn[j] = new
            statistics[0, k] += ups
            statistics[1, k] += downs
            statistics[2, k] += turned_sum
            statistics[3, k] += square_sum
            count_used = 0
            for j in range(stop - start):
                used[count_used] = j
                count_used += drawn[j] != zero
            _pass_on(changes, k, gram, products, start, stop)
    return statistics


@step
def _pass_on(
    changes: np.ndarray, k: int, gram: np.ndarray, products: np.ndarray, start: int, stop: int
) -> None:
    """Take factor k's changes out of the later factors' products.

    Beyond k's group of four, the changes wait and go together, which saves passes over memory.
    """
    group_end = min(k - k % 4 + 4, len(gram))
    for later in range(k + 1, group_end):
        overlap, product, changed = gram[later, k], products[later, start:stop], changes[k % 4]
        for j in range(stop - start):
            product[j] -= overlap * changed[j]
    first, second, third, fourth = changes[0], changes[1], changes[2], changes[3]
    for later in range(group_end, len(gram) if k % 4 == 3 else 0):
        a, b, c, d = gram[later, k - 3], gram[later, k - 2], gram[later, k - 1], gram[later, k]
        product = products[later, start:stop]
        for j in range(stop - start):
            product[j] -= a * first[j] + b * second[j] + c * third[j] + d * fourth[j]


@numba.njit(inline="always", fastmath=True)
def _exp(x: np.float32) -> np.float32:
    """exp(x) for x <= 0, to about four digits. Unlike the library's, it runs in SIMD lanes."""
    y = max(x, np.float32(-30)) * np.float32(1 / 64)
    y = np.float32(1) + y * (np.float32(1) + y * (np.float32(0.5) + y * np.float32(1 / 6)))
    y *= y
    y *= y
    y *= y
    y *= y
    y *= y
    return y * y


@numba.njit(inline="always")
def _uniform(key: np.uint32, index: int) -> np.float32:
    """A uniform number from a random key and a counter, by a hash that runs in SIMD lanes."""
    x = np.uint32(key + np.uint32(index) * np.uint32(0x9E3779B9))
    x = np.uint32(np.uint32(x ^ (x >> np.uint32(16))) * np.uint32(0x85EBCA6B))
    x = np.uint32(np.uint32(x ^ (x >> np.uint32(13))) * np.uint32(0xC2B2AE35))
    bits = np.int32(np.uint32(x ^ (x >> np.uint32(16))) >> np.uint32(9))
    return (np.float32(bits) + np.float32(0.5)) * np.float32(2.0**-23)
