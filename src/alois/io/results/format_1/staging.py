"""A staging result of format 1."""

import numpy as np

from alois.data.result import ResultData


def upgrade(result: ResultData) -> None:
    """Its blend is a weighted mean of probabilities."""
    if not result.applied:
        result.arrays["default.pooled"] = np.array(False)
