"""Tests of whether a view is associated with scores that were fitted without it."""

import numpy as np
from scipy import linalg, special

from alois.stats.blocks import column_blocks
from alois.stats.clusters import cluster_means, cluster_sums
from alois.stats.correlation import (
    correlation_t_test_p,
    normal_scores,
    positive_correlation_p,
    unit_length,
)
from alois.stats.permutations import PermutationScheme
from alois.stats.regression.estimates import robust_residuals
from alois.stats.repeated_measures import (
    changes_within,
    fisher,
    is_repeated,
    sign_flip_z,
    with_changes,
)
from alois.stats.significance import permutation_p
from alois.stats.subspace import truncated_svd

RIDGE = 1.0  # in mean eigenvalues; it keeps a view's strong factors from drowning the others
CONDITIONED_P = 0.001  # a score that goes with the view more faintly has nothing to lend
MAX_COMPONENTS = 400  # of the kernel; it bounds the time in a large cohort


class ViewTest:
    """One view, made ready to be tested against any number of scores.

    `clusters` numbers each row's person or family from 0. People's means are tested against random
    rotations, and the changes within people against random signs. Fisher's rule joins the two.
    """

    def __init__(
        self,
        view: np.ndarray,
        design: np.ndarray,
        clusters: np.ndarray | None,
        rounds: int,
        rng: np.random.Generator,
    ) -> None:
        self._design, self._clusters = design, clusters
        means = cluster_means(view, clusters)
        self._basis = _basis(cluster_means(design, clusters))
        self._degrees_of_freedom = len(means) - self._basis.shape[1]
        means = means - means.mean(axis=0)
        kernel_root, self._features = _kernel_and_features(means)
        self._root = _residuals(kernel_root, self._basis)
        for block in column_blocks(self._features.shape[1]):
            self._features[:, block] = unit_length(
                _residuals(self._features[:, block], self._basis)
            )
        self._null = _rotation_null(self._root, self._degrees_of_freedom, rounds, rng)
        self._changes = None
        if (changes := changes_within(view, design, clusters)) is not None:
            self._changes = _kernel_and_features(changes)

    def p(self, scores: np.ndarray) -> np.ndarray:
        """A p-value for each column of `scores`.

        The better of two statistics counts, doubled. A kernel statistic finds many weak features,
        and Simes's rule over the features finds a few strong ones.
        """
        unit = _unit_normal_scores(cluster_means(scores, self._clusters), self._basis)
        many = permutation_p(np.square(unit.T @ self._root).sum(axis=1), self._null[:, None])
        r = np.sort(np.abs(unit.T @ self._features), axis=1)[:, ::-1]
        few = _simes(
            correlation_t_test_p(r[:, :200].astype(float), self._degrees_of_freedom - 1), r.shape[1]
        )
        between = np.minimum(1, 2 * np.minimum(many, few))
        changes = changes_within(normal_scores(scores), self._design, self._clusters)
        if self._changes is None or changes is None:
            return between
        return fisher(between, np.array([self._within_p(column) for column in changes.T]))

    def conditional_p(self, scores: np.ndarray) -> np.ndarray:
        """The same, for each score's residual on the other scores that go with the view.

        An estimated score holds traces of its neighbours, and must not borrow their significance.
        """
        unit = unit_length(_residuals(scores, _basis(self._design))).astype(float)
        associated = unit[:, chosen := self.p(unit) < CONDITIONED_P]
        gram = associated.T @ associated + 1e-3 * np.eye(chosen.sum())
        duals = np.linalg.solve(gram, associated.T).T
        residuals = unit - duals @ (associated.T @ unit)
        residuals[:, chosen] = duals
        return self.p(residuals)

    def _within_p(self, change: np.ndarray) -> float:
        assert self._changes is not None and self._clusters is not None
        clusters = self._clusters[is_repeated(self._clusters)]
        root, features = (cluster_sums(part * change[:, None], clusters) for part in self._changes)
        few = _simes(
            np.sort(2 * special.ndtr(-np.abs(sign_flip_z(features))))[None], features.shape[1]
        )
        return min(1, 2 * min(_sign_flip_quadratic_p(root), few[0]))


def correlation_p(
    first: np.ndarray, second: np.ndarray, design: np.ndarray, clusters: np.ndarray | None
) -> np.ndarray:
    """The one-sided p-value of a positive correlation between each pair of like columns.

    People's means get a t-test, and changes within people a test against random signs.
    """
    basis = _basis(cluster_means(design, clusters))
    one, other = (_unit_normal_scores(cluster_means(x, clusters), basis) for x in (first, second))
    r = np.vecdot(one.T, other.T).astype(float)
    between = positive_correlation_p(r, len(basis) - basis.shape[1] - 1)
    return with_changes(r, between, (first, second), design, clusters)[1]


def in_sample_correlation(
    profiles: np.ndarray, rounds: int, rng: np.random.Generator
) -> tuple[float, float]:
    """The paper's statistic and its p-value, which is not valid: the same people chose the members.

    `profiles` has a row for each view: the mean of its members' unit-norm columns. The product of
    two rows is then the mean correlation between the two views' members.
    """
    pairs, people = np.triu_indices(len(profiles), 1), PermutationScheme(profiles.shape[1])
    shuffled = np.stack([profile[people.orders(rounds, rng)] for profile in profiles], axis=1)
    observed = (profiles @ profiles.T)[pairs].mean()
    null = (shuffled @ shuffled.transpose(0, 2, 1))[:, *pairs].mean(axis=1)
    return float(observed), float(permutation_p(observed, null))


def _basis(design: np.ndarray) -> np.ndarray:
    return linalg.orth(design.astype(float), rcond=1e-6).astype(np.float32)


def _residuals(columns: np.ndarray, basis: np.ndarray) -> np.ndarray:
    return (columns - basis @ (basis.T @ columns)).astype(np.float32)


def _unit_normal_scores(columns: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Free of the covariates, and normal by ranks, so that no few people can make a finding."""
    if basis.shape[1] > 1:
        columns = robust_residuals(_residuals(columns, basis), basis)
    return unit_length(_residuals(normal_scores(columns), basis))


def _kernel_and_features(view: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A root of the kernel of a ridge regression on the view, and its features, plain and whitened.

    A plain feature shows a score that follows one of the view's strong factors, and a whitened one
    a score that those factors would hide.

    Every row gets about the same length. People who are noisy, or have many gaps, in every view
    would otherwise pass for an association.
    """
    vectors, eigenvalues = truncated_svd(view, MAX_COMPONENTS)
    ridge = RIDGE * np.vdot(view, view) / min(view.shape) + 1e-30
    root = vectors * np.sqrt(eigenvalues / (eigenvalues + ridge))
    features, removed = np.hstack([view, view]), 1 - np.sqrt(ridge / (eigenvalues + ridge))
    features[:, view.shape[1] :] -= (vectors * removed).astype(np.float32) @ (vectors.T @ view)
    for half in np.hsplit(features, 2):
        # In a narrow view, a long row is no sign of a noisy person.
        squares = np.einsum("ij,ij->i", half, half)
        half /= np.sqrt(squares + 10 * squares.mean() / view.shape[1] + 1e-20)[:, None]
    return root / np.maximum(np.linalg.norm(root, axis=1, keepdims=True), 1e-6), features


def _rotation_null(
    root: np.ndarray, degrees_of_freedom: int, rounds: int, rng: np.random.Generator
) -> np.ndarray:
    """Draws of |root' s|^2 for a score s of unit length that points anywhere (Langsrud 2005).

    They depend on the kernel's eigenvalues alone, so one null serves every score.
    """
    values = np.linalg.eigvalsh(root.T @ root)[::-1][:degrees_of_freedom].clip(0)
    null = []
    for batch in np.array_split(np.arange(rounds), -(-rounds // 2000)):
        squares = rng.standard_normal((len(batch), len(values)), np.float32) ** 2
        rest = 2 * rng.standard_gamma((degrees_of_freedom - len(values)) / 2, len(batch))
        null.append(squares @ values / (squares.sum(axis=1) + rest))
    return np.concatenate(null)


def _sign_flip_quadratic_p(terms: np.ndarray) -> float:
    """The p-value of the squared length of the rows' sum, when every row takes a random sign.

    With M the rows' inner products and a zero diagonal, the statistic less its mean has variance
    2 tr M^2 and third cumulant 8 tr M^3. Its tail is that of the gamma law with those cumulants.
    """
    terms = terms.astype(float)
    gram, lengths = terms.T @ terms, np.vecdot(terms, terms)
    variance = 2 * (np.vdot(gram, gram) - lengths @ lengths)
    if variance < 1e-20:
        return 1.0
    cubes = np.vdot(gram @ gram, gram) - lengths @ (
        3 * np.vecdot(terms @ gram, terms) - 2 * lengths**2
    )
    shape = 4 / max(8 * cubes / variance**1.5, 0.01) ** 2
    z = (np.square(terms.sum(axis=0)).sum() - lengths.sum()) / np.sqrt(variance)
    return float(special.gammaincc(shape, max(shape + z * np.sqrt(shape), 0)))


def _simes(smallest: np.ndarray, tests: int) -> np.ndarray:
    """Simes's p-value for each row, which holds the smallest of so many p-values in order."""
    return (smallest * tests / np.arange(1, smallest.shape[1] + 1)).min(axis=1)
