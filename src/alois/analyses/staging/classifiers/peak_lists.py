"""The two forms in which the spectrum estimators take their input."""

from typing import Any

import numpy as np
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data


def validate_training(estimator: Any, X: Any, y: Any) -> tuple[Any, np.ndarray]:
    """A matrix or a list of peak lists, and the index of each label in the new `classes_`."""
    if _holds_peak_lists(X):
        X, y = _as_peak_lists(X), column_or_1d(y, warn=True)
        check_consistent_length(X, y)
        if not any(len(peaks) for peaks in X):
            raise ValueError("No training spectrum has a peak.")
        for left_by_a_matrix in ("n_features_in_", "feature_names_in_"):
            vars(estimator).pop(left_by_a_matrix, None)
    else:
        X, y = validate_data(estimator, X, y, dtype=np.float64)
    check_classification_targets(y)
    estimator.classes_, labels = np.unique(y, return_inverse=True)
    return X, labels


def validate_new(estimator: Any, X: Any) -> Any:
    """New spectra, which must come in the form that `fit` saw."""
    fitted_on_lists = not hasattr(estimator, "n_features_in_")
    if _holds_peak_lists(X) != fitted_on_lists:
        form = "peak lists, each with two columns" if fitted_on_lists else "a matrix"
        raise ValueError(f"{type(estimator).__name__} was fitted on {form}. Give the same form.")
    if fitted_on_lists:
        return _as_peak_lists(X)
    return validate_data(estimator, X, dtype=np.float64, reset=False)


def _holds_peak_lists(X: Any) -> bool:
    if getattr(X, "ndim", None) == 2 or not hasattr(X, "__iter__"):
        return False
    first = next((item for item in X if np.size(item)), ())
    return np.ndim(first) == 2


def _as_peak_lists(X: Any) -> list[np.ndarray]:
    lists = [np.asarray(peaks, float) if np.size(peaks) else np.empty((0, 2)) for peaks in X]
    for number, peaks in enumerate(lists):
        if peaks.ndim != 2 or peaks.shape[1] != 2:
            raise ValueError(
                f"Spectrum {number} has shape {peaks.shape}. A peak list has one row a peak, and "
                "two columns: m/z and intensity."
            )
    check_array(np.concatenate(lists), input_name="X")
    return lists
