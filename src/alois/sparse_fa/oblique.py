"""An oblique rotation of a chain's factors, towards fewer loadings.

Adding c times score l to score k, and taking c times loadings k from loadings l, leaves the fitted
values as they are. Where loadings are strong, Gibbs sweeps barely move along that line, so two
modules with correlated scores would stay one general factor and one contrast.
"""

import numpy as np

from alois.core.parallel.kernels import kernel, step
from alois.sparse_fa.chain import Chain

LOADING_COST = 3.0  # about the log prior odds against a loading: those of one in twenty
CANDIDATES = 6  # values of c: each would cancel one of factor k's largest loadings in factor l
PASSES = 3  # over all pairs; a sum and a contrast take two steps to part


def rotate_obliquely(chain: Chain, max_r: float) -> None:
    """Make each such step that raises the prior, and leaves no scores correlated over `max_r`."""
    if chain.rank < 2:
        return
    posterior = chain.posterior()
    measured = np.concatenate([np.full(view.features, view.people) for view in chain.views])
    t = np.ascontiguousarray(posterior.loadings * np.sqrt(measured / posterior.noise), float)
    largest = np.ascontiguousarray(np.argsort(-np.abs(t), axis=1)[:, :CANDIDATES])
    covariance, people = np.cov(chain.scores), chain.scores.shape[1]
    chain.transform(_steps(t, largest, covariance, people, chain.wishart_df, max_r))


@kernel
def _steps(
    t: np.ndarray, largest: np.ndarray, covariance: np.ndarray, people: int, df: float, max_r: float
) -> np.ndarray:
    """The matrix that makes the new scores. `t` holds the loadings over their standard errors."""
    rank, features = t.shape
    transform, members = np.zeros((rank, rank)), np.zeros(features, np.int64)
    for k in range(rank):
        transform[k, k] = 1
    for k in range(PASSES * rank):
        k, count = k % rank, 0
        for j in range(features):
            members[count] = j
            count += t[k, j] ** 2 > 2 * LOADING_COST
        for other in range(rank):
            best, most = 0.0, LOADING_COST
            for anchor in largest[k]:
                if other == k or min(t[k, anchor] ** 2, t[other, anchor] ** 2) < 2 * LOADING_COST:
                    continue
                c = t[other, anchor] / t[k, anchor]
                gain = _score_gain(covariance, k, other, c, people, df, max_r)
                for j in members[:count]:
                    gain += min(t[other, j] ** 2 / 2, LOADING_COST)
                    gain -= min((t[other, j] - c * t[k, j]) ** 2 / (2 + 2 * c * c), LOADING_COST)
                if gain > most:
                    best, most = c, gain
            if best:
                for j in range(features):
                    t[other, j] -= best * t[k, j]
                for m in range(rank):
                    transform[k, m] += best * transform[other, m]
                    covariance[k, m] += best * covariance[other, m]
                for m in range(rank):
                    covariance[m, k] += best * covariance[m, other]
    return transform


@step
def _score_gain(
    covariance: np.ndarray, k: int, other: int, c: float, people: int, df: float, max_r: float
) -> float:
    """The change in the two scores' log prior, with their precision matrix integrated out."""
    variance = covariance[k, k] + c * (2 * covariance[k, other] + c * covariance[other, other])
    for m in range(len(covariance)):
        shared = covariance[k, m] + c * covariance[other, m]
        if m != k and shared**2 > max_r**2 * variance * covariance[m, m]:
            return -1e30
    before = covariance[k, other] ** 2 / covariance[k, k] / covariance[other, other]
    after = (covariance[k, other] + c * covariance[other, other]) ** 2
    after /= variance * covariance[other, other]
    weight = (people / (people + df)) ** 2
    return people / 2 * np.log((1 - after) / (1 - before)) - (people + df) / 2 * np.log(
        (1 - weight * after) / (1 - weight * before)
    )
