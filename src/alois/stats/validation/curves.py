"""Curves that are small enough to save in a table."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from alois.stats.validation.metrics import Weight, roc_curve


def mean_roc(repeats: Iterable[tuple[np.ndarray, np.ndarray, Weight]]) -> pd.DataFrame:
    """The ROC curves of each repeat's (truth, score, weight), averaged on one grid."""
    grid = np.linspace(0, 1, 101)
    rates = [np.interp(grid, *roc_curve(*repeat)[:2]) for repeat in repeats]
    return pd.DataFrame(
        {"false_positive_rate": [0, *grid], "true_positive_rate": [0, *np.mean(rates, axis=0)]}
    )
