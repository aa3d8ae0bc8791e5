"""A user's graph on features: a list of edges, or a matrix with names on both sides."""

import pandas as pd

from alois.data.ledger import Ledger
from alois.errors import InputError
from alois.io.tables import label_of, numbers, read_table
from alois.options.base import Source

_WEIGHT_NAMES = ("weight", "combined_score", "score", "r2", "r")


def read_feature_graph(source: Source, ledger: Ledger) -> pd.DataFrame:
    """The columns `one`, `other` and `weight`. A negative weight counts by its size."""
    label, table = label_of(source), read_table(source, ledger, first_is_text=True)
    if table.shape[1] < 2:
        raise InputError(f"{label} is no graph: it needs two columns of names, or a named matrix.")
    first, *rest = table.columns
    weight = next((c for name in _WEIGHT_NAMES for c in rest if c.lower() == name), None)
    if {"SNP_A", "SNP_B"} <= set(table.columns):  # PLINK's table of LD
        first, rest = "SNP_A", ["SNP_B"]
    elif weight is None and len(rest) > 2 and all(table[c].dtype.kind == "f" for c in rest):
        edges = table.set_index(first).rename_axis(index="one", columns="other").stack()
        return edges.abs().rename("weight").reset_index().dropna()
    if table[rest[0]].dtype.kind == "f":  # features named by number
        table = read_table(source, ledger, first_is_text=True, text=[first, rest[0]])
    if weight is None and len(rest) == 2:
        weight = rest[1]
    weights = numbers(table, weight, label).abs() if weight else 1.0
    return pd.DataFrame({"one": table[first], "other": table[rest[0]], "weight": weights}).dropna()
