"""PLINK 2's set (`.pgen`, `.pvar`, `.psam`), with its dosages."""

import threading
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from pgenlib import PgenReader

from alois.core.data.genotypes import NO_CALL
from alois.core.errors import InputError
from alois.io.genotypes.plink import own_ids, prefix_of
from alois.io.genotypes.reading import Genotypes, describe_variants
from alois.io.limits import MAX_VARIANTS, require_at_most
from alois.io.results.fingerprints import PLINK_2_PARTS

_QUALITY = r"(?:^|;)(?:R2|DR2|INFO)=([-+]?\.?\d[-+.\deE]*)"


def read_pgen(path: Path) -> Genotypes:
    """Read the biallelic variants of a PLINK 2 set that passed the caller's filters."""
    pgen, pvar, psam = (Path(f"{prefix_of(path)}{suffix}") for suffix in PLINK_2_PARTS)
    samples = _table(psam, {"FID", "IID"}, {"IID"})
    needed = {"CHROM", "POS", "ID", "REF", "ALT"}
    table = _table(pvar, needed | {"FILTER", "INFO"}, needed)
    require_at_most(len(table), MAX_VARIANTS, "variants", f"'{pvar}'")
    alleles = table["ALT"].str.count(",").to_numpy(int) + 2
    filters = table.get("FILTER", pd.Series(".", table.index))
    passed = filters.str.fullmatch(r"\.|PASS.*|GENOTYPED.*")
    usable = np.flatnonzero((alleles == 2) & passed)
    calls = _Dosages(pgen.resolve(), len(samples), alleles, usable)
    calls(np.arange(min(len(usable), 1)))
    try:
        positions = table["POS"].astype(np.int64).to_numpy()
    except ValueError as error:
        raise _damaged(pgen) from error
    names, counted, other, chromosomes = (table[n].tolist() for n in ("ID", "ALT", "REF", "CHROM"))
    variants = describe_variants(names, counted, other, chromosomes, positions)
    quality = table["INFO"].str.extract(_QUALITY)[0] if "INFO" in table else None
    unusable = [(name, "more than two alleles") for name in variants.index[alleles > 2]]
    unusable += [(name, "failed the caller's filter") for name in variants.index[~passed]]
    return Genotypes(
        f"'{pgen}'",
        "PLINK 2 set",
        own_ids(list(samples.get("FID", samples["IID"])), list(samples["IID"])),
        variants.iloc[usable],
        calls,
        unusable=unusable,
        quality=None if quality is None else quality.astype(float).to_numpy()[usable],
        files=(calls.path,),
    )


@dataclass
class _Dosages:
    """Reads the `usable` variants. A copy in another process opens the file for itself."""

    path: Path
    people: int
    alleles: np.ndarray  # of each variant in the file
    usable: np.ndarray

    def __post_init__(self) -> None:
        self._lock, self._reader = threading.Lock(), None

    def __reduce__(self) -> tuple[type, tuple]:
        return type(self), (self.path, self.people, self.alleles, self.usable)

    def __call__(self, which: np.ndarray) -> np.ndarray:
        dosages = np.empty((len(which), self.people), np.float32)
        try:
            with self._lock:
                self._reader = reader = self._reader or self._open()
                reader.read_dosages_list(self.usable[which].astype(np.uint32), dosages)
        except (RuntimeError, ValueError) as error:
            raise _damaged(self.path) from error
        dosages[dosages < 0] = NO_CALL
        return dosages

    def _open(self) -> PgenReader:
        offsets = np.append(0, self.alleles.cumsum()).astype(np.uintp)
        several = {"allele_idx_offsets": offsets} if self.alleles.max() > 2 else {}
        return PgenReader(bytes(self.path), self.people, len(self.alleles), **several)


def _table(path: Path, wanted: set[str], needed: set[str]) -> pd.DataFrame:
    if not path.is_file():
        raise InputError(
            f"'{path}' is missing. A PLINK 2 set needs its .pgen, .pvar and .psam together. "
            "Unpack a .pvar.zst with plink2 --zst-decompress."
        )
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        header = next((line for line in file if not line.startswith("##")), "")
        names = header.lstrip("#").split()
        if not needed <= set(names):
            raise InputError(f"'{path}' lacks PLINK 2's header. Write it with plink2 --make-pgen.")
        columns = [name for name in names if name in wanted]
        gap = "\t" if "\t" in header else r"\s+"
        try:
            table = pd.read_csv(
                file, sep=gap, names=names, usecols=columns, dtype=object, na_filter=False
            )
        except ValueError as error:
            raise _damaged(path) from error
    if table.empty:
        raise _damaged(path)
    return table


def _damaged(path: Path) -> InputError:
    return InputError(
        f"'{path}' is cut off or damaged, or does not match the other two files of its set."
    )
