"""Protein interactions: STRING's exports, BioGRID's tables and plain lists of edges."""

import numpy as np
import pandas as pd

from alois.data.annotations import Network, flag_dates, fold
from alois.data.ledger import Ledger
from alois.errors import InputError
from alois.io.tables.headings import find_column, names_in, read_annotation
from alois.io.tables.reading import label_of, numbers
from alois.options.base import Source

_STEMS = ("symbol", "preferredname", "officialsymbolinteractor", "gene", "node", "protein")
_ENDS = [
    *((stem + a, stem + b) for stem in _STEMS for a, b in ("12", "ab")),
    ("source", "target"),
    ("from", "to"),
]


def read_network(
    source: Source, ledger: Ledger, min_score: float, gene_map: pd.Series | None = None
) -> Network:
    """`gene_map` renames the proteins that it knows, such as STRING's own ids."""
    label = label_of(source)
    table = read_annotation(source, sum(_ENDS, ()), "two columns of interacting genes", 2)
    ends = pd.DataFrame(
        {end: names_in(table[c]) for end, c in zip("ab", _ends(table), strict=True)}
    )
    # STRING's interface for programs calls it "score".
    scored = ["combinedscore"] + ["score"] * bool(find_column(table, ["preferrednamea"]))
    if column := find_column(table, scored):
        score = numbers(table, column, label)
        # The web export scores from 0 to 1, and the download from 0 to 1,000.
        ends = ends[score / (1000 if score.median() > 1 else 1) >= min_score]
    codes, names = pd.factorize(ends.dropna().to_numpy(dtype=object).ravel())
    renamed = gene_map is not None and bool(gene_map.index.isin(names).any())
    if gene_map is not None and renamed:
        names = np.array([gene_map.get(name, name) for name in names], dtype=object)
    flag_dates(names, "the network", ledger)
    folded, proteins = pd.factorize(fold(names), sort=True)
    a, b = np.sort(folded[codes].reshape(-1, 2), axis=1).T
    edges = np.column_stack(np.divmod(np.unique((a * len(proteins) + b)[a != b]), len(proteins)))
    if not len(edges):
        remedy = f" with a score of {min_score:g} or more. Lower --min-edge-score" if column else ""
        raise InputError(f"{label} has no interaction between two different genes{remedy}.")
    return Network(proteins, edges, min_score if column else None, renamed)


def _ends(table: pd.DataFrame) -> tuple[str, str]:
    for a, b in _ENDS:
        if (first := find_column(table, [a])) and (second := find_column(table, [b])):
            return first, second
    # Cytoscape's SIF puts the kind of interaction between the two names.
    is_sif = table.shape[1] == 3 and table.iloc[:, 2].dtype == object
    is_sif = is_sif and table.iloc[:, 1].nunique() < table.iloc[:, 2].nunique()
    return table.columns[0], table.columns[2 if is_sif else 1]
