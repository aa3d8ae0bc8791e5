"""Each module's hubs: the members that follow its score most closely."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from alois.core.data.views import View
from alois.core.result import ResultData
from alois.interpret.schema import HUB_EDGES, MEMBERS, SCORES
from alois.stats.blocks import column_blocks

HUBS = 12  # as many as a picture can name


def add_hubs(result: ResultData, views: Mapping[str, View]) -> None:
    """Add the columns `kme` and `hub` to `members`, and the table `hub_edges`."""
    members, scores = result[MEMBERS].reset_index(drop=True), result[SCORES].set_index("sample")
    kme, scores = np.zeros(len(members)), scores.astype(np.float32)
    for name, rows in members.groupby("view"):
        table = views[name].values
        people, columns = (
            table.index.get_indexer(scores.index),
            table.columns.get_indexer(rows["feature"]),
        )
        modules, measured = scores.columns.get_indexer(rows["module"]), table.to_numpy()
        for block in column_blocks(len(rows)):
            values = measured[:, columns[block]][people]
            kme[rows.index[block]] = _correlations(values, scores.to_numpy()[:, modules[block]])
    is_hub = (
        pd.Series(np.abs(kme)).groupby(members["module"]).rank("first", ascending=False) <= HUBS
    )
    result[MEMBERS], edges = members.assign(kme=kme, hub=is_hub), []
    for module, rows in members[is_hub].groupby("module", sort=False):
        keys = list(zip(rows["view"], rows["feature"], strict=True))
        r = (
            pd.concat([views[view].values[feature] for view, feature in keys], axis=1)
            .corr()
            .to_numpy()
        )
        edges += [
            (module, *keys[a], *keys[b], r[a, b])
            for a, b in zip(*np.triu_indices(len(keys), 1), strict=True)
        ]
    result[HUB_EDGES] = HUB_EDGES.from_rows(edges)


def _correlations(values: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Of like columns, over the people who have the value."""
    known = ~np.isnan(values)
    a, b = (
        np.where(known, x - x.sum(axis=0, where=known) / known.sum(axis=0).clip(1), 0)
        for x in (values, scores)
    )
    return np.asarray(
        (a * b).sum(axis=0) / np.sqrt((a * a).sum(axis=0) * (b * b).sum(axis=0)).clip(1e-20)
    )
