"""Tables that give each probe's gene, including GEO's platform files."""

from collections.abc import Mapping

import pandas as pd

from alois.core.data.annotations import first_symbols, flag_dates
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.core.options import Source
from alois.io.tables.headings import find_column, names_in, read_annotation
from alois.io.tables.reading import label_of

_PROBE = ("probe", "probeid", "probeset", "probesetid", "idref", "feature", "snp", "rsid", "id")
_GENE = (
    *("genesymbol", "symbol", "hgncsymbol", "mgisymbol", "gene", "ilmngene", "externalgenename"),
    *("preferredname", "genename", "geneassignment"),
)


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
    genes = first_symbols(entries).sort_values()
    if genes.empty:
        raise InputError(f"{label_of(source)} gives no probe a gene: that column is empty.")
    if entries.str.contains(r"///|\|\|").any() or genes.index.has_duplicates:
        ledger.note("Where the gene map gives a probe several genes, the first one was taken.")
    flag_dates(genes, "the gene map", ledger)
    return genes[~genes.index.duplicated()].sort_index().rename("gene")
