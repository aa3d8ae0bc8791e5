"""What alois knows of genes without a file: their ids and places, and the brain's cell types."""

from functools import cache
from importlib.resources import files

import pandas as pd

from alois.core.data.annotations import GeneSets

# Ensembl's genes, and UniProt's accessions, which may name an isoform or stand as `sp|P63104|...`.
_ACCESSION = r"[OPQ]\d[A-Z\d]{3}\d|[A-NR-Z]\d(?:[A-Z][A-Z\d]{2}\d){1,2}"
_IDS = rf"(?<![A-Za-z\d])(ENSG\d{{11}}|{_ACCESSION})(?![A-Za-z\d])"
_FOLDER = files("alois.io.annotations") / "data"


@cache
def human_genes() -> pd.DataFrame:
    """The protein-coding genes by symbol, with their ids and their places on GRCh38."""
    with (_FOLDER / "human_genes.tsv.gz").open("rb") as file:
        return pd.read_csv(
            file,
            sep="\t",
            compression="gzip",
            index_col="gene",
            dtype={"entrez": str, "chromosome": str},
        )


@cache
def brain_cell_types() -> GeneSets:
    """The markers of each cell type. A gene that marks two is in neither."""
    lines = (_FOLDER / "brain_cell_types.gmt").read_text().splitlines()
    return GeneSets.of({name: genes for name, _, *genes in (line.split("\t") for line in lines)})


def symbols_of(entries: pd.Series) -> pd.Series:
    """The symbol of the first known id in each entry, or none unless many hold such ids."""
    entries = entries.dropna().astype(object).map(str)
    if (
        entries.empty
        or entries[:: 1 + len(entries) // 200].str.extract(_IDS)[0].notna().mean() < 0.05
    ):
        return entries[:0]
    found = entries.str.findall(_IDS).explode().map(_symbols()).dropna()
    return found[~found.index.duplicated()].astype(object)


@cache
def _symbols() -> pd.Series:
    ids = pd.concat(
        [human_genes()[column].dropna().str.split().explode() for column in ("ensembl", "uniprot")]
    )
    return pd.Series(ids.index, ids.to_numpy())[~ids.duplicated().to_numpy()]
