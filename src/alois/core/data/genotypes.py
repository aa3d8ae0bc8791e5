"""Every SNP that passed its checks. The calls stay in their file until a scan asks for them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

NO_CALL = -127  # as in bed-reader
PANEL = 10_000  # SNPs; a view with more is a map of the genome
MAX_HELD_CALLS = 200_000_000  # of such a map, in memory
_UNPLACED_PARTS = 10  # stretches that stand in for chromosomes where SNPs have no position
_NOT_AUTOSOMES = ("X", "Y", "XY", "MT")


@dataclass(frozen=True)
class SnpSource:
    """The SNPs that passed quality control. `variants` is as `View.features`, in genome order.

    `calls` takes positions in it, and gives SNPs by `people`: int8 or float32, with NO_CALL for
    none. Where `turned`, they count the other allele than `variants` names. Where there are
    `files`, `calls` reads from them alone, and so works on any machine that sees them.
    """

    variants: pd.DataFrame
    people: pd.Index
    calls: Callable[[np.ndarray], np.ndarray]
    turned: np.ndarray
    files: tuple[Path, ...] = ()

    def counts(self, which: np.ndarray, people: pd.Index) -> np.ndarray:
        """Allele counts as people by SNPs, with NaN for a missing call."""
        calls, rows = self.calls(which), self.people.get_indexer(people)
        counts = np.where(self.turned[which, None], 2 - calls.astype(np.float32), calls)[:, rows]
        return np.where((calls[:, rows] == NO_CALL) | (rows < 0), np.float32("nan"), counts).T

    @cached_property
    def chromosomes(self) -> np.ndarray:
        """A number for each SNP. Without positions, equal stretches stand in for chromosomes."""
        if "chromosome" not in self.variants:
            return np.arange(len(self.variants)) * _UNPLACED_PARTS // len(self.variants)
        return pd.factorize(self.variants["chromosome"])[0]

    @cached_property
    def on_x(self) -> np.ndarray:
        """The positions in `variants` of the SNPs on chromosome X."""
        return np.flatnonzero(self.variants.get("chromosome", pd.Series()) == "X")


def are_autosomal(variants: pd.DataFrame) -> np.ndarray:
    """A mask of the autosomal variants. Without chromosomes, all count as autosomal."""
    if "chromosome" not in variants:
        return np.ones(len(variants), bool)
    return ~variants["chromosome"].isin(_NOT_AUTOSOMES).to_numpy()
