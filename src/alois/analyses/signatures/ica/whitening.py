"""Principal axes of a centred table, and how many of them stand above its noise."""

from typing import NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

_LARGEST_GRAM = 1500  # past this many people, a randomised SVD keeps the cost linear in them


class PrincipalAxes(NamedTuple):
    """The leading axes of a people x features table, without those that only rounding fills."""

    white: np.ndarray  # axes x features, each row with a mean square of 1
    squares: np.ndarray  # the sum of squares along each axis
    feature_squares: np.ndarray
    people: int

    def signal_rank(self) -> int:
        """Count the leading axes that are larger than noise of the variance left would be."""
        left, features = self.feature_squares, len(self.feature_squares)
        for rank, (square, axis) in enumerate(zip(self.squares, self.white, strict=True)):
            total, left = left.sum(), left - square * axis**2 / features
            if min(self.people, features) - rank < 3:
                return rank
            if left.sum() < 1e-6 * total:  # there is no noise at all
                return rank + 1
            # Noise that differs between features acts as that of fewer, equal ones.
            columns = left.sum() ** 2 / (left @ left) * (1 - rank / features)
            if square <= total * _largest_share_of_noise(self.people - 1 - rank, columns):
                return rank
        return len(self.squares)


def principal_axes(centred: np.ndarray, rank: int) -> PrincipalAxes:
    people, features = centred.shape
    values = centred.astype(float, copy=False)
    if people <= min(features, _LARGEST_GRAM):
        vectors = np.linalg.eigh(values @ values.T)[1]
        axes = vectors[:, ::-1][:, :rank].T @ values
    else:
        _, singular, right = randomized_svd(values, rank, n_iter=7, random_state=0)
        axes = singular[:, None] * right
    squares = np.vecdot(axes, axes)
    real = squares > 1e-9 * squares.max()
    white = axes[real] * np.sqrt(features / squares[real])[:, None]
    return PrincipalAxes(white, squares[real], np.einsum("ij,ij->j", values, values), people)


def _largest_share_of_noise(rows: float, columns: float) -> float:
    """The Marchenko-Pastur edge, plus three units of its Tracy-Widom fluctuation."""
    root = rows**0.5 + columns**0.5
    return (root**2 + 3 * root * (rows**-0.5 + columns**-0.5) ** (1 / 3)) / (rows * columns)
