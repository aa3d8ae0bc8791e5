"""A simulated cohort together with the modules that were planted in it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment


@dataclass(frozen=True)
class PlantedViews:
    """Simulated views, with the true activities and loadings of their modules."""

    views: dict[str, pd.DataFrame]
    activity: pd.DataFrame  # people by modules
    loadings: pd.DataFrame  # modules by (view, feature); zero for a non-member
    noise: float

    def overlaps(self, estimated: np.ndarray) -> np.ndarray:
        """Planted by estimated modules: the share of n true members among the n top loadings.

        `estimated` is modules by features, in the order of `loadings`. Views count equally.
        """
        shares = []
        for view in self.views:
            columns = self.loadings.columns.get_level_values(0) == view
            ranking = np.argsort(-np.abs(estimated[:, columns]), axis=1, kind="stable")
            truth = self.loadings.to_numpy()[:, columns] != 0
            shares.append([row[ranking[:, : row.sum()]].mean(axis=1) for row in truth])
        return np.mean(shares, axis=0)

    def recovery(self, estimated: np.ndarray) -> float:
        """The mean overlap of the planted modules with their one-to-one partners."""
        overlaps = self.overlaps(estimated)
        return float(overlaps[linear_sum_assignment(-overlaps)].sum() / len(overlaps))
