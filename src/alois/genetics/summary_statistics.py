"""Every SNP against every module, in the GWAS Catalog's format (GWAS-SSF)."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.core.plurals import count_text
from alois.genetics.loci import Scanner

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

    The standard has no place for a SNP without a position, or with alleles such as I and D.
    """
    left_out = 0
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        paths = [folder / f"{module}.tsv.gz" for module in modules]
        files = [stack.enter_context(pa.CompressedOutputStream(str(p), "gzip")) for p in paths]
        header = True
        for scanner in scanners if modules else ():
            scan = scanner.scan_of(scores.T, by_ranks=False)
            for block in scan.blocks():
                snps, estimates = scanner.describe(block), scan.estimates(block)
                chromosomes = snps["chromosome"].replace(_CHROMOSOME_CODES)
                valid = chromosomes.isin(list(map(str, range(1, 26))))
                valid &= pd.to_numeric(snps["position"], errors="coerce") > 0
                for column in "allele", "other_allele":
                    valid &= snps[column].map(str).str.fullmatch("[ACGT]+")
                left_out += int((~valid).sum())
                for index, file in enumerate(files):
                    columns = {
                        "chromosome": chromosomes,
                        "base_pair_location": snps["position"],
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
                    table = pd.DataFrame(columns).mask(lambda cells: cells == "")
                    table = table[valid].dropna(subset=["beta", "standard_error", "p_value"])
                    table = table.astype({"base_pair_location": int})
                    text = table.to_csv(
                        sep="\t", na_rep="#NA", float_format="%.6g", index=False, header=header
                    )
                    file.write(text.encode())
                header = False
    if left_out:
        ledger.note(
            f"The summary statistics lack {count_text(left_out, 'SNP')}, for which GWAS-SSF has no "
            "place: it needs a chromosome, a position, and alleles of A, C, G and T."
        )
