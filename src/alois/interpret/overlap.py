"""The overlap of modules: shared members, escape rates and disentangledness."""

import numpy as np
import pandas as pd

from alois.core.result import ResultData
from alois.interpret.schema import (
    DISENTANGLEDNESS,
    LOADINGS,
    MEMBERS,
    MODULE_VIEWS,
    MODULES,
    OVERLAP,
)
from alois.stats.significance import ALPHA


def describe_overlap(result: ResultData) -> None:
    """Add `overlap`, `module_views` and `disentangledness`, and their means to `modules`."""
    modules, loadings = result[MODULES], result[LOADINGS]
    members = result[MEMBERS][["module", "view", "feature", "direction"]]
    # Two methods that find the same pattern agree; they are not entangled.
    method = modules["method"] if "method" in modules else pd.Series("", modules.index)
    by_method = [group for _, group in modules.groupby(method, sort=False)]
    shares = [_top_shares(loadings, list(group["module"])) for group in by_method]
    described = pd.concat(
        [_describe(members, group, share) for group, share in zip(by_method, shares, strict=True)]
    )
    result[DISENTANGLEDNESS] = pd.concat(shares, ignore_index=True)
    result[OVERLAP] = _shared_members(members, loadings, list(modules["module"]))
    measures = {"escape_rate": ("escapes", "mean"), "disentangledness": ("share", "mean")}
    counts = {"members": ("up", "size"), "up": ("up", "sum"), "down": ("down", "sum")}
    described = described.astype({"escapes": float})
    by_view = described.groupby(["module", "view"], sort=False).agg(**counts, **measures)
    result[MODULE_VIEWS] = by_view.reset_index()
    means = described.groupby("module").agg(**measures).reindex(modules["module"])
    result[MODULES] = modules.assign(**{name: means[name].to_numpy(float) for name in measures})


def _top_shares(loadings: pd.DataFrame, modules: list[str]) -> pd.DataFrame:
    """The share of each feature's absolute loading that lies in its top module."""
    size = np.abs(loadings[modules].fillna(0).to_numpy(float))
    loaded = size.sum(axis=1) > 0
    size = size[loaded]
    return loadings.loc[loaded, ["view", "feature"]].assign(
        module=np.array(modules, dtype=object)[size.argmax(axis=1)],
        share=size.max(axis=1) / size.sum(axis=1),
    )


def _describe(members: pd.DataFrame, modules: pd.DataFrame, shares: pd.DataFrame) -> pd.DataFrame:
    """A member escapes when no other significant module holds it. Untested modules all count."""
    group_members = members[members["module"].isin(modules["module"])]
    tested = "q" in modules and modules["q"].notna().any()
    counted = group_members["module"].isin(
        (modules[modules["q"] < ALPHA] if tested else modules)["module"]
    )
    others = (
        counted.groupby([group_members["view"], group_members["feature"]]).transform("sum")
        - counted
    )
    up = group_members["direction"] == "up"
    described = group_members.assign(escapes=others == 0, up=up, down=~up)
    return described.merge(shares.drop(columns="module"), "left", ["view", "feature"])


def _shared_members(
    members: pd.DataFrame, loadings: pd.DataFrame, modules: list[str]
) -> pd.DataFrame:
    """Every pair of modules that shares a member, with the count expected at random."""
    feature = members.groupby(["view", "feature"]).ngroup().to_numpy()
    incidence = np.zeros((feature.max(initial=-1) + 1, len(modules)), dtype=np.float32)
    incidence[feature, pd.Index(modules).get_indexer(members["module"])] = 1
    shared = (incidence.T @ incidence).astype(int)
    expected = np.zeros(shared.shape)
    for view, width in loadings["view"].value_counts().items():
        held = members["module"][members["view"] == view].value_counts()
        sizes = held.reindex(modules, fill_value=0).to_numpy()
        expected += np.outer(sizes, sizes) / width
    a, b = np.nonzero(np.triu(shared, 1))
    names = np.array(modules, dtype=object)
    table = {
        "module_a": names[a],
        "module_b": names[b],
        "shared": shared[a, b],
        "expected": expected[a, b],
        "jaccard": shared[a, b] / (shared[a, a] + shared[b, b] - shared[a, b]),
    }
    return pd.DataFrame(table).sort_values("jaccard", ascending=False, kind="stable")
