"""The genes that go up or down in the cases, by each method and by both."""

from typing import Any

import numpy as np
import pandas as pd

from alois.analyses.signatures.groups import Groups
from alois.core.result import ResultData
from alois.stats.significance import ALPHA

_COLUMNS = ["gene", "group", "direction", "found_by", "modules", "log2_change", "feature", "p"]


def list_genes(result: ResultData, logs: pd.DataFrame, genes: pd.Series, groups: Groups) -> None:
    """Add the table `genes`: the union of the members of each method's discriminating components.

    A method with no such component gives those of its best one, and `p` tells the two cases apart.
    """
    modules = result.tables["modules"].sort_values(["p", "effect"], ascending=[True, False])
    chosen = modules[(modules["p"] < ALPHA) | ~modules["method"].duplicated()]
    members = result.tables["members"][["module", "feature", "loading"]]
    found = members.merge(chosen[["module", "method", "group", "auc", "p"]])
    found = found.assign(
        gene=found["feature"].map(genes), log2_change=_changes(found, logs, groups)
    )
    # A member that moves against its component in these samples is neither up nor down.
    agrees = found["log2_change"] * found["loading"] * (found["auc"] - 0.5) > 0
    found = found[agrees].dropna(subset="gene")
    result.tables["genes"] = table = _one_row_a_gene(found)
    measured = genes[genes.index.isin(logs.columns)].nunique()
    result.summary["genes"] = _overlap(table, measured) | {"modules": chosen["module"].tolist()}


def _changes(found: pd.DataFrame, logs: pd.DataFrame, groups: Groups) -> np.ndarray:
    """Mean log2 expression in each row's group, less that in the other groups."""
    changes = np.zeros(len(found))
    for level in found["group"].unique():
        rows, inside = (found["group"] == level).to_numpy(), (groups.labels == level).to_numpy()
        values = logs.loc[groups.labels.index, found["feature"][rows]].to_numpy(float)
        changes[rows] = values[inside].mean(axis=0) - values[~inside].mean(axis=0)
    return changes


def _one_row_a_gene(found: pd.DataFrame) -> pd.DataFrame:
    """The probe that changes most speaks for its gene, and only those that agree with it count."""
    found = found.assign(direction=np.where(found["log2_change"] > 0, "up", "down"))
    found = found.sort_values("log2_change", key=abs, ascending=False, kind="stable")
    keys = ["gene", "group"]
    found = found[found["direction"] == found.groupby(keys)["direction"].transform("first")]
    table = found.groupby([*keys, "direction"], sort=False).agg(
        found_by=("method", lambda names: "both" if names.nunique() > 1 else names.iloc[0]),
        modules=("module", lambda names: ", ".join(sorted(set(names)))),
        log2_change=("log2_change", "first"),
        feature=("feature", "first"),
        p=("p", "min"),
    )
    return table.reset_index()[_COLUMNS].rename(columns={"p": "module_p"})


def _overlap(table: pd.DataFrame, measured: int) -> dict[str, Any]:
    ica, nsnmf = (set(table["gene"][table["found_by"].isin([m, "both"])]) for m in ("ica", "nsnmf"))
    return {
        "ica": len(ica),
        "nsnmf": len(nsnmf),
        "shared": len(ica & nsnmf),
        "union": len(ica | nsnmf),
        "expected": len(ica) * len(nsnmf) / max(measured, 1),
        "measured": measured,
    }
