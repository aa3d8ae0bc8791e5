"""Signatures had a preparation of their own, which today's shared one can express."""

import numpy as np

from alois.data.result import ResultData
from alois.options.signatures import KINDS


def upgrade(result: ResultData) -> None:
    if "scale" not in result.model:  # a result of `apply` has no model
        return
    scale, reference = result.model.pop("scale"), result.arrays.pop("reference")
    result.model["kind"] = KINDS[scale["kind"]]
    result.arrays["preparation.reference"] = reference
    if scale["kind"] != "log":
        for name in ("offset", "floor"):
            result.arrays[f"preparation.{name}"] = np.full(len(reference), scale[name], np.float32)
