"""Principal axes of a centred table, and how many of them stand above its noise."""

from typing import NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

_LARGEST_GRAM = 1500  # past this many people, a randomised SVD keeps the cost linear in them


class Spectrum(NamedTuple):
    """The leading axes of a people x features table, without those that only rounding fills."""

    white: np.ndarray  # axes x features, each row with a mean square of 1
    squares: np.ndarray  # the sum of squares along each axis
    total: float
    people: int

    def signal_rank(self) -> int:
        """Count the leading axes that pass the Marchenko-Pastur edge of the variance left."""
        features, left = self.white.shape[1], self.total
        for rank, square in enumerate(self.squares):
            rows, columns = self.people - 1 - rank, features - 1 - rank
            if min(rows, columns) < 2:
                return rank
            if square <= left * (rows**0.5 + columns**0.5) ** 2 / (rows * columns):
                return rank
            left -= square
        return len(self.squares)


def spectrum(centred: np.ndarray, rank: int) -> Spectrum:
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
    return Spectrum(white, squares[real], float(np.vecdot(values, values).sum()), people)
