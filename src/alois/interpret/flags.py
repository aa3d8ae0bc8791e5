"""Reasons to doubt a module, and the one definition of a finding."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

import pandas as pd

from alois.stats.significance import ALPHA

_SEPARATOR = "; "


class Flag(StrEnum):
    """A reason to doubt a module or signature. Each value is its word in the column `flag`."""

    NO_SIGNAL = "no signal"
    NO_MEMBERS = "no members"
    UNSTABLE = "unstable"
    FEW_PEOPLE = "few people"
    ONE_SAMPLE = "one sample"
    COVARIATE = "covariate"
    ONE_LD_BLOCK = "one LD block"
    ONE_VIEW = "one view"

    @property
    def bars_clustering(self) -> bool:
        """Whether such a score is left out when people are clustered.

        A score that lies in one view still measures how people differ.
        """
        return self is not Flag.ONE_VIEW


_LABELS = {
    Flag.COVARIATE: "Follows {}",
    Flag.ONE_VIEW: "Mainly in {}",
    Flag.FEW_PEOPLE: "Rests on a few people",
    Flag.ONE_SAMPLE: "Rests on one sample",
    Flag.ONE_LD_BLOCK: "One block of linked SNPs",
}


class Flagged(NamedTuple):
    """A flag, with the covariate or view that it concerns."""

    flag: Flag
    subject: str = ""

    def __str__(self) -> str:
        return f"{self.flag}: {self.subject}" if self.subject else str(self.flag)

    @property
    def label(self) -> str:
        """The flag as the page words it, such as `Follows age`."""
        return _LABELS.get(self.flag, self.flag.capitalize()).format(self.subject)


def write_flags(flags: Iterable[Flagged]) -> str:
    """One cell of the column `flag`, such as `unstable; covariate: age`."""
    return _SEPARATOR.join(map(str, flags))


def read_flags(cell: str) -> list[Flagged]:
    """The flags in one cell of the column `flag`. This is the only place that takes it apart."""
    flags: list[Flagged] = []
    for part in filter(None, cell.split(_SEPARATOR)):
        word, _, subject = part.partition(": ")
        if word in set(Flag):
            flags.append(Flagged(Flag(word), subject))
        else:  # the name of a covariate holds the separator
            flags[-1] = flags[-1]._replace(subject=flags[-1].subject + _SEPARATOR + part)
    return flags


def is_finding(modules: pd.DataFrame) -> pd.Series:
    """For each row of the table `modules`, whether q is below 0.05 and no flag is raised."""
    return (modules["q"] < ALPHA) & (modules.get("flag", "") == "")
