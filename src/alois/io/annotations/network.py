"""Graphs: protein interactions (STRING, BioGRID, SIF, lists of edges), and a user's own graphs."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from alois.core.data.annotations import Network, flag_dates, fold
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.core.options import Source
from alois.io.formats import Holds, holds
from alois.io.tables.headings import find_column, names_in, read_annotation
from alois.io.tables.layout import SPACES, split_line
from alois.io.tables.reading import label_of, numbers, read_table
from alois.io.tables.text import read_start, read_text

_HUMAN = 9606  # NCBI's taxonomy id
_STEMS = ("symbol", "preferredname", "officialsymbolinteractor", "gene", "node", "protein")
_ENDS = [
    *((stem + a, stem + b) for stem in _STEMS for a, b in ("12", "ab")),
    ("source", "target"),
    ("from", "to"),
]
_WEIGHT_NAMES = ("weight", "combined_score", "score", "r2", "r")
_PLINK_ENDS = ["SNP_A", "SNP_B"]


def read_network(
    source: Source, ledger: Ledger, min_score: float, gene_map: pd.Series | None = None
) -> Network:
    """Read an undirected network. `gene_map` renames proteins, such as STRING's own ids."""
    label = label_of(source)
    table = _sif(source)
    if table is None:
        table = read_annotation(source, sum(_ENDS, ()), "two columns of interacting genes", 2)
        table = _physical(table, ledger)
    ends = pd.concat([names_in(table[column]) for column in _ends(table)], axis=1)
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


def _sif(source: Source) -> pd.DataFrame | None:
    """Cytoscape's lines hold a node, a kind of interaction, and any number of its partners."""
    if not isinstance(source, Path) or holds(source) == Holds.WORKBOOK:
        return None
    is_named = ".sif" in map(str.lower, source.suffixes)
    if not is_named and not re.match(rb"\S+[ \t]p[pd][ \t]", read_start(source)):
        return None
    text = read_text(source)
    lines = (split_line(line, "\t" if "\t" in text else SPACES) for line in text.splitlines())
    edges = [(cells[0], partner) for cells in lines for partner in cells[2:] if partner]
    return pd.DataFrame(edges, columns=["source", "target"], dtype=object) if edges else None


def _physical(table: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    """BioGRID lists genetic interactions too, and many species, whose symbols are alike."""
    kept = pd.Series(True, table.index)
    if kind := find_column(table, ["experimentalsystemtype"]):
        kept &= table[kind] == "physical"
    spellings = ([f"organismidinteractor{end}", f"organisminteractor{end}"] for end in "ab")
    ends = (find_column(table, headings) for headings in spellings)
    if (species := table[[name for name in ends if name]]).size:
        main = _HUMAN if (species == _HUMAN).all(axis=1).any() else species.iloc[:, 0].mode()[0]
        kept &= (species == main).all(axis=1)
    if not kept.all():
        ledger.note(
            f"Of BioGRID's {len(table):,} interactions, the {kept.sum():,} that are physical and "
            "within one species (human, if there are any) were read."
        )
    return table[kept]


def _ends(table: pd.DataFrame) -> tuple[str, str]:
    for a, b in _ENDS:
        if (first := find_column(table, [a])) and (second := find_column(table, [b])):
            return first, second
    # A SIF that was saved as a table has the kind of interaction between the two names.
    is_sif = table.shape[1] == 3 and table.iloc[:, 2].dtype.kind == "O"
    is_sif = is_sif and table.iloc[:, 1].nunique() < table.iloc[:, 2].nunique()
    return table.columns[0], table.columns[2 if is_sif else 1]


def read_feature_graph(source: Source, ledger: Ledger) -> pd.DataFrame:
    """Read edges as the columns `one`, `other` and `weight`, with absolute weights."""
    label = label_of(source)
    typed = read_table(source, ledger)
    text = read_table(source, Ledger(), text=set(typed.columns))  # a feature may be named `007`
    for names in text:
        among = [column for column in text if column != names and column in set(text[names])]
        if len(among) > 1:
            return _from_matrix(typed, text[names], among, label)
    first_two = typed.iloc[:, :2].select_dtypes(exclude="number")
    if first_two.isin(list(first_two.columns)).any(axis=None):  # the headings are an edge
        typed = read_table(source, ledger, header=False)
        text = read_table(source, Ledger(), text=set(typed.columns), header=False)
    weight = next((c for name in _WEIGHT_NAMES for c in typed if c.lower() == name), None)
    rest = [column for column in typed if column != weight]
    ends = _PLINK_ENDS if set(_PLINK_ENDS) <= set(rest) else rest[:2]
    numeric = [column for column in rest if typed[column].dtype.kind == "f"]
    if weight is None and len(numeric) > 2:  # between two views, rows and columns have other names
        return _from_matrix(typed, text[rest[0]], rest[1:], label)
    if len(ends) < 2:
        raise InputError(f"{label} is no graph: it needs two columns of names, or a named matrix.")
    if weight is None and len(rest) == 3 and rest[2] in numeric:
        weight = rest[2]
    weights = numbers(typed, weight, label).abs() if weight else 1.0
    return pd.DataFrame({"one": text[ends[0]], "other": text[ends[1]], "weight": weights}).dropna()


def _from_matrix(
    table: pd.DataFrame, names: pd.Series, columns: list[str], label: str
) -> pd.DataFrame:
    weights = pd.DataFrame({column: numbers(table, column, label).abs() for column in columns})
    cells = weights.set_axis(names).rename_axis(index="one", columns="other").stack()
    return cells.rename("weight").reset_index().dropna()
