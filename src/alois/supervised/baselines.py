"""The baseline model that sees the batch and no measurement."""

import numpy as np

from alois.supervised.labels import Labels


def from_batch_alone(labels: Labels, batch: np.ndarray, new_batch: np.ndarray) -> np.ndarray:
    """Predict each new row by its batch's class proportions, or its batch's mean of a number.

    Each class has a pseudocount of one half. A number must be centred, and is shrunk towards zero.
    """
    batches, number = np.unique(np.append(batch, new_batch), return_inverse=True)
    seen, wanted = np.split(number, [len(batch)])
    start = 0.5 if labels.n_classes else 0.0
    totals = np.full((len(batches), max(labels.n_classes, 1)), start)
    np.add.at(totals, seen, labels.matrix * labels.weight[:, None])
    people = np.bincount(seen, labels.weight, len(batches)) + 0.5 * totals.shape[1]
    return totals[wanted] / people[wanted, None]
