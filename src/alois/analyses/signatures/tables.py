"""The tables that a fit and `apply` share, and the lists of genes that differ in the cases."""

from typing import Any

import numpy as np
import pandas as pd

from alois.analyses.signatures.groups import Groups
from alois.analyses.signatures.model import Signatures
from alois.analyses.signatures.preparation import MIN_SD
from alois.analyses.signatures.schema import CLUSTERS, GENES
from alois.core.result import ResultData
from alois.interpret.schema import MEMBERS, MODULES, SCORES
from alois.stats.significance import ALPHA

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
    return table.loc[:, list(dict.fromkeys(["module", "p", "q", "stability", "method", *table]))]


def sorted_data(logs: np.ndarray, scores: pd.DataFrame, model: Signatures) -> pd.DataFrame:
    """For each metagene, the z-scored data with both axes in its falling order, averaged in bins.

    Genes are ordered by the metagene's share of their loading: the loading itself would mostly
    order them by how strongly they are expressed.
    """
    loadings, normaliser = model.loadings["nsnmf"], model.normaliser
    z = (logs - normaliser.means) / np.maximum(normaliser.spreads, MIN_SD)
    parts = []
    for name, share in zip(model.names("nsnmf"), loadings / loadings.sum(axis=0), strict=True):
        by_people = _bin_weights(scores[name].to_numpy(), _PEOPLE_BINS) @ z
        binned = _bin_weights(share, _GENE_BINS) @ by_people.T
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


def list_genes(result: ResultData, logs: pd.DataFrame, genes: pd.Series, groups: Groups) -> None:
    """Add the table `genes`: the union of the members of each method's discriminating components.

    A method with no such component gives those of its best one, as `module_p` then shows.
    """
    modules = result[MODULES].sort_values(["p", "effect"], ascending=[True, False])
    chosen = modules[(modules["p"] < ALPHA) | ~modules["method"].duplicated()]
    members = result[MEMBERS][["module", "feature", "loading"]]
    candidates = members.merge(chosen[["module", "method", "group", "auc", "p"]])
    candidates = candidates.assign(
        gene=candidates["feature"].map(genes),
        log2_change=_log2_fold_changes(candidates, logs, groups),
    )
    # A member that moves against its component in these samples is neither up nor down.
    agrees = candidates["log2_change"] * candidates["loading"] * (candidates["auc"] - 0.5) > 0
    candidates = candidates[agrees].dropna(subset="gene")
    result[GENES] = table = _collapse_probes(candidates)
    measured = genes[genes.index.isin(logs.columns)].nunique()
    counts = _overlap_counts(table, measured)
    result.summary["genes"] = counts | {"modules": chosen["module"].tolist()}


def _log2_fold_changes(candidates: pd.DataFrame, logs: pd.DataFrame, groups: Groups) -> np.ndarray:
    """Mean log2 expression in each row's group, less that in the other groups."""
    changes = np.zeros(len(candidates))
    for level in candidates["group"].unique():
        rows = (candidates["group"] == level).to_numpy()
        in_group = (groups.labels == level).to_numpy()
        values = logs.loc[groups.labels.index, candidates["feature"][rows]].to_numpy(float)
        changes[rows] = values[in_group].mean(axis=0) - values[~in_group].mean(axis=0)
    return changes


def _collapse_probes(candidates: pd.DataFrame) -> pd.DataFrame:
    """One row for each gene, from its probe that changes most and those of the same direction."""
    candidates = candidates.assign(direction=np.where(candidates["log2_change"] > 0, "up", "down"))
    candidates = candidates.sort_values("log2_change", key=abs, ascending=False, kind="stable")
    keys = ["gene", "group"]
    leading_direction = candidates.groupby(keys)["direction"].transform("first")
    candidates = candidates[candidates["direction"] == leading_direction]
    table = candidates.groupby([*keys, "direction"], sort=False).agg(
        found_by=("method", lambda names: "both" if names.nunique() > 1 else names.iloc[0]),
        modules=("module", lambda names: ", ".join(sorted(set(names)))),
        log2_change=("log2_change", "first"),
        feature=("feature", "first"),
        module_p=("p", "min"),
    )
    return table.reset_index()[GENES.column_names]


def _overlap_counts(table: pd.DataFrame, measured: int) -> dict[str, Any]:
    ica, nsnmf = (set(table["gene"][table["found_by"].isin([m, "both"])]) for m in ("ica", "nsnmf"))
    return {
        "ica": len(ica),
        "nsnmf": len(nsnmf),
        "shared": len(ica & nsnmf),
        "union": len(ica | nsnmf),
        "expected": len(ica) * len(nsnmf) / max(measured, 1),
        "measured": measured,
    }
