"""PLINK's binary set (`.bed`, `.bim`, `.fam`) and its tables of allele counts (`.raw`, `.traw`)."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from alois.core.data.genotypes import NO_CALL
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.io.genotypes.reading import Genotypes, as_counts, describe_variants
from alois.io.ids import without_family
from alois.io.limits import MAX_GENOTYPE_BYTES, MAX_VARIANTS, require_at_most, require_memory
from alois.io.results.fingerprints import PLINK_2_PARTS, PLINK_PARTS
from alois.io.tables.headings import names_in
from alois.io.tables.id_columns import text_columns
from alois.io.tables.reading import coerce, numbers, read_table, typed
from alois.io.tables.text import read_chunks, read_start

_BED_MAGIC = b"\x6c\x1b\x01"
_TRAW_COLUMNS = ("CHR", "SNP", "(C)M", "X.C.M", "POS", "COUNTED", "ALT")


def prefix_of(path: Path) -> Path:
    """The path of a set without its suffix. A set may be named by any of its files."""
    return path.with_suffix("") if path.suffix in PLINK_PARTS + PLINK_2_PARTS else path


def read_bed(path: Path) -> Genotypes:
    """Open a PLINK binary set. Its calls stay on disk until they are asked for."""
    from bed_reader import open_bed

    bed, bim, fam = (Path(f"{prefix_of(path)}{suffix}") for suffix in PLINK_PARTS)
    if read_start(bed, 3) != _BED_MAGIC:
        raise InputError(
            f"'{bed}' is not a PLINK .bed file, or is damaged. Write it with plink --make-bed."
        )
    families, variants = _columns(fam, ["0", "1"]), _columns(bim, ["0", "1", "4", "5"])
    if variants.shape[1] == 5:  # without centimorgans
        variants = _columns(bim, ["0", "1", "3", "4"]).set_axis(list("01345"), axis=1)
    require_at_most(len(variants), MAX_VARIANTS, "variants", f"'{bim}'")
    size, expected = bed.stat().st_size, 3 + len(variants) * -(-len(families) // 4)
    if size != expected or _has_more_people(bed, len(families)):
        raise InputError(
            f"'{bed}' does not hold the {len(families):,} people of its .fam by the "
            f"{len(variants):,} variants of its .bim. One of the three files is cut off or edited, "
            "or belongs to another set."
        )
    # bed-reader takes a string that holds `://` for an address, but never a Path.
    reader = open_bed(bed.resolve(), len(families), len(variants), num_threads=1)
    return Genotypes(
        f"'{bed}'",
        "PLINK binary set",
        own_ids(list(families["0"].fillna("NA")), list(families["1"].fillna("NA"))),
        _variants(variants, ["1", "4", "5", "0"], "3", f"'{bim}'"),
        lambda which: reader.read(np.s_[:, which], "int8", "F").T,
        files=(bed.resolve(),),
    )


def read_raw(path: Path) -> Genotypes:
    """Read a `.raw` file by lines: as floats, 800 people by 600,000 SNPs would take 4 GB."""
    label, lines = f"'{path}'", _lines(path)
    header = next(lines)[1].decode(errors="replace").split()[6:]
    require_at_most(len(header), MAX_VARIANTS, "variants", label)
    families, people, rows = [], [], []
    for number, line in lines:
        cells = line.split(None, 6)
        counts = _counts(cells[6]) if len(cells) == 7 else np.empty(0)
        if counts is None or len(counts) != len(header):
            fault = "a cell that is not 0, 1, 2 or NA"
            if counts is not None:
                fault = f"{len(counts):,} genotypes for {len(header):,} SNPs"
            raise InputError(
                f"Line {number:,} of {label} has {fault}. The file is cut off or damaged: "
                "write it again with plink --recode A."
            )
        families.append(cells[0].decode(errors="replace"))
        people.append(cells[1].decode(errors="replace"))
        rows.append(counts)
        if len(rows) % 100 == 1:
            require_memory(200 * len(header), f"Reading more of {label}")
    return _of_rows(label, own_ids(families, people), header, rows)


def from_raw_table(table: pd.DataFrame, label: str) -> Genotypes:
    """Read a `.raw` table that was saved in another way, or is a data frame."""
    cells = table.iloc[:, table.columns.get_loc("PHENOTYPE") + 1 :]
    calls = _calls_in(cells, label)
    families, people = (list(typed(table[n], as_text=True).fillna("NA")) for n in ("FID", "IID"))
    return _of_rows(label, own_ids(families, people), list(cells.columns), list(calls))


def from_traw_table(table: pd.DataFrame, label: str) -> Genotypes:
    """Read a `.traw` table, with a row for each variant and a column for each person."""
    cells = table.drop(columns=list(_TRAW_COLUMNS), errors="ignore")
    calls, (people, other) = _calls_in(cells, label), spellings(list(cells.columns), True)
    variants = _variants(table, ["SNP", "COUNTED", "ALT", "CHR"], "POS", label)
    return Genotypes(label, "PLINK .traw", people, variants, calls.__getitem__, other)


def spellings(people: list[str], by_plink: bool) -> tuple[list[str], list[str] | None]:
    """The ids, and their other spelling if it is unclear whether they are FAMILY_PERSON."""
    bare = [without_family(name) for name in people]
    if len(set(bare)) == len(bare) and not set(bare) & set(people):
        return bare, None
    tails = [name.partition("_")[2] for name in people]
    return people, tails if by_plink and all(tails) and len(set(tails)) == len(tails) else None


def _variants(table: pd.DataFrame, texts: list[str], position: str, label: str) -> pd.DataFrame:
    """`texts` are the columns of the name, the counted and the other allele, and the chromosome."""
    name, counted, other, chromosome = (names_in(table[n]).fillna(".").tolist() for n in texts)
    positions = numbers(table, position, label).fillna(0).clip(-1, 2**40).astype(int).tolist()
    return describe_variants(name, counted, other, chromosome, positions)


def _calls_in(cells: pd.DataFrame, label: str) -> np.ndarray:
    parsed = {name: numbers(cells, name, label) for name in text_columns(cells)}
    calls = as_counts(cells.assign(**parsed).to_numpy(float))
    if calls is None:
        raise InputError(f"{label} has PLINK's columns, but holds counts outside 0 to 2.")
    return calls


def _has_more_people(bed: Path, people: int) -> bool:
    """Four people share a byte, so a .fam that lacks a line or two can still fit the size."""
    width = -(-people // 4)
    last_bytes = np.fromfile(bed, np.uint8, 2000 * width, offset=3)[width - 1 :: width]
    return people % 4 > 0 and len(np.unique(last_bytes >> 2 * (people % 4))) > 1


def _columns(path: Path, text: list[str]) -> pd.DataFrame:
    if not path.is_file():
        raise InputError(
            f"'{path}' is missing. A PLINK set needs its .bed, .bim and .fam together."
        )
    table = read_table(path, Ledger(), text=text, header=False)
    if table.shape[1] not in ((5, 6) if path.suffix == ".bim" else range(5, 10**6)):
        raise InputError(f"'{path}' has {table.shape[1]} columns, where PLINK writes 6.")
    return table


def own_ids(families: list[str], people: list[str]) -> list[str]:
    """A person's own id, unless ids repeat from one family to the next."""
    pairs = list(zip(families, people, strict=True))
    if len(set(people)) == len(people) or len(set(pairs)) < len(pairs):
        return people
    return [f"{family}_{person}" for family, person in pairs]


def _lines(path: Path) -> Iterator[tuple[int, bytes]]:
    rest, number = b"", 0
    for chunk in read_chunks(path, MAX_GENOTYPE_BYTES):
        *lines, rest = (rest + chunk).split(b"\n")
        require_at_most(len(rest), 20 * MAX_VARIANTS, "bytes in a line", f"'{path}'")
        for line in lines:
            number += 1
            if line.strip():
                yield number, line
    if rest.strip():
        yield number + 1, rest


def _counts(text: bytes) -> np.ndarray | None:
    codes = np.frombuffer(text.rstrip().replace(b"NA", b"3"), np.uint8)
    digits = codes[::2] - np.uint8(ord("0"))
    gaps = codes[1::2]
    if b"3" not in text and (digits <= 3).all() and ((gaps == 32) | (gaps == 9)).all():
        return np.array([0, 1, 2, NO_CALL], np.int8)[digits]
    cells = typed(pd.Series(text.decode(errors="replace").split()), as_text=False)
    return None if cells.dtype.kind == "O" else as_counts(coerce(cells).to_numpy())


def _of_rows(label: str, people: list[str], header: list[str], rows: list[np.ndarray]) -> Genotypes:
    # `rs7412_T`, or `rs7412_T(/C)` with both alleles. `--recode AD` adds columns `rs7412_HET`.
    additive = np.array([n for n, name in enumerate(header) if not name.endswith("_HET")], int)
    parts = [re.fullmatch(r"(.+)_([^_(]+)(?:\(/(.*)\))?", header[n]) for n in additive]
    names = [part[1] if part else header[n] for n, part in zip(additive, parts, strict=True)]
    counted, other = ([(part[n] or "") if part else "" for part in parts] for n in (2, 3))

    def calls(which: np.ndarray) -> np.ndarray:
        columns = additive[which]
        return np.ascontiguousarray(np.array([row[columns] for row in rows]).T)

    return Genotypes(label, "PLINK .raw", people, describe_variants(names, counted, other), calls)
