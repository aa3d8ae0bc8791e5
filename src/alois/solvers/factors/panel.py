"""One standardised view, with its missing cells and missing people set apart."""

from dataclasses import dataclass, replace
from functools import cached_property

import numba
import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class Panel:
    """`values` is people by features, centred, with zeros where `missing` is true.

    `clipped` is the variance that each feature lost when its outliers were cut. It counts as noise,
    so that a rare mutation cannot pass for a precise measurement. `spent` is the degrees of
    freedom that centring and covariates took. `whitener` undoes linkage between SNPs.
    """

    values: np.ndarray
    missing: np.ndarray
    clipped: np.ndarray
    spent: int = 1
    whitener: sparse.csr_array | None = None

    @cached_property
    def present(self) -> np.ndarray:
        return np.asarray(~self.missing.all(axis=1))

    @cached_property
    def gaps(self) -> tuple[np.ndarray, np.ndarray]:
        """The missing cells of people who have the view: their rows and columns.

        They run feature by feature, since the people's scores fit the cache and loadings may not.
        """
        columns, rows = np.nonzero(np.ascontiguousarray(self.missing.T) & self.present)
        return rows.astype(np.uint32), columns.astype(np.uint32)

    def with_gaps(self) -> np.ndarray:
        return np.where(self.missing, np.float32(np.nan), self.values)

    def whitened(self) -> np.ndarray:
        return self.values if self.whitener is None else self.values @ self.whitener

    def of_people(self, rows: np.ndarray) -> "Panel":
        return replace(self, values=self.values[rows], missing=self.missing[rows])

    def without(self, hidden: np.ndarray) -> "Panel":
        return replace(self, values=self.values * ~hidden, missing=self.missing | hidden)


@numba.njit(cache=True, nogil=True, fastmath=True)
def spread_gaps(
    sources: np.ndarray,
    targets: np.ndarray,
    source_factors: np.ndarray,
    target_factors: np.ndarray,
    carried: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """What the missing cells add to a product with the data, once the model has filled them.

    Each cell's filling, times its source's row of `carried`, is summed into its target. The
    second result holds each target's sum of squared fillings.
    """
    total = np.zeros_like(target_factors)
    squares = np.zeros(len(target_factors), np.float32)
    for cell in range(len(sources)):
        source, target = sources[cell], targets[cell]
        filling = np.float32(0)
        for c in range(total.shape[1]):
            filling += source_factors[source, c] * target_factors[target, c]
        for c in range(total.shape[1]):
            total[target, c] += filling * carried[source, c]
        squares[target] += filling * filling
    return total, squares
