"""Genotypes and dosages from VCF and BCF files, read by htslib."""

import re
import threading
import weakref
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile, TemporaryDirectory
from typing import Any

import numpy as np

from alois.core.data.genotypes import NO_CALL
from alois.core.errors import InputError
from alois.io.genotypes.plink import spellings
from alois.io.genotypes.reading import Genotypes, as_counts, describe_variants
from alois.io.ids import refuse_duplicates
from alois.io.limits import MAX_GENOTYPE_BYTES, MAX_VARIANTS, require_at_most, require_memory
from alois.io.tables.text import read_chunks, read_start, read_stored_start

_BYTES_IN_MEMORY = 200_000_000  # further calls go to a temporary file
_DOSAGE_STEPS = 10_000  # in one allele: dosages keep four decimals
_TYPED = ("GENOTYPED", "GENOTYPED_ONLY")  # Minimac3 says so under FILTER
_STARTS = (b"##fileformat=VCF", b"BCF\x02")
_BGZF_START = re.compile(rb"\x1f\x8b\x08\x04.{8}BC", re.DOTALL)
_BGZF_END = bytes.fromhex("1b0003000000000000000000")  # of the empty block that closes the file
_COUNTS = np.array([0, 1, 2, NO_CALL], np.int8)  # of ALT, by cyvcf2's code


class _Spool:
    """Rows of counts, which go to a temporary file once they would crowd the memory."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        self._ends, self._people, self._lock = array("q", [0]), 0, threading.Lock()
        weakref.finalize(self, self._file.close)

    def append(self, counts: np.ndarray) -> None:
        if counts.dtype != np.int8:
            counts = np.rint(counts.clip(-1) * _DOSAGE_STEPS).astype(np.int16)
        self._people = len(counts)
        self._ends.append(self._ends[-1] + self._file.write(counts.tobytes()))

    def read(self, which: np.ndarray) -> np.ndarray:
        with self._lock:
            return np.array([self._row(index) for index in which])

    def _row(self, index: int) -> np.ndarray:
        self._file.seek(self._ends[index])
        content = self._file.read(self._ends[index + 1] - self._ends[index])
        if len(content) == self._people:
            return np.frombuffer(content, np.int8)
        steps = np.frombuffer(content, np.int16)
        return np.where(steps < 0, np.float32(NO_CALL), steps / np.float32(_DOSAGE_STEPS))


def read_vcf(path: Path) -> Genotypes:
    """Read biallelic variants that passed the caller's filters. Haploid calls count double."""
    label = f"'{path}'"
    try:
        from cyvcf2 import VCF
        from cyvcf2.cyvcf2 import set_htslib_log_level
    except ImportError as error:
        raise InputError(f"To read {label}, install alois with its 'vcf' extra.") from error
    expected = _check_whole(path, label)
    set_htslib_log_level(0)
    records: list[tuple[str, str, str, str, int]] = []
    reasons, quality, rows = [], [], _Spool()
    try:
        with _as_htslib_reads(path) as readable:
            # An absolute path, as htslib would fetch anything that looks like an address.
            reader = VCF(str(readable.resolve()), gts012=True, strict_gt=True)
            people, by_plink = list(reader.samples), "##source=PLINK" in reader.raw_header
            if not people:
                raise InputError(
                    f"{label} lists variants but no people. Give a VCF with genotypes."
                )
            require_memory((expected or 0) * 500, f"Reading {label}")
            for record in reader:
                reasons.append(_exclusion_reason(record))
                if not reasons[-1]:
                    rows.append(_counts(record, len(people)))
                    quality.append(_imputation_r2(record))
                alt = record.ALT[0] if record.ALT else "."
                records.append((record.ID or ".", alt, record.REF, record.CHROM, record.POS))
    except InputError:
        raise
    except Exception as error:  # cyvcf2 raises the bare class
        cause = f"variant {len(records) + 1:,} or the header is unreadable"
        raise _damaged(label, cause) from error
    if not records or expected not in (None, len(records)):
        raise _damaged(label, f"{len(records):,} variants could be read")
    variants = describe_variants(*map(list, zip(*records, strict=True)))
    people, other = spellings(people, by_plink)
    return Genotypes(
        label,
        "VCF",
        people,
        variants[np.array(reasons) == ""],
        rows.read,
        other,
        [(name, reason) for name, reason in zip(variants.index, reasons, strict=True) if reason],
        np.array(quality, float),
    )


@contextmanager
def _as_htslib_reads(path: Path) -> Iterator[Path]:
    """It unpacks gzip alone, and knows no phase mark before a call, which version 4.4 allows."""
    start, stored = read_start(path), read_stored_start(path, 2)
    marked = re.match(rb"##fileformat=VCFv4\.[4-9]", start)
    if not marked and stored in (start[:2], b"\x1f\x8b"):
        yield path
        return
    with TemporaryDirectory() as folder:
        with (copy := Path(folder, "plain.vcf")).open("wb") as file:
            last = b""
            for chunk in read_chunks(path, MAX_GENOTYPE_BYTES):
                plain = re.sub(rb"\t[|/]", b"\t", last + chunk)[len(last) :] if marked else chunk
                file.write(plain)
                last = chunk[-1:]
        yield copy


def _exclusion_reason(record: Any) -> str:
    if len(record.ALT) > 1:
        return "more than two alleles"
    if set((record.FILTER or "PASS").split(";")) - {"PASS", *_TYPED}:
        return "failed the caller's filter"
    return "" if {"GT", "DS"} & set(record.FORMAT) else "no genotypes (GT) or dosages (DS)"


def _counts(record: Any, people: int) -> np.ndarray:
    called = "GT" in record.FORMAT
    counts = _COUNTS[record.gt_types] if called else None
    if "DS" in record.FORMAT:
        dosages = record.format("DS")[:, 0].astype(float)
        if called and record.CHROM.removeprefix("chr") in ("X", "Y", "23", "24"):
            alleles = record.genotype.array()[:, :-1]
            haploid = (alleles > -2).sum(axis=1) == 1
            dosages[haploid] *= 2 if not (dosages[haploid] > 1).any() else 1
        if counts is not None:
            dosages = np.where(np.isnan(dosages) & (counts != NO_CALL), counts, dosages)
        counts = as_counts(dosages)
    if counts is None or len(counts) != people:
        raise ValueError("its values are no allele counts")
    return counts


def _imputation_r2(record: Any) -> float:
    """As Minimac, Beagle and IMPUTE name it."""
    given = [value for key in ("R2", "DR2", "INFO") if (value := record.INFO.get(key)) is not None]
    typed = set((record.FILTER or "").split(";")) & set(_TYPED)
    return float(given[0]) if given and not typed else np.nan


def _check_whole(path: Path, label: str) -> int | None:
    """Refuse what htslib would pass in silence or choke on. Counts a text file's records."""
    with path.open("rb") as file:
        blocked = _BGZF_START.match(file.read(16))
        file.seek(max(path.stat().st_size - len(_BGZF_END), 0))
        if blocked and file.read() != _BGZF_END:
            raise _damaged(label, "its closing block is missing")
    start = read_start(path)
    if not start.startswith(_STARTS):
        raise InputError(f"{label} is not a VCF file: it does not start with ##fileformat=VCF.")
    rest, width, count = b"", 0, 0
    for chunk in read_chunks(path, MAX_GENOTYPE_BYTES):
        if start.startswith(b"BCF"):
            continue
        *lines, rest = (rest + chunk).split(b"\n")
        require_at_most(len(rest), 10**8, "bytes in a line", label)
        for line in lines:
            if line.startswith(b"#CHROM"):
                width = line.count(b"\t")
                refuse_duplicates(line.decode(errors="replace").strip().split("\t")[9:], label)
            elif not line.strip():
                raise InputError(f"{label} has an empty line, which a VCF may not. Remove it.")
            elif not line.startswith(b"#"):
                count += 1
                if line.count(b"\t") != width or b"\0" in line:
                    raise _damaged(label, f"variant {count:,} does not have the header's columns")
        require_at_most(count, MAX_VARIANTS, "variants", label)
    if rest.strip() and (
        rest.count(b"\t") != width or not re.search(rb"\t([/|]?.[/|].|\d\.\d)[^\t]*\Z", rest)
    ):
        raise _damaged(label, "its last line is incomplete")
    return None if start.startswith(b"BCF") else count + bool(rest.strip())


def _damaged(label: str, cause: str) -> InputError:
    return InputError(f"{label} is cut off or damaged: {cause}. Copy or write it again.")
