"""What is achieved with no measurement at all."""

import numpy as np

from alois.supervised.labels import Labels


def from_batch_alone(labels: Labels, batch: np.ndarray, new_batch: np.ndarray) -> np.ndarray:
    """Each batch's shares of the classes, which all start with half a person, or its mean of a
    centred number."""
    batches, number = np.unique(np.append(batch, new_batch), return_inverse=True)
    seen, wanted = np.split(number, [len(batch)])
    start = 0.5 if labels.n_classes else 0.0
    totals = np.full((len(batches), max(labels.n_classes, 1)), start)
    np.add.at(totals, seen, labels.matrix * labels.weight[:, None])
    people = np.bincount(seen, labels.weight, len(batches)) + 0.5 * totals.shape[1]
    return totals[wanted] / people[wanted, None]
