"""The scores on which several fits agree."""

from collections.abc import Sequence

import numpy as np

from alois.sparse_fa.sampler.chain import standardised
from alois.sparse_fa.sampler.splits import TWINS

AGREEING = 0.7  # the correlation from which a fit's score counts towards a consensus


def consensus_scores(fits: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Mean scores, the best supported first, and the share of the fits that has each.

    Each fit gives a score to one consensus at most.
    """
    pool = standardised(np.vstack(fits))
    people, owner = pool.shape[1], np.repeat(np.arange(len(fits)), [len(fit) for fit in fits])
    owned = owner == np.arange(len(fits))[:, None]
    likeness, free = np.abs(pool @ pool.T) / people, np.ones(len(pool), bool)
    found, shares = pool[:0], []
    while free.any():
        support = sum(likeness[:, own & free].max(axis=1, initial=0) ** 2 for own in owned)
        leader = int(np.argmax(support * free))
        centre = pool[leader]
        for _ in range(2):
            r = pool @ centre / people * free
            nearest = np.abs(r * owned).argmax(axis=1)
            partners = np.union1d(nearest[np.abs(r[nearest]) >= AGREEING], [leader])
            centre = standardised((r[partners] @ pool[partners])[None])[0]
        free[partners] = False
        if not (np.abs(found @ centre) > TWINS * people).any():
            found = np.vstack([found, centre])
            shares.append(len(set(owner[partners])) / len(fits))
    order = np.argsort(-np.array(shares), kind="stable")
    return found[order], np.array(shares)[order]
