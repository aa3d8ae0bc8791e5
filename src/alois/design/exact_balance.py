"""Overlap weights under which every batch has exactly the same share of each class."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from alois.design.confounders import Confounders

_RAKING_ROUNDS = 5  # one column of batches needs one, and crossed columns settle in a few
# Of the weight, in batches that hold every class. With less, too few would be left to score.
_MIN_COMPLETE_SHARE = 0.25
_MIN_WEIGHT = 1e-3  # of the mean in a class, so that no resample is empty


@dataclass(frozen=True)
class ExactBalance(Confounders):
    """Confounders for measuring accuracy, with `batches` that balance exactly.

    A ridge shrinks the shares of cases in small batches towards the cohort's. That suits training,
    but a feature that tells the batch would still score well above chance on what it leaves.
    """

    batches: Sequence[np.ndarray] = ()  # for each column, every sample's batch as a number from 0

    def of_rows(self, rows: np.ndarray) -> "ExactBalance":
        """The confounders of some samples."""
        return ExactBalance(super().of_rows(rows).terms, [batch[rows] for batch in self.batches])

    def overlap_weights(self, classes: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """The ridge model's overlap weights, raked until they balance each column of batches."""
        overlap, classes = (
            super().overlap_weights(classes, weight),
            np.unique(classes, return_inverse=True)[1],
        )
        if not (self.batches and classes.any()):
            return overlap
        for batch in list(self.batches) * _RAKING_ROUNDS:
            totals = np.zeros((batch.max() + 1, classes.max() + 1))
            np.add.at(totals, (batch, classes), overlap * weight)
            is_complete = totals.min(axis=1) > 0
            if weight @ is_complete[batch] >= _MIN_COMPLETE_SHARE * weight.sum():
                inverse = np.divide(1, totals, where=totals > 0, out=np.ones_like(totals))
                shares = is_complete[:, None] * inverse / inverse.sum(axis=1, keepdims=True)
                overlap = overlap * shares[batch, classes]
        means = np.bincount(classes, overlap * weight) / np.bincount(classes, weight)
        return np.maximum(overlap / means[classes], _MIN_WEIGHT)
