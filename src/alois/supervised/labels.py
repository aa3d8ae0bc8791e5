"""What is to be predicted for each row, and whose row it is."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

MIN_CLASS_SIZE = 4  # people: half may be held out, and the rest are split again
MOST_CLASSES = 50
_STRATA = 10  # of a number


@dataclass(frozen=True)
class Labels:
    """`truth` holds class numbers or, with no classes, numbers. People count from 0."""

    truth: np.ndarray
    person: np.ndarray
    n_classes: int

    def of_rows(self, rows: np.ndarray) -> "Labels":
        person = np.unique(self.person[rows], return_inverse=True)[1]
        return Labels(self.truth[rows], person, self.n_classes)

    @property
    def n_people(self) -> int:
        return int(self.person.max(initial=-1)) + 1

    @property
    def group(self) -> np.ndarray:
        """Each row's class. The rows of a number are all of one."""
        return self.truth if self.n_classes else np.zeros_like(self.person)

    @property
    def matrix(self) -> np.ndarray:
        """Rows x outputs: the indicators of the classes, or the number."""
        return as_outputs(self.truth, self.n_classes)

    @property
    def person_weight(self) -> np.ndarray:
        return 1 / np.bincount(self.person)[self.person]

    @cached_property
    def weight(self) -> np.ndarray:
        """Every class weighs the same, and so does every person. The sum is that of people."""
        sizes = np.bincount(self.group, self.person_weight)
        return self.person_weight * self.n_people / (np.count_nonzero(sizes) * sizes[self.group])

    @property
    def class_sizes(self) -> np.ndarray:
        """The people who have a row in each class."""
        pairs = np.unique(np.column_stack([self.group, self.person]), axis=0)
        return np.bincount(pairs[:, 0], minlength=max(self.n_classes, 1))

    @property
    def strata(self) -> np.ndarray:
        """By person: the rarest of their classes, or their tenth of the number."""
        if not self.n_classes:
            ranks = mean_by(self.person, self.truth).argsort(kind="stable").argsort()
            return (ranks * _STRATA // len(ranks)).astype(int)
        order = np.lexsort((self.truth, self.class_sizes[self.truth], self.person))
        return self.truth[order[np.unique(self.person[order], return_index=True)[1]]]


def as_outputs(truth: np.ndarray, n_classes: int) -> np.ndarray:
    """`truth` with a last axis of outputs."""
    outputs = truth[..., None] == np.arange(n_classes) if n_classes else truth[..., None]
    return outputs.astype(np.float32)


def mean_by(group: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The mean row of each group, for groups numbered from 0."""
    share = (1 / np.bincount(group)[group]).astype(np.result_type(values, np.float32))
    return csr_array((share, (group, np.arange(len(group))))) @ values
