"""Called genotypes from VCF and BCF files, read by htslib."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from alois.data.ledger import Ledger
from alois.errors import InputError
from alois.io.genotypes.reading import NO_CALL, Genotypes, describe_variants
from alois.io.ids import refuse_duplicates, without_family
from alois.io.limits import MAX_GENOTYPE_BYTES, MAX_VARIANTS, require_at_most, require_memory
from alois.io.tables.text import read_chunks, read_start

VCF_STARTS = (b"##fileformat=VCF", b"BCF\x02")
_BGZF_START = re.compile(rb"\x1f\x8b\x08\x04.{8}BC", re.DOTALL)
_BGZF_END = bytes.fromhex("1b0003000000000000000000")  # of the empty block that closes the file
_COUNTS = np.array([0, 1, 2, NO_CALL], np.int8)  # of ALT, by cyvcf2's code


def read_vcf(path: Path, view: str, ledger: Ledger) -> Genotypes:
    """Variants with one ALT allele that passed the caller's filters. Haploid calls count double."""
    label = f"'{path}'"
    try:
        from cyvcf2 import VCF
        from cyvcf2.cyvcf2 import set_htslib_log_level
    except ImportError as error:
        raise InputError(f"To read {label}, install alois with its 'vcf' extra.") from error
    expected = _check_whole(path, label)
    set_htslib_log_level(0)
    records: list[tuple[str, str, str, str, int]] = []
    reasons: list[str] = []
    try:
        # An absolute path, as htslib would fetch anything that looks like an address.
        reader = VCF(str(path.resolve()), gts012=True, strict_gt=True)
        people, by_plink = list(reader.samples), "##source=PLINK" in reader.raw_header
        if not people:
            raise InputError(f"{label} lists variants but no people. Give a VCF with genotypes.")
        require_memory((expected or 0) * (len(people) + 400), f"Reading {label}")
        calls = bytearray()
        for record in reader:
            reasons.append(_fault(record))
            calls += bytes(len(people)) if reasons[-1] else _COUNTS[record.gt_types].tobytes()
            alternative = record.ALT[0] if record.ALT else "."
            records.append((record.ID or ".", alternative, record.REF, record.CHROM, record.POS))
    except InputError:
        raise
    except Exception as error:  # cyvcf2 raises the bare class
        raise _damaged(
            label, f"variant {len(records) + 1:,} or the header is unreadable"
        ) from error
    if (
        not records
        or len(calls) != len(records) * len(people)
        or expected not in (None, len(records))
    ):
        raise _damaged(label, f"{len(records):,} variants could be read")
    variants = describe_variants(*map(list, zip(*records, strict=True)))
    faults = np.array(reasons, object)
    for reason in sorted(set(reasons) - {""}):
        ledger.drop("feature", view, variants.index[faults == reason], reason)
    usable = np.flatnonzero(faults == "")
    matrix = np.frombuffer(calls, np.int8).reshape(len(records), len(people))
    people, other = _spellings(people, by_plink)
    return Genotypes(
        label, "VCF", people, variants.iloc[usable], lambda which: matrix[usable[which]], other
    )


def _fault(record: Any) -> str:
    if len(record.ALT) > 1:
        return "more than two alleles"
    if record.FILTER:
        return "failed the caller's filter"
    return "" if "GT" in record.FORMAT else "no called genotypes (GT)"


def _spellings(people: list[str], by_plink: bool) -> tuple[list[str], list[str] | None]:
    """PLINK writes FAMILY_PERSON, or the person alone. Where that is open, other files decide."""
    bare = [without_family(name) for name in people]
    if len(set(bare)) == len(bare) and not set(bare) & set(people):
        return bare, None
    tails = [name.partition("_")[2] for name in people]
    return people, tails if by_plink and all(tails) and len(set(tails)) == len(tails) else None


def _check_whole(path: Path, label: str) -> int | None:
    """Refuse what htslib would pass in silence or choke on. Counts a text file's records."""
    with path.open("rb") as file:
        blocked = _BGZF_START.match(file.read(16))
        file.seek(max(path.stat().st_size - len(_BGZF_END), 0))
        if blocked and file.read() != _BGZF_END:
            raise _damaged(label, "its closing block is missing")
    start = read_start(path)
    if not start.startswith(VCF_STARTS):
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
            elif not line.startswith(b"#"):
                count += 1
                if line.count(b"\t") != width or b"\0" in line:
                    raise _damaged(label, f"variant {count:,} does not have the header's columns")
        require_at_most(count, MAX_VARIANTS, "variants", label)
    if rest.strip() and (rest.count(b"\t") != width or not re.search(rb"\t.[/|].[^\t]*\Z", rest)):
        raise _damaged(label, "its last line is incomplete")
    return None if start.startswith(b"BCF") else count + bool(rest.strip())


def _damaged(label: str, cause: str) -> InputError:
    return InputError(f"{label} is cut off or damaged: {cause}. Copy or write it again.")
