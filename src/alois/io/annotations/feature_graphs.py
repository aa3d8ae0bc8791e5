"""A user's graph on features: a list of edges, or a matrix with names on both sides."""

import pandas as pd

from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.core.options import Source
from alois.io.tables.reading import label_of, numbers, read_table

_WEIGHT_NAMES = ("weight", "combined_score", "score", "r2", "r")
_PLINK_ENDS = ["SNP_A", "SNP_B"]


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
