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


def helmert_contrasts(values: np.ndarray, person: np.ndarray, time: np.ndarray) -> np.ndarray:
    """Each value less the mean of the person's m earlier ones, times sqrt(m / (m + 1)).

    Independent noise stays independent and keeps its variance. A person's first value gives NaN.
    """
    order = np.lexsort([time, person])
    visit = np.empty(len(person), int)
    visit[order] = np.arange(len(person)) - np.searchsorted(person[order], person[order])
    sums, counts = np.zeros((2, person.max() + 1, values.shape[1]), values.dtype)
    contrasts = np.full_like(values, np.nan)
    for rows in (np.flatnonzero(visit == number) for number in range(visit.max() + 1)):
        who, new = person[rows], values[rows]
        m = np.where(counts[who] > 0, counts[who], np.nan)
        contrasts[rows] = (new - sums[who] / m) * np.sqrt(m / (m + 1))
        sums[who] += np.nan_to_num(new)
        counts[who] += ~np.isnan(new)
    return contrasts


def intraclass_correlation(values: np.ndarray, person: np.ndarray) -> np.ndarray:
    """Each column's share of variance between people, by one-way analysis of variance."""
    sizes, means = np.bincount(person), cluster_means(values, person)
    within = ((values - means[person]) ** 2).sum(axis=0) / (len(person) - len(sizes))
    between = sizes @ (means - values.mean(axis=0)) ** 2 / (len(sizes) - 1)
    size = (len(person) - sizes @ sizes / len(person)) / (len(sizes) - 1)
    variance = np.maximum(between - within, 0) / size
    return np.asarray(variance / (variance + within).clip(1e-30))
