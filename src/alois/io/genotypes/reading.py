"""Genotypes as every format's reader hands them on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

NO_CALL = -127  # as in bed-reader
_CALLS_A_CHUNK = 8_000_000


@dataclass
class Genotypes:
    """`calls` takes positions in `variants`, and gives int8 allele counts, SNPs by people."""

    label: str
    format: str
    people: list[str]
    variants: pd.DataFrame  # as `View.features`; an allele that the file does not name is ""
    calls: Callable[[np.ndarray], np.ndarray]
    other_spelling: list[str] | None = None

    def chunks(self, which: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Positions and their calls, a few megabytes at a time."""
        step = max(_CALLS_A_CHUNK // len(self.people), 1)
        for start in range(0, len(which), step):
            part = which[start : start + step]
            yield part, self.calls(part)


def describe_variants(
    names: Sequence[str],
    counted: Sequence[str],
    other: Sequence[str],
    chromosomes: Sequence[str] | None = None,
    positions: Sequence[int] | None = None,
) -> pd.DataFrame:
    """A variant without a name is called by its place and alleles: `19:44908684:C:T`."""
    columns = {
        key: ["" if allele in ("0", ".") else allele.upper() for allele in alleles]
        for key, alleles in (("counted_allele", counted), ("other_allele", other))
    }
    if chromosomes is None or positions is None:
        return pd.DataFrame(columns, pd.Index(names, object), dtype=object)
    plain = {name: _chromosome(name) for name in set(chromosomes)}
    places = [plain[name] for name in chromosomes]
    names = [
        name if name != "." else ":".join([place, str(position), *sorted(alleles)])
        for name, place, position, *alleles in zip(
            names, places, positions, *columns.values(), strict=True
        )
    ]
    variants = pd.DataFrame({"chromosome": places} | columns, pd.Index(names, object), dtype=object)
    variants.insert(1, "position", np.asarray(positions, np.int64))
    return variants


def genome_order(variants: pd.DataFrame) -> np.ndarray:
    """By chromosome and position as PLINK sorts them, or as they come if the file has neither."""
    if "position" not in variants.columns:
        return np.arange(len(variants))
    numbers = {name: int(code) for code, name in _PLINK_CODES.items()}
    codes, names = pd.factorize(variants["chromosome"], sort=True)
    ranks = np.array([int(n) if n.isdecimal() else numbers.get(n, 1000) for n in names], float)
    return np.lexsort((variants["position"].to_numpy(), codes, ranks[codes]))


_PLINK_CODES = {"23": "X", "24": "Y", "25": "XY", "26": "MT"}


def _chromosome(name: str) -> str:
    name = name.removeprefix("chr")
    return "MT" if name == "M" else _PLINK_CODES.get(name, name)
