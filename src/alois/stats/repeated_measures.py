"""Tests on the changes within people, where samples repeat."""

import numpy as np
from scipy import special

from alois.stats.clusters import cluster_means, cluster_sums
from alois.stats.correlation import normal_scores, unit_length
from alois.stats.regression.estimates import covariate_basis, residuals

MIN_REPEATED_UNITS = 10  # people with several samples, for a test within people


def changes_within(
    columns: np.ndarray, design: np.ndarray, clusters: np.ndarray | None
) -> np.ndarray | None:
    """Each row less its person's mean and the covariates' changes, or None if too few rows vary.

    People with one row are left out. A view that is the same in all of a person's rows, such as
    genotypes, has no change.
    """
    if clusters is None or (np.bincount(clusters) > 1).sum() < MIN_REPEATED_UNITS:
        return None
    rows = is_repeated(clusters)
    codes = np.unique(clusters[rows], return_inverse=True)[1]
    changes, covariates = (
        x - cluster_means(x, codes)[codes] for x in (columns[rows], design[rows])
    )
    basis = covariate_basis(covariates.round(5)).astype(np.float32)
    changes = residuals(changes, basis).astype(np.float32)
    return changes if changes.std() > 1e-4 else None


def is_repeated(clusters: np.ndarray) -> np.ndarray:
    """A mask of the rows whose person has others."""
    return np.bincount(clusters)[clusters] > 1


def with_changes(
    r: np.ndarray,
    p: np.ndarray,
    pair: tuple[np.ndarray, np.ndarray],
    design: np.ndarray,
    clusters: np.ndarray | None,
) -> tuple[np.ndarray, np.ndarray]:
    """Join a test of correlation between people's means with that of the `pair`'s changes.

    Like columns are compared. It returns the correlation with the stronger evidence, and Fisher's
    combination of the two one-sided p-values. Each person's term takes a random sign.
    """
    first, second = (changes_within(normal_scores(x), design, clusters) for x in pair)
    if first is None or second is None or clusters is None:
        return r, p
    products = unit_length(first) * unit_length(second)
    within = special.ndtr(-sign_flip_z(cluster_sums(products, clusters[is_repeated(clusters)])))
    return np.where(within < p, products.sum(axis=0), r), fisher(p, within)


def sign_flip_z(terms: np.ndarray) -> np.ndarray:
    """Each column's sum, over its standard deviation when every row takes a random sign."""
    return terms.sum(axis=0, dtype=float) / np.linalg.norm(terms, axis=0).clip(1e-20)


def fisher(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Fisher's combination of two independent p-values."""
    product = (one * other).clip(1e-300)
    return product * (1 - np.log(product))
