"""Starting scores for new factors, from what the present ones leave unexplained."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from alois.prepare.scaled_view import ScaledView
from alois.sparse_fa.chain import standardised
from alois.stats.blocks import column_blocks
from alois.stats.correlation import unit_columns, unit_length
from alois.stats.fast_ica import nearest_orthogonal
from alois.stats.subspace import truncated_svd

ANCHORS = 128  # features from which small factors are grown
MAX_PRODUCTS = 2e10  # spent on correlating all pairs of features; fewer people are used beyond it
# Features for each person, beyond which noise has such large and even eigenvalues that a rough SVD
# loses the factors of a narrow view among them. Below it, the chain makes up for a rough start.
_WIDE = 10


class Spectrum(NamedTuple):
    """The leading principal components among people, and the largest eigenvalue of noise."""

    scores: np.ndarray
    eigenvalues: np.ndarray
    null_eigenvalue: float

    @classmethod
    def of(cls, matrix: np.ndarray, count: int, design_df: int = 1) -> "Spectrum":
        """The noise has the same variance in each column as `matrix`.

        Its largest eigenvalue is the edge of the Marchenko-Pastur law, for Satterthwaite's
        effective number of columns, plus one Tracy-Widom standard deviation.
        """
        if matrix.shape[1] > _WIDE * len(matrix):
            vectors, eigenvalues = truncated_svd(matrix, count)
        else:
            vectors, eigenvalues = truncated_svd(matrix, count, rough=True, iterations=1)
        rows = max(len(matrix) - design_df, 1)
        variances = np.einsum("ij,ij->j", matrix, matrix).astype(float) / rows + 1e-30
        scale = variances @ variances / variances.sum()
        roots = np.sqrt([rows, variances.sum() / scale])
        edge = roots.sum() ** 2 + 1.27 * roots.sum() * (1 / roots).sum() ** (1 / 3)
        return cls(vectors.T, eigenvalues, float(scale * edge))

    @property
    def above_noise(self) -> int:
        """The number of components that noise would not give."""
        return int((self.eigenvalues > self.null_eigenvalue).sum())


def view_weights(views: Sequence[ScaledView]) -> np.ndarray:
    """Weights that give each view's noise the same say in the principal components.

    A view of p features and n people has a squared weight proportional to 1 / (n + 2 sqrt(n p)).
    Together the weights bring the mean eigenvalue to one, the unit of OSJNMF-C's penalties.
    """
    people, sizes = len(views[0].values), np.array([view.values.shape[1] for view in views])
    squared = 1 / (people + 2 * np.sqrt(people * sizes))
    mean_eigenvalue = people * (squared @ sizes) / min(people, sizes.sum())
    return np.sqrt(squared / mean_eigenvalue).astype(np.float32)


def balanced(views: Sequence[ScaledView], values: Iterable[np.ndarray]) -> np.ndarray:
    """Each view's `values` side by side, weighted, and with linkage undone."""
    people, features = len(views[0].values), sum(view.values.shape[1] for view in views)
    matrix, start = np.empty((people, features), np.float32), 0
    for view, part, weight in zip(views, values, view_weights(views), strict=True):
        np.multiply(view.independent(part), weight, out=matrix[:, start : start + part.shape[1]])
        start += part.shape[1]
    return matrix


def sparse_rotation(scores: np.ndarray, matrix: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Orthonormal `scores`, rotated from a random start so that `matrix` loads sparsely on them.

    Ten steps of varimax are followed by ten that lower the smoothed sum of absolute loadings.
    Varimax alone would spread a factor that runs through a whole view over the others.
    """
    if len(scores) < 2:
        return scores
    loadings = scores @ matrix
    rotation = nearest_orthogonal(rng.standard_normal((len(scores), len(scores)), np.float32))
    for step in range(20):
        rotated = rotation.astype(np.float32) @ loadings
        squares = rotated * rotated
        if step < 10:
            weights = squares - squares.mean(axis=1, keepdims=True)
        else:
            weights = 1 - 1 / np.sqrt(1 + 4 * squares / (squares.mean() + np.float32(1e-30)))
        rotation = nearest_orthogonal((rotated * weights) @ loadings.T)
    return rotation.astype(np.float32) @ scores


def halves(score: np.ndarray, loadings: np.ndarray, residuals: np.ndarray) -> np.ndarray | None:
    """Two scores in place of one, if its members' residuals hold a contrast between two groups.

    Weak modules with correlated scores first appear as one. Their difference is too faint to show
    among all the features, but it does show among those that load on them.
    """
    residuals = unit_columns(residuals)
    # What lies along the loadings is only the score's own error. One dimension goes with it.
    residuals -= np.outer(residuals @ loadings, loadings / (loadings @ loadings))
    spectrum = Spectrum.of(residuals, 1)
    is_contrast = spectrum.eigenvalues[0] * (1 - 1 / len(loadings)) > spectrum.null_eigenvalue
    side = (spectrum.scores[0] @ residuals) * loadings > 0
    if not is_contrast or min(side.sum(), (~side).sum()) < 3:
        return None
    contrast = standardised(spectrum.scores)[0] * 0.5**0.5
    return np.array([score + contrast, score - contrast])


def anchored_scores(
    residuals: np.ndarray, degrees_of_freedom: int, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Up to `count` scores of groups of features that are too small to make a principal component.

    Each starts from a feature that has close partners, and grows by a power iteration on the
    features that correlate with it at over three standard errors. A member gains the log
    likelihood ratio of its correlation with the other members, and costs the log of the number of
    features. A group is kept if it gains on balance, without the gain of its first member.
    `residuals` is overwritten, to save memory.
    """
    unit = residuals
    for block in column_blocks(unit.shape[1]):
        unit[:, block] = unit_columns(unit[:, block])
    features, error = unit.shape[1], 1 / max(degrees_of_freedom, 1)
    closeness = _closeness(unit, error, rng)
    anchors = np.argsort(-closeness, kind="stable")[: min(ANCHORS, np.count_nonzero(closeness))]
    r = unit[:, anchors].T @ unit
    np.put_along_axis(r, anchors[:, None], 0, axis=1)
    np.put_along_axis(r, anchors[:, None], np.abs(r).max(axis=1, keepdims=True), axis=1)
    for _ in range(4):
        weights = r * (r * r > 9 * error)
        scores = weights @ unit.T
        lengths = np.linalg.norm(scores, axis=1, keepdims=True).clip(1e-12)
        scores, weights = scores / lengths, weights / lengths
        r = (scores @ unit).clip(-0.99, 0.99)
    with_rest = (r - weights) ** 2 / (1 - 2 * weights * r + weights**2).clip(1e-6)
    gains, cost = -np.log1p(-with_rest.clip(0, 0.99)) / (2 * error), np.log(features)
    evidence = (gains - cost).clip(0).sum(axis=1) - gains.max(axis=1)
    chosen, overlap = list[int](), np.abs(scores @ scores.T)
    for row in np.argsort(-evidence, kind="stable")[: (evidence > 0).sum()].tolist():
        if len(chosen) < count and (overlap[row, chosen] < 0.5).all():
            chosen.append(row)
    return scores[chosen]


def _closeness(unit: np.ndarray, error: float, rng: np.random.Generator) -> np.ndarray:
    """For each feature, the sum of what its squared correlations have beyond those of chance."""
    people, features = unit.shape
    rows = min(people, max(int(MAX_PRODUCTS / features**2), 64))
    if rows < people:
        unit, error = unit_length(unit[rng.permutation(people)[:rows]]), max(error, 1 / rows)
    threshold, closeness = np.float32(min(2 * np.log(features) * error, 0.5)), np.zeros(features)
    by_feature = np.ascontiguousarray(unit.T)
    for columns in column_blocks(features):
        start = columns.start
        block = by_feature[columns] @ by_feature[start:].T
        block[np.tril_indices(len(block))] = 0
        first, second = np.divmod(
            np.flatnonzero(np.square(block, out=block) > threshold), block.shape[1]
        )
        excess = block[first, second] - threshold
        closeness += np.bincount(np.append(first, second) + start, np.tile(excess, 2), features)
    return closeness
