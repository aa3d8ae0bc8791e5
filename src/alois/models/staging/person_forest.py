"""A random forest that resamples people, not spectra, and is held as plain arrays."""

from dataclasses import dataclass

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeClassifier

_ROWS_AT_ONCE = 512


@dataclass(frozen=True)
class Forest:
    """The nodes of all trees, end to end. Both children of a leaf are the leaf itself."""

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    children: np.ndarray  # nodes x 2: where a value at most, or above, the threshold goes
    shares: np.ndarray  # nodes x classes

    def probabilities(self, features: np.ndarray, voting: np.ndarray | None = None) -> np.ndarray:
        """The mean over trees, or over those that `voting` (rows x trees) marks for each row."""
        if voting is None:
            voting = np.ones((len(features), len(self.roots)), bool)
        total = np.zeros((len(features), self.shares.shape[1]))
        for first in range(0, len(features), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            leaves = self._leaves(features[rows].astype(np.float32))
            total[rows] = np.einsum("rtc,rt->rc", self.shares[leaves], voting[rows])
        total[total.sum(axis=1) == 0] = 1
        return total / total.sum(axis=1, keepdims=True)

    def _leaves(self, features: np.ndarray) -> np.ndarray:
        node = np.tile(self.roots, (len(features), 1))
        while True:
            above = np.take_along_axis(features, self.feature[node], axis=1) > self.threshold[node]
            child = self.children[node, above.astype(np.intp)]
            if np.array_equal(child, node):
                return node
            node = child

    @classmethod
    def of(cls, trees: list[DecisionTreeClassifier]) -> "Forest":
        nodes = [tree.tree_ for tree in trees]
        sizes = [tree.node_count for tree in nodes]
        roots = np.cumsum([0, *sizes[:-1]])
        children = np.vstack([np.column_stack([t.children_left, t.children_right]) for t in nodes])
        itself = np.arange(len(children))[:, None]
        return cls(
            roots,
            np.concatenate([tree.feature for tree in nodes]).clip(min=0),
            np.concatenate([tree.threshold for tree in nodes]),
            np.where(children < 0, itself, children + np.repeat(roots, sizes)[:, None]),
            np.vstack([tree.value[:, 0] for tree in nodes]),
        )


def grow_forest(
    features: np.ndarray, person: np.ndarray, stage: np.ndarray, *, n_trees: int, seed: int
) -> tuple[Forest, np.ndarray]:
    """The forest, and each row's probabilities from the trees that never saw its person.

    `person` gives each row's index into `stage`. Every tree draws as many people from each stage,
    so that a large stage has no head start, and one spectrum at each draw.
    """
    random = np.random.default_rng(seed)
    features, labels = np.ascontiguousarray(features, np.float32), stage[person]
    by_person, n_spectra = np.argsort(person, kind="stable"), np.bincount(person)
    first_spectrum = np.cumsum(n_spectra) - n_spectra
    members = [np.flatnonzero(stage == label) for label in range(stage.max() + 1)]
    draws = min(len(stage) // len(members), 2 * min(map(len, members)))
    trees, unseen = [], np.ones((len(stage), n_trees), bool)
    tree_random = np.random.RandomState(random.integers(2**32))
    with config_context(skip_parameter_validation=True, assume_finite=True):
        for number in range(n_trees):
            drawn = np.concatenate([one[random.integers(len(one), size=draws)] for one in members])
            rows = by_person[first_spectrum[drawn] + random.integers(n_spectra[drawn])]
            tree = DecisionTreeClassifier(max_features="sqrt", random_state=tree_random)
            trees.append(tree.fit(features[rows], labels[rows], check_input=False))
            unseen[drawn, number] = False
    forest = Forest.of(trees)
    return forest, forest.probabilities(features, unseen[person])
