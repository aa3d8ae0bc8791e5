"""Results of `modules` that earlier releases saved."""

import numpy as np

from alois.core.result import ResultData


def migrate(result: ResultData, version: int) -> None:
    """Bring a result of this format version up to date, in place."""
    if version < 2 and not result.applied:
        _upgrade_model(result)


def _upgrade_model(result: ResultData) -> None:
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
