"""Parting a module that holds two: their contrast shows among its members, though not overall."""

import numpy as np

from alois.sparse_fa.sampler.chain import Chain, standardised
from alois.sparse_fa.sampler.directions import edge_scatter
from alois.stats.correlation import unit_columns
from alois.stats.subspace import truncated_svd

FEWEST_MEMBERS, MOST_MEMBERS = 6, 600
LEAN = 0.7  # of each half's score, towards its side of the contrast
TWINS = 0.88  # the correlation from which two scores are one module


def split_merged(chain: Chain, most: int) -> bool:
    """Replace each merged module by its two halves. True if there was one."""
    halves = {module: _halves(chain, module) for module in range(len(chain.scores))}
    found = [(module, pair) for module, pair in halves.items() if pair is not None]
    found = found[: max(most - len(halves), 0)]
    if found:
        whole = np.setdiff1d(list(halves), [module for module, _ in found])
        chain.keep(whole, np.vstack([pair for _, pair in found]))
    return bool(found)


def merge_twins(chain: Chain) -> None:
    alike = np.triu(np.abs(chain.scores @ chain.scores.T), 1) > TWINS * chain.scores.shape[1]
    if alike.any():
        chain.keep(np.flatnonzero(~alike.any(axis=0)), chain.scores[:0])


def _halves(chain: Chain, module: int) -> np.ndarray | None:
    residuals, sizes, score = [], [], chain.scores[module]
    for view in chain.views:
        if view.panel.whitener is None:  # linked SNPs are correlated whatever the modules
            # The likeliest members, and not one draw of them, which has many that are wrong.
            means = view.totals[0, module] / chain.draws
            count = min(np.count_nonzero(np.abs(means) > view.slab.size[module] / 3), MOST_MEMBERS)
            members = np.argsort(-np.abs(means), kind="stable")[:count]
            residuals.append(view.residuals(chain.scores, members))
            sizes.append(means[members])
    if sum(map(len, sizes)) < FEWEST_MEMBERS:
        return None
    left, size = unit_columns(np.hstack(residuals).clip(-3, 3)), np.concatenate(sizes)
    left -= np.outer(left @ size, size / (size @ size))  # that is only the score's own error
    direction, [energy] = truncated_svd(left, 1, rough=True)
    edge = np.square(np.sqrt(left.shape).sum()) * np.square(left).mean()
    if energy < edge * (1 + edge_scatter(*left.shape)):
        return None
    side = (direction[:, 0] @ left) * size > 0
    if min(side.sum(), (~side).sum()) < FEWEST_MEMBERS / 2:
        return None
    contrast = standardised(direction.T)[0]
    return np.array([score + LEAN * contrast, score - LEAN * contrast])
