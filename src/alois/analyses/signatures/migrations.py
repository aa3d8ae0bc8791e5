"""Results of `signatures` that earlier releases saved."""

import numpy as np

from alois.analyses.signatures.options import KINDS
from alois.core.result import ResultData


def migrate(result: ResultData, version: int) -> None:
    """Bring a result of this format version up to date, in place."""
    if version > 1 or result.applied:
        return
    # Signatures had a preparation of their own, which the shared one can express.
    scale, reference = result.model.pop("scale"), result.arrays.pop("reference")
    result.model["kind"] = KINDS[scale["kind"]]
    result.arrays["preparation.reference"] = reference
    if scale["kind"] != "log":
        for name in ("offset", "floor"):
            result.arrays[f"preparation.{name}"] = np.full(len(reference), scale[name], np.float32)
