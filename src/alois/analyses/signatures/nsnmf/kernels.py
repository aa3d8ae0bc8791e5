"""Fused multiplicative updates for V = scores S loadings under the Kullback-Leibler divergence.

The fit and the ratio V / fit are never stored whole. Arrays are float32. Features are cut into
tiles, (tiles, rows, TILE), so that memory is read in order and loops have a fixed length.
Components go two at a time, an odd rank being padded by a zero row and column of S: at rank 2 a
single loop then forms the fit, divides and accumulates, and one compiled version serves every rank.
"""

from functools import partial

import numpy as np

from alois.core.parallel.kernels import kernel

TILE = 640  # a tile's loadings and sums stay in the first-level cache
TINY = np.float32(1e-12)  # keeps the fit positive, and entries clear of slow subnormal numbers

# If it is not inlined, a helper is compiled twice: alone, and inside `update`. A first run calls
# one copy and a run from the cache the other, and under fast maths their sums round differently.
_inlined_kernel = partial(kernel, forceinline=True)


@kernel
def update(
    values: np.ndarray,
    features: int,
    smoothing: np.ndarray,
    h: np.ndarray,
    w: np.ndarray,
    iterations: int,
    smoothed: np.ndarray,
    h_numerator: np.ndarray,
    w_numerator: np.ndarray,
    ratio: np.ndarray,
) -> None:
    """Update the scores `h` and then the loadings `w`, in place. The last four are zeroed scratch.

    Each component's loadings average 1, so the denominator of the scores' update is `features`,
    and that of the loadings' update cancels when they are brought back to that mean.
    """
    people, rank = h.shape
    for _ in range(iterations):
        _smooth(h, smoothing, smoothed)
        _add_numerators(values, smoothed, w, True, h_numerator, w_numerator, ratio)
        _smooth(h_numerator, smoothing, smoothed)
        for person in range(people):
            for k in range(rank):
                h[person, k] = max(h[person, k] * smoothed[person, k] / np.float32(features), TINY)
                h_numerator[person, k] = 0
        _smooth(h, smoothing, smoothed)
        _add_numerators(values, smoothed, w, False, h_numerator, w_numerator, ratio)
        for k in range(rank):
            total = TINY
            for tile in range(len(w)):
                for i in range(TILE):
                    total += w[tile, k, i] * w_numerator[tile, k, i]
            scale = np.float32(features) / total
            for tile in range(len(w)):
                for i in range(TILE):
                    w[tile, k, i] = max(w[tile, k, i] * w_numerator[tile, k, i] * scale, TINY)
                    w_numerator[tile, k, i] = 0


@_inlined_kernel
def _smooth(rows: np.ndarray, smoothing: np.ndarray, product: np.ndarray) -> None:
    for person in range(len(rows)):
        for k in range(len(smoothing)):
            total = np.float32(0)
            for other in range(len(smoothing)):
                total += rows[person, other] * smoothing[k, other]
            product[person, k] = total


@_inlined_kernel
def _add_numerators(
    values: np.ndarray,
    smoothed: np.ndarray,
    loadings: np.ndarray,
    for_scores: bool,
    h_numerator: np.ndarray,
    w_numerator: np.ndarray,
    ratio: np.ndarray,
) -> None:
    """Add R @ loadings' to `h_numerator`, or smoothed' @ R to `w_numerator`. R is V / fit."""
    people, rank = smoothed.shape
    has_later_pairs = np.float32(rank > 2)  # then `ratio` holds their part of the fit
    for tile in range(len(values)):
        w, s = loadings[tile], w_numerator[tile]
        for person in range(people):
            h, v = smoothed[person], values[tile, person]
            for k in range(2, rank, 2):
                a, b, begun = h[k], h[k + 1], np.float32(k > 2)
                for i in range(TILE):
                    ratio[i] = begun * ratio[i] + a * w[k, i] + b * w[k + 1, i]
            a, b = h[0], h[1]
            if for_scores:
                first = second = np.float32(0)
                for i in range(TILE):
                    ratio[i] = r = v[i] / (has_later_pairs * ratio[i] + a * w[0, i] + b * w[1, i])
                    first += r * w[0, i]
                    second += r * w[1, i]
                h_numerator[person, 0] += first
                h_numerator[person, 1] += second
                for k in range(2, rank, 2):
                    first = second = np.float32(0)
                    for i in range(TILE):
                        first += ratio[i] * w[k, i]
                        second += ratio[i] * w[k + 1, i]
                    h_numerator[person, k] += first
                    h_numerator[person, k + 1] += second
            else:
                for i in range(TILE):
                    ratio[i] = r = v[i] / (has_later_pairs * ratio[i] + a * w[0, i] + b * w[1, i])
                    s[0, i] += a * r
                    s[1, i] += b * r
                for k in range(2, rank, 2):
                    a, b = h[k], h[k + 1]
                    for i in range(TILE):
                        r = ratio[i]
                        s[k, i] += a * r
                        s[k + 1, i] += b * r
