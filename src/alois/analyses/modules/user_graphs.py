"""The user's graphs, laid on the features that entered the fit."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from alois.analyses.modules.preparation import PreparedView
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.sparse_fa.graphs import Graph, Graphs


def place_graphs(
    edges: Mapping[str, pd.DataFrame],
    views: Sequence[PreparedView],
    genes_of: Callable[[str], pd.Series],
    ledger: Ledger,
) -> Graphs:
    """The graphs from `edges`: tables of (one, other, weight), under `VIEW` or `VIEW:VIEW`.

    An end of an edge names a feature or its gene, in either order.
    """
    position = {view.name: index for index, view in enumerate(views)}
    graphs = {}
    for key, table in edges.items():
        names = [key, key] if key in position else key.split(":")
        if len(names) != 2 or not set(names) <= set(position):
            raise InputError(
                f"--graph takes VIEW=FILE or VIEW:VIEW=FILE, not '{key}'. "
                f"The views are {a_few(position)}."
            )
        u, v = sorted(position[name] for name in names)
        if (u, v) in graphs:
            raise InputError(f"--graph gives two graphs for '{key}'. Give one.")
        rows, columns = (_nodes(views[i], genes_of(views[i].name)) for i in (u, v))
        weights = _weights(table, rows, columns, u == v)
        if not weights.nnz:
            raise InputError(
                f"No edge of the graph '{key}' joins two features. "
                f"It has {a_few(table['one'].unique(), 4)}; "
                f"'{views[u].name}' has {a_few(views[u].features.index, 4)}."
            )
        ledger.note(
            f"The graph '{key}' gave {weights.nnz // (1 + (u == v)):,} edges between features."
        )
        # A mean degree of one, so that a penalty means the same whatever the graph's units.
        graphs[u, v] = Graph(weights * (np.count_nonzero(weights.sum(axis=1)) / weights.sum()))
    return graphs


def _nodes(view: PreparedView, genes: pd.Series) -> pd.Series:
    """Each name that stands for a feature, with that feature's position."""
    features = view.features.index
    known = genes[genes.index.isin(features)]
    names = pd.Index([*features, *known]).str.upper()
    return pd.Series([*range(len(features)), *features.get_indexer(known.index)], names)


def _weights(
    table: pd.DataFrame, rows: pd.Series, columns: pd.Series, within: bool
) -> sparse.csr_array:
    both = pd.concat([table, table.rename(columns={"one": "other", "other": "one"})])
    both = both.assign(one=both["one"].str.upper(), other=both["other"].str.upper())
    placed = both.join(rows.rename("row"), on="one", how="inner").join(
        columns.rename("column"), on="other", how="inner"
    )
    if within:
        placed = placed[placed["row"] != placed["column"]]
    placed = placed[placed["weight"] > 0].groupby(["row", "column"], as_index=False)["weight"].max()
    shape = int(rows.max()) + 1, int(columns.max()) + 1
    return sparse.csr_array((placed["weight"], (placed["row"], placed["column"])), shape)
