"""What is to be predicted for each row, and whose row it is."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from alois.design.confounders import Confounders

MIN_CLASS_SIZE = 4  # people: half may be held out, and the rest are split again
MAX_CLASSES = 50  # a label with more levels is probably an id or a number
MAX_BATCHES = 200  # each costs a whole fit
_QUANTILE_STRATA = 10  # folds are stratified by deciles of a number


@dataclass(frozen=True)
class Labels:
    """The label and the person of each row.

    `truth` holds class numbers or, with no classes, numbers. People count from 0. `balance` holds
    row weights under which the class is independent of the confounders.
    """

    truth: np.ndarray
    person: np.ndarray
    n_classes: int
    balance: np.ndarray | None = None
    is_confounded: bool = False  # so fully that no weights could help

    def balanced(self, confounders: Confounders) -> "Labels":
        """The labels with overlap weights, so that a learner gains nothing from a confounder."""
        if confounders.determining(self.matrix):
            return replace(self, is_confounded=True)
        if not (confounders and self.n_classes):
            return self
        return replace(self, balance=confounders.overlap_weights(self.truth, self.person_weight))

    def of_rows(self, rows: np.ndarray) -> "Labels":
        """The labels of these rows, with their people renumbered from 0."""
        person = np.unique(self.person[rows], return_inverse=True)[1]
        balance = None if self.balance is None else self.balance[rows]
        return replace(self, truth=self.truth[rows], person=person, balance=balance)

    @property
    def n_people(self) -> int:
        """The number of people."""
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
        """Row weights that sum to 1 for each person, times any `balance`."""
        return (1 if self.balance is None else self.balance) / np.bincount(self.person)[self.person]

    @cached_property
    def weight(self) -> np.ndarray:
        """Row weights that balance the classes and the people, and sum to the number of people."""
        sizes = np.bincount(self.group, self.person_weight)
        return self.person_weight * self.n_people / (np.count_nonzero(sizes) * sizes[self.group])

    @property
    def class_sizes(self) -> np.ndarray:
        """The number of people who have a row in each class."""
        pairs = np.unique(np.column_stack([self.group, self.person]), axis=0)
        return np.bincount(pairs[:, 0], minlength=max(self.n_classes, 1))

    @property
    def strata(self) -> np.ndarray:
        """Each person's stratum: the rarest of their classes, or their decile of the number."""
        if not self.n_classes:
            ranks = mean_by(self.person, self.truth).argsort(kind="stable").argsort()
            return (ranks * _QUANTILE_STRATA // len(ranks)).astype(int)
        order = np.lexsort((self.truth, self.class_sizes[self.truth], self.person))
        return self.truth[order[np.unique(self.person[order], return_index=True)[1]]]


def as_outputs(truth: np.ndarray, n_classes: int) -> np.ndarray:
    """The labels with a last axis of outputs: one indicator for each class, or the number."""
    outputs = truth[..., None] == np.arange(n_classes) if n_classes else truth[..., None]
    return outputs.astype(np.float32)


def mean_by(group: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The mean row of each group, for groups numbered from 0."""
    share = (1 / np.bincount(group)[group]).astype(np.result_type(values, np.float32))
    return csr_array((share, (group, np.arange(len(group))))) @ values
