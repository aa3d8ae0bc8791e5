"""Results of `staging` that earlier releases saved."""

import numpy as np

from alois.core.result import ResultData


def migrate(result: ResultData, version: int) -> None:
    """Bring a result of this format version up to date, in place."""
    if version < 2 and not result.applied:  # the blend was a weighted mean of probabilities
        result.arrays["default.pooled"] = np.array(False)
