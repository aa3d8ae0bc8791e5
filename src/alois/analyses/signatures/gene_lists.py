"""The genes that go up or down in the cases, by each method and by both."""

from typing import Any

import numpy as np
import pandas as pd

from alois.analyses.signatures.groups import Groups
from alois.analyses.signatures.schema import GENES
from alois.core.result import ResultData
from alois.interpret.schema import MEMBERS, MODULES
from alois.stats.significance import ALPHA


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
    result.summary["genes"] = _overlap_counts(table, measured) | {
        "modules": chosen["module"].tolist()
    }


def _log2_fold_changes(candidates: pd.DataFrame, logs: pd.DataFrame, groups: Groups) -> np.ndarray:
    """Mean log2 expression in each row's group, less that in the other groups."""
    changes = np.zeros(len(candidates))
    for level in candidates["group"].unique():
        rows, in_group = (
            (candidates["group"] == level).to_numpy(),
            (groups.labels == level).to_numpy(),
        )
        values = logs.loc[groups.labels.index, candidates["feature"][rows]].to_numpy(float)
        changes[rows] = values[in_group].mean(axis=0) - values[~in_group].mean(axis=0)
    return changes


def _collapse_probes(candidates: pd.DataFrame) -> pd.DataFrame:
    """One row for each gene, from its probe that changes most and those of the same direction."""
    candidates = candidates.assign(direction=np.where(candidates["log2_change"] > 0, "up", "down"))
    candidates = candidates.sort_values("log2_change", key=abs, ascending=False, kind="stable")
    keys = ["gene", "group"]
    candidates = candidates[
        candidates["direction"] == candidates.groupby(keys)["direction"].transform("first")
    ]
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
