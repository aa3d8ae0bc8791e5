"""Restricted permutations of rows, and the null distribution of a statistic under them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import permutations

import numpy as np

_MAX_LISTED_ROWS = 7  # of a cluster; drawing from a list of its orders is faster than sorting


@dataclass(frozen=True)
class PermutationScheme:
    """The permutations under which rows are exchangeable.

    Rows swap only within their block. A cluster, such as one person's visits, moves as a whole.
    `blocks` and `clusters` hold a whole number for each row. A cluster swaps only with those of its
    size whose rows lie in the same blocks, and its own rows are shuffled too.
    """

    rows: int
    blocks: np.ndarray | None = None
    clusters: np.ndarray | None = None

    def orders(self, rounds: int, rng: np.random.Generator) -> np.ndarray:
        """Permutations, as rounds by rows: `values[order]` is one permutation of `values`."""
        if self.clusters is not None:
            return self._cluster_orders(rounds, rng)
        if self.blocks is None:
            return rng.permuted(np.broadcast_to(np.arange(self.rows), (rounds, self.rows)), axis=1)
        orders = np.empty((rounds, self.rows), np.intp)
        keys = self.blocks + rng.random(orders.shape)
        orders[:, np.argsort(self.blocks, kind="stable")] = np.argsort(keys, axis=1)
        return orders

    def null(
        self,
        statistic: Callable[[np.ndarray], np.ndarray],
        rounds: int,
        rng: np.random.Generator,
        batch: int = 1000,
    ) -> np.ndarray:
        """The statistic under each of `rounds` permutations.

        `statistic` takes up to `batch` orders, and returns a value or a row for each.
        """
        sizes = [min(batch, rounds - done) for done in range(0, rounds, batch)]
        return np.concatenate([statistic(self.orders(size, rng)) for size in sizes])

    def shuffled(self, values: np.ndarray, rounds: range, seed: int) -> np.ndarray:
        """One shuffle of `values` for each round. The same rounds and seed agree on any worker."""
        return values[self.orders(len(rounds), np.random.default_rng([seed, rounds.start]))]

    @cached_property
    def _exchangeable_clusters(self) -> dict[tuple[int, ...], np.ndarray]:
        """By the blocks that they lie in, the clusters that may swap: clusters by their rows."""
        assert self.clusters is not None
        blocks = np.zeros(self.rows, int) if self.blocks is None else self.blocks
        ordered = np.lexsort((blocks, self.clusters))
        by_pattern: dict[tuple[int, ...], list[np.ndarray]] = {}
        for rows in np.split(ordered, np.flatnonzero(np.diff(self.clusters[ordered])) + 1):
            by_pattern.setdefault(tuple(blocks[rows]), []).append(rows)
        return {pattern: np.array(members) for pattern, members in by_pattern.items()}

    def _cluster_orders(self, rounds: int, rng: np.random.Generator) -> np.ndarray:
        groups, parts = self._exchangeable_clusters, []
        for pattern, positions in groups.items():
            moved = PermutationScheme(len(positions)).orders(rounds, rng)
            if len(pattern) == 1:  # most clusters, where a few people are duplicates or relatives
                parts.append(positions.take(moved))
                continue
            if len(pattern) <= _MAX_LISTED_ROWS:
                listed = _orders_within(pattern)
                within = listed.take(rng.integers(len(listed), size=moved.shape), axis=0)
            else:
                within = np.argsort(pattern + rng.random((*moved.shape, len(pattern))), axis=2)
            within += len(pattern) * moved[..., None]
            parts.append(positions.take(within.reshape(rounds, positions.size)))
        places = np.concatenate([positions.ravel() for positions in groups.values()])
        return np.hstack(parts).take(places.argsort(), axis=1)


@cache
def _orders_within(blocks: tuple[int, ...]) -> np.ndarray:
    """Every order of one cluster's rows that keeps each in its block."""
    orders = np.array(list(permutations(range(len(blocks)))))
    return orders[(np.take(blocks, orders) == blocks).all(axis=1)]


def split_rounds(rounds: int, size: int) -> list[range]:
    """Consecutive pieces of at most `size` rounds. Each has its own random stream."""
    return [range(first, min(first + size, rounds)) for first in range(0, rounds, size)]
