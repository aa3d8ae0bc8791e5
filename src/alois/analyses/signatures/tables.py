"""Tables that a fit and `apply` lay out alike, and the data behind the sorted heat maps."""

import numpy as np
import pandas as pd

from alois.analyses.signatures.model import Signatures
from alois.analyses.signatures.normaliser import MIN_SD
from alois.analyses.signatures.schema import CLUSTERS
from alois.core.result import ResultData
from alois.interpret.schema import SCORES

_GENE_BINS, _PEOPLE_BINS = 120, 100  # about as many cells as a printed heat map can show


def add_scores(result: ResultData, scores: pd.DataFrame, model: Signatures) -> None:
    """Add the table `scores` and, if nsNMF was fitted, the table `clusters`."""
    result[SCORES] = scores.rename_axis("sample").reset_index()
    if metagenes := model.names("nsnmf"):
        nmf_scores = scores[metagenes]
        clusters = {
            "cluster": nmf_scores.idxmax(axis=1),
            "share": nmf_scores.max(axis=1) / nmf_scores.sum(axis=1),
        }
        result[CLUSTERS] = pd.DataFrame(clusters).rename_axis("sample").reset_index()


def order_module_columns(table: pd.DataFrame) -> pd.DataFrame:
    """The table `modules`, with the same leading columns in a fit and in `apply`."""
    return table[list(dict.fromkeys(["module", "p", "q", "stability", "method", *table]))]


def sorted_data(logs: np.ndarray, scores: pd.DataFrame, model: Signatures) -> pd.DataFrame:
    """For each metagene, the z-scored data with both axes in its falling order, averaged in bins.

    Genes are ordered by the metagene's share of their loading: the loading itself would mostly
    order them by how strongly they are expressed.
    """
    loadings, normaliser = model.loadings["nsnmf"], model.normaliser
    z = (logs - normaliser.means) / np.maximum(normaliser.spreads, MIN_SD)
    parts = []
    for name, share in zip(model.names("nsnmf"), loadings / loadings.sum(axis=0), strict=True):
        binned = (
            _bin_weights(share, _GENE_BINS)
            @ (_bin_weights(scores[name].to_numpy(), _PEOPLE_BINS) @ z).T
        )
        part = pd.DataFrame(binned.round(4)).rename(columns=lambda i: str(i + 1))
        part.insert(0, "gene_bin", range(1, len(part) + 1))
        part.insert(0, "module", name)
        parts.append(part)
    return pd.concat(parts, ignore_index=True)


def _bin_weights(keys: np.ndarray, count: int) -> np.ndarray:
    """Weights (bins x items) that average the items in order of falling key."""
    chunks = np.array_split(np.argsort(-keys, kind="stable"), min(count, len(keys)))
    weights = np.zeros((len(chunks), len(keys)), np.float32)
    for row, chunk in zip(weights, chunks, strict=True):
        row[chunk] = 1 / len(chunk)
    return weights
