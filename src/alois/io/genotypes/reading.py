"""Genotypes as every format's reader hands them on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from alois.core.data.genotypes import NO_CALL
from alois.core.errors import InputError

_CALLS_PER_CHUNK = 8_000_000  # 8 MB of hard calls
_PLINK_CODES = {"23": "X", "24": "Y", "25": "XY", "26": "MT"}


@dataclass
class Genotypes:
    """The genotypes of a file. `calls` maps positions in `variants` to counts, SNPs by people.

    Counts are int8, or float32 if they are imputed dosages.
    """

    label: str
    format: str
    people: list[str]
    variants: pd.DataFrame  # as `View.features`; an allele that the file does not name is ""
    calls: Callable[[np.ndarray], np.ndarray]
    other_spelling: list[str] | None = None
    unusable: list[tuple[str, str]] = field(default_factory=list)  # variants, with the reason
    quality: np.ndarray | None = None  # of each variant's imputation; NaN if it was typed
    files: tuple[Path, ...] = ()  # see `SnpSource`

    def hard_calls(self, which: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the calls of these variants in chunks, with dosages rounded."""
        for calls in self.chunks(which):
            yield calls if calls.dtype == np.int8 else np.rint(calls).astype(np.int8)

    def chunks(self, which: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the calls of these variants, a few megabytes at a time."""
        step = max(_CALLS_PER_CHUNK // len(self.people), 1)
        for start in range(0, len(which), step):
            yield self.calls(which[start : start + step])


def as_counts(dosages: np.ndarray) -> np.ndarray | None:
    """Dosages in the form of `Genotypes.calls`, or None if one lies outside 0 to 2."""
    if ((dosages < 0) | (dosages > 2.001)).any():
        return None
    counts = np.nan_to_num(np.minimum(dosages, 2), nan=NO_CALL)
    return counts.astype(np.float32 if (counts % 1).any() else np.int8)


def side_by_side(parts: Sequence[Genotypes], label: str) -> Genotypes:
    """The variants of several files on the same people, such as one file a chromosome."""
    first = parts[0]
    if len(parts) == 1:
        return first
    for part in parts:
        if sorted(part.people) != sorted(first.people):
            raise InputError(
                f"{first.label} and {part.label} hold different people. The files of one view of "
                "genotypes must hold the same: merge them first, as with plink --bmerge."
            )
    ranks = np.argsort(np.argsort(first.people))
    person_orders = [np.argsort(part.people)[ranks] for part in parts]
    readers = [part.calls for part in parts]
    starts = np.cumsum([0, *(len(part.variants) for part in parts)])

    def calls(which: np.ndarray) -> np.ndarray:
        files = np.searchsorted(starts, which, side="right") - 1
        read = [
            readers[n](which[files == n] - starts[n])[:, person_orders[n]] for n in np.unique(files)
        ]
        return np.concatenate(read)[np.argsort(np.argsort(files, kind="stable"))]

    quality = [np.full(len(p.variants), np.nan) if p.quality is None else p.quality for p in parts]
    return Genotypes(
        label,
        f"{first.format}, {len(parts)} files",
        first.people,
        pd.concat([part.variants for part in parts], join="inner"),
        calls,
        first.other_spelling,
        [entry for part in parts for entry in part.unusable],
        np.concatenate(quality),
        sum((part.files for part in parts), ()) if all(part.files for part in parts) else (),
    )


def describe_variants(
    names: Sequence[str],
    counted: Sequence[str],
    other: Sequence[str],
    chromosomes: Sequence[str] | None = None,
    positions: Sequence[int] | np.ndarray | None = None,
) -> pd.DataFrame:
    """The table of variants. One without a name is called as in `19:44908684:C:T`."""
    spelled = {a: "" if a in ("0", ".") else a.upper() for a in {*counted, *other}}
    columns = {
        key: list(map(spelled.__getitem__, alleles))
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
    """The order by chromosome and position as in PLINK, or the file's if it has neither."""
    if "position" not in variants.columns:
        return np.arange(len(variants))
    numbers = {name: int(code) for code, name in _PLINK_CODES.items()}
    codes, names = pd.factorize(variants["chromosome"], sort=True)
    ranks = np.array([int(n) if n.isdecimal() else numbers.get(n, 1000) for n in names], float)
    return np.lexsort((variants["position"].to_numpy(), codes, ranks[codes]))


def _chromosome(name: str) -> str:
    name = name.removeprefix("chr")
    return "MT" if name == "M" else _PLINK_CODES.get(name, name)
