"""A result of `modules` in format 1. Its fit is described as it was made."""

import numpy as np

from alois.data.result import ResultData

_FIT = (
    "Features were standardised and cut at 4 SD, and views were balanced. From a FastICA start, "
    "scores and signed loadings were fitted by approximate message passing under a spike-and-slab "
    "prior, as in alois 0.1. Members have a probability of 0.8 or more, after a discount for weak "
    "modules. Stability is the mean correlation of a module's loadings with its partner's in fresh "
    "fits on 80% of the people."
)
_TEST = (
    "To test association across views, each view was held out in turn and the model was fitted "
    "afresh to the rest. Each score was then tested against the held-out view by permuting people. "
    "A module took the smallest p-value of its partners in those fits, times the number of views "
    "and times ten if it had no member in that view; q-values are Benjamini-Hochberg over modules."
)


def upgrade(result: ResultData) -> None:
    if result.applied:
        return
    paper = result.settings["preset"] == "paper"
    result.summary["recorded_methods"] = {"test": _TEST} | ({} if paper else {"fit": _FIT})
    arrays, views = result.arrays, result.model["views"]
    result.model["imputers"] = 0
    for index in range(len(views)):
        for name in "effects", "scale", "limits":
            arrays[f"scaling_{index}.{name}"] = arrays.pop(f"{name}_{index}")
    if "weights" in arrays:
        loadings, sizes = arrays["loadings"], [len(view["features"]) for view in views]
        centres = np.repeat(arrays.pop("centre"), sizes, axis=1)
        arrays |= {
            "projection.loadings": loadings,
            "projection.weights": arrays.pop("weights"),
            "projection.uncertainty": arrays.pop("doubt"),
            "projection.prior": np.eye(len(loadings)),
            "projection.intercept": -(centres * loadings).sum(axis=0),
        }
