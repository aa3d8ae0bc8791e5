"""A random forest that resamples people, not rows, on features that were cut into bins once."""

from dataclasses import dataclass

import numpy as np

from alois.core.parallel.kernels import kernel
from alois.supervised.labels import Labels

BINS = 64  # few enough for a byte, and for a quick scan of every cut
_BLOCK = 2048  # features that are binned at once
_ROWS_AT_ONCE = 256  # bounds the memory of a prediction
_MIN_REGRESSION_SPLIT = 5  # rows in a node that may be split: the usual default for regression
_STEPS_PER_SD = 4  # of a node's mean. Rounding so adds 0.5% of the label's variance to one tree


def binned(features: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Features x rows of bin numbers, with each feature's lowest bin and its width of a bin.

    The range is rounded outwards, or the saved cuts would give away the two extreme values.
    """
    low, high = features.min(axis=0), features.max(axis=0)
    step = np.exp2(np.floor(np.log2(np.maximum(high - low, 1e-12)))) / 16
    low, high = np.floor(low / step) * step, np.ceil(high / step) * step
    width = np.maximum((high - low) / (BINS - 1), 1e-12)
    bins = np.empty(features.shape[::-1], np.uint8)
    for part in (slice(start, start + _BLOCK) for start in range(0, len(bins), _BLOCK)):
        bins[part] = np.rint((features[:, part] - low[part]) / width[part]).T
    return bins, low, width


@kernel
def grow_tree(
    bins: np.ndarray,
    rows: np.ndarray,
    output: np.ndarray,
    value: np.ndarray,
    n_outputs: int,
    pool: np.ndarray,
    mtry: int,
    min_split: int,
    seed: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each node's feature, cut (in bins), two children and mean. A leaf is its own children.

    A row's target is `value` in its `output` and zero in the others, so that least squares is
    Gini's rule for classes. A node tries features drawn from `pool`. `rows` is reordered.
    """
    np.random.seed(seed)  # Numba keeps one state for each thread
    max_nodes = 2 * len(rows)
    feature, cut = np.zeros(max_nodes, np.int32), np.zeros(max_nodes, np.float32)
    children = np.zeros((max_nodes, 2), np.int32)
    means = np.zeros((max_nodes, n_outputs), np.float32)
    first, last = np.zeros(max_nodes, np.int64), np.zeros(max_nodes, np.int64)
    sums, counts = np.zeros((BINS, n_outputs)), np.zeros(BINS, np.int64)
    total, left = np.zeros(n_outputs), np.zeros(n_outputs)
    node, nodes, last[0] = 0, 1, len(rows)
    while node < nodes:
        node_rows, pure = rows[first[node] : last[node]], True
        total[:] = 0
        for row in node_rows:
            total[output[row]] += value[row]
            pure &= output[row] == output[node_rows[0]] and value[row] == value[node_rows[0]]
        for k in range(n_outputs):
            means[node, k] = total[k] / len(node_rows)
        children[node, 0] = children[node, 1] = node
        best = -1.0
        for attempt in range(0 if pure or len(node_rows) < min_split else 4 * mtry + 8):
            if attempt >= mtry and best >= 0:
                break
            candidate = pool[np.random.randint(len(pool))]
            column, lowest, highest = bins[candidate], BINS, 0
            for row in node_rows:
                level = int(column[row])
                sums[level, output[row]] += value[row]
                counts[level] += 1
                lowest, highest = min(lowest, level), max(highest, level)
            left[:] = 0
            below, previous = 0, 0
            for level in range(lowest, highest + 1):
                if not counts[level]:
                    continue
                left_squares, right_squares = 0.0, 0.0
                for k in range(n_outputs):
                    left_squares += left[k] ** 2
                    right_squares += (total[k] - left[k]) ** 2
                    left[k] += sums[level, k]
                    sums[level, k] = 0
                criterion = left_squares / max(below, 1) + right_squares / (len(node_rows) - below)
                if below > 0 and criterion > best:
                    best, feature[node], cut[node] = criterion, candidate, (previous + level) / 2
                below, previous = below + counts[level], level
                counts[level] = 0
        if best >= 0:
            middle = 0
            for i in range(len(node_rows)):
                if bins[feature[node], node_rows[i]] <= cut[node]:
                    node_rows[i], node_rows[middle] = node_rows[middle], node_rows[i]
                    middle += 1
            children[node, 0], children[node, 1] = nodes, nodes + 1
            first[nodes], last[nodes + 1] = first[node], last[node]
            last[nodes] = first[nodes + 1] = first[node] + middle
            nodes += 2
        node += 1
    return feature[:nodes], cut[:nodes], children[:nodes], means[:nodes]


@dataclass(frozen=True)
class Forest:
    """The nodes of all trees, end to end. Both children of a leaf are the leaf itself."""

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    children: np.ndarray  # nodes x 2: where a value at most, or above, the threshold goes
    shares: np.ndarray  # nodes x classes; of a number, its rounded mean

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
    if step := not labels.n_classes and float(value.std()) / _STEPS_PER_SD:
        means = np.rint(means / step) * step  # a leaf of one person would hold their label
    nodes = [len(tree[0]) for tree in trees]
    roots = np.cumsum([0, *nodes[:-1]])
    children = (children + np.repeat(roots, nodes)[:, None]).astype(np.int32)
    forest = Forest(roots, feature, low[feature] + cut * width[feature], children, means)
    return forest, forest.predict(features, out_of_bag[labels.person])
