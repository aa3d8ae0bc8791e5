"""Principal axes of a centred table, and how many of them stand above its noise."""

from typing import NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

_MAX_GRAM_PEOPLE = 1500  # past this many people, a randomised SVD keeps the cost linear in them


class PrincipalAxes(NamedTuple):
    """The leading axes of a people x features table, without those that only rounding fills."""

    whitened: np.ndarray  # axes x features, each row with a mean square of 1
    sums_of_squares: np.ndarray  # along each axis
    feature_sums_of_squares: np.ndarray
    people: int

    def signal_rank(self) -> int:
        """Count the leading axes that are larger than noise of the variance left would be."""
        residual, features = self.feature_sums_of_squares, len(self.feature_sums_of_squares)
        for rank, (sum_of_squares, axis) in enumerate(
            zip(self.sums_of_squares, self.whitened, strict=True)
        ):
            total, residual = residual.sum(), residual - sum_of_squares * axis**2 / features
            if min(self.people, features) - rank < 3:
                return rank
            if residual.sum() < 1e-6 * total:  # there is no noise at all
                return rank + 1
            # Noise that differs between features acts as that of fewer, equal ones.
            effective_features = residual.sum() ** 2 / (residual @ residual) * (1 - rank / features)
            if sum_of_squares <= total * _null_eigenvalue_share(
                self.people - 1 - rank, effective_features
            ):
                return rank
        return len(self.sums_of_squares)


def principal_axes(centred: np.ndarray, rank: int) -> PrincipalAxes:
    """Up to `rank` leading principal axes of a centred people x features table."""
    people, features = centred.shape
    values = centred.astype(float, copy=False)
    if people <= min(features, _MAX_GRAM_PEOPLE):
        vectors = np.linalg.eigh(values @ values.T)[1]
        axes = vectors[:, ::-1][:, :rank].T @ values
    else:
        _, singular, right = randomized_svd(values, rank, n_iter=7, random_state=0)
        axes = singular[:, None] * right
    sums_of_squares = np.vecdot(axes, axes)
    nonzero = sums_of_squares > 1e-9 * sums_of_squares.max()
    whitened = axes[nonzero] * np.sqrt(features / sums_of_squares[nonzero])[:, None]
    return PrincipalAxes(
        whitened, sums_of_squares[nonzero], np.einsum("ij,ij->j", values, values), people
    )


def _null_eigenvalue_share(rows: float, columns: float) -> float:
    """The Marchenko-Pastur edge, plus three units of its Tracy-Widom fluctuation."""
    root = rows**0.5 + columns**0.5
    return (root**2 + 3 * root * (rows**-0.5 + columns**-0.5) ** (1 / 3)) / (rows * columns)
