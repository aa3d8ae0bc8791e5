"""What is known of features before any fit: their genes, pathways, partners and places."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd
from scipy import sparse

from alois.core.errors import a_few
from alois.core.ledger import Ledger

_MONTH = "(jan|feb|m[aä]r|mrz|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])t?"
_DATE = re.compile(
    rf"(?i)\d\d?[-. ]+{_MONTH}([- ]\d+)?|{_MONTH}[- ]\d\d?"
    r"|(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?[-/]\d\d?[-/]\d\d)( 00:00:00)?"
)
_BETWEEN_GENES = re.compile(r"///|\||[,;]")


@dataclass(frozen=True)
class GeneSets:
    """A collection of gene sets. `membership` is sets by genes, with genes in upper case."""

    names: pd.Index
    genes: pd.Index
    membership: sparse.csr_array

    @classmethod
    def of(cls, sets: Mapping[str, Sequence[str]]) -> "GeneSets":
        """Build the collection from each set's list of genes."""
        names = sorted(sets)
        listed = np.array(list(chain.from_iterable(sets[name] for name in names)), dtype=object)
        codes, spellings = pd.factorize(listed)
        folded, genes = pd.factorize(fold(spellings))
        rows = np.repeat(np.arange(len(names)), [len(sets[name]) for name in names])
        entries = (np.ones(len(rows), dtype=bool), (rows, folded[codes]))
        membership = sparse.csr_array(entries, shape=(len(names), len(genes)))
        return cls(pd.Index(names, dtype=object), genes, membership)


@dataclass(frozen=True)
class Network:
    """An interaction network. `edges` holds each edge once, as two positions in `proteins`."""

    proteins: pd.Index
    edges: np.ndarray
    min_score: float | None = None  # if the file had STRING's scores to filter by
    renamed: bool = False  # through the gene map


@dataclass(frozen=True)
class Annotations:
    """The annotations of a run. Each is absent unless given, except the built-in `regions`."""

    gene_sets: GeneSets | None = None
    genes_by_file: tuple[tuple[str, pd.Index], ...] = ()  # each file of gene sets, with its genes
    gene_map: pd.Series | None = None  # probe to gene
    map_was_used: bool = False  # it renamed the genes of the ranges or the network
    gene_positions: pd.DataFrame | None = None  # gene, chromosome, start, end; 1-based, inclusive
    network: Network | None = None
    regions: pd.DataFrame | None = None  # region, x, y, z; millimetres in MNI space
    gene_scores: pd.DataFrame | None = None  # by gene: score, chromosome, position, size


def fold(names: Iterable[str]) -> pd.Index:
    """Gene names as they are matched."""
    return pd.Index([name.upper() for name in names], dtype=object)


def first_symbols(entries: pd.Series) -> pd.Series:
    """The first gene that each entry names (`DDR1 /// MIR4640`). Entries with none are left out."""
    symbols = entries.dropna().astype(object).map(_first_symbol)
    return symbols[symbols != ""].astype(object)


def _first_symbol(entry: object) -> str:
    first = _BETWEEN_GENES.split(str(entry), maxsplit=1)[0]
    # Affymetrix's gene assignments read "accession // symbol // title".
    symbol = first.split(" // ")[1 if " // " in first else 0].strip()
    return "" if symbol.strip("-?") == "" else symbol


def chromosome_names(values: pd.Series) -> pd.Series:
    """One spelling for `chrX`, `X` and PLINK's `23`."""
    plain = values.astype(str).str.strip().str.upper().str.replace(r"^CHR|\.0$", "", regex=True)
    return plain.replace({"23": "X", "24": "Y", "25": "X", "XY": "X", "26": "MT", "M": "MT"})


def date_like(names: Iterable[object]) -> list[str]:
    """The distinct names that look like a spreadsheet's dates, sorted."""
    return sorted({name for name in names if isinstance(name, str) and _DATE.fullmatch(name)})


def flag_dates(genes: Iterable[str], where: str, ledger: Ledger) -> None:
    """Note gene names that look like dates. None is restored: `1-Mar` is MARCH1 or MARC1."""
    if dates := date_like(genes):
        ledger.note(
            f"Some gene names in {where} look like a spreadsheet's dates: {a_few(dates, 4)}. "
            "They were not guessed at, so they match no gene symbol. Restore them at the source."
        )
