"""The prior on signed loadings, and the kernel that takes their posterior.

A loading is zero, or normal around +size (up), or normal around -size (down). The shares, the size
and the spread are learned for each module in each view, by empirical Bayes.
"""

from dataclasses import dataclass

import numba
import numpy as np

TILE = 512
FIRST_SHARE = 0.02  # of features, in each direction
PRIOR_FEATURES = 30  # the weight of that first guess, which steadies small views
LARGEST_SHARE = 0.5  # beyond it, a feature would be a member with no evidence of its own
FIRST_SIZE, SMALLEST_SIZE = 2.8, 1.5  # in standard errors; a slab nearer zero is another spike


@dataclass
class Slab:
    """One view's prior. Each array has a value for each module."""

    up: np.ndarray
    down: np.ndarray
    size: np.ndarray
    spread: np.ndarray  # a variance
    standard_error: float

    @classmethod
    def first_guess(cls, rank: int, people: int) -> "Slab":
        error = people**-0.5
        values = FIRST_SHARE, FIRST_SHARE, FIRST_SIZE * error, error**2
        up, down, size, spread = (np.full(rank, value) for value in values)
        return cls(up, down, size, spread, error)

    def as_array(self) -> np.ndarray:
        none = 1 - self.up - self.down
        odds = np.log(self.up / none), np.log(self.down / none)
        return np.array([*odds, self.size, self.spread], np.float32)

    def learn(self, sums: np.ndarray, features: np.ndarray | int, hopeful: bool) -> None:
        """One EM step. While `hopeful`, the prior stays open to a module that has yet to form."""
        up, down, first, second = sums
        self.up, self.down = (
            (count + FIRST_SHARE * PRIOR_FEATURES) / (features + PRIOR_FEATURES)
            for count in (up, down)
        )
        share = self.up + self.down
        allowed = np.clip(share, 2 * FIRST_SHARE if hopeful else 0, LARGEST_SHARE) / share
        self.up, self.down = self.up * allowed, self.down * allowed
        error, members = self.standard_error, up + down + 1
        mean = (first + FIRST_SIZE * error) / members
        mean_square = (second + (FIRST_SIZE**2 + 1) * error**2) / members
        self.size = np.maximum(mean, (FIRST_SIZE if hopeful else SMALLEST_SIZE) * error)
        spread = mean_square - 2 * self.size * mean + self.size**2
        self.spread = np.maximum(spread, (0.2 * self.size) ** 2)

    def rescale(self, factors: np.ndarray) -> None:
        self.size, self.spread = self.size * factors, self.spread * factors**2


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
def update_posterior(
    slope: np.ndarray,
    gram: np.ndarray,
    echo: np.ndarray,
    coverage: np.ndarray,
    noise: np.ndarray,
    slab: np.ndarray,
    tilt: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
    probability: np.ndarray,
) -> np.ndarray:
    """Update each loading's posterior in place, module by module; return `Slab.learn`'s sums.

    `slope` is scores times residuals, and is used up. `coverage` is each feature's observed share
    of people. `echo` is how far a unit of each module's loading lowers its own slope. `tilt` adds
    to the prior log odds of membership.
    """
    rank, features = mean.shape
    sums = np.zeros((4, rank))
    moved = np.empty(TILE, np.float32)
    one, half, zero = np.float32(1), np.float32(0.5), np.float32(0)
    for start in range(0, features, TILE):
        stop = min(start + TILE, features)
        seen, error = coverage[start:stop], noise[start:stop]
        for c in range(rank):
            odds_up, odds_down, size, spread = slab[0, c], slab[1, c], slab[2, c], slab[3, c]
            pulls, tilts, energy = slope[c, start:stop], tilt[c, start:stop], gram[c, c]
            means, variances = mean[c, start:stop], variance[c, start:stop]
            chances, own_echo = probability[c, start:stop], echo[c]
            ups = downs = firsts = seconds = zero
            for j in range(stop - start):
                precision = seen[j] * energy / error[j]
                field = pulls[j] / error[j] + precision * means[j]
                kept = one / (one + precision * spread)
                shared = half * kept * (field * field * spread - precision * size * size) + tilts[j]
                log_up = odds_up + shared + kept * field * size
                log_down = odds_down + shared - kept * field * size
                top = max(max(log_up, log_down), zero)
                up, down = _exp(log_up - top), _exp(log_down - top)
                total = one / (up + down + _exp(-top) / np.sqrt(kept))
                up, down = up * total, down * total
                if_up, if_down = kept * (field * spread + size), kept * (field * spread - size)
                first = up * if_up + down * if_down
                second = up * if_up * if_up + down * if_down * if_down + (up + down) * spread * kept
                ups, downs = ups + up, downs + down
                firsts, seconds = firsts + up * if_up - down * if_down, seconds + second
                # With gaps, `seen * gram` may understate the curvature, but never below this.
                change = (first - means[j]) * min(one, np.float32(1.5) * seen[j])
                variances[j] = second - first * first
                # The echo moves with the loading. Ignoring that would make a weak module swing.
                change /= one + variances[j] * seen[j] * own_echo / error[j]
                means[j] += change
                chances[j] = up + down
                moved[j] = change * seen[j]
            sums[0, c] += ups
            sums[1, c] += downs
            sums[2, c] += firsts
            sums[3, c] += seconds
            for later in range(c + 1, rank):
                overlap, pulls = gram[later, c], slope[later, start:stop]
                for j in range(stop - start):
                    pulls[j] -= overlap * moved[j]
    return sums
