"""Tables that take features to genes: by probe, as GEO's platform files do, or by position."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from alois.core.data.annotations import chromosome_names, first_symbols, flag_dates
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.core.options import Source
from alois.io.annotations.built_in import symbols_of
from alois.io.tables.headings import find_column, names_in, read_annotation
from alois.io.tables.reading import label_of, numbers

_PROBE = ("probe", "probeid", "probeset", "probesetid", "idref", "feature", "snp", "rsid", "id")
_GENE = (
    *("genesymbol", "symbol", "hgncsymbol", "mgisymbol", "gene", "ilmngene", "externalgenename"),
    *("preferredname", "genename", "geneassignment"),
)
_HEADINGS = (
    ("chromosome", "chr", "chrom", "chromosomename", "chromosomescaffoldname", "seqnames"),
    ("start", "chromstart", "txstart", "startposition", "genestartbp", "genestart"),
    ("end", "stop", "chromend", "txend", "endposition", "geneendbp", "geneend"),
    ("genesymbol", "symbol", "hgncsymbol", "gene", "genename", "externalgenename", "name2", "name"),
)
_CHROMOSOME = r"(?i)1?\d|2[0-6]|X|Y|XY|MT?"
_NEEDS = "the columns chromosome, start, end and gene"


def read_gene_map(source: Source, ledger: Ledger) -> pd.Series:
    """Read each probe's gene: the first in its cell or, over several rows, the first by name."""
    if isinstance(source, Mapping):
        source = pd.DataFrame(source.items(), columns=["probe", "gene"])
    needs = "a column of probes and one of genes"
    table = read_annotation(source, _PROBE + _GENE, needs, 2, first_is_text=True)
    gene = find_column(table, _GENE)
    others = table.drop(columns=gene or [])
    # GEO's platforms start with the ID that the data use, whatever other ids follow.
    probe = find_column(others.iloc[:, :1], _PROBE) or find_column(others, _PROBE)
    probe = probe or others.columns[0]
    if gene is None and table.shape[1] > 2:
        raise InputError(
            f"{label_of(source)} has no column of gene symbols that is known by its heading. Name "
            f"it 'gene', or keep only the probes and genes. Its columns are {a_few(table, 20)}."
        )
    entries = names_in(table[gene or others.columns.drop(probe)[0]])
    entries = entries.set_axis(pd.Index(names_in(table[probe]), dtype=object, name="probe"))
    entries = entries[entries.index.notna()]
    # A protein group may list accessions, of which only a later one is known.
    symbols = symbols_of(entries.reset_index(drop=True))
    entries.iloc[symbols.index] = symbols.to_numpy()
    genes = first_symbols(entries).sort_values()
    if genes.empty:
        raise InputError(f"{label_of(source)} gives no probe a gene: that column is empty.")
    if entries.str.contains(r"///|\|\|").any() or genes.index.has_duplicates:
        ledger.note("Where the gene map gives a probe several genes, the first one was taken.")
    flag_dates(genes, "the gene map", ledger)
    return genes[~genes.index.duplicated()].sort_index().rename("gene")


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
