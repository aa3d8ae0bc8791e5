"""Gene ranges: PLINK's and MAGMA's lists, BED files and tables with headings."""

from pathlib import Path

import pandas as pd

from alois.core.data.annotations import chromosome_names, flag_dates
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.core.options import Source
from alois.io.tables.headings import find_column, names_in, read_annotation
from alois.io.tables.reading import label_of, numbers

_HEADINGS = (
    ("chromosome", "chr", "chrom", "chromosomename", "chromosomescaffoldname", "seqnames"),
    ("start", "chromstart", "txstart", "startposition", "genestartbp", "genestart"),
    ("end", "stop", "chromend", "txend", "endposition", "geneendbp", "geneend"),
    ("genesymbol", "symbol", "hgncsymbol", "gene", "genename", "externalgenename", "name2", "name"),
)
_CHROMOSOME = r"(?i)1?\d|2[0-6]|X|Y|XY|MT?"
_NEEDS = "the columns chromosome, start, end and gene"


def read_gene_positions(source: Source, ledger: Ledger) -> pd.DataFrame:
    """Read the columns gene, chromosome, start and end, counted from 1 with both ends inside."""
    label = label_of(source)
    table = read_annotation(source, sum(_HEADINGS, ()), _NEEDS, 4)
    chromosome, start, end, gene = _columns(table, label)
    # BED counts from zero and leaves its end out.
    is_bed = isinstance(source, Path) and ".bed" in map(str.lower, source.suffixes)
    table = table.dropna(subset=[chromosome, gene])
    ranges = pd.DataFrame(
        {
            "gene": names_in(table[gene]),
            "chromosome": chromosome_names(table[chromosome]),
            "start": numbers(table, start, label) + (is_bed or start == "chromStart"),
            "end": numbers(table, end, label),
        }
    ).dropna()
    if len(backwards := ranges["gene"][ranges["start"] > ranges["end"] + 1]):
        raise InputError(
            f"In {label}, {a_few(backwards, 3)} end before they start. It needs {_NEEDS}, with "
            "the smaller position first on either strand."
        )
    flag_dates(ranges["gene"], "the gene positions", ledger)
    return ranges


def _columns(table: pd.DataFrame, label: str) -> list[str]:
    named = [name for headings in _HEADINGS if (name := find_column(table, headings))]
    if len(named) == len(_HEADINGS):
        return named
    columns = list(table.columns)
    if named or table.iloc[:, 2].isin(["gene", "exon"]).any():
        raise InputError(
            f"{label} needs {_NEEDS}, as in a BED file or PLINK's gene list. "
            f"It has {a_few(columns, 12)}."
        )
    # MAGMA: id, chromosome, start, end, and perhaps strand and symbol.
    if len(columns) == 6 and table.iloc[:, 4].isin(["+", "-"]).all():
        return [*columns[1:4], columns[5]]
    first, second = (
        chromosome_names(table[name]).astype(str).str.fullmatch(_CHROMOSOME).mean()
        for name in columns[:2]
    )
    return [*columns[1:4], columns[0]] if second > max(first, 0.5) else columns[:4]
