"""Gene sets: GMT and GMX files, tables of set and gene, or a dictionary."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, zip_longest
from pathlib import Path

import pandas as pd

from alois.core.data.annotations import GeneSets, flag_dates, fold
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.core.options import Source
from alois.io.formats import Holds, holds
from alois.io.tables.headings import find_column, names_in, read_annotation
from alois.io.tables.layout import split_line
from alois.io.tables.reading import label_of
from alois.io.tables.text import read_text

_SET = ("geneset", "gsname", "set", "term", "pathway", "source")
_GENE = ("genesymbol", "symbol", "gene", "target")
_NEEDS = "a GMT line for each set (name, description and genes, between tabs), or two columns"
_Entry = tuple[str, list[str]]


def read_gene_sets(
    sources: Sequence[Source], ledger: Ledger
) -> tuple[GeneSets, tuple[tuple[str, pd.Index], ...]]:
    """All the sets as one collection, and each file's label with the genes that it names."""
    versions: dict[str, set[tuple[str, ...]]] = {}
    by_file = []
    for source in sources:
        entries = [(name, genes) for name, genes in _entries(source) if genes]
        if not entries:
            raise InputError(f"{label_of(source)} holds no gene sets. It needs {_NEEDS}.")
        for name, genes in entries:
            versions.setdefault(name, set()).add(tuple(sorted(set(genes))))
        named = list(dict.fromkeys(chain.from_iterable(genes for _, genes in entries)))
        flag_dates(named, "the gene sets", ledger)
        by_file.append((label_of(source), fold(named).unique()))
    # A repeated set is tested once. Different sets of one name are numbered.
    sets = {
        f"{name} ({number})" if len(variants) > 1 else name: genes
        for name, variants in versions.items()
        for number, genes in enumerate(sorted(variants), 1)
    }
    return GeneSets.of(sets), tuple(by_file)


def _entries(source: Source) -> Iterator[_Entry]:
    if isinstance(source, Mapping):
        for name, genes in source.items():
            yield str(name), [genes] if isinstance(genes, str) else list(map(str, genes))
        return
    if isinstance(source, Path) and holds(source) != Holds.WORKBOOK:
        lines = [split_line(line, "\t") for line in read_text(source).splitlines()]
        lines = [cells for cells in lines if any(cells) and not cells[0].startswith("#")]
        if ".gmx" in source.name.lower():  # a GMT on its side
            lines = [list(cells) for cells in zip_longest(*lines, fillvalue="") if cells[0]]
        is_gmt = re.search(r"(?i)\.gm[tx]", source.name) or len(set(map(len, lines))) > 2
        if is_gmt or not lines:
            # Some of Enrichr's libraries follow each gene with a comma and a weight.
            yield from ((c[0], [g.partition(",")[0] for g in c[2:] if g]) for c in lines)
            return
    table = read_annotation(source, _SET + _GENE, _NEEDS, 2)
    name, gene = find_column(table, _SET), find_column(table, _GENE)
    if not (name and gene):
        if table.shape[1] > 2:
            raise InputError(
                f"{label_of(source)} has no columns 'set' and 'gene'. If it is a GMT file, give "
                "it the ending .gmt."
            )
        name, gene = table.columns
    for key, genes in names_in(table[gene]).dropna().groupby(names_in(table[name])):
        yield key, genes.tolist()
