"""Every SNP against every module, in the GWAS Catalog's format (GWAS-SSF)."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.genetics.loci import Scanner

NONSTANDARD = "nonstandard"
_CHROMOSOME_CODES = {"X": "23", "XY": "23", "PAR1": "23", "PAR2": "23", "Y": "24", "MT": "25"}


def require_free(folder: Path, has_genotypes: bool) -> None:
    """Refuse `--summary-statistics` if there is no scan, or if its folder is in use."""
    if not has_genotypes:
        raise InputError("--summary-statistics needs a view of genotypes, and no --preset paper.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"'{folder}' is in use. Give --summary-statistics a new or empty folder.")


def write_summary_statistics(
    folder: Path,
    scanners: Sequence[Scanner],
    scores: np.ndarray,
    modules: list[str],
    ledger: Ledger,
) -> None:
    """Write a file `MODULE.tsv.gz` for each row of `scores`, block by block.

    The standard has no place for a SNP without a position, or with alleles such as I and D. Those
    go to files of the same names in a subfolder.
    """
    folder.mkdir(parents=True, exist_ok=True)
    files: dict[Path, pa.CompressedOutputStream] = {}
    with ExitStack() as stack:
        for module, table in _tables(scanners, scores, modules):
            valid = _meets_standard(table)
            for place, rows in (folder, table[valid]), (folder / NONSTANDARD, table[~valid]):
                is_new = (path := place / f"{module}.tsv.gz") not in files
                if len(rows) or (is_new and place == folder):
                    if is_new:
                        place.mkdir(exist_ok=True)
                        files[path] = stack.enter_context(
                            pa.CompressedOutputStream(str(path), "gzip")
                        )
                    text = rows.to_csv(
                        sep="\t", na_rep="#NA", float_format="%.6g", index=False, header=is_new
                    )
                    files[path].write(text.encode())
    if (folder / NONSTANDARD).exists():
        ledger.note(
            "GWAS-SSF needs a chromosome, a position, and alleles of A, C, G and T. The summary "
            f"statistics of other SNPs are in the subfolder '{NONSTANDARD}'."
        )


def _tables(
    scanners: Sequence[Scanner], scores: np.ndarray, modules: list[str]
) -> Iterator[tuple[str, pd.DataFrame]]:
    for scanner in scanners if modules else ():
        scan = scanner.scan_of(scores.T, by_ranks=False)
        for block in scan.blocks():
            snps, estimates = scanner.describe(block), scan.estimates(block)
            for index, module in enumerate(modules):
                columns = {
                    "chromosome": snps["chromosome"].replace(_CHROMOSOME_CODES),
                    "base_pair_location": pd.to_numeric(snps["position"], errors="coerce").astype(
                        "Int64"
                    ),
                    "effect_allele": snps["allele"],
                    "other_allele": snps["other_allele"],
                    "beta": estimates.effect[:, index],
                    "standard_error": estimates.se[:, index],
                    "effect_allele_frequency": snps["frequency"],
                    "p_value": estimates.p[:, index],
                    "rsid": snps["feature"].where(snps["feature"].str.fullmatch(r"rs\d+")),
                    "n": estimates.people[:, 0].astype(int),
                    "name": snps["feature"],
                }
                yield module, pd.DataFrame(columns).replace("", None)


def _meets_standard(table: pd.DataFrame) -> pd.Series:
    valid = table["chromosome"].isin(list(map(str, range(1, 26))))
    valid &= table["base_pair_location"].fillna(0).gt(0).astype(bool)
    for column in "effect_allele", "other_allele":
        valid &= table[column].map(str).str.fullmatch("[ACGT]+")
    return valid & table[["beta", "standard_error", "p_value"]].notna().all(axis=1)
