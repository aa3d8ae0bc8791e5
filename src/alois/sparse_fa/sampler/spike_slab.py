"""The prior on signed loadings, and the kernel that draws from their posterior.

A loading is zero, or normal around +size (up), or normal around -size (down). The shares, the size
and the spread are learned for each module in each view, by empirical Bayes.
"""

from typing import NamedTuple

import numba
import numpy as np

from alois.core.parallel.kernels import step

TILE = 512
FIRST_SHARE = 0.02  # of features, in each direction
PRIOR_FEATURES = 30  # the weight of that first guess, which steadies small views
FIRST_SIZE, SMALLEST_SIZE = 2.8, 1.5  # in standard errors; a slab nearer zero is another spike
TIGHT_MEMBERS, TIGHT_SIZE = 8, 0.5
UP, DOWN, SIZE, SPREAD = range(4)  # the rows of a `Slab` as an array


class Slab(NamedTuple):
    """One view's prior. Each array has a value for each module."""

    up: np.ndarray
    down: np.ndarray
    size: np.ndarray
    spread: np.ndarray  # a variance

    @classmethod
    def first_guess(cls, rank: int, error: float) -> "Slab":
        values = FIRST_SHARE, FIRST_SHARE, FIRST_SIZE * error, error**2
        return cls(*(np.full(rank, value) for value in values))

    def log_bayes_factors(self, estimates: np.ndarray, errors: np.ndarray) -> np.ndarray:
        """Of this prior against zero, for estimated loadings with these variances."""
        up, down, size, spread = np.array(self, np.float32)[..., None]
        wide = errors + spread
        shared = (
            estimates**2 / errors - (estimates**2 + size**2) / wide - np.log(wide / errors)
        ) / 2
        lean = estimates * size / wide
        top = np.maximum(shared + np.abs(lean), 0)
        either = up * np.exp(shared + lean - top) + down * np.exp(shared - lean - top)
        return top + np.log(either + (1 - up - down) * np.exp(-top))


@step
def learn_slab(
    slab: np.ndarray, sums: np.ndarray, features: np.ndarray, error: float, warm_up: bool
) -> None:
    """One EM step. In the warm-up, the prior stays open to a module that has yet to form."""
    for c in range(slab.shape[1]):
        ups, downs, first, second = sums[0, c], sums[1, c], sums[2, c], sums[3, c]
        up = (ups + FIRST_SHARE * PRIOR_FEATURES) / (features[c] + PRIOR_FEATURES)
        down = (downs + FIRST_SHARE * PRIOR_FEATURES) / (features[c] + PRIOR_FEATURES)
        allowed = min(max(up + down, 2 * FIRST_SHARE * warm_up), 0.99) / (up + down)
        members = ups + downs + 1
        mean = (first + FIRST_SIZE * error) / members
        mean_square = (second + (FIRST_SIZE**2 + 1) * error * error) / members
        size = max(mean, (FIRST_SIZE if warm_up else SMALLEST_SIZE) * error)
        slab[UP, c], slab[DOWN, c], slab[SIZE, c] = up * allowed, down * allowed, size
        slab[SPREAD, c] = max(mean_square - 2 * size * mean + size * size, 0.04 * size * size)


@step
def hold_tight(slab: np.ndarray, tight: np.ndarray, features: int) -> None:
    """Few and large loadings for these modules, which would else drift to broad factors."""
    for c in range(len(tight)):
        if tight[c]:
            kept = min(TIGHT_MEMBERS / features / (slab[UP, c] + slab[DOWN, c]), 1.0)
            size = max(slab[SIZE, c], TIGHT_SIZE)
            slab[UP, c], slab[DOWN, c] = kept * slab[UP, c], kept * slab[DOWN, c]
            slab[SIZE, c], slab[SPREAD, c] = size, min(slab[SPREAD, c], size * size / 16)


@step
def entropy(slab: np.ndarray) -> float:
    """What it costs to say which modules a feature is in. It falls as loadings grow sparse."""
    total = 0.0
    for c in range(slab.shape[1]):
        up, down = slab[UP, c], slab[DOWN, c]
        total -= up * np.log(up) + down * np.log(down) + (1 - up - down) * np.log(1 - up - down)
    return total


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


@step
def draw_loadings(
    slope: np.ndarray,
    gram: np.ndarray,
    precision: np.ndarray,
    slab: np.ndarray,
    prior_shift: np.ndarray,
    least_size: np.ndarray,
    randoms: np.ndarray,
    offsets: np.ndarray,
    loadings: np.ndarray,
    residual_squares: np.ndarray,
    totals: np.ndarray,
) -> np.ndarray:
    """Draw each loading in place, module by module, and return the sums that `learn_slab` takes.

    `slope` is scores times residuals, and is used up. `precision` is that of each feature's noise,
    and `prior_shift` adds to the prior log odds of membership. `randoms` has a row of uniform and
    one of normal numbers, read from `offsets` (2 by tiles by modules) so that the loop runs in SIMD
    lanes. `residual_squares` follows the draws. To `totals` are added each loading's mean and mean
    square, and its chances of lying above `least_size` and below minus that.
    """
    rank, features = loadings.shape
    sums = np.zeros((4, rank))
    moved = np.empty(TILE, np.float32)
    one, half, zero = np.float32(1), np.float32(0.5), np.float32(0)
    for tile, start in enumerate(range(0, features, TILE)):
        stop = min(start + TILE, features)
        precisions, squares = precision[start:stop], residual_squares[start:stop]
        for c in range(rank):
            none = 1 - slab[UP, c] - slab[DOWN, c]
            odds_up = np.float32(np.log(slab[UP, c] / none))
            odds_down = np.float32(np.log(slab[DOWN, c] / none))
            size, spread = np.float32(slab[SIZE, c]), np.float32(slab[SPREAD, c])
            pulls, shifts = slope[c, start:stop], prior_shift[c, start:stop]
            drawn, energy, least = loadings[c, start:stop], gram[c, c], least_size[c]
            uniform, normal = randoms[0, offsets[0, tile, c] :], randoms[1, offsets[1, tile, c] :]
            means, mean_squares = totals[0, c, start:stop], totals[1, c, start:stop]
            above, below = totals[2, c, start:stop], totals[3, c, start:stop]
            ups = downs = firsts = seconds = zero
            for j in range(stop - start):
                curvature = energy * precisions[j]
                field = pulls[j] * precisions[j] + curvature * drawn[j]
                kept = one / (one + curvature * spread)
                root = np.sqrt(kept)
                shared = half * kept * (field * field * spread - curvature * size * size)
                log_up = odds_up + shifts[j] + shared + kept * field * size
                log_down = odds_down + shifts[j] + shared - kept * field * size
                top = max(max(log_up, log_down), zero)
                up, down = root * _exp(log_up - top), root * _exp(log_down - top)
                total = one / (up + down + _exp(-top))
                up, down = up * total, down * total
                if_up, if_down = kept * (field * spread + size), kept * (field * spread - size)
                second = up * if_up * if_up + down * if_down * if_down + (up + down) * spread * kept
                ups, downs = ups + up, downs + down
                firsts, seconds = firsts + up * if_up - down * if_down, seconds + second
                means[j] += up * if_up + down * if_down
                mean_squares[j] += second
                scatter = normal[j] * root * np.sqrt(spread)
                if_up, if_down = if_up + scatter, if_down + scatter
                above[j] += (up if if_up > least else zero) + (down if if_down > least else zero)
                below[j] += (up if if_up < -least else zero) + (down if if_down < -least else zero)
                fresh = if_up if uniform[j] < up else if_down if uniform[j] < up + down else zero
                moved[j] = change = fresh - drawn[j]
                squares[j] += change * (change * energy - np.float32(2) * pulls[j])
                drawn[j] = fresh
            sums[0, c] += ups
            sums[1, c] += downs
            sums[2, c] += firsts
            sums[3, c] += seconds
            for later in range(c + 1, rank):
                overlap, pulls = gram[later, c], slope[later, start:stop]
                for j in range(stop - start):
                    pulls[j] -= overlap * moved[j]
    return sums
