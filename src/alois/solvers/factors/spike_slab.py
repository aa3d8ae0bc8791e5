"""The prior on signed loadings, and the kernel that draws from their posterior.

A loading is zero, or normal around +size (up), or normal around -size (down). The shares, the size
and the spread are learned for each module in each view, by empirical Bayes.
"""

from typing import NamedTuple

import numba
import numpy as np

TILE = 512
FIRST_SHARE = 0.02  # of features, in each direction
PRIOR_FEATURES = 30  # the weight of that first guess, which steadies small views
FIRST_SIZE, SMALLEST_SIZE = 2.8, 1.5  # in standard errors; a slab nearer zero is another spike
TIGHT_MEMBERS, TIGHT_SIZE = 8, 0.5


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

    @classmethod
    def learn(
        cls, sums: np.ndarray, features: np.ndarray | int, error: float, warm_up: bool
    ) -> "Slab":
        """One EM step. In the warm-up, the prior stays open to a module that has yet to form."""
        ups, downs, first, second = sums
        up, down = (
            (count + FIRST_SHARE * PRIOR_FEATURES) / (features + PRIOR_FEATURES)
            for count in (ups, downs)
        )
        allowed = np.clip(up + down, 2 * FIRST_SHARE * warm_up, 0.99) / (up + down)
        members = ups + downs + 1
        mean = (first + FIRST_SIZE * error) / members
        mean_square = (second + (FIRST_SIZE**2 + 1) * error**2) / members
        size = np.maximum(mean, (FIRST_SIZE if warm_up else SMALLEST_SIZE) * error)
        spread = np.maximum(mean_square - 2 * size * mean + size**2, (0.2 * size) ** 2)
        return cls(up * allowed, down * allowed, size, spread)

    def held_tight(self, tight: np.ndarray, features: int) -> "Slab":
        """Few and large loadings for these modules, which would else drift to broad factors."""
        kept = np.where(tight, np.minimum(TIGHT_MEMBERS / features / (self.up + self.down), 1), 1)
        size = np.maximum(self.size, TIGHT_SIZE * tight)
        spread = np.where(tight, np.minimum(self.spread, (size / 4) ** 2), self.spread)
        return Slab(self.up * kept, self.down * kept, size, spread)

    def as_array(self) -> np.ndarray:
        none = 1 - self.up - self.down
        odds = np.log(self.up / none), np.log(self.down / none)
        return np.array([*odds, self.size, self.spread], np.float32)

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

    def entropy(self) -> float:
        """What it costs to say which modules a feature is in. It falls as loadings grow sparse."""
        shares = np.array([self.up, self.down, 1 - self.up - self.down])
        return float(-(shares * np.log(shares)).sum())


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


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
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
    """Draw each loading in place, module by module, and return the sums that `Slab.learn` takes.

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
            odds_up, odds_down, size, spread = slab[0, c], slab[1, c], slab[2, c], slab[3, c]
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
