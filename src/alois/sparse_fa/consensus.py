"""The scores on which several fits agree."""

from collections.abc import Sequence

import numpy as np

from alois.sparse_fa.chain import standardised
from alois.sparse_fa.search import DUPLICATE_R

AGREEING_R = 0.7  # from which two fits' scores are averaged: they share half their variance


def consensus_scores(
    fits: Sequence[np.ndarray], rank: int | None, seed: Sequence[int]
) -> np.ndarray:
    """Means of scores that agree, with those that most fits have first.

    There are as many as the median fit has, since a factor that few fits agree on still keeps its
    variance out of the others. Random scores make up a larger `rank`.
    """
    scores, shares = _clusters(fits) if any(map(len, fits)) else (fits[0], np.zeros(0))
    count = max(int(np.median([len(fit) for fit in fits])), int((shares > 0.5).sum()), 1)
    spare = np.random.default_rng(seed).standard_normal((rank or count, scores.shape[1]))
    return np.vstack([scores[:count], standardised(spare)])[: rank or count]


def _clusters(fits: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Greedy clusters with at most one score from each fit, and the share of the fits in each."""
    pool = standardised(np.vstack(fits))
    correlation, width = pool @ pool.T / pool.shape[1], max(map(len, fits))
    # Each fit's rows of the pool, padded with a row that correlates with nothing.
    ends, correlation = np.cumsum([len(fit) for fit in fits]), np.pad(correlation, (0, 1))
    rows = np.array(
        [
            np.r_[end - len(fit) : end, [-1] * (width - len(fit))]
            for fit, end in zip(fits, ends, strict=True)
        ],
        int,
    )
    support = np.square(correlation)[:, rows].max(axis=2).sum(axis=1)
    free, weights = np.arange(len(correlation)) < len(pool), []
    for leader in np.argsort(-support, kind="stable"):
        if free[leader]:
            r = correlation[leader]
            for _ in range(2):
                nearest = rows[np.arange(len(fits)), np.abs(r * free)[rows].argmax(axis=1)]
                partners = np.union1d(nearest[np.abs(r * free)[nearest] >= AGREEING_R], leader)
                weight = np.zeros(len(free), np.float32)
                weight[partners] = r[partners]
                r = weight[partners] @ correlation[partners]
                r /= np.sqrt(max(r @ weight, 1e-12))
            free[partners] = False
            weights.append(weight[:-1])
    shares = np.count_nonzero(weights, axis=1) / len(fits)
    order = np.argsort(-shares, kind="stable")
    scores = standardised(np.array(weights)[order] @ pool)
    is_repeat = np.triu(np.abs(scores @ scores.T) > DUPLICATE_R * scores.shape[1], 1).any(axis=0)
    return scores[~is_repeat], shares[order][~is_repeat]
