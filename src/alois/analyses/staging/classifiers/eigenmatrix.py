"""The eigenmatrix classifier: a spectrum belongs to the stage whose plane it lies closest to."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.extmath import randomized_svd
from sklearn.utils.validation import check_is_fitted, check_scalar

from alois.analyses.staging.classifiers.peak_lists import validate_new, validate_training
from alois.analyses.staging.preprocessing.peak_grid import PeakGrid
from alois.core.data.spectra import Peaks


class EigenmatrixClassifier(ClassifierMixin, BaseEstimator):
    """Project a spectrum on each class's leading eigenvectors, and take the smallest residual.

    `X` is a matrix with one column a peak, or a list of peak lists of any lengths, each an array
    with the columns m/z and intensity. Lists are aligned to a grid that is learned in `fit`.

    Parameters
    ----------
    n_components : int
        Eigenvectors of each class's covariance. Fewer are kept where the data have too few
        dimensions to leave a residual.
    tolerance : float
        Peaks of lists match when their masses differ by at most this percentage.

    Attributes
    ----------
    means_ : array, classes x peaks
    components_ : array, classes x n_components x peaks
        The eigenmatrices. An eigenvector that was not kept is a row of zeros.
    grid_ : the reference peaks, with their masses in `grid_.mz`, or None for a matrix
    """

    def __init__(self, n_components: int = 2, *, tolerance: float = 0.2) -> None:
        self.n_components = n_components
        self.tolerance = tolerance

    def fit(self, X: Any, y: ArrayLike) -> "EigenmatrixClassifier":
        """Learn each class's mean and leading eigenvectors."""
        check_scalar(self.n_components, "n_components", Integral, min_val=1)
        check_scalar(self.tolerance, "tolerance", Real, min_val=0.001, max_val=5)
        X, labels = validate_training(self, X, y)
        self.grid_ = (
            PeakGrid.learn(_peaks(X), self.tolerance / 100) if isinstance(X, list) else None
        )
        table = self._table(X)
        groups = [table[labels == label] for label in range(len(self.classes_))]
        self.means_ = np.array([rows.mean(axis=0) for rows in groups])
        self.components_ = np.array([_eigenmatrix(rows, self.n_components) for rows in groups])
        return self

    def project(self, X: Any) -> np.ndarray:
        """Spectra x classes x n_components: each spectrum's coordinates in each class's plane."""
        return self._decompose(X)[0]

    def residuals(self, X: Any) -> np.ndarray:
        """Spectra x classes: the distance from each class's plane."""
        return self._decompose(X)[1]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Shares of the inverse squared residual: memberships, not calibrated probabilities."""
        residuals = np.maximum(self.residuals(X), 1e-150)
        closeness = (residuals.min(axis=1, keepdims=True) / residuals) ** 2
        return closeness / closeness.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> np.ndarray:
        """The class with the smallest residual, for each spectrum."""
        shares = self.predict_proba(X)
        return self.classes_[shares.argmax(axis=1)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # with two features, the classes are crossing lines
        return tags

    def _table(self, X: Any) -> np.ndarray:
        return X if self.grid_ is None else self.grid_.measure(_peaks(X)).heights

    def _decompose(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        check_is_fitted(self)
        table = self._table(validate_new(self, X))
        coordinates, residuals = [], []
        for mean, components in zip(self.means_, self.components_, strict=True):
            coordinates.append((table - mean) @ components.T)
            residuals.append(np.linalg.norm(table - mean - coordinates[-1] @ components, axis=1))
        return np.stack(coordinates, axis=1), np.column_stack(residuals)


def _peaks(lists: list[np.ndarray]) -> list[Peaks]:
    if any((peaks[:, 0] <= 0).any() for peaks in lists):
        raise ValueError("Every m/z must be above zero.")
    sorted_lists = (peaks[np.argsort(peaks[:, 0])] for peaks in lists)
    return [Peaks(np.log(peaks[:, 0]), peaks[:, 1]) for peaks in sorted_lists]


def _eigenmatrix(rows: np.ndarray, n_components: int) -> np.ndarray:
    kept = min(n_components, len(rows) - 1, rows.shape[1] - 1)
    components = np.zeros((n_components, rows.shape[1]))
    if kept:
        # Its cost is linear in spectra and in peaks, where a full decomposition's is not.
        _, singular_values, vectors = randomized_svd(
            rows - rows.mean(axis=0), kept, n_oversamples=30, random_state=0
        )
        signs = np.sign(vectors[np.arange(kept), np.abs(vectors).argmax(axis=1)])
        nonzero = singular_values > 1e-10 * singular_values[0]
        components[:kept] = vectors * (signs * nonzero)[:, None]
    return components
