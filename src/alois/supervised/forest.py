"""A random forest (Breiman 2001) that resamples people, not rows, and is held as plain arrays."""

from dataclasses import dataclass

import numpy as np

from alois.supervised.labels import Labels
from alois.supervised.trees import binned, grow_tree

_ROWS_AT_ONCE = 256  # bounds the memory of a prediction
_MIN_REGRESSION_SPLIT = 5  # rows in a node that may be split: the usual default for regression


@dataclass(frozen=True)
class Forest:
    """The nodes of all trees, end to end. Both children of a leaf are the leaf itself."""

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    children: np.ndarray  # nodes x 2: where a value at most, or above, the threshold goes
    shares: np.ndarray  # nodes x classes; of a number, its mean

    def predict(self, features: np.ndarray, voting: np.ndarray | None = None) -> np.ndarray:
        """The mean over trees, or over those that `voting` (rows x trees) marks for each row."""
        if voting is None:
            voting = np.ones((len(features), len(self.roots)), bool)
        total = np.zeros((len(features), self.shares.shape[1]))
        for first in range(0, len(features), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            leaves = self._leaves(features[rows].astype(np.float32, copy=False))
            total[rows] = np.einsum("rtc,rt->rc", self.shares[leaves], voting[rows], dtype=float)
        votes = voting.sum(axis=1, keepdims=True)
        return np.where(votes, total / votes.clip(1), self.shares[self.roots].mean(axis=0))

    def _leaves(self, features: np.ndarray) -> np.ndarray:
        node = np.tile(self.roots, (len(features), 1))
        while True:
            above = np.take_along_axis(features, self.feature[node], axis=1) > self.threshold[node]
            child = self.children[node, above.astype(np.intp)]
            if np.array_equal(child, node):
                return node
            node = child


def grow_forest(
    features: np.ndarray, labels: Labels, emphasis: np.ndarray, *, n_trees: int, seed: int
) -> tuple[Forest, np.ndarray]:
    """The forest, and each row's prediction from the trees that never saw its person.

    Every tree draws as many people from each class, so that a large class has no head start, and
    one row at each draw. A feature is tried in proportion to its `emphasis`.
    """
    rng, (bins, low, width) = np.random.default_rng(seed), binned(features)
    group, sizes = labels.group.astype(np.int64), labels.class_sizes
    draws = min(sizes.sum() // len(sizes), 2 * sizes.min())
    drawn = []
    for members in (np.flatnonzero(group == label) for label in range(len(sizes))):
        probability = labels.of_rows(members).person_weight
        drawn.append(rng.choice(members, (n_trees, draws), p=probability / probability.sum()))
    samples = np.hstack(drawn)
    out_of_bag = np.ones((labels.n_people, n_trees), bool)
    out_of_bag[labels.person[samples], np.arange(n_trees)[:, None]] = False

    pool = np.repeat(np.arange(len(bins)), np.rint(emphasis / emphasis.min()).astype(int))
    mtry, min_split = int(np.ceil(np.sqrt(len(bins)))), 2
    value = np.ones(len(group)) if labels.n_classes else labels.truth.astype(float)
    if not labels.n_classes:
        mtry, min_split = min(3 * mtry, -(-len(bins) // 3)), _MIN_REGRESSION_SPLIT
    trees = [
        grow_tree(bins, rows, group, value, len(sizes), pool, mtry, min_split, tree_seed)
        for rows, tree_seed in zip(samples, rng.integers(2**31, size=n_trees), strict=True)
    ]
    feature, cut, children, means = map(np.concatenate, zip(*trees, strict=True))
    nodes = [len(tree[0]) for tree in trees]
    roots = np.cumsum([0, *nodes[:-1]])
    children = (children + np.repeat(roots, nodes)[:, None]).astype(np.int32)
    forest = Forest(roots, feature, low[feature] + cut * width[feature], children, means)
    return forest, forest.predict(features, out_of_bag[labels.person])
