"""An estimate with its standard error, and the errors that allow for clusters of rows."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from alois.stats.clusters import cluster_sums
from alois.stats.significance import ALPHA

_IRLS_STEPS = 10  # of iteratively reweighted least squares; only the residuals' ranks are used


class Estimates(NamedTuple):
    """Estimates with standard errors. `p` and `interval` both follow from them, and so agree."""

    value: np.ndarray
    error: np.ndarray
    degrees_of_freedom: np.ndarray  # of Student's t; infinite for the normal distribution

    @property
    def p(self) -> np.ndarray:
        """The two-sided p-value of t = value / error."""
        return np.asarray(2 * stdtr(self.degrees_of_freedom, -np.abs(self.value / self.error)))

    @property
    def interval(self) -> tuple[np.ndarray, np.ndarray]:
        """The 95% confidence limits, value -/+ t(0.975) error."""
        half_width = -stdtrit(self.degrees_of_freedom, ALPHA / 2) * self.error
        return self.value - half_width, self.value + half_width


def covariate_basis(columns: np.ndarray) -> np.ndarray:
    """Orthonormal, centred columns that span these. Constant and repeated ones add none."""
    centred = columns - columns.mean(axis=0)
    length = np.linalg.norm(centred, axis=0)
    varies = length > 1e-9 * np.linalg.norm(columns, axis=0)
    basis, singular_values, _ = np.linalg.svd(
        centred[:, varies] / length[varies], full_matrices=False
    )
    return basis[:, singular_values > 1e-6]


def residuals(columns: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """The least-squares residuals on an intercept and a `covariate_basis`."""
    centred = columns - columns.mean(axis=0)
    return centred - basis @ (basis.T @ centred)


def robust_residuals(columns: np.ndarray, design: np.ndarray) -> np.ndarray:
    """The residuals of Huber's regression. `design` is orthonormal, and spans the intercept.

    Least squares follow a skewed column's few large values. What they leave of the many small ones
    then ranks by the covariates.
    """
    remainder, design = np.array(columns.T, float, order="C"), design.astype(float)
    for _ in range(_IRLS_STEPS):
        sizes = np.abs(remainder)
        weights = 1 / np.maximum(sizes, np.median(sizes, axis=1, keepdims=True) + 1e-12)
        grams = np.reshape(
            [design.T * own @ design for own in weights], (-1, *design.shape[1:] * 2)
        )
        slopes = np.linalg.solve(grams, (weights * remainder @ design)[..., None])[..., 0]
        remainder -= slopes @ design.T
    return remainder.T


def cluster_correction(
    tested: np.ndarray, basis: np.ndarray, clusters: np.ndarray
) -> tuple[np.ndarray, float]:
    """Each cluster's factor in a sandwich variance, and the variance's degrees of freedom.

    `tested` holds the residuals of the column of interest on `basis`. A fit follows each cluster
    a little, so the plain sandwich is too small. As in Bell and McCaffrey (2002), the factors
    make it unbiased under independent errors, and the degrees of freedom are Satterthwaite's.
    """
    unit = tested / np.linalg.norm(tested)
    full_design = np.column_stack([np.full(len(unit), len(unit) ** -0.5), basis, unit])
    weight = cluster_sums(unit**2, clusters)
    projections = cluster_sums(unit[:, None] * full_design, clusters)
    unexplained = weight - np.vecdot(projections, projections)
    factors = weight / np.maximum(unexplained, 1e-3 * weight + 1e-300)
    weight, projections = weight * factors, projections * np.sqrt(factors)[:, None]
    leverage = np.vecdot(projections, projections)
    squares = weight @ (weight - 2 * leverage) + np.square(projections.T @ projections).sum()
    # Where a cluster's errors go together, large clusters weigh more than that allows for.
    size_weight = weight * cluster_sums(np.ones(len(unit)), clusters)
    satterthwaite_df = (weight - leverage).sum() ** 2 / max(squares, 1e-12)
    effective_clusters = size_weight.sum() ** 2 / (size_weight @ size_weight)
    return factors, float(np.clip(effective_clusters, 1, max(satterthwaite_df, 1)))
