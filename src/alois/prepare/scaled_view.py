"""One standardised view, with its missing cells and missing people set apart."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from alois.core.parallel.kernels import kernel, step


class Linkage(NamedTuple):
    """A view's `totals` and `whitener` as arrays for kernels, empty if it has no whitener."""

    counted: np.ndarray
    starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray


@dataclass(frozen=True)
class ScaledView:
    """A standardised view. `values` is people by features, with zeros where `missing` is true.

    `clipped` is the variance that each feature lost when its outliers were cut. It counts as noise,
    so that a rare mutation cannot pass for a precise measurement. `design_df` is the degrees
    of freedom that centring and covariates took. `whitener` undoes linkage between SNPs.
    `totals` lists features that are exact sums of others: they say nothing new of any score.
    """

    values: np.ndarray
    missing: np.ndarray
    clipped: np.ndarray
    design_df: int = 1
    whitener: sparse.csr_array | None = None
    totals: tuple[int, ...] = ()

    @cached_property
    def present(self) -> np.ndarray:
        """A mask of the people who have any value in the view."""
        return np.asarray(~self.missing.all(axis=1))

    @cached_property
    def gaps(self) -> tuple[np.ndarray, np.ndarray]:
        """The missing cells, as rows and columns of the people who have the view.

        In wide data they run feature by feature, as the scores fit the cache and loadings may not.
        """
        rows, columns = np.divmod(np.flatnonzero(self.missing[self.present]), self.values.shape[1])
        if self.values.shape[1] > len(self.values):
            order = np.argsort(columns, kind="stable")
            rows, columns = rows[order], columns[order]
        return rows.astype(np.uint32), columns.astype(np.uint32)

    @cached_property
    def linkage(self) -> Linkage:
        """The totals and whitener in the form that kernels take."""
        counted = np.ones(self.values.shape[1], np.float32)
        counted[list(self.totals)] = 0
        if self.whitener is None:
            return Linkage(counted, np.zeros(0, int), np.zeros(0, int), np.zeros(0, np.float32))
        rows = self.whitener
        return Linkage(counted, rows.indptr.astype(int), rows.indices.astype(int), rows.data)

    def with_gaps(self) -> np.ndarray:
        """The values, with NaN where they are missing."""
        return np.where(self.missing, np.float32(np.nan), self.values)

    def independent(self, values: np.ndarray) -> np.ndarray:
        """Rows over these features, with linkage undone and totals at zero."""
        if self.totals:
            values = values.copy()
            values[:, self.totals] = 0
        return values if self.whitener is None else values @ self.whitener

    def weights(self, loadings: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """The loadings times the inverse covariance of the noise."""
        parts = (np.require(part, np.float32, ["C", "W"]) for part in (loadings, noise))
        return noise_weights(*parts, self.linkage)

    def slopes(self, scores: np.ndarray) -> np.ndarray:
        """Each feature's ridge regression (penalty 1) on these standardised scores."""
        observed = scores * self.present
        gram = observed @ observed.T + np.eye(len(observed), dtype=np.float32)
        coverage = (~self.missing).sum(axis=0).clip(1) / max(self.present.sum(), 1)
        return np.linalg.solve(gram, observed) @ self.values / coverage.astype(np.float32)

    def of_people(self, rows: np.ndarray) -> "ScaledView":
        """The view restricted to these rows."""
        return replace(self, values=self.values[rows], missing=self.missing[rows])

    def without(self, hidden: np.ndarray) -> "ScaledView":
        """The view with the `hidden` cells treated as missing too."""
        return replace(self, values=self.values * ~hidden, missing=self.missing | hidden)


@kernel
def noise_weights(loadings: np.ndarray, noise: np.ndarray, linkage: Linkage) -> np.ndarray:
    """The loadings (factors by features) times the inverse covariance of the noise."""
    rank, features = loadings.shape
    weights, scale = np.zeros((rank, features), np.float32), np.zeros(features, np.float32)
    for j in range(features):
        scale[j] = 1 / np.sqrt(noise[j])
    for c in range(rank):
        for j in range(features):
            weights[c, j] = loadings[c, j] * scale[j] * linkage.counted[j]
    if len(linkage.starts):
        _whiten_twice(weights, linkage)
    for c in range(rank):
        for j in range(features):
            weights[c, j] *= scale[j]
    return weights


@step
def _whiten_twice(rows: np.ndarray, linkage: Linkage) -> None:
    """The whitener is symmetric. With features in rows, the innermost loop runs in SIMD lanes."""
    rank, features = rows.shape
    stages = np.zeros((3, features, rank), np.float32)
    for j in range(features):
        for c in range(rank):
            stages[0, j, c] = rows[c, j]
    for stage in range(2):
        for j in range(features):
            target = stages[stage + 1, j]
            for cell in range(linkage.starts[j], linkage.starts[j + 1]):
                other = linkage.columns[cell]
                source, weight = stages[stage, other], linkage.values[cell] * linkage.counted[other]
                for c in range(rank):
                    target[c] += weight * source[c]
    for j in range(features):
        for c in range(rank):
            rows[c, j] = stages[2, j, c]
