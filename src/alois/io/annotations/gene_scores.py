"""Gene-level statistics of genetic risk, such as MAGMA's output, or a list of risk genes."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtri

from alois.core.data.annotations import chromosome_names, fold
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.core.options import Source
from alois.io.annotations.built_in import human_genes, symbols_of
from alois.io.annotations.gene_sets import read_gene_sets
from alois.io.tables.headings import find_column, names_in
from alois.io.tables.reading import label_of, numbers, read_table
from alois.stats.significance import ALPHA

_GENE = ("symbol", "genesymbol", "genename", "gene", "geneid")
_Z, _P = ("zstat", "z", "zscore", "score"), ("p", "pvalue", "pval", "pmulti")
_PLACE = {"chromosome": ("chr", "chrom", "chromosome"), "start": ("start",), "end": ("stop", "end")}
_LARGEST_Z = 6  # as MAGMA cuts its scores, so that APOE's neighbours do not outweigh all other loci


def read_gene_scores(source: Source, ledger: Ledger) -> pd.DataFrame:
    """By symbol in upper case, each gene's `score`, `chromosome`, `position` and `size`.

    Of a list, the genes score 1 and all other known genes 0. Places that the file
    does not give are built in.
    """
    label, table = label_of(source), pd.DataFrame()
    if isinstance(source, Path) and source.suffix.lower() == ".gmt":
        names = pd.Series(read_gene_sets([source], ledger)[0].genes)
    else:
        table = read_table(source, ledger, first_is_text=True)
        if (column := find_column(table, _GENE)) is None and (
            table.shape[1] > 1 or find_column(table, _Z + _P)
        ):
            raise InputError(f"{label} needs a column 'gene'. Its columns are {a_few(table, 12)}.")
        # A bare list has no heading.
        names = (
            names_in(table[column]) if column else pd.Series([*table.iloc[:, 0], table.columns[0]])
        )
    if names.dropna().empty:
        raise InputError(f"{label} names no gene.")
    known = human_genes()
    entrez = names.map(pd.Series(known.index, known["entrez"]))
    genes = symbols_of(names).reindex(names.index).astype(object)
    genes = genes.where(genes.notna(), entrez.where(entrez.notna(), names)).dropna()
    places = pd.DataFrame(
        {
            "chromosome": known["chromosome"],
            "position": 1000.0 * known["start_kb"],
            "size": 1000.0 * known["length_kb"],
        }
    ).set_axis(fold(known.index))
    places = places[~places.index.duplicated()]
    # A z-score may carry the sign of an effect, and a p-value cannot.
    p = find_column(table, _P)
    z = None if p else find_column(table, _Z)
    if not (z or p):
        if len(figures := table.select_dtypes("number").columns):
            raise InputError(
                f"{label} has numbers in {a_few(figures)}, but no column 'p' or 'z'. Give one of "
                "those, or only the names of the risk genes."
            )
        return _as_list(genes, places)
    scores = numbers(table, z or p or "", label)
    if not z and not scores.dropna().between(0, 1).all():
        raise InputError(f"In {label}, '{p}' holds values that are no p-values.")
    scores = scores if z else -ndtri(scores.clip(1e-300, 1 - 1e-9))
    # A table of a study's hits has no ordinary genes to compare them with.
    if scores.min() >= -ndtri(ALPHA) and len(genes) < len(places) / 2:
        ledger.note("Every gene of --gene-scores is significant, so they served as a plain list.")
        return _as_list(genes[scores.notna()], places)
    given = (
        places.reindex(fold(genes))
        .set_axis(genes.index)
        .assign(score=scores.clip(-_LARGEST_Z, _LARGEST_Z))
    )
    chromosome, start, end = (find_column(table, headings) for headings in _PLACE.values())
    if chromosome and start and end:
        given["chromosome"], given["position"] = (
            chromosome_names(table[chromosome]),
            numbers(table, start, label),
        )
        given["size"] = np.maximum(numbers(table, end, label) - given["position"], 1)
    given = given.set_axis(fold(genes)).dropna(subset="score")
    return given.sort_values("score", kind="stable").groupby(level=0).last()


def _as_list(genes: pd.Series, places: pd.DataFrame) -> pd.DataFrame:
    listed = fold(genes).unique()
    return places.reindex(places.index.union(listed)).assign(
        score=lambda rows: rows.index.isin(listed) * 1.0
    )
